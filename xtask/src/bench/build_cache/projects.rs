//! The projects that are built.

use super::wrappers::Wrapper;
use crate::checkout::{root, work_folder};
use crate::command::{Run, Usage, cargo};
use crate::published;
use anyhow::Result;
use std::fs;
use std::process::Command;
use tempfile::TempDir;

pub const RIPGREP_VERSION: &str = "15.2.0";

#[derive(Clone, Copy)]
pub enum Project {
    Ripgrep,
    Service,
}

/// A copy at a path that no cache has seen, outside our workspace.
pub struct Checkout {
    folder: TempDir,
    program: &'static str,
}

impl Project {
    pub const ALL: [Self; 2] = [Self::Ripgrep, Self::Service];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ripgrep => "ripgrep",
            Self::Service => "service",
        }
    }

    pub fn check_out(self) -> Result<Checkout> {
        let (source, program) = match self {
            Self::Ripgrep => (published::unpack("ripgrep", RIPGREP_VERSION, &work_folder("bench")?)?, "rg"),
            Self::Service => (root().join("xtask/service"), "service"),
        };
        let folder = TempDir::with_prefix("poly-bench-")?;
        Command::new("cp").arg("-R").arg(source.join(".")).arg(folder.path()).run()?;
        cargo(folder.path()).args(["fetch", "--locked"]).read()?;
        Ok(Checkout { folder, program })
    }
}

impl Checkout {
    /// From an empty target folder. The program must then run.
    pub fn build(&self, wrapper: Option<&Wrapper>) -> Result<Usage> {
        let target = self.folder.path().join("target");
        if target.exists() {
            fs::remove_dir_all(&target)?;
        }
        let mut command = cargo(self.folder.path());
        command.args(["build", "--release", "--frozen", "--quiet"]).env("CARGO_TARGET_DIR", &target);
        if let Some(wrapper) = wrapper {
            wrapper.configure(&mut command).env("RUSTC_WRAPPER", &wrapper.program);
        }
        let usage = command.measure()?;
        Command::new(target.join("release").join(self.program)).arg("--version").read()?;
        Ok(usage)
    }

    pub fn build_scripts_run(&self) -> Result<usize> {
        let units = fs::read_dir(self.folder.path().join("target/release/build"))?.flatten();
        Ok(units.filter(|unit| unit.path().join("output").exists()).count())
    }
}
