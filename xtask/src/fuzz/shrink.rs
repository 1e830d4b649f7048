//! Makes a failing nest as small as it can be while it fails in the same way.

use super::nest::Nest;
use super::trial::{Failure, Rig};
use anyhow::Result;

const MOST_ATTEMPTS: usize = 150;

pub fn shrink(rig: &Rig, mut nest: Nest, mut failure: Failure) -> Result<(Nest, Failure)> {
    let mut tried = std::collections::HashSet::from([nest.body.render()]);
    // After a success the search goes on from the same place, because the steps before it have just failed.
    let mut next = 0;
    while tried.len() < MOST_ATTEMPTS {
        let Some(body) = nest.body.simplifications().into_iter().nth(next) else { break };
        let candidate = Nest { body, ..nest.clone() };
        let is_new = tried.insert(candidate.body.render());
        match if is_new { rig.failure_of(&candidate)? } else { None } {
            Some(same) if same.kind == failure.kind => (nest, failure) = (candidate, same),
            _ => next += 1,
        }
    }
    Ok((nest, failure))
}
