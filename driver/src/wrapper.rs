//! `polyrustc RUSTC ARGUMENTS…`, from start to end.

use crate::compilation::Compilation;
use crate::intercept::linker;
use crate::invocation::Invocation;
use crate::record::{LOG_VARIABLE, LogEntry, Record, Source};
use crate::{codegen, dep_info, invocation_cache, process, turns};
use anyhow::Result;
use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, ExitCode};

const USAGE: &str = "\
A loop optimizer and build cache that wraps rustc

Usage: RUSTC_WRAPPER=polyrustc cargo build --release
       polyrustc rustc [ARGUMENTS]...

`cargo poly --help` lists the commands that go with it.";

pub fn main() -> ExitCode {
    // SAFETY: this is the first thing that the process does.
    unsafe { turns::join_jobserver() };
    let arguments: Vec<_> = std::env::args_os().collect();
    let result = match linker::scratch_of_shim(arguments[0].as_ref()) {
        Some(scratch) => linker::link(scratch, &arguments[1..]),
        None => wrap(&arguments[1..]),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: polyrustc: {error:#}");
        ExitCode::FAILURE
    })
}

fn wrap(command: &[OsString]) -> Result<ExitCode> {
    match command.first().map(|word| word.to_string_lossy()).as_deref() {
        None => anyhow::bail!("no compiler to run\n\n{USAGE}"),
        Some("-h" | "--help") => println!("{USAGE}"),
        Some("-V" | "--version") => println!("polyrustc {}", env!("CARGO_PKG_VERSION")),
        Some(_) => return Invocation::parse(command).map_or_else(|| probe(command), compile),
    }
    Ok(ExitCode::SUCCESS)
}

fn compile(invocation: Invocation) -> Result<ExitCode> {
    let compilation = Compilation::new(invocation)?;
    let invocation = &compilation.invocation;
    // A file that is left over from an earlier build would describe other code.
    for old in compilation.extra_outputs() {
        _ = std::fs::remove_file(old);
    }

    let served =
        if codegen::is_debugging() { compilation.run_uncached() } else { invocation_cache::run(&compilation) }?;
    if !served.status.success() {
        return Ok(process::exit_code(served.status));
    }

    if let Some((settings, path)) = compilation.settings.as_ref().zip(invocation.dep_info()) {
        dep_info::add_sources(&path, &settings.sources)?;
    }
    if let Some(log) = std::env::var_os(LOG_VARIABLE).filter(|log| !log.is_empty()) {
        let record = Record::read(&Record::path(invocation)).unwrap_or_else(|_| Record::new(invocation));
        let served = match (served.hit, compilation.back_end_was_cached.get()) {
            (true, _) => Source::InvocationCache,
            (_, true) => Source::BitcodeCache,
            _ => Source::Compiled,
        };
        LogEntry { record, served, is_optimizing: compilation.settings.is_some() }.append_to(log.as_ref())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Anything that compiles no file, or that we cannot read.
fn probe(words: &[OsString]) -> Result<ExitCode> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    let is_version = words.last().is_some_and(|word| word == "-vV");
    let mut forward = |text: &[u8]| _ = std::io::stderr().write_all(text);
    let (status, answer) = match invocation_cache::probes::cached(words) {
        Some(answer) => {
            forward(&answer.stderr);
            (Default::default(), answer.stdout)
        }
        None if is_version => process::stream(&mut command, &mut forward)?,
        None => return Err(process::become_command(&mut command)),
    };
    std::io::stdout().write_all(&answer)?;
    // Cargo hashes this answer, so one more line makes it rebuild when the wrapper is turned on or off.
    if is_version && status.success() {
        println!("wrapper: polyrustc");
    }
    Ok(process::exit_code(status))
}
