//! Chooses the order in which a model's statement instances run. Sees isl and our own types, never LLVM.

mod block;
mod check;
mod core_cost;
mod cost;
mod describe;
mod factorization;
mod imposed;
mod original;
mod packing;
mod plan;
mod profile;
mod profit;
mod search;
mod stencil;
mod task;
mod threads;
mod traffic;

pub use check::check;
pub use describe::{steps, structure};
pub use imposed::{Order, literal, written_order};
pub use original::Original;
pub use plan::*;
pub use profit::Threshold;

use crate::model::{Dependence, Model};
use crate::settings::Settings;
use crate::target::Target;

pub struct Schedule {
    pub plan: Plan,
    /// Estimated cycles at a typical large size.
    pub cycles: f64,
    /// The sizes from which it is expected to beat the original. `None` when there are none.
    pub worthwhile: Option<Threshold>,
}

pub fn choose(
    model: &Model,
    dependences: &[Dependence],
    original: &Original,
    target: &Target,
    settings: &Settings,
) -> Schedule {
    let mut planner = search::Planner::new(model, target);
    let task = task::Task::whole(model, dependences);
    let mut plan = planner.best(&task);
    // A failed check on data stops the nest at once, which only one thread can do.
    if settings.parallel && !model.is_speculative() {
        plan = planner.best_on_threads(&task, plan);
    }
    Schedule {
        worthwhile: profit::worthwhile(&planner.costs, &plan, original),
        cycles: planner.costs.typical(&[], &plan),
        plan,
    }
}

/// The user's order, with its innermost loops vectorized where that is legal.
pub fn impose(model: &Model, dependences: &[Dependence], target: &Target, order: &Order) -> Schedule {
    let costs = cost::Costs::new(model, target);
    let mut plan = literal(model, order);
    for innermost in 0..plan.headers().count() {
        let vectorized = imposed::vectorize(&plan, &mut { innermost }, &costs);
        plan = vectorized.filter(|vectorized| check(model, dependences, vectorized).is_ok()).unwrap_or(plan);
    }
    Schedule { plan, cycles: 0.0, worthwhile: Some(Threshold::default()) }
}
