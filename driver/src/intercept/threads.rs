//! Linking libgomp, on which threaded nests run.

use crate::invocation::{Flag, Invocation};
use crate::process::output_of;
use std::path::Path;
use std::process::Command;

pub const SHARED_RUNTIME: &str = "libgomp.so.1";

/// rustc notes the library in the crate's metadata, so whatever links the crate gets it, with any settings.
pub fn link_flag(invocation: &Invocation, linker: &str) -> Result<Flag, String> {
    if invocation.value("target").is_some_and(|target| target.ends_with("musl")) {
        return Err("`parallel` (POLY_PARALLEL) needs libgomp, which the musl target lacks".into());
    }
    let is_static =
        invocation.codegen_options().any(|(key, list)| key == "target-feature" && list.contains("+crt-static"));
    let (kind, file) = if is_static { ("static:-bundle,", "libgomp.a") } else { ("dylib:", SHARED_RUNTIME) };
    check_runtime(linker, file)?;
    Ok(Flag::new("l", format!("{kind}+verbatim={file}")))
}

/// A C compiler answers with the bare name for a library that it cannot find. A bare linker cannot be asked.
pub fn check_runtime(linker: &str, file: &str) -> Result<(), String> {
    match output_of(Command::new(linker).arg(format!("-print-file-name={file}"))) {
        Ok(path) if !Path::new(path.trim()).is_absolute() => Err(format!(
            "`parallel` (POLY_PARALLEL) needs the OpenMP runtime, and `{linker}` cannot find {file}; \
             install it (`libgomp1` on Debian and Ubuntu, `libgomp` on Fedora) or leave `parallel` off"
        )),
        _ => Ok(()),
    }
}
