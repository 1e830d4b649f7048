//! Everything that a change must pass, cheapest first.

use crate::checkout::{self, examples, root};
use crate::command::{Run, cargo};
use crate::{packages, progress};
use anyhow::Result;
use std::process::Command;

pub fn run() -> Result<()> {
    packages::ensure(packages::TO_BUILD)?;
    packages::ensure(packages::TO_TEST)?;
    for component in ["fmt", "clippy"] {
        if cargo(root()).args([component, "--version"]).read().is_err() {
            progress::step("Installing rustfmt and clippy with rustup");
            Command::new("rustup").args(["component", "add", "rustfmt", "clippy"]).run()?;
        }
    }

    let workspaces = [(root().to_owned(), checkout::target()), (examples(), checkout::target().join("examples"))];
    let lints: [&[&str]; 2] = [
        &["fmt", "--all", "--check"],
        // Clippy does all that `cargo check` does.
        &["clippy", "--locked", "--workspace", "--all-targets", "--", "--deny", "warnings"],
    ];
    for arguments in lints {
        for (folder, target) in &workspaces {
            progress::step(format!("cargo {} in {}", arguments[0], folder.display()));
            cargo(folder).env("CARGO_TARGET_DIR", target).args(arguments).run()?;
        }
    }
    progress::step("cargo test");
    cargo(root()).args(["test", "--locked", "--workspace", "--no-fail-fast"]).run()?;
    crate::cache_servers::test()
}
