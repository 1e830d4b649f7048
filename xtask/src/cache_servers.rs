//! The cache's tests that need more than a toolchain: real servers, and a mount namespace.

use crate::checkout::{root, work_folder};
use crate::command::{Run, cargo};
use crate::progress;
use anyhow::{Context, Result};
use std::env;
use std::process::Command;

/// Each server's conda-forge package, a command that succeeds once it is installed, and the test that needs it.
const SERVERS: [(&str, [&str; 2], &str); 3] = [
    ("redis-server", ["redis-server", "--version"], "remotes::redis"),
    ("seaweedfs", ["weed", "version"], "remotes::s3"),
    ("rclone", ["rclone", "--version"], "remotes::webdav"),
];

/// What this machine cannot provide is skipped, and named.
pub fn test() -> Result<()> {
    let prefix = work_folder("tools")?.join("servers");
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(env::split_paths(&path).chain([prefix.join("bin")]))?;
    let succeeds = |words: &[&str]| Command::new(words[0]).args(&words[1..]).env("PATH", &path).read().is_ok();

    let missing: Vec<_> = SERVERS.iter().filter(|(_, probe, _)| !succeeds(probe)).collect();
    let mut skipped = Vec::new();
    if !missing.is_empty() && succeeds(&["micromamba", "--version"]) {
        let packages: Vec<_> = missing.iter().map(|(package, ..)| *package).collect();
        progress::step(format!("Installing {} from conda-forge into {}", packages.join(" "), prefix.display()));
        let mut install = Command::new("micromamba");
        install.args([if prefix.exists() { "install" } else { "create" }, "--quiet", "--yes", "--prefix"]).arg(&prefix);
        install.args(["--override-channels", "--channel=conda-forge"]).args(packages);
        install.read().context("cannot install the servers for the cache's tests")?;
    } else {
        let advice = |package| format!("install {package}, or micromamba to have it installed");
        skipped.extend(missing.iter().map(|(package, _, test)| (*test, advice(package))));
    }
    if !succeeds(&["unshare", "--map-root-user", "--mount", "true"]) {
        skipped.push(("a_full_or_read_only_disk", "user namespaces are not allowed here".into()));
    }

    progress::step("cargo test, for the cache's tests that need servers");
    let mut tests = cargo(root());
    tests.args(["test", "--locked", "--workspace", "--test=cache", "--", "--ignored"]).env("PATH", &path);
    for (test, reason) in skipped {
        eprintln!("warning: skipping {test}: {reason}");
        tests.args(["--skip", test]);
    }
    tests.run()
}
