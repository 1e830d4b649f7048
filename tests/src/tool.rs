//! The programs under test.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

/// The path of `polyrustc`, `cargo-poly` or `polyrustc-codegen`, built with the profile of the running test.
pub fn tool(name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(build);
    FOLDER.join(name)
}

/// Cargo builds only a test's own package's programs for it.
fn build() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let folder = test.ancestors().nth(2).expect("a test is in <target>/<profile>/deps");
    let profile = folder.file_name().unwrap().to_str().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    // With the whole workspace, the dependencies have the features that the tests were built with.
    cargo.args([
        "build",
        "--quiet",
        "--workspace",
        "--bins",
        "--profile",
        if profile == "debug" { "dev" } else { profile },
    ]);
    cargo.arg("--target-dir").arg(folder.parent().unwrap()).current_dir(env!("CARGO_MANIFEST_DIR"));
    // Some build scripts watch the variables that describe the test's package, and would run again.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CARGO_PKG_")) {
        cargo.env_remove(name);
    }
    crate::stdout_of(cargo.env_remove("CARGO_MANIFEST_DIR"));
    folder.into()
}
