//! What happened to a crate: a file beside its outputs, and a line in the file that `POLY_LOG` names.

use crate::invocation::Invocation;
use anyhow::{Context, Result};
use polyrustc_optimizer::report::{NestReport, Outcome};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

pub const SUFFIX: &str = ".poly.json";
pub const LOG_VARIABLE: &str = "POLY_LOG";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    pub kind: Kind,
    pub downloaded: bool,
    /// Why plain rustc compiled the crate.
    pub passed_through: Option<String>,
    /// What went wrong, when the crate had to be built without our passes.
    pub fallback: Option<String>,
    pub nests: Vec<NestReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Lib,
    Bin,
    Test,
}

impl Kind {
    pub fn of(invocation: &Invocation) -> Self {
        match invocation.crate_types()[..] {
            _ if invocation.value("test").is_some() => Self::Test,
            [] | ["bin"] => Self::Bin,
            _ => Self::Lib,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Lib => "lib",
            Self::Bin => "bin",
            Self::Test => "test",
        }
    }
}

impl Record {
    pub fn new(invocation: &Invocation) -> Self {
        let (name, kind, downloaded) = (invocation.crate_name(), Kind::of(invocation), invocation.is_downloaded());
        Self { name, kind, downloaded, passed_through: None, fallback: None, nests: Vec::new() }
    }

    pub fn path(invocation: &Invocation) -> PathBuf {
        invocation.out_dir().join(invocation.file_stem() + SUFFIX)
    }

    pub fn read(path: &Path) -> Result<Self> {
        serde_json::from_slice(&fs::read(path)?).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn optimized(&self) -> impl Iterator<Item = &NestReport> {
        self.nests.iter().filter(|nest| is_optimized(nest))
    }
}

pub fn is_optimized(nest: &NestReport) -> bool {
    matches!(nest.outcome, Outcome::Optimized { .. })
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogEntry {
    #[serde(flatten)]
    pub record: Record,
    pub served: Source,
    /// rustc was asked for opt-level 2 or 3.
    pub is_optimizing: bool,
}

/// Where a crate's outputs came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Compiled,
    /// rustc's front end ran, and the optimizer did not.
    BitcodeCache,
    InvocationCache,
}

impl LogEntry {
    /// One write, so that lines from several wrappers do not mix.
    pub fn append_to(&self, log: &Path) -> Result<()> {
        let line = serde_json::to_string(self)? + "\n";
        let written =
            File::options().create(true).append(true).open(log).and_then(|mut log| log.write_all(line.as_bytes()));
        written.with_context(|| format!("cannot write to {} ({LOG_VARIABLE})", log.display()))
    }

    pub fn read_all(log: &Path) -> Result<Vec<Self>> {
        Ok(fs::read_to_string(log)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
    }
}
