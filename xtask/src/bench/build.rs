//! The example programs, built with and without the wrapper.

use super::Bench;
use super::race::Contender;
use crate::checkout::examples;
use crate::command::{Run, Usage, cargo};
use crate::progress;
use crate::records::{self, Coverage};
use anyhow::Result;
use std::path::Path;
use std::process::Command;

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    /// rustc at its best.
    Baseline,
    Native,
    /// No `target-cpu`, as most users build.
    Portable,
    /// `Baseline` and `Native` with their loops at the start of a cache line. Where a short loop happens to lie can
    /// otherwise change its time by a third.
    AlignedBaseline,
    Aligned,
    /// Native, with one variable set.
    With(&'static str, &'static str),
}

pub const FAST_FLOAT: Build = Build::With("POLY_FLOAT", "fast");
pub const THREADS: Build = Build::With("POLY_PARALLEL", "on");

impl Build {
    pub fn label(self) -> String {
        match self {
            Self::Baseline => "rustc".into(),
            Self::Native => "polyrustc".into(),
            Self::Portable => "polyrustc, portable".into(),
            Self::AlignedBaseline => "rustc, aligned".into(),
            Self::Aligned => "polyrustc, aligned".into(),
            Self::With(name, value) => format!("`{name}={value}`"),
        }
    }

    pub fn rustflags(self) -> Vec<&'static str> {
        const ALIGNED: [&str; 3] = [
            "-Cllvm-args=-align-all-functions=6",
            "-Cllvm-args=-align-all-nofallthru-blocks=6",
            "-Cllvm-args=-x86-experimental-pref-innermost-loop-alignment=6",
        ];
        match self {
            Self::Baseline => vec!["-Ctarget-cpu=native", "-Ccodegen-units=1"],
            Self::Portable => Vec::new(),
            Self::Native | Self::With(..) => vec!["-Ctarget-cpu=native"],
            Self::AlignedBaseline => [Self::Baseline.rustflags(), ALIGNED.into()].concat(),
            Self::Aligned => [Self::Native.rustflags(), ALIGNED.into()].concat(),
        }
    }
}

/// A label as a file name.
pub fn slug(label: &str) -> String {
    label
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

impl Bench {
    pub(super) fn cargo(&self, build: Build, workspace: &Path, target: &Path) -> Command {
        let mut cargo = cargo(workspace);
        cargo.env("CARGO_TARGET_DIR", target).env("CARGO_ENCODED_RUSTFLAGS", build.rustflags().join("\x1f"));
        if !matches!(build, Build::Baseline | Build::AlignedBaseline) {
            // Cargo keeps these builds, and compile times must be real.
            cargo.env("RUSTC_WRAPPER", &self.wrapper).env("POLY_CACHE", "off");
        }
        if let Build::With(name, value) = build {
            cargo.env(name, value);
        }
        cargo
    }

    fn cargo_on(&self, build: Build, verb: &str, program: &str) -> Command {
        let mut cargo = self.cargo(build, &examples(), &self.folder.join(slug(&build.label())));
        cargo.args([verb, "--quiet", "--locked", "--release", "--package", program]);
        cargo
    }

    pub(super) fn build(&self, build: Build, program: &str) -> Result<Contender> {
        progress::step(format!("Building {program} with {}", build.label()));
        // Cargo would not notice that `--wrapper` names another tool than last time.
        self.rebuild(build, program)?;
        Ok(self.built(build, program))
    }

    pub(super) fn built(&self, build: Build, program: &str) -> Contender {
        let binary = self.folder.join(slug(&build.label())).join("release").join(program);
        Contender { label: build.label(), binary, exact: build != FAST_FLOAT }
    }

    /// Compiles the program's own package afresh, and any dependencies that are not built yet.
    pub(super) fn rebuild(&self, build: Build, program: &str) -> Result<(Usage, Coverage)> {
        self.cargo_on(build, "clean", program).run()?;
        let log = tempfile::NamedTempFile::new()?;
        let usage = self.cargo_on(build, "build", program).env(records::LOG_VARIABLE, log.path()).measure()?;
        Ok((usage, Coverage::without_fallback(log.path())?))
    }
}
