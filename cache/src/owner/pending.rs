//! The uploads still to be made. They outlast the owner.

use super::index::Index;
use crate::{Digest, Key, Result};

/// Keyed by the remote's identity and the entry's key.
pub(super) struct Pending(sled::Tree);

impl Pending {
    pub fn open(database: &sled::Db) -> Result<Self> {
        Ok(Self(database.open_tree("pending-uploads")?))
    }

    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    pub fn add(&self, remote: &Digest, key: &Key) -> Result<()> {
        Ok(self.0.insert([remote.0, key.0].concat(), &[]).map(drop)?)
    }

    pub fn remove(&self, remote: &Digest, key: &Key) -> Result<()> {
        Ok(self.0.remove([remote.0, key.0].concat()).map(drop)?)
    }

    pub fn of(&self, remote: &Digest) -> Result<Vec<Key>> {
        self.0.scan_prefix(remote).keys().map(|slot| Ok(entry_key(&slot?))).collect()
    }

    pub fn forget_evicted(&self, index: &Index) -> Result<()> {
        for slot in self.0.iter().keys() {
            let slot = slot?;
            if index.peek(&entry_key(&slot))?.is_none() {
                self.0.remove(slot)?;
            }
        }
        Ok(())
    }
}

fn entry_key(slot: &[u8]) -> Key {
    Digest(slot.last_chunk().copied().unwrap_or_default())
}
