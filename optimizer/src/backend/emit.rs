//! An optimized module as the files that rustc would have made of it.

use super::job::{Options, Output};
use super::partition::Partition;
use super::{forks, sections};
use crate::llvm::{self, Shelf, Unit};
use crate::transform::Error;
use inkwell::module::Module;
use inkwell::targets::{FileType, TargetMachine};
use jobserver::Client;
use std::fmt::Write;

pub fn emit(module: &Module, machine: &TargetMachine, options: &Options, jobs: &Client) -> Result<Vec<Vec<u8>>, Error> {
    let embedded = match options.output {
        Output::Nothing => return Ok(Vec::new()),
        Output::Bitcode => return Ok(vec![bitcode_with_summary(module)?]),
        Output::ObjectWithBitcode => Some(bitcode_with_summary(&llvm::copy(module))?),
        Output::Object => None,
    };
    let finish = || {
        sections::separate(Unit::of(module), options);
        object(module, machine)
    };
    // rustc's LTO wants bitcode in each object of an rlib, so such a module stays whole.
    if let Some(bitcode) = embedded {
        embed(module, &bitcode);
        return Ok(vec![finish()?]);
    }
    let partition = Partition::of(module);
    if partition.parts == 1 {
        return Ok(vec![finish()?]);
    }
    let shelf = Shelf::of(module, |_| true);
    let part = |part| {
        partition.keep_only(Unit::of(module), &shelf, part);
        finish().map_err(|error| error.to_string())
    };
    forks::each(partition.parts, jobs, part).map_err(Error::internal)
}

fn object(module: &Module, machine: &TargetMachine) -> Result<Vec<u8>, Error> {
    let (object, complaint) =
        llvm::with_diagnostics(module, || machine.write_to_memory_buffer(module, FileType::Object));
    // These come from inline assembly. Only rustc can show them at their source, so a warning fails the job too.
    if let Some(complaint) = complaint {
        return Err(complaint.into());
    }
    Ok(object.map_err(Error::internal)?.as_slice().to_vec())
}

/// The C API's writer leaves out the summary that thin LTO needs. This pass writes it, into a variable of `module`.
fn bitcode_with_summary(module: &Module) -> Result<Vec<u8>, Error> {
    llvm::run_passes(module, "canonicalize-aliases,name-anon-globals,embed-bitcode<thinlto;emit-summary>", None)?;
    let embedded = Unit::of(module).object("llvm.embedded.object");
    embedded.and_then(|variable| variable.operand(0).bytes()).ok_or_else(|| Error::internal("LLVM embedded no bitcode"))
}

/// Assembly is the only way to a `.llvmbc` section with the flag that keeps it out of the final program.
fn embed(module: &Module, bitcode: &[u8]) {
    let mut assembly = String::from(".pushsection .llvmbc,\"e\"\n.ascii \"");
    for &byte in bitcode {
        if byte.is_ascii_alphanumeric() {
            assembly.push(byte.into());
        } else {
            write!(assembly, "\\{byte:03o}").expect("a string takes any text");
        }
    }
    Unit::of(module).append_assembly(&(assembly + "\"\n.popsection\n"));
}
