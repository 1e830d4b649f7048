//! The speed-up over rustc of several builds of one program, case by case.

use super::Bench;
use super::build::Build;
use super::polly::Polly;
use super::race::{Contender, geometric_mean};
use crate::progress;
use crate::table::{Table, duration, ratio};
use anyhow::Result;

#[derive(Clone, Copy)]
pub enum Peer {
    Polly,
    /// Polly on a copy of the source without bounds checks.
    PollyUnchecked,
    Portable,
}

#[derive(Default)]
pub struct Standings {
    /// Of the builds after the baseline.
    pub labels: Vec<String>,
    pub cases: Vec<Standing>,
    notes: Vec<String>,
}

pub struct Standing {
    pub name: String,
    pub baseline_seconds: f64,
    pub speedups: Vec<f64>,
}

impl Bench {
    /// polyrustc comes first among the labels.
    pub(super) fn standings(&self, program: &str, peers: &[Peer]) -> Result<Standings> {
        let mut contenders = vec![self.build(Build::Baseline, program)?];
        if self.cases(&contenders[0])?.is_empty() {
            return Ok(Standings::default());
        }
        contenders.push(self.build(Build::Native, program)?);
        let mut pollys = Vec::new();
        for peer in peers {
            match peer {
                Peer::Portable => contenders.push(self.build(Build::Portable, program)?),
                Peer::Polly if self.with_polly => pollys.push(Polly::on_same_source(self, program)?),
                Peer::PollyUnchecked if self.with_polly => pollys.push(Polly::on_unchecked_source(self, program)?),
                Peer::Polly | Peer::PollyUnchecked => {}
            }
        }
        let mut standings = self.compare(program, |case| {
            let chosen = pollys.iter().map(|polly| polly.best_for(case));
            contenders.iter().cloned().map(Ok).chain(chosen).collect()
        })?;
        standings.notes.extend(pollys.iter().map(Polly::note));
        Ok(standings)
    }

    /// `contenders` gives the builds for a case, the baseline first.
    pub(super) fn compare(
        &self,
        program: &str,
        contenders: impl Fn(&str) -> Result<Vec<Contender>>,
    ) -> Result<Standings> {
        let cases = self.cases(&self.built(Build::Baseline, program))?;
        let (bar, mut standings) = (progress::bar(format!("Timing {program}"), cases.len()), Standings::default());
        for case in bar.wrap_iter(cases.iter().map(|case| self.sized(case))) {
            bar.set_message(case.clone());
            let contenders = contenders(&case)?;
            let times = self.race(&contenders, &case)?;
            let speedups = times[1..].iter().map(|seconds| times[0] / seconds).collect();
            standings.labels = contenders[1..].iter().map(|contender| contender.label.clone()).collect();
            standings.cases.push(Standing { name: case, baseline_seconds: times[0], speedups });
        }
        Ok(standings)
    }
}

impl Standings {
    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        self.cases.iter().map(move |case| case.speedups[column])
    }

    pub fn means(&self) -> Vec<f64> {
        (0..self.labels.len()).map(|column| geometric_mean(self.column(column))).collect()
    }

    pub fn table(&self, name: &str) -> Table {
        let mut table = Table::new(name, ["Case", "rustc"].into_iter().chain(self.labels.iter().map(String::as_str)));
        let cells =
            |first: String, speedups: &[f64]| [vec![first], speedups.iter().copied().map(ratio).collect()].concat();
        for case in &self.cases {
            table.row(&case.name, cells(duration(case.baseline_seconds), &case.speedups));
        }
        if self.cases.len() > 1 {
            table.row("**Geometric mean**", cells(String::new(), &self.means()));
        }
        table.notes.clone_from(&self.notes);
        table
    }
}
