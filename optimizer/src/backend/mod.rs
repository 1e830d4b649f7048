//! Stands in for rustc's back end: unoptimized bitcode in, object out, with the loop optimizer in between.

mod accessors;
mod emit;
mod forks;
mod heap;
pub mod job;
mod kernels;
mod machine;
mod partition;
mod positions;
mod sections;
mod whole_program;

use crate::llvm::{self, Unit, Value};
use crate::settings::{Cleanup, Optimize};
use crate::timing::timed;
use crate::transform::{Error, Transformed, transform};
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use job::{Compile, Job, Level, Output, Product};
use jobserver::Client;
use std::mem::ManuallyDrop;

pub use crate::llvm::version as llvm_version;

/// For each thread that runs LLVM or isl, which both recurse as deep as their input is nested.
pub const STACK_SIZE: usize = 256 << 20;

/// Runs one job. LLVM's options are global and its memory is left to the system, so a process runs one job only.
pub fn run(job: &Job, bitcode: &[u8], imports: &[Vec<u8>], jobs: &Client) -> Result<Product, Error> {
    let context = ManuallyDrop::new(Context::create());
    match job {
        Job::ExportAccessors => {
            let module = ManuallyDrop::new(llvm::parse_lazily(&context, bitcode)?);
            let files = accessors::export(&module)?.into_iter().collect();
            Ok(Product { files, ..Product::default() })
        }
        Job::RemovePositions => {
            let module = ManuallyDrop::new(llvm::parse(&context, bitcode)?);
            Ok(Product { files: positions::remove(&module).into_iter().collect(), ..Product::default() })
        }
        Job::Compile(job) => compile(&context, job, bitcode, imports, jobs),
    }
}

fn compile(
    context: &Context,
    job: &Compile,
    bitcode: &[u8],
    imports: &[Vec<u8>],
    jobs: &Client,
) -> Result<Product, Error> {
    let options = &job.options;
    let heap = heap::prepare(bitcode.len(), jobs);
    machine::initialize(options);
    if !options.keep_names {
        llvm::discard_names(context);
    }
    let mut module = timed("parse", || llvm::parse(context, bitcode))?;
    let machine = machine::Description::of(&module, job).create()?;

    let Transformed { kernels, nests, has_imports } = optimize_nests(context, &module, imports, &machine, job, jobs)?;
    if options.output == Output::Nothing {
        return Ok(Product { nests, ..Product::default() });
    }
    match &kernels {
        _ if !has_imports => {}
        Some(_) => accessors::forget(&module)?,
        // Importing reorders functions and changes their attributes. Starting again leaves no trace of it.
        None => module = timed("parse", || llvm::parse(context, bitcode))?,
    }
    if options.strip_debug_info {
        for module in kernels.iter().chain([&module]) {
            module.strip_debug_info();
        }
    }

    let stage = if options.output == Output::Bitcode { "thinlto-pre-link" } else { "default" };
    let pipeline = format!("{stage}<O{}>", if options.level == Level::O3 { 3 } else { 2 });
    let run_pipeline = || timed(&pipeline, || llvm::run_pipeline(&module, &pipeline, &machine));
    match kernels {
        Some(kernels) => kernels::link_after(&module, kernels, run_pipeline)?,
        None => run_pipeline()?,
    }

    // No thread may run beside a fork.
    drop(heap);
    let has_hidden_inputs = assembly_reads_files(Unit::of(&module));
    let files = timed("emit", || emit::emit(&module, &machine, options, jobs))?;
    std::mem::forget(module);
    Ok(Product { files, nests, has_hidden_inputs })
}

fn optimize_nests<'ctx>(
    context: &'ctx Context,
    module: &Module<'ctx>,
    imports: &[Vec<u8>],
    machine: &TargetMachine,
    job: &Compile,
    jobs: &Client,
) -> Result<Transformed<'ctx>, Error> {
    if job.settings.optimize == Optimize::Off {
        return Ok(Transformed::default());
    }
    if let Cleanup::Passes(list) = &job.settings.cleanup {
        check_pass_list(context, machine, list)?;
    }
    let offers = imports.iter().map(|bitcode| llvm::parse(context, bitcode)).collect::<Result<_, _>>()?;
    let run = || timed("transform", || transform(module, offers, machine, &job.settings, jobs));
    match &job.own_functions {
        Some(own) => whole_program::with_only(Unit::of(module), own, run),
        None => run(),
    }
}

fn assembly_reads_files(unit: Unit) -> bool {
    let instructions = unit.functions().into_iter().flat_map(Value::instructions);
    let mut texts = instructions.filter_map(Value::assembly).chain([unit.assembly()]);
    texts.any(|text| [".incbin", ".include"].iter().any(|directive| text.to_lowercase().contains(directive)))
}

/// A mistyped list is an error in every crate, whether or not it has a nest to clean up.
fn check_pass_list(context: &Context, machine: &TargetMachine, list: &str) -> Result<(), Error> {
    llvm::run_passes(&context.create_module(""), list, Some(machine)).map_err(|cause| {
        Error::Setting(format!(
            "invalid value `{list}` for `cleanup` (POLY_CLEANUP): {cause}; \
             expected `default`, `none`, `full` or an LLVM pass list such as `instcombine,simplifycfg`"
        ))
    })
}
