//! Brings in the accessors of other crates, if a nest has use for one.

use super::select::{Selection, select};
use crate::llvm::{self, Failure, Linkage, Unit, Value};
use inkwell::module::Module;
use itertools::Itertools;

/// Also tells whether `module` now has the bodies of the `offers` that it calls, as `available_externally` definitions.
pub fn select_with_imports<'ctx>(
    module: &Module<'ctx>,
    offers: Vec<Module<'ctx>>,
) -> Result<(Selection, bool), Failure> {
    let unit = Unit::of(module);
    let selection = select(unit, &offers.iter().flat_map(accessors).collect_vec());
    if !selection.inlined.iter().any(|call| call.callee().is_some_and(Value::is_declaration)) {
        return Ok((selection, false));
    }
    // Each link walks the whole module that is linked into, so the crate's own takes part in only one.
    let all = module.get_context().create_module("accessors");
    for offer in offers {
        accessors(&offer).for_each(|function| function.set_linkage(Linkage::LLVMWeakODRLinkage));
        llvm::link(&all, offer)?;
    }
    accessors(&all).for_each(|function| function.set_linkage(Linkage::LLVMAvailableExternallyLinkage));
    llvm::link(module, all)?;
    Ok((select(unit, &[]), true))
}

fn accessors(offer: &Module) -> impl Iterator<Item = Value> + use<> {
    Unit::of(offer).functions().into_iter().filter(|function| !function.is_declaration() && !function.is_local())
}
