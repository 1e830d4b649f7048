//! What clients and the owner say to each other.

use crate::entry::encode;
use crate::{BuildId, Digest, Entry, Event, Key, RemoteConfig, Stamp, Statistics};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Write};

/// Each gets one [`Response`].
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Get {
        key: Key,
        scope: Scope,
    },
    Put {
        key: Key,
        entry: Entry,
        scope: Scope,
    },
    Digests(Vec<Stamp>),
    Remember(Vec<(Stamp, Digest)>),
    Record(BuildId, Event),
    Statistics,
    Events,
    ResetStatistics,
    Entries,
    Collect {
        size_limit: u64,
    },
    FinishUploads {
        remote: RemoteConfig,
        retry: bool,
    },
    CheckRemote(RemoteConfig),
    Stop,
    /// The client's last request. It waits for the uploads if no other client is connected.
    Depart(RemoteConfig),
}

/// One owner serves builds with different settings.
#[derive(Serialize, Deserialize)]
pub(crate) struct Scope {
    pub size_limit: u64,
    pub remote: Option<RemoteConfig>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Response {
    /// A sign of life during a long request. The answer follows.
    Working,
    Failed(String),
    Done,
    Entry(Option<Entry>),
    Digests(Vec<Option<Digest>>),
    Statistics(Box<Statistics>),
    Events(Vec<(BuildId, Event)>),
    Entries(Vec<(Key, Entry)>),
}

pub(crate) fn send(mut stream: impl Write, message: &impl Serialize) -> io::Result<()> {
    let body = encode(message);
    stream.write_all(&[&(body.len() as u64).to_le_bytes(), &body[..]].concat())
}

pub(crate) fn receive<T: DeserializeOwned>(mut stream: impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    stream.read_exact(&mut length)?;
    let mut body = Vec::with_capacity(4096);
    stream.take(u64::from_le_bytes(length)).read_to_end(&mut body)?;
    postcard::from_bytes(&body).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}
