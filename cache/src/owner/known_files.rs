//! The hashes of files outside the store, so that a library or a toolchain is read once and not by every client.

use crate::entry::{encode, seal, unseal};
use crate::{Digest, Result, Stamp};

/// Each file has one slot, which it may lose to another. That bounds the table without any bookkeeping.
const SLOTS: u32 = 1 << 17;

pub(super) struct KnownFiles(sled::Tree);

impl KnownFiles {
    pub fn open(database: &sled::Db) -> Result<Self> {
        Ok(Self(database.open_tree("known-files")?))
    }

    pub fn get(&self, stamps: &[Stamp]) -> Result<Vec<Option<Digest>>> {
        let digest = |stamp| Ok(self.0.get(slot(stamp))?.and_then(|sealed| unseal(&name(stamp), &sealed).ok()));
        stamps.iter().map(digest).collect()
    }

    pub fn insert(&self, files: &[(Stamp, Digest)]) -> Result<()> {
        for (stamp, digest) in files {
            self.0.insert(slot(stamp), seal(&name(stamp), digest))?;
        }
        Ok(())
    }
}

fn name(stamp: &Stamp) -> Digest {
    Digest::of(encode(stamp))
}

fn slot(stamp: &Stamp) -> [u8; 4] {
    let [a, b, c, d, ..] = Digest::of(encode(&stamp.file)).0;
    (u32::from_le_bytes([a, b, c, d]) % SLOTS).to_be_bytes()
}
