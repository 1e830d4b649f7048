//! Finds the sizes from which a plan is expected to beat the original, as a test on trip counts.

use super::cost::{Costs, TYPICAL};
use super::plan::Plan;
use crate::algebra::{Cond, LoopId, Poly};
use crate::model::Guard;
use itertools::Itertools;

/// Estimates are rough, so a smaller gain is not worth the risk of a loss.
const GAIN: f64 = 1.3;
/// Below so many cycles the core overlaps much of the original's loops, and the estimate of it is too high.
const SHORT: f64 = 10_000.0;
/// For those, and for nests whose work may have to be done twice.
const SAFE_GAIN: f64 = 2.2;

pub fn worthwhile(costs: &Costs, plan: &Plan, original: &Plan) -> Option<Cond> {
    let model = costs.model;
    let allocates = plan.nodes().iter().any(|node| matches!(node, Plan::Pack(..)));
    let overhead = |trips: &[f64]| {
        let rows = trips.iter().copied().fold(1.0, f64::max);
        let of_step = |step: &Guard| match step {
            Guard::DisjointRows { tables, .. } if tables.iter().all(|(_, span)| !span.written) => {
                3.0 * tables.len() as f64 * rows
            }
            Guard::DisjointRows { tables, .. } => 200.0 + 12.0 * tables.len() as f64 * rows * rows.log2(),
            Guard::Uniform { .. } => rows,
            _ => 3.0,
        };
        let saved = model.statements.iter().enumerate().filter(|(_, statement)| {
            statement.target.as_ref().is_some_and(|target| !model.arrays[target.array].undo.is_empty())
        });
        let saved = saved.filter_map(|(id, _)| costs.profiles[id].write()).map(|write| {
            write.bytes / 3.0
                * write
                    .dimensions
                    .iter()
                    .map(|(_, loops)| loops.iter().map(|id| trips[id.0]).sum::<f64>())
                    .product::<f64>()
        });
        100.0 + model.guard.iter().map(of_step).chain(saved).sum::<f64>() + if allocates { 400.0 } else { 0.0 }
    };
    let pays = |trips: &[f64]| {
        let before = costs.of_original(original, trips);
        let gain = if before < SHORT || model.is_speculative() { SAFE_GAIN } else { GAIN };
        gain * costs.of(plan, trips) + 2.0 * overhead(trips) <= before
    };
    // Odd, so that every loop has a remainder.
    let sizes = || {
        (2..)
            .map(|step| f64::from(2f64.powf(f64::from(step) / 2.0) as u32 | 1))
            .take_while(|size| *size < TYPICAL)
            .chain([TYPICAL])
    };
    let paying = |trips_at: &dyn Fn(f64) -> Vec<f64>| {
        sizes().collect_vec().into_iter().rev().take_while(|size| pays(&trips_at(*size))).last()
    };
    let smallest = costs.trips_at(paying(&|size| costs.trips_at(size))?);

    let typical = costs.typical_trips();
    let main =
        model.statements.iter().max_by(|a, b| volume(&a.loops, &typical).total_cmp(&volume(&b.loops, &typical)))?;
    // LLVM unrolls a small nest of constant size completely, and then does far better than our estimate.
    if main.loops.iter().all(|id| model.trips[id.0].as_ref().is_some_and(|trip| trip.as_constant().is_some()))
        && volume(&main.loops, &typical) <= 512.0
    {
        return None;
    }
    let (mut work, mut outer, mut tests) = (Poly::from(1), Poly::from(1), Vec::new());
    for id in &main.loops {
        // A triangular loop is about as long as the one around it.
        outer = model.trips[id.0].clone().unwrap_or(outer);
        work = work * &outer;
        let with_trip = |trip: f64| {
            typical
                .iter()
                .enumerate()
                .map(|(at, other)| if at == id.0 { trip.min(*other) } else { *other })
                .collect_vec()
        };
        let shortest = if pays(&with_trip(1.0)) { 1.0 } else { paying(&with_trip).unwrap_or(TYPICAL) };
        tests.extend((shortest > 1.0).then(|| Cond::le(shortest.min(smallest[id.0]) as i128, &outer)));
    }
    Some(Cond::all([Cond::le(volume(&main.loops, &smallest) as i128, work)].into_iter().chain(tests)))
}

fn volume(loops: &[LoopId], trips: &[f64]) -> f64 {
    loops.iter().map(|id| trips[id.0]).product()
}
