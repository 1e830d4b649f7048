//! Removing the files that interrupted processes left in the store.

use super::index::Index;
use crate::folder::Folder;
use crate::{Digest, Result};
use std::fs::{self, DirEntry};
use std::path::Path;

/// A client that is writing just now loses its entry, which is only a later miss.
pub(super) fn sweep(folder: &Folder, index: &Index) -> Result<()> {
    for blob in list(&folder.blobs()).flat_map(|group| list(&group.path())) {
        let digest = blob.file_name().to_str().and_then(Digest::from_hex);
        if !digest.map_or(Ok(false), |digest| index.names(&digest))? {
            _ = fs::remove_file(blob.path());
        }
    }
    for partial in list(&folder.incoming()) {
        _ = fs::remove_file(partial.path());
    }
    Ok(())
}

fn list(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
