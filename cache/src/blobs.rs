//! Artifacts' bytes, in files named by their hash. Every read is verified, so no write needs to be synced.

use crate::folder::Folder;
use crate::{Artifact, Digest, Error, Result};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use tempfile::NamedTempFile;

/// Small enough to stay in the CPU's cache from the read, through the hash, to the write.
const CHUNK: u64 = 128 << 10;

pub(crate) fn write(folder: &Folder, content: impl Read, executable: bool) -> Result<Artifact> {
    let (file, digest, size) = receive(folder, content)?;
    name(folder, file, &digest)?;
    Ok(Artifact { digest, size, executable })
}

/// Keeps `content` only if it is the artifact's.
pub(crate) fn write_expected(folder: &Folder, content: impl Read, artifact: &Artifact) -> Result<()> {
    let (file, digest, size) = receive(folder, content)?;
    if (digest, size) != (artifact.digest, artifact.size) {
        return Err(Error::Damaged);
    }
    name(folder, file, &digest)
}

fn receive(folder: &Folder, content: impl Read) -> Result<(NamedTempFile, Digest, u64)> {
    fs::create_dir_all(folder.incoming())?;
    let mut file = NamedTempFile::new_in(folder.incoming())?;
    let (digest, size) = copy_and_hash(BufReader::with_capacity(CHUNK as usize, content), &mut file)?;
    Ok((file, digest, size))
}

fn name(folder: &Folder, file: NamedTempFile, digest: &Digest) -> Result<()> {
    let path = folder.blob(digest);
    fs::create_dir_all(path.parent().expect("a blob is in a folder"))?;
    file.persist(path).map_err(io::Error::from)?;
    Ok(())
}

/// On an error, what `destination` received is not to be used.
pub(crate) fn read(folder: &Folder, artifact: &Artifact, destination: impl Write) -> Result<()> {
    let path = folder.blob(&artifact.digest);
    let source = BufReader::with_capacity(artifact.size.clamp(1, CHUNK) as usize, File::open(&path)?);
    if copy_and_hash(source, destination)? != (artifact.digest, artifact.size) {
        // Without its blob the entry is dropped at its next use, and a remote's copy can take its place.
        fs::remove_file(path)?;
        return Err(Error::Damaged);
    }
    Ok(())
}

fn copy_and_hash(mut source: impl BufRead, mut destination: impl Write) -> io::Result<(Digest, u64)> {
    let mut hasher = blake3::Hasher::new();
    loop {
        let chunk = source.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok((hasher.finalize().into(), hasher.count()));
        }
        hasher.update(chunk);
        destination.write_all(chunk)?;
        source.consume(length);
    }
}
