//! A function that hands its whole job to another of the same signature.

use super::value::attribute_kind;
use super::{Block, Builder, Linkage, Opcode, Unit, Value, api};
use llvm_sys::prelude::LLVMAttributeRef;
use llvm_sys::{LLVMAttributeFunctionIndex as FUNCTION, LLVMTypeKind};

impl Value {
    /// Whether its arguments are all that another function needs to do the same.
    pub fn can_pass_on_arguments(self) -> bool {
        const RUST_OR_C: u32 = 0;
        api!(LLVMIsFunctionVarArg(self.value_type().0)) == 0 && api!(LLVMGetFunctionCallConv(self.0)) == RUST_OR_C
    }

    /// The attributes of the result and of each argument, with their places.
    fn signature_attributes(self) -> Vec<(u32, LLVMAttributeRef)> {
        let places = 0..=self.parameters().len() as u32;
        places.flat_map(|place| self.attributes_at(place).into_iter().map(move |one| (place, one))).collect()
    }

    fn attributes_at(self, place: u32) -> Vec<LLVMAttributeRef> {
        let mut attributes = vec![std::ptr::null_mut(); api!(LLVMGetAttributeCountAtIndex(self.0, place)) as usize];
        api!(LLVMGetAttributesAtIndex(self.0, place, attributes.as_mut_ptr()));
        attributes
    }

    /// An internal function with the same signature and attributes, which is never inlined. It has no body yet.
    pub fn sibling(self, ending: &str) -> Value {
        let sibling = self.unit().define(&format!("{}.{ending}", self.name()), self.value_type());
        let own = self.attributes_at(FUNCTION).into_iter().map(|one| (FUNCTION, one));
        own.chain(self.signature_attributes())
            .for_each(|(place, one)| api!(LLVMAddAttributeAtIndex(sibling.0, place, one)));
        api!(LLVMRemoveEnumAttributeAtIndex(sibling.0, FUNCTION, attribute_kind("alwaysinline")));
        sibling.add_attribute("noinline");
        sibling.set_linkage(Linkage::LLVMInternalLinkage);
        sibling
    }
}

impl Builder {
    /// Starts a block before the function's first, and moves the frame's slots there.
    pub fn in_new_entry(unit: Unit, function: Value) -> Builder {
        let old = function.blocks()[0];
        let builder =
            Builder::at_end(unit, Block(api!(LLVMInsertBasicBlockInContext(unit.context(), old.0, c"".as_ptr()))));
        let is_slot = |one: &Value| one.is(Opcode::LLVMAlloca) && one.operand(0).is_constant();
        for slot in old.instructions().into_iter().filter(is_slot) {
            api!(LLVMInstructionRemoveFromParent(slot.0));
            builder.adopt(slot);
        }
        builder.locate_at_start_of(function);
        builder
    }

    /// Calls a sibling with the function's own arguments, and returns what it returns.
    pub fn pass_on_arguments(&self, sibling: Value) {
        let result = self.call(sibling, &self.block().function().parameters());
        for (place, attribute) in sibling.signature_attributes() {
            api!(LLVMAddCallSiteAttribute(result.0, place, attribute));
        }
        self.ret(Some(result).filter(|_| api!(LLVMGetTypeKind(result.ty().0)) != LLVMTypeKind::LLVMVoidTypeKind));
    }
}
