//! What a function holds, with its callees. In unoptimized IR a nest is still spread over closures and iterator methods.

use super::arithmetic::{self, from_standard_library};
use super::inlining::{Call, Item};
use super::{Flow, obstacles};
use crate::llvm::{Opcode, Value};
use crate::refusal::{Reason, Refusal};
use crate::report::Location;
use itertools::Itertools;

/// Unoptimized instructions with which a nest would be too large even when simplified.
const NEST_LIMIT: usize = 12_000;
/// A `Vec` that may grow brings a few obstacles that are hardly ever met. Many mean ordinary code.
const RISK_LIMIT: usize = 6;
/// Loops that are left in more ways than this, and multiply nothing, decode or search.
const EXIT_LIMIT: usize = 4;
const DESTRUCTOR_LIMIT: usize = 150;

/// A nest that no inlining could help.
pub struct Hopeless {
    pub function: Value,
    pub depth: usize,
    pub location: Option<Location>,
    pub refusal: Refusal,
}

/// Of a function, or of some of its blocks.
#[derive(Clone, Default)]
pub struct Summary {
    /// What every call that returns must pass and no nest may hold.
    obstacle: Option<Refusal>,
    /// The deepest nest without an obstacle.
    depth: usize,
    /// The first thing that some calls pass and no nest may hold. Simplifying may show that none does.
    risk: Option<Refusal>,
    /// How many such things there are.
    risks: usize,
    pub size: usize,
    /// Whether it computes with numbers from memory, rather than only searching, moving or dropping things.
    computes: bool,
    /// Whether it does so with floats or products. Ordinary code is full of nests that only store a number.
    pub is_numeric: bool,
    /// Whether it has a numeric nest without an obstacle, or one that computes without a risk.
    pub promising: bool,
    /// Whether it is a candidate, or calls one that may be inlined.
    pub holds_candidate: bool,
}

pub struct Contents {
    pub summary: Summary,
    pub items: Vec<Item>,
    pub hopeless: Vec<Hopeless>,
}

impl Summary {
    /// Of something that is not looked into. It has no size.
    pub fn opaque(reason: Reason) -> Summary {
        Summary { obstacle: Some(reason.clone().into()), risk: Some(reason.into()), risks: 1, ..Summary::default() }
    }

    fn then(self, next: &Summary) -> Summary {
        Summary {
            obstacle: self.obstacle.or_else(|| next.obstacle.clone()),
            depth: self.depth.max(next.depth),
            risk: self.risk.or_else(|| next.risk.clone()),
            risks: self.risks + next.risks,
            size: self.size + next.size,
            computes: self.computes || next.computes,
            is_numeric: self.is_numeric || next.is_numeric,
            promising: self.promising || next.promising,
            holds_candidate: self.holds_candidate || next.holds_candidate,
        }
    }

    /// As one instruction of a block.
    fn at(self, instruction: Value) -> Summary {
        let locate = |found: Refusal| Refusal { location: found.location.or_else(|| instruction.location()), ..found };
        Summary { obstacle: self.obstacle.map(locate), risk: self.risk.map(locate), size: self.size + 1, ..self }
    }

    fn inlinable(&self, instruction: Value) -> Option<Call> {
        let is_useful = self.obstacle.is_none() || (self.depth >= 1 && !self.holds_candidate);
        let is_allowed = self.size > 0 && (!instruction.has("noinline") || instruction.has("cold"));
        is_allowed.then_some(Call { instruction, size: self.size, is_useful })
    }
}

pub fn summarize(function: Value, of_callee: &mut dyn FnMut(Value) -> Summary) -> Contents {
    let (flow, in_library) = (Flow::of(function), from_standard_library(function));
    let (blocks, calls): (Vec<_>, Vec<_>) = blocks(&flow, in_library, of_callee).into_iter().unzip();
    let loops = Loops::judge(&flow, &blocks);
    let (whole, returns) = (blocks.iter().fold(Summary::default(), Summary::then), |block: usize| {
        flow.blocks[block].terminator().is(Opcode::LLVMRet)
    });
    let summary = Summary {
        obstacle: obstacles::unavoidable(&flow, &loops.at_first, 0, &|_| true, &returns),
        depth: loops.clear.iter().copied().fold(whole.depth, usize::max),
        promising: whole.promising || loops.in_nest.contains(&true),
        ..whole
    };

    let mut items = destructors(&flow, of_callee);
    for (calls, in_nest) in calls.into_iter().zip(&loops.in_nest) {
        items.extend(in_nest.then_some(Item::Nest));
        items.extend(calls.into_iter().map(|(call, brings_nest)| match (in_nest, brings_nest) {
            (true, _) => Item::InNest(call),
            (_, true) => Item::BringsNest(call),
            _ => Item::Outside(call),
        }));
    }

    let is_unexplored = !in_library && (summary.depth < 2 || !summary.promising);
    let hopeless = |id: usize| {
        let inside = &flow.loops[id].blocks;
        let obstacle = inside.iter().find_map(|block| loops.obstacles[*block].clone());
        let refusal = obstacle.or_else(|| inside.iter().find_map(|block| blocks[*block].risk.clone()))?;
        Some(Hopeless { function, depth: loops.whole[id], location: flow.location(id), refusal })
    };
    let nests =
        flow.children(None).into_iter().filter(|id| loops.whole[*id] >= 2 && !flow.doomed[flow.loops[*id].header]);
    Contents { summary, items, hopeless: nests.filter(|_| is_unexplored).filter_map(hopeless).collect() }
}

/// Each block's summary, and its calls with whether they bring a nest.
fn blocks(
    flow: &Flow,
    in_library: bool,
    of_callee: &mut dyn FnMut(Value) -> Summary,
) -> Vec<(Summary, Vec<(Call, bool)>)> {
    // The library's iterators and collections count and measure. Its operators, which do compute, have no branches.
    let keeps_state = in_library && flow.doomed.iter().filter(|doomed| !**doomed).count() > 2;
    let of_block = |block: usize| {
        let (mut summary, mut calls) = (Summary::default(), Vec::new());
        for instruction in flow.blocks[block].instructions().into_iter().filter(|_| !flow.doomed[block]) {
            let own = match instruction.callee() {
                Some(callee) => of_callee(callee),
                None if instruction.is_call() || obstacles::synchronizes(instruction) => {
                    Summary::opaque(obstacles::obstacle(instruction))
                }
                None => Summary {
                    depth: (!in_library && arithmetic::splits_index(instruction)).into(),
                    computes: arithmetic::computes(instruction, keeps_state),
                    is_numeric: arithmetic::is_numeric(instruction, in_library),
                    ..Summary::default()
                },
            };
            let is_wanted = flow.owner[block].is_some() || !own.holds_candidate || own.promising;
            calls.extend(own.inlinable(instruction).filter(|_| is_wanted).map(|call| (call, own.promising)));
            summary = summary.then(&own.at(instruction));
        }
        (summary, calls)
    };
    (0..flow.blocks.len()).map(of_block).collect()
}

fn destructors(flow: &Flow, of_callee: &mut dyn FnMut(Value) -> Summary) -> Vec<Item> {
    let unwinding = flow.doomed.iter().positions(|doomed| *doomed).flat_map(|block| flow.blocks[block].instructions());
    let small_call = |call: Value| {
        let callee = call.callee().filter(|callee| !callee.has("cold") && !callee.has("noreturn"))?;
        of_callee(callee).inlinable(call).filter(|call| call.size <= DESTRUCTOR_LIMIT)
    };
    unwinding.filter_map(small_call).map(Item::Destructor).collect()
}

struct Loops {
    /// For each loop, its depth, and the same if it could be a nest or else 0.
    whole: Vec<usize>,
    clear: Vec<usize>,
    /// For each block, its own obstacle, and the same or else that of a loop around it.
    at_first: Vec<Option<Refusal>>,
    obstacles: Vec<Option<Refusal>>,
    /// For each block, whether it is in a promising nest.
    in_nest: Vec<bool>,
}

impl Loops {
    fn judge(flow: &Flow, blocks: &[Summary]) -> Loops {
        let at_first = blocks.iter().map(|block| block.obstacle.clone()).collect_vec();
        let (mut obstacles, mut in_nest) = (at_first.clone(), vec![false; blocks.len()]);
        let (mut whole, mut clear) = (vec![0; flow.loops.len()], vec![0; flow.loops.len()]);
        for (id, found) in flow.loops.iter().enumerate().rev() {
            let body = found.blocks.iter().map(|block| &blocks[*block]).fold(Summary::default(), Summary::then);
            let inner = flow.children(Some(id));
            let depth = |of_loops: &[usize]| 1 + inner.iter().map(|id| of_loops[*id]).fold(body.depth, usize::max);
            let (is_inside, repeats) =
                (|block| found.blocks.contains(&block), |block: usize| flow.successors[block].contains(&found.header));
            let blocked = obstacles::unavoidable(flow, &obstacles, found.header, &is_inside, &repeats)
                .or_else(|| body.risk.clone().filter(|_| body.risks > RISK_LIMIT))
                .or_else(|| (body.size > NEST_LIMIT).then(|| Reason::TooLarge("4,000 instructions").into()));
            whole[id] = depth(&whole);
            clear[id] = if blocked.is_some() || inner.iter().any(|id| clear[*id] == 0) { 0 } else { depth(&clear) };
            let is_plain = || body.computes && body.risk.is_none() && flow.ways_out(id) <= EXIT_LIMIT;
            let is_promising = clear[id] >= 2 && (body.is_numeric || is_plain());
            for block in &found.blocks {
                in_nest[*block] |= is_promising;
                obstacles[*block] = obstacles[*block].take().or_else(|| blocked.clone());
            }
        }
        Loops { whole, clear, at_first, obstacles, in_nest }
    }
}
