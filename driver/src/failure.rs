//! The ways in which our back end does not finish a crate, and what each means for the build.

use crate::invocation::Invocation;
use crate::record::Record;
use anyhow::{Result, bail};
use polyrustc_cache::Digest;
use serde::{Deserialize, Serialize};
use std::fs::File;

#[derive(Debug, Serialize, Deserialize)]
pub enum Failure {
    /// The build must stop.
    BadSetting(String),
    /// The crate is of a kind that is left to rustc.
    Declined(String),
    /// The toolchain's LLVM is of no use to us.
    NoLlvm(String),
    /// A crash, or a fault of the machine.
    Broken(String),
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Broken(format!("{error:#}"))
    }
}

impl Failure {
    /// Fails if the build must stop. Otherwise rustc is to finish the crate, and this tells whether that may be cached.
    pub fn note_in(self, record: &mut Record, invocation: &Invocation) -> Result<bool> {
        match self {
            Self::BadSetting(message) => bail!(message),
            Self::Declined(reason) => record.passed_through = Some(reason),
            Self::NoLlvm(reason) => {
                warn_once(invocation, &reason);
                record.passed_through = Some(reason);
            }
            Self::Broken(cause) => record.fallback = Some(cause),
        }
        Ok(record.fallback.is_none())
    }
}

/// Once for each output folder and reason. It bypasses the cache's recording, which would repeat it on every hit.
fn warn_once(invocation: &Invocation, reason: &str) {
    let marker = invocation.out_dir().join(format!(".poly-warned-{:.16}", Digest::of(reason).to_string()));
    if File::create_new(marker).is_ok() {
        eprintln!("warning: polyrustc is only caching, not optimizing: {reason}; see `cargo poly doctor`");
    }
}
