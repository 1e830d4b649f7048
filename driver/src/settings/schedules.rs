//! A folder of JSCoP files, each named `<crate>-<kind>.<nest>.jscop`.

use crate::invocation::Invocation;
use crate::record::Record;
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

pub const EXTENSION: &str = "jscop";

pub struct ScheduleFile {
    pub path: PathBuf,
    pub crate_name: String,
    /// That of the build it was exported from. A library's files govern its test build too.
    pub kind: String,
    /// The name by which the optimizer knows the file.
    pub key: String,
    pub text: String,
}

pub fn file_name(record: &Record, key: &str) -> String {
    format!("{}-{}.{key}", record.name, record.kind.name())
}

pub fn key(nest: &str) -> String {
    format!("{nest}.{EXTENSION}")
}

pub fn all(folder: &Path) -> Result<Vec<ScheduleFile>> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = entries.with_context(|| format!("cannot read the schedules in {}", folder.display()))?;
    // Editors leave hidden lock and backup files.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path: &PathBuf| path.extension().is_some_and(|extension| extension == EXTENSION) && !is_hidden(path));
    paths.sort();
    paths.into_iter().map(read).collect()
}

pub fn of_crate(folder: &Path, name: &str) -> Result<Vec<ScheduleFile>> {
    Ok(all(folder)?.into_iter().filter(|file| file.crate_name == name).collect())
}

fn read(path: PathBuf) -> Result<ScheduleFile> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let parts = name.split_once('.').and_then(|(unit, key)| Some((unit.split_once('-')?, key)));
    let ((crate_name, kind), key) = parts
        .with_context(|| format!("{} must keep the name that `cargo poly schedule export` gave it", path.display()))?;
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = text.trim_start_matches('\u{feff}').to_owned();
    Ok(ScheduleFile { crate_name: crate_name.into(), kind: kind.into(), key: key.into(), text, path })
}

/// Where a relative `POLY_SCHEDULES` starts. Cargo changes the folder for each crate, and leaves the shell's `PWD`.
pub(super) fn base_of_variable(invocation: &Invocation) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let shell = std::env::var_os("PWD").map(PathBuf::from);
    shell.filter(|shell| invocation.is_downloaded() || shell.starts_with(&here)).unwrap_or(here)
}
