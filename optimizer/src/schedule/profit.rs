//! Finds the sizes from which a plan is expected to beat the original, as a test on trip counts.

use super::cost::{Costs, TYPICAL};
use super::original::Original;
use super::plan::{Branch, Header, Plan, Step, Width};
use super::profile::{Spread, Stride};
use crate::algebra::{Cond, LoopId, Poly, Var};
use crate::model::{Guard, StatementId};
use itertools::Itertools;

/// Estimates are rough, so a smaller gain is not worth the risk of a loss.
const GAIN: f64 = 1.3;
/// Below so many cycles the core overlaps much of the original's loops, and the estimate of it is too high.
const SHORT: f64 = 10_000.0;
/// For those, for nests whose work may have to be done twice, and for vectors that are stored in pieces.
const SAFE_GAIN: f64 = 2.2;

/// The sizes from which a plan runs.
#[derive(Clone, Default)]
pub struct Threshold {
    /// The trip count of each loop around the main statement, and the least that it must be.
    pub trips: Vec<(Poly, i128)>,
    /// The least that their product must be.
    pub work: i128,
}

impl Threshold {
    /// The test of the product comes first, as the one that most small calls fail.
    pub fn tests(&self) -> Vec<Cond> {
        let work = self.trips.iter().fold(Poly::from(1), |work, (trip, _)| work * trip);
        let each = self.trips.iter().filter(|(_, least)| *least > 1).map(|(trip, least)| Cond::le(*least, trip));
        Cond::all([Cond::le(self.work, work)].into_iter().chain(each)).conjuncts()
    }
}

pub fn worthwhile(costs: &Costs, plan: &Plan, original: &Original) -> Option<Threshold> {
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
    // Estimates take a triangular loop at its longest.
    let triangles =
        model.statements.iter().map(|one| one.loops.iter().filter(|id| model.trips[id.0].is_none()).count());
    let short = SHORT * 4f64.powi(triangles.max().unwrap_or(0) as i32);
    let is_risky = model.is_speculative() || plan.headers().any(|header| stores_in_pieces(costs, header));
    let pays = |trips: &[f64]| {
        let before = original.cycles(trips);
        let gain = if before < short || is_risky { SAFE_GAIN } else { GAIN };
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
    let volumes = model.statements.iter().map(|statement| volume(&statement.loops, &typical));
    let main_id = volumes.position_max_by(f64::total_cmp)?;
    let main = &model.statements[main_id];
    // LLVM unrolls a small nest of constant size completely, and then does far better than our estimate.
    if main.loops.iter().all(|id| model.trips[id.0].as_ref().is_some_and(|trip| trip.as_constant().is_some()))
        && volume(&main.loops, &typical) <= 512.0
    {
        return None;
    }
    let (mut outer, mut trips) = (Poly::from(1), Vec::new());
    for id in &main.loops {
        // A triangular loop is about as long as the one around it.
        outer = model.trips[id.0].clone().unwrap_or(outer);
        let with_trip = |trip: f64| {
            typical
                .iter()
                .enumerate()
                .map(|(at, other)| if at == id.0 { trip.min(*other) } else { *other })
                .collect_vec()
        };
        let shortest = if pays(&with_trip(1.0)) { 1.0 } else { paying(&with_trip).unwrap_or(TYPICAL) };
        let least = if outer.as_constant().is_some() {
            1
        } else {
            lanes_to_fill(costs, plan, main_id, *id).max(tiles_to_fill(plan))
        };
        trips.push((outer.clone(), least.max(shortest.min(smallest[id.0]) as i128)));
    }
    Some(Threshold { trips, work: volume(&main.loops, &smallest) as i128 })
}

/// Whether a vector loop has a store of lanes that are apart, with no sum to make it rare.
fn stores_in_pieces(costs: &Costs, header: &Header) -> bool {
    let deepest = costs.model.statements.iter().map(|statement| statement.loops.len()).max().unwrap_or(0);
    let is_spread = |statement: &StatementId| {
        let (write, along) = (costs.profiles[*statement].write()?, header.axis(*statement, |_| true)?);
        let loops = &costs.model.statements[*statement].loops;
        let is_frequent = loops.len() == deepest && loops.iter().all(|id| write.stride(*id) != Stride::None);
        Some(is_frequent && !write.is_dense(along))
    };
    matches!(header.step, Step::Vector { .. }) && header.positions.keys().any(|one| is_spread(one) == Some(true))
}

/// How many iterations a loop needs for its vectors to be neither mostly idle nor mostly of the slow kind at its ends.
fn lanes_to_fill(costs: &Costs, plan: &Plan, statement: StatementId, id: LoopId) -> i128 {
    let along = plan.headers().filter(|header| header.positions.values().any(|position| *position == id.counter()));
    let lanes =
        along.filter_map(|header| if let Step::Vector { lanes, .. } = header.step { Some(lanes) } else { None });
    let bounds = costs.model.statements[statement].domain.cond(&costs.model.context).conjuncts();
    let shares_bound =
        |bound: &&Cond| bound.has(Var::Counter(id)) && bound.polys().iter().any(|poly| poly.counters().count() > 1);
    let Some(lanes) = lanes.min().map(i128::from) else { return 1 };
    match costs.profiles[statement].spread(id) {
        // Each lane has a window of its own in another loop.
        _ if bounds.iter().filter(shares_bound).count() > 1 => (3 * lanes).max(64),
        _ if costs.model.is_speculative() => 3 * lanes,
        Spread::Dense => lanes / 4 + 1,
        Spread::Apart | Spread::Bordered => lanes + lanes / 4 + 1,
    }
}

/// A blocked recurrence gains only in the tiles that are off its diagonal.
fn tiles_to_fill(plan: &Plan) -> i128 {
    let is_split = |branch: &Branch| branch.parts.values().any(Option::is_some);
    let around_parts = |node: &Plan| match node {
        Plan::Loop(Header { step: Step::Tile(Width::Fixed(width)), .. }, body) => {
            matches!(&**body, Plan::Sequence(branches) if branches.iter().any(is_split)).then_some(width * 3 / 2)
        }
        _ => None,
    };
    plan.nodes().into_iter().filter_map(around_parts).max().unwrap_or(1)
}

fn volume(loops: &[LoopId], trips: &[f64]) -> f64 {
    loops.iter().map(|id| trips[id.0]).product()
}
