//! Lets the build's other work go before the back end of a small library.
//!
//! Dependants need only a library's metadata, and its object is not wanted until something links. A large crate's back
//! end, though, is a long job for one core. Small ones that wait let it start early, and then keep the other cores busy.

use jobserver::Client;
use std::ops::Range;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::os::unix::process::parent_id;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

/// Bytes of bitcode: from a fifth of a second's work to five seconds'.
const SMALL: Range<usize> = 128 << 10..4 << 20;
/// Cargo keeps a thread and some descriptors for each compiler that has not ended.
const SEATS: usize = 32;

/// With the process that started us.
static JOBS: OnceLock<(Client, u32)> = OnceLock::new();
static WAITED: Mutex<Duration> = Mutex::new(Duration::ZERO);

/// # Safety
/// No file may have been opened yet, so that the descriptors that the environment names are still the jobserver's.
pub unsafe fn join_jobserver() {
    // SAFETY: the caller's.
    _ = unsafe { Client::from_env_ext(true) }.client.map(|client| JOBS.set((client, parent_id())));
}

/// Gives up our token if someone may want it, and returns when we have one again.
pub fn give_way(bitcode_bytes: usize) {
    if bitcode_bytes >= SMALL.start {
        stand_by(bitcode_bytes, || ());
    }
}

/// Lends our token while `wait` blocks on another compiler. A large crate keeps it, or it would be the last to start.
pub fn stand_by<T>(bitcode_bytes: usize, wait: impl FnOnce() -> T) -> T {
    let Some((jobs, cargo)) = JOBS.get().filter(|_| bitcode_bytes < SMALL.end) else { return wait() };
    if !jobs.available().is_ok_and(|spare| spare == 0) {
        return wait();
    }
    let Some(_seat) = take_seat().filter(|_| jobs.release_raw().is_ok()) else { return wait() };
    let (start, result) = (Instant::now(), wait());
    // Cargo blocks on the jobserver and so beats whoever polls it. Larger modules poll more often.
    let interval = Duration::from_millis((4 * SMALL.end / bitcode_bytes.max(SMALL.start)) as u64);
    // A cargo that is killed takes its tokens along.
    while parent_id() == *cargo {
        std::thread::sleep(interval);
        match jobs.try_acquire() {
            Ok(None) => continue,
            Ok(Some(token)) => token.drop_without_releasing(),
            Err(_) => _ = jobs.acquire_raw(),
        }
        break;
    }
    *WAITED.lock().expect("nothing panics under it") += start.elapsed();
    result
}

/// The time that this process has spent giving way, which a cache hit would not save.
pub fn waited() -> Duration {
    *WAITED.lock().expect("nothing panics under it")
}

/// An abstract socket's name has one holder at a time and leaves no file. Nothing is ever read from it.
fn take_seat() -> Option<UnixDatagram> {
    let bind = |seat| UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(format!("polyrustc-seat-{seat}"))?);
    (0..SEATS).find_map(|seat| bind(seat).ok())
}
