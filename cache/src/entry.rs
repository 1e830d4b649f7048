//! What a key names.

use crate::{Digest, Error, Key, KeyBuilder, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The names are labels. The store never uses one as a path.
    pub artifacts: BTreeMap<String, Artifact>,
    /// How long the artifacts took to make.
    pub cost: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    pub digest: Digest,
    pub size: u64,
    pub executable: bool,
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("the value is plain data")
}

/// Encodes `value` with a checksum that also covers the key, so that it is valid under no other.
pub(crate) fn seal(key: &Key, value: &impl Serialize) -> Vec<u8> {
    let body = encode(value);
    [checksum(key, &body).as_ref(), &body].concat()
}

pub(crate) fn unseal<T: DeserializeOwned>(key: &Key, sealed: &[u8]) -> Result<T> {
    match sealed.split_first_chunk() {
        Some((sum, body)) if *sum == checksum(key, body).0 => Ok(postcard::from_bytes(body)?),
        _ => Err(Error::Damaged),
    }
}

fn checksum(key: &Key, body: &[u8]) -> Digest {
    KeyBuilder::new("seal").bytes(key).bytes(body).finish()
}
