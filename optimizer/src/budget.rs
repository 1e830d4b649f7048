//! Ends an attempt that has grown too costly, from any depth.
//!
//! Running out unwinds to `within`. That keeps the thousands of set operations free of error plumbing, and is sound
//! because no stage that can run out changes the user's module.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

pub struct Exhausted;

thread_local! {
    /// What is left for work of our own.
    static LEFT: Cell<u64> = const { Cell::new(u64::MAX) };
}

/// Runs `phase` with at most `operations` of isl's elementary steps, and as many of our own.
pub fn within<T>(operations: u64, phase: impl FnOnce() -> T) -> Result<T, Exhausted> {
    crate::isl::allow(operations);
    LEFT.set(operations);
    let result = panic::catch_unwind(AssertUnwindSafe(phase));
    crate::isl::allow(0);
    LEFT.set(u64::MAX);
    result.map_err(|payload| *payload.downcast().unwrap_or_else(|bug| panic::resume_unwind(bug)))
}

pub fn spend(operations: usize) {
    LEFT.set(fits(LEFT.get().checked_sub(operations as u64)));
}

pub fn exhausted() -> ! {
    panic::resume_unwind(Box::new(Exhausted))
}

/// A coefficient too large to represent also ends the attempt.
pub fn fits<T>(checked: Option<T>) -> T {
    checked.unwrap_or_else(|| exhausted())
}
