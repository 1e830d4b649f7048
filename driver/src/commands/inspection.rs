//! Builds the project in a folder of its own, to read the records of its crates. The user's own builds stay fresh.

use super::forward;
use crate::process::cannot_run;
use crate::record::{self, Kind, LOG_VARIABLE, Record};
use crate::settings::variable;
use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message, MetadataCommand};
use polyrustc_optimizer::report::NestReport;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

const FOLDER: &str = "poly-inspection";

/// What to build, as for `cargo build`.
#[derive(clap::Args)]
#[command(next_help_heading = "What to build")]
pub struct Selection {
    /// Build only this package
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// Build every package of the workspace
    #[arg(long)]
    workspace: bool,
    /// Build only the library
    #[arg(long)]
    lib: bool,
    /// Build only this binary
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    /// Build only this example
    #[arg(long, value_name = "NAME")]
    example: Vec<String>,
    /// Build only this benchmark
    #[arg(long, value_name = "NAME")]
    bench: Vec<String>,
    /// Build tests, benchmarks and examples too
    #[arg(long)]
    all_targets: bool,
    /// Features to turn on
    #[arg(short = 'F', long)]
    features: Vec<String>,
    /// The profile to build with
    #[arg(long, value_name = "NAME", default_value = "release")]
    profile: String,
    /// The default, accepted out of habit
    #[arg(short, long, hide = true, conflicts_with = "profile")]
    release: bool,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Do not show cargo's progress
    #[arg(short, long)]
    quiet: bool,
    /// Any other arguments for `cargo build`
    #[arg(last = true, value_name = "CARGO_ARGUMENTS")]
    others: Vec<OsString>,
}

impl Selection {
    fn arguments(&self) -> Vec<OsString> {
        let lists = [
            ("package", &self.package),
            ("bin", &self.bin),
            ("example", &self.example),
            ("bench", &self.bench),
            ("features", &self.features),
        ];
        let switches = [
            ("workspace", self.workspace),
            ("lib", self.lib),
            ("all-targets", self.all_targets),
            ("quiet", self.quiet),
        ];
        let valued =
            lists.into_iter().flat_map(|(name, values)| values.iter().map(move |value| format!("--{name}={value}")));
        let switched = switches.into_iter().filter(|(_, on)| *on).map(|(name, _)| format!("--{name}"));
        let ours = valued.chain(switched).chain([format!("--profile={}", self.profile)]).map(OsString::from);
        let manifest = self.manifest_path.iter().flat_map(|path| ["--manifest-path".into(), path.into()]);
        ours.chain(manifest).chain(self.others.iter().cloned()).collect()
    }
}

pub struct Inspection<'a> {
    selection: &'a Selection,
    /// Relative source paths start here.
    pub workspace_root: PathBuf,
    users_target: PathBuf,
    variables: Vec<(String, OsString)>,
}

impl<'a> Inspection<'a> {
    pub fn new(selection: &'a Selection) -> Result<Self> {
        let mut metadata = MetadataCommand::new();
        if let Some(path) = &selection.manifest_path {
            metadata.manifest_path(path);
        }
        let metadata = metadata.no_deps().exec().context("cannot read the project")?;
        let (workspace_root, users_target) = (metadata.workspace_root.into(), metadata.target_directory.into());
        Ok(Self { selection, workspace_root, users_target, variables: Vec::new() })
    }

    pub fn folder(&self) -> PathBuf {
        self.users_target.join(FOLDER)
    }

    pub fn set(&mut self, key: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.variables.push((variable(key), value.as_ref().into()));
        self
    }

    /// The records of the crates that make up this build, by name.
    pub fn records(&self) -> Result<Vec<Record>> {
        let mut cargo = forward::cargo()?;
        cargo.args(["build", "--message-format=json-render-diagnostics"]).args(self.selection.arguments());
        cargo.envs(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, self.folder())));
        cargo.envs(self.variables.iter().cloned()).env_remove(LOG_VARIABLE).stderr(Stdio::inherit());
        let output = cargo.output().with_context(|| cannot_run(&cargo))?;
        ensure!(output.status.success(), "the project did not build");

        // The folder also holds crates that were built with other flags or features.
        let candidates: Vec<_> = record_paths(&self.folder()).map(|path| (outputs_beside(&path), path)).collect();
        let mut records = Vec::new();
        for message in Message::parse_stream(&output.stdout[..]) {
            let Message::CompilerArtifact(artifact) = message? else { continue };
            let files: Vec<_> = artifact.filenames.iter().filter_map(|path| File::at(path.into())).collect();
            match candidates.iter().find(|(outputs, _)| outputs.iter().any(|output| files.contains(output))) {
                Some((_, path)) => records.push(Record::read(path)?),
                None if ["2", "3"].contains(&artifact.profile.opt_level.as_str()) => {
                    records.push(unrecorded(&artifact))
                }
                None => {}
            }
        }
        records.sort_by(|a, b| (&a.name, a.kind).cmp(&(&b.name, b.kind)));
        Ok(records)
    }

    /// The crates that fell back in the user's own builds. A crash need not happen again in ours.
    pub fn earlier_fallbacks(&self) -> impl Iterator<Item = Record> {
        let records = record_paths(&self.users_target).filter_map(|path| Record::read(&path).ok());
        records.filter(|record| record.fallback.is_some())
    }
}

/// Whether `filter` is part of the crate's name, or of the nest's name, function or place.
pub fn matches(filter: Option<&str>, record: &Record, nest: &NestReport) -> bool {
    let place = nest.location.as_ref().map(|at| format!("{}:{}", at.file, at.line)).unwrap_or_default();
    filter.is_none_or(|filter| {
        [&record.name, &nest.name, &nest.function, &place].iter().any(|text| text.contains(filter))
    })
}

fn record_paths(target: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || ![FOLDER, "incremental", ".fingerprint", "doc"].iter().any(|name| entry.file_name() == *name)
    };
    let entries = walkdir::WalkDir::new(target).sort_by_file_name().into_iter().filter_entry(is_wanted).flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.to_string_lossy().ends_with(record::SUFFIX))
}

/// The wrapper leaves no record when it has nothing to do with a crate's code.
fn unrecorded(artifact: &Artifact) -> Record {
    let kind = match artifact.executable {
        _ if artifact.profile.test => Kind::Test,
        Some(_) => Kind::Bin,
        None => Kind::Lib,
    };
    Record {
        name: artifact.target.name.replace('-', "_"),
        kind,
        downloaded: !artifact.package_id.repr.starts_with("path+"),
        passed_through: Some(
            "`optimize` is `off` for it, or rustc got an argument that the wrapper cannot read".into(),
        ),
        fallback: None,
        nests: Vec::new(),
    }
}

fn outputs_beside(record: &Path) -> Vec<File> {
    let name = record.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.trim_end_matches(record::SUFFIX);
    let libraries = ["rlib", "so", "a"].map(|extension| format!("lib{stem}.{extension}"));
    libraries.into_iter().chain([stem.to_owned()]).filter_map(|name| File::at(record.with_file_name(name))).collect()
}

/// Cargo names final artifacts by a hard link elsewhere, or by a copy where it cannot link.
struct File {
    path: PathBuf,
    metadata: fs::Metadata,
}

impl File {
    fn at(path: PathBuf) -> Option<Self> {
        Some(Self { metadata: fs::metadata(&path).ok()?, path })
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        let is_copy = || {
            self.metadata.nlink() == 1
                && self.path.parent() != other.path.parent()
                && fs::read(&self.path).ok() == fs::read(&other.path).ok()
        };
        self.metadata.len() == other.metadata.len() && (self.metadata.ino() == other.metadata.ino() || is_copy())
    }
}
