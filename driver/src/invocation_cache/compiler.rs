//! Which compiler a command runs, told from its files.

use anyhow::{Context, Result, bail, ensure};
use polyrustc_cache::{Digest, KeyBuilder, Store};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Compiler {
    pub sysroot: PathBuf,
    pub is_clippy: bool,
}

impl Compiler {
    /// `program` is rustc, perhaps after clippy's driver or before a `+toolchain`.
    pub fn of(program: &[OsString]) -> Result<Self> {
        let first = find_program(&program[0]).context("the compiler was not found")?;
        let is_clippy = match first.file_name().and_then(OsStr::to_str) {
            Some("clippy-driver") => true,
            Some("rustc") => false,
            _ => bail!("{} may read files that we cannot name", first.display()),
        };
        let file = first.canonicalize()?;
        let installation = file.ancestors().nth(2).filter(|folder| folder.join("lib/rustlib").is_dir());
        let sysroot = match installation {
            _ if is_rustup(&file) => {
                let output = Command::new(&first).args(&program[1..]).arg("--print=sysroot").output()?;
                ensure!(output.status.success(), "rustup found no toolchain");
                OsStr::from_bytes(output.stdout.trim_ascii_end()).into()
            }
            Some(folder) if is_machine_code(&file) => folder.into(),
            _ => bail!("{} is not part of a Rust toolchain", first.display()),
        };
        Ok(Self { sysroot, is_clippy })
    }

    /// Covers the compiler, its standard libraries, and with `links` its own linker. Holds no path.
    pub fn digest(&self, target: Option<&str>, links: bool, store: &Store) -> Result<Digest> {
        let environment = if cfg!(target_env = "musl") { "musl" } else { "gnu" };
        let host = format!("{}-unknown-linux-{environment}", std::env::consts::ARCH);
        let targets = self.sysroot.join("lib/rustlib");
        let mut files = vec![self.sysroot.join(if self.is_clippy { "bin/clippy-driver" } else { "bin/rustc" })];
        files.extend(files_in(&self.sysroot.join("lib"), |name| {
            name.starts_with("librustc_driver") || name.starts_with("libLLVM")
        }));
        // Metadata carries the hash of the whole crate, and the linker lists the libraries that it reads.
        let libraries = files_in(&targets.join(target.unwrap_or(&host)).join("lib"), |name| {
            name.ends_with(".rlib") || name.ends_with(".rmeta")
        });
        ensure!(!libraries.is_empty(), "the target's standard library was not found");
        files.extend(libraries);
        if links {
            files.extend(files_in(&targets.join(&host).join("bin"), |name| name == "rust-lld"));
        }
        let mut key = KeyBuilder::new("compiler");
        for digest in store.file_digests(&files) {
            key.bytes(digest?);
        }
        // A panic in the standard library names its local sources when they are installed.
        if targets.join("src").exists() {
            key.bytes(self.sysroot.as_os_str().as_bytes());
        }
        Ok(key.finish())
    }
}

/// rustup's proxies are links to it, hard or symbolic.
fn is_rustup(file: &Path) -> bool {
    let inode = |path: &Path| fs::metadata(path).map(|file| (file.dev(), file.ino())).ok();
    inode(&file.with_file_name("rustup")) == inode(file)
}

pub fn is_machine_code(file: &Path) -> bool {
    let mut magic = [0; 4];
    fs::File::open(file).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut magic)).is_ok()
        && magic == *b"\x7fELF"
}

/// The file that running `name` would start.
pub fn find_program(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Some(name.into());
    }
    let runs =
        |path: &PathBuf| fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(runs)
}

/// Sorted. A folder that does not exist has none.
pub fn files_in(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut names: Vec<_> = names.filter(|name| name.to_str().is_some_and(&wanted)).collect();
    names.sort();
    names.into_iter().map(|name| folder.join(name)).collect()
}

/// What `target-cpu=native` means here.
pub fn native_cpu() -> Result<String> {
    describe_cpu(BufReader::new(fs::File::open("/proc/cpuinfo")?))
}

fn describe_cpu(cpuinfo: impl BufRead) -> Result<String> {
    const FIELDS: [&str; 8] =
        ["vendor_id", "cpu family", "model", "stepping", "flags", "Features", "CPU implementer", "CPU part"];
    let first_core = cpuinfo.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let wanted = |line: &String| line.split_once(':').is_some_and(|(field, _)| FIELDS.contains(&field.trim()));
    let description: String = first_core.filter(wanted).collect();
    ensure!(!description.is_empty(), "this machine's CPU cannot be identified");
    Ok(description)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_cpus_get_two_descriptions_and_one_cpu_gets_one() {
        let describe = |model, flags, megahertz| {
            let cpuinfo = format!("processor\t: 0\nmodel\t\t: {model}\ncpu MHz\t: {megahertz}\nflags\t: {flags}\n\n");
            describe_cpu(cpuinfo.as_bytes()).unwrap()
        };
        assert_ne!(describe(1, "avx2", 3000), describe(2, "avx2", 3000));
        assert_ne!(describe(1, "avx2", 3000), describe(1, "avx2 avx512f", 3000));
        assert_eq!(describe(1, "avx2", 3000), describe(1, "avx2", 1200));
    }
}
