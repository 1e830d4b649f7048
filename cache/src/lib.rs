//! A bounded store of named artifacts under blake3 keys, shared by many processes. Knows neither rustc nor LLVM.
//!
//! Artifacts are files named by their hash, which clients read and write themselves. The index of entries, their use
//! and the statistics live in sled, which admits one process: the *owner*, started on demand. Whatever goes wrong, a
//! client sees a miss.

mod archive;
mod blobs;
mod config;
mod connection;
mod digest;
mod entry;
mod error;
mod folder;
mod owner;
mod protocol;
mod remote;
mod stamp;
mod statistics;
mod store;

pub use config::Config;
pub use digest::{Digest, Key, KeyBuilder};
pub use entry::{Artifact, Entry};
pub use error::{Error, Result};
pub use owner::serve;
pub use remote::RemoteConfig;
pub use stamp::{Moment, Stamp};
pub use statistics::{BuildId, Counts, Event, Level, Outcome, Statistics};
pub use store::{Content, Store};
