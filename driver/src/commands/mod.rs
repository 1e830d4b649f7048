//! The subcommands of `cargo poly`.

mod cache;
mod doctor;
mod explain;
mod forward;
mod inspection;
mod schedule;
mod shell;

use anyhow::Result;
use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// Cargo's exit code for an error.
const FAILURE: u8 = 101;

/// Makes the loop nests of ordinary Rust faster, and caches the build
#[derive(Parser)]
#[command(name = "cargo-poly", bin_name = "cargo poly", version, styles = shell::HELP_STYLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", env = "CARGO_TERM_COLOR", hide_env = true, default_value = "auto")]
    color: clap::ColorChoice,
}

#[derive(Subcommand)]
enum Command {
    /// `cargo build`, with the wrapper on
    Build(forward::Arguments),
    /// `cargo run`, with the wrapper on
    Run(forward::Arguments),
    /// `cargo test`, with the wrapper on
    Test(forward::Arguments),
    /// `cargo bench`, with the wrapper on
    Bench(forward::Arguments),
    /// Show each loop nest: what was done, or why not and what would help
    Explain(explain::Arguments),
    /// Export nests as editable JSCoP files, and check the edited ones
    #[command(subcommand)]
    Schedule(schedule::Command),
    /// Look into the build cache, and look after it
    #[command(subcommand)]
    Cache(cache::Command),
    /// Check the toolchain, LLVM, the linker and the cache
    Doctor,
}

pub fn main() -> ExitCode {
    // Cargo passes the subcommand's name first. Someone who runs `cargo-poly` itself does not.
    let mut words: Vec<_> = std::env::args_os().collect();
    if words.get(1).is_some_and(|word| word == "poly") {
        words.remove(1);
    }
    let arguments = match Arguments::try_parse_from(&words) {
        Ok(arguments) => arguments,
        Err(error) => {
            _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    shell::set_color(arguments.color);
    run(arguments.command, &words[1..]).unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        shell::error(format_args!("{error:#}"));
        ExitCode::from(FAILURE)
    })
}

fn run(command: Command, words: &[std::ffi::OsString]) -> Result<ExitCode> {
    match command {
        // As typed: the parser would drop a leading `--`.
        Command::Build(_) | Command::Run(_) | Command::Test(_) | Command::Bench(_) => return forward::run(words),
        Command::Explain(arguments) => explain::run(&arguments)?,
        Command::Schedule(command) => schedule::run(&command)?,
        Command::Cache(command) => cache::run(command)?,
        Command::Doctor => doctor::run()?,
    }
    Ok(ExitCode::SUCCESS)
}
