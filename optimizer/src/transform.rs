//! Finds a module's nests, and puts a call to generated code in front of each one that gains from it.

use crate::llvm::{self, Unit, Value};
use crate::model::Type;
use crate::nest::{self, Request, Stop};
use crate::prepare::{self, Copies, Flow};
use crate::refusal::{Reason, Refusal};
use crate::report::{Location, NestReport, Outcome};
use crate::settings::{Cleanup, Settings};
use crate::structure::{self, Site};
use crate::{emit, target};
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap};

/// The string attribute of every generated function.
pub const MARK: &str = "polyrustc";

const DEFAULT_CLEANUP: &str = "function(sroa,instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>,\
    loop-mssa(loop-rotate,licm),gvn,dse,instcombine<no-verify-fixpoint>,simplifycfg)";

pub struct Transformed<'ctx> {
    /// The generated functions, already cleaned up. `module` only declares them, so that rustc's pipeline can run on it
    /// alone. They are then linked in and made internal.
    pub kernels: Option<Module<'ctx>>,
    pub nests: Vec<NestReport>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A bad pass list or schedule file. The build stops with this message.
    #[error("{0}")]
    Setting(String),
    /// Our bug. The module may be damaged, and the crate must be built without our passes.
    #[error("internal error: {0}")]
    Internal(String),
}

/// Puts a guarded call in front of each nest that gains from it. Other functions stay exactly as they are.
pub fn transform<'ctx>(
    module: &Module<'ctx>,
    machine: &TargetMachine,
    settings: &Settings,
) -> Result<Transformed<'ctx>, Error> {
    let kernels = module.get_context().create_module("polyrustc");
    kernels.set_triple(&module.get_triple());
    kernels.set_data_layout(&module.get_data_layout());
    let mut pass = Pass {
        settings,
        kernels: Unit::of(&kernels),
        reports: Vec::new(),
        ordinals: HashMap::new(),
        generated: Vec::new(),
    };

    let selection = prepare::select(Unit::of(module));
    let mut changed = Vec::new();
    if !selection.candidates.is_empty() {
        let copies = Copies::new(module, &selection);
        copies.canonicalize(settings.position, machine).map_err(Error::Internal)?;
        for (_, copy) in &copies.functions {
            changed.extend(pass.function(copies.unit(), *copy)?.then_some(*copy));
        }
        copies.put_back(&changed);
    }
    for (function, depth, location, refusal) in selection.hopeless {
        let report = pass.report(function, depth, location);
        pass.reports.push(NestReport { outcome: refusal.into(), ..report });
    }
    if changed.is_empty() {
        return Ok(Transformed { kernels: None, nests: pass.reports });
    }

    kernels.verify().map_err(|message| Error::Internal(message.to_string()))?;
    pass.export_generated("generated.ll");
    let passes = match &settings.cleanup {
        Cleanup::Default => DEFAULT_CLEANUP,
        Cleanup::None => "verify",
        Cleanup::Full => "default<O3>",
        Cleanup::Passes(list) => list,
    };
    llvm::run_passes(&kernels, passes, machine).map_err(Error::Setting)?;
    pass.export_generated("cleaned.ll");
    Ok(Transformed { nests: pass.reports, kernels: Some(kernels) })
}

struct Pass<'a> {
    settings: &'a Settings,
    kernels: Unit,
    reports: Vec<NestReport>,
    /// How many nests have been named after each function. The instances of a generic one share a name.
    ordinals: HashMap<String, usize>,
    /// The report of each optimized nest, and the symbol that its functions' names start with.
    generated: Vec<(usize, String)>,
}

impl Pass<'_> {
    /// Returns whether the function was changed.
    fn function(&mut self, unit: Unit, function: Value) -> Result<bool, Error> {
        let flow = Flow::of(function);
        let is_nest = |id: &usize| flow.depth(*id) >= 2 && !flow.doomed[flow.loops[*id].header];
        let mut pending = flow.children(None).into_iter().filter(is_nest).rev().collect_vec();
        let mut optimized = Vec::new();
        while let Some(outermost) = pending.pop() {
            let mut report = self.report(function, flow.depth(outermost), flow.location(outermost));
            if self.settings.export {
                report.exports.insert("canonical.ll".to_owned(), function.print());
            }
            let inner_nests = flow.children(Some(outermost)).into_iter().filter(is_nest).rev();
            match self.nest(unit, function, &flow, outermost, &mut report) {
                Ok(found) => {
                    // A `Vec` that has to grow for the whole nest mostly has room for one more row.
                    pending.extend(inner_nests.filter(|_| found.has_rare_path));
                    optimized.push(found);
                }
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Refused(refusal)) => {
                    // A nest that is affine only in part is optimized in part.
                    if !matches!(refusal.reason, Reason::NoGain | Reason::Skipped) {
                        pending.extend(inner_nests);
                    }
                    report.outcome = refusal.into();
                }
            }
            self.reports.push(report);
        }
        // Inner nests first, while the values that they take from outer ones are still the same.
        for Outlined { site, nest, entry, ty, counter, .. } in optimized.iter().rev() {
            emit::install(unit, site, &nest.model, (entry, *ty), &nest.worthwhile, counter.as_deref());
        }
        optimized
            .iter()
            .flat_map(|outlined| &outlined.site.markers)
            .unique()
            .for_each(|marker| marker.erase_instruction());
        Ok(!optimized.is_empty())
    }

    fn nest(
        &mut self,
        unit: Unit,
        function: Value,
        flow: &Flow,
        outermost: usize,
        report: &mut NestReport,
    ) -> Result<Outlined, Stop> {
        if self.settings.skips(&report.function) {
            return Err(Refusal::from(Reason::Skipped).into());
        }
        let attribute = |name| function.string_attribute(name).unwrap_or_default();
        let targets = target::targets(&attribute("target-cpu"), &attribute("target-features"));
        let (tree, site) = structure::read(unit, flow, outermost)?;
        let nest = nest::optimize(&Request { tree: &tree, targets: &targets, settings: self.settings }, report)?;

        let parameters =
            tree.inputs.iter().map(|input| input.ty).chain([Type::Pointer]).map(|ty| unit.ty(ty)).collect_vec();
        let (entry, ty) = (format!("polyrustc.{}.nest", report.name), unit.ty(Type::BOOL).returned_by(&parameters));
        let version = |nest::Version { target, program, worthwhile }: &nest::Version| {
            let name = format!("{entry}.{}", target.level.name());
            (
                target.clone(),
                emit::kernel(self.kernels, &name, (ty, function), &nest.model, target, program, worthwhile),
            )
        };
        emit::entry(self.kernels, &entry, (ty, function), &nest.versions.iter().map(version).collect_vec());
        let counter = self.settings.count.then(|| format!("polyrustc.{}.count", report.name));
        counter.iter().for_each(|symbol| emit::counter(self.kernels, symbol, &report.name, function));
        self.generated.push((self.reports.len(), entry.clone()));
        let has_rare_path = tree.checks.iter().any(|check| matches!(check.otherwise, structure::Exit::Obstacle(_)));
        Ok(Outlined { site, nest, entry, ty, counter, has_rare_path })
    }

    fn report(&mut self, function: Value, depth: usize, location: Option<Location>) -> NestReport {
        const LONGEST: usize = 160;
        let path = function.path();
        let plain =
            path.replace("::", ".").replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "_");
        let stem = plain[plain.len().saturating_sub(LONGEST)..].trim_start_matches('.').to_owned();
        let ordinal = self.ordinals.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1);
        let outcome = Outcome::from(Refusal::from(Reason::NoGain));
        NestReport {
            name: format!("{stem}-{ordinal}"),
            function: path,
            location,
            depth,
            outcome,
            exports: BTreeMap::new(),
        }
    }

    fn export_generated(&mut self, stage: &str) {
        for (report, symbol) in self.generated.iter().filter(|_| self.settings.export) {
            let functions = self.kernels.functions().into_iter().filter(|function| function.name().starts_with(symbol));
            self.reports[*report].exports.insert(stage.to_owned(), functions.map(Value::print).join("\n"));
        }
    }
}

/// A nest whose functions have been generated, and whose call has yet to be placed.
struct Outlined {
    site: Site,
    nest: nest::Optimized,
    entry: String,
    ty: llvm::Ty,
    counter: Option<String>,
    has_rare_path: bool,
}
