//! Chooses the calls to inline into a candidate: those within its nests, and the nearest ones around them.

use crate::llvm::Value;
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

/// Unoptimized instructions in a call outside any nest, which matters only if it sets up an iterator or a small value.
const SETUP_LIMIT: usize = 1_500;
/// The same for all such calls on one side of a nest.
const BEFORE_LIMIT: usize = 2_500;
const AFTER_LIMIT: usize = 300;

/// A direct call that could be inlined.
#[derive(Clone, Copy)]
pub struct Call {
    pub instruction: Value,
    /// Of the callee, with its own callees.
    pub size: usize,
    /// Whether it has no obstacle, or has a loop that may be optimized in spite of one.
    pub is_useful: bool,
}

/// What a function holds, in the order of its blocks.
#[derive(Clone, Copy)]
pub enum Item {
    /// A block of a nest.
    Nest,
    InNest(Call),
    /// The callee has a nest, which is seen best from here.
    BringsNest(Call),
    Outside(Call),
    /// It drops a guard while unwinding, which would keep the guard's fields in memory.
    Destructor(Call),
}

pub fn choose(candidates: &[Value], items: &HashMap<Value, Vec<Item>>) -> HashSet<Value> {
    let (mut inlined, mut seen) = (HashSet::new(), HashSet::new());
    // Each is a function, and whether all of it is wanted.
    let mut pending = candidates.iter().map(|function| (*function, false)).collect_vec();
    while let Some(visit @ (function, whole)) = pending.pop() {
        let Some(items) = items.get(&function).filter(|_| seen.insert(visit)) else { continue };
        let setup = [nearest(items.iter().rev(), BEFORE_LIMIT), nearest(items.iter(), AFTER_LIMIT)];
        for item in items {
            let (call, whole) = match *item {
                Item::Nest => continue,
                Item::BringsNest(call) => (call, whole),
                Item::Outside(call) if !whole && !setup.iter().any(|near| near.contains(&call.instruction)) => continue,
                Item::Outside(call) if !whole => (call, true),
                Item::InNest(call) | Item::Outside(call) if !call.is_useful => continue,
                Item::InNest(call) | Item::Outside(call) | Item::Destructor(call) => (call, true),
            };
            inlined.insert(call.instruction);
            pending.extend(call.instruction.callee().map(|callee| (callee, whole)));
        }
    }
    inlined
}

/// The small calls that follow a nest in this order, up to a total size.
fn nearest<'a>(items: impl Iterator<Item = &'a Item>, limit: usize) -> HashSet<Value> {
    let (mut room, mut chosen) = (0, HashSet::new());
    for item in items {
        match item {
            Item::Nest | Item::BringsNest(_) => room = limit,
            Item::Outside(call) if call.size <= room.min(SETUP_LIMIT) => {
                room -= call.size;
                chosen.insert(call.instruction);
            }
            _ => {}
        }
    }
    chosen
}
