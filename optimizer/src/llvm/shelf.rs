//! Function bodies, set aside. That takes far less time than deleting them, and changes no list of uses.

use super::{Block, Unit, Value, api};
use inkwell::module::Module;
use std::collections::HashMap;
use std::mem::ManuallyDrop;

pub struct Shelf(HashMap<Value, Vec<Block>>);

impl Shelf {
    /// Leaves the chosen functions empty.
    pub fn of(module: &Module, is_chosen: impl Fn(Value) -> bool) -> Shelf {
        // Some passes walk a symbol's uses, and expect each to be in a function of a module.
        let elsewhere = ManuallyDrop::new(module.get_context().create_module("shelf"));
        let holder = Unit::of(&elsewhere).define("shelf", Unit::of(module).void().returned_by(&[]));
        let chosen = Unit::of(module).functions().into_iter().filter(|one| !one.is_declaration() && is_chosen(*one));
        let bodies = chosen.map(|function| (function, function.blocks()));
        Shelf(bodies.inspect(|(_, blocks)| blocks.iter().for_each(|block| block.move_to_end_of(holder))).collect())
    }

    pub fn has(&self, function: Value) -> bool {
        self.0.contains_key(&function)
    }

    pub fn put_back(&self, function: Value) {
        self.0.get(&function).into_iter().flatten().for_each(|block| block.move_to_end_of(function));
    }
}

impl Block {
    pub(super) fn move_to_end_of(self, function: Value) {
        api!(LLVMRemoveBasicBlockFromParent(self.0));
        api!(LLVMAppendExistingBasicBlock(function.0, self.0));
    }
}
