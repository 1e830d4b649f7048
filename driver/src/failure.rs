//! The ways in which our back end does not finish a crate, and what each means for the build.

use crate::compilation::Finished;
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
    /// Fails if the build must stop. Otherwise notes the cause, and has rustc finish the crate.
    pub fn recover(
        self,
        record: &mut Record,
        invocation: &Invocation,
        run_rustc: impl FnOnce() -> Result<Finished>,
    ) -> Result<Finished> {
        match &self {
            Self::BadSetting(message) => bail!("{message}"),
            Self::Declined(reason) | Self::NoLlvm(reason) => record.passed_through = Some(reason.clone()),
            Self::Broken(cause) => record.fallback = Some(cause.clone()),
        }
        let finished = run_rustc()?;
        if let Self::NoLlvm(reason) = &self {
            warn_once(invocation, reason);
        }
        Ok(Finished { cacheable: finished.cacheable && record.fallback.is_none(), ..finished })
    }
}

/// Once for each output folder and reason. It bypasses the cache's recording, which would repeat it on every hit.
fn warn_once(invocation: &Invocation, reason: &str) {
    let marker = invocation.out_dir().join(format!(".poly-warned-{:.16}", Digest::of(reason).to_string()));
    if File::create_new(marker).is_ok() {
        eprintln!("warning: polyrustc is only caching, not optimizing: {reason}; see `cargo poly doctor`");
    }
}
