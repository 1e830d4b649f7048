//! From a tree of predicated loops to the polyhedral model and the guard under which it is exact.
//!
//! Closed forms and trip counts are guessed cheaply, and then required like any bounds check. Nothing rests on a guess:
//! the first iteration that differed from the model would lie in the model's domain, where the guard rules that out.

mod arrays;
mod closing;
mod coordinates;
mod domains;
mod forwarding;
mod hoisting;
mod indices;
mod overlap;
mod params;
mod recurrence;
mod require;
mod scalars;
mod shape;
mod statements;
mod symbolic;

pub use require::by_stride;

use crate::algebra::LoopId;
use crate::model::Model;
use crate::refusal::{Reason, Refusal};
use crate::structure::{Exit, Tree};
use domains::{Failure, Lifter};
use std::collections::BTreeSet;

pub fn lift(tree: &Tree) -> Result<Model, Refusal> {
    let mut unsolvable = BTreeSet::new();
    loop {
        let mut lifter = Lifter::new(symbolic::Symbolic::new(tree, &unsolvable));
        let model = attempt(&mut lifter);
        // A wrong guess at a recurrence makes that value data.
        match lifter.refuted {
            Some(carried) if unsolvable.insert(carried) => {}
            _ => return model,
        }
    }
}

fn attempt(lifter: &mut Lifter) -> Result<Model, Refusal> {
    let tree = lifter.tree;
    let mut data_checks = Vec::new();
    let mut checks = tree.checks.iter().enumerate().peekable();
    // In the order of the text, so that a hoisted load comes after everything that could stop the nest before it.
    for (id, found) in tree.loops.iter().enumerate().map(Some).chain([None]).map(Option::unzip) {
        while let Some((at, check)) =
            checks.next_if(|(_, check)| found.is_none_or(|found| check.at.position < found.start))
        {
            let (domain, on_data) = lifter.domain_at(&check.at)?;
            match (lifter.attempt(|lifter| lifter.require_node(domain, check.holds, true)), &check.otherwise) {
                (Ok(()), _) => {}
                (Err(_), Exit::Obstacle(refusal)) => return Err(refusal.clone()),
                (Err(Failure::Implausible), _) if on_data.is_empty() => {
                    return Err(Reason::AlwaysExits.at(&check.at.location));
                }
                (Err(_), _) => data_checks.push(at),
            }
        }
        id.map(|id| lifter.loop_domain(LoopId(id))).transpose()?;
    }
    let mut memory = arrays::resolve(lifter)?;
    let statements = statements::build(lifter, &mut memory, &data_checks)?;
    overlap::rule_out(lifter, &mut memory, &data_checks)?;
    lifter.finish(memory.arrays, statements)
}
