//! Between LLVM's instructions and the model's operations.

use super::{Opcode, Value, api};
use crate::model::Sign::{Signed, Unsigned};
use crate::model::{Binary, Cast, Op, Relation, Sign, Type};
use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMRealPredicate::*;
use llvm_sys::{LLVMFastMathNoSignedZeros, LLVMIntPredicate, LLVMRealPredicate};

const OPCODES: &[(Opcode, Op)] = &[
    (Opcode::LLVMAdd, Op::Binary(Binary::Add)),
    (Opcode::LLVMSub, Op::Binary(Binary::Sub)),
    (Opcode::LLVMMul, Op::Binary(Binary::Mul)),
    (Opcode::LLVMUDiv, Op::Binary(Binary::Div(Unsigned))),
    (Opcode::LLVMSDiv, Op::Binary(Binary::Div(Signed))),
    (Opcode::LLVMURem, Op::Binary(Binary::Rem(Unsigned))),
    (Opcode::LLVMSRem, Op::Binary(Binary::Rem(Signed))),
    (Opcode::LLVMShl, Op::Binary(Binary::ShiftLeft)),
    (Opcode::LLVMLShr, Op::Binary(Binary::ShiftRight(Unsigned))),
    (Opcode::LLVMAShr, Op::Binary(Binary::ShiftRight(Signed))),
    (Opcode::LLVMAnd, Op::Binary(Binary::And)),
    (Opcode::LLVMOr, Op::Binary(Binary::Or)),
    (Opcode::LLVMXor, Op::Binary(Binary::Xor)),
    (Opcode::LLVMFAdd, Op::Binary(Binary::FloatAdd)),
    (Opcode::LLVMFSub, Op::Binary(Binary::FloatSub)),
    (Opcode::LLVMFMul, Op::Binary(Binary::FloatMul)),
    (Opcode::LLVMFDiv, Op::Binary(Binary::FloatDiv)),
    (Opcode::LLVMFRem, Op::Binary(Binary::FloatRem)),
    (Opcode::LLVMTrunc, Op::Cast(Cast::Truncate)),
    (Opcode::LLVMZExt, Op::Cast(Cast::Extend(Unsigned))),
    (Opcode::LLVMSExt, Op::Cast(Cast::Extend(Signed))),
    (Opcode::LLVMFPTrunc, Op::Cast(Cast::NarrowFloat)),
    (Opcode::LLVMFPExt, Op::Cast(Cast::WidenFloat)),
    (Opcode::LLVMFPToUI, Op::Cast(Cast::FloatToInt(Unsigned))),
    (Opcode::LLVMFPToSI, Op::Cast(Cast::FloatToInt(Signed))),
    (Opcode::LLVMUIToFP, Op::Cast(Cast::IntToFloat(Unsigned))),
    (Opcode::LLVMSIToFP, Op::Cast(Cast::IntToFloat(Signed))),
    (Opcode::LLVMPtrToInt, Op::Cast(Cast::PointerToInt)),
    (Opcode::LLVMIntToPtr, Op::Cast(Cast::IntToPointer)),
    (Opcode::LLVMBitCast, Op::Cast(Cast::Bits)),
    (Opcode::LLVMFNeg, Op::Negate),
    (Opcode::LLVMSelect, Op::Select),
    (Opcode::LLVMFreeze, Op::Freeze),
];

const PREDICATES: [(LLVMIntPredicate, Relation, Sign); 10] = [
    (LLVMIntEQ, Relation::Equal, Signed),
    (LLVMIntNE, Relation::NotEqual, Signed),
    (LLVMIntULT, Relation::Less, Unsigned),
    (LLVMIntULE, Relation::AtMost, Unsigned),
    (LLVMIntUGT, Relation::Greater, Unsigned),
    (LLVMIntUGE, Relation::AtLeast, Unsigned),
    (LLVMIntSLT, Relation::Less, Signed),
    (LLVMIntSLE, Relation::AtMost, Signed),
    (LLVMIntSGT, Relation::Greater, Signed),
    (LLVMIntSGE, Relation::AtLeast, Signed),
];

#[rustfmt::skip]
pub(super) const FLOAT_PREDICATES: [LLVMRealPredicate; 16] = [
    LLVMRealPredicateFalse, LLVMRealOEQ, LLVMRealOGT, LLVMRealOGE, LLVMRealOLT, LLVMRealOLE, LLVMRealONE, LLVMRealORD,
    LLVMRealUNO, LLVMRealUEQ, LLVMRealUGT, LLVMRealUGE, LLVMRealULT, LLVMRealULE, LLVMRealUNE, LLVMRealPredicateTrue,
];

/// Their vector forms give the same bits in every lane.
#[rustfmt::skip]
const LANEWISE_INTRINSICS: &[&str] = &[
    "smin", "smax", "umin", "umax", "abs", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat", "ctpop", "ctlz", "cttz",
    "bswap", "bitreverse", "fshl", "fshr", "scmp", "ucmp", "sqrt", "fabs", "copysign", "fma", "floor", "ceil", "trunc",
    "round", "roundeven", "rint", "minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum", "fptosi.sat",
    "fptoui.sat", "is.fpclass",
];

pub(super) const OVERFLOW_INTRINSICS: [(&str, Binary, Sign); 6] = [
    ("sadd.with.overflow", Binary::Add, Signed),
    ("uadd.with.overflow", Binary::Add, Unsigned),
    ("ssub.with.overflow", Binary::Sub, Signed),
    ("usub.with.overflow", Binary::Sub, Unsigned),
    ("smul.with.overflow", Binary::Mul, Signed),
    ("umul.with.overflow", Binary::Mul, Unsigned),
];

pub(super) fn opcode(op: &Op) -> Opcode {
    OPCODES.iter().find(|(_, other)| other == op).expect("an operation with an opcode").0
}

pub(super) fn predicate(relation: Relation, sign: Sign) -> LLVMIntPredicate {
    let any_sign = matches!(relation, Relation::Equal | Relation::NotEqual);
    PREDICATES.iter().find(|row| row.1 == relation && (any_sign || row.2 == sign)).expect("the table is complete").0
}

impl Value {
    /// The operation and its operands, if this is an instruction on scalars that has no effects.
    pub fn operation(self) -> Option<(Op, Vec<Value>)> {
        let ty = self.ty().scalar()?;
        let (op, operands) = match self.opcode()? {
            Opcode::LLVMOr if api!(LLVMGetIsDisjoint(self.0)) != 0 && ty != Type::BOOL => (Op::ADD, self.operands()),
            Opcode::LLVMTrunc if ty == Type::BOOL && api!(LLVMGetNUW(self.0)) != 0 => {
                (Op::Compare(Relation::NotEqual, Signed), vec![self.operand(0), self.operand(0).ty().zero()])
            }
            Opcode::LLVMICmp => {
                let (_, relation, sign) = PREDICATES.iter().find(|row| row.0 == api!(LLVMGetICmpPredicate(self.0)))?;
                (Op::Compare(*relation, *sign), self.operands())
            }
            Opcode::LLVMFCmp => (Op::CompareFloats(api!(LLVMGetFCmpPredicate(self.0)) as u8), self.operands()),
            Opcode::LLVMExtractValue => {
                let (binary, sign) = self.operand(0).checked_operation()?;
                let op = if self.extracted_field() == 0 { Op::Binary(binary) } else { Op::Overflows(binary, sign) };
                (op, self.operand(0).arguments())
            }
            Opcode::LLVMCall => (self.pure_call()?, self.arguments()),
            opcode => (OPCODES.iter().find(|row| row.0 == opcode)?.1.clone(), self.operands()),
        };
        operands.iter().all(|operand| operand.ty().scalar().is_some()).then_some((op, operands))
    }

    /// What a call to one of the `with.overflow` intrinsics computes.
    pub fn checked_operation(self) -> Option<(Binary, Sign)> {
        OVERFLOW_INTRINSICS.iter().find(|row| self.calls_intrinsic(row.0)).map(|row| (row.1, row.2))
    }

    fn pure_call(self) -> Option<Op> {
        let callee = self.callee()?;
        if let Some(name) = LANEWISE_INTRINSICS.iter().find(|name| callee.is_intrinsic() && self.calls_intrinsic(name))
        {
            let flags =
                if api!(LLVMCanValueUseFastMathFlags(self.0)) != 0 { api!(LLVMGetFastMathFlags(self.0)) } else { 0 };
            return Some(Op::Intrinsic { name, any_zero: flags & LLVMFastMathNoSignedZeros != 0 });
        }
        let on_numbers =
            self.arguments().iter().all(|argument| argument.ty().scalar().is_some_and(|ty| ty != Type::Pointer));
        (on_numbers && callee.is_mathematical()).then(|| Op::Call(callee.name()))
    }

    /// Whether a declared function may be called at any time with any numbers: a generic intrinsic, or one of the C
    /// library's that LLVM knows to write nothing but `errno`.
    pub fn is_mathematical(self) -> bool {
        const WRITES_ERRNO: u64 = 2 << 4;
        let name = self.name();
        let harmless = self.attribute("memory").is_some_and(|effects| effects & !WRITES_ERRNO == 0);
        let total =
            if self.is_intrinsic() { self.has("speculatable") } else { self.has("willreturn") && self.has("nounwind") };
        let varies_with_cpu = name.starts_with("llvm.x86.") || name.starts_with("llvm.fmuladd.");
        let on_floats =
            self.is_intrinsic() || self.parameters().iter().all(|one| one.ty().scalar().is_some_and(Type::is_float));
        self.is_declaration()
            && harmless
            && total
            && on_floats
            && !varies_with_cpu
            && !name.starts_with("llvm.is.constant.")
    }
}
