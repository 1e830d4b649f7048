//! Chooses the loops whose steps are dealt out to threads.

use super::plan::{Branch, Header, Plan, Step, Width};
use super::search::Planner;
use super::task::Task;
use crate::algebra::{Cond, Var};
use std::rc::Rc;

impl Planner<'_> {
    /// Marks the outermost loop on each path that carries no dependence.
    pub fn on_threads(&mut self, task: &Task, plan: &Plan) -> Plan {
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
                        (**body).clone().within([Header { parallel: true, ..header.clone() }])
                    }
                    (Step::Jam(_) | Step::Vector { origin: None, .. }, true) => {
                        let multiple = header.step.width().expect("lanes have a width");
                        let share =
                            Step::Tile(Width::Balanced { budget: 8 * multiple.max(32), per: Vec::new(), multiple });
                        plan.clone().within([Header {
                            var: self.fresh(),
                            step: share,
                            parallel: true,
                            ..header.clone()
                        }])
                    }
                    (Step::Single, _) if matches!(header.var, Var::Counter(_)) => {
                        let Var::Counter(id) = header.var else { unreachable!() };
                        self.on_threads(&task.fix(id), body).within([header.clone()])
                    }
                    (Step::Tile(_), _) => self.on_threads(task, body).within([header.clone()]),
                    _ => plan.clone(),
                }
            }
        }
    }
}
