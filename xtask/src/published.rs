//! Other people's crates, as published on crates.io.

use crate::command::{Run, cargo};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Gives `folder/NAME-VERSION`, a workspace of its own. A copy that is already there is kept.
pub fn unpack(name: &str, version: &str, folder: &Path) -> Result<PathBuf> {
    let package = format!("{name}-{version}");
    let destination = folder.join(&package);
    if destination.exists() {
        return Ok(destination);
    }
    let staging = tempfile::tempdir_in(folder)?;
    // This downloads the crate and unpacks it in cargo's home.
    cargo(&std::env::temp_dir()).args(["info", &format!("{name}@{version}")]).read()?;
    let home = std::env::var_os("CARGO_HOME").context("run this through `cargo xtask`, which sets CARGO_HOME")?;
    let mut copies =
        fs::read_dir(Path::new(&home).join("registry/src"))?.flatten().map(|registry| registry.path().join(&package));
    let source = copies.find(|copy| copy.exists()).with_context(|| format!("cargo did not unpack {package}"))?;
    Command::new("cp").arg("-R").arg(source).arg(staging.path()).run()?;
    let manifest = staging.path().join(&package).join("Cargo.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)? + "\n[workspace]\n")?;
    fs::rename(staging.path().join(&package), &destination)?;
    Ok(destination)
}
