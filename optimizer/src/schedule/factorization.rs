//! Blocks recurrences such as factorizations, triangular solves and interval tables.
//!
//! The result array is cut into tiles. Most steps of a tile's reductions read only finished tiles, and those form a
//! plain product. The few that need the tile's own results run afterwards. Each element keeps its order of operations.

use super::plan::{Branch, Header, Plan, Sharing, Step, Width};
use super::search::Planner;
use super::task::Task;
use crate::algebra::{Cond, Poly, Var};
use crate::isl::Set;
use crate::model::{Access, StatementId};
use itertools::Itertools;
use std::collections::BTreeMap;

type Parts = BTreeMap<StatementId, Option<Set>>;

impl Planner<'_> {
    pub fn blocked_recurrence(&mut self, task: &Task) -> Option<Plan> {
        let deepest = task.deepest();
        let axes = self.axes(task, deepest[0]).filter(|_| !task.is_tiled())?;
        // Without a recurrence between elements, plain blocks do better.
        let crosses = |positions: &BTreeMap<StatementId, Poly>| {
            task.edges.iter().any(|edge| {
                !task.relation(edge).implies(&Cond::equal(&positions[&edge.source], positions[&edge.sink].at_sink()))
            })
        };
        axes.iter().any(crosses).then_some(())?;
        if axes.len() >= task.free(deepest[0]).len() || !axes.iter().all(|positions| task.respects(positions)) {
            return None;
        }
        let lanes =
            i128::from(self.target.vector_bytes) / self.model.statements[deepest[0]].target.as_ref()?.ty.bytes();
        // Tall tiles reuse the packed columns often, and narrow ones leave little to do afterwards.
        let widths = if axes.len() == 1 { vec![lanes.max(8)] } else { vec![96, 32] };
        let tile = |(positions, width)| Header {
            var: self.fresh(),
            positions,
            step: Step::Tile(Width::Fixed(width)),
            sharing: Sharing::Serial,
        };
        let tiles = axes.into_iter().zip(widths).map(tile).collect_vec();
        let inside = task.within_tiles(&tiles);

        let (mut early, mut bulk, mut rest) = (Parts::new(), Parts::new(), Parts::new());
        let is_early = |id: StatementId| !deepest.contains(&id) && !inside.edges.iter().any(|edge| edge.sink == id);
        for &id in &inside.statements {
            if !deepest.contains(&id) {
                (if is_early(id) { &mut early } else { &mut rest }).insert(id, None);
                continue;
            }
            let ready = ready_instances(&inside, &tiles, id, &is_early);
            rest.insert(id, Some(inside.work[&id].minus(&ready).gist(&inside.work[&id])));
            bulk.insert(id, Some(ready.gist(&inside.work[&id])));
        }
        let part = |parts: &Parts, id| parts.get(&id).map(|part| part.clone().unwrap_or_else(Set::universe));
        let overtakes = inside.edges.iter().filter(|edge| !edge.commutes).any(|edge| {
            let ends = part(&rest, edge.source).zip(part(&bulk, edge.sink));
            ends.is_some_and(|(late, soon)| !inside.relation(edge).and(&late).and(&soon.at_sink()).is_empty())
        });
        if overtakes || inside.restricted(&bulk).statements.is_empty() {
            return None;
        }
        let mut branches = self.branch(&inside, early, 1.0).into_iter().collect_vec();
        for (id, part) in bulk {
            branches.extend(self.branch(&inside, Parts::from([(id, part)]), 1.0));
        }
        let remaining = inside.restricted(&rest);
        let cases = self.by_parallel_axis(&remaining, &tiles);
        branches.push(Branch {
            parts: rest.into_iter().filter(|(id, _)| remaining.statements.contains(id)).collect(),
            share: 1.0,
            plan: cases,
        });
        Some(Plan::Sequence(branches).within(tiles))
    }

    fn branch(&mut self, task: &Task, mut parts: Parts, share: f64) -> Option<Branch> {
        let part = task.restricted(&parts);
        parts.retain(|id, _| part.statements.contains(id));
        (!parts.is_empty()).then(|| Branch { parts, share, plan: self.best(&part) })
    }

    /// Away from the diagonal, the rows or the columns of a tile are independent.
    fn by_parallel_axis(&mut self, task: &Task, tiles: &[Header]) -> Plan {
        let (mut left, mut branches) = (Set::universe(), Vec::new());
        let everywhere = |set: &Set| task.statements.iter().map(|id| (*id, Some(set.clone()))).collect();
        let is_instance = |var: Var| {
            matches!(var, Var::Counter(id) | Var::Sink(id) if !task.fixed.contains(&id)) || matches!(var, Var::Sink(_))
        };
        let inhabited = Set::union(task.work.values().map(|instances| instances.exists(is_instance)));
        for tile in tiles.iter().filter(|_| tiles.len() > 1) {
            let moving = task.edges.iter().map(|edge| {
                task.relation(edge)
                    .given(&!Cond::equal(&tile.positions[&edge.source], tile.positions[&edge.sink].at_sink()))
            });
            let carried = Set::union(moving.map(|pairs| pairs.exists(is_instance)));
            // Keep only what tells tiles apart, and not what holds for tiles at the array's edge.
            let between_tiles = |piece: Set| piece.exists(Var::is_invariant);
            let carried = Set::union(carried.pieces().into_iter().map(between_tiles))
                .hull()
                .gist(&inhabited.exists(Var::is_invariant).hull());
            let free = left.minus(&carried);
            if free.pieces().len() == 1 {
                branches.extend(self.branch(task, everywhere(&free), 0.5));
                left = left.and(&carried);
            }
        }
        let share = if branches.is_empty() { 1.0 } else { 0.05 };
        branches.extend(self.branch(task, everywhere(&left), share));
        Plan::Sequence(branches)
    }

    /// For one or two dimensions of the result, where each statement's value ends up along it.
    fn axes(&self, task: &Task, main: StatementId) -> Option<Vec<BTreeMap<StatementId, Poly>>> {
        let homes: BTreeMap<StatementId, &Access> =
            task.statements.iter().map(|id| Some((*id, self.home(task, *id)?))).collect::<Option<_>>()?;
        homes.values().map(|home| home.array).all_equal().then_some(())?;
        let mut axes = Vec::new();
        for (dimension, subscript) in homes[&main].subscripts.iter().enumerate() {
            let Some(along) = task.free(main).into_iter().rfind(|id| subscript.has(Var::Counter(*id))) else {
                continue;
            };
            let sign = Some(subscript.coefficient(Var::Counter(along))).filter(|sign| sign.abs() == 1)?;
            axes.push(homes.iter().map(|(id, home)| (*id, &home.subscripts[dimension] * sign)).collect());
        }
        Some(axes).filter(|axes| (1..=2).contains(&axes.len()))
    }

    /// The element of the user's that a statement writes, or that its temporary is stored to.
    fn home(&self, task: &Task, id: StatementId) -> Option<&Access> {
        let model = self.model;
        let is_real = |access: &&Access| model.arrays[access.array].temporary.is_none();
        let temporaries = |id| {
            model
                .touches(id)
                .into_iter()
                .map(|touch| touch.access)
                .filter(|access| !is_real(access))
                .map(|access| access.array)
                .collect_vec()
        };
        let own_loops = |access: &&Access| {
            !access
                .address
                .mentions(&|var| matches!(var, Var::Counter(one) if !model.statements[id].loops.contains(&one)))
        };
        let related = task
            .statements
            .iter()
            .filter(|other| temporaries(**other).iter().any(|array| temporaries(id).contains(array)));
        [&id]
            .into_iter()
            .chain(related.rev())
            .filter_map(|other| model.statements[*other].target.as_ref())
            .filter(is_real)
            .find(own_loops)
    }
}

/// The instances of a statement that wait for nothing in their tile, but for earlier steps of their own reduction.
fn ready_instances(task: &Task, tiles: &[Header], id: StatementId, is_early: &dyn Fn(StatementId) -> bool) -> Set {
    let incoming =
        task.edges.iter().filter(|edge| edge.sink == id && !edge.commutes && !is_early(edge.source)).collect_vec();
    let same_element =
        Cond::all(tiles.iter().map(|tile| Cond::equal(&tile.positions[&id], tile.positions[&id].at_sink())));
    let sinks = |pairs: Set| {
        let loops = task.model.statements[id].loops.iter();
        loops.fold(pairs.exists(Var::is_counter), |set, one| set.with(Var::Sink(*one), &one.counter()))
    };
    let foreign = incoming.iter().map(|edge| {
        if edge.source == id { task.relation(edge).given(&!same_element.clone()) } else { task.relation(edge) }
    });
    let waiting = Set::union(foreign.map(sinks));
    let behind = incoming.iter().filter(|edge| edge.source == id).map(|edge| sinks(task.relation(edge).and(&waiting)));
    task.work[&id].minus(&Set::union(behind.chain([waiting.clone()])))
}
