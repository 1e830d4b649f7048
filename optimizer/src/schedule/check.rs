//! Proves a plan right against the dependences. Shares no reasoning with the search.

use super::plan::{Header, Plan, Sharing, Step};
use crate::algebra::{Cond, Var};
use crate::isl::Set;
use crate::model::{Dependence, Model, StatementId};
use itertools::Itertools;
use std::collections::BTreeMap;

/// What a plan gets wrong.
pub fn check(model: &Model, dependences: &[Dependence], plan: &Plan) -> Result<(), String> {
    let work = model.statements.iter().map(|statement| statement.domain.and(&model.context)).enumerate().collect();
    Checker { model, work, open: dependences.to_vec(), lanes: Vec::new() }.node(plan)
}

/// One visit of a node: the instances that it must run, and the dependences among them that outer nodes leave open.
#[derive(Clone)]
struct Checker<'a> {
    model: &'a Model,
    work: BTreeMap<StatementId, Set>,
    open: Vec<Dependence>,
    lanes: Vec<&'a Header>,
}

impl<'a> Checker<'a> {
    fn broken(&self, dependence: &Dependence) -> String {
        let verb = |read: Option<usize>| if read.is_some() { "reads" } else { "writes" };
        let Dependence { source, sink, source_read, sink_read, array, .. } = dependence;
        let array = &self.model.arrays[*array].name;
        format!(
            "the dependence S{source} -> S{sink} on `{array}`: S{source} {} an element before S{sink} {} it",
            verb(*source_read),
            verb(*sink_read)
        )
    }

    fn forbid(&self, dependence: &Dependence, pairs: &Set) -> Result<(), String> {
        if pairs.is_empty() { Ok(()) } else { Err(self.broken(dependence)) }
    }

    fn keep(&mut self, pairs: impl Fn(&Dependence) -> Option<Set>) {
        let narrowed = self.open.iter().filter_map(|one| Some(Dependence { relation: pairs(one)?, ..one.clone() }));
        self.open = narrowed.filter(|one| !one.relation.is_empty()).collect();
    }

    fn node(mut self, plan: &'a Plan) -> Result<(), String> {
        match plan {
            Plan::Sequence(branches) => {
                let part = |at: usize, id: &StatementId| {
                    branches[at].parts.get(id).map(|part| part.clone().unwrap_or_else(Set::universe))
                };
                for (id, instances) in &self.work {
                    let parts = (0..branches.len()).filter_map(|at| part(at, id)).collect_vec();
                    let overlap = parts.iter().tuple_combinations().any(|(a, b)| !instances.and(a).and(b).is_empty());
                    if overlap || !instances.is_within(&Set::union(parts)) {
                        return Err(format!("S{id} does not run exactly once"));
                    }
                }
                let between = |one: &Dependence, from, to| {
                    Some(one.relation.and(&part(from, &one.source)?).and(&part(to, &one.sink)?.at_sink()))
                };
                for (one, (earlier, later)) in self
                    .open
                    .iter()
                    .filter(|one| !one.commutes)
                    .cartesian_product((0..branches.len()).tuple_combinations())
                {
                    between(one, later, earlier).map_or(Ok(()), |pairs| self.forbid(one, &pairs))?;
                }
                branches.iter().enumerate().try_for_each(|(at, branch)| {
                    let mut inside = self.clone();
                    inside.work = self
                        .work
                        .iter()
                        .filter_map(|(id, instances)| Some((*id, instances.and(&part(at, id)?))))
                        .collect();
                    inside.keep(|one| between(one, at, at));
                    inside.node(&branch.plan)
                })
            }
            Plan::Loop(header, body) => {
                let ends =
                    |one: &Dependence| (header.positions[&one.source].clone(), header.positions[&one.sink].at_sink());
                for one in &self.open {
                    let (from, to) = ends(one);
                    let wrong = if header.sharing == Sharing::Independent {
                        !Cond::equal(from, to)
                    } else {
                        Cond::lt(to, from).and(Cond::constant(!one.commutes))
                    };
                    self.forbid(one, &one.relation.given(&wrong))?;
                }
                if header.sharing == Sharing::Pipelined {
                    let Plan::Loop(inner, _) = &**body else { return Err("a pipeline without stages".to_owned()) };
                    let backwards =
                        |one: &Dependence| {
                            Cond::any([header, inner].map(|stage| {
                                Cond::lt(stage.positions[&one.sink].at_sink(), &stage.positions[&one.source])
                            }))
                        };
                    self.open.iter().try_for_each(|one| self.forbid(one, &one.relation.given(&backwards(one))))?;
                }
                let in_step = |position: &crate::algebra::Poly| match header.step.width() {
                    Some(width) => Cond::between(0, position - header.var, width - 1),
                    None => Cond::le(header.var, position),
                };
                self.keep(|one| Some(one.relation.given(&in_step(&ends(one).0).and(in_step(&ends(one).1)))));
                self.work
                    .iter_mut()
                    .for_each(|(id, instances)| *instances = instances.given(&in_step(&header.positions[id])));
                self.lanes.extend(matches!(header.step, Step::Jam(_) | Step::Vector { .. }).then_some(header));
                self.node(body)
            }
            Plan::Pack(pack, body) => {
                let early = self.model.exprs.reachable(&[pack.operand], &|_| false);
                let flows_in = |one: &&Dependence| {
                    pack.users.contains(&one.sink) && one.sink_read.is_some_and(|read| early.contains(&read))
                };
                self.open.iter().filter(flows_in).try_for_each(|one| self.forbid(one, &one.relation))?;
                match pack.users.iter().all(|user| self.work[user].is_within(&self.work[&pack.users[0]])) {
                    true => self.node(body),
                    false => Err("an operand is packed for only some of its uses".to_owned()),
                }
            }
            Plan::Run(run) => {
                let rank = |id| run.statements.iter().position(|other| *other == id);
                if let Some(missing) = self.work.keys().find(|id| rank(**id).is_none()) {
                    return Err(format!("S{missing} never runs"));
                }
                self.open.iter().try_for_each(|one| {
                    let (mut wrong, mut same_copy) = (Cond::constant(run.independent), Cond::TRUE);
                    for header in self.lanes.iter().filter(|header| matches!(header.step, Step::Jam(_))) {
                        let (from, to) = (&header.positions[&one.source], header.positions[&one.sink].at_sink());
                        wrong = wrong.or(Cond::all([
                            same_copy.clone(),
                            Cond::lt(&to, from),
                            Cond::constant(!one.commutes),
                        ]));
                        same_copy = same_copy.and(Cond::equal(from, to));
                    }
                    let in_order = rank(one.source) < rank(one.sink)
                        || (one.commutes && (one.source != one.sink || self.sums_lanes(one.source)));
                    self.forbid(one, &one.relation.given(&wrong.or(same_copy.and(Cond::constant(!in_order)))))
                })
            }
        }
    }

    /// Whether all vector lanes of a statement update one element, which gives each lane a partial result.
    fn sums_lanes(&self, id: StatementId) -> bool {
        let along = self
            .lanes
            .last()
            .filter(|header| matches!(header.step, Step::Vector { .. }))
            .and_then(|header| header.positions[&id].as_var());
        let target = self.model.statements[id].target.as_ref();
        let is_own = |one: &Dependence| one.commutes && one.source == one.sink;
        along.zip(target).is_some_and(|(counter, target): (Var, _)| {
            let mut on_target = self.open.iter().filter(|one| one.array == target.array);
            let innermost = self.model.statements[id].loops.last().map(|last| Var::Counter(*last));
            !target.address.has(counter) && innermost == Some(counter) && on_target.all(is_own)
        })
    }
}
