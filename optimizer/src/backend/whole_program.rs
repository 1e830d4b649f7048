//! Under LTO the module also holds the dependencies, whose nests were handled when they were compiled.

use crate::llvm::{Linkage, Unit};
use crate::transform::MARK;
use std::collections::HashSet;

/// Runs `work` while the functions outside `own` look imported: open to inlining, closed to change.
pub fn with_only<T>(unit: Unit, own: &[String], work: impl FnOnce() -> T) -> T {
    // A generic function has the same path in every crate, and so would the functions generated for its instances.
    for generated in unit.objects().into_iter().filter(|object| object.is_local()) {
        if let Some(rest) = generated.name().strip_prefix(MARK) {
            generated.rename(&format!("{MARK}-dependency{rest}"));
        }
    }
    let own: HashSet<_> = own.iter().collect();
    // An alias or a comdat is valid only with a real definition.
    let aliased: HashSet<_> = unit.aliases().into_iter().map(|alias| alias.operand(0)).collect();
    let mut foreign = Vec::new();
    for function in unit.functions() {
        let is_pinned = function.has_comdat() || aliased.contains(&function);
        if !function.is_declaration() && !own.contains(&function.name()) && !is_pinned {
            foreign.push((function, function.linkage()));
            function.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
        }
    }
    let result = work();
    foreign.into_iter().for_each(|(function, linkage)| function.set_linkage(linkage));
    result
}
