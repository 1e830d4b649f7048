//! What a hit costs as the store grows.

use super::wrappers::Wrapper;
use super::{Bench, median};
use crate::checkout::root;
use crate::command::{Run, cargo};
use crate::progress;
use crate::table::{self, Table};
use anyhow::{Result, ensure};
use std::process::Command;

const SIZES: [u32; 2] = [1_000, 100_000];
const HITS: usize = 500;
const STARTS: usize = 5;

pub fn table(bench: &Bench) -> Result<Table> {
    let mut table = Table::new("store-size", ["Entries", "One hit", "A hit that starts the owner"]);
    if !bench.selects(&table.name) {
        return Ok(table);
    }
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("lib.rs"), "pub fn twice(x: u32) -> u32 { 2 * x }")?;
    let rustc = format!("{}/bin/rustc", Command::new("rustc").arg("--print=sysroot").read()?.trim_end());
    let compile = |store: &Wrapper| {
        let mut command = Command::new(&store.program);
        command.args([&rustc, "lib.rs", "--crate-type=lib", "--emit=dep-info,metadata,link", "--out-dir=."]);
        store.configure(&mut command).current_dir(&folder).measure().map(|usage| usage.seconds)
    };

    let mut stores = Vec::new();
    for size in SIZES {
        progress::step(format!("Filling a store with {size} entries"));
        let store = Wrapper::polyrustc(&bench.wrapper, &bench.folder.join(format!("caches/{size}-entries")))?;
        let mut fill = cargo(root());
        fill.args(["run", "--quiet", "--package=polyrustc-cache", "--example=fill", "--", &size.to_string()]);
        store.configure(&mut fill).arg(store.control().get_program()).args(["cache", "serve"]).run()?;
        compile(&store)?;
        store.control().args(["stats", "--reset"]).read()?;
        stores.push((store, Vec::new(), Vec::new()));
    }
    for turn in 0..STARTS + HITS {
        for (store, starts, hits) in &mut stores {
            if turn < STARTS {
                store.stop()?;
            }
            if turn < STARTS { starts } else { hits }.push(compile(store)?);
        }
    }
    for (size, (store, starts, hits)) in SIZES.into_iter().zip(stores) {
        let statistics: serde_json::Value = serde_json::from_str(&store.control().args(["stats", "--json"]).read()?)?;
        ensure!(statistics["invocation"]["hits"] == STARTS + HITS, "not every compile hit: {statistics}");
        table.row(size, [hits, starts].map(median).map(table::duration));
    }
    Ok(table)
}
