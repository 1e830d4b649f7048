//! Builds of one program take turns on one case, so that a drift in the machine's speed hits them all.

use super::Bench;
use crate::command::Run;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

#[derive(Clone)]
pub struct Contender {
    pub label: String,
    pub binary: PathBuf,
    /// Whether it must give the same bits as the first contender.
    pub exact: bool,
}

#[derive(Serialize)]
pub struct Timing {
    binary: PathBuf,
    case: String,
    contender: String,
    seconds: f64,
}

pub struct Sample {
    pub seconds: f64,
    hash: String,
}

/// How long a program repeats a case before it reports its best time.
const SAMPLE_SECONDS: f64 = 0.1;

/// No further round of a case starts after this.
const PATIENCE_SECONDS: f64 = 4.0;

impl Contender {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        // Left set, these two keep OpenBLAS from choosing the best kernel for the CPU.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE").env("OPENBLAS_NUM_THREADS", "1");
        command
    }

    pub fn sample(&self, case: &str, seconds: f64) -> Result<Sample> {
        Sample::parse(&self.command().arg(case).env("BENCH_SECONDS", seconds.to_string()).read()?)
    }
}

impl Sample {
    pub fn parse(line: &str) -> Result<Self> {
        let [_, seconds, hash] =
            line.split_whitespace().collect::<Vec<_>>().try_into().ok().context("no timing was printed")?;
        Ok(Self { seconds: seconds.parse()?, hash: hash.into() })
    }
}

/// One turn each. Lowers `best` wherever a contender beats it.
pub fn round(entries: &[(&Contender, &str)], seconds: f64, best: &mut [f64]) -> Result<()> {
    let mut expected = None;
    for (&(contender, case), best) in entries.iter().zip(best) {
        let Sample { seconds, hash } = contender.sample(case, seconds)?;
        let agrees = *expected.get_or_insert_with(|| hash.clone()) == hash;
        ensure!(
            agrees || !contender.exact,
            "WRONG RESULT: {} differs from {} on {case}",
            contender.label,
            entries[0].0.label
        );
        *best = best.min(seconds);
    }
    Ok(())
}

impl Bench {
    /// The selected cases of a program, without a size.
    pub(super) fn cases(&self, program: &Contender) -> Result<Vec<String>> {
        Ok(program
            .command()
            .arg("--list")
            .read()?
            .lines()
            .filter(|case| self.selects(case))
            .map(String::from)
            .collect())
    }

    pub(super) fn sized(&self, case: &str) -> String {
        self.size.map_or(case.into(), |size| format!("{case}@{size}"))
    }

    /// Each entry's best time.
    pub(super) fn race_entries(&self, entries: &[(&Contender, &str)]) -> Result<Vec<f64>> {
        let (mut best, start) = (vec![f64::INFINITY; entries.len()], Instant::now());
        for _ in (0..self.rounds).take_while(|_| start.elapsed().as_secs_f64() < PATIENCE_SECONDS) {
            round(entries, SAMPLE_SECONDS, &mut best)?;
        }
        self.note(entries, &best);
        Ok(best)
    }

    pub(super) fn race(&self, contenders: &[Contender], case: &str) -> Result<Vec<f64>> {
        self.race_entries(&contenders.iter().map(|contender| (contender, case)).collect::<Vec<_>>())
    }

    /// Keeps times for `results.json`.
    pub(super) fn note(&self, entries: &[(&Contender, &str)], times: &[f64]) {
        self.timings.borrow_mut().extend(entries.iter().zip(times).map(|(&(contender, case), &seconds)| Timing {
            binary: contender.binary.strip_prefix(&self.folder).unwrap_or(&contender.binary).into(),
            case: case.into(),
            contender: contender.label.clone(),
            seconds,
        }));
    }
}

pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> f64 {
    let logs: Vec<_> = ratios.into_iter().map(f64::ln).collect();
    (logs.iter().sum::<f64>() / logs.len() as f64).exp()
}
