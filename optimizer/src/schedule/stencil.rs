//! Time tiling: isl's scheduler skews the sweeps of a repeating loop, and tiles then take several steps each.

use super::plan::{Header, Plan, Sharing, Step, Width};
use super::search::Planner;
use super::task::Task;
use crate::algebra::{Cond, LoopId, Poly, Var};
use crate::isl::{self, Instances, Order};
use itertools::Itertools;

/// Long enough for vectors to get going.
const ROW_BYTES: i128 = 1024;
/// A sweep over no more stays in the first cache as it is.
const FEW_POINTS: f64 = 1024.0;

impl Planner<'_> {
    pub fn time_tiled(&mut self, task: &Task) -> Option<Plan> {
        let time = *task.shared().first().filter(|_| !task.is_tiled() && task.fixed.is_empty())?;
        let deepest = task.deepest();
        let sweeps =
            deepest.iter().all(|id| self.costs.profiles[*id].accesses.iter().all(|access| !access.advances_with(time)));
        let dimensions = task.free(deepest[0]).len() - 1;
        let limit = |id: &LoopId| task.limits.get(&(deepest[0], *id)).copied();
        let swept: Option<f64> = task.free(deepest[0])[1..].iter().map(limit).product();
        if !sweeps || !(1..=3).contains(&dimensions) || swept.is_some_and(|points| points <= FEW_POINTS) {
            return None;
        }
        let statements =
            task.statements.iter().map(|id| Instances { loops: task.free(*id), domain: &task.work[id] }).collect_vec();
        let rank = |id| task.statements.iter().position(|other| *other == id).expect("an edge of the task");
        // The longer dependences follow from these, and would only hide how near the sources are.
        let recent = Cond::le(Var::Sink(time), time.counter() + 1);
        let orders = task.edges.iter().map(|edge| Order {
            source: rank(edge.source),
            sink: rank(edge.sink),
            relation: edge.relation.given(&recent),
        });
        let band = isl::outer_band(&statements, &orders.filter(|order| !order.relation.is_empty()).collect_vec());
        let band = band.into_iter().map(|member| task.statements.iter().copied().zip(member).collect()).collect_vec();
        if band.len() < 2 || !band.iter().all(|positions| task.respects(positions)) {
            return None;
        }

        let accesses = deepest.iter().flat_map(|id| &self.costs.profiles[*id].accesses);
        let point: i128 =
            accesses.unique_by(|access| access.array).map(|access| access.bytes as i128 * access.buffers).sum();
        let element = deepest.iter().filter_map(|id| self.costs.profiles[*id].write()).map(|write| write.bytes as i128);
        let columns = *task.free(deepest[0]).last()?;
        // Rows are seldom aligned, which costs vectors least in the first cache. A recurrence needs long rows to overlap.
        let (room, row) = match task.edges.iter().any(|edge| edge.stays_within(&[time]) && edge.moves_along(columns)) {
            true => (self.target.second_cache / 4.0, 512),
            false => (self.target.first_cache, ROW_BYTES / element.max().unwrap_or(8)),
        };
        let points = room as i128 / point.max(1);
        // Steps in time, and then each dimension.
        let widths = match dimensions {
            1 => vec![64, points],
            2 => vec![32, (points / row).max(16), row],
            _ => vec![8, 12, 12, 512],
        };
        let tile = |positions: std::collections::BTreeMap<usize, Poly>| {
            let mut header = Header { var: self.fresh(), positions, step: Step::Single, sharing: Sharing::Serial };
            let depth = task.free(deepest[0]).iter().position(|id| header.axis(deepest[0], |_| true) == Some(*id))?;
            header.step = Step::Tile(Width::Fixed(widths[depth]));
            Some((depth, header))
        };
        let tiles = band
            .into_iter()
            .filter_map(tile)
            .sorted_by_key(|(depth, _)| *depth)
            .map(|(_, header)| header)
            .collect_vec();
        Some(self.best(&task.within_tiles(&tiles)).within(tiles))
    }
}
