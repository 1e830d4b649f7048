//! Programs on the examples' harness, built with chosen settings and run against their unoptimized selves.

use polyrustc_tests::{Cargo, NestReport, Outcome, Project, Runs, Source, stdout_of};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");
pub const FORCE: (&str, &str) = ("POLY_OPTIMIZE", "force");
pub const EXPORT: (&str, &str) = ("POLY_EXPORT", "on");

pub struct Program {
    name: &'static str,
    /// Writes the files in `src`. A package of `examples` has none to write.
    sources: Option<fn(&Project)>,
    reference: OnceLock<PathBuf>,
    builds: AtomicUsize,
}

/// The program in `programs/NAME.rs`.
macro_rules! program {
    ($name:literal) => {
        $crate::program::Program::new($name, |project| {
            project.write("src/main.rs", include_str!(concat!("programs/", $name, ".rs")));
        })
    };
}
pub(crate) use program;

impl Program {
    pub const fn new(name: &'static str, sources: fn(&Project)) -> Self {
        Self { name, sources: Some(sources), reference: OnceLock::new(), builds: AtomicUsize::new(0) }
    }

    pub const fn example(name: &'static str) -> Self {
        Self { name, sources: None, reference: OnceLock::new(), builds: AtomicUsize::new(0) }
    }

    pub fn project(&self) -> Project {
        let project = Project::empty();
        if let Some(write) = self.sources {
            let harness = format!("[dependencies]\nharness.path = '{EXAMPLES}/harness'");
            project.package(".", self.name, &format!("{harness}\n[profile.release.package.harness]\nopt-level = 0"));
            write(project.write("src/cases.rs", include_str!("programs/cases.rs")));
        }
        project
    }

    pub fn build(&'static self, settings: &[(&str, &str)]) -> Built {
        self.build_in(&self.project(), settings)
    }

    pub fn build_in(&'static self, project: &Project, settings: &[(&str, &str)]) -> Built {
        let cargo = settings.iter().fold(project.wrapped(), |cargo, (name, value)| cargo.env(name, value));
        self.compile(project, cargo.env("POLY_COUNT", "on"))
    }

    /// With rustc alone.
    pub fn build_plain(&'static self, opt_level: &str) -> Built {
        let project = self.project();
        self.compile(&project, project.plain().env("CARGO_PROFILE_RELEASE_OPT_LEVEL", opt_level))
    }

    fn compile(&'static self, project: &Project, cargo: Cargo) -> Built {
        let manifest = format!("{EXAMPLES}/{}/Cargo.toml", self.name);
        let build = match self.sources {
            Some(_) => cargo.build(),
            None => cargo.run(&["build", "--release", "--locked", "--manifest-path", &manifest]),
        };
        // Tests share builds through statics, which are never dropped. So only the executable outlives its project.
        let file = format!("nests/{}-{}", self.name, self.builds.fetch_add(1, Relaxed));
        let executable = Path::new(env!("CARGO_TARGET_TMPDIR")).join(file);
        stdout_of(project.command("install").arg("-D").arg(build.artifact(self.name)).arg(&executable));
        let entry = build.log.iter().find(|entry| entry.record.name == self.name);
        let nests = build.nests().into_iter().cloned().collect();
        Built { program: self, executable, nests, served: entry.map(|entry| entry.served) }
    }

    fn reference(&'static self) -> &'static Path {
        self.reference.get_or_init(|| self.build_plain("0").executable)
    }
}

pub struct Built {
    program: &'static Program,
    pub executable: PathBuf,
    pub nests: Vec<NestReport>,
    /// Nothing if cargo found the program fresh.
    pub served: Option<Source>,
}

pub struct Run {
    /// By the case's name.
    pub hashes: BTreeMap<String, String>,
    /// By the nest's name.
    pub counts: BTreeMap<String, Runs>,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    fn of(executable: &Path, cases: &str, variables: &[(&str, &str)]) -> Run {
        let (counts, mut command) = (tempfile::NamedTempFile::new().unwrap(), Command::new(executable));
        command.env_clear().env("BENCH_SECONDS", "0").env("POLY_COUNTS", counts.path());
        let output = command.envs(variables.iter().copied()).args(cases.split(' ')).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "`{cases}` ended with {}:\n{stderr}", output.status);
        let hash = |line: &str| (line.split(' ').next().unwrap().into(), line.rsplit(' ').next().unwrap().into());
        let hashes = stdout.lines().map(hash).collect();
        Run { hashes, counts: polyrustc::counts::read(counts.path()).unwrap(), stderr }
    }

    /// Leaves out the nests of the harness, and those with which a case prepares its data.
    fn of_kernels(&self) -> impl Iterator<Item = &Runs> {
        let is_kernel =
            |name: &str| !name.contains("closure") && !name.starts_with("std.") && !name.contains("harness");
        self.counts.iter().filter(move |(name, _)| is_kernel(name)).map(|(_, runs)| runs)
    }

    pub fn is_fast(&self) -> bool {
        self.of_kernels().any(|runs| runs.fast > 0) && self.of_kernels().all(|runs| runs.original == 0)
    }
}

impl Built {
    /// Runs the cases, which spaces separate, with no regard to their results.
    #[track_caller]
    pub fn run(&self, cases: &str, variables: &[(&str, &str)]) -> Run {
        Run::of(&self.executable, cases, variables)
    }

    #[track_caller]
    pub fn expected(&self, cases: &str) -> BTreeMap<String, String> {
        Run::of(self.program.reference(), cases, &[]).hashes
    }

    /// The cases give the bits and panics of the unoptimized build.
    #[track_caller]
    pub fn same(&self, cases: &str) -> Run {
        let (run, expected) = (self.run(cases, &[]), self.expected(cases));
        let wrong: Vec<_> = expected.keys().filter(|case| run.hashes.get(*case) != expected.get(*case)).collect();
        assert!(!expected.is_empty() && wrong.is_empty(), "wrong results in {wrong:?}");
        run
    }

    /// Each case is right, and runs generated code.
    #[track_caller]
    pub fn fast(&self, cases: &str) {
        for case in cases.split(' ') {
            let run = self.same(case);
            assert!(run.is_fast(), "`{case}` missed the fast path: {:?}", run.counts);
        }
    }

    /// Each case is right, and has an optimized nest that runs as it was written.
    #[track_caller]
    pub fn original(&self, cases: &str) {
        for case in cases.split(' ') {
            let run = self.same(case);
            let declined = run.of_kernels().next().is_some() && run.of_kernels().all(|runs| runs.fast == 0);
            assert!(declined, "`{case}` should have met a guard that fails: {:?}", run.counts);
        }
    }

    /// The first nest of the function with this name.
    #[track_caller]
    pub fn nest(&self, function: &str) -> &NestReport {
        let nest = self.nests.iter().find(|nest| nest.function.rsplit("::").next() == Some(function));
        nest.unwrap_or_else(|| panic!("`{function}` has no report"))
    }

    #[track_caller]
    pub fn export(&self, function: &str, name: &str) -> &str {
        let nest = self.nest(function);
        nest.exports.get(name).unwrap_or_else(|| panic!("`{function}` has no `{name}`: {:?}", nest.outcome))
    }

    /// What was done to a nest, a line each, and then its new loops.
    #[track_caller]
    pub fn description(&self, function: &str) -> String {
        match &self.nest(function).outcome {
            Outcome::Optimized { steps, structure, .. } => format!("{}\n{structure}", steps.join("\n")),
            refused => panic!("`{function}` was not optimized: {refused:?}"),
        }
    }

    /// The function's nest is refused for this kind of reason, and its case is right. Gives the reason and the help.
    #[track_caller]
    pub fn refused(&self, case: &str, expected: &str) -> String {
        self.same(case);
        match &self.nest(case.split('@').next().unwrap()).outcome {
            Outcome::Refused { kind, reason, help, .. } if kind == expected => {
                format!("{reason}; {}", help.as_deref().unwrap_or_default())
            }
            other => panic!("`{case}` should be refused as `{expected}`: {other:?}"),
        }
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is missing from:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert_eq!(text.lines().find(|line| line.contains(part)), None);
}

#[track_caller]
pub fn assert_no_float_bitcast(code: &str) {
    let found = regex_lite::Regex::new(r"bitcast .*(float|double).*").unwrap().find(code);
    assert_eq!(found.map(|found| found.as_str()), None);
}
