//! Joins the generated functions to the crate's module, out of reach of rustc's pipeline.

use super::llvm;
use crate::transform::Error;
use inkwell::module::{Linkage, Module};

/// Runs `pipeline` on `module` alone, then links `kernels` in.
pub fn link_after<'ctx>(
    module: &Module<'ctx>,
    kernels: Module<'ctx>,
    pipeline: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    module.verify().map_err(llvm::internal)?;
    let mut final_linkages = Vec::new();
    for global in llvm::globals(&kernels) {
        let name = llvm::name(global);
        match (global.is_declaration(), llvm::global(module, &name)) {
            // A linker drops a shared library that only weak references need.
            (true, _) if name.starts_with("GOMP_") || name.starts_with("omp_") => global.set_linkage(Linkage::External),
            // The pipeline does not see this use, and must neither drop the definition nor change its signature.
            (true, Some(used)) if !used.is_declaration() => {
                final_linkages.push((name, used.get_linkage()));
                used.set_linkage(Linkage::External);
            }
            (false, Some(declared)) if declared.is_declaration() => final_linkages.push((name, Linkage::Internal)),
            _ => {}
        }
    }

    pipeline()?;

    llvm::link(module, kernels)?;
    for (name, linkage) in final_linkages {
        if let Some(global) = llvm::global(module, &name).filter(|global| !global.is_declaration()) {
            global.set_linkage(linkage);
        }
    }
    llvm::run_passes(module, "globaldce,name-anon-globals", None)?;
    module.verify().map_err(llvm::internal)
}
