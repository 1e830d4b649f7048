//! Whether a compile's outputs are right only at the path where they were built.
//!
//! Paths in metadata and debug info may be stale. A path that the program can see may not, and that includes what a
//! library hands on to its dependants in constants, macros and generic code.

use super::dep_info::DepInfo;
use super::discovery::Source;
use super::eligibility::{builds, links};
use super::{Request, linker, program_data};
use anyhow::Result;
use memchr::memmem;
use std::fs;
use std::path::PathBuf;

/// Linker scripts are shorter than this.
const SCRIPT_SIZE: u64 = 64 << 10;

pub fn is_pinned(request: &Request, dep_info: &DepInfo, sources: &[Source], linked: &[PathBuf]) -> Result<bool> {
    let Request { invocation, places, .. } = request;

    // A path that is spelled out still means the old place after a move.
    let scripts = linked.iter().filter(|file| fs::metadata(file).is_ok_and(|file| file.len() < SCRIPT_SIZE));
    let spelled_out = sources.iter().any(|source| places.is_mentioned_in(&source.text))
        || scripts.flat_map(fs::read_to_string).any(|script| !script.contains('\0') && places.is_mentioned_in(script))
        || linker::arguments(invocation).into_iter().any(|argument| places.is_mentioned_in(argument))
        || links(invocation) && invocation.codegen("linker").is_some_and(|path| places.is_mentioned_in(path));

    let holds_place = |name: &&String| std::env::var(name).is_ok_and(|value| places.is_mentioned_in(value));
    let in_variable = dep_info.variables.iter().filter(holds_place).any(|name| !only_locates_includes(name, sources));

    // Generated code is included by its absolute path, which its panics print, in whichever crate instantiates it.
    let has_dependants = builds(invocation, |kind| ["rlib", "dylib"].contains(&kind));
    let has_location = |source: &Source| {
        places.is_mentioned_in(source.path) && !places.is_remapped(source.path) && !only_declares(&source.text)
    };
    let in_locations = builds(invocation, |kind| kind != "bin") && sources.iter().any(has_location);

    // A coverage report finds the sources by their absolute paths.
    let in_coverage = invocation.switch("instrument-coverage") == Some(true);

    if spelled_out
        || in_variable
        || in_locations
        || in_coverage
        || has_dependants && exports_absolute_locations(request)?
    {
        return Ok(true);
    }
    for output in &dep_info.outputs {
        if program_data::sections(&fs::read(output)?).into_iter().any(|data| places.is_embedded_in(data)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the variable is used, and only as in `include!(concat!(env!("OUT_DIR"), "/x.rs"))`.
fn only_locates_includes(name: &str, sources: &[Source]) -> bool {
    let mention = format!("env!(\"{name}\"");
    let (mut uses, mut includes) = (0, 0);
    for source in sources.iter().filter(|source| memmem::find(&source.text, name.as_bytes()).is_some()) {
        let text: Vec<u8> = source.text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
        uses += memmem::find_iter(&text, &format!("\"{name}\"")).count();
        for include in ["include", "include_str", "include_bytes"] {
            includes += memmem::find_iter(&text, &format!("{include}!(concat!({mention}")).count();
        }
    }
    uses > 0 && uses == includes
}

/// Whether source text has no function, call, closure, macro or derive, and so no location that a program could print.
fn only_declares(text: &[u8]) -> bool {
    let is_plain = |text: &[u8]| !text.iter().any(|byte| b"(|!#".contains(byte));
    let is_inert_attribute = |line: &[u8]| {
        let arguments = ["#[doc(", "#[allow(", "#[cfg("].iter().find_map(|start| line.strip_prefix(start.as_bytes()));
        arguments.is_some_and(is_plain)
    };
    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.all(|line| is_plain(line) || is_inert_attribute(line))
}

/// Before Rust 1.95 we cannot count on a library's relative paths staying relative in its dependants.
fn exports_absolute_locations(request: &Request) -> Result<bool> {
    if request.invocation.input.is_absolute() || request.places.is_remapped(&request.places.working_directory) {
        return Ok(false);
    }
    let version =
        String::from_utf8(super::probes::answer(request.store, &request.invocation.program, &["-vV"])?.stdout)?;
    Ok(version.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok()).is_none_or(|minor| minor < 95))
}
