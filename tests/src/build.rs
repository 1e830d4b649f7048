//! One run of cargo, and what it left.

use crate::{LogEntry, NestReport, Project, Record};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Output};
use tempfile::NamedTempFile;

pub use polyrustc::counts::Runs;

/// The standard output of a command that must succeed.
#[track_caller]
pub fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed with {}:\n{}", output.status, everything_in(&output));
    String::from_utf8(output.stdout).unwrap()
}

fn everything_in(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

pub struct Cargo<'a> {
    project: &'a Project,
    command: Command,
    target: PathBuf,
    log: NamedTempFile,
    may_fall_back: bool,
}

impl<'a> Cargo<'a> {
    pub(crate) fn new(project: &'a Project, target: PathBuf) -> Self {
        let (mut command, log) = (project.command("cargo"), NamedTempFile::new().unwrap());
        command.env("CARGO_TARGET_DIR", &target).env("POLY_LOG", log.path());
        Self { project, command, target, log, may_fall_back: false }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Otherwise a crate that had to be built without our passes fails the test.
    pub fn allow_fallback(self) -> Self {
        Self { may_fall_back: true, ..self }
    }

    /// `cargo build --release`, which must succeed.
    #[track_caller]
    pub fn build(self) -> Build<'a> {
        self.run(&["build", "--release"])
    }

    /// Any cargo command, which must succeed.
    #[track_caller]
    pub fn run(mut self, arguments: &[&str]) -> Build<'a> {
        let output = self.command.args(arguments).output().unwrap();
        assert!(output.status.success(), "cargo {arguments:?} failed:\n{}", everything_in(&output));
        let log = LogEntry::read_all(self.log.path()).unwrap();
        for Record { name, fallback, .. } in log.iter().map(|entry| &entry.record).filter(|_| !self.may_fall_back) {
            assert!(fallback.is_none(), "`{name}` fell back: {}", fallback.as_deref().unwrap_or_default());
        }
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Build { project: self.project, target: self.target, log, stdout, stderr }
    }

    /// `cargo build --release`, which must fail. Gives what it printed.
    #[track_caller]
    pub fn build_error(mut self) -> String {
        let output = self.command.args(["build", "--release"]).output().unwrap();
        assert!(!output.status.success(), "the build succeeded:\n{}", everything_in(&output));
        everything_in(&output)
    }
}

pub struct Build<'a> {
    project: &'a Project,
    pub target: PathBuf,
    /// An entry for each crate that cargo handed to the wrapper. Fresh crates have none.
    pub log: Vec<LogEntry>,
    pub stdout: String,
    pub stderr: String,
}

impl Build<'_> {
    /// A file in `target/release`.
    pub fn artifact(&self, name: &str) -> PathBuf {
        self.target.join("release").join(name)
    }

    pub fn command(&self, program: &str) -> Command {
        self.project.command(self.artifact(program))
    }

    /// What the program prints. It must succeed.
    #[track_caller]
    pub fn run(&self, program: &str) -> String {
        stdout_of(&mut self.command(program))
    }

    /// For a build with `POLY_COUNT=on`: what the program prints, and how each nest ran, by name.
    #[track_caller]
    pub fn run_counting(&self, program: &str) -> (String, BTreeMap<String, Runs>) {
        let counts = NamedTempFile::new().unwrap();
        let printed = stdout_of(self.command(program).env("POLY_COUNTS", counts.path()));
        (printed, polyrustc::counts::read(counts.path()).unwrap())
    }

    #[track_caller]
    pub fn entry(&self, crate_name: &str) -> &LogEntry {
        let entry = self.log.iter().find(|entry| entry.record.name == crate_name);
        entry.unwrap_or_else(|| panic!("`{crate_name}` was not compiled; these were: {:?}", self.compiled()))
    }

    /// The names of the crates that were not fresh, sorted.
    pub fn compiled(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.log.iter().map(|entry| entry.record.name.as_str()).collect();
        names.sort_unstable();
        names
    }

    pub fn nests(&self) -> Vec<&NestReport> {
        self.log.iter().flat_map(|entry| &entry.record.nests).collect()
    }

    pub fn optimized(&self) -> Vec<&NestReport> {
        self.log.iter().flat_map(|entry| entry.record.optimized()).collect()
    }

    /// An optimized nest in a function whose path contains `function`.
    #[track_caller]
    pub fn assert_optimized(&self, function: &str) -> &NestReport {
        let nest = self.optimized().into_iter().find(|nest| nest.function.contains(function));
        nest.unwrap_or_else(|| panic!("no nest of `{function}` was optimized: {:#?}", self.log))
    }
}
