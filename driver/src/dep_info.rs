//! Tells cargo, through rustc's `.d` file, what else should make it rebuild a crate.

use crate::installation::{self, CODEGEN, WRAPPER};
use crate::settings::Sources;
use anyhow::{Context, Result};
use std::fs;
use std::io::Write;
use std::path::Path;

pub fn add_sources(path: &Path, sources: &Sources) -> Result<()> {
    // With `--emit=dep-info=-` there is no file.
    let Ok(rules) = fs::read_to_string(path) else { return Ok(()) };
    let programs = [WRAPPER, CODEGEN].map(installation::program);
    // Cargo rebuilds on every run for a file that is missing.
    let files = sources.files.iter().chain(&programs).filter(|file| file.exists()).filter_map(|file| file.to_str());
    let files: Vec<_> = files.map(|file| file.replace(' ', "\\ ")).collect();

    // Cargo reads the first rule only. Make wants an empty rule for each file, in case it goes away.
    let (first, rest) = rules.split_once('\n').unwrap_or((&rules, ""));
    let mut text = format!("{first} {}\n{rest}\n", files.join(" "));
    text.extend(files.iter().map(|file| format!("{file}:\n")));
    text.extend(sources.variables.iter().map(|name| env_dep(name)));
    // The text only grew, and truncating a file makes ext4 write it out at once.
    let written = fs::File::options().write(true).open(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// The line that records a variable's present value.
pub fn env_dep(name: &str) -> String {
    match std::env::var(name) {
        Ok(value) => {
            format!("# env-dep:{name}={}\n", value.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r"))
        }
        Err(_) => format!("# env-dep:{name}\n"),
    }
}

/// Drops the rule for the target with this file name.
pub fn remove_rule(path: &Path, target: &str) -> Result<()> {
    let Ok(rules) = fs::read_to_string(path) else { return Ok(()) };
    let kept: String = rules.split_inclusive("\n\n").filter(|rule| !rule.contains(&format!("/{target}: "))).collect();
    fs::write(path, kept).with_context(|| format!("cannot write {}", path.display()))
}
