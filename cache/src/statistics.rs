//! What the cache did, in total and crate by crate.

use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Tells one build's events from another's: the process group, which cargo shares with all that it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuildId(i32);

impl BuildId {
    pub(crate) fn current() -> Self {
        // SAFETY: the call has no arguments and cannot fail.
        Self(unsafe { libc::getpgrp() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// A whole run of the compiler.
    Invocation,
    /// Its back end.
    Bitcode,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub level: Level,
    /// What was built, for people.
    pub subject: String,
    pub outcome: Outcome,
}

/// The reasons are shown and stored, so they name inputs and never quote their values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Hit {
        saved: Duration,
    },
    Miss {
        reason: String,
    },
    Uncacheable {
        reason: String,
    },
    /// A hit was compiled again and compared. `difference` names what did not match.
    Audited {
        difference: Option<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    pub invocation: Counts,
    pub bitcode: Counts,
    pub remote: RemoteCounts,
    pub entries: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub hits: u64,
    pub misses: u64,
    pub uncacheable: u64,
    pub audited: u64,
    pub audit_failures: u64,
    pub seconds_saved: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RemoteCounts {
    pub downloads: u64,
    pub uploads: u64,
    pub pending_uploads: u64,
    pub errors: u64,
    pub last_error: Option<String>,
}

impl Statistics {
    pub(crate) fn count(&mut self, event: &Event) {
        let counts = match event.level {
            Level::Invocation => &mut self.invocation,
            Level::Bitcode => &mut self.bitcode,
        };
        match &event.outcome {
            Outcome::Hit { saved } => {
                counts.hits += 1;
                counts.seconds_saved += saved.as_secs_f64();
            }
            Outcome::Miss { .. } => counts.misses += 1,
            Outcome::Uncacheable { .. } => counts.uncacheable += 1,
            Outcome::Audited { difference } => {
                counts.audited += 1;
                counts.audit_failures += u64::from(difference.is_some());
            }
        }
    }
}
