//! Changing existing IR.

use super::types::c_string;
use super::value::attribute_kind;
use super::{Block, Linkage, Unit, Value, api};
use llvm_sys::LLVMAttributeFunctionIndex as FUNCTION;
use llvm_sys::debuginfo::{LLVMGetSubprogram, LLVMSetSubprogram};

impl Value {
    pub fn set_alignment(self, bytes: u32) {
        api!(LLVMSetAlignment(self.0, bytes));
    }

    pub fn rename(self, name: &str) {
        api!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    pub fn add_attribute(self, name: &str) {
        self.add_attribute_at(FUNCTION, name, 0);
    }

    /// Places count from 1 for arguments.
    pub fn add_attribute_at(self, place: u32, name: &str, value: u64) {
        let attribute = api!(LLVMCreateEnumAttribute(self.ty().context(), attribute_kind(name), value));
        match self.is_call() {
            true => api!(LLVMAddCallSiteAttribute(self.0, place, attribute)),
            false => api!(LLVMAddAttributeAtIndex(self.0, place, attribute)),
        }
    }

    pub fn add_string_attribute(self, name: &str, value: &str) {
        api!(LLVMAddTargetDependentFunctionAttr(self.0, c_string(name).as_ptr(), c_string(value).as_ptr()));
    }

    pub fn remove_metadata(self, kind: &str) {
        let kind = api!(LLVMGetMDKindIDInContext(self.ty().context(), kind.as_ptr().cast(), kind.len() as u32));
        api!(LLVMSetMetadata(self.0, kind, std::ptr::null_mut()));
    }

    pub fn replace_with(self, other: Value) {
        api!(LLVMReplaceAllUsesWith(self.0, other.0));
    }

    pub fn erase_instruction(self) {
        api!(LLVMInstructionEraseFromParent(self.0));
    }

    pub fn add_incoming(self, mut value: Value, mut from: Block) {
        api!(LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1));
    }

    /// Replaces a phi with one that has these values.
    pub fn set_incoming(self, unit: Unit, incoming: &[(Value, Block)]) {
        self.replace_with(super::Builder::before(unit, self).phi_of(incoming));
        self.erase_instruction();
    }

    /// Leaves a function without a body.
    pub fn clear_body(self) {
        let instructions: Vec<Value> = self.instructions().collect();
        for instruction in instructions.iter().filter(|instruction| !instruction.users().is_empty()) {
            instruction.replace_with(Value(api!(LLVMGetPoison(instruction.ty().0))));
        }
        // Blocks go whole: erasing a terminator would leave its debug records behind, for the next block at that address.
        for block in self.blocks() {
            let jump = block.terminator().0;
            (0..api!(LLVMGetNumSuccessors(jump))).for_each(|at| api!(LLVMSetSuccessor(jump, at, block.0)));
        }
        self.blocks().into_iter().for_each(|block| api!(LLVMDeleteBasicBlock(block.0)));
        api!(LLVMGlobalClearMetadata(self.0));
        api!(LLVMSetPersonalityFn(self.0, std::ptr::null_mut()));
    }

    /// Makes a function a plain declaration.
    pub fn undefine(self) {
        self.clear_body();
        self.set_linkage(Linkage::LLVMExternalLinkage);
        self.remove_comdat();
    }

    /// Replaces a function's body with that of `donor`, which has the same type and loses it.
    pub fn take_body(self, donor: Value) {
        // SAFETY: both are live functions, and a subprogram belongs to one at a time.
        let subprogram = unsafe { LLVMGetSubprogram(donor.0) };
        self.clear_body();
        donor.blocks().into_iter().for_each(|block| block.move_to_end_of(self));
        donor.parameters().into_iter().zip(self.parameters()).for_each(|(old, new)| old.replace_with(new));
        if api!(LLVMHasPersonalityFn(donor.0)) != 0 {
            api!(LLVMSetPersonalityFn(self.0, api!(LLVMGetPersonalityFn(donor.0))));
        }
        donor.clear_body();
        // SAFETY: as above.
        unsafe { LLVMSetSubprogram(self.0, subprogram) };
    }
}

impl Block {
    /// Makes the block's branches to `old` go to `new`. Phis are the caller's to mend.
    pub fn redirect(self, old: Block, new: Block) {
        for (at, _) in self.successors().into_iter().enumerate().filter(|(_, successor)| *successor == old) {
            api!(LLVMSetSuccessor(self.terminator().0, at as u32, new.0));
        }
    }
}
