//! LLVM's own polyhedral optimizer, run on the bitcode that rustc makes of a program.

use super::Bench;
use super::build::{Build, slug};
use super::race::{Contender, Sample};
use super::unchecked::{self, Sizes};
use crate::checkout::examples;
use crate::command::Run;
use crate::packages::{self, Package};
use crate::progress;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const CONFIGURATIONS: [&[&str]; 2] = [&[], &["-polly-vectorizer=stripmine", "-polly-invariant-load-hoisting"]];

/// Several builds, of which each case takes the fastest.
pub struct Polly {
    label: &'static str,
    builds: Vec<PollyBuild>,
    choices: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct PollyBuild {
    binary: PathBuf,
    /// How many of the program's functions Polly generated code in.
    transformed: usize,
}

impl Polly {
    pub fn on_same_source(bench: &Bench, program: &str) -> Result<Self> {
        Self::new(bench, "Polly", program, &[examples()])
    }

    pub fn on_unchecked_source(bench: &Bench, program: &str) -> Result<Self> {
        // Fixed sizes are the full ones.
        let sizes =
            [Sizes::Fixed, Sizes::RunTime].into_iter().filter(|sizes| *sizes == Sizes::RunTime || bench.size.is_none());
        let workspaces =
            sizes.map(|sizes| unchecked::copy(program, sizes, &bench.folder)).collect::<Result<Vec<_>>>()?;
        let polly = Self::new(bench, "Polly, no bounds checks", program, &workspaces)?;
        ensure!(
            polly.builds.iter().all(|build| build.transformed > 0),
            "Polly transformed nothing: is it part of opt-22?"
        );
        Ok(polly)
    }

    fn new(bench: &Bench, label: &'static str, program: &str, workspaces: &[PathBuf]) -> Result<Self> {
        packages::ensure(&[
            Package { name: "llvm-22", probe: &["opt-22", "--version"] },
            Package { name: "util-linux", probe: &["prlimit", "--version"] },
        ])?;
        progress::step(format!("Building {program} with {label}"));
        let choices = bench.folder.join("polly-choices").join(slug(&format!("{program} {label}")));
        fs::create_dir_all(&choices)?;
        let builds =
            workspaces.iter().map(|workspace| builds(bench, program, workspace)).collect::<Result<Vec<_>>>()?;
        Ok(Self { label, builds: builds.into_iter().flatten().collect(), choices })
    }

    pub fn note(&self) -> String {
        match self.builds.iter().map(|build| build.transformed).max() {
            Some(most @ 1..) => {
                let (label, count) = (self.label, self.builds.len());
                format!(
                    "{label}: each case takes the fastest of {count} builds, with up to {most} functions transformed."
                )
            }
            _ => format!("{}: no function is transformed, in either configuration.", self.label),
        }
    }

    /// The first run tries every build. The choice is kept, so that later runs need only time the winner.
    pub fn best_for(&self, case: &str) -> Result<Contender> {
        let contender =
            |at: usize| Contender { label: self.label.into(), binary: self.builds[at].binary.clone(), exact: false };
        if self.builds.iter().all(|build| build.transformed == 0) {
            return Ok(contender(0));
        }
        let file = self.choices.join(case);
        if let Some(chosen) = fs::read_to_string(&file).ok().and_then(|text| text.parse().ok()) {
            return Ok(contender(chosen));
        }
        let (mut chosen, mut best) = (0, 600.0);
        for at in 0..self.builds.len() {
            if let Some(seconds) = time_within(&contender(at), case, best as u64 + 2)?.filter(|seconds| *seconds < best)
            {
                (chosen, best) = (at, seconds);
            }
        }
        fs::write(file, chosen.to_string())?;
        Ok(contender(chosen))
    }
}

/// Nothing if the run fails, or needs more than `limit` seconds of CPU time.
fn time_within(contender: &Contender, case: &str, limit: u64) -> Result<Option<f64>> {
    let output = tempfile::NamedTempFile::new()?;
    let mut command = Command::new("prlimit");
    command.arg(format!("--cpu={limit}")).arg(&contender.binary).arg(case).stdout(output.reopen()?);
    let Ok(usage) = command.measure() else { return Ok(None) };
    // On a busy machine the CPU time is nearer the truth, and a choice lasts.
    Ok(Some(Sample::parse(&fs::read_to_string(output)?)?.seconds.min(usage.cpu_seconds)))
}

/// Links the program as rustc did, with Polly's object in the place of rustc's.
fn builds(bench: &Bench, program: &str, workspace: &Path) -> Result<Vec<PollyBuild>> {
    let target = bench.folder.join("polly").join(workspace.file_name().context("a workspace has a name")?);
    let known = target.join(format!("{program}.json"));
    let mut cargo = bench.cargo(Build::Baseline, workspace, &target);
    cargo.args(["rustc", "--quiet", "--release", "--package", program, "--bin", program]);
    let link_command = cargo.args(["--", "-Csave-temps", "--print=link-args"]).read()?;
    // Cargo prints nothing when the program is fresh.
    if link_command.is_empty() {
        let text =
            fs::read(&known).with_context(|| format!("an earlier build was cut short; delete {}", target.display()))?;
        return Ok(serde_json::from_slice(&text)?);
    }
    _ = fs::remove_file(&known);
    let link = shlex::split(&link_command).context("cannot understand rustc's link command")?;
    let object = link.iter().find(|word| word.ends_with("-cgu.0.rcgu.o")).context("rustc linked no object")?;
    let output = link.iter().skip_while(|word| *word != "-o").nth(1).context("rustc named no output")?;
    let mut builds = Vec::new();
    for (at, flags) in CONFIGURATIONS.iter().enumerate() {
        let binary = target.join(format!("{program}-{at}"));
        let (ir, bitcode) = (binary.with_extension("ll"), Path::new(object).with_extension("no-opt.bc"));
        Command::new("opt-22").args(["-O3", "-polly", "-S"]).args(*flags).arg(bitcode).arg("-o").arg(&ir).read()?;
        Command::new("llc-22")
            .args(["-O3", "-relocation-model=pic", "-filetype=obj"])
            .arg(&ir)
            .args(["-o", object])
            .read()?;
        // The command starts with the variables that it needs.
        Command::new("env").args(&link).current_dir(workspace).read()?;
        fs::copy(output, &binary)?;
        let ir = fs::read_to_string(ir)?;
        let is_own = |function: &&str| function.lines().next().is_some_and(|head| head.contains(program));
        let transformed = ir.split("\ndefine ").filter(is_own).filter(|function| function.contains("\npolly.")).count();
        builds.push(PollyBuild { binary, transformed });
    }
    fs::write(known, serde_json::to_vec(&builds)?)?;
    Ok(builds)
}
