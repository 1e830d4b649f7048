//! Entries, the order of their use, and how many of them name each blob.
//!
//! All of it is in one sled tree, and each change is one batch, so a killed owner leaves it consistent.

use crate::entry::{encode, seal, unseal};
use crate::folder::Folder;
use crate::{Digest, Entry, Key, Result};
use serde::{Deserialize, Serialize};
use sled::Batch;
use std::collections::BTreeMap;
use std::fs;

/// Key prefixes: key -> [`Record`]; tick -> key; digest -> count of entries; and the one [`Totals`].
const RECORD: u8 = b'r';
const USE: u8 = b'u';
const BLOB: u8 = b'b';
const TOTALS: [u8; 1] = *b"t";

/// What an entry takes in sled, and what a file takes on disk beyond its length, roughly.
const OVERHEAD: u64 = 2048;

pub(super) struct Index {
    tree: sled::Tree,
    totals: Totals,
    /// Orders uses.
    tick: u64,
}

#[derive(Serialize, Deserialize)]
struct Record {
    entry: Entry,
    used: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Totals {
    entries: u64,
    bytes: u64,
}

fn slot(prefix: u8, name: impl AsRef<[u8]>) -> Vec<u8> {
    [&[prefix], name.as_ref()].concat()
}

fn use_slot(tick: u64) -> Vec<u8> {
    slot(USE, tick.to_be_bytes())
}

fn corrupt<T>(_: T) -> sled::Error {
    sled::Error::ReportableBug("a record is damaged".into())
}

fn number(bytes: &[u8]) -> sled::Result<u64> {
    bytes.try_into().map(u64::from_be_bytes).map_err(corrupt)
}

impl Index {
    pub fn open(database: &sled::Db) -> Result<Self> {
        let tree = database.open_tree("index")?;
        let totals = tree.get(TOTALS)?.map_or(Ok(Totals::default()), |bytes| postcard::from_bytes(&bytes))?;
        let tick = tree.scan_prefix([USE]).keys().next_back().map_or(Ok(0), |latest| number(&latest?[1..]))?;
        Ok(Self { tree, totals, tick })
    }

    /// The number of entries and their size.
    pub fn extent(&self) -> (u64, u64) {
        (self.totals.entries, self.totals.bytes)
    }

    pub fn get(&mut self, folder: &Folder, key: &Key) -> Result<Option<Entry>> {
        let Some(mut record) = self.record(key)? else { return Ok(None) };
        if !is_whole(folder, &record.entry) {
            self.replace(folder, key, None)?;
            return Ok(None);
        }
        let mut batch = Batch::default();
        batch.remove(use_slot(record.used));
        self.mark_used(&mut batch, key, &mut record);
        self.tree.apply_batch(batch)?;
        Ok(Some(record.entry))
    }

    pub fn put(&mut self, folder: &Folder, key: &Key, entry: Entry, size_limit: u64) -> Result<()> {
        let size: u64 = entry.artifacts.values().map(|artifact| artifact.size).sum();
        let fits = size <= size_limit && is_whole(folder, &entry);
        self.replace(folder, key, Some(entry))?;
        if !fits {
            // Its blobs go with it, and nothing is evicted to make room.
            self.replace(folder, key, None)?;
        }
        self.shrink(folder, size_limit)
    }

    pub fn shrink(&mut self, folder: &Folder, size_limit: u64) -> Result<()> {
        while self.totals.bytes > size_limit {
            let oldest = self.keys_by_use().next().ok_or_else(|| corrupt(()))??;
            self.record(&oldest)?.ok_or_else(|| corrupt(()))?;
            self.replace(folder, &oldest, None)?;
        }
        Ok(())
    }

    pub fn entries(&self) -> Result<Vec<(Key, Entry)>> {
        let entry = |key: Key| Ok((key, self.record(&key)?.ok_or_else(|| corrupt(()))?.entry));
        self.keys_by_use().map(|key| entry(key?)).collect()
    }

    /// Without counting as a use.
    pub fn peek(&self, key: &Key) -> Result<Option<Entry>> {
        Ok(self.record(key)?.map(|record| record.entry))
    }

    pub fn names(&self, blob: &Digest) -> Result<bool> {
        Ok(self.tree.contains_key(slot(BLOB, blob))?)
    }

    fn keys_by_use(&self) -> impl Iterator<Item = sled::Result<Key>> + use<> {
        self.tree.scan_prefix([USE]).values().map(|key| key?.as_ref().try_into().map(Digest).map_err(corrupt))
    }

    fn record(&self, key: &Key) -> sled::Result<Option<Record>> {
        self.tree.get(slot(RECORD, key))?.map(|sealed| unseal(key, &sealed).map_err(corrupt)).transpose()
    }

    fn mark_used(&mut self, batch: &mut Batch, key: &Key, record: &mut Record) {
        self.tick += 1;
        record.used = self.tick;
        batch.insert(use_slot(self.tick), key.as_ref());
        batch.insert(slot(RECORD, key), seal(key, record));
    }

    fn replace(&mut self, folder: &Folder, key: &Key, new: Option<Entry>) -> Result<()> {
        let mut batch = Batch::default();
        let mut totals = self.totals;
        let mut changes = BTreeMap::<(Digest, u64), i64>::new();
        let mut count = |entry: &Entry, change: i64| {
            totals.add(change, change * OVERHEAD as i64);
            for artifact in entry.artifacts.values() {
                *changes.entry((artifact.digest, artifact.size)).or_default() += change;
            }
        };
        if let Some(old) = self.record(key)? {
            count(&old.entry, -1);
            batch.remove(use_slot(old.used));
            batch.remove(slot(RECORD, key));
        }
        if let Some(entry) = new {
            count(&entry, 1);
            self.mark_used(&mut batch, key, &mut Record { entry, used: 0 });
        }
        let mut unnamed = Vec::new();
        for ((digest, size), change) in changes {
            let before = self.tree.get(slot(BLOB, digest))?.map_or(Ok(0), |count| number(&count))?;
            let after = before.saturating_add_signed(change);
            totals.add(0, (i64::from(after > 0) - i64::from(before > 0)) * (size + OVERHEAD) as i64);
            if after > 0 {
                batch.insert(slot(BLOB, digest), &after.to_be_bytes());
            } else {
                batch.remove(slot(BLOB, digest));
                unnamed.push(digest);
            }
        }
        batch.insert(&TOTALS, encode(&totals));
        self.tree.apply_batch(batch)?;
        self.totals = totals;
        for digest in unnamed {
            _ = fs::remove_file(folder.blob(&digest));
        }
        Ok(())
    }
}

impl Totals {
    fn add(&mut self, entries: i64, bytes: i64) {
        self.entries = self.entries.saturating_add_signed(entries);
        self.bytes = self.bytes.saturating_add_signed(bytes);
    }
}

fn is_whole(folder: &Folder, entry: &Entry) -> bool {
    let mut artifacts = entry.artifacts.values();
    artifacts.all(|artifact| fs::metadata(folder.blob(&artifact.digest)).is_ok_and(|blob| blob.len() == artifact.size))
}
