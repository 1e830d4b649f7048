//! Every crate that an invocation can load, the indirect ones too.
//!
//! A crate's metadata names each crate below it, with the suffix that cargo gave its files. We look for those suffixes
//! and not for a structure, so that no release of rustc is special.

use super::compiler::files_in;
use crate::invocation::Invocation;
use anyhow::{Result, ensure};
use memchr::memmem;
use object::read::archive::ArchiveFile;
use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

const SUFFIX_LENGTH: usize = 16;

pub struct Dependencies {
    pub files: BTreeSet<PathBuf>,
    /// Those among `files` that are procedural macros.
    pub macros: Vec<PathBuf>,
}

impl Dependencies {
    pub fn of(invocation: &Invocation) -> Result<Self> {
        let mut files: BTreeSet<PathBuf> = invocation.extern_paths().map(Path::to_path_buf).collect();
        let folders = search_paths(invocation, &["dependency", "all"]).filter(|_| !files.is_empty());
        let candidates: Vec<_> = folders.flat_map(|folder| files_in(folder, |name| stem(name).is_some())).collect();
        let needs_code = super::eligibility::builds(invocation, |kind| kind != "rlib");
        for direct in invocation.extern_paths() {
            // A macro's own dependencies are linked into it.
            if is_macro(direct)? {
                continue;
            }
            let bytes = fs::read(direct)?;
            let metadata = metadata(&bytes);
            ensure!(!super::discovery::assembler_reads_files(metadata), "a dependency's assembly may include files");
            let suffixes = suffixes_in(metadata);
            let is_named = |file: &&PathBuf| {
                let stem = file_stem(file);
                match stem.rsplit_once('-').filter(|(_, suffix)| is_suffix(suffix.as_bytes())) {
                    Some((_, suffix)) => suffixes.contains(suffix.as_bytes()),
                    None => memmem::find(metadata, stem.split('-').next().unwrap_or(stem).as_bytes()).is_some(),
                }
            };
            files.extend(candidates.iter().filter(is_named).filter(|file| is_read(file, needs_code)).cloned());
        }
        let mut macros = Vec::new();
        for file in &files {
            macros.extend(is_macro(file)?.then(|| file.clone()));
        }
        Ok(Self { files, macros })
    }
}

/// The folders of `-L` options of these kinds.
pub fn search_paths<'a>(invocation: &'a Invocation, kinds: &'a [&str]) -> impl Iterator<Item = &'a Path> {
    invocation.values("L").filter_map(|value| {
        let known = |(kind, _): &(&str, &str)| ["dependency", "crate", "native", "framework", "all"].contains(kind);
        let (kind, folder) = value.split_once('=').filter(known).unwrap_or(("all", value));
        kinds.contains(&kind).then_some(Path::new(folder))
    })
}

/// `name-suffix`, of a file that may be a crate.
pub fn stem(file_name: &str) -> Option<&str> {
    let (stem, extension) = file_name.strip_prefix("lib")?.rsplit_once('.')?;
    ["rlib", "rmeta", "so"].contains(&extension).then_some(stem)
}

pub fn file_stem(file: &Path) -> &str {
    file.file_name().and_then(|name| stem(name.to_str()?)).unwrap_or_default()
}

fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|found| found == extension)
}

/// While a library is compiled against metadata, the rlib beside it may be missing or old.
fn is_read(file: &Path, needs_code: bool) -> bool {
    let (wanted, other) = if needs_code { ("rlib", "rmeta") } else { ("rmeta", "rlib") };
    !has_extension(file, other) || !file.with_extension(wanted).exists()
}

fn metadata(file: &[u8]) -> &[u8] {
    let member = || ArchiveFile::parse(file).ok()?.members().flatten().find(|member| member.name() == b"lib.rmeta");
    member().and_then(|member| member.data(file).ok()).unwrap_or(file)
}

/// Reads only the symbol table: most crates of a large project have several macros below them.
fn is_macro(file: &Path) -> Result<bool> {
    use object::{Object, ObjectSection};
    if !has_extension(file, "so") {
        return Ok(false);
    }
    let reader = object::ReadCache::new(fs::File::open(file)?);
    let library = object::File::parse(&reader)?;
    let names = library.section_by_name(".dynstr").map(|names| names.data()).transpose()?.unwrap_or_default();
    Ok(memmem::find(names, b"__rustc_proc_macro_decls_").is_some())
}

fn suffixes_in(metadata: &[u8]) -> HashSet<&[u8]> {
    let after_dashes = memchr::memchr_iter(b'-', metadata).filter_map(|at| metadata[at + 1..].get(..SUFFIX_LENGTH));
    after_dashes.filter(|text| is_suffix(text)).collect()
}

fn is_suffix(text: &[u8]) -> bool {
    text.len() == SUFFIX_LENGTH && text.iter().all(u8::is_ascii_hexdigit)
}
