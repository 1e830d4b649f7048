//! Works through the nests of one source function, in all its generic instances. Sees no LLVM.
//!
//! What happens to a nest depends on its family alone, so families can be given to any thread in any order.

use crate::isl;
use crate::nest::{self, Optimized, Request, Stop};
use crate::refusal::{Reason, Refusal};
use crate::report::{Location, NestReport, Outcome};
use crate::settings::Settings;
use crate::structure::Tree;
use crate::target::Target;
use crate::transform::Error;
use std::sync::Arc;

/// Operations on sets, about half a second's worth, after which a family's further instances are left alone.
const INSTANCE_BUDGET: u64 = 4_000;

pub struct Family {
    /// What the names of its nests start with.
    pub stem: String,
    pub instances: Vec<Instance>,
}

pub struct Instance {
    pub path: String,
    pub targets: Vec<Target>,
    pub nests: Vec<Candidate>,
}

pub struct Candidate {
    /// Its tree and the number of its site, unless it was refused before that.
    pub read: Result<(Tree, usize), Refusal>,
    pub depth: usize,
    pub location: Option<Location>,
    /// The function's text, when it is to be exported.
    pub canonical: Option<String>,
    pub inner: Vec<Candidate>,
}

pub struct Verdict {
    pub report: NestReport,
    /// With the number of its site. Equal nests share one.
    pub optimized: Option<(Arc<Optimized>, usize)>,
}

type Attempt = Result<(Arc<Optimized>, Outcome), Refusal>;

struct Progress<'a> {
    family: &'a Family,
    settings: &'a Settings,
    verdicts: Vec<Verdict>,
    known: Vec<(&'a Tree, &'a [Target], Attempt)>,
    may_start: bool,
}

/// The name that a function's nests are given, which is also usable as a file's.
pub fn stem(path: &str) -> String {
    const LONGEST: usize = 160;
    let plain = path.replace("::", ".").replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "_");
    plain[plain.len().saturating_sub(LONGEST)..].trim_start_matches('.').to_owned()
}

pub fn optimize(family: &Family, settings: &Settings) -> Result<Vec<Verdict>, Error> {
    isl::forget();
    let mut progress = Progress { family, settings, verdicts: Vec::new(), known: Vec::new(), may_start: true };
    for instance in &family.instances {
        progress.may_start = isl::questions() < INSTANCE_BUDGET;
        instance.nests.iter().try_for_each(|candidate| progress.nest(instance, candidate))?;
    }
    Ok(progress.verdicts)
}

impl<'a> Progress<'a> {
    fn nest(&mut self, instance: &'a Instance, candidate: &'a Candidate) -> Result<(), Error> {
        let mut report = NestReport {
            name: format!("{}-{}", self.family.stem, self.verdicts.len() + 1),
            function: instance.path.clone(),
            location: candidate.location.clone(),
            depth: candidate.depth,
            outcome: Refusal::from(Reason::NoGain).into(),
            exports: candidate.canonical.iter().map(|text| ("canonical.ll".to_owned(), text.clone())).collect(),
        };
        let attempt = match &candidate.read {
            _ if self.settings.skips(&instance.path) => Err(Reason::Skipped.into()),
            Ok((tree, _)) => self.attempt(tree, &instance.targets, &mut report)?,
            Err(refusal) => Err(refusal.clone()),
        };
        let read = candidate.read.as_ref().ok();
        let tries_inner = match &attempt {
            // A `Vec` that has to grow for the whole nest mostly has room for one more row.
            Ok(_) => read.is_some_and(|(tree, _)| tree.has_rare_path()),
            // A nest that is affine only in part is optimized in part.
            Err(refusal) => !matches!(refusal.reason, Reason::NoGain | Reason::Skipped | Reason::Instances),
        };
        let (optimized, outcome) =
            attempt.map_or_else(|refusal| (None, refusal.into()), |(nest, how)| (Some(nest), how));
        let optimized = optimized.zip(read.map(|(_, site)| *site));
        self.verdicts.push(Verdict { report: NestReport { outcome, ..report }, optimized });
        candidate.inner.iter().filter(|_| tries_inner).try_for_each(|inner| self.nest(instance, inner))
    }

    fn attempt(&mut self, tree: &'a Tree, targets: &'a [Target], report: &mut NestReport) -> Result<Attempt, Error> {
        let request = Request { tree, targets, settings: self.settings };
        let is_singled_out = self.settings.export || request.edited_schedule(&report.name).is_some();
        let same = self.known.iter().find(|known| (known.0, known.1) == (tree, targets));
        match same {
            _ if is_singled_out => {}
            Some((.., attempt)) => return Ok(attempt.clone()),
            None if !self.may_start => return Ok(Err(Reason::Instances.into())),
            None => {}
        }
        let attempt = match nest::optimize(&request, report) {
            Ok(nest) => Ok((Arc::new(nest), report.outcome.clone())),
            Err(Stop::Refused(refusal)) => Err(refusal),
            Err(Stop::Failed(error)) => return Err(error),
        };
        self.known.extend((!is_singled_out).then(|| (tree, targets, attempt.clone())));
        Ok(attempt)
    }
}
