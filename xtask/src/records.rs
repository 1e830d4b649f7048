//! What the wrapper says it did to each crate: the part of its `POLY_LOG` lines that the tasks read.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

pub const LOG_VARIABLE: &str = "POLY_LOG";

#[derive(Deserialize)]
pub struct Record {
    pub name: String,
    pub passed_through: Option<String>,
    pub fallback: Option<String>,
    pub nests: Vec<Nest>,
}

#[derive(Clone, Deserialize)]
pub struct Nest {
    pub name: String,
    pub outcome: Outcome,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "result")]
pub enum Outcome {
    Optimized { steps: Vec<String> },
    Refused { kind: String, reason: String },
}

pub fn read(log: &Path) -> Result<Vec<Record>> {
    let text = std::fs::read_to_string(log).with_context(|| format!("cannot read {}", log.display()))?;
    text.lines().map(|line| serde_json::from_str(line).context("cannot understand the wrapper's log")).collect()
}

/// How many nests were optimized, and why the others were not.
#[derive(Default)]
pub struct Coverage {
    pub seen: usize,
    pub optimized: usize,
    refusals: BTreeMap<String, usize>,
}

impl Coverage {
    /// Of all the crates in a log. Fails if one of them fell back.
    pub fn without_fallback(log: &Path) -> Result<Self> {
        let mut coverage = Self::default();
        for record in read(log)? {
            if let Some(cause) = record.fallback {
                bail!("`{}` fell back to plain code: {cause}", record.name);
            }
            coverage.add(&record.nests);
        }
        Ok(coverage)
    }

    pub fn add<'a>(&mut self, nests: impl IntoIterator<Item = &'a Nest>) {
        for nest in nests {
            self.seen += 1;
            match &nest.outcome {
                Outcome::Optimized { .. } => self.optimized += 1,
                Outcome::Refused { kind, .. } => *self.refusals.entry(kind.clone()).or_default() += 1,
            }
        }
    }

    pub fn commonest_refusals(&self, count: usize) -> String {
        let mut refusals: Vec<_> = self.refusals.iter().collect();
        refusals.sort_by_key(|(_, times)| std::cmp::Reverse(**times));
        refusals.iter().take(count).map(|(kind, times)| format!("{kind} {times}")).collect::<Vec<_>>().join(", ")
    }
}
