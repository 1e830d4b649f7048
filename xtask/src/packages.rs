//! System packages that the tasks need, installed on demand.

use crate::command::Run;
use crate::progress;
use anyhow::{Context, Result};
use std::process::Command;

/// A Debian package, and a command that succeeds wherever it is installed.
pub struct Package {
    pub name: &'static str,
    pub probe: &'static [&'static str],
}

/// isl-rs builds its copy of isl with these.
pub const TO_BUILD: &[Package] = &[
    Package { name: "autoconf", probe: &["autoreconf", "--version"] },
    Package { name: "automake", probe: &["automake", "--version"] },
    Package { name: "libtool", probe: &["libtoolize", "--version"] },
    Package { name: "make", probe: &["make", "--version"] },
];

pub const TO_TEST: &[Package] = &[Package { name: "qemu-user", probe: &["qemu-x86_64", "--version"] }];

pub fn ensure(packages: &[Package]) -> Result<()> {
    let absent = |package: &&Package| Command::new(package.probe[0]).args(&package.probe[1..]).read().is_err();
    let missing: Vec<_> = packages.iter().filter(absent).map(|package| package.name).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    progress::step(format!("Installing {names} with apt-get"));
    let install = || {
        apt_get().args(["update", "-qq"]).run()?;
        apt_get().args(["install", "-qq", "--yes", "--no-install-recommends"]).args(&missing).run()
    };
    install().with_context(|| format!("cannot install what is missing; run `sudo apt-get install {names}` or its like"))
}

fn apt_get() -> Command {
    // SAFETY: the call has no preconditions.
    let is_root = unsafe { libc::geteuid() } == 0;
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args((!is_root).then_some("--non-interactive")).args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]);
    command
}
