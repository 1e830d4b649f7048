//! Estimates the cycles that a plan takes, for given trip counts.

use super::plan::{Header, Plan, Run, Step, Width};
use super::profile::{AccessProfile, Profile, Stride, timing};
use super::traffic;
use crate::algebra::LoopId;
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
    varies: Vec<BTreeSet<LoopId>>,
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
    filling: Option<ExprId>,
    original: bool,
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

    fn levels(&self, id: StatementId, run: &Run, path: &Path, trips: &[f64]) -> Vec<Level> {
        let limited =
            |one: &LoopId| (*one, run.limits.get(&(id, *one)).map_or(trips[one.0], |limit| limit.min(trips[one.0])));
        let mut left: BTreeMap<LoopId, f64> = self.model.statements[id].loops.iter().map(limited).collect();
        let level = |header: &&Header| {
            let along = header.axis(id, |one| left.contains_key(&one));
            let extent = along.map_or(1.0, |one| left[&one]);
            let (trips, copies, lanes) = match &header.step {
                Step::Single => (extent, 1.0, None),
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
                    (
                        extent / f64::from(lanes * units) + edge(extent, lanes * units),
                        f64::from(units),
                        Some(f64::from(*lanes)),
                    )
                }
            };
            along.map(|one| left.remove(&one));
            Level { along, trips: trips.max(1.0), copies, lanes }
        };
        path.headers.iter().map(level).collect()
    }

    fn leaf(&self, run: &Run, path: &Path, trips: &[f64]) -> f64 {
        let (mut seen, mut total) = (BTreeSet::new(), Load::default());
        let (mut latency, mut accesses, mut busiest) = (0f64, Vec::new(), Vec::new());
        for &id in &run.statements {
            let (levels, profile) = (self.levels(id, run, path, trips), &self.profiles[id]);
            let roots = path.filling.map_or_else(|| self.model.statements[id].roots(), |operand| vec![operand]);
            let nodes = self.model.exprs.reachable(&roots, &|node| path.packed.contains_key(&node));
            let used = profile.accesses.iter().filter(|access| {
                access
                    .read
                    .map_or(path.filling.is_none(), |read| nodes.contains(&read) && !path.packed.contains_key(&read))
            });
            let used = used.collect_vec();
            crate::budget::spend(nodes.len() + 10 * levels.len());
            for node in nodes.into_iter().filter(|node| seen.insert(*node)) {
                let (count, lanes) = executions(&levels, &|one| self.varies[node].contains(&one));
                match &self.model.exprs[node] {
                    _ if path.packed.contains_key(&node) => total.memory += 0.5 * count,
                    Expr::Apply(op, ..) => {
                        total.arithmetic += count
                            * lanes.map_or(timing(op).scalar, |lanes| {
                                timing(op).vector.unwrap_or(lanes * (timing(op).scalar + 1.0))
                            })
                    }
                    Expr::Gather { .. } => total.memory += count * lanes.map_or(0.7, |lanes| 2.2 * lanes),
                    Expr::Index(..) | Expr::Holds(_) => total.arithmetic += 0.3 * count,
                    Expr::Read { .. } => used
                        .iter()
                        .filter(|access| access.read == Some(node))
                        .for_each(|access| self.access(access, &used, &levels, path, &mut total)),
                    _ => {}
                }
            }
            match path.filling {
                Some(operand) => total.memory += executions(&levels, &|one| self.varies[operand].contains(&one)).0,
                None => {
                    profile.write().into_iter().for_each(|write| self.access(write, &used, &levels, path, &mut total))
                }
            }
            latency = latency.max(if path.filling.is_some() { 0.0 } else { self.chain(id, run, &levels) });
            accesses.extend(used);
            busiest = if steps(&levels) >= steps(&busiest) { levels } else { busiest };
        }
        let (iterations, innermost) = (steps(&busiest), busiest.last().map_or(1.0, |level| level.trips));
        // LLVM packs statements that write neighbouring elements into one vector.
        let written =
            run.statements.iter().filter_map(|id| self.profiles[*id].write()).filter(|write| !write.temporary);
        let side_by_side = written
            .counts_by(|write| (write.array, write.address.filter(|monomial, _| !monomial.is_empty())))
            .into_values()
            .max()
            .unwrap_or(1);
        let packing = if path.original && busiest.iter().all(|level| level.lanes.is_none()) {
            side_by_side.clamp(1, 8) as f64
        } else {
            1.0
        };
        let issue =
            (total.arithmetic.max(total.memory).max(0.6 * (total.arithmetic + total.memory)) / packing).max(iterations);
        // The chains of short loops overlap with those of the next outer iteration.
        let stalls = iterations * latency * (innermost * issue / iterations / 60.0).min(1.0);
        let entries = iterations / innermost * if path.original { 3.0 } else { 8.0 };
        let packed = path
            .packed
            .iter()
            .filter(|(operand, _)| seen.contains(*operand))
            .map(|(operand, depth)| (&self.varies[*operand], self.model.ty(*operand).bytes() as f64, *depth));
        let (work, moved) = (
            issue.max(stalls) + entries,
            traffic::cycles(self.target, &busiest, &accesses, &packed.collect_vec(), path),
        );
        work.max(moved) + 0.3 * work.min(moved)
    }

    fn access(&self, access: &AccessProfile, all: &[&AccessProfile], levels: &[Level], path: &Path, total: &mut Load) {
        // A stencil's jammed rows share most of their loads.
        let (count, lanes) = executions(levels, &|one| access.stride(one) != Stride::None);
        let across = levels.iter().find(|level| level.lanes.is_some()).and_then(|level| level.along);
        let jams = || levels.iter().filter(|level| level.lanes.is_none() && level.copies > 1.0);
        let is_shared = |level: &&Level| {
            let next = level.along.map(|one| access.next(one));
            access.read.is_some()
                && all.iter().any(|other| {
                    other.read.is_some() && other.address != access.address && Some(&other.address) == next
                })
        };
        let count = count / jams().find(is_shared).map_or(1.0, |level| level.copies);
        let turned =
            access.read.is_some() && !all.iter().any(|other| other.read.is_none() && other.array == access.array);
        let each = match lanes.zip(across).map(|(lanes, across)| (lanes, access.stride(across))) {
            Some((lanes, Stride::Far))
                if turned
                    && jams().any(|level| {
                        level.copies >= lanes.min(16.0) && level.along.is_some_and(|one| access.is_dense(one))
                    }) =>
            {
                total.arithmetic += count * 0.4 * lanes.log2();
                1.0
            }
            Some((lanes, Stride::Far)) => lanes * if access.read.is_some() { 0.9 } else { 1.3 },
            Some((_, Stride::Near(elements))) if elements > 1.0 => 1.5 * elements,
            Some(_) if !access.temporary => 0.8,
            _ => 0.5,
        };
        // Each jammed row takes a pointer, and those beyond the integer registers are reloaded.
        let rows: f64 = jams()
            .filter(|level| level.along.is_some_and(|one| access.stride(one) == Stride::Far))
            .map(|level| level.copies)
            .product();
        let each = each + if rows > 8.0 { 0.5 } else { 0.0 };
        total.memory += count * each * if access.read.is_some() { 1.0 } else { 1.6 };
        if path.original && lanes.is_none() && !access.temporary {
            total.arithmetic += 0.4 * count;
        }
    }

    /// The cycles that one step of the innermost loop waits for the one before.
    fn chain(&self, id: StatementId, run: &Run, levels: &[Level]) -> f64 {
        const THROUGH_MEMORY: f64 = 6.0;
        let Some((along, level)) = levels.last().and_then(|level| Some((level.along?, level))) else { return 0.0 };
        let profile = &self.profiles[id];
        let writes = run.statements.iter().filter_map(|other| self.profiles[*other].write()).collect_vec();
        let waits = profile.accesses.iter().filter_map(|read| {
            let after = profile.latencies[&read.read?];
            let behind = read.next(along);
            let write = writes.iter().find(|write| write.array == read.array && write.address == *behind)?;
            Some(after + if write.stride(along) == Stride::None { 0.0 } else { THROUGH_MEMORY })
        });
        waits.fold(0.0, f64::max) * if level.lanes.is_some() { 1.0 } else { level.copies }
    }
}

/// Cycles on each kind of execution unit.
#[derive(Default)]
struct Load {
    arithmetic: f64,
    memory: f64,
}

/// The extra steps that a remainder costs.
fn edge(extent: f64, width: u32) -> f64 {
    if extent % f64::from(width) == 0.0 && extent <= 128.0 { 0.0 } else { 0.5 }
}

fn steps(levels: &[Level]) -> f64 {
    levels.iter().map(|level| level.trips).product()
}

/// How often a value is computed if it is hoisted as far as it can be, and its lanes if it is a vector.
fn executions(levels: &[Level], varies: &dyn Fn(LoopId) -> bool) -> (f64, Option<f64>) {
    let matters = |level: &&Level| level.along.is_some_and(varies);
    let depth = levels.iter().rposition(|level| matters(&level)).map_or(0, |at| at + 1);
    let copies: f64 = levels.iter().filter(matters).map(|level| level.copies).product();
    (steps(&levels[..depth]) * copies, levels.iter().filter(matters).find_map(|level| level.lanes))
}
