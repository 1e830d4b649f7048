//! rustc marks inline assembly, `black_box` included, with its offset among all the source files that it has loaded.
//! An edit anywhere moves the marks, though they serve only diagnostics.

use crate::llvm::{self, Unit, Value};
use inkwell::module::Module;

/// The module's bitcode without the marks, if it had any.
pub fn remove(module: &Module) -> Option<Vec<u8>> {
    let instructions = Unit::of(module).functions().into_iter().flat_map(Value::instructions);
    let marked: Vec<_> = instructions.filter(|call| call.assembly().is_some()).collect();
    marked.iter().for_each(|call| call.remove_metadata("srcloc"));
    // The order of uses can change the object, so it must show in the bitcode.
    llvm::set_options(&["-preserve-bc-uselistorder"]);
    (!marked.is_empty()).then(|| module.write_bitcode_to_memory().as_slice().to_vec())
}
