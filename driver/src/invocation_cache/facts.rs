//! What is known of an invocation before it runs: its command line, compiler, direct dependencies and variables.

use super::compiler::{Compiler, native_cpu};
use super::eligibility::links;
use super::places::Places;
use crate::compilation::Compilation;
use crate::invocation::Flag;
use anyhow::{Context, Result};
use polyrustc_cache::{Digest, Key, KeyBuilder, Store};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Variables that rustc, clippy or the macros known to be pure read without telling the dep-info.
const PACKAGE_VARIABLES: [&str; 3] = ["CARGO_PKG_*", "CARGO_CRATE_NAME", "CARGO_BIN_NAME"];
const COMPILER_VARIABLES: [&str; 8] = [
    "CLIPPY_*",
    "POLY_PURE_MACROS",
    "RUSTC_BOOTSTRAP*",
    "RUSTC_FORCE_*",
    "RUSTC_LOG*",
    "RUSTC_OVERRIDE_*",
    "SYSROOT",
    "*_DEPLOYMENT_TARGET",
];
const LINKER_VARIABLES: [&str; 9] = [
    "CCC_OVERRIDE_OPTIONS",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "GNUTARGET",
    "LDEMULATION",
    "LD_RUN_PATH",
    "LIBRARY_PATH",
    "MOLD_*",
    "SOURCE_DATE_EPOCH",
];

/// Hashes under labels that people can read. A label never holds a value, which might be secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts(pub BTreeMap<String, Digest>);

impl Facts {
    pub fn before_compiling(compilation: &Compilation, places: &Places, store: &Store) -> Result<Self> {
        let invocation = &compilation.invocation;
        let mut facts = Self::default();
        facts.add("polyrustc or its settings", compilation.fingerprint());
        let compiler = Compiler::of(&invocation.program)?;
        facts.add("the compiler", compiler.digest(invocation.value("target"), links(invocation), store)?);
        if invocation.codegen("target-cpu") == Some("native") {
            facts.add("the CPU", native_cpu()?);
        }

        facts.add("the working directory", places.hide(&places.working_directory));
        // rustc puts this path, as it is spelled, into panic messages.
        let input = invocation.input.display().to_string();
        facts.add("the source's path", if places.is_remapped(&input) { places.hide(&input) } else { input });
        for flag in &invocation.flags {
            facts.add_flag(flag, places);
        }
        facts.add_variables(&PACKAGE_VARIABLES);
        facts.add_variables(&COMPILER_VARIABLES);
        if links(invocation) {
            facts.add_variables(&LINKER_VARIABLES);
        }

        let externs: Vec<_> = invocation.extern_paths().collect();
        for (path, digest) in externs.iter().zip(store.file_digests(&externs)) {
            let name = path.file_name().unwrap_or_default().display();
            facts.add(format!("the dependency {name}"), digest.with_context(|| format!("{name} cannot be read"))?);
        }
        if compiler.is_clippy {
            facts.add("clippy.toml", "");
            for digest in store.file_digests(&clippy_configurations(places)).into_iter().flatten() {
                facts.add("clippy.toml", digest);
            }
        }
        Ok(facts)
    }

    pub fn key(&self) -> Key {
        KeyBuilder::new(concat!("invocation ", env!("CARGO_PKG_VERSION"))).value(self).finish()
    }

    /// Values under one label count in order.
    pub fn add(&mut self, label: impl Into<String>, value: impl AsRef<[u8]>) {
        let digest = Digest::of(value);
        let chain = |earlier: &mut Digest| *earlier = KeyBuilder::new("").bytes(*earlier).bytes(digest).finish();
        self.0.entry(label.into()).and_modify(chain).or_insert(digest);
    }

    fn add_flag(&mut self, flag: &Flag, places: &Places) {
        let Flag { name, value } = flag;
        match (*name, flag.key_and_value().0.as_str()) {
            // It only wraps the lines of diagnostics, and changes with the terminal.
            ("diagnostic-width", _) => {}
            // Flags whose order among each other matters share a label.
            ("allow" | "warn" | "force-warn" | "deny" | "forbid", _) => {
                self.add("a lint flag", format!("{name} {value}"))
            }
            ("l", _) | ("codegen", "link-arg" | "link-args") => {
                self.add("a linker argument", format!("{name} {value}"))
            }
            ("codegen", key) => self.add(format!("-C {key}"), value),
            ("Z", key) => self.add(format!("-Z {key}"), value),
            ("L", _) => self.add("-L", places.hide(value)),
            ("extern" | "out-dir", _) => self.add(format!("--{name}"), places.hide(value)),
            ("remap-path-prefix", _) => {
                let (from, to) = value.rsplit_once('=').unwrap_or((value, ""));
                let from = if places.is_remapped(from) { places.hide(from) } else { from.into() };
                self.add("--remap-path-prefix", format!("{from}={to}"));
            }
            _ => self.add(format!("--{name}"), value),
        }
    }

    pub fn add_variables(&mut self, patterns: &[&str]) {
        for (name, value) in std::env::vars_os() {
            if patterns.iter().any(|pattern| matches(pattern, &name)) {
                self.add(format!("the variable {}", name.display()), value.as_encoded_bytes());
            }
        }
    }

    /// What decides the answer to a question about the compiler itself.
    pub fn of_probe() -> Self {
        let mut facts = Self::default();
        facts.add_variables(&COMPILER_VARIABLES);
        facts
    }
}

fn matches(pattern: &str, name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start.as_bytes()) && name.ends_with(end.as_bytes()),
        None => name == pattern.as_bytes(),
    }
}

/// Clippy lists the file that it found in the dep-info, but not those that it looked for first.
fn clippy_configurations(places: &Places) -> Vec<PathBuf> {
    let start = ["CLIPPY_CONF_DIR", "CARGO_MANIFEST_DIR"].into_iter().find_map(std::env::var_os).unwrap_or_default();
    let start = Path::new(&places.working_directory).join(start);
    let start = start.canonicalize().unwrap_or(start);
    start.ancestors().flat_map(|folder| [folder.join(".clippy.toml"), folder.join("clippy.toml")]).collect()
}
