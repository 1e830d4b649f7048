//! Linking libgomp, on which threaded nests run.

use crate::invocation::{Flag, Invocation};
use crate::process::output_of;
use std::path::Path;
use std::process::Command;

/// rustc notes the library in the crate's metadata, so whatever links the crate gets it, with any settings.
pub fn link_flag(invocation: &Invocation, linker: &str) -> Result<Flag, String> {
    if invocation.value("target").is_some_and(|target| target.ends_with("musl")) {
        return Err("`parallel` (POLY_PARALLEL) needs libgomp, which the musl target lacks".into());
    }
    let is_static =
        invocation.codegen_options().any(|(key, list)| key == "target-feature" && list.contains("+crt-static"));
    let (kind, file) = if is_static { ("static:-bundle,", "libgomp.a") } else { ("dylib:", "libgomp.so.1") };
    match is_missing(linker, file) {
        true => Err(missing(linker, file)),
        false => Ok(Flag::new("l", format!("{kind}+verbatim={file}"))),
    }
}

/// A C compiler answers with the bare name for a library that it cannot find. A bare linker cannot be asked.
pub fn is_missing(linker: &str, file: &str) -> bool {
    let answer = output_of(Command::new(linker).arg(format!("-print-file-name={file}")));
    answer.is_ok_and(|path| !Path::new(path.trim()).is_absolute())
}

pub fn missing(linker: &str, file: &str) -> String {
    format!(
        "`parallel` (POLY_PARALLEL) needs the OpenMP runtime, and `{linker}` cannot find {file}; \
         install it (`libgomp1` on Debian and Ubuntu, `libgomp` on Fedora) or turn `parallel` off"
    )
}
