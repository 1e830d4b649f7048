//! Adds made-up entries to the store that the environment names, for `cargo xtask bench build-cache`.
//!
//! Usage: `fill COUNT OWNER-COMMAND…`

use polyrustc_cache::{Config, Content, Digest, Store};
use std::time::Duration;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let count: u64 = arguments.next().ok_or("no count")?.to_string_lossy().parse()?;
    let store = Store::open(Config::from_env(arguments.collect())?.ok_or("the cache is off")?)?;
    for number in store.statistics()?.entries..count {
        let bytes = number.to_le_bytes();
        store.put(&Digest::of(bytes), &[("filler", Content::Bytes(&bytes))], Duration::ZERO)?;
    }
    Ok(())
}
