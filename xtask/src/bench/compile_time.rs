//! What optimizing costs at build time.

use super::Bench;
use super::build::Build;
use crate::checkout::examples;
use crate::command::Run;
use crate::progress;
use crate::table::{Table, duration};
use anyhow::{Context, Result};
use std::fs;
use std::process::Command;

const BUILDS: [Build; 3] = [Build::Baseline, Build::Native, Build::Portable];

pub fn tables(bench: &Bench) -> Result<Vec<Table>> {
    let mut table = Table::new("compile-time", ["Source".into()].into_iter().chain(BUILDS.map(Build::label)));
    for program in ["polybench", "idioms", "fields"].into_iter().filter(|program| bench.selects(program)) {
        let mut cells = Vec::new();
        for build in BUILDS {
            // The first build includes the dependencies.
            bench.build(build, program)?;
            let (usage, _) = bench.rebuild(build, program)?;
            cells.push(format!("{}, {:.0} MiB", duration(usage.seconds), usage.peak_mib));
        }
        table.row(format!("`{program}`"), cells);
    }

    let kernels = kernels(bench)?;
    let bar = progress::bar("Compiling each kernel alone", kernels.len() * BUILDS.len());
    let mut columns = Vec::new();
    for build in BUILDS {
        let timed =
            kernels.iter().inspect(|_| bar.inc(1)).map(|(name, source)| Ok((compile(bench, build, source)?, name)));
        let mut times = timed.collect::<Result<Vec<_>>>()?;
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        columns.push(times);
    }
    if let Some(last) = kernels.len().checked_sub(1) {
        table.row("One PolyBench kernel, median", columns.iter().map(|times| duration(times[kernels.len() / 2].0)));
        table.row(
            "One PolyBench kernel, slowest",
            columns.iter().map(|times| format!("{} ({})", duration(times[last].0), times[last].1)),
        );
    }
    Ok(vec![table])
}

/// The name and source of each kernel.
fn kernels(bench: &Bench) -> Result<Vec<(String, String)>> {
    let mut kernels = Vec::new();
    for file in fs::read_dir(examples().join("polybench/src/kernels"))? {
        for rest in fs::read_to_string(file?.path())?.split("\npub fn ").skip(1) {
            let ((name, _), (function, _)) =
                rest.split_once('(').zip(rest.split_once("\n}\n")).context("a kernel has no end")?;
            kernels.push((name.to_owned(), format!("#[inline(never)]\npub fn {function}\n}}\n")));
        }
    }
    kernels.retain(|(name, _)| bench.selects(name));
    Ok(kernels)
}

fn compile(bench: &Bench, build: Build, source: &str) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("kernel.rs"), source)?;
    let mut rustc = Command::new(if build == Build::Baseline { "env".as_ref() } else { bench.wrapper.as_path() });
    rustc.args(["rustc", "--edition=2024", "--crate-type=rlib", "-Copt-level=3", "-Cembed-bitcode=no", "kernel.rs"]);
    Ok(rustc.args(build.rustflags()).env("POLY_CACHE", "off").current_dir(&folder).measure()?.seconds)
}
