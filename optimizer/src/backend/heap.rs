//! Has an idle core ask for the memory of a large job ahead of time.
//!
//! Huge pages speed LLVM up, but in a virtual machine the host has to find each one first, which takes milliseconds.

use crate::workers::spare_token;
use jobserver::Client;
use std::thread::{self, JoinHandle};

/// Bytes of bitcode.
const LARGE_MODULE: usize = 6 << 20;
/// A little less than LLVM takes for each of them.
const GROWTH: usize = 16;
const HUGE_PAGE: usize = 2 << 20;

/// Dropping it waits for the thread, which holds a token of the jobserver.
pub struct Preparation(Option<JoinHandle<()>>);

pub fn prepare(bitcode_bytes: usize, jobs: &Client) -> Preparation {
    if bitcode_bytes < LARGE_MODULE {
        return Preparation(None);
    }
    // The allocator fills one mapping from the bottom.
    let start = std::ptr::from_ref(&*Box::new(0u8)).addr().next_multiple_of(HUGE_PAGE);
    let populate = move |_token| {
        for page in (start..start + GROWTH * bitcode_bytes).step_by(HUGE_PAGE) {
            // SAFETY: this advice changes no contents, and fails where nothing writable is mapped.
            unsafe { libc::madvise(page as *mut _, HUGE_PAGE, libc::MADV_POPULATE_WRITE) };
        }
    };
    Preparation(spare_token(jobs).and_then(|token| thread::Builder::new().spawn(move || populate(token)).ok()))
}

impl Drop for Preparation {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}
