//! The store's layout on disk.

use crate::{Digest, Error, Result};
use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The format's version: it names the store's folder. Change it with any type that is stored or sent.
pub(crate) const FORMAT: &str = "v1";

pub(crate) struct Folder {
    pub directory: PathBuf,
    root: PathBuf,
    handle: File,
}

impl Folder {
    /// Creates the store inside `directory` if need be, closed to other users.
    pub fn open(directory: &Path) -> Result<Self> {
        let root = directory.join(FORMAT);
        let handle = open_private(&root).map_err(|cause| Error::Folder { path: directory.into(), cause })?;
        Ok(Self { directory: directory.into(), root, handle })
    }

    /// Reached through our descriptor, because a socket's address holds only 108 bytes.
    pub fn socket(&self) -> PathBuf {
        format!("/proc/self/fd/{}/socket", self.handle.as_raw_fd()).into()
    }

    pub fn index(&self) -> PathBuf {
        self.root.join("index")
    }

    pub fn blobs(&self) -> PathBuf {
        self.root.join("blobs")
    }

    pub fn blob(&self, digest: &Digest) -> PathBuf {
        let name = digest.to_string();
        self.blobs().join(&name[..2]).join(name)
    }

    /// Where blobs are written before they get their name.
    pub fn incoming(&self) -> PathBuf {
        self.root.join("incoming")
    }

    /// Exists from an owner's start to its orderly end.
    pub fn in_use_marker(&self) -> PathBuf {
        self.root.join("in-use")
    }

    /// Exists while an owner opens the index.
    pub fn opening_marker(&self) -> PathBuf {
        self.root.join("opening")
    }

    /// Dated when a client last gave up on the owner.
    pub fn silence_marker(&self) -> PathBuf {
        self.root.join("no-answer")
    }

    /// Held by the client that is starting an owner.
    pub fn start_lock(&self) -> io::Result<File> {
        File::create(self.root.join("start.lock"))
    }

    /// Held by the owner for its whole life.
    pub fn owner_lock(&self) -> io::Result<File> {
        File::options().create(true).append(true).open(self.root.join("owner.lock"))
    }
}

fn open_private(root: &Path) -> io::Result<File> {
    let handle = File::open(root).or_else(|_| {
        DirBuilder::new().recursive(true).mode(0o700).create(root)?;
        File::open(root)
    })?;
    let metadata = handle.metadata()?;
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user"));
    }
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(root, Permissions::from_mode(0o700))?;
    }
    Ok(handle)
}
