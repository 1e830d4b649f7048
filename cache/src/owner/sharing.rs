//! Downloads and uploads, and leaving a remote alone while it fails.

use super::Owner;
use crate::remote::{TIMEOUT, Transport};
use crate::{Digest, Entry, Error, Key, RemoteConfig, Result, archive};
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

const UPLOADERS: usize = 4;
/// A failing remote is left alone for this long, and for twice as long after each relapse.
const REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_secs(600);
/// Answers later than this add up to a time-out.
const PROMPT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Remotes(Mutex<HashMap<RemoteConfig, Arc<Remote>>>);

struct Remote {
    identity: Digest,
    transport: Result<Box<dyn Transport>>,
    traffic: Mutex<Traffic>,
    uploader_ended: Condvar,
}

#[derive(Default)]
struct Traffic {
    /// While set, no build waits for the remote. Only a probe in the background clears it.
    unreadable: Option<Outage>,
    unwritable: Option<Outage>,
    relapses: u32,
    lateness: Duration,
    queue: BTreeSet<Key>,
    uploaders: usize,
}

struct Outage {
    cause: String,
    retry_at: Instant,
}

impl Remotes {
    pub fn are_uploading(&self) -> bool {
        self.all().values().any(|remote| remote.traffic().uploaders > 0)
    }

    fn all(&self) -> MutexGuard<'_, HashMap<RemoteConfig, Arc<Remote>>> {
        self.0.lock().expect("a panic ends the process")
    }
}

impl Remote {
    fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.traffic.lock().expect("a panic ends the process")
    }

    fn transport(&self) -> Result<&dyn Transport> {
        self.transport.as_deref().map_err(|error| Error::Owner(error.to_string()))
    }

    fn read(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        let download = self.transport()?.read(key)?;
        let mut traffic = self.traffic();
        traffic.lateness = match download.latency > PROMPT {
            true => traffic.lateness + download.latency,
            false => traffic.lateness.saturating_sub(PROMPT / 10),
        };
        if traffic.lateness > TIMEOUT && download.latency > PROMPT {
            return Err(Error::Remote("answers too slowly".into()));
        }
        Ok(download.object)
    }

    /// Whether a build may wait for it.
    fn is_readable(self: &Arc<Self>) -> bool {
        let mut traffic = self.traffic();
        let Some(outage) = &mut traffic.unreadable else { return true };
        if outage.retry_at <= Instant::now() {
            outage.retry_at = Instant::now() + TIMEOUT + REST;
            let remote = Arc::clone(self);
            thread::spawn(move || {
                if remote.transport().and_then(|to| to.read(&probe_key())).is_ok_and(|probe| probe.latency <= PROMPT) {
                    let mut traffic = remote.traffic();
                    (traffic.unreadable, traffic.lateness) = (None, Duration::ZERO);
                }
            });
        }
        false
    }
}

impl Traffic {
    fn outage(&mut self, cause: &Error) -> Option<Outage> {
        let rest = REST.saturating_mul(2u32.saturating_pow(self.relapses)).min(LONGEST_REST);
        self.relapses += 1;
        Some(Outage { cause: cause.to_string(), retry_at: Instant::now() + rest })
    }
}

fn probe_key() -> Key {
    Digest::of("probe")
}

impl Owner {
    /// The first time, also takes up the uploads that an earlier owner left.
    fn remote(self: &Arc<Self>, config: &RemoteConfig) -> Result<Arc<Remote>> {
        let mut all = self.remotes.all();
        if let Some(remote) = all.get(config) {
            return Ok(Arc::clone(remote));
        }
        let (identity, transport) = (config.identity(), config.transport());
        let remote =
            Arc::new(Remote { identity, transport, traffic: Mutex::default(), uploader_ended: Condvar::new() });
        all.insert(config.clone(), Arc::clone(&remote));
        drop(all);
        if config.writable {
            self.resume_uploads(&remote)?;
        }
        Ok(remote)
    }

    pub(super) fn download(
        self: &Arc<Self>,
        config: &RemoteConfig,
        key: &Key,
        size_limit: u64,
    ) -> Result<Option<Entry>> {
        let remote = self.remote(config)?;
        if !remote.is_readable() {
            return Ok(None);
        }
        let object = match remote.read(key) {
            Ok(Some(object)) => object,
            Ok(None) => return Ok(None),
            Err(error) => {
                let mut traffic = remote.traffic();
                // Requests that were under way together are one failure.
                if traffic.unreadable.is_none() {
                    traffic.unreadable = traffic.outage(&error);
                    drop(traffic);
                    self.count_failure(&error)?;
                }
                return Ok(None);
            }
        };
        let mut found = None;
        let unpacked = archive::unpack(&self.folder, &object[..], |packed, entry| {
            found = Some(entry);
            if packed == *key { Ok(()) } else { Err(Error::Damaged) }
        });
        let Some(entry) = unpacked.ok().and(found) else {
            self.count_failure(&Error::Remote("sent an entry that was damaged or could not be written".into()))?;
            return Ok(None);
        };
        let mut state = self.state();
        state.index.put(&self.folder, key, entry.clone(), size_limit)?;
        state.journal.update(|statistics| statistics.remote.downloads += 1)?;
        Ok(Some(entry))
    }

    pub(super) fn upload_later(self: &Arc<Self>, config: &RemoteConfig, key: Key) -> Result<()> {
        let remote = self.remote(config)?;
        self.state().pending.add(&remote.identity, &key)?;
        let retry_at = remote.traffic().unwritable.as_ref().map(|outage| outage.retry_at);
        match retry_at {
            None => self.enqueue(&remote, vec![key]),
            Some(time) if time <= Instant::now() => self.resume_uploads(&remote)?,
            Some(_) => {}
        }
        Ok(())
    }

    pub(super) fn finish_uploads(self: &Arc<Self>, config: &RemoteConfig, retry: bool) -> Result<()> {
        let remote = self.remote(config)?;
        // Without `retry`, a remote that has had its time-out does not get another.
        let wait = || {
            let busy = |traffic: &mut Traffic| traffic.uploaders > 0 && (retry || traffic.unreadable.is_none());
            drop(remote.uploader_ended.wait_while(remote.traffic(), busy));
        };
        wait();
        if retry {
            self.resume_uploads(&remote)?;
            wait();
        }
        let left = self.state().pending.of(&remote.identity)?.len();
        let traffic = remote.traffic();
        match traffic.unwritable.as_ref().or(traffic.unreadable.as_ref()) {
            Some(outage) if left > 0 => Err(Error::Owner(format!("{left} entries are not uploaded: {}", outage.cause))),
            _ => Ok(()),
        }
    }

    pub(super) fn check_remote(self: &Arc<Self>, config: &RemoteConfig) -> Result<()> {
        let remote = self.remote(config)?;
        remote.transport()?.read(&probe_key())?;
        if config.writable {
            remote.transport()?.write(&probe_key(), b"probe".into())?;
        }
        remote.traffic().unreadable = None;
        Ok(())
    }

    fn resume_uploads(self: &Arc<Self>, remote: &Arc<Remote>) -> Result<()> {
        remote.traffic().unwritable = None;
        let keys = self.state().pending.of(&remote.identity)?;
        self.enqueue(remote, keys);
        Ok(())
    }

    fn enqueue(self: &Arc<Self>, remote: &Arc<Remote>, keys: Vec<Key>) {
        let mut traffic = remote.traffic();
        traffic.queue.extend(keys);
        for _ in 0..traffic.queue.len().min(UPLOADERS - traffic.uploaders) {
            traffic.uploaders += 1;
            let (owner, remote) = (Arc::clone(self), Arc::clone(remote));
            thread::spawn(move || owner.upload_queue(&remote));
        }
    }

    fn upload_queue(&self, remote: &Remote) {
        loop {
            let mut traffic = remote.traffic();
            let Some(key) = traffic.queue.pop_first() else {
                traffic.uploaders -= 1;
                return remote.uploader_ended.notify_all();
            };
            drop(traffic);
            if let Err(error) = self.upload(remote, &key) {
                _ = self.count_failure(&error);
                let mut traffic = remote.traffic();
                // The rest stay pending.
                traffic.queue.clear();
                if traffic.unwritable.is_none() {
                    traffic.unwritable = traffic.outage(&error);
                }
            }
        }
    }

    fn upload(&self, remote: &Remote, key: &Key) -> Result<()> {
        let entries = Vec::from_iter(self.state().index.peek(key)?.map(|entry| (*key, entry)));
        let mut object = Vec::new();
        if archive::pack(&self.folder, &entries, &mut object)? > 0 {
            remote.transport()?.write(key, object)?;
            self.state().journal.update(|statistics| statistics.remote.uploads += 1)?;
        }
        self.state().pending.remove(&remote.identity, key)
    }

    fn count_failure(&self, error: &Error) -> Result<()> {
        self.state().journal.update(|statistics| {
            statistics.remote.errors += 1;
            statistics.remote.last_error = Some(error.to_string());
        })
    }
}
