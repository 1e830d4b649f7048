//! `cargo poly schedule export|check`.

use super::inspection::{self, Inspection, Selection};
use super::shell::{self, counted};
use crate::record::Record;
use crate::settings::schedules::{self, EXTENSION, ScheduleFile};
use anyhow::{Context, Result, bail, ensure};
use polyrustc_optimizer::report::Outcome;
use std::fs;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write each nest as a JSCoP file
    Export(Export),
    /// Tell whether the edited files are legal
    Check(Place),
}

#[derive(clap::Args)]
pub struct Export {
    /// Export only nests with this text in their crate, function or `file:line`
    filter: Option<String>,
    /// Replace files that differ, losing their edits
    #[arg(long)]
    force: bool,
    /// Include the crates that cargo downloaded
    #[arg(short, long)]
    dependencies: bool,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
pub struct Place {
    /// The folder of JSCoP files
    #[arg(long, value_name = "FOLDER", env = "POLY_SCHEDULES", default_value = "schedules")]
    dir: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Export(arguments) => export(arguments),
        Command::Check(place) => check(place),
    }
}

fn export(arguments: &Export) -> Result<()> {
    let folder = &arguments.place.dir;
    let mut inspection = Inspection::new(&arguments.place.selection)?;
    // The files that are there now may be stale, and must not stop their own renewal.
    let nothing = inspection.folder().join("no-schedules");
    fs::create_dir_all(&nothing)?;
    inspection.set("schedules", nothing).set("export", "on");
    let records = inspection.set("explain", if arguments.dependencies { "all" } else { "on" }).records()?;

    let mut found = 0;
    for record in records.iter().filter(|record| arguments.dependencies || !record.downloaded) {
        for nest in record.nests.iter().filter(|nest| inspection::matches(arguments.filter.as_deref(), record, nest)) {
            let Some(text) = nest.exports.get(EXTENSION) else { continue };
            found += 1;
            let path = folder.join(schedules::file_name(record, &schedules::key(&nest.name)));
            if !arguments.force && fs::read(&path).is_ok_and(|existing| existing != text.as_bytes()) {
                shell::warning(format_args!("kept {}, which differs; `--force` replaces it", path.display()));
                continue;
            }
            let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
            written.with_context(|| format!("cannot write {}", path.display()))?;
            shell::status("Exported", path.display());
        }
    }
    ensure!(found > 0, "no matching nest has a model to export; `cargo poly explain` says what stopped each");
    Ok(())
}

/// The build fails at a file that is malformed, stale or illegal. What is left to find is a file that had no effect.
fn check(place: &Place) -> Result<()> {
    let files = schedules::all(&place.dir)?;
    ensure!(!files.is_empty(), "{} has no .{EXTENSION} file", place.dir.display());
    let mut inspection = Inspection::new(&place.selection)?;
    let records = inspection.set("schedules", std::path::absolute(&place.dir)?).set("explain", "on").records()?;
    let mut unused = 0usize;
    for file in &files {
        match check_use(file, &records) {
            Ok(()) => shell::status("Legal", file.path.display()),
            Err(error) => {
                shell::error(format_args!("{} has no effect: {error}", file.path.display()));
                unused += 1;
            }
        }
    }
    ensure!(unused == 0, "{} of {} had no effect", unused, counted(files.len(), "file"));
    Ok(())
}

fn check_use(file: &ScheduleFile, records: &[Record]) -> Result<()> {
    let crates: Vec<_> = records.iter().filter(|record| record.name == file.crate_name).collect();
    let nest = crates.iter().flat_map(|record| &record.nests).find(|nest| schedules::key(&nest.name) == file.key);
    let reason = crates.iter().find_map(|record| record.passed_through.as_ref().or(record.fallback.as_ref()));
    match (nest.map(|nest| &nest.outcome), reason) {
        (Some(Outcome::Optimized { .. }), _) => Ok(()),
        (Some(Outcome::Refused { reason, .. }), _) | (None, Some(reason)) => bail!("{reason}"),
        (None, None) => bail!("this build has no such nest in a crate `{}`", file.crate_name),
    }
}
