//! Reading values, instructions, blocks and functions.

use super::{Linkage, Opcode, Ty, Unit, api, bytes, owned_text, text};
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMAttributeFunctionIndex};
use std::iter::successors;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(super) LLVMValueRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) LLVMBasicBlockRef);

/// A base, a constant number of bytes, and indices with their sizes.
pub type AddressParts = (Value, i128, Vec<(Value, i128)>);

impl Value {
    pub(super) fn new(raw: LLVMValueRef) -> Option<Value> {
        (!raw.is_null()).then_some(Value(raw))
    }

    pub fn ty(self) -> Ty {
        Ty(api!(LLVMTypeOf(self.0)))
    }

    pub fn name(self) -> String {
        text(|length| api!(LLVMGetValueName2(self.0, length)))
    }

    /// A function's Rust path.
    pub fn path(self) -> String {
        format!("{:#}", rustc_demangle::demangle(&self.name()))
    }

    pub fn print(self) -> String {
        owned_text(api!(LLVMPrintValueToString(self.0)))
    }

    pub fn opcode(self) -> Option<Opcode> {
        Value::new(api!(LLVMIsAInstruction(self.0))).map(|_| api!(LLVMGetInstructionOpcode(self.0)))
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn is_argument(self) -> bool {
        !api!(LLVMIsAArgument(self.0)).is_null()
    }

    /// Symbols are constants too.
    pub fn is_constant(self) -> bool {
        api!(LLVMIsConstant(self.0)) != 0
    }

    /// The contents of a constant array of bytes.
    pub fn bytes(self) -> Option<Vec<u8>> {
        Value::new(api!(LLVMIsAConstantDataArray(self.0)))
            .map(|_| bytes(|length| api!(LLVMGetAsString(self.0, length))))
    }

    pub fn is_undefined(self) -> bool {
        api!(LLVMIsUndef(self.0)) != 0
    }

    /// The bits of an integer, float or null constant of at most 64 bits.
    pub fn constant_bits(self) -> Option<u64> {
        let ty = self.ty().scalar().filter(|ty| ty.bits() <= 64)?;
        let as_int = match Value::new(api!(LLVMIsAConstantFP(self.0))) {
            Some(_) => api!(LLVMConstBitCast(self.0, api!(LLVMIntTypeInContext(self.ty().context(), ty.bits())))),
            None => self.0,
        };
        let null = !api!(LLVMIsAConstantPointerNull(self.0)).is_null();
        Value::new(api!(LLVMIsAConstantInt(as_int)))
            .map(|int| api!(LLVMConstIntGetZExtValue(int.0)))
            .or(null.then_some(0))
    }

    pub fn operand(self, at: usize) -> Value {
        Value(api!(LLVMGetOperand(self.0, at as u32)))
    }

    /// Those of an instruction or a constant. A variable has its initializer, and an alias what it stands for.
    pub fn operands(self) -> Vec<Value> {
        (0..api!(LLVMGetNumOperands(self.0)) as usize).map(|at| self.operand(at)).collect()
    }

    pub fn users(self) -> Vec<Value> {
        let present = |one: LLVMUseRef| (!one.is_null()).then_some(one);
        let uses = successors(present(api!(LLVMGetFirstUse(self.0))), |one| present(api!(LLVMGetNextUse(*one))));
        uses.map(|one| Value(api!(LLVMGetUser(one)))).collect()
    }

    /// Where an instruction stands.
    pub fn block(self) -> Option<Block> {
        self.opcode().map(|_| Block(api!(LLVMGetInstructionParent(self.0))))
    }

    pub fn incoming(self) -> Vec<(Value, Block)> {
        let pair = |at| (Value(api!(LLVMGetIncomingValue(self.0, at))), Block(api!(LLVMGetIncomingBlock(self.0, at))));
        (0..api!(LLVMCountIncoming(self.0))).map(pair).collect()
    }

    /// A phi's value for one of its block's predecessors.
    pub fn coming_from(self, predecessor: Block) -> Value {
        self.incoming().into_iter().find(|(_, from)| *from == predecessor).expect("a predecessor").0
    }

    pub fn is_call(self) -> bool {
        self.is(Opcode::LLVMCall) || self.is(Opcode::LLVMInvoke)
    }

    /// The function, pointer or inline assembly that an instruction calls.
    pub fn called(self) -> Option<Value> {
        let calls = matches!(self.opcode()?, Opcode::LLVMCall | Opcode::LLVMInvoke | Opcode::LLVMCallBr);
        calls.then(|| Value(api!(LLVMGetCalledValue(self.0))))
    }

    /// The function that a direct call calls.
    pub fn callee(self) -> Option<Value> {
        self.called().filter(|callee| callee.is_function())
    }

    /// The text of the `asm!` that an instruction runs.
    pub fn assembly(self) -> Option<String> {
        let code = Value::new(api!(LLVMIsAInlineAsm(self.called()?.0)))?;
        Some(text(|length| api!(LLVMGetInlineAsmAsmString(code.0, length))))
    }

    pub fn arguments(self) -> Vec<Value> {
        (0..api!(LLVMGetNumArgOperands(self.0)) as usize).map(|at| self.operand(at)).collect()
    }

    /// Whether a call is to `llvm.<name>` at any type.
    pub fn calls_intrinsic(self, name: &str) -> bool {
        let id = api!(LLVMLookupIntrinsicID(format!("llvm.{name}").as_ptr().cast(), name.len() + 5));
        self.callee().is_some_and(|callee| id != 0 && api!(LLVMGetIntrinsicID(callee.0)) == id)
    }

    pub fn is_intrinsic(self) -> bool {
        api!(LLVMGetIntrinsicID(self.0)) != 0
    }

    pub fn alignment(self) -> u32 {
        api!(LLVMGetAlignment(self.0))
    }

    /// Whether a load or store is neither volatile nor atomic.
    pub fn is_plain_access(self) -> bool {
        api!(LLVMGetVolatile(self.0)) == 0
            && api!(LLVMGetOrdering(self.0)) == LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
    }

    pub fn address_parts(self, unit: Unit) -> Option<AddressParts> {
        let mut ty = Ty(api!(LLVMGetGEPSourceElementType(self.0)));
        let (mut constant, mut scaled) = (0, Vec::new());
        for (at, index) in self.operands().into_iter().enumerate().skip(1) {
            if at > 1 && ty.is_struct() {
                let field = index.constant_bits()? as u32;
                constant += unit.field_offset(ty, field);
                ty = ty.field(field);
                continue;
            }
            ty = if at > 1 { ty.element() } else { ty };
            match index.constant_bits() {
                Some(bits) => constant += index.ty().scalar()?.signed(bits) * unit.size_of(ty),
                None => scaled.push((index, unit.size_of(ty))),
            }
        }
        Some((self.operand(0), constant, scaled))
    }

    /// The size of an `alloca` or a global variable.
    pub fn allocated_bytes(self, unit: Unit) -> Option<i128> {
        if self.is_variable() {
            return (self.linkage() != Linkage::LLVMExternalWeakLinkage).then(|| unit.size_of(self.value_type()));
        }
        let single = self.is(Opcode::LLVMAlloca) && self.operand(0).constant_bits() == Some(1);
        single.then(|| unit.size_of(Ty(api!(LLVMGetAllocatedType(self.0)))))
    }

    /// A conditional branch's or a switch's operand.
    pub fn tested(self) -> Option<Value> {
        match self.opcode()? {
            Opcode::LLVMBr if api!(LLVMIsConditional(self.0)) != 0 => Some(Value(api!(LLVMGetCondition(self.0)))),
            Opcode::LLVMSwitch => Some(self.operand(0)),
            _ => None,
        }
    }

    /// The value for which a switch takes its successor number `at`, from 1.
    pub fn case(self, at: usize) -> Value {
        Value(api!(LLVMGetSwitchCaseValue(self.0, at as u32)))
    }

    pub fn extracted_field(self) -> u32 {
        // SAFETY: an `extractvalue` has at least one index.
        unsafe { *api!(LLVMGetIndices(self.0)) }
    }

    pub fn parameters(self) -> Vec<Value> {
        (0..api!(LLVMCountParams(self.0))).map(|at| Value(api!(LLVMGetParam(self.0, at)))).collect()
    }

    pub fn blocks(self) -> Vec<Block> {
        let present = |raw: LLVMBasicBlockRef| (!raw.is_null()).then_some(Block(raw));
        successors(present(api!(LLVMGetFirstBasicBlock(self.0))), |block| present(api!(LLVMGetNextBasicBlock(block.0))))
            .collect()
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().into_iter().flat_map(Block::instructions)
    }

    /// The number in an attribute of a function, of one of its arguments or of a call.
    pub fn attribute(self, name: &str) -> Option<u64> {
        if self.is_argument() {
            let function = Value(api!(LLVMGetParamParent(self.0)));
            let at = function.parameters().iter().position(|parameter| *parameter == self)?;
            return function.attribute_at(at as u32 + 1, name);
        }
        self.attribute_at(LLVMAttributeFunctionIndex, name)
    }

    /// Places count from 1 for arguments.
    pub fn attribute_at(self, place: u32, name: &str) -> Option<u64> {
        let kind = attribute_kind(name);
        let found = match self.is_call() {
            true => api!(LLVMGetCallSiteEnumAttribute(self.0, place, kind)),
            false => api!(LLVMGetEnumAttributeAtIndex(self.0, place, kind)),
        };
        (!found.is_null()).then(|| api!(LLVMGetEnumAttributeValue(found)))
    }

    pub fn has(self, attribute: &str) -> bool {
        self.attribute(attribute).is_some()
    }

    pub fn string_attribute(self, name: &str) -> Option<String> {
        let found = api!(LLVMGetStringAttributeAtIndex(
            self.0,
            LLVMAttributeFunctionIndex,
            name.as_ptr().cast(),
            name.len() as u32
        ));
        (!found.is_null()).then(|| text(|length| api!(LLVMGetStringAttributeValue(found, length))))
    }
}

pub(super) fn attribute_kind(name: &str) -> u32 {
    api!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

impl Block {
    pub fn instructions(self) -> Vec<Value> {
        successors(Value::new(api!(LLVMGetFirstInstruction(self.0))), |one| {
            Value::new(api!(LLVMGetNextInstruction(one.0)))
        })
        .collect()
    }

    pub fn phis(self) -> Vec<Value> {
        self.instructions().into_iter().take_while(|instruction| instruction.is(Opcode::LLVMPHI)).collect()
    }

    pub fn is_landing_pad(self) -> bool {
        self.instructions().iter().any(|instruction| instruction.is(Opcode::LLVMLandingPad))
    }

    pub fn terminator(self) -> Value {
        Value(api!(LLVMGetBasicBlockTerminator(self.0)))
    }

    pub fn successors(self) -> Vec<Block> {
        let terminator = self.terminator().0;
        (0..api!(LLVMGetNumSuccessors(terminator))).map(|at| Block(api!(LLVMGetSuccessor(terminator, at)))).collect()
    }

    pub fn function(self) -> Value {
        Value(api!(LLVMGetBasicBlockParent(self.0)))
    }
}
