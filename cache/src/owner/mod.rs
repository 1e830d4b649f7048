//! The one process that holds the index.

mod index;
mod journal;
mod known_files;
mod sweep;

use crate::folder::Folder;
use crate::protocol::{Request, Response, receive, send};
use crate::{Error, Result};
use index::Index;
use journal::Journal;
use known_files::KnownFiles;
use std::fs;
use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread;
use std::time::{Duration, Instant};

const IDLE: Duration = Duration::from_secs(300);
const PULSE: Duration = Duration::from_millis(500);

struct Owner {
    folder: Folder,
    state: Mutex<State>,
}

/// sled is reached only through this, so each request sees and leaves a consistent store.
struct State {
    database: sled::Db,
    index: Index,
    journal: Journal,
    known_files: KnownFiles,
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
    let state = State::open(&folder, needs_sweep).or_else(|_| {
        fs::remove_dir_all(folder.index()).or_else(|_| fs::remove_file(folder.index()))?;
        State::open(&folder, true)
    })?;
    let owner = Arc::new(Owner { folder, state: Mutex::new(state) });

    let acceptor = Arc::clone(&owner);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let owner = Arc::clone(&acceptor);
            _ = thread::Builder::new().spawn(move || owner.converse(&stream));
        }
    });
    loop {
        thread::sleep(PULSE);
        if socket_identity(&owner.folder) != socket {
            // The folder was deleted, or another owner is waiting to take over.
            _ = owner.state().database.flush();
            std::process::exit(0);
        }
        if owner.state().last_request.elapsed() > IDLE {
            owner.leave(|| ());
        }
    }
}

fn socket_identity(folder: &Folder) -> Option<(u64, i64, i64)> {
    fs::metadata(folder.socket()).ok().map(|socket| (socket.ino(), socket.mtime(), socket.mtime_nsec()))
}

fn discard_and_exit(index: &Path) -> ! {
    _ = fs::remove_dir_all(index);
    std::process::exit(1)
}

impl State {
    fn open(folder: &Folder, needs_sweep: bool) -> Result<Self> {
        let database = sled::Config::new().path(folder.index()).cache_capacity(64 << 20).open()?;
        Ok(Self {
            index: Index::open(&database)?,
            journal: Journal::open(&database)?,
            known_files: KnownFiles::open(&database)?,
            last_request: Instant::now(),
            needs_sweep: needs_sweep || !database.was_recovered(),
            database,
        })
    }
}

impl Owner {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("a panic ends the process")
    }

    fn converse(&self, stream: &UnixStream) -> io::Result<()> {
        let mut requests = BufReader::new(stream);
        loop {
            let response = match self.answer(receive(&mut requests)?, stream) {
                Ok(response) => response,
                // After a failed write, as on a full disk, sled refuses all work until it is opened again.
                Err(Error::Index(sled::Error::Io(_))) => std::process::exit(1),
                Err(Error::Index(_)) => discard_and_exit(&self.folder.index()),
                Err(error) => Response::Failed(error.to_string()),
            };
            send(stream, &response)?;
        }
    }

    fn answer(&self, request: Request, client: &UnixStream) -> Result<Response> {
        self.state().last_request = Instant::now();
        let folder = &self.folder;
        match request {
            Request::Get { key } => return Ok(Response::Entry(self.state().index.get(folder, &key)?)),
            Request::Digests(stamps) => return Ok(Response::Digests(self.state().known_files.get(&stamps)?)),
            Request::Events => return Ok(Response::Events(self.state().journal.events()?)),
            Request::Entries => return with_pulse(client, || Ok(Response::Entries(self.state().index.entries()?))),
            Request::Statistics => {
                let state = self.state();
                let mut statistics = state.journal.statistics().clone();
                (statistics.entries, statistics.bytes) = state.index.extent();
                return Ok(Response::Statistics(Box::new(statistics)));
            }
            Request::Put { key, entry, size_limit } => self.state().index.put(folder, &key, entry, size_limit)?,
            Request::Remember(files) => self.state().known_files.insert(&files)?,
            Request::Record(event) => self.state().journal.record(&event)?,
            Request::ResetStatistics => self.state().journal.reset()?,
            Request::Collect { size_limit } => with_pulse(client, || {
                let mut state = self.state();
                state.index.shrink(folder, size_limit)?;
                sweep::sweep(folder, &state.index)
            })?,
            Request::Stop => self.leave(|| _ = send(client, &Response::Done)),
        }
        Ok(Response::Done)
    }

    fn leave(&self, farewell: impl FnOnce()) -> ! {
        let state = self.state();
        let swept = !state.needs_sweep || sweep::sweep(&self.folder, &state.index).is_ok();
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
