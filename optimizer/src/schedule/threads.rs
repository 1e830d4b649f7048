//! Chooses the loops whose steps are dealt out to threads.

use super::plan::{Branch, Header, Plan, Sharing, Step, Width};
use super::search::Planner;
use super::task::Task;
use crate::algebra::{Cond, Var};
use std::rc::Rc;

impl Planner<'_> {
    /// Where the best plan for one thread cannot be shared, tiles in time may be, and are worth some more work.
    pub fn best_on_threads(&mut self, task: &Task, serial: Plan) -> Plan {
        let is_shared = |plan: &Plan| plan.headers().any(Header::is_shared);
        let plan = self.on_threads(task, &serial);
        if is_shared(&plan) {
            return plan;
        }
        let limit = 1.5 * self.costs.typical(&[], &serial);
        let tiled = self.time_tiled(task).filter(|tiled| self.costs.typical(&[], tiled) < limit);
        tiled.map(|tiled| self.on_threads(task, &tiled)).filter(is_shared).unwrap_or(plan)
    }

    /// Marks the outermost loop on each path that carries no dependence.
    fn on_threads(&mut self, task: &Task, plan: &Plan) -> Plan {
        match plan {
            Plan::Run(_) => plan.clone(),
            Plan::Pack(pack, body) => Plan::Pack(pack.clone(), Rc::new(self.on_threads(task, body))),
            Plan::Sequence(branches) => {
                let each = branches.iter().map(|branch| Branch {
                    plan: self.on_threads(&task.restricted(&branch.parts), &branch.plan),
                    ..branch.clone()
                });
                Plan::Sequence(each.collect())
            }
            Plan::Loop(header, body) => {
                let stays = |edge: &Rc<super::task::Edge>| {
                    task.relation(edge)
                        .implies(&Cond::equal(&header.positions[&edge.source], header.positions[&edge.sink].at_sink()))
                };
                let is_innermost = matches!(**body, Plan::Run(_));
                match (&header.step, task.edges.iter().all(stays) && !is_innermost) {
                    (Step::Single | Step::Tile(_), true) => {
                        (**body).clone().within([Header { sharing: Sharing::Independent, ..header.clone() }])
                    }
                    (Step::Jam(_) | Step::Vector { origin: None, .. }, true) => {
                        let multiple = header.step.width().expect("lanes have a width");
                        let share =
                            Step::Tile(Width::Balanced { budget: 8 * multiple.max(32), per: Vec::new(), multiple });
                        plan.clone().within([Header {
                            var: self.fresh(),
                            step: share,
                            sharing: Sharing::Independent,
                            ..header.clone()
                        }])
                    }
                    (Step::Single, _) if matches!(header.var, Var::Counter(_)) => {
                        let Var::Counter(id) = header.var else { unreachable!() };
                        self.on_threads(&task.fix(id), body).within([header.clone()])
                    }
                    (Step::Tile(Width::Fixed(_)), _) if is_wavefront(task, header, body) => {
                        (**body).clone().within([Header { sharing: Sharing::Pipelined, ..header.clone() }])
                    }
                    (Step::Tile(_), _) => self.on_threads(task, body).within([header.clone()]),
                    _ => plan.clone(),
                }
            }
        }
    }
}

/// Whether two loops of tiles can be swept by a front that moves along both.
fn is_wavefront(task: &Task, outer: &Header, body: &Plan) -> bool {
    let Plan::Loop(inner @ Header { step: Step::Tile(Width::Fixed(_)), .. }, _) = body else { return false };
    [outer, inner].iter().all(|header| {
        task.edges.iter().all(|edge| {
            task.relation(edge)
                .implies(&Cond::le(&header.positions[&edge.source], header.positions[&edge.sink].at_sink()))
        })
    })
}
