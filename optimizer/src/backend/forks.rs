//! Runs pieces of work side by side, each in a copy of this process, as far as the jobserver allows.
//!
//! LLVM's context admits one thread. Handing a module to another context through bitcode would be slow, and would reorder
//! its use lists and so change the instructions.

use crate::workers::spare_token;
use jobserver::{Acquired, Client};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(4);

/// `work(0)` to `work(count - 1)`. This must be the only running thread.
pub fn each(count: usize, jobs: &Client, work: impl Fn(usize) -> Result<Vec<u8>, String>) -> io::Result<Vec<Vec<u8>>> {
    let mut outputs = Vec::new();
    let mut running = Vec::new();
    // One child runs on the token that our caller holds.
    let mut tokens: Vec<Acquired> = Vec::new();
    let mut has_failed = false;
    while (outputs.len() < count && !has_failed) || !running.is_empty() {
        let wants_more = outputs.len() < count && !has_failed;
        if wants_more && running.len() > tokens.len() {
            tokens.extend(spare_token(jobs));
        }
        if wants_more && running.len() <= tokens.len() {
            let (index, mut output) = (outputs.len(), tempfile::tempfile()?);
            running.push(fork(|| output.write_all(&work(index)?).map_err(|error| error.to_string()))?);
            outputs.push(output);
            continue;
        }
        tokens.truncate(running.len() - 1);
        std::thread::sleep(POLL);
        running.retain(|&child| succeeded(child).inspect(|succeeded| has_failed |= !succeeded).is_none());
    }
    if has_failed {
        return Err(io::Error::other("a part of the module could not be compiled"));
    }
    outputs.into_iter().map(read_back).collect()
}

fn fork(work: impl FnOnce() -> Result<(), String>) -> io::Result<libc::pid_t> {
    // SAFETY: no other thread runs, so none holds a lock that the child could need.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            let result = catch_unwind(AssertUnwindSafe(|| work().inspect_err(|cause| eprintln!("{cause}"))));
            // SAFETY: ends the child without running the destructors of what is its parent's, such as tokens.
            unsafe { libc::_exit(if matches!(result, Ok(Ok(()))) { 0 } else { 1 }) }
        }
        child => Ok(child),
    }
}

/// `None` while the child runs.
fn succeeded(child: libc::pid_t) -> Option<bool> {
    let mut status = 0;
    // SAFETY: a valid place for the status.
    match unsafe { libc::waitpid(child, &mut status, libc::WNOHANG) } {
        0 => None,
        ended => Some(ended == child && status == 0),
    }
}

fn read_back(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
