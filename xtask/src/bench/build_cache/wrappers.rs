//! The caches that are compared. Each is local, with a store and a server of its own and none of the user's settings.

use crate::checkout::{root, work_folder};
use crate::command::{Run, cargo};
use crate::progress;
use anyhow::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

pub const KACHE: &str = "kache@2.0.0";
pub const SCCACHE: &str = "sccache@0.19.0";

pub struct Wrapper {
    pub name: &'static str,
    pub program: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    /// The arguments that end its server.
    stop: &'static [&'static str],
    /// A short path for its socket.
    runtime: TempDir,
}

impl Wrapper {
    pub fn polyrustc(program: &Path, store: &Path) -> Result<Self> {
        Ok(Self::new("polyrustc", program.into(), &["stop"])?.with("POLY_CACHE_DIR", store))
    }

    pub fn kache(store: &Path) -> Result<Self> {
        let kache = Self::new("kache", install(KACHE, &[])?, &["daemon", "stop"])?;
        let runtime = kache.runtime.path().to_owned();
        let kache = kache.with("KACHE_CACHE_DIR", store).with("KACHE_RUNTIME_DIR", &runtime);
        let kache = kache.with("KACHE_CONFIG", runtime.join("none.toml")).with("KACHE_HOST_CONFIG", "");
        let kache = kache.with("KACHE_LOCAL_ONLY", "1");
        kache.control().args(["daemon", "start"]).read()?;
        Ok(kache)
    }

    pub fn sccache(store: &Path) -> Result<Self> {
        let sccache = Self::new("sccache", install(SCCACHE, &["--no-default-features"])?, &["--stop-server"])?;
        let runtime = sccache.runtime.path().to_owned();
        let sccache = sccache.with("SCCACHE_DIR", store).with("SCCACHE_SERVER_UDS", runtime.join("socket"));
        Ok(sccache.with("SCCACHE_CONF", runtime.join("none.toml")).with("SCCACHE_IDLE_TIMEOUT", "0"))
    }

    fn new(name: &'static str, program: PathBuf, stop: &'static [&'static str]) -> Result<Self> {
        Ok(Self { name, program, variables: Vec::new(), stop, runtime: TempDir::new()? })
    }

    pub fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub fn configure<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let is_setting = |name: &str| ["POLY_", "KACHE_", "SCCACHE_"].iter().any(|start| name.starts_with(start));
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_setting(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command.envs(self.variables.iter().cloned())
    }

    /// The command that looks after the cache.
    pub fn control(&self) -> Command {
        let is_ours = self.name == "polyrustc";
        let mut command = Command::new(self.program.with_file_name(if is_ours { "cargo-poly" } else { self.name }));
        self.configure(&mut command).args(is_ours.then_some("cache")).current_dir(self.runtime.path());
        command
    }

    pub fn stop(&self) -> Result<()> {
        self.control().args(self.stop).read().map(drop)
    }
}

impl Drop for Wrapper {
    fn drop(&mut self) {
        _ = self.stop();
    }
}

fn install(package: &str, options: &[&str]) -> Result<PathBuf> {
    let folder = work_folder(Path::new("tools").join(package))?;
    let program = folder.join("bin").join(package.split('@').next().unwrap_or(package));
    if !program.exists() {
        progress::step(format!("Installing {package} into {}", folder.display()));
        cargo(root()).args(["install", package, "--root"]).arg(&folder).args(options).run()?;
    }
    Ok(program)
}
