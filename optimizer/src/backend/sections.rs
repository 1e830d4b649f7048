//! Gives every function and variable a section of its own, so that the linker can drop the unused ones.
//! The C API cannot switch on LLVM's own way of doing so.

use super::job::{CodeModel, Options, Relocation};
use super::llvm::{self, Kind, Value};
use inkwell::comdat::ComdatSelectionKind;
use inkwell::module::{Linkage, Module};

pub fn separate(module: &Module, options: &Options) {
    for (index, global) in llvm::globals(module).into_iter().enumerate() {
        let is_placed = global.get_section().is_some_and(|name| !name.is_empty()) || global.get_comdat().is_some();
        let is_special = matches!(global.get_linkage(), Linkage::Appending | Linkage::Common);
        if global.is_declaration() || is_placed || is_special {
            continue;
        }
        let is_literal = global.get_linkage() == Linkage::Private
            && matches!(Value::of(global).kind(), Kind::Variable(variable) if variable.is_constant());
        // A comdat for each of these would double the object's size. Other code models choose sections by size.
        if is_literal && options.code_model == CodeModel::Small {
            let is_relocated =
                options.relocation != Relocation::Static && Value::of(global).operands().any(has_address);
            global.set_section(Some(&format!("{}.{index}", if is_relocated { ".data.rel.ro" } else { ".rodata" })));
            continue;
        }
        if global.get_linkage() == Linkage::Private {
            // A comdat needs a symbol to be named after.
            global.set_linkage(Linkage::Internal);
        }
        if global.get_name().is_empty() {
            global.set_name(&format!("unnamed.{index}"));
        }
        let comdat = module.get_or_insert_comdat(&llvm::name(global));
        comdat.set_selection_kind(ComdatSelectionKind::NoDuplicates);
        global.set_comdat(comdat);
    }
}

fn has_address(constant: Value) -> bool {
    match constant.kind() {
        Kind::Function(_) | Kind::Variable(_) | Kind::Alias => true,
        Kind::Constant | Kind::Other => constant.operands().any(has_address),
    }
}
