//! rustc marks inline assembly, `black_box` included, with its offset among all the source files that it has loaded.
//! An edit anywhere moves the marks, though they serve only diagnostics.

use super::llvm::{self, Value};
use inkwell::module::Module;

/// The module's bitcode without the marks, if it had any.
pub fn remove(module: &Module) -> Option<Vec<u8>> {
    let mark = module.get_context().get_kind_id("srcloc");
    let instructions = module.get_functions().flat_map(llvm::instructions);
    let marked: Vec<_> = instructions.filter(|call| call.callee().and_then(Value::assembly).is_some()).collect();
    marked.iter().for_each(|call| call.remove_metadata(mark));
    // The order of uses can change the object, so it must show in the bitcode.
    llvm::set_options(&["-preserve-bc-uselistorder"]);
    (!marked.is_empty()).then(|| module.write_bitcode_to_memory().as_slice().to_vec())
}
