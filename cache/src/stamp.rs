//! Telling from a file's metadata that its bytes have not changed.

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

/// One state of one file. It includes the inode's change time, which no program can set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub(crate) file: (u64, u64),
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            file: (metadata.dev(), metadata.ino()),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Whether the file was last changed before `moment`, so that any change since gives another stamp.
    pub fn predates(&self, moment: Moment) -> bool {
        match self.changed {
            // A file system that keeps whole seconds may round by two.
            (seconds, 0) => seconds + 2 < moment.0,
            changed => changed < (moment.0, moment.1),
        }
    }

    /// True of a folder that was renamed since `moment`, and not of one that gained a file.
    pub fn changed_without_write_since(&self, moment: Moment) -> bool {
        !self.predates(moment) && Self { changed: self.modified, ..*self }.predates(moment)
    }
}

/// A reading of the clock that dates files, which lags the exact one by up to a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(i64, i64);

impl Moment {
    pub fn now() -> Self {
        Self::read(ClockId::RealtimeCoarse)
    }

    /// Waits, for milliseconds, until every file written so far predates the result.
    pub fn after_earlier_writes() -> Self {
        let exact = Self::read(ClockId::Realtime);
        // Bounded, in case the clock is set back meanwhile.
        for _ in 0..50 {
            if Self::now() > exact {
                break;
            }
            std::thread::sleep(Duration::from_micros(500));
        }
        Self::now()
    }

    fn read(clock: ClockId) -> Self {
        let time = clock_gettime(clock);
        Self(time.tv_sec, time.tv_nsec)
    }
}
