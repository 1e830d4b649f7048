//! Decides which blocks and edges of a nest are modelled, and which we assume are never reached.

use super::Exit;
use crate::llvm::{Opcode, Unit, Value};
use crate::prepare::{Flow, NaturalLoop, obstacle};
use crate::refusal::{Reason, Refusal};
use std::collections::{BTreeSet, HashMap};

const MAX_DEPTH: usize = 8;
const MAX_INSTRUCTIONS: usize = 4000;

pub struct Region<'a> {
    pub unit: Unit,
    pub flow: &'a Flow,
    pub outermost: usize,
    pub preheader: usize,
    pub exit: usize,
    /// The modelled blocks.
    pub blocks: BTreeSet<usize>,
    avoided: HashMap<usize, Exit>,
}

impl<'a> Region<'a> {
    pub fn new(unit: Unit, flow: &'a Flow, outermost: usize) -> Result<Region<'a>, Refusal> {
        let nest = &flow.loops[outermost];
        if flow.depth(outermost) > MAX_DEPTH {
            return Err(Reason::TooLarge("8 levels").into());
        }
        if nest.blocks.iter().map(|block| flow.blocks[*block].instructions().len()).sum::<usize>() > MAX_INSTRUCTIONS {
            return Err(Reason::TooLarge("4,000 instructions").into());
        }
        let exit =
            flow.exits(outermost).into_iter().find(|(from, _)| !tests_floats(flow, *from)).ok_or(Reason::TripCount)?.1;
        let preheader = entry(flow, nest)?.0;
        let mut region =
            Region { unit, flow, outermost, preheader, exit, blocks: BTreeSet::new(), avoided: HashMap::new() };
        for &block in nest.blocks.iter().rev() {
            let unmodelled =
                flow.blocks[block].instructions().into_iter().find(|instruction| !is_modelled(unit, *instruction));
            let own = unmodelled.map(|instruction| Exit::Obstacle(obstacle(instruction).at(&instruction.location())));
            let ways: Option<Vec<Exit>> = flow.successors[block].iter().map(|to| region.avoids(block, *to)).collect();
            let dead_end = ways.and_then(|ways| ways.into_iter().max_by_key(|way| matches!(way, Exit::Obstacle(_))));
            region.avoided.extend(own.or(dead_end).map(|exit| (block, exit)));
        }
        for &block in nest.blocks.iter() {
            let reached = |from: &usize| region.blocks.contains(from) && region.avoids(*from, block).is_none();
            if !region.avoided.contains_key(&block)
                && (block == nest.header || flow.predecessors[block].iter().any(reached))
            {
                region.blocks.insert(block);
            }
        }
        for found in flow.loops.iter().filter(|found| nest.blocks.contains(&found.header)) {
            if !region.blocks.contains(&entry(flow, found)?.1) {
                let obstacles = nest.blocks.iter().filter_map(|block| region.avoided.get(block));
                // Around a hopeless loop even an iterator's calls stay calls, and they are not the cause.
                let is_iterator = |one: &&Refusal| matches!(&one.reason, Reason::Call(path) if path.contains("core::"));
                let first = obstacles
                    .filter_map(|exit| if let Exit::Obstacle(refusal) = exit { Some(refusal) } else { None })
                    .min_by_key(is_iterator);
                return Err(first.cloned().unwrap_or_else(|| Reason::TripCount.into()));
            }
        }
        let is_back_edge = |from: usize, to: usize| flow.owner[from].is_some_and(|id| flow.loops[id].header == to);
        let retreats = |from: &usize| {
            flow.successors[*from]
                .iter()
                .any(|to| to <= from && region.blocks.contains(to) && !is_back_edge(*from, *to))
        };
        if region.blocks.iter().any(retreats) {
            return Err(Reason::Unsupported("loops that overlap").into());
        }
        Ok(region)
    }

    pub fn nest(&self) -> &NaturalLoop {
        &self.flow.loops[self.outermost]
    }

    pub fn holds(&self, value: Value) -> bool {
        value.block().and_then(|block| self.flow.number(block)).is_some_and(|block| self.nest().blocks.contains(&block))
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| self.flow.blocks[*block].instructions())
    }

    /// What would happen on an edge that the model leaves out.
    pub fn avoids(&self, from: usize, to: usize) -> Option<Exit> {
        let flow = self.flow;
        let owner = flow.owner[from].expect("a block of the nest");
        if let Some(exit) = self.avoided.get(&to) {
            return Some(exit.clone());
        }
        let stays = flow.loops[owner].blocks.contains(&to);
        let ends_one_loop =
            if owner == self.outermost { to == self.exit } else { flow.owner[to] == flow.loops[owner].parent };
        let ends_nest_on_data = owner == self.outermost && tests_floats(flow, from);
        match stays || (ends_one_loop && !ends_nest_on_data) {
            true => None,
            false if flow.doomed[to] && reports_bounds(flow, to) => Some(Exit::OutOfBounds),
            false if flow.doomed[to] => Some(Exit::Panic),
            false => Some(Exit::Leave),
        }
    }
}

/// A loop's preheader and latch.
pub fn entry(flow: &Flow, found: &NaturalLoop) -> Result<(usize, usize), Refusal> {
    match flow.predecessors[found.header][..] {
        [preheader, latch] if flow.successors[preheader].len() == 1 && preheader < found.header => {
            Ok((preheader, latch))
        }
        _ => Err(Reason::Unsupported("a loop with several entries").into()),
    }
}

/// Whether a block leads straight to the call that the compiler puts behind each bounds check.
fn reports_bounds(flow: &Flow, block: usize) -> bool {
    let only_way = |block: &usize| Some(flow.successors[*block][..].first()?).filter(|next| *next > block).copied();
    let mut instructions = std::iter::successors(Some(block), only_way).flat_map(|at| flow.blocks[at].instructions());
    instructions.find_map(Value::callee).is_some_and(|callee| callee.path() == "core::panicking::panic_bounds_check")
}

fn tests_floats(flow: &Flow, block: usize) -> bool {
    flow.blocks[block].terminator().tested().is_some_and(|test| test.is(Opcode::LLVMFCmp))
}

/// Hints, which mean nothing at run time.
pub fn is_hint(instruction: Value) -> bool {
    let hints = ["assume", "lifetime.start", "lifetime.end", "experimental.noalias.scope.decl"];
    hints.iter().any(|name| instruction.calls_intrinsic(name))
}

pub fn is_bulk(instruction: Value) -> bool {
    let named = instruction.calls_intrinsic("memcpy") || instruction.calls_intrinsic("memset");
    named
        && instruction.operand(3).constant_bits() == Some(0)
        && instruction.operand(2).ty().scalar() == Some(crate::model::Type::INDEX)
}

fn is_modelled(unit: Unit, instruction: Value) -> bool {
    let whole_bytes = |value: Value| value.ty().scalar().is_some_and(|ty| ty.is_whole_bytes() && ty.bits() <= 64);
    match instruction.opcode().expect("an instruction") {
        Opcode::LLVMBr | Opcode::LLVMSwitch | Opcode::LLVMUnreachable => true,
        Opcode::LLVMPHI => instruction.ty().scalar().is_some(),
        Opcode::LLVMLoad => instruction.is_plain_access() && whole_bytes(instruction),
        Opcode::LLVMStore => instruction.is_plain_access() && whole_bytes(instruction.operand(0)),
        Opcode::LLVMGetElementPtr => instruction.ty().scalar().is_some() && instruction.address_parts(unit).is_some(),
        Opcode::LLVMCall if is_hint(instruction) || is_bulk(instruction) => true,
        Opcode::LLVMCall if instruction.checked_operation().is_some() => instruction.operand(0).ty().scalar().is_some(),
        _ => instruction.operation().is_some(),
    }
}
