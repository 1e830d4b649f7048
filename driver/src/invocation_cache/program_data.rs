//! The parts of an output that a running program has in memory.

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, SectionFlags, SectionKind};

/// Of an ELF file, or of those in an archive. Notes are left out: the build id also covers debug info.
pub fn sections(file: &[u8]) -> Vec<&[u8]> {
    if let Ok(archive) = ArchiveFile::parse(file) {
        return archive.members().flatten().flat_map(|member| member.data(file)).flat_map(sections).collect();
    }
    let Ok(object) = object::File::parse(file) else { return Vec::new() };
    let loaded = object.sections().filter(|section| {
        matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & u64::from(object::elf::SHF_ALLOC) != 0)
    });
    loaded.filter(|section| section.kind() != SectionKind::Note).flat_map(|section| section.data()).collect()
}
