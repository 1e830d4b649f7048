//! The ways in which the tool leaves the checkout: an installation, an archive and published crates.

use crate::checkout::{self, examples, root};
use crate::command::{Run, cargo};
use crate::records::{self, Coverage};
use crate::{packages, progress};
use anyhow::{Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAMS: [&str; 3] = ["cargo-poly", "polyrustc", "polyrustc-codegen"];

#[derive(clap::Args)]
pub struct InstallOptions {
    /// Install into FOLDER/bin [default: cargo's home]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Options {
    /// Also try `cargo package` and `cargo install --git` on the last commit, with a build from nothing each
    #[arg(long)]
    all_routes: bool,
}

pub fn install(options: &InstallOptions) -> Result<()> {
    packages::ensure(packages::TO_BUILD)?;
    let mut install = cargo(root());
    install.args(["install", "--locked", "--force", "--path", "driver"]);
    if let Some(folder) = &options.root {
        install.arg("--root").arg(std::path::absolute(folder)?);
    }
    install.run()?;
    println!("In your own project, run `cargo poly build --release`.");
    Ok(())
}

pub fn run(options: &Options) -> Result<()> {
    packages::ensure(packages::TO_BUILD)?;
    progress::step("Building polyrustc for any CPU of this architecture");
    // Empty flags override a `target-cpu` in the environment or in a cargo config.
    cargo(root()).env("CARGO_ENCODED_RUSTFLAGS", "").args(["build", "--release", "--locked"]).run()?;

    let host = Command::new("rustc").args(["--print", "host-tuple"]).read()?;
    let name = format!("polyrustc-{}-{}", env!("CARGO_PKG_VERSION"), host.trim());
    let staging = tempfile::tempdir()?;
    let contents = staging.path().join(&name);
    fs::create_dir_all(contents.join("bin"))?;
    for program in PROGRAMS {
        Command::new("strip")
            .arg(checkout::target().join("release").join(program))
            .arg("-o")
            .arg(contents.join("bin").join(program))
            .run()?;
    }
    let manual = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT", "docs"];
    Command::new("cp").current_dir(root()).arg("-R").args(manual).arg(&contents).run()?;
    let archive = checkout::work_folder("dist")?.join(format!("{name}.tar.gz"));
    Command::new("tar")
        .current_dir(&staging)
        .args(["--owner=0", "--group=0", "--sort=name", "-czf"])
        .arg(&archive)
        .arg(&name)
        .run()?;
    drop(staging);

    progress::step("Trying the archive in another folder");
    let elsewhere = tempfile::tempdir()?;
    Command::new("tar").current_dir(&elsewhere).arg("-xzf").arg(&archive).run()?;
    let from_archive = main_job(&elsewhere.path().join(&name).join("bin"))?;
    if options.all_routes {
        ensure!(install_from_git()? == from_archive, "`cargo install --git` gives a tool that generates other code");
    }
    println!("{}", archive.display());
    Ok(())
}

/// Gives what the installed tool makes of the main job, once the clone that it came from is gone.
fn install_from_git() -> Result<Vec<u8>> {
    let (clone, installed) = (tempfile::tempdir()?, tempfile::tempdir()?);
    Command::new("git").args(["clone", "--quiet"]).arg(root()).arg(clone.path()).run()?;
    progress::step("Trying cargo package");
    cargo(clone.path())
        .args(["package", "--workspace", "--exclude=xtask", "--exclude=polyrustc-tests"])
        .env_remove("CARGO_TARGET_DIR")
        .run()?;
    progress::step("Trying cargo install --git");
    let mut install = cargo(installed.path());
    install.args([
        "install",
        "--locked",
        "--root=.",
        "--git",
        &format!("file://{}", clone.path().display()),
        "polyrustc",
    ]);
    // A user's shell has nothing of our cargo config.
    install.env_remove("CONFIG_SITE").env_remove("CARGO_TARGET_DIR").run()?;
    clone.close()?;
    main_job(&installed.path().join("bin"))
}

/// Builds the naive matrix product with the tool in `bin`, checks it, and gives the program's bytes.
fn main_job(bin: &Path) -> Result<Vec<u8>> {
    let (target, log) = (checkout::work_folder("dist/trial")?, tempfile::NamedTempFile::new()?);
    let (program, mut hashes) = (target.join("release/limits"), Vec::new());
    for wrapper in [PathBuf::new(), bin.join("polyrustc")] {
        fs::remove_dir_all(&target)?;
        let mut build = cargo(&examples());
        build.env("RUSTC_WRAPPER", wrapper).env("POLY_CACHE", "off").env(records::LOG_VARIABLE, log.path());
        build.env("CARGO_TARGET_DIR", &target).args(["build", "--quiet", "--release", "--package=limits"]).run()?;
        hashes.push(Command::new(&program).arg("loops_f64@300").read()?.split_whitespace().last().map(String::from));
    }
    let mut coverage = Coverage::default();
    records::read(log.path())?
        .iter()
        .filter(|record| record.name == "limits")
        .for_each(|record| coverage.add(&record.nests));
    ensure!(coverage.optimized > 0, "the tool in {} optimized nothing", bin.display());
    ensure!(hashes[0] == hashes[1], "the tool in {} changed the result", bin.display());
    Ok(fs::read(program)?)
}
