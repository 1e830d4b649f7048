//! `cargo poly cache`.

use anyhow::{Context, Result, anyhow, ensure};
use clap::Subcommand;
use polyrustc_cache::{Config, Counts, Event, Level, Outcome, Statistics, Store};
use serde::Serialize;
use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(Subcommand)]
pub enum Command {
    /// Show hits and misses by level, and the time saved
    Stats {
        #[arg(long)]
        json: bool,
        /// Start counting from zero afterwards
        #[arg(long)]
        reset: bool,
    },
    /// Name the cause of each miss in the latest build
    Why {
        /// Look in earlier builds too, for crates whose description contains this
        filter: Option<String>,
        #[arg(long)]
        json: bool,
    },
    /// Evict down to POLY_CACHE_SIZE, and remove what interrupted builds left
    Gc,
    /// Remove every entry and the statistics
    Clear,
    /// Write every entry into one archive
    Export { archive: PathBuf },
    /// Add the entries of an archive
    Import { archive: PathBuf },
    /// Wait until the remote has every entry stored for it
    Flush,
    /// End the background process that owns the cache
    Stop,
    #[command(hide = true)]
    Serve { directory: PathBuf },
}

pub fn run(command: Command) -> Result<()> {
    if let Command::Serve { directory } = &command {
        match polyrustc_cache::serve(directory)? {}
    }
    let store = Store::open(crate::store::config()?.context("the cache is off (see POLY_CACHE and POLY_CACHE_DIR)")?)?;
    match command {
        Command::Stats { json, reset } => {
            let statistics = store.statistics()?;
            if reset {
                store.reset_statistics()?;
            }
            print(if json { to_json(&statistics)? } else { describe(store.config(), &statistics) })
        }
        Command::Why { filter, json } => why(&store, filter.as_deref(), json),
        Command::Gc => shrink(&store, store.config().size_limit),
        Command::Clear => store.reset_statistics().map_err(Into::into).and_then(|()| shrink(&store, 0)),
        Command::Export { archive } => {
            export(&store, &archive).with_context(|| format!("cannot write {}", archive.display()))
        }
        Command::Import { archive } => {
            let count = File::open(&archive).map_err(Into::into).and_then(|file| store.import(file));
            print(format!(
                "imported {} entries\n",
                count.with_context(|| format!("cannot import {}", archive.display()))?
            ))
        }
        Command::Flush => Ok(store.finish_uploads(true)?),
        Command::Stop => Ok(store.stop()?),
        Command::Serve { .. } => unreachable!("served above"),
    }
}

/// For `cargo poly doctor`: each subject with its state, or with its problem and the fix.
pub fn doctor() -> Vec<(String, Result<String>)> {
    let config = match crate::store::config() {
        Ok(Some(config)) => config,
        Ok(None) => return vec![("cache".into(), Ok("off".into()))],
        Err(error) => return vec![("cache".into(), Err(error))],
    };
    let opened = Store::open(config.clone()).and_then(|store| Ok((store.statistics()?, store)));
    let (statistics, store) = match opened {
        Ok(opened) => opened,
        Err(error) => {
            let fix = "set POLY_CACHE_DIR to a folder of your own, on a local disk with free space";
            return vec![("cache".into(), Err(anyhow!("{error}; {fix}")))];
        }
    };
    let remote = match (&config.remote, store.check_remote()) {
        (None, _) => Ok("none".into()),
        (Some(remote), Ok(())) => Ok(format!("{remote:?}")),
        (Some(_), Err(error)) => Err(anyhow!("{error}; check POLY_REMOTE and its credentials")),
    };
    vec![("cache".into(), Ok(extent(&config, &statistics))), ("remote".into(), remote)]
}

fn describe(config: &Config, statistics: &Statistics) -> String {
    let levels = [("invocation", &statistics.invocation), ("bitcode", &statistics.bitcode)];
    let mut text = format!("{:<12}{:>9}{:>9}{:>13}{:>12}\n", "level", "hits", "misses", "uncacheable", "time saved");
    for (level, Counts { hits, misses, uncacheable, seconds_saved, .. }) in levels {
        text += &format!("{level:<12}{hits:>9}{misses:>9}{uncacheable:>13}{seconds_saved:>10.1} s\n");
    }
    text += &format!("\nstore   {}\n", extent(config, statistics));
    let Counts { audited, audit_failures, .. } = statistics.invocation;
    if audited > 0 {
        text += &format!("audit   {audited} hits compiled again, {audit_failures} differed\n");
    }
    if let Some(remote) = &config.remote {
        let counts = &statistics.remote;
        text += &format!(
            "remote  {remote:?}: {} downloads, {} uploads, {} pending, {} errors\n",
            counts.downloads, counts.uploads, counts.pending_uploads, counts.errors
        );
        text.extend(counts.last_error.iter().map(|error| format!("        latest error: {error}\n")));
    }
    text
}

fn extent(config: &Config, statistics: &Statistics) -> String {
    let (used, limit) = (size(statistics.bytes), size(config.size_limit));
    format!("{}: {} entries, {used} of {limit}", config.directory.display(), statistics.entries)
}

fn size(bytes: u64) -> String {
    humansize::format_size(bytes, humansize::BINARY)
}

#[derive(Serialize)]
struct Explanation {
    #[serde(rename = "crate")]
    subject: String,
    level: Level,
    outcome: &'static str,
    reason: String,
}

fn why(store: &Store, filter: Option<&str>, json: bool) -> Result<()> {
    let events = store.events()?;
    let latest_build = events.last().map(|(build, _)| *build);
    let mut seen = HashSet::new();
    let mut explanations = Vec::new();
    for (build, Event { level, subject, outcome }) in events.into_iter().rev() {
        let is_wanted = filter.map_or(Some(build) == latest_build, |filter| subject.contains(filter));
        if !is_wanted || !seen.insert((level == Level::Bitcode, subject.clone())) {
            continue;
        }
        if level == Level::Invocation && matches!(outcome, Outcome::Hit { .. }) {
            // Its back end did not run, so what the back end last said is out of date.
            seen.extend(subject.split(' ').next().map(|name| (true, name.to_owned())));
        }
        let (outcome, reason) = match outcome {
            Outcome::Hit { .. } | Outcome::Audited { difference: None } => continue,
            Outcome::Miss { reason } => ("miss", reason),
            Outcome::Uncacheable { reason } => ("uncacheable", reason),
            Outcome::Audited { difference: Some(name) } => ("audit-failure", format!("the stored {name} differed")),
        };
        explanations.push(Explanation { subject, level, outcome, reason });
    }
    explanations.reverse();
    let line = |Explanation { subject, level, outcome, reason }: &Explanation| match level {
        Level::Invocation => format!("{subject}: {outcome}: {reason}\n"),
        Level::Bitcode => format!("{subject}: bitcode {outcome}: {reason}\n"),
    };
    print(match (json, explanations.is_empty()) {
        (true, _) => to_json(&explanations)?,
        (false, true) => "no misses\n".into(),
        (false, false) => explanations.iter().map(line).collect(),
    })
}

fn shrink(store: &Store, size_limit: u64) -> Result<()> {
    let before = store.statistics()?;
    store.collect(size_limit)?;
    let after = store.statistics()?;
    let (entries, bytes) = (before.entries.saturating_sub(after.entries), before.bytes.saturating_sub(after.bytes));
    print(format!("removed {entries} entries, {}\n", size(bytes)))
}

/// An earlier archive stays until the new one is whole. Like the store, it is for its user alone.
fn export(store: &Store, archive: &Path) -> Result<()> {
    let archive = archive.canonicalize().unwrap_or(archive.into());
    // Renaming over a device or a pipe would destroy it.
    ensure!(archive.is_file() || !archive.exists(), "it is not a regular file");
    let mut file = tempfile::NamedTempFile::new_in(std::path::absolute(&archive)?.parent().context("it is a folder")?)?;
    let count = store.export(&mut file)?;
    let length = file.persist(archive)?.metadata()?.len();
    print(format!("exported {count} entries, {}\n", size(length)))
}

fn to_json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

fn print(text: String) -> Result<()> {
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}
