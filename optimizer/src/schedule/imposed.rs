//! Plans for an order that the user gave.

use super::cost::Costs;
use super::plan::{Header, Plan, Run, Sharing, Step};
use crate::algebra::{LoopId, Poly, Var};
use crate::model::{Model, Statement, StatementId};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Each statement's position in each dimension of time. Instances with equal times keep their written order.
pub type Order = Vec<Vec<Poly>>;

/// The loops that each statement has been given a value of so far.
type Bound = BTreeMap<StatementId, Vec<LoopId>>;

/// One loop for each dimension that varies, and a sequence for each that is constant.
pub fn literal(model: &Model, order: &Order) -> Plan {
    dimension(model, [order, &written_order(model)], (0..order.len()).map(|id| (id, Vec::new())).collect(), 0)
}

/// The second order breaks the ties of the first.
fn dimension(model: &Model, orders @ [order, ties]: [&Order; 2], mut bound: Bound, at: usize) -> Plan {
    let is_whole = |(id, loops): (&StatementId, &Vec<LoopId>)| loops.len() == model.statements[*id].loops.len();
    let written = at.checked_sub(order[0].len());
    if written.is_some() && bound.len() == 1 && bound.iter().all(is_whole) {
        return Plan::Run(Run { statements: bound.into_keys().collect(), independent: false, limits: Rc::default() });
    }
    let positions: BTreeMap<StatementId, Poly> = bound
        .keys()
        .map(|id| (*id, written.map_or_else(|| order[*id][at].clone(), |at| ties[*id][at].clone())))
        .collect();
    if positions.values().all(|position| position.as_constant().is_some()) {
        let groups = bound
            .into_iter()
            .into_group_map_by(|(id, _)| positions[id].constant())
            .into_iter()
            .sorted()
            .map(|(_, group)| Bound::from_iter(group));
        return Plan::sequence(
            groups.map(|group| (group.keys().copied().collect(), dimension(model, orders, group, at + 1))).collect(),
        );
    }
    let header = Header { var: Var::Step(at), positions, step: Step::Single, sharing: Sharing::Serial };
    for (id, loops) in &mut bound {
        loops.extend(header.axis(*id, |one| !loops.contains(&one)));
    }
    dimension(model, orders, bound, at + 1).within([header])
}

/// Alternates each statement's rank among its neighbours with its counters.
pub fn written_order(model: &Model) -> Order {
    let length = 2 * model.statements.iter().map(|statement| statement.loops.len()).max().unwrap_or(0) + 1;
    let of_statement = |(id, statement): (usize, &Statement)| {
        let rank = |depth: usize| {
            (0..id).find(|other| model.statements[*other].loops.starts_with(&statement.loops[..=depth])).unwrap_or(id)
        };
        let levels = statement
            .loops
            .iter()
            .enumerate()
            .flat_map(|(depth, one)| [Poly::from(rank(depth) as i128), one.counter()]);
        levels.chain([Poly::from(id as i128)]).pad_using(length, |_| 0.into()).collect()
    };
    model.statements.iter().enumerate().map(of_statement).collect()
}

/// The plan with its loop number `skip` as vectors, if that loop is innermost and runs along memory.
pub fn vectorize(plan: &Plan, skip: &mut usize, costs: &Costs) -> Option<Plan> {
    match plan {
        Plan::Sequence(branches) => branches.iter().enumerate().find_map(|(at, branch)| {
            let plan = vectorize(&branch.plan, skip, costs)?;
            let mut branches = branches.clone();
            branches[at].plan = plan;
            Some(Plan::Sequence(branches))
        }),
        Plan::Loop(header, body) => {
            let is_chosen = *skip == 0;
            *skip = skip.wrapping_sub(1);
            if !is_chosen {
                return Some(vectorize(body, skip, costs)?.within([header.clone()]));
            }
            let Var::Counter(id) = header.positions.values().all_equal_value().ok()?.as_var()? else { return None };
            let statements = header.positions.keys().copied().collect_vec();
            let is_dense =
                statements.iter().all(|one| costs.profiles[*one].write().is_some_and(|write| write.is_dense(id)));
            let step =
                Step::Vector { lanes: costs.lanes(&statements, id, costs.target.vector_bytes), units: 1, origin: None };
            (is_dense && body.headers().next().is_none())
                .then(|| (**body).clone().within([Header { step, ..header.clone() }]))
        }
        _ => None,
    }
}
