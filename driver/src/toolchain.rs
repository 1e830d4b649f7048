//! The LLVM that a rustc loads. No other can safely read its bitcode.

use crate::installation::{self, CODEGEN};
use crate::process::output_of;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

const LLVM_MAJORS: RangeInclusive<u32> = 22..=22;
pub const SUPPORTED_RUST: &str = "1.95 to 1.97";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Llvm {
    pub library: PathBuf,
    pub version: String,
    /// The compiler's own `-vV`. Rust patches its LLVM, so LLVM's version alone does not identify it.
    pub rustc_version: String,
}

impl Llvm {
    /// Finds the library, and checks that our back end starts with it. `rustc` gives the command without arguments.
    pub fn of(rustc: impl Fn() -> Command) -> Result<Self> {
        let rustc_version = output_of(rustc().arg("-vV"))?;
        let version = rustc_version.lines().find_map(|line| line.strip_prefix("LLVM version: "));
        let version = version.context("this rustc does not use LLVM")?.to_owned();
        let major = version.split('.').next().and_then(|major| major.parse().ok());
        ensure!(
            major.is_some_and(|major| LLVM_MAJORS.contains(&major)),
            "this rustc has LLVM {version}, and polyrustc supports Rust {SUPPORTED_RUST}"
        );

        let sysroot = output_of(rustc().arg("--print=sysroot"))?;
        let llvm =
            Self { library: loaded_by(&Path::new(sysroot.trim_end()).join("bin/rustc"))?, version, rustc_version };
        let loaded = output_of(llvm.codegen_command().arg("--llvm-version"))?;
        ensure!(llvm.version.starts_with(loaded.trim()), "rustc has LLVM {}, but {loaded} was loaded", llvm.version);
        Ok(llvm)
    }

    /// `LD_PRELOAD` cannot hold a path with a space, so it gets the name and the search path gets the folder.
    pub fn codegen_command(&self) -> Command {
        let mut command = Command::new(installation::program(CODEGEN));
        let mut folders = self.library.parent().unwrap_or(Path::new("")).as_os_str().to_owned();
        if let Some(others) = std::env::var_os("LD_LIBRARY_PATH").filter(|others| !others.is_empty()) {
            folders.extend([":".as_ref(), others.as_os_str()]);
        }
        command.env("LD_PRELOAD", self.library.file_name().unwrap_or_default()).env("LD_LIBRARY_PATH", folders);
        // The process is short-lived, and memory that it gave back would only be cleared again.
        command.env("MIMALLOC_PURGE_DELAY", "-1");
        command
    }
}

/// Asks the dynamic loader, as `ldd` does.
fn loaded_by(rustc: &Path) -> Result<PathBuf> {
    let listing = output_of(Command::new(rustc).env("LD_TRACE_LOADED_OBJECTS", "1"))?;
    let libraries = listing.lines().filter_map(|line| line.trim().split_once(" => "));
    let mut paths =
        libraries.filter(|(name, _)| name.starts_with("libLLVM")).filter_map(|(_, at)| at.rsplit_once(" ("));
    let (path, _) = paths.next().with_context(|| format!("{} loads no shared LLVM library", rustc.display()))?;
    Ok(path.into())
}
