//! Tries the ways to order a task, recursively, and keeps the one with the lowest estimate.

use super::cost::Costs;
use super::plan::{Branch, Header, Plan, Step, Width};
use super::task::Task;
use crate::algebra::{Cond, LoopId, Poly, Var};
use crate::isl::{Extreme, Set};
use crate::model::{Expr, Model, StatementId};
use crate::target::Target;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

/// A later candidate must be estimated to beat an earlier, simpler one by this factor.
const MARGIN: f64 = 1.03;
/// The same for parting statements that belong together, whose hidden costs are larger.
const PARTING_MARGIN: f64 = 1.25;

/// The address of a task's work, its statements, and the variables of its outer loops.
type Key = (usize, Vec<StatementId>, Vec<Var>);

pub struct Planner<'a> {
    pub model: &'a Model,
    pub target: &'a Target,
    pub costs: Costs<'a>,
    steps: usize,
    /// The work is kept alive, so that its address stays its own.
    known: HashMap<Key, (Rc<BTreeMap<StatementId, Set>>, Plan)>,
}

impl<'a> Planner<'a> {
    pub fn new(model: &'a Model, target: &'a Target) -> Planner<'a> {
        Planner { model, target, costs: Costs::new(model, target), steps: 0, known: HashMap::new() }
    }

    pub fn fresh(&mut self) -> Var {
        self.steps += 1;
        Var::Step(self.steps)
    }

    pub fn along(&mut self, task: &Task, id: LoopId, step: Step) -> Header {
        task.header(self.fresh(), id.counter(), step)
    }

    pub fn best(&mut self, task: &Task) -> Plan {
        if task.statements.iter().all(|id| task.free(*id).is_empty()) {
            return task.run();
        }
        let key = (
            Rc::as_ptr(&task.work) as usize,
            task.statements.clone(),
            task.outer.iter().map(|header| header.var).collect(),
        );
        if let Some((_, plan)) = self.known.get(&key) {
            return plan.clone();
        }
        let cycles = task.components(&|_, _| false);
        let clusters = task.components(&|a, b| self.are_tied(a, b));
        let mut candidates = Vec::new();
        if let Some(outermost) = task.shared().first() {
            candidates.push(self.best(&task.fix(*outermost)).within([task.single(*outermost)]));
            candidates.extend(self.best_block(task));
            candidates.extend(self.wavefront(task));
            if cycles.len() == 1 {
                candidates.extend(self.around_pivot(task));
                candidates.extend(self.time_tiled(task));
            }
            if clusters.len() == 1 {
                candidates.extend(self.blocked_recurrence(task));
            }
        } else {
            let next = |statement: &StatementId| task.free(*statement).first().copied();
            let as_written = task
                .statements
                .iter()
                .copied()
                .chunk_by(next)
                .into_iter()
                .map(|(_, group)| group.collect_vec())
                .collect_vec();
            candidates.push(self.in_turn(task, as_written));
        }
        candidates.extend(self.distributed(task, &clusters));
        let mut plan = self.cheapest(task, candidates).expect("the written order is a candidate");
        if let Some(parted) = (cycles != clusters).then(|| self.distributed(task, &cycles)).flatten()
            && self.costs.typical(&task.outer, &parted) * PARTING_MARGIN < self.costs.typical(&task.outer, &plan)
        {
            plan = parted;
        }
        self.known.insert(key, (task.work.clone(), plan.clone()));
        plan
    }

    pub fn cheapest(&self, task: &Task, candidates: Vec<Plan>) -> Option<Plan> {
        let priced = candidates.into_iter().map(|plan| (self.costs.typical(&task.outer, &plan), plan));
        priced.reduce(|best, next| if next.0 * MARGIN < best.0 { next } else { best }).map(|(_, plan)| plan)
    }

    /// Whether parting two statements would put a temporary in memory, or compute something slow twice.
    fn are_tied(&self, a: StatementId, b: StatementId) -> bool {
        let temporaries = |id| {
            self.model
                .touches(id)
                .iter()
                .map(|touch| touch.access.array)
                .filter(|array| self.model.arrays[*array].temporary.is_some())
                .collect::<BTreeSet<_>>()
        };
        let is_slow = |node: &usize| matches!(&self.model.exprs[*node], Expr::Apply(op, ..) if op.is_slow());
        let same_target = self.model.statements[a].target.is_some()
            && self.model.statements[a].target == self.model.statements[b].target;
        same_target
            || !temporaries(a).is_disjoint(&temporaries(b))
            || self.model.nodes(a).intersection(&self.model.nodes(b)).any(is_slow)
    }

    fn distributed(&mut self, task: &Task, groups: &[Vec<StatementId>]) -> Option<Plan> {
        let whole = (groups.len() > 1).then(|| self.in_turn(task, groups.to_vec()))?;
        let candidates = [whole].into_iter().chain(self.in_turn_by_strips(task, groups)).collect();
        self.cheapest(task, candidates)
    }

    fn in_turn(&mut self, task: &Task, groups: Vec<Vec<StatementId>>) -> Plan {
        Plan::sequence(groups.into_iter().map(|group| (group.clone(), self.best(&task.only(&group)))).collect())
    }

    /// Distributes the loops within strips of the outermost one, so that what one group leaves is still in the cache.
    fn in_turn_by_strips(&mut self, task: &Task, groups: &[Vec<StatementId>]) -> Option<Plan> {
        let outermost = *task.shared().first().filter(|_| !task.is_tiled())?;
        let arrays = |group: &Vec<StatementId>| {
            group.iter().flat_map(|id| self.model.touches(*id)).map(|touch| touch.access.array).collect::<BTreeSet<_>>()
        };
        groups.iter().map(arrays).tuple_combinations().any(|(a, b)| !a.is_disjoint(&b)).then_some(())?;
        let strips = [16, 96].map(|width| {
            let strip = self.along(task, outermost, Step::Tile(Width::Fixed(width)));
            let inside = Task { outer: task.outer.iter().cloned().chain([strip.clone()]).collect(), ..task.clone() };
            self.in_turn(&inside, groups.to_vec()).within([strip])
        });
        self.cheapest(task, strips.into())
    }

    /// Splits an innermost loop whose dependences all start or end in one iteration into that one and those around it.
    fn around_pivot(&mut self, task: &Task) -> Option<Plan> {
        let id =
            task.statements.iter().map(|id| task.free(*id)).all_equal_value().ok()?.into_iter().exactly_one().ok()?;
        let carried =
            task.edges.iter().filter(|edge| edge.moves_along(id)).map(|edge| task.relation(edge)).collect_vec();
        let is_outer = |var: Var| !matches!(var, Var::Sink(_)) && var != Var::Counter(id);
        let ends = [id.counter(), Var::Sink(id).into()];
        let pinned = |end: &Poly| carried[0].extreme(Extreme::Least, end, is_outer);
        let pivot = ends.iter().filter(|_| !carried.is_empty()).filter_map(pinned).find(|pivot| {
            let moves_with_outer = !pivot.is_invariant() && pivot.subterms().len() == pivot.vars().len();
            moves_with_outer
                && carried.iter().all(|pairs| pairs.implies(&Cond::any(ends.iter().map(|end| Cond::equal(end, pivot)))))
        })?;
        let sides = [
            (Cond::lt(id.counter(), &pivot), 0.5),
            (Cond::equal(id.counter(), &pivot), 1.0),
            (Cond::lt(&pivot, id.counter()), 0.5),
        ];
        let tasks =
            sides.map(|(side, share)| (task.statements.iter().map(|id| (*id, Some(Set::of(&side)))).collect(), share));
        let branches = tasks.into_iter().filter_map(|(parts, share)| {
            let part = task.restricted(&parts);
            let whole = (!part.statements.is_empty()).then(|| part.as_written(&[], &mut |_, _| None))?;
            let candidates = [whole].into_iter().chain(self.best_block(&part)).collect();
            Some(Branch {
                parts: parts.into_iter().filter(|(id, _)| part.statements.contains(id)).collect(),
                share,
                plan: self.cheapest(&part, candidates)?,
            })
        });
        Some(Plan::Sequence(branches.collect()))
    }
}
