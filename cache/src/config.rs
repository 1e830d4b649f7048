//! The cache's settings, from the environment.

use crate::{Error, RemoteConfig, Result};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct Config {
    pub directory: PathBuf,
    /// In bytes.
    pub size_limit: u64,
    pub remote: Option<RemoteConfig>,
    /// The program and arguments that run [`crate::serve`]. The folder to serve is appended.
    pub owner: Vec<OsString>,
}

impl Config {
    /// `None` under `POLY_CACHE=off`, or when there is no home folder to keep a cache in.
    pub fn from_env(owner: Vec<OsString>) -> Result<Option<Self>> {
        if !Self::switch("POLY_CACHE", true)? {
            return Ok(None);
        }
        let size_limit = match variable("POLY_CACHE_SIZE") {
            Some(size) => parse_size::parse_size(size.as_encoded_bytes()).map_err(|_| {
                Error::Setting(format!("POLY_CACHE_SIZE={size:?} is not a size such as 500MB or 10GiB"))
            })?,
            None => 10 << 30,
        };
        let remote = RemoteConfig::from_env()?;
        Ok(directory()?.map(|directory| Self { directory, size_limit, remote, owner }))
    }

    /// Reads a variable that is `on` or `off`.
    pub fn switch(name: &str, default: bool) -> Result<bool> {
        match variable(name) {
            None => Ok(default),
            Some(value) if value == "on" => Ok(true),
            Some(value) if value == "off" => Ok(false),
            Some(value) => Err(Error::Setting(format!("{name}={value:?} is not valid: the choices are on and off"))),
        }
    }
}

fn directory() -> Result<Option<PathBuf>> {
    match variable("POLY_CACHE_DIR").map(PathBuf::from) {
        Some(directory) if directory.is_relative() => Err(Error::Setting(format!(
            "POLY_CACHE_DIR={directory:?} must be an absolute path, since cargo compiles each crate in its own folder"
        ))),
        Some(directory) => Ok(Some(directory)),
        None => {
            let caches = variable("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
            Ok(caches.or_else(|| Some(env::home_dir()?.join(".cache"))).map(|caches| caches.join("polyrustc")))
        }
    }
}

/// An empty variable counts as unset, as CI systems write an absent one.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}
