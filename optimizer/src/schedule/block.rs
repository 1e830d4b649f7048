//! Register blocks: one loop becomes vectors, another is unrolled and jammed, and the reductions run inside both, in
//! their original order, on accumulators that stay in registers.

use super::plan::{Header, Plan, Step, Width};
use super::profile::Stride;
use super::search::Planner;
use super::task::{Edge, Task};
use crate::algebra::{Cond, LoopId, Var};
use itertools::Itertools;

/// Copies of operations in the widest version of a block, at most.
const CODE_LIMIT: usize = 700;

/// Which loops play which part in a block.
#[derive(Clone)]
pub struct Shape {
    pub outside: Vec<LoopId>,
    pub jammed: Option<(LoopId, u32)>,
    /// The loop, the lanes of a vector, and the vectors of a step.
    pub vector: Option<(LoopId, u32, u32)>,
}

impl Shape {
    pub fn lane_loops(&self) -> Vec<LoopId> {
        self.jammed.map(|jammed| jammed.0).into_iter().chain(self.vector.map(|vector| vector.0)).collect()
    }
}

impl Planner<'_> {
    pub fn best_block(&mut self, task: &Task) -> Option<Plan> {
        let shared = task.shared();
        let choices = || [None].into_iter().chain(shared.iter().rev().copied().map(Some));
        let mut best = Vec::new();
        for (vector, jammed) in choices().cartesian_product(choices()).filter(|(vector, jammed)| vector != jammed) {
            let others = shared.iter().copied().filter(|id| ![vector, jammed].contains(&Some(*id)));
            let outside = others.filter(|id| !self.is_reduction_loop(task, *id)).collect_vec();
            if !task.edges.iter().all(|edge| self.allows(task, edge, &outside, jammed, vector)) {
                continue;
            }
            let mut plans = Vec::new();
            for (copies, lanes, units) in self.sizes(task, jammed, vector) {
                let shape = Shape {
                    outside: outside.clone(),
                    jammed: jammed.map(|id| (id, copies)),
                    vector: vector.map(|id| (id, lanes, units)),
                };
                let singles = outside.iter().map(|id| task.single(*id)).collect_vec();
                let body = self.block(task, &shape, None, &[]);
                plans.push(body.clone().within(singles.clone()));
                plans.extend(self.square_tiles(task, &shape).map(|tiles| body.within(tiles).within(singles)));
                plans.extend(self.packed(task, &shape));
            }
            best.extend(self.cheapest(task, plans));
        }
        self.cheapest(task, best)
    }

    fn is_reduction_loop(&self, task: &Task, id: LoopId) -> bool {
        let targets =
            task.deepest().into_iter().filter_map(|statement| self.model.statements[statement].target.as_ref());
        targets.into_iter().all(|target| !target.address.has(Var::Counter(id)))
    }

    /// Whether a dependence survives the order: `outside`, steps of `jammed` and `vector`, the other loops as written.
    fn allows(
        &self,
        task: &Task,
        edge: &Edge,
        outside: &[LoopId],
        jammed: Option<LoopId>,
        vector: Option<LoopId>,
    ) -> bool {
        let free = task.free(edge.source);
        if edge.commutes && vector.is_none_or(|id| !edge.moves_along(id)) {
            return true;
        }
        if edge.commutes {
            // Each lane keeps a partial result, which nothing else may see.
            let target = self.model.statements[edge.source].target.as_ref().expect("a reduction writes");
            let sums_lanes = |id: LoopId| !target.address.has(Var::Counter(id)) && free.last() == Some(&id);
            let is_innermost = free.iter().all(|id| outside.contains(id) || [jammed, vector].contains(&Some(*id)));
            let alone = task
                .edges
                .iter()
                .all(|other| other.array != edge.array || (other.commutes && other.source == other.sink));
            return vector.is_some_and(sums_lanes)
                && is_innermost
                && alone
                && task.statements.iter().all(|id| task.free(*id) == free);
        }
        let lanes = [jammed, vector].into_iter().flatten().collect_vec();
        let inside = free.iter().copied().filter(|id| !outside.contains(id) && !lanes.contains(id));
        for id in outside.iter().chain(&lanes).copied().chain(inside) {
            let Some(signs) = edge.along(id) else { break };
            if signs.back || (Some(id) == vector && signs.forward) {
                return false;
            }
            if !signs.still && !lanes.contains(&id) {
                return true;
            }
        }
        let between = edge.source.min(edge.sink)..=edge.source.max(edge.sink);
        let adjacent = task.statements.iter().filter(|id| between.contains(id)).all(|id| task.free(*id) == free);
        edge.source < edge.sink || (adjacent && jammed.and_then(|id| edge.along(id)).is_some_and(|signs| !signs.still))
    }

    /// Jammed copies, lanes and vectors to try, small ones first.
    fn sizes(&self, task: &Task, jammed: Option<LoopId>, vector: Option<LoopId>) -> Vec<(u32, u32, u32)> {
        let lanes = vector.map_or(1, |id| self.costs.lanes(&task.statements, id, self.target.vector_bytes));
        let shapes: &[(u32, u32)] = match (jammed, vector) {
            (None, _) => &[(1, 1), (1, 2), (1, 4), (1, 8)],
            (_, None) => &[(2, 1), (4, 1), (8, 1)],
            _ => &[(2, 1), (4, 1), (2, 2), (4, 2), (8, 1), (6, 2), (4, 4), (6, 4), (lanes.min(16), 1)],
        };
        let deepest = task.deepest();
        let operations = deepest.iter().flat_map(|id| self.model.nodes(*id)).unique().count();
        let has_inner_loops = task.free(deepest[0]).iter().any(|id| ![jammed, vector].contains(&Some(*id)));
        let accumulators = if has_inner_loops {
            deepest.iter().map(|id| &self.model.statements[*id].target).unique().count() as u32
        } else {
            0
        };
        let fits = |(copies, units): &(u32, u32)| {
            let small = copies * units <= 2 || (copies * units) as usize * operations <= CODE_LIMIT;
            small && copies * units * accumulators + units + 2 <= self.target.registers
        };
        shapes.iter().copied().unique().filter(fits).map(|(copies, units)| (copies, lanes, units)).collect()
    }

    /// The jammed loop and what is inside it. `packed` operands are read from buffers.
    pub fn block(&mut self, task: &Task, shape: &Shape, origin: Option<Var>, packed: &[usize]) -> Plan {
        let jam = shape.jammed.map(|(id, copies)| self.along(task, id, Step::Jam(copies)));
        self.vector_loop(task, shape, origin, packed).within(jam)
    }

    pub fn vector_loop(&mut self, task: &Task, shape: &Shape, origin: Option<Var>, packed: &[usize]) -> Plan {
        let inside = shape.outside.iter().fold(task.clone(), |task, id| task.fix(*id));
        let body = inside.as_written(&shape.lane_loops(), &mut |inner, id| {
            let (across, lanes, _) = shape.vector.filter(|_| shape.jammed.is_none() && packed.is_empty())?;
            let turned =
                inner.statements.iter().any(|statement| self.costs.profiles[*statement].transposes(across, id));
            turned.then(|| self.along(inner, id, Step::Jam(lanes.min(16))))
        });
        body.within(shape.vector.map(|(id, lanes, units)| self.along(task, id, Step::Vector { lanes, units, origin })))
    }

    /// Cache tiles for a block that reads along one loop and writes along the other.
    fn square_tiles(&mut self, task: &Task, shape: &Shape) -> Option<[Header; 2]> {
        let ((jammed, _), (vector, lanes, _)) = shape.jammed.zip(shape.vector)?;
        let mut accesses = task.statements.iter().flat_map(|id| &self.costs.profiles[*id].accesses);
        let crosses = accesses.any(|access| access.stride(vector) == Stride::Far && access.is_dense(jammed));
        let width = Step::Tile(Width::Fixed((8 * lanes).into()));
        (crosses && !task.is_tiled()).then(|| [jammed, vector].map(|id| self.along(task, id, width.clone())))
    }

    /// Jams rows of a recurrence, each a few iterations behind the one before, so that their chains overlap.
    pub fn wavefront(&mut self, task: &Task) -> Option<Plan> {
        let [rows, columns] = task.statements.iter().map(|id| task.free(*id)).all_equal_value().ok()?[..] else {
            return None;
        };
        // Rows that take turns in two buffers would still wait for each other, through memory.
        let mut writes = task.statements.iter().filter_map(|id| self.costs.profiles[*id].write());
        if writes.any(|write| write.buffers > 1 && write.stride(rows) == Stride::None) {
            return None;
        }
        let across_rows = task.edges.iter().filter(|edge| edge.moves_along(rows)).collect_vec();
        if across_rows.is_empty()
            || !task.edges.iter().any(|edge| edge.stays_within(&[rows]) && edge.moves_along(columns))
        {
            return None;
        }
        let mut fronts = (1..=4).map(|skew| columns.counter() + rows.counter() * skew);
        let front = fronts.find(|front| {
            across_rows.iter().all(|edge| task.relation(edge).implies(&Cond::lt(front, front.at_sink())))
        })?;
        let run = task.fix(rows).fix(columns).run();
        let plans = [2, 4, 8].map(|copies| {
            run.clone().within([
                self.along(task, rows, Step::Jam(copies)),
                task.header(self.fresh(), front.clone(), Step::Single),
            ])
        });
        self.cheapest(task, plans.into())
    }
}
