//! What each setting does to run time, compile time and coverage.

use super::Bench;
use super::build::{Build, FAST_FLOAT, THREADS};
use super::race::Contender;
use crate::table::{Table, duration, ratio};
use anyhow::Result;

const SETTINGS: [Build; 7] = [
    Build::Native,
    Build::With("POLY_POSITION", "after-loopopt"),
    Build::With("POLY_POSITION", "before-vectorizer"),
    Build::With("POLY_CLEANUP", "none"),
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
    let mut table = Table::new("controls", ["Setting", "Speed-up of the idioms", "Compile time", "Nests optimized"]);
    for (build, mean) in SETTINGS.into_iter().zip(standings.means()) {
        let (usage, coverage) = bench.rebuild(build, "idioms")?;
        let label = if build == Build::Native { "Defaults".into() } else { build.label() };
        table
            .row(label, [ratio(mean), duration(usage.seconds), format!("{} of {}", coverage.optimized, coverage.seen)]);
    }
    Ok(table)
}

/// These change the CPUs served, the bits or the cores used, so they stand apart from the headline figures.
pub fn variants(bench: &Bench) -> Result<Table> {
    let contenders = contenders(bench, "polybench", &[Build::Native, Build::Portable, FAST_FLOAT, THREADS])?;
    Ok(bench.compare("polybench", |_| Ok(contenders.clone()))?.table("variants"))
}
