//! Estimates the cycles that the core spends on the statements of one innermost loop.

use super::cost::{Costs, Level, Path};
use super::plan::Run;
use super::profile::{AccessProfile, Stride, timing};
use super::traffic;
use crate::algebra::LoopId;
use crate::model::{Expr, StatementId};
use itertools::Itertools;
use std::collections::BTreeSet;

/// How often a condition on data is taken to hold: a guess that favours the original, which branches around its work.
const RARELY: f64 = 0.2;

/// Instructions in one step of an innermost loop that cost nothing extra, and how many more double its cost. A bulky step
/// spills its addresses, outgrows the cache of decoded instructions, and takes long to compile.
const LEAN: f64 = 700.0;
const BULK: f64 = 1000.0;

#[derive(Default)]
struct Load {
    /// Cycles on each kind of execution unit.
    arithmetic: f64,
    memory: f64,
    instructions: f64,
}

impl Costs<'_> {
    pub fn leaf(&self, run: &Run, path: &Path, trips: &[f64]) -> f64 {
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
            let branched = self.model.statements[id]
                .enabled
                .filter(|_| path.original && levels.iter().all(|level| level.lanes.is_none()));
            let always = branched.map(|test| self.model.exprs.reachable(&[test], &|_| false));
            for node in nodes.into_iter().filter(|node| seen.insert(*node)) {
                let (count, lanes) = executions(&levels, &|one| self.varies[node].contains(&one));
                let count =
                    if always.as_ref().is_none_or(|always| always.contains(&node)) { count } else { RARELY * count };
                total.instructions += count;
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
        // Each step branches around its stores that depend on data.
        let branches = |id: &StatementId| {
            self.model.statements[*id].enabled.is_some()
                && self.profiles[*id].write().is_some_and(|write| !write.temporary)
        };
        let entries =
            entries + if !path.original && run.statements.iter().any(branches) { 2.0 * iterations } else { 0.0 };
        let packed = path
            .packed
            .iter()
            .filter(|(operand, _)| seen.contains(*operand))
            .map(|(operand, depth)| (&self.varies[*operand], self.model.ty(*operand).bytes() as f64, *depth));
        let (work, moved) = (
            issue.max(stalls) + entries,
            traffic::cycles(self.target, &busiest, &accesses, &packed.collect_vec(), path),
        );
        (work.max(moved) + 0.3 * work.min(moved)) * (1.0 + (total.instructions / iterations - LEAN).max(0.0) / BULK)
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
        let mut lane_by_lane = |lanes: f64| {
            total.instructions += count * 2.0 * lanes;
            lanes * if access.read.is_some() { 0.9 } else { 1.3 }
        };
        let skips_elements = access.read.is_some() || path.original || self.target.level.masks(access.bytes as i128);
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
            Some((lanes, Stride::Far)) => lane_by_lane(lanes),
            Some((_, Stride::Near(elements))) if elements > 1.0 && skips_elements => 1.5 * elements,
            Some((lanes, Stride::Near(elements))) if elements > 1.0 => lane_by_lane(lanes),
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
    pub fn chain(&self, id: StatementId, run: &Run, levels: &[Level]) -> f64 {
        let Some((along, level)) = levels.last().and_then(|level| Some((level.along?, level))) else { return 0.0 };
        let through_memory = if self.model.ty(self.model.statements[id].value).is_float() { 6.0 } else { 0.5 };
        let profile = &self.profiles[id];
        let writes = run.statements.iter().filter_map(|other| self.profiles[*other].write()).collect_vec();
        let waits = profile.accesses.iter().filter_map(|read| {
            let after = profile.latencies[&read.read?];
            let behind = read.next(along);
            let write = writes.iter().find(|write| write.array == read.array && write.address == *behind)?;
            Some(after + if write.stride(along) == Stride::None { 0.0 } else { through_memory })
        });
        waits.fold(0.0, f64::max) * if level.lanes.is_some() { 1.0 } else { level.copies }
    }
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
