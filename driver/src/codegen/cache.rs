//! The bitcode cache: the back end's products, keyed by all that it reads.

use crate::installation;
use crate::toolchain::Llvm;
use polyrustc_cache::{Content, Key, KeyBuilder, Store};
use polyrustc_optimizer::backend::job::{Job, Product};
use std::time::Duration;

/// The job holds the settings and the back-end flags. The CPU is in the bitcode, where `native` is already resolved.
pub fn key(job: &Job, inputs: &[&[u8]], llvm: &Llvm) -> Key {
    let mut key = KeyBuilder::new("bitcode");
    key.bytes(installation::build_id()).bytes(&llvm.rustc_version).value(job);
    inputs.iter().fold(&mut key, |key, input| key.bytes(input)).finish()
}

/// Also gives the time that the product took to make.
pub fn get(store: &Store, key: &Key) -> Option<(Product, Duration)> {
    let entry = store.get(key)?;
    let read = |name: &str| store.read(entry.artifacts.get(name)?).ok();
    let nests = serde_json::from_slice(&read("nests")?).ok()?;
    let files = (0..entry.artifacts.len() - 1).map(|index| read(&index.to_string())).collect::<Option<_>>()?;
    Some((Product { files, nests, has_hidden_inputs: false }, entry.cost))
}

pub fn put(store: &Store, key: &Key, product: &Product, cost: Duration) -> anyhow::Result<()> {
    let nests = serde_json::to_vec(&product.nests)?;
    let names: Vec<_> = (0..product.files.len()).map(|index| index.to_string()).collect();
    let files = names.iter().zip(&product.files).map(|(name, file)| (name.as_str(), Content::Bytes(file)));
    let artifacts: Vec<_> = files.chain([("nests", Content::Bytes(&nests))]).collect();
    store.put(key, &artifacts, cost)?;
    Ok(())
}
