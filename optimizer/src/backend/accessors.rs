//! Small functions that lack `#[inline]`, copied out for the nests of other crates to look into.

use super::llvm::{self, Kind, Value};
use crate::transform::Error;
use inkwell::GlobalVisibility;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::{Linkage, Module};
use inkwell::values::{FunctionValue, GlobalValue, UnnamedAddress};
use std::collections::HashSet;

/// The most unoptimized instructions and constants in an accessor, with all that is private to it.
const LARGEST: usize = 400;

/// A module that defines the accessors alone, from one that was parsed lazily.
pub fn export(module: &Module) -> Result<Option<Vec<u8>>, Error> {
    let accessors: Vec<_> = module.get_functions().filter(|function| is_accessor(*function)).collect();
    if accessors.is_empty() {
        return Ok(None);
    }
    let kept: HashSet<_> = accessors.iter().copied().map(Value::of).collect();
    for global in llvm::globals(module) {
        llvm::remove_comdat(global);
        if global.get_linkage() == Linkage::Appending {
            llvm::delete_unused(global);
        } else if !global.is_declaration() && !llvm::is_local(global) && !kept.contains(&Value::of(global)) {
            global.set_linkage(Linkage::AvailableExternally);
        }
    }
    forget(module)?;
    module.set_inline_assembly("");
    module.strip_debug_info();
    module.verify().map_err(llvm::internal)?;
    Ok(Some(module.write_bitcode_to_memory().as_slice().to_vec()))
}

/// Adds the bodies of the accessors that `module` calls, as `available_externally` definitions.
pub fn import<'ctx>(module: &Module<'ctx>, accessors: Module<'ctx>) -> Result<(), Error> {
    for function in accessors.get_functions().map(FunctionValue::as_global_value) {
        if !function.is_declaration() && !llvm::is_local(function) {
            function.set_linkage(Linkage::AvailableExternally);
        }
    }
    llvm::link(module, accessors)
}

/// Turns imported bodies back into declarations, and drops what only they used.
pub fn forget(module: &Module) -> Result<(), Error> {
    llvm::run_passes(module, "elim-avail-extern,globaldce", None)
}

fn is_accessor(function: FunctionValue) -> bool {
    let has = |name| function.get_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id(name));
    let global = function.as_global_value();
    !global.is_declaration()
        && global.get_linkage() == Linkage::External
        && is_visible(global)
        && ["noinline", "cold", "naked"].into_iter().all(|name| has(name).is_none())
        && Copy::default().admits_body(function)
}

fn is_visible(global: GlobalValue) -> bool {
    global.get_visibility() != GlobalVisibility::Hidden
}

/// Walks what a copy of a function would take along. The copy must be small and behave as the original does.
#[derive(Default)]
struct Copy<'ctx> {
    seen: HashSet<Value<'ctx>>,
    size: usize,
}

impl<'ctx> Copy<'ctx> {
    fn admits_body(&mut self, function: FunctionValue<'ctx>) -> bool {
        llvm::read_body(function);
        llvm::instructions(function).all(|instruction| {
            let callee = instruction.callee();
            let admits_callee = match callee.map(Value::kind) {
                Some(Kind::Function(callee)) => self.admits_callee(callee),
                Some(_) => false,
                None => true,
            };
            let mut operands = instruction.operands().filter(|operand| Some(*operand) != callee);
            admits_callee && self.grow() && operands.all(|operand| self.admits_operand(operand))
        })
    }

    fn admits_callee(&mut self, callee: FunctionValue<'ctx>) -> bool {
        if llvm::is_local(callee.as_global_value()) {
            !self.seen.insert(Value::of(callee)) || self.admits_body(callee)
        } else {
            is_visible(callee.as_global_value())
        }
    }

    fn admits_operand(&mut self, operand: Value<'ctx>) -> bool {
        match operand.kind() {
            Kind::Other => true,
            // A private function's copy has another address.
            Kind::Function(function) => {
                !llvm::is_local(function.as_global_value()) && is_visible(function.as_global_value())
            }
            Kind::Alias => false,
            Kind::Variable(variable) if variable.is_thread_local() => false,
            Kind::Variable(variable) if !llvm::is_local(variable) => is_visible(variable),
            // A private static is one object, which a copy would split in two.
            Kind::Variable(variable)
                if !variable.is_constant() || variable.get_unnamed_address() != UnnamedAddress::Global =>
            {
                false
            }
            Kind::Variable(_) | Kind::Constant => {
                !self.seen.insert(operand) || (self.grow() && operand.operands().all(|part| self.admits_operand(part)))
            }
        }
    }

    fn grow(&mut self) -> bool {
        self.size += 1;
        self.size <= LARGEST
    }
}
