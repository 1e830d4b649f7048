//! Runs other people's test suites with and without the wrapper, and compares the outcome of every test.

use crate::checkout::{self, Tool};
use crate::command::{Run, cargo};
use crate::records::{self, Coverage};
use crate::table::{Table, duration};
use crate::{machine, manual, packages, progress, published};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A crate, its version, and what `cargo test` is told beyond its defaults.
type Suite = (&'static str, &'static str, &'static [&'static str]);

const SUITES: [Suite; 15] = [
    ("strsim", "0.11.1", &["--tests"]),
    ("matrixmultiply", "0.3.11", &["--tests"]),
    ("kodama", "0.3.0", &["--tests"]),
    ("resize", "0.8.9", &["--tests", "--no-default-features", "--features=std"]),
    ("miniz_oxide", "0.9.1", &["--tests"]),
    ("rustdct", "0.7.1", &["--tests"]),
    ("num-bigint", "0.5.1", &["--tests"]),
    ("rustfft", "6.4.1", &["--tests"]),
    ("regex", "1.13.2", &["--tests"]),
    ("serde_json", "1.0.158", &["--tests"]),
    ("ripgrep", "15.2.0", &["--tests"]),
    ("image", "0.25.10", &["--lib", "--no-default-features", "--features=bmp,gif,jpeg,png,tiff,webp"]),
    ("rulinalg", "0.4.2", &["--tests"]),
    ("ndarray", "0.17.2", &["--tests", "--features=approx"]),
    ("nalgebra", "0.35.0", &["--tests", "--features=arbitrary,compare,debug,proptest-support,rand"]),
];

/// Files that a crate's tests include, and that it does not publish. An empty one stands in for each.
const UNPUBLISHED: [(&str, &str); 2] = [("regex", "tests/fuzz.rs"), ("image", "tests/images/jpg/portrait_2.jpg")];

#[derive(clap::Args)]
pub struct Options {
    /// The crates to test [default: all of the list]. `polyrustc` stands for this checkout
    crates: Vec<String>,
    /// The values of POLY_OPTIMIZE to try
    #[arg(long, value_delimiter = ',', default_values = ["on", "force"], value_parser = ["on", "force", "off"])]
    optimize: Vec<String>,
    /// Write the table into the docs
    #[arg(long, conflicts_with = "crates")]
    record: bool,
    #[command(flatten)]
    tool: Tool,
}

#[derive(Serialize, Deserialize)]
struct Outcome {
    /// CPU time, which hardly depends on what else the machine does.
    build_seconds: f64,
    /// Each test with its verdict, and each test program that crashed.
    verdicts: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let own: Suite = ("polyrustc", env!("CARGO_PKG_VERSION"), &["--tests", "--workspace"]);
    let named = |name: &String| {
        let known = SUITES.iter().chain([&own]).find(|suite| suite.0 == name).copied();
        known.with_context(|| format!("`{name}` is none of {}", SUITES.map(|suite| suite.0).join(", ")))
    };
    let suites = if options.crates.is_empty() {
        SUITES.to_vec()
    } else {
        options.crates.iter().map(named).collect::<Result<_>>()?
    };
    if suites.contains(&own) {
        packages::ensure(packages::TO_BUILD)?;
        packages::ensure(packages::TO_TEST)?;
    }
    let (wrapper, folder) = (options.tool.wrapper()?, checkout::work_folder("ecosystem")?);

    let header = ["Crate", "Tests passed", "Build, CPU time"].map(String::from).into_iter();
    let columns = |mode| [format!("`{mode}`: build"), format!("`{mode}`: nests optimized")];
    let mut table = Table::new("ecosystem", header.chain(options.optimize.iter().flat_map(columns)));
    let mut totals: Vec<_> = options.optimize.iter().map(|_| Coverage::default()).collect();
    let (mut problems, mut passed_through) = (Vec::new(), BTreeSet::new());
    for suite @ (name, version, arguments) in suites {
        let source = if suite == own { checkout::root().into() } else { published::unpack(name, version, &folder)? };
        for file in UNPUBLISHED.iter().filter(|(owner, _)| *owner == name).map(|(_, file)| source.join(file)) {
            fs::create_dir_all(file.parent().expect("a file in the crate"))?;
            fs::write(file, "")?;
        }
        let trial = Trial { source, arguments, folder: folder.clone(), label: format!("{name}-{version}") };
        let plain = trial.plain(suite != own)?;
        let passed = plain.verdicts.iter().filter(|verdict| verdict.ends_with(" ok")).count();
        ensure!(passed > 0, "no test of {name} passes, even with plain rustc");
        let failed: Vec<_> = plain.verdicts.iter().filter(|verdict| verdict.ends_with(" FAILED")).collect();
        ensure!(suite != own || failed.is_empty(), "our own tests fail, even with plain rustc: {failed:?}");
        let mut cells = vec![passed.to_string(), duration(plain.build_seconds)];
        for (mode, total) in options.optimize.iter().zip(&mut totals) {
            let (outcome, records) = trial.wrapped(&wrapper, mode)?;
            let mut found: Vec<_> = match &outcome {
                Ok(outcome) => differences(&plain.verdicts, &outcome.verdicts),
                Err(error) => vec![format!("{error:#}")],
            };
            let mut coverage = Coverage::default();
            for record in records {
                coverage.add(&record.nests);
                total.add(&record.nests);
                found.extend(record.fallback.map(|cause| format!("`{}` fell back: {cause}", record.name)));
                passed_through.extend(record.passed_through);
            }
            let build = outcome
                .map_or("failed".into(), |outcome| format!("{:.2}x", outcome.build_seconds / plain.build_seconds));
            cells.extend([build, format!("{} of {}", coverage.optimized, coverage.seen)]);
            problems.extend(
                found
                    .iter()
                    .map(|what| format!("{name}, POLY_OPTIMIZE={mode}: {what}"))
                    .inspect(|line| eprintln!("{line}")),
            );
        }
        table.row(format!("{name} {version}"), cells);
    }
    for (mode, total) in options.optimize.iter().zip(&totals) {
        table.notes.push(format!("With `{mode}` the commonest refusals are: {}.", total.commonest_refusals(6)));
    }
    table.notes.push(machine::description()?);
    println!("{table}");
    passed_through.iter().for_each(|reason| println!("Left to plain rustc: {reason}"));
    ensure!(problems.is_empty(), "{} differences and fallbacks:\n{}", problems.len(), problems.join("\n"));
    println!("Every test ended as with plain rustc, and no crate fell back.");
    if options.record { manual::record(&table) } else { Ok(()) }
}

fn differences(plain: &[String], wrapped: &[String]) -> Vec<String> {
    let only = |side: &str, these: &[String], those: &[String]| {
        let count = |verdicts: &[String], verdict: &String| verdicts.iter().filter(|other| *other == verdict).count();
        let extra = these.iter().filter(|verdict| count(these, verdict) > count(those, verdict));
        extra.take(10).map(|verdict| format!("only {side}: {verdict}")).collect::<Vec<_>>()
    };
    [only("with the wrapper", wrapped, plain), only("with plain rustc", plain, wrapped)].concat()
}

struct Trial {
    source: PathBuf,
    arguments: &'static [&'static str],
    folder: PathBuf,
    label: String,
}

impl Trial {
    /// A published crate's outcome changes only with the toolchain, so it can be kept.
    fn plain(&self, keep: bool) -> Result<Outcome> {
        let toolchain = Command::new("rustc").arg("--version").read()?;
        let file = self.folder.join(format!("{} {} {}.json", self.label, self.arguments.join(" "), toolchain.trim()));
        if keep && file.exists() {
            return Ok(serde_json::from_slice(&fs::read(file)?)?);
        }
        progress::step(format!("Testing {} with plain rustc", self.label));
        let outcome = self.test("plain", |_| {})?;
        fs::write(file, serde_json::to_vec(&outcome)?)?;
        Ok(outcome)
    }

    fn wrapped(&self, wrapper: &Path, mode: &str) -> Result<(Result<Outcome>, Vec<records::Record>)> {
        progress::step(format!("Testing {} with POLY_OPTIMIZE={mode}", self.label));
        let log = self.folder.join(format!("{}.{mode}.jsonl", self.label));
        fs::write(&log, "")?;
        let outcome = self.test(mode, |cargo| {
            cargo
                .env("RUSTC_WRAPPER", wrapper)
                .env("POLY_OPTIMIZE", mode)
                .env("POLY_CACHE", "off")
                .env(records::LOG_VARIABLE, &log);
        });
        Ok((outcome, records::read(&log)?))
    }

    /// Builds from nothing. What the tests print is left in a file named after the crate and the mode.
    fn test(&self, mode: &str, configure: impl Fn(&mut Command)) -> Result<Outcome> {
        let target = tempfile::tempdir_in(&self.folder)?;
        let cargo_test = || {
            let mut cargo = cargo(&self.source);
            configure(cargo.env("CARGO_TARGET_DIR", target.path()).args(["test", "--release"]).args(self.arguments));
            cargo
        };
        cargo(&self.source).arg("fetch").read()?;
        let path = self.folder.join(format!("{}.{mode}.txt", self.label));
        let output = fs::File::create(&path)?;
        let built = cargo_test().arg("--no-run").stderr(output.try_clone()?).measure();
        let build_seconds = built.with_context(|| format!("the build failed; see {}", path.display()))?.cpu_seconds;
        // Some tests fail under any compiler, because their data is not published.
        cargo_test().arg("--no-fail-fast").stdout(output.try_clone()?).stderr(output).status()?;
        let printed = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        let verdict = |line: &str| match line.split_once("(signal: ") {
            Some((_, signal)) => Some(format!("a test program ended with signal {signal}")),
            None => (line.starts_with("test ") && line.contains(" ... ")).then(|| line.to_owned()),
        };
        Ok(Outcome { build_seconds, verdicts: printed.lines().filter_map(verdict).collect() })
    }
}
