//! Static expansion of arrays: a buffer that every iteration of a loop fills before it reads becomes one buffer for
//! each iteration, and the last values are copied back.

use super::{Access, Array, ArrayId, Dependence, Expr, Model, Statement, StatementId};
use crate::algebra::{Cond, LoopId, Var};
use crate::isl::Set;
use itertools::Itertools;

/// The model with every array expanded that can be, and those arrays' names.
pub fn expansions(model: &Model, dependences: &[Dependence]) -> Option<(Model, Vec<String>)> {
    let users = |array: ArrayId| {
        (0..model.statements.len()).filter(move |id| model.touches(*id).iter().any(|touch| touch.access.array == array))
    };
    let real = (0..model.arrays.len()).filter(|array| model.arrays[*array].temporary.is_none());
    let chosen = real
        .filter_map(|array| Some((array, private_loops(model, dependences, array, &users(array).collect_vec())?)))
        .collect_vec();
    let mut expanded = model.clone();
    let mut copies: Vec<(StatementId, Statement)> = Vec::new();
    for (array, loops) in &chosen {
        let ty = model.touches(users(*array).next()?).iter().find(|touch| touch.access.array == *array)?.access.ty;
        expanded.frame.arrays.push(Array {
            name: format!("{}_expanded", model.arrays[*array].name),
            temporary: Some(ty),
            undo: Vec::new(),
        });
        let private = expanded.arrays.len() - 1;
        let rename = |access: &Access| match access.array == *array {
            true => {
                let subscripts =
                    loops.iter().map(|id| id.counter()).chain(access.subscripts.iter().cloned()).collect_vec();
                Access::temporary(private, ty, subscripts)
            }
            false => access.clone(),
        };
        for id in users(*array) {
            let old = expanded.statements[id].clone();
            if let Some(target) = old.target.as_ref().filter(|target| target.array == *array) {
                let overwritten = dependences.iter().filter(|one| {
                    one.array == *array && one.source == id && one.source_read.is_none() && one.sink_read.is_none()
                });
                let last = old
                    .domain
                    .and(&model.context)
                    .minus(&Set::union(overwritten.map(|one| one.relation.exists(|var| matches!(var, Var::Sink(_))))));
                let value = expanded.frame.exprs.intern(Expr::Read {
                    access: rename(target),
                    valid: Cond::TRUE,
                    enabled: None,
                });
                copies.extend(
                    (!last.is_empty())
                        .then(|| (id, Statement { domain: last.gist(&model.context), value, ..old.clone() })),
                );
            }
            expanded.rewrite(id, &|_, access| rename(access));
        }
    }
    for (after, copy) in copies.into_iter().sorted_by_key(|(after, _)| *after).rev() {
        expanded.statements.insert(after + 1, copy);
    }
    let names = chosen.iter().map(|(array, _)| model.arrays[*array].name.clone()).collect_vec();
    (!names.is_empty()).then_some((expanded, names))
}

/// The most loops around all users of an array such that each read follows a write of the same iteration, if
/// iterations of them do reuse elements.
fn private_loops(
    model: &Model,
    dependences: &[Dependence],
    array: ArrayId,
    users: &[StatementId],
) -> Option<Vec<LoopId>> {
    let touches = users
        .iter()
        .flat_map(|id| model.touches(*id).into_iter().map(move |touch| (*id, touch)))
        .filter(|(_, touch)| touch.access.array == array)
        .collect_vec();
    let plain = touches.iter().all(|(id, touch)| {
        touch.access.width == 1 && (touch.read.is_some() || model.statements[*id].enabled.is_none())
    });
    let (reads, writes): (Vec<_>, Vec<_>) = touches.iter().partition(|(_, touch)| touch.read.is_some());
    if !plain || reads.is_empty() || writes.is_empty() || !touches.iter().map(|(_, touch)| touch.access.ty).all_equal()
    {
        return None;
    }
    let around = model.statements[users[0]].shared_loops(&model.statements[users[users.len() - 1]]);
    let on_array = || dependences.iter().filter(|one| one.array == array);
    let same_iteration = |loops: &[LoopId]| Cond::all(loops.iter().map(|id| Cond::equal(id.counter(), Var::Sink(*id))));
    let reused = |loops: &&[LoopId]| on_array().any(|one| !one.relation.implies(&same_iteration(loops)));
    let filled_first = |loops: &&[LoopId]| {
        reads.iter().all(|(id, touch)| {
            let flows = on_array().filter(|one| one.sink == *id && one.sink_read == touch.read);
            let covered =
                Set::union(flows.map(|one| one.relation.given(&same_iteration(loops)).exists(Var::is_counter)));
            model.statements[*id].domain.and(&model.context).given(touch.valid).at_sink().is_within(&covered)
        })
    };
    (1..=around.len()).rev().map(|depth| &around[..depth]).take_while(reused).find(filled_first).map(<[LoopId]>::to_vec)
}
