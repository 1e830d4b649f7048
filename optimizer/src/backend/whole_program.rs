//! Under LTO the module also holds the dependencies, whose nests were handled when they were compiled.

use super::llvm::{self, Value};
use crate::transform::MARK;
use inkwell::module::{Linkage, Module};
use std::collections::HashSet;

/// Runs `work` while the functions outside `own` look imported: open to inlining, closed to change.
pub fn with_only<T>(module: &Module, own: &[String], work: impl FnOnce() -> T) -> T {
    // A generic function has the same path in every crate, and so would the functions generated for its instances.
    for generated in llvm::globals(module).into_iter().filter(|global| llvm::is_local(*global)) {
        if let Some(rest) = llvm::name(generated).strip_prefix(MARK) {
            generated.set_name(&format!("{MARK}-dependency{rest}"));
        }
    }
    let own: HashSet<_> = own.iter().collect();
    // An alias or a comdat is valid only with a real definition.
    let aliased: HashSet<_> = llvm::aliases(module).into_iter().map(|(_, aliasee)| aliasee).collect();
    let mut foreign = Vec::new();
    for function in module.get_functions() {
        let (global, name) = (function.as_global_value(), llvm::name(function.as_global_value()));
        let is_pinned = global.get_comdat().is_some() || aliased.contains(&Value::of(function));
        if !global.is_declaration() && !own.contains(&name) && !is_pinned {
            foreign.push((name, global.get_linkage()));
            global.set_linkage(Linkage::AvailableExternally);
        }
    }
    let result = work();
    for (name, linkage) in foreign {
        if let Some(function) = module.get_function(&name) {
            function.set_linkage(linkage);
        }
    }
    result
}
