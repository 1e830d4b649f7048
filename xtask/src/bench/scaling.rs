//! Compile time on code that is far larger than usual, which must grow in proportion or meet a budget.

use super::Bench;
use crate::command::{Run, Usage};
use crate::progress;
use crate::records::{self, Coverage};
use crate::table::{Table, duration};
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;

pub fn table(bench: &Bench) -> Result<Table> {
    let mut table = Table::new("scaling", ["Crate", "rustc", "polyrustc", "Nests optimized"]);
    let cases = [
        ("100 kernels", kernels(100)),
        ("1,000 kernels", kernels(1000)),
        ("A nest 12 deep", deep_nest(12)),
        ("A nest of 500 statements", long_nest(500)),
    ];
    for (name, source) in cases.into_iter().filter(|(name, _)| bench.selects(name)) {
        progress::step(format!("Compiling: {name}"));
        let folder = tempfile::tempdir()?;
        let log = folder.path().join("log");
        fs::write(folder.path().join("lib.rs"), source)?;
        let compile = |wrapper: &Path| {
            let mut rustc = Command::new(wrapper);
            rustc.args(["rustc", "-O", "--edition=2024", "--crate-type=rlib", "-Cembed-bitcode=no", "lib.rs"]);
            rustc.env("POLY_CACHE", "off").env(records::LOG_VARIABLE, &log).current_dir(&folder).measure()
        };
        let usages = [compile("env".as_ref())?, compile(&bench.wrapper)?];
        let coverage = Coverage::without_fallback(&log)?;
        let cell = |usage: Usage| format!("{}, {:.0} MiB", duration(usage.seconds), usage.peak_mib);
        table.row(name, usages.map(cell).into_iter().chain([format!("{} of {}", coverage.optimized, coverage.seen)]));
    }
    Ok(table)
}

fn function(name: &str, indices: &[String], body: &str) -> String {
    let loops: String = indices.iter().map(|index| format!("for {index} in 0..n {{ ")).collect();
    let ends = "}".repeat(indices.len());
    format!("#[inline(never)] pub fn {name}(c: &mut [f64], a: &[f64], b: &[f64], n: usize) {{ {loops}{body}{ends} }}\n")
}

/// No two are the same, so that none is merged with another.
fn kernels(count: usize) -> String {
    let kernel = |number: usize| {
        let (indices, body) = match number % 3 {
            0 => ("ijk", format!("c[i * n + j] += {number}.5 * a[i * n + k] * b[k * n + j];")),
            1 => ("ji", format!("c[j] += {number}.5 * a[i * n + j] * b[i];")),
            _ => ("ij", format!("c[i * n + j] = {number}.5 * a[j * n + i] + b[j];")),
        };
        function(&format!("kernel_{number}"), &indices.chars().map(String::from).collect::<Vec<_>>(), &body)
    };
    (0..count).map(kernel).collect()
}

/// A contraction of two tensors over a third of the indices.
fn deep_nest(depth: usize) -> String {
    let indices: Vec<_> = (0..depth).map(|level| format!("i{level}")).collect();
    let thirds: Vec<_> = indices.chunks(depth / 3).collect();
    let flat = |a: usize, b: usize| {
        [thirds[a], thirds[b]]
            .concat()
            .into_iter()
            .reduce(|outer, index| format!("({outer}) * n + {index}"))
            .unwrap_or_default()
    };
    function("deep", &indices, &format!("c[{}] += a[{}] * b[{}];", flat(0, 1), flat(0, 2), flat(2, 1)))
}

/// Each statement reads what the one before it wrote.
fn long_nest(statements: usize) -> String {
    let statement = |at: usize| format!("c[{} * n + j] += c[{at} * n + j] * a[i * n + j] + b[{at}];\n", at + 1);
    function("long", &["j".into(), "i".into()], &(0..statements).map(statement).collect::<String>())
}
