//! The build cache, through the real cargo.

mod commands;
mod hits;
mod native_code;
mod relocation;
mod remotes;
mod robustness;
mod servers;
mod staleness;
mod store;

use polyrustc_tests::{Build, Cargo, Project, Source, stdout_of};
use std::fs;
use std::path::{Path, PathBuf};

/// The program `app` and the library `part` that it uses.
fn program_and_library(main: &str, library: &str) -> Project {
    let project = Project::program(main);
    project.package(".", "app", "[dependencies]\npart = { path = \"part\" }\n[workspace]");
    project.package("part", "part", "").write("part/src/lib.rs", library);
    project
}

fn two_crates() -> Project {
    program_and_library("fn main() { print!(\"{}\", part::answer()) }", "pub fn answer() -> u32 { 42 }")
}

/// Cargo with an empty target folder, so that only the cache can save any work.
fn afresh(project: &Project) -> Cargo<'_> {
    _ = fs::remove_dir_all(project.path("target"));
    project.wrapped()
}

/// The crates for which no compiler ran, sorted.
fn hits<'a>(build: &'a Build) -> Vec<&'a str> {
    let hits = build.log.iter().filter(|entry| matches!(entry.served, Source::InvocationCache));
    let mut names: Vec<_> = hits.map(|entry| entry.record.name.as_str()).collect();
    names.sort_unstable();
    names
}

fn cache_command(project: &Project, arguments: &[&str]) -> String {
    stdout_of(project.poly(&["cache"]).args(arguments))
}

fn statistics(project: &Project) -> serde_json::Value {
    serde_json::from_str(&cache_command(project, &["stats", "--json"])).unwrap()
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

fn blobs(project: &Project) -> Vec<PathBuf> {
    files_under(&project.cache_dir().join("v1/blobs"))
}

fn holds(file: &Path, text: &str) -> bool {
    fs::read(file).is_ok_and(|bytes| bytes.windows(text.len()).any(|window| window == text.as_bytes()))
}

/// Signals the owner of this project's store, which the project's own build started.
fn signal_owner(project: &Project, signal: &str) {
    let id = fs::read_to_string(project.cache_dir().join("v1/owner.lock")).unwrap();
    stdout_of(project.command("sh").args(["-c", "kill -s \"$0\" \"$1\"", signal, id.trim()]));
}
