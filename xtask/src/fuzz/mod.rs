//! Builds random nests with and without the optimizer, and compares bits, panics and the memory left behind.

mod code;
mod generate;
mod nest;
mod shrink;
mod tally;
mod trial;

use crate::checkout::{self, Tool};
use crate::progress;
use anyhow::{Result, ensure};
use nest::Nest;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use tally::Tally;
use trial::{Failure, Rig};

#[derive(clap::Args)]
pub struct Options {
    /// The first nest's seed. Each further nest has the next number [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// How many nests to try
    #[arg(long, default_value_t = 2000)]
    nests: u64,
    /// Nests in one crate
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    batch: u64,
    /// Stop after the crate that brings this many failures
    #[arg(long, default_value_t = 10)]
    max_failures: usize,
    /// How many failures of each kind to shrink
    #[arg(long, default_value_t = 3)]
    shrink: usize,
    /// Fail unless this percentage of the nests is transformed, and this percentage of those takes a fast path
    #[arg(long, value_name = "PERCENT", default_value_t = 0)]
    expect: usize,
    /// Count refusals of this kind as failures, to get small examples of them. May be repeated
    #[arg(long, value_name = "KIND")]
    refusal: Vec<String>,
    /// Also show the share of nests transformed for each form
    #[arg(long)]
    forms: bool,
    /// Print the nest of --seed as a program of its own, and stop
    #[arg(long, requires = "seed")]
    print: bool,
    /// Where failures are left [default: target/fuzz]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    #[command(flatten)]
    tool: Tool,
}

pub fn run(options: &Options) -> Result<()> {
    let first = options.seed.unwrap_or_else(|| fastrand::u64(..1 << 40));
    if options.print {
        print!("{}", generate::nest(first).stand_alone(&format!("Seed {first}."), &["Harmless:70:1".into()]));
        return Ok(());
    }
    let exact = std::env::var_os("POLY_FLOAT").is_none_or(|float| float != "fast");
    ensure!(exact, "POLY_FLOAT=fast changes the bits that this compares");
    let rig = Rig::new(options.tool.wrapper()?, options.refusal.clone())?;
    let out = checkout::work_folder(options.out.as_deref().map_or(Ok("fuzz".into()), std::path::absolute)?)?;
    let bar = progress::bar(format!("Trying {} nests from seed {first}", options.nests), options.nests as usize);
    let seeds: Vec<_> = (0..options.nests).map(|at| first.wrapping_add(at)).collect();
    let (mut tally, mut kinds) = (Tally::default(), BTreeMap::new());
    for seeds in seeds.chunks(options.batch as usize) {
        let nests: Vec<_> = seeds.iter().copied().map(generate::nest).collect();
        for (nest, verdict) in nests.iter().zip(rig.judge(&nests)?) {
            tally.add(nest, &verdict);
            let Err(failure) = verdict else { continue };
            let seen: &mut usize = kinds.entry(failure.kind.clone()).or_default();
            *seen += 1;
            let (nest, failure) = if *seen <= options.shrink {
                bar.set_message(format!("shrinking {}", nest.seed));
                shrink::shrink(&rig, nest.clone(), failure)?
            } else {
                (nest.clone(), failure)
            };
            let path = save(&rig, &nest, &failure, &out)?;
            bar.suspend(|| println!("{}: {}", path.display(), failure.kind));
        }
        bar.inc(seeds.len() as u64);
        bar.set_message(tally.headline());
        if tally.failed >= options.max_failures {
            break;
        }
    }
    bar.finish_and_clear();
    print!("{}", tally.report(options.forms));
    ensure!(tally.failed == 0, "{} nests failed; `--seed N --nests 1` tries one again", tally.failed);
    ensure!(tally.reaches(options.expect), "fewer than {}% of the nests tested the optimizer", options.expect);
    Ok(())
}

fn save(rig: &Rig, nest: &Nest, failure: &Failure, folder: &Path) -> Result<PathBuf> {
    let name = format!("seed_{}.rs", nest.seed);
    let comment = format!("{}\n{}\n\n{}", failure.kind, failure.detail, rig.recipe(nest, &name));
    let path = folder.join(name);
    std::fs::write(&path, nest.stand_alone(&comment, &failure.inputs))?;
    Ok(path)
}
