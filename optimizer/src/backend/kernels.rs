//! Joins the generated functions to the crate's module, out of reach of rustc's pipeline.

use crate::llvm::{self, Failure, Linkage, Unit};
use inkwell::module::Module;

/// Runs `pipeline` on `module` alone, then links `kernels` in.
pub fn link_after<'ctx>(
    module: &Module<'ctx>,
    kernels: Module<'ctx>,
    pipeline: impl FnOnce() -> Result<(), Failure>,
) -> Result<(), Failure> {
    llvm::verify(module)?;
    let (unit, mut final_linkages) = (Unit::of(module), Vec::new());
    for object in Unit::of(&kernels).objects() {
        let name = object.name();
        match (object.is_declaration(), unit.object(&name)) {
            // A linker drops a shared library that only weak references need.
            (true, _) if name.starts_with("GOMP_") || name.starts_with("omp_") => {
                object.set_linkage(Linkage::LLVMExternalLinkage);
            }
            // The pipeline does not see this use, and must neither drop the definition nor change its signature.
            (true, Some(used)) if !used.is_declaration() => {
                final_linkages.push((name, used.linkage()));
                used.set_linkage(Linkage::LLVMExternalLinkage);
            }
            (false, Some(declared)) if declared.is_declaration() => {
                final_linkages.push((name, Linkage::LLVMInternalLinkage));
            }
            _ => {}
        }
    }

    pipeline()?;

    llvm::link(module, kernels)?;
    for (name, linkage) in final_linkages {
        if let Some(object) = unit.object(&name).filter(|object| !object.is_declaration()) {
            object.set_linkage(linkage);
        }
    }
    llvm::run_passes(module, "globaldce,name-anon-globals", None)?;
    llvm::verify(module)
}
