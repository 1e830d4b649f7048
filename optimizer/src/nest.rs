//! The stages that one nest goes through, in order. None of them sees LLVM.

use crate::lower::{self, Program};
use crate::model::{self, Dependence, Frame, Model, Type};
use crate::refusal::{Reason, Refusal};
use crate::report::{NestReport, Outcome};
use crate::schedule::{self, Original, Schedule, Threshold};
use crate::settings::{Expand, Float, Optimize, Settings};
use crate::structure::Tree;
use crate::target::Target;
use crate::timing::timed;
use crate::transform::Error;
use crate::{budget, exchange, lift};
use std::collections::BTreeSet;

// In isl's operations, of which about five million take a second.
const LIFT_BUDGET: u64 = 1_200_000;
const DEPENDENCE_BUDGET: u64 = 3_000_000;
const SEARCH_BUDGET: u64 = 4_000_000;
const CHECK_BUDGET: u64 = 6_000_000;
const LOWER_BUDGET: u64 = 10_000_000;

pub struct Request<'a> {
    pub tree: &'a Tree,
    /// Best first.
    pub targets: &'a [Target],
    pub settings: &'a Settings,
}

impl Request<'_> {
    /// The name and the text of the user's file for a nest.
    pub fn edited_schedule(&self, nest: &str) -> Option<(&String, &String)> {
        self.settings.schedules.get_key_value(&format!("{nest}.jscop"))
    }
}

pub struct Optimized {
    pub inputs: Vec<Type>,
    pub escaping: BTreeSet<usize>,
    pub frame: Frame,
    pub versions: Vec<Version>,
    /// The size test for the caller.
    pub worthwhile: Threshold,
}

pub struct Version {
    pub target: Target,
    pub program: Program,
    pub worthwhile: Threshold,
}

pub enum Stop {
    Refused(Refusal),
    Failed(Error),
}

impl<T: Into<Refusal>> From<T> for Stop {
    fn from(refusal: T) -> Stop {
        Stop::Refused(refusal.into())
    }
}

/// A model with its own dependences, so that the two cannot get out of step.
struct Analysed {
    model: Model,
    dependences: Vec<Dependence>,
}

pub fn optimize(request: &Request, report: &mut NestReport) -> Result<Optimized, Stop> {
    let Request { tree, targets, settings } = *request;
    let best_target = targets.first().ok_or(Reason::Unsupported("a target without vector registers"))?;
    let name = report.name.clone();
    let edited = request.edited_schedule(&name);

    // The C library copies and fills rows as fast as we could.
    if tree.only_moves_rows() && settings.optimize != Optimize::Force && edited.is_none() {
        return Err(Reason::NoGain.into());
    }
    let mut lifted = stage(&name, "lift", LIFT_BUDGET, || lift::lift(tree))??;
    lifted.frame.fast_floats = settings.float == Float::Fast;
    let mut nest = analyse(&name, lifted)?;
    if nest.model.statements.is_empty() {
        return Err(Reason::NoGain.into());
    }
    if settings.export {
        let exported = stage(&name, "export", CHECK_BUDGET, || exchange::export(&name, &nest.model, &nest.dependences));
        report.exports.extend(exported.unwrap_or_default());
    }
    let mut steps = Vec::new();
    let mut imposed = None;
    if let Some((file, text)) = edited {
        let in_file = |problem: String| Stop::Failed(Error::Setting(format!("{file}: {problem}")));
        let (model, plan) =
            stage(&name, "import", CHECK_BUDGET, || exchange::import(text, &name, &nest.model, &nest.dependences))?
                .map_err(in_file)?;
        (nest, imposed) = (analyse(&name, model)?, plan);
        steps.push(format!("followed `{file}`"));
    }

    let written = nest;
    let choose = |nest: &Analysed, target: &Target| match &imposed {
        Some(order) => {
            stage(&name, "schedule", SEARCH_BUDGET, || schedule::impose(&nest.model, &nest.dependences, target, order))
        }
        None => stage(&name, "schedule", SEARCH_BUDGET, || {
            let original = Original::new(&written.model, &written.dependences, target);
            schedule::choose(&nest.model, &nest.dependences, &original, target, settings)
        }),
    };
    let (mut schedules, mut expanded) = (vec![choose(&written, best_target)?], None);
    if imposed.is_none()
        && let Ok(Some((wider, arrays))) = expand(&name, &written, settings)
        && let Ok(schedule) = choose(&wider, best_target)
        && (settings.expand == Expand::Maximal || schedule.cycles < 0.9 * schedules[0].cycles)
    {
        (expanded, schedules) = (Some(wider), vec![schedule]);
        steps.extend(arrays.iter().map(|array| format!("expanded `{array}`")));
    }
    for target in &targets[1..] {
        schedules.push(choose(expanded.as_ref().unwrap_or(&written), target)?);
    }

    let (Analysed { model, dependences }, mut versions) = (expanded.unwrap_or(written), Vec::new());
    for (target, Schedule { plan, worthwhile, .. }) in targets.iter().zip(schedules) {
        let always = settings.optimize == Optimize::Force || edited.is_some();
        let Some(worthwhile) = (if always { Some(Threshold::default()) } else { worthwhile }) else { continue };
        let wrong = |problem| Stop::Failed(Error::Internal(format!("the schedule of {name} breaks {problem}")));
        stage(&name, "check", CHECK_BUDGET, || schedule::check(&model, &dependences, &plan))?.map_err(wrong)?;
        let program = stage(&name, "lower", LOWER_BUDGET, || lower::lower(&model, &plan, target.level))?;
        if versions.is_empty() {
            steps.extend(schedule::steps(&model, &plan));
            report.outcome = Outcome::Optimized {
                steps: Vec::new(),
                guard: model.describe_guard(),
                structure: schedule::structure(&model, &plan),
            };
        }
        steps.push(format!(
            "compiled for {}{}",
            target.level.name(),
            if target.dispatched { ", chosen at run time" } else { "" }
        ));
        versions.push(Version { target: target.clone(), program, worthwhile });
    }
    if let Outcome::Optimized { steps: reported, .. } = &mut report.outcome {
        *reported = steps;
    }
    let worthwhile = versions.first().ok_or(Reason::NoGain)?.worthwhile.clone();
    let inputs = tree.inputs.iter().map(|input| input.ty).collect();
    Ok(Optimized { inputs, escaping: model.escaping_inputs(), frame: model.frame, versions, worthwhile })
}

fn analyse(name: &str, model: Model) -> Result<Analysed, Refusal> {
    Ok(Analysed { dependences: stage(name, "dependences", DEPENDENCE_BUDGET, || model.dependences())?, model })
}

fn expand(name: &str, nest: &Analysed, settings: &Settings) -> Result<Option<(Analysed, Vec<String>)>, Refusal> {
    if settings.expand == Expand::Off {
        return Ok(None);
    }
    let expanded = stage(name, "expand", DEPENDENCE_BUDGET, || model::expansions(&nest.model, &nest.dependences))?;
    expanded.map(|(model, arrays)| Ok((analyse(name, model)?, arrays))).transpose()
}

fn stage<T>(nest: &str, name: &str, operations: u64, work: impl FnOnce() -> T) -> Result<T, Refusal> {
    timed(format_args!("{nest}: {name}"), || budget::within(operations, work)).map_err(|_| Reason::Budget.into())
}
