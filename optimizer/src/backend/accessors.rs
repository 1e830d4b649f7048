//! Small functions that lack `#[inline]`, copied out for the nests of other crates to look into.

use crate::llvm::{self, Failure, Linkage, Unit, Value};
use inkwell::module::Module;
use std::collections::HashSet;

/// The most unoptimized instructions and constants in an accessor, with all that is private to it.
const LARGEST: usize = 400;

/// A module that defines the accessors alone, from one that was parsed lazily.
pub fn export(module: &Module) -> Result<Option<Vec<u8>>, Failure> {
    let unit = Unit::of(module);
    let accessors: HashSet<_> = unit.functions().into_iter().filter(|function| is_accessor(*function)).collect();
    if accessors.is_empty() {
        return Ok(None);
    }
    for object in unit.objects() {
        object.remove_comdat();
        if object.linkage() == Linkage::LLVMAppendingLinkage {
            object.delete_variable();
        } else if !object.is_declaration() && !object.is_local() && !accessors.contains(&object) {
            object.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
        }
    }
    forget(module)?;
    module.set_inline_assembly("");
    module.strip_debug_info();
    llvm::verify(module)?;
    Ok(Some(module.write_bitcode_to_memory().as_slice().to_vec()))
}

/// Turns imported bodies back into declarations, and drops what only they used.
pub fn forget(module: &Module) -> Result<(), Failure> {
    llvm::run_passes(module, "elim-avail-extern,globaldce", None)
}

fn is_accessor(function: Value) -> bool {
    !function.is_declaration()
        && function.linkage() == Linkage::LLVMExternalLinkage
        && !function.is_hidden()
        && !["noinline", "cold", "naked"].into_iter().any(|name| function.has(name))
        && Copy::default().admits_body(function)
}

/// Walks what a copy of a function would take along. The copy must be small and behave as the original does.
#[derive(Default)]
struct Copy {
    seen: HashSet<Value>,
    size: usize,
}

impl Copy {
    fn admits_body(&mut self, function: Value) -> bool {
        function.read_body();
        function.instructions().all(|instruction| {
            let called = instruction.called();
            let mut operands = instruction.operands().into_iter().filter(|operand| Some(*operand) != called);
            called.is_none_or(|callee| callee.is_function() && self.admits_callee(callee))
                && self.grow()
                && operands.all(|operand| self.admits_operand(operand))
        })
    }

    fn admits_callee(&mut self, callee: Value) -> bool {
        if callee.is_local() { !self.seen.insert(callee) || self.admits_body(callee) } else { !callee.is_hidden() }
    }

    fn admits_operand(&mut self, operand: Value) -> bool {
        if operand.is_symbol() {
            if !(operand.is_function() || operand.is_variable()) || operand.is_thread_local() {
                return false;
            }
            if !operand.is_local() {
                return !operand.is_hidden();
            }
            // The copy of a private function or static would have another address.
            if !operand.is_literal() {
                return false;
            }
        }
        !operand.is_constant()
            || !self.seen.insert(operand)
            || (self.grow() && operand.operands().into_iter().all(|part| self.admits_operand(part)))
    }

    fn grow(&mut self) -> bool {
        self.size += 1;
        self.size <= LARGEST
    }
}
