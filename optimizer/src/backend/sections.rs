//! Gives every function and variable a section of its own, so that the linker can drop the unused ones.
//! The C API cannot switch on LLVM's own way of doing so.

use super::job::{CodeModel, Options, Relocation};
use crate::llvm::{Linkage, Unit, Value};

pub fn separate(unit: Unit, options: &Options) {
    for (index, object) in unit.objects().into_iter().enumerate() {
        let is_special = matches!(
            object.linkage(),
            Linkage::LLVMAppendingLinkage | Linkage::LLVMCommonLinkage | Linkage::LLVMAvailableExternallyLinkage
        );
        if object.is_declaration() || object.has_section() || object.has_comdat() || is_special {
            continue;
        }
        let is_private = object.linkage() == Linkage::LLVMPrivateLinkage;
        // A comdat for each of these would double the object's size. Other code models choose sections by size.
        if is_private && object.is_constant_variable() && options.code_model == CodeModel::Small {
            let is_relocated = options.relocation != Relocation::Static && has_address(object.operand(0));
            object.set_section(&format!("{}.{index}", if is_relocated { ".data.rel.ro" } else { ".rodata" }));
            continue;
        }
        if is_private {
            // A comdat needs a symbol to be named after.
            object.set_linkage(Linkage::LLVMInternalLinkage);
        }
        if object.name().is_empty() {
            object.rename(&format!("unnamed.{index}"));
        }
        object.give_own_comdat();
    }
}

fn has_address(constant: Value) -> bool {
    constant.is_symbol() || constant.operands().into_iter().any(has_address)
}
