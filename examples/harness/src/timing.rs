//! The best time of a kernel on fresh copies of its state.

use crate::digest::{Bits, digest};
use std::hint::black_box;
use std::time::Instant;

pub struct Measurement {
    pub(crate) seconds: f64,
    pub(crate) hash: u64,
}

/// Shorter calls are timed in batches, so that the clock's own cost disappears.
const SHORTEST_SAMPLE: f64 = 5e-6;
const LARGEST_BATCH: usize = 64;

/// Runs `kernel` at least once, and then again until `$BENCH_SECONDS` (0.15 by default) have passed.
pub fn measure<S: Bits + Clone>(state: S, kernel: impl Fn(&mut S)) -> Measurement {
    let budget = std::env::var("BENCH_SECONDS").map_or(0.15, |text| text.parse().expect("BENCH_SECONDS is a number"));
    let mut batch = vec![state.clone()];
    let mut best = f64::INFINITY;
    let begun = Instant::now();
    loop {
        let start = Instant::now();
        batch.iter_mut().for_each(|copy| kernel(black_box(copy)));
        let sample = start.elapsed().as_secs_f64();
        best = best.min(sample / batch.len() as f64);
        if begun.elapsed().as_secs_f64() >= budget {
            return Measurement { seconds: best, hash: digest(&batch[0]) };
        }
        batch.iter_mut().for_each(|copy| copy.clone_from(&state));
        if sample < SHORTEST_SAMPLE && batch.len() < LARGEST_BATCH {
            batch.extend_from_within(..);
        }
    }
}
