//! Ends an attempt that has grown too costly, from any depth.
//!
//! Running out unwinds to `within`. That keeps the thousands of set operations free of error plumbing, and is sound
//! because no stage that can run out changes the user's module.

use std::panic::{self, AssertUnwindSafe};

pub struct Exhausted;

/// Runs `phase` with at most `operations` of isl's elementary steps.
pub fn within<T>(operations: u64, phase: impl FnOnce() -> T) -> Result<T, Exhausted> {
    crate::isl::allow(operations);
    let result = panic::catch_unwind(AssertUnwindSafe(phase));
    crate::isl::allow(0);
    result.map_err(|payload| *payload.downcast().unwrap_or_else(|bug| panic::resume_unwind(bug)))
}

pub fn exhausted() -> ! {
    panic::resume_unwind(Box::new(Exhausted))
}

/// A coefficient too large to represent also ends the attempt.
pub fn fits<T>(checked: Option<T>) -> T {
    checked.unwrap_or_else(|| {
        if std::env::var_os("PD").is_some() {
            panic!()
        }
        exhausted()
    })
}
