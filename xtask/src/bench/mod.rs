//! Measures polyrustc beside its peers. `docs/performance.md` describes the method.

mod build;
mod build_cache;
mod chart;
mod compile_time;
mod controls;
mod limits;
mod polly;
mod race;
mod scaling;
mod sizes;
mod speed;
mod unchecked;
mod whole_builds;

use crate::checkout::{self, Tool, root};
use crate::table::Table;
use crate::{machine, manual};
use anyhow::{Result, ensure};
use race::Timing;
use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// PolyBench: rustc, Polly and polyrustc
    Polybench,
    /// Naive matrix products beside OpenBLAS, and the bandwidth of memory
    Products,
    /// The idioms, in native and portable builds and with Polly
    Idioms,
    /// The nests from other fields, from small projects, and over other crates' containers
    Fields,
    /// Portable builds, POLY_FLOAT=fast and threads
    Variants,
    /// Every case from tiny to cache-sized, in paired runs that look for slowdowns
    Sizes,
    /// Compile time and peak memory
    CompileTime,
    /// Cold builds of ripgrep and the image crate, and ripgrep's size and speed
    WholeBuilds,
    /// Compile time of very many kernels, a very deep nest and a very long one
    Scaling,
    /// Each position, cleanup and expansion setting
    Controls,
    /// Warm builds beside sccache and kache, and a hit in a large store
    BuildCache,
    /// What the cache adds to a cold build
    CacheOverhead,
}

#[derive(clap::Args)]
pub struct Options {
    /// What to measure [default: everything]
    parts: Vec<Part>,
    /// Only the cases whose names contain this. May be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Cap every dimension at this, instead of using the full sizes
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(4..))]
    size: Option<u32>,
    /// A first impression: one round, and dimensions capped at 200
    #[arg(long)]
    quick: bool,
    /// Turns that each build takes on a case. Slow cases get fewer
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Leave Polly out
    #[arg(long)]
    no_polly: bool,
    /// Write the tables and the chart into the docs
    #[arg(long, conflicts_with_all = ["only", "size", "quick", "no_polly"])]
    record: bool,
    #[command(flatten)]
    tool: Tool,
}

/// One run of the benchmark.
struct Bench {
    wrapper: PathBuf,
    /// Builds are kept here between runs.
    folder: PathBuf,
    only: Vec<String>,
    size: Option<u32>,
    rounds: u32,
    with_polly: bool,
    timings: RefCell<Vec<Timing>>,
}

impl Bench {
    fn new(tool: &Tool) -> Result<Self> {
        let (wrapper, folder) = (tool.wrapper()?, checkout::work_folder("bench")?);
        Ok(Self {
            wrapper,
            folder,
            only: Vec::new(),
            size: None,
            rounds: 1,
            with_polly: false,
            timings: RefCell::default(),
        })
    }

    fn selects(&self, case: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|text| case.contains(text))
    }
}

pub fn demo(tool: &Tool) -> Result<()> {
    let bench = Bench::new(tool)?;
    let standings = bench.standings("idioms", &[])?;
    println!("\n{}\nBoth builds gave the same results, to the bit.", standings.table("demo"));
    Ok(())
}

pub fn run(options: &Options) -> Result<()> {
    let bench = Bench {
        only: options.only.clone(),
        size: options.size.or(options.quick.then_some(200)),
        rounds: if options.quick { 1 } else { options.rounds },
        with_polly: !options.no_polly,
        ..Bench::new(&options.tool)?
    };
    let parts = if options.parts.is_empty() { clap::ValueEnum::value_variants() } else { &options.parts[..] };
    let (machine, mut tables) = (machine::description()?, Vec::new());
    for part in parts {
        for mut table in measure(&bench, *part, options.record)?.into_iter().filter(|table| !table.rows.is_empty()) {
            table.notes.push(machine.clone());
            println!("\n## {}\n\n{table}", table.name);
            if options.record {
                manual::record(&table)?;
            }
            tables.push(table);
        }
    }
    ensure!(!tables.is_empty(), "no case's name contains {:?}", options.only);
    let path = bench.folder.join("results.json");
    let results = serde_json::json!({ "machine": machine, "tables": tables, "timings": bench.timings });
    fs::write(&path, serde_json::to_string_pretty(&results)?)?;
    eprintln!("Wrote {}", path.display());
    Ok(())
}

fn measure(bench: &Bench, part: Part, record: bool) -> Result<Vec<Table>> {
    match part {
        Part::Polybench => {
            let standings = bench.standings("polybench", &[speed::Peer::Polly, speed::Peer::PollyUnchecked])?;
            let folder = if record { root().join("docs") } else { bench.folder.clone() };
            fs::write(folder.join("polybench.svg"), chart::svg(&standings))?;
            Ok(vec![standings.table("polybench")])
        }
        Part::Products => limits::tables(bench),
        Part::Idioms => {
            Ok(vec![bench.standings("idioms", &[speed::Peer::Polly, speed::Peer::Portable])?.table("idioms")])
        }
        Part::Fields => {
            ["fields", "everyday", "libraries"].iter().map(|name| Ok(bench.standings(name, &[])?.table(name))).collect()
        }
        Part::Variants => Ok(vec![controls::variants(bench)?]),
        Part::Sizes => sizes::tables(bench),
        Part::CompileTime => compile_time::tables(bench),
        Part::WholeBuilds => whole_builds::tables(bench),
        Part::Scaling => Ok(vec![scaling::table(bench)?]),
        Part::BuildCache => build_cache::warm(bench),
        Part::CacheOverhead => build_cache::cold(bench),
        Part::Controls => Ok(vec![controls::sweep(bench)?]),
    }
}
