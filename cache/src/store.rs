//! The store, as its clients see it.

use crate::connection::{Connection, wait_for};
use crate::folder::Folder;
use crate::protocol::{Request, Response, Scope};
use crate::{Artifact, BuildId, Config, Digest, Entry, Error, Event, Key, Moment, Result, Stamp, Statistics, blobs};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

/// Hashing a file this small is as quick as asking the owner about it.
const SMALL_FILE: u64 = 16 << 10;

const NOTE: &str = "note";

pub struct Store {
    pub(crate) config: Config,
    pub(crate) folder: Folder,
    connection: Mutex<Connection>,
}

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Bytes(&'a [u8]),
    /// The file is copied, with its executable bit.
    File(&'a Path),
}

/// Sends a request and unwraps the one kind of response that it can have.
macro_rules! ask {
    ($store:expr, $request:expr) => {
        $store.ask(&$request).map(drop)
    };
    ($store:expr, $request:expr => $kind:ident) => {
        $store.ask(&$request).and_then(|response| match response {
            Response::$kind(value) => Ok(value),
            _ => Err(Error::NoAnswer),
        })
    };
}

/// Building.
impl Store {
    /// The owner is reached, or started, at the first request.
    pub fn open(config: Config) -> Result<Self> {
        Ok(Self { folder: Folder::open(&config.directory)?, config, connection: Mutex::default() })
    }

    /// Reading an artifact can still fail, as when it is evicted meanwhile. That too is a miss.
    pub fn get(&self, key: &Key) -> Option<Entry> {
        ask!(self, Request::Get { key: *key, scope: self.scope() } => Entry).ok()?
    }

    pub fn read(&self, artifact: &Artifact) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        blobs::read(&self.folder, artifact, &mut bytes)?;
        Ok(bytes)
    }

    /// Replaces `path` with a verified copy of the artifact that shares nothing with the store, dated now.
    pub fn restore(&self, artifact: &Artifact, path: &Path) -> Result<Stamp> {
        let mode = Permissions::from_mode(if artifact.executable { 0o777 } else { 0o666 });
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
        // Only a hint: it spares the file system from reserving block by block.
        _ = rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, artifact.size);
        blobs::read(&self.folder, artifact, &mut file)?;
        let file = file.persist(path).map_err(io::Error::from)?;
        Ok(Stamp::of(&file.metadata()?))
    }

    /// Replaces whatever `key` named. `cost` is the time that a hit will save.
    pub fn put(&self, key: &Key, artifacts: &[(&str, Content<'_>)], cost: Duration) -> Result<Entry> {
        let artifacts = artifacts.iter().map(|&(name, content)| Ok((name.to_owned(), self.write(content)?)));
        let entry = Entry { artifacts: artifacts.collect::<Result<_>>()?, cost };
        self.commit(key, &entry)?;
        Ok(entry)
    }

    /// Copies an artifact in. It lasts only if an entry that names it is committed.
    pub fn write(&self, content: Content<'_>) -> Result<Artifact> {
        match content {
            Content::Bytes(bytes) => blobs::write(&self.folder, bytes, false),
            Content::File(path) => {
                let file = File::open(path)?;
                blobs::write(&self.folder, &file, file.metadata()?.permissions().mode() & 0o100 != 0)
            }
        }
    }

    pub fn commit(&self, key: &Key, entry: &Entry) -> Result<()> {
        ask!(self, Request::Put { key: *key, entry: entry.clone(), scope: self.scope() })
    }

    /// A small value that concerns this machine alone. It is evicted like any entry.
    pub fn note<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let entry = ask!(self, Request::Get { key: *key, scope: self.local_scope() } => Entry).ok()??;
        postcard::from_bytes(&self.read(entry.artifacts.get(NOTE)?).ok()?).ok()
    }

    pub fn put_note(&self, key: &Key, value: &impl Serialize) {
        if let Ok(note) = self.write(Content::Bytes(&crate::entry::encode(value))) {
            _ = self.commit_locally(key, Entry { artifacts: [(NOTE.into(), note)].into(), cost: Duration::ZERO });
        }
    }

    pub(crate) fn commit_locally(&self, key: &Key, entry: Entry) -> Result<()> {
        ask!(self, Request::Put { key: *key, entry, scope: self.local_scope() })
    }

    /// False once a request has gone unanswered: storing would be wasted work.
    pub fn is_reachable(&self) -> bool {
        self.connection.lock().is_ok_and(|connection| !connection.is_abandoned())
    }

    pub fn record(&self, event: Event) {
        _ = ask!(self, Request::Record(BuildId::current(), event));
    }

    /// The hash of each file, read only if the owner does not know its [`Stamp`].
    pub fn file_digests(&self, paths: &[impl AsRef<Path>]) -> Vec<io::Result<Digest>> {
        let start = Moment::now();
        let large = |path: &Path| fs::metadata(path).map(|file| (file.len() > SMALL_FILE).then(|| Stamp::of(&file)));
        let stamps: Vec<_> = paths.iter().map(|path| large(path.as_ref())).collect();
        let asked: Vec<_> = stamps.iter().flatten().flatten().copied().collect();
        let known = if asked.is_empty() { Ok(Vec::new()) } else { ask!(self, Request::Digests(asked) => Digests) };
        let mut known = known.unwrap_or_default().into_iter();
        let mut learned = Vec::new();
        let digest = |(path, stamp): (&Path, io::Result<Option<Stamp>>)| {
            let Some(stamp) = stamp? else { return Ok(Digest::of(fs::read(path)?)) };
            if let Some(digest) = known.next().flatten() {
                return Ok(digest);
            }
            let file = File::open(path)?;
            let digest = Digest::of_reader(&file)?;
            if stamp.predates(start) && stamp == Stamp::of(&file.metadata()?) {
                learned.push((stamp, digest));
            }
            Ok(digest)
        };
        let digests = paths.iter().map(AsRef::as_ref).zip(stamps).map(digest).collect();
        self.remember(learned);
        digests
    }

    /// Tells [`Self::file_digests`] the hashes of files that nobody else writes, such as those just restored.
    pub fn remember(&self, files: Vec<(Stamp, Digest)>) {
        if !files.is_empty() {
            _ = ask!(self, Request::Remember(files));
        }
    }

    fn scope(&self) -> Scope {
        Scope { remote: self.config.remote.clone(), ..self.local_scope() }
    }

    fn local_scope(&self) -> Scope {
        Scope { size_limit: self.config.size_limit, remote: None }
    }

    fn ask(&self, request: &Request) -> Result<Response> {
        self.connection.lock().map_err(|_| Error::NoAnswer)?.ask(&self.folder, &self.config.owner, request)
    }
}

/// Upkeep.
impl Store {
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn statistics(&self) -> Result<Statistics> {
        ask!(self, Request::Statistics => Statistics).map(|statistics| *statistics)
    }

    /// The latest events, oldest first.
    pub fn events(&self) -> Result<Vec<(BuildId, Event)>> {
        ask!(self, Request::Events => Events)
    }

    pub fn reset_statistics(&self) -> Result<()> {
        ask!(self, Request::ResetStatistics)
    }

    /// Least recently used first.
    pub fn entries(&self) -> Result<Vec<(Key, Entry)>> {
        ask!(self, Request::Entries => Entries)
    }

    /// Evicts down to `size_limit`, and removes what interrupted processes left behind.
    pub fn collect(&self, size_limit: u64) -> Result<()> {
        ask!(self, Request::Collect { size_limit })
    }

    /// Waits until the remote has every entry stored for it. With `retry`, even a remote that failed is tried again.
    pub fn finish_uploads(&self, retry: bool) -> Result<()> {
        let writable = self.config.remote.clone().filter(|remote| remote.writable);
        writable.map_or(Ok(()), |remote| ask!(self, Request::FinishUploads { remote, retry }))
    }

    /// As [`Self::finish_uploads`], but only if no other client is at work: until then the build goes on anyway.
    pub fn finish_uploads_if_last(self) -> Result<()> {
        let writable = self.config.remote.clone().filter(|remote| remote.writable);
        writable.map_or(Ok(()), |remote| ask!(self, Request::Depart(remote)))
    }

    /// Reads from the remote, if there is one, and writes to it if that is on.
    pub fn check_remote(&self) -> Result<()> {
        self.config.remote.clone().map_or(Ok(()), |remote| ask!(self, Request::CheckRemote(remote)))
    }

    /// Ends the owner, if there is one, and waits until the folder is at rest.
    pub fn stop(&self) -> Result<()> {
        if UnixStream::connect(self.folder.socket()).is_ok() {
            ask!(self, Request::Stop)?;
        }
        Ok(wait_for(&self.folder.owner_lock()?)?)
    }
}
