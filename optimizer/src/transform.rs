//! Finds a module's nests, and puts a call to generated code in front of each one that gains from it.

use crate::emit::SizeTest;
use crate::family::{self, Verdict};
use crate::llvm::{self, Unit, Value};
use crate::model::Type;
use crate::nest::{Optimized, Version};
use crate::prepare::{self, Copies};
use crate::report::NestReport;
use crate::settings::{Cleanup, Settings};
use crate::structure::Site;
use crate::survey::Survey;
use crate::timing::timed;
use crate::{emit, workers};
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use itertools::Itertools;
use jobserver::Client;
use std::collections::HashMap;
use std::sync::Arc;

/// The string attribute of every generated function.
pub const MARK: &str = "polyrustc";

const DEFAULT_CLEANUP: &str = "function(sroa,early-cse<memssa>,loop-mssa(licm))";

#[derive(Default)]
pub struct Transformed<'ctx> {
    /// The generated functions, already cleaned up. `module` only declares them, so that rustc's pipeline can run on it
    /// alone. They are then linked in and made internal.
    pub kernels: Option<Module<'ctx>>,
    pub nests: Vec<NestReport>,
    /// `module` has been given the bodies of other crates' accessors.
    pub has_imports: bool,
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

impl Error {
    pub(crate) fn internal(cause: impl ToString) -> Error {
        Error::Internal(cause.to_string())
    }
}

impl From<llvm::Failure> for Error {
    fn from(failure: llvm::Failure) -> Error {
        Error::internal(failure)
    }
}

/// Puts a guarded call in front of each nest that gains from it. Other functions stay exactly as they are.
pub fn transform<'ctx>(
    module: &Module<'ctx>,
    offers: Vec<Module<'ctx>>,
    machine: &TargetMachine,
    settings: &Settings,
    jobs: &Client,
) -> Result<Transformed<'ctx>, Error> {
    let (selection, has_imports) = timed("select", || prepare::select_with_imports(module, offers))?;
    let copies = (!selection.candidates.is_empty()).then(|| timed("copy", || Copies::new(module, &selection)));
    let mut survey = Survey::default();
    if let Some(copies) = &copies {
        timed("canonicalize", || copies.canonicalize(settings.position, machine))?;
        timed("read", || {
            copies.functions.iter().for_each(|(_, copy)| survey.read(copies.unit(), *copy, settings.export))
        });
    }
    selection.hopeless.into_iter().for_each(|nest| survey.note(nest));
    let verdicts =
        timed("nests", || workers::each(&survey.families, jobs, |family| family::optimize(family, settings)));
    let mut verdicts: Vec<Verdict> = verdicts.into_iter().flatten_ok().try_collect()?;

    let mut kernels = None;
    if let Some(copies) = copies.filter(|_| verdicts.iter().any(|verdict| verdict.optimized.is_some())) {
        let generated = kernels.insert(module.get_context().create_module("polyrustc"));
        generated.set_triple(&module.get_triple());
        generated.set_data_layout(&module.get_data_layout());
        timed("generate", || generate(copies, Unit::of(generated), &verdicts, &survey.sites, settings));
        llvm::verify(generated)?;
        export(Unit::of(generated), "generated.ll", &mut verdicts, settings);
        timed("cleanup", || clean_up(generated, machine, &settings.cleanup))?;
        export(Unit::of(generated), "cleaned.ll", &mut verdicts, settings);
    }
    Ok(Transformed { kernels, nests: verdicts.into_iter().map(|verdict| verdict.report).collect(), has_imports })
}

fn entry_name(report: &NestReport) -> String {
    format!("polyrustc.{}.nest", report.name)
}

/// Writes each optimized nest's functions into `kernels`, and its call into the user's module.
fn generate(copies: Copies, kernels: Unit, verdicts: &[Verdict], sites: &[Site], settings: &Settings) {
    let (unit, mut entries) = (copies.unit(), HashMap::new());
    let mut calls: HashMap<Value, Vec<_>> = HashMap::new();
    for Verdict { report, optimized } in verdicts {
        let Some((nest, site)) = optimized.as_ref().map(|(nest, site)| (nest, &sites[*site])) else { continue };
        let function = site.header.function();
        let entry =
            *entries.entry(Arc::as_ptr(nest)).or_insert_with(|| outline(kernels, &entry_name(report), nest, function));
        let counter = settings.count.then(|| format!("polyrustc.{}.count", report.name));
        counter.iter().for_each(|symbol| emit::counter(kernels, symbol, &report.name, function));
        let test = SizeTest { site, frame: &nest.frame, worthwhile: &nest.worthwhile, counter };
        calls.entry(function).or_default().push((test, declare(copies.home, entry, nest)));
    }
    let mut bodies = Vec::new();
    for (original, copy) in &copies.functions {
        let Some(calls) = calls.remove(copy) else { continue };
        let (tests, entries): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
        bodies.push((emit::divert(*original, unit, &tests), *copy));
        // Inner nests first, while the values that they take from outer ones are still the same.
        tests.iter().zip(entries).rev().for_each(|(test, entry)| emit::install(unit, test, entry.redeclare(unit)));
        tests.iter().flat_map(|test| &test.site.markers).unique().for_each(|marker| marker.erase_instruction());
    }
    copies.put_back(&bodies);
}

/// Returns the function that the user's code calls. All are compiled as `like` is.
fn outline(kernels: Unit, name: &str, nest: &Optimized, like: Value) -> Value {
    let parameters = nest.inputs.iter().chain([&Type::Pointer]).map(|ty| kernels.ty(*ty)).collect_vec();
    let ty = kernels.ty(Type::BOOL).returned_by(&parameters);
    let version = |Version { target, program, worthwhile }: &Version| {
        let name = format!("{name}.{}", target.level.name());
        (target.clone(), emit::kernel(kernels, &name, (ty, like), &nest.frame, target, program, worthwhile))
    };
    emit::entry(kernels, name, (ty, like), &nest.versions.iter().map(version).collect_vec())
}

/// What the user's module may know of an entry.
fn declare(unit: Unit, entry: Value, nest: &Optimized) -> Value {
    const ONLY_THE_ADDRESS: u64 = 0x33;
    let declared = entry.redeclare(unit);
    declared.add_attribute("nounwind");
    for (at, parameter) in declared.parameters().into_iter().enumerate() {
        if parameter.ty().scalar() == Some(Type::Pointer) && !nest.escaping.contains(&at) {
            declared.add_attribute_at(at as u32 + 1, "captures", ONLY_THE_ADDRESS);
        }
    }
    declared
}

fn clean_up(kernels: &Module, machine: &TargetMachine, cleanup: &Cleanup) -> Result<(), Error> {
    let passes = match cleanup {
        Cleanup::Default => DEFAULT_CLEANUP,
        Cleanup::None => "verify",
        Cleanup::Full => "default<O3>",
        Cleanup::Passes(list) => list,
    };
    llvm::run_passes(kernels, passes, Some(machine)).map_err(|failure| Error::Setting(failure.to_string()))
}

fn export(kernels: Unit, stage: &str, verdicts: &mut [Verdict], settings: &Settings) {
    for Verdict { report, .. } in verdicts.iter_mut().filter(|verdict| settings.export && verdict.optimized.is_some()) {
        let name = entry_name(report);
        let functions = kernels.functions().into_iter().filter(|function| function.name().starts_with(&name));
        report.exports.insert(stage.to_owned(), functions.map(Value::print).join("\n"));
    }
}
