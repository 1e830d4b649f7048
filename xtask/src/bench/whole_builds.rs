//! What leaving the optimizer on costs in other people's projects.

use super::Bench;
use super::build_cache::{RIPGREP_VERSION, median};
use crate::command::{Run, Usage, cargo};
use crate::records::{self, Coverage};
use crate::table::{Table, duration, ratio};
use crate::{progress, published};
use anyhow::{Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

const PROJECTS: [(&str, &str); 2] = [("ripgrep", RIPGREP_VERSION), ("image", "0.25.10")];

#[derive(Clone, Copy, Debug)]
enum Way {
    Plain,
    OneUnit,
    Wrapped,
}

pub fn tables(bench: &Bench) -> Result<Vec<Table>> {
    let header =
        ["Cold build", "rustc", "polyrustc", "÷ rustc", "CPU time ÷ rustc", "Memory ÷ rustc", "Nests optimized"];
    let (mut table, mut others) = (Table::new("whole-builds", header), Vec::new());
    for (name, version) in PROJECTS.into_iter().filter(|(name, _)| bench.selects(name)) {
        let source = published::unpack(name, version, &bench.folder)?;
        cargo(&source).arg("fetch").read()?;
        let (mut usages, mut coverage) = ([Vec::new(), Vec::new()], Coverage::default());
        for _ in 0..bench.rounds {
            usages[0].push(build(bench, &source, Way::Plain)?.0);
            let usage;
            (usage, coverage) = build(bench, &source, Way::Wrapped)?;
            usages[1].push(usage);
        }
        let medians = |figure: fn(&Usage) -> f64| usages.each_ref().map(|all| median(all.iter().map(figure).collect()));
        let figures =
            [medians(|usage| usage.seconds), medians(|usage| usage.cpu_seconds), medians(|usage| usage.peak_mib)];
        let ratios = figures.map(|[plain, wrapped]| ratio(wrapped / plain));
        let nests = format!("{} of {}", coverage.optimized, coverage.seen);
        table.row(format!("{name} {version}"), figures[0].map(duration).into_iter().chain(ratios).chain([nests]));
        if name == "ripgrep" {
            others.push(compare_ripgreps(bench, &source)?);
        }
    }
    Ok([table].into_iter().chain(others).collect())
}

fn target(source: &Path, way: Way) -> PathBuf {
    source.join(format!("target/{way:?}"))
}

/// With an empty target folder and an empty cache.
fn build(bench: &Bench, source: &Path, way: Way) -> Result<(Usage, Coverage)> {
    progress::step(format!("Building {}: {way:?}", source.display()));
    let (target, cache, log) = (target(source, way), tempfile::tempdir()?, tempfile::NamedTempFile::new()?);
    if target.exists() {
        fs::remove_dir_all(&target)?;
    }
    let mut cargo = cargo(source);
    cargo.args(["build", "--release", "--offline", "--quiet"]).env("CARGO_TARGET_DIR", target);
    match way {
        Way::Plain => &mut cargo,
        Way::OneUnit => cargo.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1"),
        Way::Wrapped => cargo.env("RUSTC_WRAPPER", &bench.wrapper).env("POLY_CACHE_DIR", cache.path()),
    };
    let usage = cargo.env(records::LOG_VARIABLE, log.path()).measure()?;
    Ok((usage, Coverage::without_fallback(log.path())?))
}

fn compare_ripgreps(bench: &Bench, source: &Path) -> Result<Table> {
    const TURNS: usize = 15;
    build(bench, source, Way::OneUnit)?;
    let corpus = tempfile::NamedTempFile::new()?;
    fs::write(&corpus, fs::read(source.join("crates/core/flags/defs.rs"))?.repeat(200))?;

    let programs = [Way::OneUnit, Way::Wrapped].map(|way| target(source, way).join("release/rg"));
    let (mut best, mut answers) = ([f64::MAX; 2], [String::new(), String::new()]);
    for _ in 0..TURNS {
        for (side, program) in programs.iter().enumerate() {
            let start = Instant::now();
            answers[side] =
                Command::new(program).args(["--count-matches", r"\w+\s+\w+[(.]"]).arg(corpus.path()).read()?;
            best[side] = best[side].min(start.elapsed().as_secs_f64());
        }
    }
    ensure!(answers[0] == answers[1], "the two ripgreps disagree: {answers:?}");

    let mut table = Table::new("ripgrep", ["ripgrep", "rustc, one codegen unit", "polyrustc", "÷ rustc"]);
    let sizes = [fs::metadata(&programs[0])?.len(), fs::metadata(&programs[1])?.len()].map(|size| size as f64);
    let quotient = |[plain, wrapped]: [f64; 2]| [format!("{:.3}x", wrapped / plain)];
    table.row("Size", sizes.map(|size| format!("{:.2} MB", size / 1e6)).into_iter().chain(quotient(sizes)));
    table.row("Search", best.map(duration).into_iter().chain(quotient(best)));
    Ok(table)
}
