//! `cargo poly explain`.

mod render;

use super::inspection::{self, Inspection, Selection};
use super::shell::{self, counted};
use crate::counts::{self, Runs};
use crate::record::Record;
use anyhow::{Result, bail, ensure};
use polyrustc_optimizer::report::Location;
use render::Renderer;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show only nests with this text in their crate, function or `file:line`
    filter: Option<String>,
    /// Print one JSON array, with an object for each crate
    #[arg(long)]
    json: bool,
    /// Show the new loops of each optimized nest
    #[arg(short, long, visible_alias = "verbose", short_alias = 'v')]
    structure: bool,
    /// Include the crates that cargo downloaded
    #[arg(short, long)]
    dependencies: bool,
    /// Show how often each guard held, from the file that a program built with POLY_COUNT=on wrote
    #[arg(long, value_name = "FILE", env = "POLY_COUNTS")]
    counts: Option<PathBuf>,
    /// Print each nest's LLVM IR after this stage, or list the stages
    #[arg(long, value_name = "STAGE", conflicts_with_all = ["json", "dot"])]
    ir: Option<Option<String>>,
    /// Print each nest's dependences as a Graphviz graph
    #[arg(long, conflicts_with = "json")]
    dot: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let counts = arguments.counts.as_deref().map(counts::read).transpose()?;
    let mut inspection = Inspection::new(&arguments.selection)?;
    inspection.set("explain", if arguments.dependencies { "all" } else { "on" });
    if arguments.dot || arguments.ir.is_some() {
        inspection.set("export", "on");
    }
    let records = chosen_records(&inspection, arguments)?;

    let text = match &arguments.ir {
        Some(None) => stages(&records).into_iter().map(|stage| format!("{stage}\n")).collect(),
        Some(Some(stage)) => {
            let stages = stages(&records);
            if !stages.is_empty() && !stages.contains(stage.as_str()) {
                bail!("unknown stage `{stage}`: expected {}", crate::settings::one_of(stages));
            }
            exports(&records, &format!("{stage}.ll"), ";")?
        }
        None if arguments.dot => exports(&records, "dot", "//")?,
        None if arguments.json => json(&records, counts.as_ref())?,
        None => {
            let renderer =
                Renderer { root: &inspection.workspace_root, structure: arguments.structure, counts: counts.as_ref() };
            records.iter().map(|record| renderer.render(record)).collect()
        }
    };
    anstream::stdout().write_all(text.as_bytes())?;
    if !arguments.json {
        let optimized: usize = records.iter().map(|record| record.optimized().count()).sum();
        let nests = counted(records.iter().map(|record| record.nests.len()).sum::<usize>(), "loop nest");
        shell::status("Optimized", format_args!("{optimized} of {nests}"));
    }
    Ok(())
}

fn chosen_records(inspection: &Inspection, arguments: &Arguments) -> Result<Vec<Record>> {
    let mut records = inspection.records()?;
    if records.is_empty() {
        shell::warning("no crate was optimized: that needs opt-level 2 or 3");
    }
    for earlier in inspection.earlier_fallbacks() {
        if let Some(record) =
            records.iter_mut().find(|record| (&record.name, record.kind) == (&earlier.name, earlier.kind))
        {
            record.fallback = record.fallback.take().or(earlier.fallback);
        }
    }
    let filter = arguments.filter.as_deref();
    for record in &mut records {
        let nests = std::mem::take(&mut record.nests);
        record.nests = nests.into_iter().filter(|nest| inspection::matches(filter, record, nest)).collect();
        // The workspace's own files come first, before the generic code of other crates.
        let root = &inspection.workspace_root;
        let order = |at: &Location| (!root.join(&at.file).starts_with(root), at.file.clone(), at.line, at.column);
        record.nests.sort_by_cached_key(|nest| (nest.location.is_none(), nest.location.as_ref().map(order)));
        if record.downloaded && !arguments.dependencies {
            record.nests.clear();
        }
    }
    records.retain(|record| {
        let is_named = filter.is_none_or(|filter| record.name.contains(filter));
        !record.nests.is_empty()
            || (is_named && (!record.downloaded || arguments.dependencies || record.fallback.is_some()))
    });
    Ok(records)
}

fn stages(records: &[Record]) -> BTreeSet<&str> {
    let names = records.iter().flat_map(|record| &record.nests).flat_map(|nest| nest.exports.keys());
    names.filter_map(|name| name.strip_suffix(".ll")).collect()
}

/// Each under a comment with the nest's name.
fn exports(records: &[Record], key: &str, comment: &str) -> Result<String> {
    let nests = records.iter().flat_map(|record| &record.nests);
    let text: String =
        nests.filter_map(|nest| Some(format!("{comment} {}\n{}\n", nest.name, nest.exports.get(key)?))).collect();
    ensure!(!text.is_empty(), "no matching nest got that far; `cargo poly explain` says what stopped each");
    Ok(text)
}

fn json(records: &[Record], counts: Option<&BTreeMap<String, Runs>>) -> Result<String> {
    let mut value = serde_json::to_value(records)?;
    for (index, record) in records.iter().enumerate() {
        for (position, nest) in record.nests.iter().enumerate() {
            if let Some(counts) = counts.filter(|_| crate::record::is_optimized(nest)) {
                let runs = counts.get(&nest.name).copied().unwrap_or_default();
                value[index]["nests"][position]["runs"] = serde_json::to_value(runs)?;
            }
        }
    }
    Ok(serde_json::to_string_pretty(&value)? + "\n")
}
