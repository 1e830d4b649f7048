//! The one process that holds the index.

mod index;
mod journal;
mod known_files;
mod pending;
mod sharing;
mod sweep;

use crate::folder::Folder;
use crate::protocol::{Request, Response, receive, send};
use crate::{Error, Result};
use index::Index;
use journal::Journal;
use known_files::KnownFiles;
use pending::Pending;
use sharing::Remotes;
use std::fs;
use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread;
use std::time::{Duration, Instant};

const IDLE: Duration = Duration::from_secs(300);
const PULSE: Duration = Duration::from_millis(500);
/// An index that holds us up for this many pulses is taken to be damaged.
const STUCK: u32 = 240;

struct Owner {
    folder: Folder,
    state: Mutex<State>,
    remotes: Remotes,
    clients: AtomicU32,
}

/// sled is reached only through this, so each request sees and leaves a consistent store.
struct State {
    database: sled::Db,
    index: Index,
    journal: Journal,
    known_files: KnownFiles,
    pending: Pending,
    last_request: Instant,
    /// An owner was killed, so there may be blobs that no entry names.
    needs_sweep: bool,
}

/// Serves the store in `directory` on the listening socket that is standard input, and ends the process when idle.
pub fn serve(directory: &Path) -> Result<std::convert::Infallible> {
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    listener.local_addr()?;
    let folder = Folder::open(directory)?;
    let socket = socket_identity(&folder);
    let mut lock = folder.owner_lock()?;
    crate::connection::wait_for(&lock)?;
    // For people who look for the process.
    _ = lock.set_len(0).and_then(|()| writeln!(lock, "{}", std::process::id()));

    // Damage can make sled panic, on any thread. The next owner then starts with an empty index.
    let index = folder.index();
    std::panic::set_hook(Box::new(move |_| discard_and_exit(&index)));
    let needs_sweep = folder.in_use_marker().exists();
    _ = fs::write(folder.in_use_marker(), "");
    let stalled = watch(folder.index());
    let state = State::open_or_replace(&folder, needs_sweep)?;
    let owner =
        Arc::new(Owner { folder, state: Mutex::new(state), remotes: Remotes::default(), clients: AtomicU32::new(0) });

    let acceptor = Arc::clone(&owner);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let owner = Arc::clone(&acceptor);
            _ = thread::Builder::new().spawn(move || owner.converse(&stream));
        }
    });
    loop {
        thread::sleep(PULSE);
        stalled.store(0, Ordering::Relaxed);
        if socket_identity(&owner.folder) != socket {
            // The folder was deleted, or another owner is waiting to take over.
            _ = owner.state().database.flush();
            std::process::exit(0);
        }
        if owner.state().last_request.elapsed() > IDLE && !owner.remotes.are_uploading() {
            owner.leave(|| ());
        }
    }
}

/// Gives a count of pulses, which the main loop must keep resetting.
fn watch(index: std::path::PathBuf) -> Arc<AtomicU32> {
    let stalled = Arc::new(AtomicU32::new(0));
    let count = Arc::clone(&stalled);
    thread::spawn(move || {
        while count.fetch_add(1, Ordering::Relaxed) < STUCK {
            thread::sleep(PULSE);
        }
        discard_and_exit(&index)
    });
    stalled
}

fn socket_identity(folder: &Folder) -> Option<(u64, i64, i64)> {
    fs::metadata(folder.socket()).ok().map(|socket| (socket.ino(), socket.mtime(), socket.mtime_nsec()))
}

fn discard_and_exit(index: &Path) -> ! {
    _ = fs::remove_dir_all(index);
    std::process::exit(1)
}

impl State {
    fn open_or_replace(folder: &Folder, needs_sweep: bool) -> Result<Self> {
        let discard = || _ = fs::remove_dir_all(folder.index()).or_else(|_| fs::remove_file(folder.index()));
        if folder.opening_marker().exists() {
            // Opening this index ended the last owner.
            discard();
        }
        fs::write(folder.opening_marker(), "")?;
        let state = Self::open(folder, needs_sweep).or_else(|error| match error {
            Error::Index(sled::Error::Io(ref cause)) if is_out_of_space(cause) => Err(error),
            _ => {
                discard();
                Self::open(folder, true)
            }
        });
        fs::remove_file(folder.opening_marker())?;
        state
    }

    fn sweep(&self, folder: &Folder) -> Result<()> {
        self.pending.forget_evicted(&self.index)?;
        sweep::sweep(folder, &self.index)
    }

    fn open(folder: &Folder, needs_sweep: bool) -> Result<Self> {
        let database = sled::Config::new().path(folder.index()).cache_capacity(64 << 20).open()?;
        Ok(Self {
            index: Index::open(&database)?,
            journal: Journal::open(&database)?,
            known_files: KnownFiles::open(&database)?,
            pending: Pending::open(&database)?,
            last_request: Instant::now(),
            needs_sweep: needs_sweep || !database.was_recovered(),
            database,
        })
    }
}

fn is_out_of_space(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

impl Owner {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("a panic ends the process")
    }

    fn converse(self: &Arc<Self>, stream: &UnixStream) -> io::Result<()> {
        let mut requests = BufReader::new(stream);
        self.clients.fetch_add(1, Ordering::SeqCst);
        let last_request = loop {
            match receive(&mut requests) {
                request @ (Err(_) | Ok(Request::Depart(_))) => break request,
                // A client that is gone shows at the next read.
                Ok(request) => _ = self.respond(request, stream),
            }
        };
        self.clients.fetch_sub(1, Ordering::SeqCst);
        self.respond(last_request?, stream)
    }

    fn respond(self: &Arc<Self>, request: Request, client: &UnixStream) -> io::Result<()> {
        let response = match self.answer(request, client) {
            Ok(response) => response,
            // After a failed write, as on a full disk, sled refuses all work until it is opened again.
            Err(Error::Index(sled::Error::Io(_))) => std::process::exit(1),
            Err(Error::Index(_)) => discard_and_exit(&self.folder.index()),
            Err(error) => Response::Failed(error.to_string()),
        };
        send(client, &response)
    }

    fn answer(self: &Arc<Self>, request: Request, client: &UnixStream) -> Result<Response> {
        self.state().last_request = Instant::now();
        let folder = &self.folder;
        match request {
            Request::Get { key, scope } => {
                let local = self.state().index.get(folder, &key)?;
                return Ok(Response::Entry(match (local, &scope.remote) {
                    (None, Some(remote)) => with_pulse(client, || self.download(remote, &key, scope.size_limit))?,
                    (local, _) => local,
                }));
            }
            Request::Digests(stamps) => return Ok(Response::Digests(self.state().known_files.get(&stamps)?)),
            Request::Events => return Ok(Response::Events(self.state().journal.events()?)),
            Request::Entries => return with_pulse(client, || Ok(Response::Entries(self.state().index.entries()?))),
            Request::Statistics => {
                let state = self.state();
                let mut statistics = state.journal.statistics().clone();
                (statistics.entries, statistics.bytes) = state.index.extent();
                statistics.remote.pending_uploads = state.pending.count();
                return Ok(Response::Statistics(Box::new(statistics)));
            }
            Request::Put { key, entry, scope } => {
                self.state().index.put(folder, &key, entry, scope.size_limit)?;
                if let Some(remote) = scope.remote.filter(|remote| remote.writable) {
                    self.upload_later(&remote, key)?;
                }
            }
            Request::FinishUploads { remote, retry } => with_pulse(client, || self.finish_uploads(&remote, retry))?,
            Request::Depart(_) if self.clients.load(Ordering::SeqCst) > 0 => {}
            Request::Depart(remote) => with_pulse(client, || self.finish_uploads(&remote, false))?,
            Request::CheckRemote(remote) => with_pulse(client, || self.check_remote(&remote))?,
            Request::Remember(files) => self.state().known_files.insert(&files)?,
            Request::Record(build, event) => self.state().journal.record(build, &event)?,
            Request::ResetStatistics => self.state().journal.reset()?,
            Request::Collect { size_limit } => with_pulse(client, || {
                let mut state = self.state();
                state.index.shrink(folder, size_limit)?;
                state.sweep(folder)
            })?,
            Request::Stop => self.leave(|| _ = send(client, &Response::Done)),
        }
        Ok(Response::Done)
    }

    fn leave(&self, farewell: impl FnOnce()) -> ! {
        let state = self.state();
        let swept = !state.needs_sweep || state.sweep(&self.folder).is_ok();
        if state.database.flush().is_ok() && swept {
            _ = fs::remove_file(self.folder.in_use_marker());
        }
        _ = fs::remove_file(self.folder.socket());
        farewell();
        std::process::exit(0)
    }
}

/// Keeps the client waiting for as long as `work` takes.
fn with_pulse<T>(client: &UnixStream, work: impl FnOnce() -> T) -> T {
    let (working, finished) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            while finished.recv_timeout(PULSE) == Err(mpsc::RecvTimeoutError::Timeout) {
                _ = send(client, &Response::Working);
            }
        });
        let _working = working;
        work()
    })
}
