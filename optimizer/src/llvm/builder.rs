//! Building instructions. Where one operand is a vector and another a scalar, the scalar is repeated.

use super::opcodes::{FLOAT_PREDICATES, OVERFLOW_INTRINSICS, opcode, predicate};
use super::{Block, Ty, Unit, Value, api};
use crate::model::{Binary, Cast, Op, Relation, Sign, Type};
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMInlineAsmDialect};

pub struct Builder {
    raw: LLVMBuilderRef,
    pub unit: Unit,
}

const UNNAMED: *const std::ffi::c_char = c"".as_ptr();

fn raw(values: &[Value]) -> Vec<LLVMValueRef> {
    values.iter().map(|value| value.0).collect()
}

impl Builder {
    pub fn at_end(unit: Unit, block: Block) -> Builder {
        let builder = Builder { raw: api!(LLVMCreateBuilderInContext(unit.context())), unit };
        builder.move_to(block);
        builder
    }

    pub fn before(unit: Unit, instruction: Value) -> Builder {
        let builder = Builder::at_end(unit, instruction.block().expect("an instruction"));
        api!(LLVMPositionBuilderBefore(builder.raw, instruction.0));
        builder
    }

    /// Starts the body of a function that has none.
    pub fn defining(unit: Unit, function: Value) -> Builder {
        Builder::at_end(unit, Block(api!(LLVMAppendBasicBlockInContext(unit.context(), function.0, UNNAMED))))
    }

    pub fn locate_like(&self, instruction: Value) {
        // SAFETY: the instruction is live, and null means no location.
        api!(LLVMSetCurrentDebugLocation2(self.raw, LLVMInstructionGetDebugLoc(instruction.0)));
    }

    /// A call in a function with debug info must have a place in it.
    pub(super) fn locate_at_start_of(&self, function: Value) {
        // SAFETY: the function is live, and its subprogram is used only if it has one.
        unsafe {
            let subprogram = LLVMGetSubprogram(function.0);
            if !subprogram.is_null() {
                let (context, line) = (self.unit.context(), LLVMDISubprogramGetLine(subprogram));
                let start = LLVMDIBuilderCreateDebugLocation(context, line, 0, subprogram, std::ptr::null_mut());
                api!(LLVMSetCurrentDebugLocation2(self.raw, start));
            }
        }
    }

    pub(super) fn adopt(&self, instruction: Value) {
        api!(LLVMInsertIntoBuilder(self.raw, instruction.0));
    }

    pub fn move_to(&self, block: Block) {
        api!(LLVMPositionBuilderAtEnd(self.raw, block.0));
    }

    pub fn block(&self) -> Block {
        Block(api!(LLVMGetInsertBlock(self.raw)))
    }

    pub fn new_block(&self) -> Block {
        Block(api!(LLVMAppendBasicBlockInContext(self.unit.context(), self.block().function().0, UNNAMED)))
    }

    pub fn jump(&self, to: Block) {
        api!(LLVMBuildBr(self.raw, to.0));
    }

    pub fn branch(&self, test: Value, then: Block, otherwise: Block) -> Value {
        Value(api!(LLVMBuildCondBr(self.raw, test.0, then.0, otherwise.0)))
    }

    /// Goes on in a new block if `test` holds, and to `otherwise` if not.
    pub fn continue_if(&self, test: Value, otherwise: Block) {
        let next = self.new_block();
        self.branch(test, next, otherwise);
        self.move_to(next);
    }

    /// The same, laid out for the way to `otherwise`.
    pub fn rarely_continue_if(&self, test: Value, otherwise: Block) {
        self.continue_if(self.intrinsic("expect", &[test.ty()], &[test, self.boolean(false)]), otherwise);
    }

    /// Jumps to `block` and goes on there.
    pub fn enter(&self, block: Block) {
        self.jump(block);
        self.move_to(block);
    }

    pub fn ret(&self, value: Option<Value>) {
        match value {
            Some(value) => api!(LLVMBuildRet(self.raw, value.0)),
            None => api!(LLVMBuildRetVoid(self.raw)),
        };
    }

    pub fn phi(&self, initial: Value, from: Block) -> Value {
        self.phi_of(&[(initial, from)])
    }

    pub fn phi_of(&self, incoming: &[(Value, Block)]) -> Value {
        let phi = Value(api!(LLVMBuildPhi(self.raw, incoming[0].0.ty().0, UNNAMED)));
        incoming.iter().for_each(|(value, from)| phi.add_incoming(*value, *from));
        phi
    }

    /// A slot in the function's frame.
    pub fn slot(&self, ty: Ty) -> Value {
        Value(api!(LLVMBuildAlloca(self.at_entry().raw, ty.0, UNNAMED)))
    }

    pub fn zeroed_slot(&self, ty: Ty) -> Value {
        let at_entry = self.at_entry();
        let slot = Value(api!(LLVMBuildAlloca(at_entry.raw, ty.0, UNNAMED)));
        at_entry.store(ty.zero(), slot, 1);
        slot
    }

    fn at_entry(&self) -> Builder {
        let entry = Block(api!(LLVMGetEntryBasicBlock(self.block().function().0)));
        let first = Value::new(api!(LLVMGetFirstInstruction(entry.0)));
        first.map_or_else(|| Builder::at_end(self.unit, entry), |first| Builder::before(self.unit, first))
    }

    pub fn load(&self, ty: Ty, address: Value, align: u32) -> Value {
        let load = api!(LLVMBuildLoad2(self.raw, ty.0, address.0, UNNAMED));
        api!(LLVMSetAlignment(load, align));
        Value(load)
    }

    pub fn store(&self, value: Value, address: Value, align: u32) -> Value {
        let store = api!(LLVMBuildStore(self.raw, value.0, address.0));
        api!(LLVMSetAlignment(store, align));
        Value(store)
    }

    /// Makes a load acquire, or a store release.
    pub fn atomic(&self, access: Value) -> Value {
        use LLVMAtomicOrdering::{LLVMAtomicOrderingAcquire as Acquire, LLVMAtomicOrderingRelease as Release};
        api!(LLVMSetOrdering(access.0, if access.is(super::Opcode::LLVMLoad) { Acquire } else { Release }));
        access
    }

    /// Returns the value from before.
    pub fn atomic_add(&self, address: Value, value: Value) -> Value {
        let (add, order) =
            (LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpAdd, LLVMAtomicOrdering::LLVMAtomicOrderingAcquireRelease);
        Value(api!(LLVMBuildAtomicRMW(self.raw, add, address.0, value.0, order, 0)))
    }

    pub fn index(&self, value: i128) -> Value {
        self.unit.ty(Type::INDEX).int(value)
    }

    pub fn int32(&self, value: i128) -> Value {
        self.unit.ty(Type::Int(32)).int(value)
    }

    pub fn boolean(&self, value: bool) -> Value {
        self.unit.ty(Type::BOOL).int(value.into())
    }

    pub fn spread(&self, value: Value, lanes: Option<u32>) -> Value {
        let Some(lanes) = lanes.filter(|_| value.ty().lanes().is_none()) else { return value };
        let first = self.insert(value.ty().with_lanes(Some(lanes)).zero(), value, 0);
        self.shuffle(first, first, (0..lanes).map(|_| 0))
    }

    fn alike<const N: usize>(&self, values: [Value; N]) -> [Value; N] {
        values.map(|value| self.spread(value, values.iter().find_map(|value| value.ty().lanes())))
    }

    pub fn insert(&self, vector: Value, value: Value, lane: u32) -> Value {
        Value(api!(LLVMBuildInsertElement(self.raw, vector.0, value.0, self.int32(lane.into()).0, UNNAMED)))
    }

    pub fn lane(&self, value: Value, lane: u32) -> Value {
        let extract = |_| Value(api!(LLVMBuildExtractElement(self.raw, value.0, self.int32(lane.into()).0, UNNAMED)));
        value.ty().lanes().map_or(value, extract)
    }

    /// A vector of `lanes` scalars.
    pub fn vector(&self, lanes: u32, mut scalar: impl FnMut(u32) -> Value) -> Value {
        let scalars: Vec<Value> = (0..lanes).map(&mut scalar).collect();
        let empty = scalars[0].ty().with_lanes(Some(lanes)).zero();
        scalars.into_iter().zip(0..).fold(empty, |vector, (value, lane)| self.insert(vector, value, lane))
    }

    pub fn shuffle(&self, a: Value, b: Value, picks: impl IntoIterator<Item = u32>) -> Value {
        let picks = self.unit.ty(Type::Int(32)).ints(picks.into_iter().map(i128::from));
        Value(api!(LLVMBuildShuffleVector(self.raw, a.0, b.0, picks.0, UNNAMED)))
    }

    pub fn field(&self, record: Value, at: u32) -> Value {
        Value(api!(LLVMBuildExtractValue(self.raw, record.0, at, UNNAMED)))
    }

    pub fn binary(&self, binary: Binary, a: Value, b: Value) -> Value {
        let [a, b] = self.alike([a, b]);
        Value(api!(LLVMBuildBinOp(self.raw, opcode(&Op::Binary(binary)), a.0, b.0, UNNAMED)))
    }

    pub fn add(&self, a: Value, b: Value) -> Value {
        self.binary(Binary::Add, a, b)
    }

    /// The wrapped result, and whether it wrapped.
    pub fn checked(&self, binary: Binary, sign: Sign, a: Value, b: Value) -> (Value, Value) {
        let [a, b] = self.alike([a, b]);
        let name =
            OVERFLOW_INTRINSICS.iter().find(|row| (row.1, row.2) == (binary, sign)).expect("a checked operation").0;
        let pair = self.intrinsic(name, &[a.ty()], &[a, b]);
        (self.field(pair, 0), self.field(pair, 1))
    }

    pub fn cast(&self, cast: Cast, value: Value, to: Type) -> Value {
        let to = self.unit.ty(to).with_lanes(value.ty().lanes());
        if to == value.ty() { value } else { self.cast_to(cast, value, to) }
    }

    pub fn cast_to(&self, cast: Cast, value: Value, to: Ty) -> Value {
        Value(api!(LLVMBuildCast(self.raw, opcode(&Op::Cast(cast)), value.0, to.0, UNNAMED)))
    }

    pub fn compare(&self, relation: Relation, sign: Sign, a: Value, b: Value) -> Value {
        let [a, b] = self.alike([a, b]);
        Value(api!(LLVMBuildICmp(self.raw, predicate(relation, sign), a.0, b.0, UNNAMED)))
    }

    pub fn signed(&self, a: Value, relation: Relation, b: Value) -> Value {
        self.compare(relation, Sign::Signed, a, b)
    }

    pub fn is_nonzero(&self, value: Value) -> Value {
        self.signed(value, Relation::NotEqual, value.ty().zero())
    }

    pub fn compare_floats(&self, predicate: u8, a: Value, b: Value) -> Value {
        let [a, b] = self.alike([a, b]);
        Value(api!(LLVMBuildFCmp(self.raw, FLOAT_PREDICATES[usize::from(predicate)], a.0, b.0, UNNAMED)))
    }

    pub fn negate(&self, value: Value) -> Value {
        Value(api!(LLVMBuildFNeg(self.raw, value.0, UNNAMED)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        if value.constant_bits().is_some() { value } else { Value(api!(LLVMBuildFreeze(self.raw, value.0, UNNAMED))) }
    }

    pub fn select(&self, test: Value, then: Value, otherwise: Value) -> Value {
        let lanes = [test, then, otherwise].iter().find_map(|value| value.ty().lanes());
        Value(api!(LLVMBuildSelect(
            self.raw,
            test.0,
            self.spread(then, lanes).0,
            self.spread(otherwise, lanes).0,
            UNNAMED
        )))
    }

    /// `b` may be poison where `a` is false.
    pub fn and(&self, a: Value, b: Value) -> Value {
        if a == self.boolean(true) { b } else { self.select(a, b, self.boolean(false)) }
    }

    pub fn or(&self, a: Value, b: Value) -> Value {
        if a == self.boolean(false) { b } else { self.select(a, self.boolean(true), b) }
    }

    pub fn not(&self, test: Value) -> Value {
        Value(api!(LLVMBuildNot(self.raw, test.0, UNNAMED)))
    }

    pub fn any_lane(&self, test: Value) -> Value {
        test.ty().lanes().map_or(test, |_| self.intrinsic("vector.reduce.or", &[test.ty()], &[test]))
    }

    pub fn offset(&self, pointer: Value, mut bytes: Value) -> Value {
        Value(api!(LLVMBuildGEP2(self.raw, self.unit.ty(Type::Int(8)).0, pointer.0, &mut bytes.0, 1, UNNAMED)))
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        self.call_as(function.value_type(), function, arguments)
    }

    pub fn call_as(&self, ty: Ty, function: Value, arguments: &[Value]) -> Value {
        Value(api!(LLVMBuildCall2(
            self.raw,
            ty.0,
            function.0,
            raw(arguments).as_mut_ptr(),
            arguments.len() as u32,
            UNNAMED
        )))
    }

    /// Calls a function by name, declaring it with the types at hand.
    pub fn call_named(&self, name: &str, result: Ty, arguments: &[Value]) -> Value {
        let ty = result.returned_by(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>());
        self.call_as(ty, self.unit.declare(name, ty), arguments)
    }

    pub fn intrinsic(&self, name: &str, overloads: &[Ty], arguments: &[Value]) -> Value {
        let name = format!("llvm.{name}");
        let id = api!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert_ne!(id, 0, "LLVM has no {name}");
        let mut overloads: Vec<_> = overloads.iter().map(|ty| ty.0).collect();
        self.call(
            Value(api!(LLVMGetIntrinsicDeclaration(self.unit.0, id, overloads.as_mut_ptr(), overloads.len()))),
            arguments,
        )
    }

    pub fn lesser(&self, a: Value, b: Value) -> Value {
        let [a, b] = self.alike([a, b]);
        self.intrinsic("smin", &[a.ty()], &[a, b])
    }

    pub fn assembly(&self, text: &str, constraints: &str, result: Ty, arguments: &[Value]) -> Value {
        let ty = result.returned_by(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>());
        let (text_start, constraints_start) = (text.as_ptr().cast(), constraints.as_ptr().cast());
        let dialect = LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
        let code = api!(LLVMGetInlineAsm(
            ty.0,
            text_start,
            text.len(),
            constraints_start,
            constraints.len(),
            1,
            0,
            dialect,
            0
        ));
        self.call_as(ty, Value(code), arguments)
    }

    pub fn set_float_flags(&self, instruction: Value, flags: llvm_sys::LLVMFastMathFlags) {
        if instruction.opcode().is_some() {
            api!(LLVMSetFastMathFlags(instruction.0, flags));
        }
    }

    /// A metadata node of a name and further operands.
    pub fn metadata(&self, name: Option<&str>, operands: &[Value]) -> Value {
        let name = name.map(|name| api!(LLVMMDStringInContext2(self.unit.context(), name.as_ptr().cast(), name.len())));
        let mut all: Vec<_> =
            name.into_iter().chain(operands.iter().map(|one| api!(LLVMValueAsMetadata(one.0)))).collect();
        let node = api!(LLVMMDNodeInContext2(self.unit.context(), all.as_mut_ptr(), all.len()));
        Value(api!(LLVMMetadataAsValue(self.unit.context(), node)))
    }

    pub fn annotate(&self, instruction: Value, kind: &str, node: Value) {
        let kind = api!(LLVMGetMDKindIDInContext(self.unit.context(), kind.as_ptr().cast(), kind.len() as u32));
        api!(LLVMSetMetadata(instruction.0, kind, node.0));
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        api!(LLVMDisposeBuilder(self.raw));
    }
}
