//! Picks candidate functions from unoptimized IR, in time linear in the module.
//!
//! There a nest is still spread over closures and iterator methods, so each function gets a summary that includes its
//! callees'.

use super::Flow;
use super::inlining::{self, Call, Item};
use crate::llvm::{Linkage, Opcode, Unit, Value};
use crate::refusal::{Reason, Refusal};
use crate::report::Location;
use std::collections::{HashMap, HashSet};
use std::iter::successors;

/// Unoptimized instructions, with callees, above which a function is not inlined into a nest.
const INLINE_LIMIT: usize = 20_000;
/// A larger function is not given copies of other candidates, whose nests would then be optimized once more.
const SHARING_LIMIT: usize = 6_000;
/// Such a nest would be too large even when simplified.
const NEST_LIMIT: usize = 12_000;
/// A `Vec` that may grow brings a few obstacles that are hardly ever met. Many mean ordinary code.
const RISK_LIMIT: usize = 6;
const DESTRUCTOR_LIMIT: usize = 150;

pub struct Selection {
    pub candidates: Vec<Value>,
    /// The calls to inline, in candidates and in the callees that they bring in.
    pub inlined: HashSet<Value>,
    pub hopeless: Vec<Hopeless>,
}

/// A nest that no inlining could help.
pub struct Hopeless {
    pub function: Value,
    pub depth: usize,
    pub location: Option<Location>,
    pub refusal: Refusal,
}

#[derive(Clone, Default)]
struct Summary {
    /// What every call that returns must pass and no nest may hold.
    obstacle: Option<Refusal>,
    /// The deepest nest without an obstacle.
    depth: usize,
    /// What some calls pass and no nest may hold. Simplifying may show that none does.
    risk: Option<Refusal>,
    /// How many such things there are.
    risks: usize,
    size: usize,
    /// Whether it computes with numbers from memory, rather than only searching, moving or dropping things.
    computes: bool,
    /// Whether it does so with floats or products. Ordinary code is full of nests that only store a number.
    is_numeric: bool,
    /// Whether it has a numeric nest without an obstacle, or one that computes without a risk.
    promising: bool,
    /// Whether it is a candidate, or calls one that may be inlined.
    holds_candidate: bool,
}

impl Summary {
    /// A call to the function. An opaque one has no size.
    fn inlinable(&self, instruction: Value) -> Option<Call> {
        let is_useful = self.obstacle.is_none() || (self.depth >= 1 && !self.holds_candidate);
        (self.size > 0 && (!instruction.has("noinline") || instruction.has("cold"))).then_some(Call {
            instruction,
            size: self.size,
            is_useful,
        })
    }
}

#[derive(Default)]
struct Selector {
    summaries: HashMap<Value, Summary>,
    items: HashMap<Value, Vec<Item>>,
    roots: HashSet<Value>,
    hopeless: Vec<Hopeless>,
    /// The definitions that other crates offer, by name.
    offered: HashMap<String, Value>,
}

/// Looks into the functions of `others` as if they had been imported.
pub fn select(unit: Unit, others: &[Unit]) -> Selection {
    let offered =
        others.iter().flat_map(|other| other.functions()).filter(|one| !one.is_declaration() && !one.is_local());
    let mut selector = Selector { offered: offered.map(|one| (one.name(), one)).collect(), ..Selector::default() };
    let ours =
        |function: &Value| !function.is_declaration() && function.linkage() != Linkage::LLVMAvailableExternallyLinkage;
    let functions: Vec<Value> = unit.functions().into_iter().filter(ours).collect();
    functions.iter().for_each(|function| _ = selector.summary(*function));
    let candidates: Vec<Value> = functions.into_iter().filter(|function| selector.roots.contains(function)).collect();
    Selection { inlined: inlining::choose(&candidates, &selector.items), candidates, hopeless: selector.hopeless }
}

/// Why an instruction can never be part of a nest. Calls are judged by their callee's name alone.
pub fn obstacle(instruction: Value) -> Reason {
    match instruction.opcode() {
        Some(Opcode::LLVMCall | Opcode::LLVMInvoke) => match instruction.callee() {
            Some(callee) => call(callee),
            None => Reason::Unsupported("a function pointer, a trait object or inline assembly"),
        },
        _ if synchronizes(instruction) => Reason::Volatile,
        _ => Reason::Unsupported("explicit SIMD, or a pair of values that could not be taken apart"),
    }
}

fn call(callee: Value) -> Reason {
    match callee.path() {
        path if path.starts_with("__rustc::__rust_") => Reason::Allocation,
        path if path.starts_with("llvm.memmove.") => Reason::Unsupported("a copy between ranges that may overlap"),
        path if path == "bcmp" || path == "memcmp" => Reason::Unsupported("a comparison of whole slices"),
        path => Reason::Call(path),
    }
}

fn synchronizes(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMLoad | Opcode::LLVMStore) => !instruction.is_plain_access(),
        opcode => matches!(opcode, Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg | Opcode::LLVMFence)),
    }
}

fn from_standard_library(function: Value) -> bool {
    let path = function.path();
    let in_library = |path: &str| {
        ["core::", "alloc::", "std::"].iter().any(|name| path.trim_start_matches(['<', '&']).starts_with(name))
    };
    // `<I as core::iter::Iterator>::fold`, with a type parameter, is the library's too.
    in_library(&path)
        || path.split_once(" as ").is_some_and(|(ty, implemented)| !ty.contains("::") && in_library(implemented))
}

impl Selector {
    fn summary(&mut self, function: Value) -> Summary {
        if let Some(known) = self.summaries.get(&function) {
            return known.clone();
        }
        // A recursive call finds this.
        let opaque = Summary { obstacle: Some(call(function).into()), ..Summary::default() };
        self.summaries.insert(function, opaque.clone());
        let summary = if let Some(definition) = self.offered_for(function) {
            self.summary(definition)
        } else if function.is_declaration() {
            let on_floats =
                || function.parameters().iter().all(|one| one.ty().scalar().is_some_and(|ty| ty.is_float()));
            let harmless = function.is_intrinsic() || (!function.parameters().is_empty() && on_floats());
            if harmless { Summary::default() } else { opaque }
        } else if function.has("optnone")
            || function.has("naked")
            || function.string_attribute(crate::transform::MARK).is_some()
        {
            opaque
        } else {
            let noted = self.hopeless.len();
            let mut summary = self.summarize(function, true);
            if summary.holds_candidate && summary.size > SHARING_LIMIT {
                let mut since = self.hopeless.split_off(noted);
                since.retain(|nest| nest.function != function);
                self.hopeless.append(&mut since);
                summary = self.summarize(function, false);
            }
            // The library's own nests sort and search.
            let is_of_interest = summary.is_numeric || !from_standard_library(function);
            let promising = summary.promising && is_of_interest && !function.has("minsize") && !function.has("cold");
            if promising && !self.belongs_to_callers(function, &summary) {
                self.roots.insert(function);
            }
            // A candidate is still worth seeing from a loop that calls it, as a sweep is from the steps in time.
            let is_root = self.roots.contains(&function);
            let kept_apart =
                function.has("noinline") || summary.size > if is_root { SHARING_LIMIT / 2 } else { INLINE_LIMIT };
            if kept_apart {
                opaque
            } else {
                Summary {
                    promising: summary.promising && !is_root,
                    holds_candidate: summary.holds_candidate || is_root,
                    ..summary
                }
            }
        };
        self.summaries.insert(function, summary.clone());
        summary
    }

    fn offered_for(&self, function: Value) -> Option<Value> {
        function.is_declaration().then(|| self.offered.get(&function.name()).copied())?
    }

    /// Whether its nest is better seen from its caller, as that of a closure or of an instance of `fold` is.
    fn belongs_to_callers(&self, function: Value, summary: &Summary) -> bool {
        let only_called = function.users().iter().all(|user| user.callee() == Some(function));
        let is_closure = function.path().ends_with('}') && function.users().len() == 1;
        only_called
            && (is_closure || from_standard_library(function))
            && function.is_local()
            && !function.has("noinline")
            && summary.size <= INLINE_LIMIT
    }

    fn summarize(&mut self, function: Value, with_candidates: bool) -> Summary {
        let (flow, in_library) = (Flow::of(function), from_standard_library(function));
        // The library's iterators and collections count and measure. Its operators, which do compute, have no branches.
        let keeps_state = in_library && flow.doomed.iter().filter(|doomed| !**doomed).count() > 2;
        let mut summary = Summary::default();
        let mut obstacles: Vec<Option<Refusal>> = vec![None; flow.blocks.len()];
        let (mut depths, mut computing, mut calls) =
            (vec![0; flow.blocks.len()], vec![false; flow.blocks.len()], vec![Vec::new(); flow.blocks.len()]);
        let (mut sizes, mut risk_counts) = (depths.clone(), depths.clone());
        let (mut risks, mut numeric) = (obstacles.clone(), computing.clone());
        for block in (0..flow.blocks.len()).filter(|block| !flow.doomed[*block]) {
            for instruction in flow.blocks[block].instructions() {
                let own = match instruction.callee() {
                    Some(callee) => Some(self.summary(callee))
                        .filter(|summary| with_candidates || !summary.holds_candidate)
                        .unwrap_or_else(|| Summary { obstacle: Some(call(callee).into()), ..Summary::default() }),
                    None if instruction.is_call() || synchronizes(instruction) => {
                        Summary { obstacle: Some(obstacle(instruction).into()), ..Summary::default() }
                    }
                    None => Summary {
                        depth: (!in_library && splits_index(instruction)).into(),
                        computes: computes(instruction, keeps_state),
                        is_numeric: is_numeric(instruction, in_library),
                        ..Summary::default()
                    },
                };
                let is_wanted = flow.owner[block].is_some() || !own.holds_candidate || own.promising;
                calls[block].extend(own.inlinable(instruction).filter(|_| is_wanted).map(|call| (call, own.promising)));
                summary.holds_candidate |= own.holds_candidate;
                summary.size = summary.size.saturating_add(own.size + 1);
                sizes[block] += own.size + 1;
                risk_counts[block] += if own.size == 0 { own.obstacle.is_some().into() } else { own.risks };
                computing[block] |= own.computes;
                summary.promising |= own.promising;
                depths[block] = depths[block].max(own.depth);
                numeric[block] |= own.is_numeric;
                let locate =
                    |found: Refusal| Refusal { location: found.location.or_else(|| instruction.location()), ..found };
                obstacles[block] = obstacles[block].take().or_else(|| own.obstacle.map(locate));
                risks[block] =
                    risks[block].take().or_else(|| own.risk.map(locate)).or_else(|| obstacles[block].clone());
            }
        }
        let mut items = Vec::new();
        let unwinding = (0..flow.blocks.len())
            .filter(|block| flow.doomed[*block])
            .flat_map(|block| flow.blocks[block].instructions());
        for (call, callee) in unwinding.filter_map(|call| {
            Some((call, call.callee().filter(|callee| !callee.has("cold") && !callee.has("noreturn"))?))
        }) {
            let call = self.summary(callee).inlinable(call).filter(|call| call.size <= DESTRUCTOR_LIMIT);
            items.extend(call.map(Item::Destructor));
        }

        let returns = |block: usize| flow.blocks[block].terminator().is(Opcode::LLVMRet);
        summary.obstacle = unavoidable(&flow, &obstacles, 0, &|_| true, &returns);
        summary.computes = computing.contains(&true);
        summary.depth = depths.iter().copied().max().unwrap_or(0);
        summary.risks = risk_counts.iter().sum();
        summary.is_numeric = numeric.contains(&true);
        summary.risk = risks.iter().flatten().next().cloned();
        let (mut clear, mut whole) = (vec![0; flow.loops.len()], vec![0; flow.loops.len()]);
        let mut in_nest = vec![false; flow.blocks.len()];
        for (id, found) in flow.loops.iter().enumerate().rev() {
            let repeats = |block: usize| flow.successors[block].contains(&found.header);
            let inner = flow.children(Some(id));
            let within = |of_loops: &[usize]| {
                found.blocks.iter().map(|block| depths[*block]).chain(inner.iter().map(|id| of_loops[*id])).max()
            };
            whole[id] = 1 + within(&whole).unwrap_or(0);
            let blocked =
                unavoidable(&flow, &obstacles, found.header, &|block| found.blocks.contains(&block), &repeats);
            let total = |counts: &[usize]| found.blocks.iter().map(|block| counts[*block]).sum::<usize>();
            let first_risk = || found.blocks.iter().find_map(|block| risks[*block].clone());
            let blocked = blocked
                .or_else(|| first_risk().filter(|_| total(&risk_counts) > RISK_LIMIT))
                .or_else(|| (total(&sizes) > NEST_LIMIT).then(|| Reason::TooLarge("4,000 instructions").into()));
            let inner_blocked = inner.iter().any(|id| clear[*id] == 0);
            clear[id] = if blocked.is_some() || inner_blocked { 0 } else { 1 + within(&clear).unwrap_or(0) };
            summary.depth = summary.depth.max(clear[id]);
            let has = |property: &[bool]| found.blocks.iter().any(|block| property[*block]);
            let is_safe = found.blocks.iter().all(|block| risks[*block].is_none());
            if clear[id] >= 2 && (has(&numeric) || (is_safe && has(&computing))) {
                summary.promising = true;
                found.blocks.iter().for_each(|block| in_nest[*block] = true);
            }
            if let Some(refusal) = blocked {
                found.blocks.iter().for_each(|block| _ = obstacles[*block].get_or_insert_with(|| refusal.clone()));
            }
        }
        for (calls, in_nest) in calls.into_iter().zip(in_nest) {
            items.extend(in_nest.then_some(Item::Nest));
            items.extend(calls.into_iter().map(|(call, brings_nest)| match (in_nest, brings_nest) {
                (true, _) => Item::InNest(call),
                (_, true) => Item::BringsNest(call),
                _ => Item::Outside(call),
            }));
        }
        self.items.insert(function, items);
        if summary.depth < 2 || !summary.promising {
            for id in
                flow.children(None).into_iter().filter(|id| whole[*id] >= 2 && !flow.doomed[flow.loops[*id].header])
            {
                let reason = flow.loops[id].blocks.iter().find_map(|block| obstacles[*block].clone());
                let reason = reason.or_else(|| flow.loops[id].blocks.iter().find_map(|block| risks[*block].clone()));
                let reported = reason.filter(|_| !from_standard_library(function));
                self.hopeless.extend(reported.map(|refusal| Hopeless {
                    function,
                    depth: whole[id],
                    location: flow.location(id),
                    refusal,
                }));
            }
        }
        summary
    }
}

/// An obstacle on every path from `start` to a block that `ends`, within the blocks that are `inside`.
fn unavoidable(
    flow: &Flow,
    obstacles: &[Option<Refusal>],
    start: usize,
    inside: &dyn Fn(usize) -> bool,
    ends: &dyn Fn(usize) -> bool,
) -> Option<Refusal> {
    let (mut pending, mut seen, mut met) = (vec![start], HashSet::new(), None);
    while let Some(block) = pending.pop() {
        if !inside(block) || flow.doomed[block] || !seen.insert(block) {
            continue;
        }
        match &obstacles[block] {
            Some(obstacle) => met = met.or(Some(obstacle)),
            None if ends(block) => return None,
            None => pending.extend(&flow.successors[block]),
        }
    }
    met.cloned()
}

/// Whether it is the `/` beside a `%` that may turn one loop into rows and columns.
fn splits_index(instruction: Value) -> bool {
    let is_remainder = |user: &Value| user.is(Opcode::LLVMURem) && user.operand(0) == instruction.operand(0);
    instruction.is(Opcode::LLVMUDiv)
        && instruction.operands().iter().all(|operand| operand.constant_bits().is_none())
        && instruction.operand(0).users().iter().any(is_remainder)
}

/// Arithmetic, or a store of a number that may be an array's element.
fn computes(instruction: Value, keeps_state: bool) -> bool {
    let is_number = |value: Value| value.ty().scalar().is_some_and(|ty| ty != crate::model::Type::Pointer);
    let is_field = |address: &Value| {
        address.is(Opcode::LLVMGetElementPtr)
            && address.operands()[1..].iter().all(|index| index.constant_bits().is_some())
    };
    match instruction.opcode() {
        Some(Opcode::LLVMMul) => !keeps_state,
        Some(Opcode::LLVMStore) if is_number(instruction.operand(0)) => {
            let wholes =
                successors(Some(instruction.operand(1)), |address| is_field(address).then(|| address.operand(0)));
            let whole = wholes.last().expect("an address is in the list");
            let function = instruction.block().expect("an instruction").function();
            let is_result = function.attribute_at(1, "sret").is_some() && function.parameters()[0] == whole;
            !(whole.is(Opcode::LLVMAlloca) || is_result || (keeps_state && whole.is_argument()))
        }
        _ => is_numeric(instruction, false),
    }
}

/// Products with a constant, and the standard library's, are mostly sizes in bytes.
fn is_numeric(instruction: Value, in_library: bool) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMFAdd | Opcode::LLVMFSub | Opcode::LLVMFMul | Opcode::LLVMFDiv) => true,
        Some(Opcode::LLVMMul) => {
            !in_library && instruction.operands().iter().all(|factor| factor.constant_bits().is_none())
        }
        _ => false,
    }
}
