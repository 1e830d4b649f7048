//! Naming everything that a finished compile read, or would have read had it existed.

use super::compiler::files_in;
use super::dep_info::DepInfo;
use super::dependencies::{self, search_paths};
use super::eligibility::builds;
use super::inputs::{Input, Inputs, archives_in};
use super::{Preparation, Request, pinning};
use crate::invocation::Invocation;
use anyhow::{Result, ensure};
use memchr::memmem;
use object::read::archive::ArchiveFile;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

/// A file that the compiler read, with its bytes.
pub struct Source<'a> {
    pub path: &'a str,
    pub text: Vec<u8>,
}

pub fn inputs(request: &Request, preparation: &Preparation, dep_info: &DepInfo) -> Result<Inputs> {
    let Request { invocation, places, .. } = request;
    let sources = dep_info.sources.iter().map(|path| Ok(Source { path, text: fs::read(path)? }));
    let sources = sources.collect::<Result<Vec<_>>>()?;
    ensure_nothing_unlisted(invocation, &sources)?;

    let mut inputs = Inputs::default().0;
    inputs.extend(dep_info.variables.iter().cloned().map(Input::Variable));
    for source in &sources {
        inputs.insert(Input::File(places.hide(source.path)));
        if let Some(rival) = rival_module(Path::new(source.path)) {
            inputs.insert(Input::Presence(places.hide_path(&rival)?));
        }
    }

    let mut linked = Vec::new();
    if let Some(linker) = &preparation.linker {
        linked = linker.files_read()?;
        inputs.extend(linker.surroundings(&linked, places)?);
    }
    for file in preparation.dependencies.files.iter().chain(&linked) {
        inputs.insert(Input::File(places.hide_path(file)?));
    }

    let mut archives = linked.clone();
    if bundles_native_code(invocation, dep_info, &sources)? {
        let names = invocation.values("l").map(str::as_bytes).chain(sources.iter().map(|source| &*source.text));
        ensure!(
            !names.into_iter().any(|text| contains(text, "+verbatim")),
            "it bundles a library under a verbatim name"
        );
        for folder in search_paths(invocation, &["native", "all"]) {
            inputs.insert(Input::Archives(places.hide_path(folder)?));
            archives.extend(archives_in(folder));
        }
    }
    ensure!(!archives.iter().any(|file| is_thin_archive(file)), "a thin archive only names its members");

    if pinning::is_pinned(request, dep_info, &sources, &linked)? {
        inputs.insert(Input::Places);
    }
    Ok(Inputs(inputs))
}

fn ensure_nothing_unlisted(invocation: &Invocation, sources: &[Source]) -> Result<()> {
    for source in sources {
        ensure!(!assembler_reads_files(&source.text), "assembly in {} may include files", source.path);
    }
    let searched = search_paths(invocation, &["crate", "all"]);
    for file in searched.flat_map(|folder| files_in(folder, |name| dependencies::stem(name).is_some())) {
        let name = dependencies::file_stem(&file).split('-').next().unwrap_or_default();
        let declared = |end| sources.iter().any(|source| contains(&source.text, &format!("extern crate {name}{end}")));
        let has_path = invocation.values("extern").any(|value| value.starts_with(&format!("{name}=")));
        let wanted = invocation.values("extern").any(|value| value == name) || declared(';') || declared(' ');
        ensure!(has_path || !wanted, "it finds the crate {name} by searching");
    }
    Ok(())
}

/// The assembler's `.incbin` and `.include` do not show in the dep-info.
pub fn assembler_reads_files(text: &[u8]) -> bool {
    memmem::find_iter(text, ".inc").any(|at| {
        let rest = &text[at + 4..];
        let operand = rest.strip_prefix(b"bin").or(rest.strip_prefix(b"lude")).unwrap_or_default();
        matches!(operand.trim_ascii_start(), [b'"' | b'\\', ..])
    })
}

/// `foo.rs` and `foo/mod.rs` together are an error.
fn rival_module(source: &Path) -> Option<PathBuf> {
    match source.file_name()?.to_str()? {
        "mod.rs" => Some(source.parent()?.with_added_extension("rs")),
        name => Some(source.with_file_name(name.strip_suffix(".rs")?).join("mod.rs")),
    }
}

/// Whether rustc itself copies static libraries into the output.
fn bundles_native_code(invocation: &Invocation, dep_info: &DepInfo, sources: &[Source]) -> Result<bool> {
    if !builds(invocation, |kind| ["rlib", "staticlib"].contains(&kind))
        || search_paths(invocation, &["native", "all"]).next().is_none()
    {
        return Ok(false);
    }
    if builds(invocation, |kind| kind == "staticlib")
        || invocation.value("l").is_some()
        || sources.iter().any(|source| contains(&source.text, "link("))
    {
        return Ok(true);
    }
    // A macro can write `#[link]` too.
    for rlib in dep_info.outputs.iter().filter(|output| output.ends_with(".rlib")) {
        let bytes = fs::read(rlib)?;
        let is_foreign = |name: &[u8]| !name.starts_with(b"lib.rmeta") && !name.ends_with(b".rcgu.o");
        if ArchiveFile::parse(&*bytes)?.members().flatten().any(|member| is_foreign(member.name())) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_thin_archive(file: &Path) -> bool {
    let mut magic = [0; 8];
    fs::File::open(file).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == object::archive::THIN_MAGIC
}

fn contains(text: &[u8], part: &str) -> bool {
    memmem::find(text, part.as_bytes()).is_some()
}
