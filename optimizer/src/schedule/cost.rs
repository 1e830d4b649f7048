//! Estimates the cycles that a plan takes, for given trip counts.

use super::plan::{Header, Plan, Run, Step, Width};
use super::profile::{AccessProfile, Profile, Spread, Stride};
use crate::algebra::{LoopId, Var};
use crate::model::{ArrayId, Expr, ExprId, Model, StatementId};
use crate::target::Target;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};

/// The side of a typical large matrix.
pub const TYPICAL: f64 = 1100.0;

pub struct Costs<'a> {
    pub model: &'a Model,
    pub target: &'a Target,
    pub profiles: Vec<Profile>,
    pub written: BTreeSet<ArrayId>,
    pub varies: Vec<BTreeSet<LoopId>>,
}

/// A generated loop, as one statement sees it.
#[derive(Clone)]
pub struct Level {
    pub along: Option<LoopId>,
    pub trips: f64,
    /// Scalars or vectors per step.
    pub copies: f64,
    pub lanes: Option<f64>,
}

/// What lies between the root and a node of the plan.
#[derive(Clone, Default)]
pub struct Path<'a> {
    headers: Vec<&'a Header>,
    /// Each packed operand, and the number of loops around its buffer.
    pub packed: BTreeMap<ExprId, usize>,
    /// Arrays that an earlier branch has touched, and the number of loops around both.
    pub warm: BTreeMap<ArrayId, usize>,
    /// The operand whose buffer is being filled.
    pub filling: Option<ExprId>,
    pub original: bool,
}

impl<'a> Costs<'a> {
    pub fn new(model: &'a Model, target: &'a Target) -> Costs<'a> {
        let profiles = (0..model.statements.len()).map(|id| Profile::new(model, id)).collect();
        let written = model.statements.iter().filter_map(|statement| Some(statement.target.as_ref()?.array)).collect();
        Costs {
            model,
            target,
            profiles,
            written,
            varies: (0..model.exprs.len()).map(|expr| model.varies_with(expr)).collect(),
        }
    }

    pub fn varies_with(&self, expr: ExprId) -> &BTreeSet<LoopId> {
        &self.varies[expr]
    }

    /// How many iterations of a loop fit in a vector, by the widest data that varies with it.
    pub fn lanes(&self, statements: &[StatementId], along: LoopId, vector_bytes: u32) -> u32 {
        let depth = |id: &&StatementId| self.model.statements[**id].loops.len();
        let deepest = statements.iter().max_set_by_key(depth);
        let is_data = |node: &ExprId| {
            self.model.ty(*node).is_float()
                || matches!(self.model.exprs[*node], Expr::Read { .. } | Expr::Gather { .. })
        };
        let nodes = deepest
            .iter()
            .flat_map(|id| self.model.nodes(**id))
            .filter(|node| self.varies[*node].contains(&along) && is_data(node));
        let widest = nodes
            .chain(deepest.iter().map(|id| self.model.statements[**id].value))
            .map(|node| self.model.ty(node).bytes())
            .max();
        let trip = self.model.trips[along.0]
            .as_ref()
            .and_then(|trip| trip.as_constant())
            .map_or(64, |trip| trip.clamp(1, 64) as u32);
        (vector_bytes / widest.unwrap_or(8).clamp(2, 8) as u32).min(trip.next_power_of_two()).max(2)
    }

    /// Trip counts for a problem whose matrices would have the side `size`.
    pub fn trips_at(&self, size: f64) -> Vec<f64> {
        let accesses =
            self.profiles.iter().flat_map(|profile| &profile.accesses).filter(|access| !access.temporary).collect_vec();
        let trip = |id: LoopId| {
            let known = self.model.trips[id.0].as_ref();
            let rank = accesses
                .iter()
                .filter(|access| access.stride(id) != Stride::None)
                .map(|access| access.dimensions.len())
                .max();
            let slides = |access: &&AccessProfile| {
                access.dimensions.iter().any(|(_, loops)| loops.contains(&id) && loops.iter().any(|other| *other < id))
            };
            match (known.and_then(|trip| trip.as_constant()), rank) {
                (Some(constant), _) => constant as f64,
                _ if known.is_some() && accesses.iter().any(slides) => {
                    size.min(if rank == Some(1) { 32.0 } else { 5.0 })
                }
                (_, None) => size.min(50.0),
                (_, Some(3..)) if size > 16.0 => size.powf(0.69).max(16.0),
                _ => size,
            }
        };
        (0..self.model.trips.len()).map(LoopId).map(trip).collect()
    }

    pub fn typical_trips(&self) -> Vec<f64> {
        self.trips_at(TYPICAL)
    }

    pub fn typical(&self, outer: &[Header], plan: &Plan) -> f64 {
        self.walk(plan, &Path { headers: outer.iter().collect(), ..Path::default() }, &self.typical_trips())
    }

    pub fn of(&self, plan: &Plan, trips: &[f64]) -> f64 {
        self.walk(plan, &Path::default(), trips)
    }

    /// With the bounds checks that the original makes.
    pub fn of_original(&self, plan: &Plan, trips: &[f64]) -> f64 {
        self.walk(plan, &Path { original: true, ..Path::default() }, trips)
    }

    fn walk<'p>(&self, plan: &'p Plan, path: &Path<'p>, trips: &[f64]) -> f64 {
        let mut inside = path.clone();
        match plan {
            Plan::Run(run) => self.leaf(run, path, trips),
            Plan::Loop(header, body) => {
                inside.headers.push(header);
                self.walk(body, &inside, trips)
            }
            Plan::Pack(pack, body) => {
                inside.packed.insert(pack.operand, path.headers.len());
                self.walk(&pack.fill, &Path { filling: Some(pack.operand), ..path.clone() }, trips)
                    + self.walk(body, &inside, trips)
            }
            Plan::Sequence(branches) => {
                let arrays = |at: usize| branches[at].parts.keys().flat_map(|id| &self.profiles[*id].accesses);
                let mut cycles = 0.0;
                for (at, branch) in branches.iter().enumerate() {
                    let passed_on = arrays(at).filter(|access| {
                        access.temporary
                            && (at + 1..branches.len()).flat_map(arrays).any(|later| later.array == access.array)
                    });
                    passed_on.for_each(|access| _ = inside.warm.entry(access.array).or_insert(path.headers.len()));
                    cycles += branch.share * self.walk(&branch.plan, &inside, trips);
                    let depth = |id: &StatementId| self.model.statements[*id].loops.len();
                    let streamed = branch.parts.keys().flat_map(|id| {
                        self.profiles[*id]
                            .accesses
                            .iter()
                            .filter(|access| !access.temporary && 2 * access.dimensions.len() > depth(id))
                    });
                    inside.warm.extend(streamed.map(|access| (access.array, path.headers.len())));
                }
                cycles
            }
        }
    }

    pub fn levels(&self, id: StatementId, run: &Run, path: &Path, trips: &[f64]) -> Vec<Level> {
        let limited =
            |one: &LoopId| (*one, run.limits.get(&(id, *one)).map_or(trips[one.0], |limit| limit.min(trips[one.0])));
        let mut left: BTreeMap<LoopId, f64> = self.model.statements[id].loops.iter().map(limited).collect();
        let mut jammed: Option<(LoopId, f64)> = None;
        let level = |header: &&Header| {
            let along = header.axis(id, |one| left.contains_key(&one));
            let extent = along.map_or(1.0, |one| left[&one]);
            let (trips, copies, lanes) = match &header.step {
                // A wavefront starts and ends with idle rows.
                Step::Single => {
                    let skew = jammed.map_or(0.0, |(rows, copies)| {
                        header.positions[&id].coefficient(Var::Counter(rows)) as f64 * copies
                    });
                    (extent + 3.0 * skew, 1.0, None)
                }
                Step::Tile(width) => {
                    let width = match width {
                        Width::Fixed(width) => *width as f64,
                        Width::Balanced { budget, per, multiple } => (*budget as f64
                            / per.iter().filter_map(|one| left.get(one)).product::<f64>())
                        .max(*multiple as f64),
                    };
                    left.extend(along.map(|one| (one, extent.min(width))));
                    return Level { along, trips: (extent / width).max(1.0), copies: 1.0, lanes: None };
                }
                Step::Jam(copies) if extent < f64::from(*copies) => (extent, 1.0, None),
                Step::Jam(copies) => (extent / f64::from(*copies) + edge(extent, *copies), f64::from(*copies), None),
                Step::Vector { lanes, .. } if path.original && extent < 2.0 * f64::from(*lanes) => (extent, 1.0, None),
                Step::Vector { lanes, units, .. } => {
                    let units = if extent < f64::from(lanes * units) { 1 } else { *units };
                    // Lanes that are not side by side make a remainder slow, and borders are done one by one.
                    let spread =
                        along.filter(|_| !path.original).map_or(Spread::Dense, |one| self.profiles[id].spread(one));
                    let ends = match spread {
                        Spread::Dense => edge(extent, lanes * units),
                        Spread::Apart => edge(extent, lanes * units) * (1.0 + 2.0 / f64::from(units)),
                        Spread::Bordered => {
                            edge(extent, lanes * units) + (2.0 + f64::from(*lanes) / 4.0) / f64::from(units)
                        }
                    };
                    (extent / f64::from(lanes * units) + ends, f64::from(units), Some(f64::from(*lanes)))
                }
            };
            along.map(|one| left.remove(&one));
            jammed = along.filter(|_| lanes.is_none() && copies > 1.0).zip(Some(copies));
            Level { along, trips: trips.max(1.0), copies, lanes }
        };
        path.headers.iter().map(level).collect()
    }
}

/// The extra steps that a remainder costs.
fn edge(extent: f64, width: u32) -> f64 {
    if extent % f64::from(width) == 0.0 && extent <= 128.0 { 0.0 } else { 0.5 }
}
