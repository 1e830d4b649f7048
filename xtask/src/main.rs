//! Tasks for a checkout of polyrustc. Each does its own set-up.

mod bench;
mod cache_servers;
mod cache_stress;
mod checkout;
mod command;
mod dist;
mod ecosystem;
mod fuzz;
mod machine;
mod manual;
mod packages;
mod progress;
mod published;
mod records;
mod table;
mod test;

use clap::Parser;
use std::process::ExitCode;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Build an example with and without polyrustc, check that the results agree, and print the speed-ups
    Demo(checkout::Tool),
    /// Run the lints and all tests
    Test,
    /// Measure polyrustc beside its peers
    Bench(bench::Options),
    /// Compare random loop nests with and without the optimizer. POLY_* variables apply
    Fuzz(fuzz::Options),
    /// Run concurrent builds on one cache while killing processes and damaging files
    Stress(cache_stress::Options),
    /// Run the test suites of crates from crates.io with and without polyrustc
    Ecosystem(ecosystem::Options),
    /// Install polyrustc and `cargo poly`
    Install(dist::InstallOptions),
    /// Pack the programs and the manual into an archive, and try it out
    Dist(dist::Options),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Demo(tool) => bench::demo(&tool),
        Task::Test => test::run(),
        Task::Bench(options) => bench::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Stress(options) => cache_stress::run(&options),
        Task::Ecosystem(options) => ecosystem::run(&options),
        Task::Install(options) => dist::install(&options),
        Task::Dist(options) => dist::run(&options),
    };
    outcome.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
