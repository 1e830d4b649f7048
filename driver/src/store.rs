//! The user's store, opened as the environment says.

use anyhow::Result;
use polyrustc_cache::{Config, Store};

/// `None` when the cache is off. An error is a bad setting.
pub fn config() -> Result<Option<Config>> {
    // `cargo-poly` owns the store, so that the wrapper starts without sled and the remotes' clients.
    let owner = crate::installation::program("cargo-poly");
    Ok(Config::from_env(vec![owner.into(), "poly".into(), "cache".into(), "serve".into()])?)
}

/// `None` also when the folder cannot be used: a build goes on without it.
pub fn open() -> Result<Option<Store>> {
    Ok(config()?.and_then(|config| Store::open(config).ok()))
}

/// Waits until the remote has what this build stored.
pub fn finish_uploads() {
    if let Some(Err(error)) = open().ok().flatten().map(|store| store.finish_uploads(false)) {
        eprintln!("warning: {error}; `cargo poly cache flush` tries again");
    }
}
