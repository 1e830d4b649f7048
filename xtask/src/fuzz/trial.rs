//! Builds nests twice, runs both builds, and compares what they print.

use super::nest::{self, Nest};
use crate::command::Run;
use crate::records;
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Output};
use tempfile::TempDir;

pub type Verdict = Result<Agreement, Failure>;

pub struct Agreement {
    pub reports: Vec<records::Nest>,
    pub runs: usize,
    pub panics: usize,
    /// How often a guard held, and how often one failed.
    pub fast: u64,
    pub slow: u64,
}

pub struct Failure {
    /// One line, the same for failures that look alike.
    pub kind: String,
    pub detail: String,
    pub inputs: Vec<String>,
}

/// Two folders with files of the same names, so that panics have the same locations in both.
pub struct Rig {
    wrapper: PathBuf,
    /// The kinds of refusal that count as failures.
    refusals: Vec<String>,
    reference: TempDir,
    optimized: TempDir,
}

/// Nests share their first nest's flags, which change every hundred seeds.
fn flags(nest: &Nest) -> [&'static str; 3] {
    let hundred = nest.seed / 100;
    // A portable build picks among several versions at run time.
    let cpu = if hundred % 3 == 2 {
        "-Ctarget-cpu=x86-64"
    } else {
        ["-Ctarget-cpu=native", cpu_below_native()][usize::from(hundred % 6 == 4)]
    };
    ["--edition=2021", cpu, if hundred % 5 == 3 { "-Coverflow-checks=on" } else { "-Coverflow-checks=off" }]
}

fn cpu_below_native() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx512f") {
        return "-Ctarget-cpu=x86-64-v3";
    }
    "-Ctarget-cpu=x86-64-v2"
}

impl Rig {
    pub fn new(wrapper: PathBuf, refusals: Vec<String>) -> Result<Self> {
        let rig = Self { wrapper, refusals, reference: TempDir::new()?, optimized: TempDir::new()? };
        for (folder, mut rustc) in [(&rig.reference, rig.plain_rustc()), (&rig.optimized, rig.wrapped_rustc())] {
            fs::write(folder.path().join("runtime.rs"), nest::runtime())?;
            // Only its accessors are under test, and every failure should be a nest's.
            rustc.env("POLY_SKIP", "*").args(["--edition=2021", "--crate-type=rlib", "runtime.rs"]).read()?;
        }
        Ok(rig)
    }

    /// Level 1 has the least sum of compile time and run time.
    fn plain_rustc(&self) -> Command {
        let mut rustc = Command::new("rustc");
        rustc.current_dir(&self.reference).args(["-Copt-level=1", "-Ccodegen-units=1"]);
        rustc
    }

    fn wrapped_rustc(&self) -> Command {
        let mut rustc = Command::new(&self.wrapper);
        rustc.current_dir(&self.optimized).args(["rustc", "-Copt-level=3"]);
        // LLVM 22 lets a vectorized loop over one field read past its slice before it panics, under plain rustc too.
        rustc.arg("-Cllvm-args=-enable-interleaved-mem-accesses=false");
        rustc.env("POLY_OPTIMIZE", std::env::var_os("POLY_OPTIMIZE").unwrap_or("force".into()));
        rustc.env("POLY_CACHE", "off").env("POLY_COUNT", "on");
        rustc
    }

    /// The commands that show a failure again from its file.
    pub fn recipe(&self, nest: &Nest, file: &str) -> String {
        let settings = std::env::vars_os().map(|(name, value)| format!("{}={} ", name.display(), value.display()));
        let settings: String =
            settings.filter(|setting| setting.starts_with("POLY_") && !setting.starts_with("POLY_REMOTE")).collect();
        let flags = flags(nest).join(" ");
        format!(
            "rustc -Copt-level=3 {flags} {file} -o plain && ./plain\n\
             POLY_OPTIMIZE=force {settings}polyrustc rustc -Copt-level=3 {flags} {file} -o optimized && ./optimized"
        )
    }

    pub fn judge(&self, nests: &[Nest]) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        for nests in nests.chunk_by(|a, b| flags(a) == flags(b)) {
            self.build_reference(nests).context("the generator wrote something that does not compile")?;
            let expected: Vec<_> =
                nests.iter().enumerate().map(|(at, nest)| self.explore(at, nest)).collect::<Result<_>>()?;
            self.judge_range(nests, &expected, 0..nests.len(), &mut verdicts)?;
        }
        Ok(verdicts)
    }

    /// Nothing for a nest that passes, or that is not valid Rust.
    pub fn failure_of(&self, nest: &Nest) -> Result<Option<Failure>> {
        let nests = std::slice::from_ref(nest);
        if self.build_reference(nests).is_err() {
            return Ok(None);
        }
        let mut verdicts = Vec::new();
        self.judge_range(nests, &[self.explore(0, nest)?], 0..1, &mut verdicts)?;
        Ok(verdicts.pop().and_then(Result::err))
    }

    /// When the build itself fails, smaller and smaller parts are built to find the nests at fault.
    fn judge_range(
        &self,
        nests: &[Nest],
        expected: &[String],
        range: std::ops::Range<usize>,
        verdicts: &mut Vec<Verdict>,
    ) -> Result<()> {
        match self.build_optimized(&nest::program(nests, range.clone()), &nests[0])? {
            Ok(reports) => {
                for at in range {
                    let own = reports.iter().filter(|report| report.name.contains(&format!("nests.nest{at}.")));
                    let own: Vec<_> = own.cloned().collect();
                    verdicts.push(match self.compare(at, &expected[at], own.clone())? {
                        Err(failure) if failure.kind == WRONG_RESULT => {
                            let by_rustc = self.at_level_three(at, &expected[at], &nests[0])?;
                            self.compare(at, &by_rustc, own)?.map_err(|_| failure)
                        }
                        verdict => verdict,
                    });
                }
            }
            Err(failure) if range.len() == 1 => verdicts.push(Err(failure)),
            Err(_) => {
                let step = range.len().isqrt();
                for start in range.clone().step_by(step) {
                    self.judge_range(nests, expected, start..range.end.min(start + step), verdicts)?;
                }
            }
        }
        Ok(())
    }

    fn build_reference(&self, nests: &[Nest]) -> Result<()> {
        fs::write(self.reference.path().join("nests.rs"), nest::with_checks(&nest::program(nests, 0..nests.len())))?;
        self.plain_rustc().args(flags(&nests[0])).args(LINK).read().map(drop)
    }

    /// One line for each input on which the nest is defined and ends soon.
    fn explore(&self, at: usize, nest: &Nest) -> Result<String> {
        let mut program = Command::new(self.reference.path().join("nests"));
        program.args([&at.to_string(), "explore", &nest.seed.to_string()]);
        let Output { status, stdout, .. } = program.output()?;
        // Loops inside the standard library burn no fuel, so the alarm may end the search early.
        let ended_well = status.success() || status.signal() == Some(libc::SIGALRM);
        ensure!(ended_well, "the reference build of seed {} ended with {status}", nest.seed);
        Ok(String::from_utf8(stdout)?)
    }

    fn build_optimized(&self, program: &str, first: &Nest) -> Result<Result<Vec<records::Nest>, Failure>> {
        let log = self.optimized.path().join("log");
        fs::write(self.optimized.path().join("nests.rs"), program)?;
        fs::write(&log, "")?;
        let built = self.wrapped_rustc().env(records::LOG_VARIABLE, &log).args(flags(first)).args(LINK).read();
        if let Err(error) = built {
            return Ok(Err(build_failure(
                "the build failed",
                error.to_string().split_once('\n').unwrap_or_default().1,
            )));
        }
        let record = records::read(&log)?.pop().context("the wrapper logged nothing")?;
        if let Some(reason) = record.passed_through.filter(|_| std::env::var_os("POLY_OPTIMIZE").is_none()) {
            bail!("the wrapper left `{}` to plain rustc: {reason}", record.name);
        }
        Ok(record.fallback.map_or(Ok(record.nests), |cause| Err(build_failure("fallback", &cause))))
    }

    /// What plain rustc makes of the program that was just optimized. In rare cases LLVM itself leaves other memory behind
    /// a panic at this level, and so do our original loops.
    fn at_level_three(&self, at: usize, expected: &str, first: &Nest) -> Result<String> {
        let mut rustc = Command::new("rustc");
        rustc.current_dir(&self.optimized).args(["-Copt-level=3", "-Ccodegen-units=1", "-o", "plain"]);
        rustc.args(flags(first)).args(LINK).read()?;
        Command::new(self.optimized.path().join("plain")).arg(at.to_string()).args(expected.lines().map(input)).read()
    }

    fn unwanted_refusal(&self, report: &records::Nest) -> Option<Failure> {
        let records::Outcome::Refused { kind, reason } = &report.outcome else { return None };
        self.refusals.contains(kind).then(|| build_failure(kind, reason))
    }

    fn compare(&self, at: usize, expected: &str, reports: Vec<records::Nest>) -> Result<Verdict> {
        if let Some(refusal) = reports.iter().find_map(|report| self.unwanted_refusal(report)) {
            return Ok(Err(refusal));
        }
        let counts = self.optimized.path().join("counts");
        fs::write(&counts, "")?;
        let mut program = Command::new(self.optimized.path().join("nests"));
        let output =
            program.arg(at.to_string()).args(expected.lines().map(input)).env("POLY_COUNTS", &counts).output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let mut lines = printed.lines();
        for wanted in expected.lines() {
            let (kind, got) = match lines.next() {
                Some(line) if line == wanted => continue,
                Some(line) => (WRONG_RESULT.to_owned(), line),
                None => (format!("the program ended with {}", output.status), "nothing"),
            };
            return Ok(Err(Failure {
                kind,
                detail: format!("expected {wanted}\ngot      {got}"),
                inputs: vec![input(wanted)],
            }));
        }
        let panics = expected.matches("panicked at").count();
        let mut agreement = Agreement { reports, runs: expected.lines().count(), panics, fast: 0, slow: 0 };
        for line in fs::read_to_string(&counts)?.lines().filter(|line| line.contains(&format!("nests.nest{at}."))) {
            let mut numbers = line.rsplit(' ').map(str::parse::<u64>);
            agreement.slow += numbers.next().context("a count is missing")??;
            agreement.fast += numbers.next().context("a count is missing")??;
        }
        Ok(Ok(agreement))
    }
}

const WRONG_RESULT: &str = "wrong result";
const LINK: [&str; 3] = ["--extern=runtime=libruntime.rlib", "-Cstrip=symbols", "nests.rs"];

fn input(line: &str) -> String {
    line.split(' ').next().unwrap_or_default().to_owned()
}

fn build_failure(what: &str, cause: &str) -> Failure {
    // Numbers and names of nests differ between failures of one kind.
    let words: Vec<_> = cause
        .split_whitespace()
        .filter(|word| word.contains(".rs:") || !word.contains(|c: char| c.is_ascii_digit()))
        .take(16)
        .collect();
    Failure {
        kind: format!("{what}: {}", words.join(" ")),
        detail: cause.to_owned(),
        inputs: vec!["Harmless:70:1".into()],
    }
}
