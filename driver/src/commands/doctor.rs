//! `cargo poly doctor`: each thing that the tool depends on, with the fix when it is wrong.

use super::shell::{BAD, GOOD, NOTABLE, counted};
use crate::installation::{self, CODEGEN, WRAPPER};
use crate::intercept::threads;
use crate::process::output_of;
use crate::record::{self, LOG_VARIABLE, Record};
use crate::settings;
use crate::toolchain::{Llvm, SUPPORTED_RUST};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::ffi::OsString;
use std::io::Write;
use std::process::Command;

const LINKER_VARIABLE: &str = "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER";

pub fn run() -> Result<()> {
    let mut findings = vec![
        ("installation".to_owned(), installation()),
        ("toolchain".into(), toolchain()),
        ("LLVM".into(), llvm()),
        ("linker".into(), linker()),
        ("settings".into(), settings::check_everything().map(|()| "valid".into())),
    ];
    if findings.iter().all(|(_, finding)| finding.is_ok()) {
        findings.push(("trial build".into(), trial_build()));
    }
    findings.extend(super::cache::doctor());

    let mut out = anstream::stdout();
    for (subject, finding) in &findings {
        match finding {
            Ok(state) => writeln!(out, "{GOOD}ok{GOOD:#}      {subject}: {state}")?,
            Err(problem) => writeln!(out, "{BAD}problem{BAD:#} {subject}: {problem:#}")?,
        }
    }
    // Only `parallel` needs it.
    match threads::check_runtime(&linker_name(), threads::SHARED_RUNTIME) {
        Ok(()) => writeln!(out, "{GOOD}ok{GOOD:#}      threads: {} is there", threads::SHARED_RUNTIME)?,
        Err(advice) => writeln!(out, "{NOTABLE}note{NOTABLE:#}    threads: {advice}")?,
    }
    let problems = findings.iter().filter(|(_, finding)| finding.is_err()).count();
    ensure!(problems == 0, "found {}", counted(problems, "problem"));
    Ok(())
}

fn rustc_name() -> OsString {
    std::env::var_os("RUSTC").unwrap_or("rustc".into())
}

fn linker_name() -> String {
    std::env::var(LINKER_VARIABLE).unwrap_or("cc".into())
}

fn installation() -> Result<String> {
    for program in [WRAPPER, CODEGEN].map(installation::program) {
        ensure!(
            program.is_file(),
            "{} is missing; install polyrustc again, and keep its programs together",
            program.display()
        );
    }
    Ok(format!("{} {}", installation::program(WRAPPER).display(), env!("CARGO_PKG_VERSION")))
}

fn toolchain() -> Result<String> {
    let version = output_of(Command::new(rustc_name()).arg("--version"));
    Ok(version.map_err(|error| anyhow!("{error:#}; install Rust with rustup"))?.trim().into())
}

fn llvm() -> Result<String> {
    match Llvm::of(|| Command::new(rustc_name())) {
        Ok(llvm) => Ok(format!("{} in {}", llvm.version, llvm.library.display())),
        Err(error) => bail!(
            "{error:#}; builds are cached but not optimized; use Rust {SUPPORTED_RUST} from rustup \
             (`rustup override set 1.95`), or update polyrustc"
        ),
    }
}

fn linker() -> Result<String> {
    let version = output_of(Command::new(linker_name()).arg("--version"));
    let version = version.map_err(|error| anyhow!("{error:#}; install a C compiler (`build-essential` on Debian)"))?;
    Ok(version.lines().next().unwrap_or_default().into())
}

fn trial_build() -> Result<String> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder; check TMPDIR")?;
    std::fs::write(folder.path().join("trial.rs"), "fn main() {}")?;
    let mut build = Command::new(installation::program(WRAPPER));
    build.arg(rustc_name()).arg(folder.path().join("trial.rs")).arg("--out-dir").arg(folder.path());
    build.args(["-O", &format!("-Clinker={}", linker_name())]).env_remove(LOG_VARIABLE);
    output_of(build.env("POLY_CACHE", "off").env("POLY_OPTIMIZE", "on"))?;
    let record = Record::read(&folder.path().join(format!("trial{}", record::SUFFIX)))?;
    if let Some(cause) = record.fallback.or(record.passed_through) {
        bail!("{cause}; builds are right but not optimized; install polyrustc again");
    }
    Ok("a program went through the optimizer and the linker".into())
}
