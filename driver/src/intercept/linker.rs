//! Stands in for the linker: swaps the crate's bitcode for objects, then runs the user's linker.

use super::archive::{Member, OBJECT_SUFFIX};
use super::modules::{self, Modules};
use crate::failure::Failure;
use crate::installation::{self, WRAPPER};
use crate::process;
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const SHIM_FOLDER: &str = "polyrustc-linker";

/// A link to ourselves under the name of the user's linker, from which rustc infers its flavour.
pub fn make_shim(scratch: &Path, linker: &str) -> Result<PathBuf> {
    let shim = scratch.join(SHIM_FOLDER).join(Path::new(linker).file_name().context("the linker has no name")?);
    fs::create_dir(scratch.join(SHIM_FOLDER))?;
    std::os::unix::fs::symlink(installation::program(WRAPPER), &shim)?;
    Ok(shim)
}

/// Tells from the name under which we were started that we are a shim, and of which build.
pub fn scratch_of_shim(program: &Path) -> Option<&Path> {
    program.parent().filter(|folder| folder.ends_with(SHIM_FOLDER))?.parent()
}

pub fn link(scratch: &Path, arguments: &[OsString]) -> Result<ExitCode> {
    let failure = match linker_command(scratch, arguments) {
        // rustc has the best words for a linker that is missing.
        Ok(mut command) => Failure::from(process::become_command(&mut command)),
        Err(failure) => failure,
    };
    modules::leave_failure(scratch, &failure)?;
    Ok(ExitCode::FAILURE)
}

fn linker_command(scratch: &Path, arguments: &[OsString]) -> Result<Command, Failure> {
    let mut modules = Modules::load(scratch)?;
    let mut command = Command::new(&modules.linker);
    for argument in arguments {
        match argument.to_str().and_then(|word| word.strip_prefix('@')).filter(|_| is_rustc_response_file(argument)) {
            Some(file) => {
                let mut swapped = Vec::new();
                for argument in read_response_file(file.as_ref())? {
                    swapped.extend(swap(&argument, &mut modules)?);
                }
                command.arg(write_response_file(scratch, &swapped)?)
            }
            None => command.args(swap(argument, &mut modules)?),
        };
    }
    modules.save()?;
    if modules.take_accounts().is_empty() { Err(modules::no_bitcode()) } else { Ok(command) }
}

fn swap(argument: &OsStr, modules: &mut Modules) -> Result<Vec<OsString>, Failure> {
    let word = argument.to_string_lossy();
    // Our `-C linker-plugin-lto` made rustc add these, and only lld takes them without a plugin.
    if ["-plugin-opt=O", "-plugin-opt=mcpu="].iter().any(|option| word.trim_start_matches("-Wl,").starts_with(option)) {
        return Ok(Vec::new());
    }
    let path = Path::new(argument);
    if let Some(name) = path.file_name().filter(|_| word.ends_with(OBJECT_SUFFIX)) {
        let data = fs::read(path).with_context(|| format!("cannot read {word}"))?;
        let module = Member { name: name.to_string_lossy().into(), data };
        if module.is_rust_bitcode() {
            return Ok(modules.compile(&module)?.into_iter().map(OsString::from).collect());
        }
    }
    Ok(vec![argument.into()])
}

/// A response file of the user's own may be in any of the linker's forms, and holds none of our modules.
fn is_rustc_response_file(argument: &OsStr) -> bool {
    Path::new(argument).ends_with("linker-arguments")
}

/// rustc writes an argument a line, with a backslash before each space and backslash.
fn read_response_file(path: &Path) -> Result<Vec<OsString>> {
    let unescape = |line: &[u8]| {
        let (mut bytes, mut argument) = (line.iter().copied(), Vec::new());
        while let Some(byte) = bytes.next() {
            argument.extend(if byte == b'\\' { bytes.next() } else { Some(byte) });
        }
        OsString::from_vec(argument)
    };
    Ok(fs::read(path)?.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).map(unescape).collect())
}

fn write_response_file(scratch: &Path, arguments: &[OsString]) -> Result<String> {
    let mut text = Vec::new();
    for argument in arguments {
        for &byte in argument.as_encoded_bytes() {
            text.extend(b"\\ '\"".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
        }
        text.push(b'\n');
    }
    let path = scratch.join("linker-arguments");
    fs::write(&path, text)?;
    Ok(format!("@{}", path.display()))
}
