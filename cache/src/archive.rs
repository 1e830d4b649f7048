//! Entries with their blobs as one compressed stream: an exported file holds many, an object in a remote holds one.

use crate::entry::{seal, unseal};
use crate::folder::{FORMAT, Folder};
use crate::protocol::{receive, send};
use crate::{Entry, Error, Key, Result, Store, blobs};
use std::io::{self, Read, Write};

const COMPRESSION: i32 = 3;

/// What comes before each entry's blobs. `None` ends the stream.
type Header = Option<(Key, Vec<u8>)>;

fn magic() -> Vec<u8> {
    format!("polyrustc cache {FORMAT}\n").into()
}

/// Gives the number of entries written. One whose blob is damaged or gone is left out.
pub(crate) fn pack(folder: &Folder, entries: &[(Key, Entry)], destination: impl Write) -> Result<usize> {
    let mut stream = zstd::Encoder::new(destination, COMPRESSION)?;
    stream.write_all(&magic())?;
    let mut count = 0;
    for (key, entry) in entries {
        let mut contents = Vec::new();
        if entry.artifacts.values().all(|artifact| blobs::read(folder, artifact, &mut contents).is_ok()) {
            send(&mut stream, &Header::Some((*key, seal(key, entry))))?;
            stream.write_all(&contents)?;
            count += 1;
        }
    }
    send(&mut stream, &Header::None)?;
    stream.finish()?.flush()?;
    Ok(count)
}

/// Writes each entry's blobs into the store and, once they are verified, hands the entry to `accept`.
pub(crate) fn unpack(
    folder: &Folder,
    source: impl Read,
    mut accept: impl FnMut(Key, Entry) -> Result<()>,
) -> Result<()> {
    let mut stream = zstd::Decoder::new(source)?;
    let mut start = magic();
    if stream.read_exact(&mut start).is_err() || start != magic() {
        return Err(Error::ForeignArchive);
    }
    while let Some((key, sealed)) = receive::<Header>(&mut stream).map_err(|_| Error::Damaged)? {
        let entry: Entry = unseal(&key, &sealed)?;
        for artifact in entry.artifacts.values() {
            blobs::write_expected(folder, stream.by_ref().take(artifact.size), artifact)?;
        }
        accept(key, entry)?;
    }
    Ok(())
}

impl Store {
    /// Writes every entry, in the order of their use, and gives their number.
    pub fn export(&self, destination: impl Write) -> Result<usize> {
        pack(&self.folder, &self.entries()?, io::BufWriter::new(destination))
    }

    /// Adds an archive's entries, and gives their number. Those that come before any damage are kept.
    pub fn import(&self, source: impl Read) -> Result<usize> {
        let mut count = 0;
        unpack(&self.folder, source, |key, entry| self.commit_locally(&key, entry).map(|()| count += 1))?;
        Ok(count)
    }
}
