//! Which archives rustc will write.

use crate::invocation::Invocation;
use crate::process::output_of;
use anyhow::Result;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Outputs {
    pub rlib: Option<PathBuf>,
    pub staticlib: Option<PathBuf>,
    /// Nothing is linked or bundled, so cargo may start dependants before we finish.
    pub only_rlib: bool,
}

impl Outputs {
    /// `None` when a chosen output name would have to serve several files.
    pub fn of(invocation: &Invocation, scratch: &Path) -> Result<Option<Self>> {
        let names = default_names(invocation, scratch)?;
        let emits = invocation.emits();
        let link_path = emits.iter().find(|(kind, _)| *kind == "link").and_then(|(_, path)| *path);
        let chosen = link_path.map(PathBuf::from).or(invocation.value("o").map(PathBuf::from));
        let find = |ending| {
            let name = names.iter().find(|name| name.starts_with("lib") && name.ends_with(ending))?;
            Some(chosen.clone().unwrap_or_else(|| invocation.out_dir().join(name)))
        };
        let (rlib, staticlib) = (find(".rlib"), find(".a"));
        let is_ambiguous = chosen.is_some() && (names.len() > 1 || (link_path.is_none() && emits.len() > 1));
        let is_lost = is_ambiguous || chosen.as_ref().is_some_and(|path| path.as_os_str() == "-");
        let outputs = Self { only_rlib: rlib.is_some() && names.len() == 1, rlib, staticlib };
        Ok(Some(outputs).filter(|outputs| !is_lost || outputs.archives().next().is_none()))
    }

    pub fn archives(&self) -> impl Iterator<Item = &PathBuf> {
        self.rlib.iter().chain(&self.staticlib)
    }
}

/// One for each crate type. Only those of archives need to be exact.
fn default_names(invocation: &Invocation, scratch: &Path) -> Result<Vec<String>> {
    let types = invocation.crate_types();
    if types == ["bin"] || (!types.is_empty() && invocation.value("crate-name").is_some()) {
        let name = |kind| format!("lib{}.{}", invocation.file_stem(), if kind == "staticlib" { "a" } else { kind });
        return Ok(types.into_iter().map(name).collect());
    }
    // The source's attributes decide.
    let mut flags = invocation.flags.clone();
    flags.retain(|flag| !["o", "emit", "print", "json", "error-format"].contains(&flag.name));
    let names = output_of(invocation.command_with(&flags, scratch)?.arg("--print=file-names"))?;
    Ok(names.lines().map(String::from).collect())
}
