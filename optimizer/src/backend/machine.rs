//! The target machine and the global options that rustc would use.

use super::job::{CodeModel, Compile, Level, Options, Relocation};
use crate::llvm::{self, Unit, Value};
use crate::transform::Error;
use inkwell::OptimizationLevel;
use inkwell::module::Module;
use inkwell::targets::{self, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};

pub fn initialize(options: &Options) {
    Target::initialize_x86(&InitializationConfig { disassembler: false, ..InitializationConfig::default() });
    // The C API has no setter for any of these. The user's come last, and so win.
    let mut arguments =
        vec!["-trap-unreachable", "-no-trap-after-noreturn", "-mergefunc-use-aliases", "-generate-arange-section"];
    // The bitcode is of this very LLVM. Looking for older debug info would verify the whole module.
    arguments.push("-disable-auto-upgrade-debug-info");
    if !options.vectorize_loops {
        arguments.push("-vectorize-loops=false");
    }
    if !options.vectorize_slp {
        arguments.push("-vectorize-slp=false");
    }
    arguments.extend(options.llvm_arguments.iter().map(String::as_str));
    llvm::set_options(&arguments);
}

/// Enough to make a target machine on any thread.
pub struct Description<'job> {
    triple: String,
    cpu: String,
    features: String,
    options: &'job Options,
}

impl<'job> Description<'job> {
    /// rustc writes the crate's CPU and features on every function, and `#[target_feature]` only adds to them.
    pub fn of(module: &Module, job: &'job Compile) -> Self {
        let unit = Unit::of(module);
        let functions = match &job.own_functions {
            Some(own) => own.iter().filter_map(|name| unit.function(name)).collect(),
            None => unit.functions(),
        };
        let described = |function: Value| {
            let features = function.string_attribute("target-features").unwrap_or_default();
            Some((function.string_attribute("target-cpu")?, features))
        };
        let defined = functions.into_iter().filter(|function| !function.is_declaration());
        let plainest = defined.filter_map(described).min_by_key(|(_, features)| features.len());
        let (cpu, features) = plainest.unwrap_or_else(|| ("x86-64".into(), String::new()));
        Self {
            triple: module.get_triple().as_str().to_string_lossy().into_owned(),
            cpu,
            features,
            options: &job.options,
        }
    }

    pub fn create(&self) -> Result<TargetMachine, Error> {
        let level = match self.options.level {
            Level::O2 => OptimizationLevel::Default,
            Level::O3 => OptimizationLevel::Aggressive,
        };
        let relocation = match self.options.relocation {
            Relocation::Pic => RelocMode::PIC,
            Relocation::Static => RelocMode::Static,
            Relocation::DynamicNoPic => RelocMode::DynamicNoPic,
        };
        let code_model = match self.options.code_model {
            CodeModel::Small => targets::CodeModel::Small,
            CodeModel::Kernel => targets::CodeModel::Kernel,
            CodeModel::Medium => targets::CodeModel::Medium,
            CodeModel::Large => targets::CodeModel::Large,
        };
        let triple = TargetTriple::create(&self.triple);
        let target = Target::from_triple(&triple).map_err(Error::internal)?;
        let machine = target.create_target_machine(&triple, &self.cpu, &self.features, level, relocation, code_model);
        machine.ok_or_else(|| Error::internal(format!("LLVM has no machine for {}", self.triple)))
    }
}
