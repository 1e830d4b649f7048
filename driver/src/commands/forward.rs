//! `cargo poly build|run|test|bench`: that cargo command with the wrapper on, and one line on what came of it.

use super::shell::{self, counted};
use crate::installation::{self, WRAPPER};
use crate::process::{cannot_run, exit_code};
use crate::record::{LOG_VARIABLE, LogEntry, Source};
use crate::settings::variable;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::sync::Arc;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    /// Passed to cargo as they are
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// The cargo that started us, with the wrapper on.
pub fn cargo() -> Result<Command> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.env("RUSTC_WRAPPER", installation::program(WRAPPER));
    // The wrapper runs in other folders.
    let schedules = variable("schedules");
    if let Some(folder) = std::env::var_os(&schedules).filter(|folder| !folder.is_empty()) {
        cargo.env(schedules, std::path::absolute(folder)?);
    }
    Ok(cargo)
}

pub fn run(words: &[OsString]) -> Result<ExitCode> {
    let log = tempfile::NamedTempFile::new()?;
    // Ctrl-C reaches the program under `run` too, which decides when to end.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default())?;
    let mut cargo = cargo()?;
    let status = cargo.args(words).env(LOG_VARIABLE, log.path()).status().with_context(|| cannot_run(&cargo))?;
    crate::store::finish_uploads();

    let entries = LogEntry::read_all(log.path())?;
    if let Some(users_log) = std::env::var_os(LOG_VARIABLE).filter(|path| !path.is_empty()) {
        entries.iter().try_for_each(|entry| entry.append_to(users_log.as_ref()))?;
    }
    let mut options = words.iter().take_while(|word| *word != "--");
    let is_quiet = options.any(|word| ["-q", "--quiet", "-h", "--help"].iter().any(|quiet| word == quiet))
        || std::env::var_os("CARGO_TERM_QUIET").is_some_and(|quiet| quiet == "true");
    if !is_quiet && (status.success() || !entries.is_empty()) {
        shell::status("Optimized", summary(&entries));
    }
    Ok(exit_code(status))
}

fn summary(entries: &[LogEntry]) -> String {
    if entries.is_empty() {
        return "nothing new: every crate was up to date".into();
    }
    let sum = |count: fn(&LogEntry) -> usize| entries.iter().map(count).sum::<usize>();
    let nests = counted(sum(|entry| entry.record.nests.len()), "loop nest");
    let mut line = format!("{} of {nests}", sum(|entry| entry.record.optimized().count()));
    if !entries.iter().any(|entry| entry.is_optimizing) {
        line = "no loop nest (that needs `--release`, or opt-level 2 or 3)".into();
    }
    let cached = sum(|entry| (entry.served != Source::Compiled).into());
    line += &format!("; {cached} of {} from the cache", counted(entries.len(), "crate"));
    let left = sum(|entry| (entry.record.fallback.is_some() || entry.record.passed_through.is_some()).into());
    if left > 0 {
        line += &format!("; {} not optimized, see `cargo poly explain --dependencies`", counted(left, "crate"));
    }
    line
}
