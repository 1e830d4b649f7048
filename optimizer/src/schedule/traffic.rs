//! Estimates the cycles spent on moving data between caches.
//!
//! A cache keeps what the iterations of a loop share if one iteration's footprint fits in it.

use super::cost::{Level, Path};
use super::profile::AccessProfile;
use crate::algebra::LoopId;
use crate::target::Target;
use itertools::Itertools;
use std::collections::BTreeSet;

const LINE: f64 = 64.0;
/// Bytes per cycle from the second cache, and from beyond it.
const BANDWIDTHS: [f64; 2] = [40.0, 12.0];
/// The prefetchers follow about this many runs at once.
const STREAMS: f64 = 20.0;

/// Scratch memory beyond this many bytes is mapped anew for each call, at so many cycles a byte.
const FRESH_PAGES: f64 = 256.0 * 1024.0;
const PAGE_FAULTS: f64 = 0.5;

/// A packed operand: the loops it varies with, its element size, and the number of loops around its buffer.
pub type Buffer<'a> = (&'a BTreeSet<LoopId>, f64, usize);

/// Runs of consecutive bytes.
#[derive(Clone, Copy)]
struct Footprint {
    runs: f64,
    length: f64,
}

impl Footprint {
    fn bytes(self) -> f64 {
        self.runs * (self.length + if self.runs > 1.0 { LINE / 2.0 } else { 0.0 }).max(LINE)
    }

    /// Scattered lines compete for a few cache sets and for address translations.
    fn room(self) -> f64 {
        self.bytes().max(self.runs * 4.0 * LINE)
    }
}

pub fn cycles(target: &Target, levels: &[Level], accesses: &[&AccessProfile], buffers: &[Buffer], path: &Path) -> f64 {
    // Lanes belong to the innermost level, whichever loop they step with.
    let extent = |id: LoopId, depth: usize| -> f64 {
        let own = levels.iter().enumerate().filter(|(_, level)| level.along == Some(id));
        own.map(|(at, level)| level.copies * level.lanes.unwrap_or(1.0) * if at >= depth { level.trips } else { 1.0 })
            .product()
    };
    let footprint = |access: &AccessProfile, depth: usize| {
        let mut footprint = Footprint { runs: access.buffers as f64, length: access.bytes };
        for (step, loops) in &access.dimensions {
            let count = 1.0 + loops.iter().map(|id| extent(*id, depth) - 1.0).sum::<f64>();
            match step.or(access.temporary.then_some(footprint.length)) {
                Some(step) if step <= footprint.length.max(LINE) => footprint.length += (count - 1.0) * step,
                _ => footprint.runs *= count,
            }
        }
        footprint
    };
    let in_memory = accesses.iter().filter(|access| !access.temporary || path.warm.contains_key(&access.array));
    let groups = in_memory.rev().unique_by(|access| (access.array, &access.pattern)).collect_vec();
    let buffer_bytes = |(loops, bytes, around): &Buffer, depth: usize| {
        bytes * loops.iter().map(|id| extent(*id, depth.max(*around))).product::<f64>()
    };
    let room = |depth: usize| {
        groups
            .iter()
            .map(|access| footprint(access, depth).room())
            .chain(buffers.iter().map(|buffer| buffer_bytes(buffer, depth)))
            .sum::<f64>()
    };
    let rooms = (0..=levels.len()).map(room).collect_vec();

    let fresh = groups
        .iter()
        .filter(|access| access.temporary && access.read.is_none())
        .map(|access| footprint(access, path.warm[&access.array]).bytes());
    let mut cycles = fresh.filter(|bytes| *bytes > FRESH_PAGES).sum::<f64>() * PAGE_FAULTS;
    for (capacity, bandwidth) in [target.first_cache, 0.75 * target.second_cache].into_iter().zip(BANDWIDTHS) {
        if rooms[0] <= capacity {
            break;
        }
        let depth =
            (1..=levels.len()).find(|depth| rooms[*depth] <= capacity).unwrap_or(levels.len()).saturating_sub(1);
        let visits: f64 = levels[..depth].iter().map(|level| level.trips).product();
        for access in &groups {
            let kept = path.warm.get(&access.array).is_some_and(|around| footprint(access, *around).room() <= capacity);
            let streamed =
                (0..=levels.len()).map(|depth| footprint(access, depth)).find(|footprint| footprint.runs <= STREAMS);
            let scattered = 1.0 + (4.0 * LINE / streamed.map_or(LINE, |footprint| footprint.length)).min(2.0);
            let passes = if access.read.is_none() { 1.5 } else { 1.0 } * if access.temporary { 2.0 } else { 1.0 };
            cycles +=
                if kept { 0.0 } else { visits * footprint(access, depth).bytes() * scattered * passes / bandwidth };
        }
        let missed = buffers.iter().filter(|buffer| buffer_bytes(buffer, 0) > capacity);
        cycles += missed.map(|buffer| visits * buffer_bytes(buffer, depth)).sum::<f64>() / bandwidth;
    }
    cycles
}
