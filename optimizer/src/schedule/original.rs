//! What LLVM is thought to make of the nest as it was written. A plan has to beat that.

use super::cost::Costs;
use super::plan::{Plan, Step};
use super::search::Planner;
use super::task::Task;
use crate::model::{Dependence, Model};
use crate::target::Target;

pub struct Original<'a> {
    costs: Costs<'a>,
    /// In scalars, and with the innermost loops vectorized that LLVM can vectorize.
    plans: [Plan; 2],
}

impl<'a> Original<'a> {
    pub fn new(model: &'a Model, dependences: &'a [Dependence], target: &'a Target) -> Original<'a> {
        let (mut planner, task) = (Planner::new(model, target), Task::whole(model, dependences));
        let vectorized = task.as_written(&[], &mut |inner, id| {
            let costs = &planner.costs;
            let independent =
                inner.edges.iter().all(|edge| !edge.moves_along(id) || (edge.commutes && !model.fast_floats));
            let simple = inner.statements.iter().all(|one| costs.profiles[*one].suits_llvm(id, &costs.written));
            let lanes = costs.lanes(&inner.statements, id, target.baseline_bytes);
            (independent && simple && !model.source_divides)
                .then(|| planner.along(inner, id, Step::Vector { lanes, units: 1, origin: None }))
        });
        Original { costs: planner.costs, plans: [task.as_written(&[], &mut |_, _| None), vectorized] }
    }

    /// LLVM has estimates of its own, and does not vectorize at a loss.
    pub fn cycles(&self, trips: &[f64]) -> f64 {
        let [scalar, vectorized] = self.plans.each_ref().map(|plan| self.costs.of_original(plan, trips));
        scalar.min(vectorized)
    }
}
