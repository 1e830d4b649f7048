//! Cache blocking around a register block: operands that many blocks read are first copied into dense buffers.

use super::block::Shape;
use super::plan::{Pack, Plan, Run, Step, Width};
use super::search::Planner;
use super::task::Task;
use crate::algebra::{LoopId, Var};
use crate::model::{Expr, ExprId, StatementId};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::rc::Rc;

/// Of one jammed row's operand in a step of the reduction, so that all rows of a block stay in the first cache.
const ROW_BYTES: i128 = 3072;

impl Planner<'_> {
    pub fn packed(&mut self, task: &Task, shape: &Shape) -> Option<Plan> {
        let ((jammed, copies), (across, lanes, units)) = shape.jammed.zip(shape.vector)?;
        let deepest = task.deepest();
        let (first, statements) = (deepest[0], &self.model.statements);
        let inner = task
            .free(first)
            .into_iter()
            .filter(|id| !shape.outside.contains(id) && ![jammed, across].contains(id))
            .collect_vec();
        let alike = |id: &StatementId| {
            statements[*id].loops == statements[first].loops
                && (*id == first || task.work[id].is_within(&task.work[&first]))
        };
        let users = deepest.into_iter().filter(|id| !inner.is_empty() && alike(id)).collect_vec();
        let vectors = self.operands(task, &users, across, jammed, &inner);
        let bytes: i128 =
            Some(vectors.iter().map(|operand| self.model.ty(*operand).bytes()).sum()).filter(|bytes| *bytes > 0)?;
        let (around, within): (Vec<LoopId>, Vec<LoopId>) = shape
            .outside
            .iter()
            .partition(|id| vectors.iter().any(|operand| self.costs.varies_with(*operand).contains(id)));
        // Tiles of the vector loop move out past these.
        if task.edges.iter().any(|edge| {
            edge.moves_along(across) || shape.outside.iter().any(|id| edge.along(*id).is_some_and(|signs| signs.back))
        }) {
            return None;
        }
        let forwards =
            |id: LoopId| task.edges.iter().all(|edge| edge.commutes || edge.along(id).is_some_and(|signs| !signs.back));
        let depth = (task.statements.len() == 1
            && inner.len() == 1
            && forwards(inner[0])
            && forwards(jammed)
            && !task.is_tiled())
        .then_some(inner[0]);

        let budget = self.target.second_cache as i128 / 2 / bytes;
        let steps = ROW_BYTES / bytes;
        let (budget, per) = if depth.is_some() { (budget / steps, Vec::new()) } else { (budget, inner.clone()) };
        let panel =
            self.along(task, across, Step::Tile(Width::Balanced { budget, per, multiple: (lanes * units).into() }));
        let slab = depth.map(|id| {
            self.along(task, id, Step::Tile(Width::Balanced { budget: steps, per: Vec::new(), multiple: 16 }))
        });

        let mut scalars = self.operands(task, &users, jammed, across, &inner);
        let innermost = *inner.last()?;
        scalars.retain(|operand| !self.costs.profiles[first].is_dense_read(*operand, innermost) && depth.is_some());
        let mut plan = self.vector_loop(task, shape, Some(panel.var), &vectors);
        for operand in scalars {
            let fill = self.fill(task, first, operand, &inner, None);
            plan = Plan::Pack(Rc::new(Pack { users: users.clone(), operand, vectors: None, fill }), Rc::new(plan));
        }
        plan =
            plan.within([self.along(task, jammed, Step::Jam(copies))]).within(within.iter().map(|id| task.single(*id)));
        for operand in vectors {
            let vectors = Some((across, panel.var, lanes));
            let fill = self.fill(task, first, operand, &inner, vectors);
            plan = Plan::Pack(Rc::new(Pack { users: users.clone(), operand, vectors, fill }), Rc::new(plan));
        }
        Some(plan.within(slab).within([panel]).within(around.iter().map(|id| task.single(*id))))
    }

    /// The largest parts of the users that vary with `along` and an inner loop but not with `reused`, and whose memory
    /// the task does not write first.
    fn operands(
        &self,
        task: &Task,
        users: &[StatementId],
        along: LoopId,
        reused: LoopId,
        inner: &[LoopId],
    ) -> Vec<ExprId> {
        let exprs = &self.model.exprs;
        let is_ready = |node: &ExprId| match &exprs[*node] {
            Expr::Gather { .. } => false,
            _ => !task.edges.iter().any(|edge| users.contains(&edge.sink) && edge.sink_read == Some(*node)),
        };
        let packable = |node: ExprId| {
            let loops: &BTreeSet<LoopId> = self.costs.varies_with(node);
            if !loops.contains(&along) || loops.contains(&reused) || !inner.iter().any(|id| loops.contains(id)) {
                return false;
            }
            let (nodes, ty) = (exprs.reachable(&[node], &|_| false), self.model.ty(node));
            ty.is_whole_bytes()
                && ty.bits() <= 64
                && nodes.iter().all(is_ready)
                && nodes.iter().any(|node| matches!(exprs[*node], Expr::Read { .. }))
        };
        let roots = users.iter().flat_map(|id| self.model.statements[*id].roots()).collect_vec();
        exprs.reachable(&roots, &packable).into_iter().filter(|node| packable(*node)).collect()
    }

    fn fill(
        &mut self,
        task: &Task,
        user: StatementId,
        operand: ExprId,
        inner: &[LoopId],
        vectors: Option<(LoopId, Var, u32)>,
    ) -> Plan {
        let task = task.only(&[user]);
        let mut loops = inner
            .iter()
            .filter(|id| self.costs.varies_with(operand).contains(id))
            .map(|id| task.single(*id))
            .collect_vec();
        let innermost = *inner
            .iter()
            .rfind(|id| self.costs.varies_with(operand).contains(id))
            .expect("an operand varies with an inner loop");
        let reads = self.model.exprs.reachable(&[operand], &|_| false);
        let accesses = self.costs.profiles[user]
            .accesses
            .iter()
            .filter(|access| access.read.is_some_and(|read| reads.contains(&read)))
            .collect_vec();
        let is_dense = |id: LoopId| accesses.iter().all(|access| access.stride(id) != super::profile::Stride::Far);
        let (along_vectors, along_innermost) =
            (vectors.is_some_and(|(across, ..)| is_dense(across)), is_dense(innermost));
        match vectors {
            Some((across, origin, lanes)) => {
                let vector = self.along(&task, across, Step::Vector { lanes, units: 1, origin: Some(origin) });
                if along_innermost && !along_vectors {
                    *loops.last_mut().expect("an inner loop") = self.along(&task, innermost, Step::Jam(lanes.min(16)));
                }
                loops.insert(if along_vectors { loops.len() } else { 0 }, vector);
            }
            None if along_innermost => {
                let lanes = self.target.vector_bytes / self.model.ty(operand).bytes() as u32;
                *loops.last_mut().expect("an inner loop") =
                    self.along(&task, innermost, Step::Vector { lanes, units: 1, origin: None });
            }
            None => {}
        }
        Plan::Run(Run { statements: vec![user], independent: true, limits: task.limits.clone() }).within(loops)
    }
}
