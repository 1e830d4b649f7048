//! Where things are in the checkout, and the tool built from it.

use crate::command::{Run, cargo};
use crate::{packages, progress};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

pub fn examples() -> PathBuf {
    root().join("examples")
}

pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// A folder under `target` that lasts between runs.
pub fn work_folder(name: impl AsRef<Path>) -> Result<PathBuf> {
    let folder = target().join(name);
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

#[derive(clap::Args)]
pub struct Tool {
    /// Use this polyrustc instead of building the checkout's
    #[arg(long, value_name = "PATH")]
    wrapper: Option<PathBuf>,
}

impl Tool {
    /// The absolute path of `polyrustc`.
    pub fn wrapper(&self) -> Result<PathBuf> {
        if let Some(path) = &self.wrapper {
            return path.canonicalize().with_context(|| format!("cannot find {}", path.display()));
        }
        packages::ensure(packages::TO_BUILD)?;
        progress::step("Building polyrustc");
        cargo(root()).args(["build", "--release"]).run()?;
        Ok(target().join("release/polyrustc"))
    }
}
