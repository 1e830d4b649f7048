//! A cargo project in a temporary folder, with a cache of its own.

use crate::{Cargo, tool};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

pub struct Project {
    /// Holds the project, the cache and the target folders.
    home: TempDir,
    root: PathBuf,
}

impl Project {
    /// The project's path has a space in it, so that every test covers that.
    pub fn empty() -> Self {
        let home = TempDir::with_prefix("poly-test-").unwrap();
        let root = home.path().join("my project");
        fs::create_dir(&root).unwrap();
        Self { home, root }
    }

    /// The package `app`, with this `src/main.rs`.
    pub fn program(main: &str) -> Self {
        let project = Self::empty();
        project.package(".", "app", "").write("src/main.rs", main);
        project
    }

    /// Writes a manifest that ends with `rest`, which starts inside `[package]`.
    pub fn package(&self, folder: &str, name: &str, rest: &str) -> &Self {
        let manifest = format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n{rest}\n");
        self.write(&format!("{folder}/Cargo.toml"), manifest)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.home.path().join("cache")
    }

    /// A command in the project's folder with the project's cache, and none of the caller's build settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let is_setting = |name: &str| {
            ["POLY_", "RUSTC_", "RUSTFLAGS", "OMP_", "MAKEFLAGS"].iter().any(|prefix| name.starts_with(prefix))
                || [
                    "BUILD_",
                    "ENCODED_",
                    "INCREMENTAL",
                    "MAKEFLAGS",
                    "MANIFEST_",
                    "PKG_",
                    "PROFILE_",
                    "TARGET_",
                    "TERM_",
                ]
                .iter()
                .any(|prefix| name.starts_with(&format!("CARGO_{prefix}")))
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_setting(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command.current_dir(&self.root).env("PWD", &self.root).env("POLY_CACHE_DIR", self.cache_dir());
        command
    }

    /// Cargo with the wrapper on, building in `target`.
    pub fn wrapped(&self) -> Cargo<'_> {
        Cargo::new(self, self.path("target")).env("RUSTC_WRAPPER", tool("polyrustc"))
    }

    /// Cargo with plain rustc at one codegen unit, building in a folder of its own.
    pub fn plain(&self) -> Cargo<'_> {
        Cargo::new(self, self.home.path().join("plain")).env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1")
    }

    /// `cargo poly` with these arguments.
    pub fn poly(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(tool("cargo-poly"));
        command.arg("poly").args(arguments);
        command
    }
}
