//! Our own programs, which are installed side by side.

use anyhow::{Context, Result};
use object::{Object, ReadCache};
use polyrustc_cache::{Digest, KeyBuilder};
use std::fs::File;
use std::path::{Path, PathBuf};

pub const WRAPPER: &str = "polyrustc";
pub const CODEGEN: &str = "polyrustc-codegen";

pub fn program(name: &str) -> PathBuf {
    std::env::current_exe().unwrap_or_default().with_file_name(name)
}

/// Differs between any two builds of the tool that differ, and is the same wherever one is installed.
pub fn build_id() -> Digest {
    // A program that is missing makes no output, so it needs no identity.
    let ids = [WRAPPER, CODEGEN].map(|name| identity(&program(name)).ok());
    KeyBuilder::new("build").value(&ids).finish()
}

/// The hash that the linker left in a program or library, or failing that our own.
pub fn identity(path: &Path) -> Result<Digest> {
    let open = || File::open(path).with_context(|| format!("cannot read {}", path.display()));
    let reader = ReadCache::new(open()?);
    Ok(match object::File::parse(&reader)?.build_id()? {
        Some(id) => Digest::of(id),
        None => Digest::of_reader(open()?)?,
    })
}
