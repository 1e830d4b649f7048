//! Rlibs and static libraries.

use crate::bitcode;
use anyhow::{Context, Result};
use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, ObjectReader, write_archive_to_stream};
use object::ReadCache;
use object::read::archive::ArchiveFile;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// rustc knows its own objects by this ending.
pub const OBJECT_SUFFIX: &str = ".rcgu.o";

pub struct Member {
    pub name: String,
    pub data: Vec<u8>,
}

impl Member {
    pub fn is_rust_object(&self) -> bool {
        self.name.ends_with(OBJECT_SUFFIX)
    }

    pub fn is_rust_bitcode(&self) -> bool {
        self.is_rust_object() && bitcode::is_bitcode(&self.data)
    }
}

/// The name of one of the objects that replace the module `name`.
pub fn part_name(name: &str, part: usize) -> String {
    match name.strip_suffix(OBJECT_SUFFIX) {
        Some(stem) if part > 0 => format!("{stem}-{part}{OBJECT_SUFFIX}"),
        _ => name.into(),
    }
}

pub fn read(path: &Path) -> Result<Vec<Member>> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let members = ArchiveFile::parse(&*bytes)?.members().map(|member| {
        let member = member?;
        Ok(Member { name: String::from_utf8(member.name().into())?, data: member.data(&*bytes)?.into() })
    });
    members.collect()
}

/// The member of an rlib that describes the crate.
pub fn metadata(rlib: &Path) -> Result<Vec<u8>> {
    let reader = ReadCache::new(File::open(rlib)?);
    let mut members = ArchiveFile::parse(&reader)?.members().flatten();
    let member = members.find(|member| member.name() == b"lib.rmeta").context("an rlib has metadata")?;
    Ok(member.data(&reader)?.into())
}

/// Replaces the archive in one step, since other compilers may be reading it.
pub fn replace(path: &Path, members: &[Member]) -> Result<()> {
    const READER: ObjectReader = ObjectReader { get_symbols: index_symbols, ..DEFAULT_OBJECT_READER };
    let members: Vec<_> =
        members.iter().map(|member| NewArchiveMember::new(&member.data, &READER, member.name.clone())).collect();
    let file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("")))?;
    file.as_file().set_permissions(fs::metadata(path)?.permissions())?;
    let mut writer = BufWriter::new(file.as_file());
    write_archive_to_stream(&mut writer, &members, ArchiveKind::Gnu, false, None)?;
    writer.flush()?;
    drop(writer);
    file.persist(path)?;
    Ok(())
}

fn index_symbols(member: &[u8], add: &mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<bool> {
    let Some(symbols) = bitcode::symbols(member) else { return (DEFAULT_OBJECT_READER.get_symbols)(member, add) };
    symbols.iter().filter(|symbol| symbol.is_defined && symbol.is_global).try_for_each(|symbol| add(symbol.name))?;
    Ok(true)
}
