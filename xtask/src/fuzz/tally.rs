//! How much of a campaign really tested the optimizer.

use super::generate::Form;
use super::nest::Nest;
use super::trial::Verdict;
use crate::records::{Coverage, Outcome};
use std::collections::BTreeMap;
use std::fmt::Write;

#[derive(Default)]
pub struct Tally {
    pub failed: usize,
    all: Share,
    ran_fast: usize,
    runs: usize,
    panics: usize,
    fast_runs: u64,
    slow_runs: u64,
    coverage: Coverage,
    /// How often each kind of transformation was made, by the first word of its description.
    steps: BTreeMap<String, usize>,
    forms: BTreeMap<Form, Share>,
}

#[derive(Default)]
struct Share {
    nests: usize,
    transformed: usize,
}

impl Share {
    fn add(&mut self, transformed: bool) {
        self.nests += 1;
        self.transformed += usize::from(transformed);
    }

    fn percent(&self) -> usize {
        100 * self.transformed / self.nests.max(1)
    }
}

impl Tally {
    pub fn add(&mut self, nest: &Nest, verdict: &Verdict) {
        let Ok(agreement) = verdict else {
            self.failed += 1;
            return self.all.add(false);
        };
        let before = self.coverage.optimized;
        self.coverage.add(&agreement.reports);
        let transformed = self.coverage.optimized > before;
        self.all.add(transformed);
        nest.forms.iter().for_each(|form| self.forms.entry(*form).or_default().add(transformed));
        self.ran_fast += usize::from(transformed && agreement.fast > 0);
        self.runs += agreement.runs;
        self.panics += agreement.panics;
        self.fast_runs += agreement.fast;
        self.slow_runs += agreement.slow;
        for report in &agreement.reports {
            let Outcome::Optimized { steps } = &report.outcome else { continue };
            for verb in steps.iter().filter_map(|step| step.split(' ').next()) {
                *self.steps.entry(verb.to_owned()).or_default() += 1;
            }
        }
    }

    pub fn reaches(&self, percent: usize) -> bool {
        self.all.percent() >= percent && 100 * self.ran_fast >= percent * self.all.transformed
    }

    pub fn headline(&self) -> String {
        let Self { all, ran_fast, failed, .. } = self;
        let Share { nests, transformed } = all;
        format!(
            "{nests} nests, {transformed} transformed ({}%), {ran_fast} ran on a fast path, {failed} failed",
            all.percent()
        )
    }

    pub fn report(&self, by_form: bool) -> String {
        let Self { runs, panics, fast_runs, slow_runs, .. } = self;
        let steps: Vec<_> = self.steps.iter().map(|(verb, times)| format!("{verb} {times}")).collect();
        let mut text = format!(
            "{}\n{runs} runs, {panics} of which panicked; guards held {fast_runs} times and failed {slow_runs} times\n\
             steps: {}\nrefusals: {}\n",
            self.headline(),
            steps.join(", "),
            self.coverage.commonest_refusals(12),
        );
        let mut forms: Vec<_> = self.forms.iter().filter(|_| by_form).collect();
        forms.sort_by_key(|(_, share)| share.percent());
        for (form, share) in forms {
            _ = writeln!(text, "{:>20} {:3}% of {}", format!("{form:?}"), share.percent(), share.nests);
        }
        text
    }
}
