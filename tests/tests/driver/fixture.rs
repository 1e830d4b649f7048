//! Projects around the kernel, and the check that it ran optimized and right.

use crate::kernel;
use polyrustc_tests::{Build, Cargo, Project, stdout_of};
use std::process::Command;

pub const KERNEL: &str = include_str!("kernel.rs");

/// Prints the answer of its own copy of the kernel.
pub fn program() -> Project {
    let project = Project::program("mod kernel;\nfn main() { println!(\"{}\", kernel::answer()) }");
    project.write("src/kernel.rs", KERNEL);
    project
}

/// `app` prints the answer of the library `sums`, whose manifest ends with `library_manifest`.
pub fn program_and_library(library_manifest: &str) -> Project {
    let project = Project::program("fn main() { println!(\"{}\", sums::answer()) }");
    project.package(".", "app", "[dependencies]\nsums.path = \"sums\"\n[workspace]");
    project.package("sums", "sums", library_manifest).write("sums/src/lib.rs", KERNEL);
    project
}

/// Transforms at any size, and counts the calls.
pub fn forced(project: &Project) -> Cargo<'_> {
    project.wrapped().env("POLY_OPTIMIZE", "force").env("POLY_COUNT", "on")
}

pub fn answer_line() -> String {
    format!("{}\n", kernel::answer())
}

/// Runs a program of a [`forced`] build, in which each copy of the kernel must take its fast path.
#[track_caller]
pub fn run_on_fast_path(command: &mut Command) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let printed = stdout_of(command.env("POLY_COUNTS", file.path()));
    let mut counts = polyrustc::counts::read(file.path()).unwrap();
    counts.retain(|name, _| name.contains("column_sums"));
    assert!(!counts.is_empty() && counts.values().all(|runs| runs.fast > 0 && runs.original == 0), "{counts:?}");
    printed
}

#[track_caller]
pub fn check(build: &Build) {
    build.assert_optimized("column_sums");
    assert_eq!(run_on_fast_path(&mut build.command("app")), answer_line());
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

pub fn write_script(project: &Project, path: &str, body: &str) {
    // A file that this process had open for writing can still be open in another test's child, and would not run.
    project.write("script", format!("#!/bin/sh\n{body}\n"));
    stdout_of(project.command("install").args(["-D", "script", path]));
}
