//! Looks for a size at which any case is slower with polyrustc than without.

use super::Bench;
use super::build::Build;
use super::race::{self, Contender, geometric_mean};
use crate::progress;
use crate::table::{Table, duration, ratio};
use anyhow::Result;

const PROGRAMS: [&str; 4] = ["polybench", "idioms", "fields", "everyday"];
const SIZES: [u32; 10] = [4, 7, 12, 16, 24, 33, 64, 100, 128, 255];
const SAMPLE_SECONDS: f64 = 0.003;

/// A best time only falls with more rounds, so a suspect gets many before it counts as slower.
const ROUNDS_FOR_A_SUSPECT: u32 = 30;

fn is_slower([before, after]: [f64; 2]) -> bool {
    before / after < 0.95 && after - before > 2e-9
}

pub fn tables(bench: &Bench) -> Result<Vec<Table>> {
    let mut cases = Vec::new();
    for program in PROGRAMS {
        let pair = [bench.build(Build::AlignedBaseline, program)?, bench.build(Build::Aligned, program)?];
        cases.extend(bench.cases(&pair[0])?.into_iter().map(|case| (program, case, pair.clone())));
    }
    let sizes = bench.size.map_or(SIZES.to_vec(), |size| vec![size]);
    let mut table = Table::new("sizes", [&["Largest dimension"][..], &PROGRAMS, &["Lowest", "Slower cases"]].concat());
    let bar = progress::bar("Timing every size", sizes.len() * cases.len());
    let mut slowdowns = Vec::new();
    for size in sizes {
        let mut results = Vec::new();
        for (program, case, pair) in &cases {
            let case = format!("{case}@{size}");
            bar.set_message(case.clone());
            results.push((*program, paired(bench, pair, &case)?, case));
            bar.inc(1);
        }
        let speedup = |[before, after]: [f64; 2]| before / after;
        let Some((_, lowest, _)) = results.iter().min_by(|a, b| speedup(a.1).total_cmp(&speedup(b.1))) else { break };
        let slower: Vec<_> = results.iter().filter(|(_, times, _)| is_slower(*times)).collect();
        let means = PROGRAMS.map(|program| {
            let mut speedups =
                results.iter().filter(|result| result.0 == program).map(|result| speedup(result.1)).peekable();
            if speedups.peek().is_some() { ratio(geometric_mean(speedups)) } else { String::new() }
        });
        table.row(size, means.into_iter().chain([ratio(speedup(*lowest)), slower.len().to_string()]));
        slowdowns.extend(
            slower
                .iter()
                .map(|(_, [before, after], case)| format!("{case} ({} to {})", duration(*before), duration(*after))),
        );
    }
    table.notes.push(match slowdowns.len() {
        0 => format!("None of the {} cases loses more than 5% and 2 ns at any of these sizes.", cases.len()),
        _ => format!("These lose more than 5% and 2 ns: {}.", slowdowns.join(", ")),
    });
    Ok(vec![table])
}

fn paired(bench: &Bench, pair: &[Contender; 2], case: &str) -> Result<[f64; 2]> {
    let (entries, mut best) = (pair.each_ref().map(|contender| (contender, case)), [f64::INFINITY; 2]);
    for round in 0..ROUNDS_FOR_A_SUSPECT.max(bench.rounds) {
        if round >= bench.rounds && !is_slower(best) {
            break;
        }
        race::round(&entries, SAMPLE_SECONDS, &mut best)?;
    }
    bench.note(&entries, &best);
    Ok(best)
}
