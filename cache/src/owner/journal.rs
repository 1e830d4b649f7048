//! The statistics and the latest events.

use crate::entry::encode;
use crate::{BuildId, Event, Result, Statistics};

const EVENTS_KEPT: u64 = 10_000;
const STATISTICS: &str = "statistics";

pub(super) struct Journal {
    summary: sled::Tree,
    events: sled::Tree,
    statistics: Statistics,
    next: u64,
}

impl Journal {
    pub fn open(database: &sled::Db) -> Result<Self> {
        let (summary, events) = (database.open_tree("summary")?, database.open_tree("events")?);
        let statistics = summary.get(STATISTICS)?.and_then(|bytes| postcard::from_bytes(&bytes).ok());
        let latest = events.last()?.and_then(|(number, _)| number.as_ref().try_into().ok());
        let next = latest.map_or(0, |number| u64::from_be_bytes(number) + 1);
        Ok(Self { summary, events, statistics: statistics.unwrap_or_default(), next })
    }

    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    pub fn update(&mut self, change: impl FnOnce(&mut Statistics)) -> Result<()> {
        change(&mut self.statistics);
        self.summary.insert(STATISTICS, encode(&self.statistics))?;
        Ok(())
    }

    pub fn record(&mut self, build: BuildId, event: &Event) -> Result<()> {
        self.events.insert(self.next.to_be_bytes(), encode(&(build, event)))?;
        if let Some(oldest) = self.next.checked_sub(EVENTS_KEPT) {
            self.events.remove(oldest.to_be_bytes())?;
        }
        self.next += 1;
        self.update(|statistics| statistics.count(event))
    }

    pub fn events(&self) -> Result<Vec<(BuildId, Event)>> {
        self.events.iter().values().map(|event| Ok(postcard::from_bytes(&event?)?)).collect()
    }

    pub fn reset(&mut self) -> Result<()> {
        self.events.clear()?;
        self.update(|statistics| *statistics = Statistics::default())
    }
}
