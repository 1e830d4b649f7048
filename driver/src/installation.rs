//! Our own programs, which are installed side by side.

use anyhow::Result;
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, ReadCache};
use polyrustc_cache::{Digest, KeyBuilder};
use std::fs::File;
use std::path::{Path, PathBuf};

pub const WRAPPER: &str = "polyrustc";
pub const CODEGEN: &str = "polyrustc-codegen";

pub fn program(name: &str) -> PathBuf {
    std::env::current_exe().unwrap_or_default().with_file_name(name)
}

/// Differs between any two builds of the tool that differ, and is the same wherever one is installed.
pub fn build_id() -> Digest {
    // A program that is missing makes no output, so it needs no identity.
    let ids = [WRAPPER, CODEGEN].map(|name| identity(&program(name)).ok());
    KeyBuilder::new("build").value(&ids).finish()
}

/// The hash that the linker left in a program, or failing that our own. Every cache hit pays for this, so it reads only
/// the program's notes.
fn identity(path: &Path) -> Result<Digest> {
    let reader = ReadCache::new(File::open(path)?);
    for segment in FileHeader64::<LittleEndian>::parse(&reader)?.program_headers(LittleEndian, &reader)? {
        let mut notes = segment.notes(LittleEndian, &reader)?.into_iter().flatten().flatten();
        if let Some(note) =
            notes.find(|note| (note.name(), note.n_type(LittleEndian)) == (ELF_NOTE_GNU, NT_GNU_BUILD_ID))
        {
            return Ok(Digest::of(note.desc()));
        }
    }
    Ok(Digest::of_reader(File::open(path)?)?)
}
