//! What each setting does to run time, compile time and coverage.

use super::Bench;
use super::build::{Build, FAST_FLOAT, THREADS};
use super::race::Contender;
use crate::table::{Table, duration, ratio};
use anyhow::Result;

const SETTINGS: [Build; 10] = [
    Build::Native,
    Build::With("POLY_POSITION", "after-loopopt"),
    Build::With("POLY_POSITION", "before-vectorizer"),
    Build::With("POLY_CLEANUP", "none"),
    // The default list without each of its passes.
    Build::With("POLY_CLEANUP", "early-cse<memssa>,loop-mssa(licm)"),
    Build::With("POLY_CLEANUP", "sroa,loop-mssa(licm)"),
    Build::With("POLY_CLEANUP", "sroa,early-cse<memssa>"),
    Build::With("POLY_CLEANUP", "full"),
    Build::With("POLY_EXPAND", "off"),
    Build::With("POLY_EXPAND", "maximal"),
];

fn contenders(bench: &Bench, program: &str, builds: &[Build]) -> Result<Vec<Contender>> {
    [Build::Baseline].iter().chain(builds).map(|build| bench.build(*build, program)).collect()
}

pub fn sweep(bench: &Bench) -> Result<Table> {
    let contenders = contenders(bench, "idioms", &SETTINGS)?;
    let standings = bench.compare("idioms", |_| Ok(contenders.clone()))?;
    let header =
        ["Setting", "Speed-up of the idioms", "Largest loss against the defaults", "Compile time", "Nests optimized"];
    let mut table = Table::new("controls", header);
    for (column, (build, mean)) in SETTINGS.into_iter().zip(standings.means()).enumerate() {
        let (usage, coverage) = bench.rebuild(build, "idioms")?;
        let losses = standings.cases.iter().map(|case| (case.speedups[0] / case.speedups[column], &case.name));
        let worst = losses.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|_| column > 0);
        let worst = worst.map(|(loss, case)| format!("{} ({case})", ratio(loss))).unwrap_or_default();
        let label = if build == Build::Native { "Defaults".into() } else { build.label() };
        let nests = format!("{} of {}", coverage.optimized, coverage.seen);
        table.row(label, [ratio(mean), worst, duration(usage.seconds), nests]);
    }
    Ok(table)
}

/// These change the CPUs served, the bits or the cores used, so they stand apart from the headline figures.
pub fn variants(bench: &Bench) -> Result<Table> {
    let contenders = contenders(bench, "polybench", &[Build::Native, Build::Portable, FAST_FLOAT, THREADS])?;
    Ok(bench.compare("polybench", |_| Ok(contenders.clone()))?.table("variants"))
}
