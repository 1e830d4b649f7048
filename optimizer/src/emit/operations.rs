//! Operations on data, for scalars and vectors. None traps, whatever idle lanes hold.

use super::Emitter;
use crate::llvm::Value;
use crate::model::{Binary, Op, Relation, Sign, Type};
use itertools::Itertools;

impl Emitter<'_> {
    pub fn apply(&self, op: &Op, ty: Type, operands: &[Value]) -> Value {
        let builder = &self.builder;
        let lanes = operands.iter().find_map(|operand| operand.ty().lanes());
        match (op, operands) {
            (Op::Binary(binary @ (Binary::Div(sign) | Binary::Rem(sign))), [a, b]) => {
                let (a, b) = self.safe_division(*sign, ty, *a, *b);
                builder.binary(*binary, a, b)
            }
            (Op::Binary(binary), [a, b]) => {
                let result = builder.binary(*binary, *a, *b);
                if self.frame.fast_floats && ty.is_float() {
                    builder.set_float_flags(result, llvm_sys::LLVMFastMathAllowContract);
                }
                result
            }
            (Op::Cast(cast), [value]) => builder.cast(*cast, *value, ty),
            (Op::Compare(relation, sign), [a, b]) => builder.compare(*relation, *sign, *a, *b),
            (Op::CompareFloats(predicate), [a, b]) => builder.compare_floats(*predicate, *a, *b),
            (Op::Negate, [value]) => builder.negate(*value),
            (Op::Freeze, [value]) => builder.freeze(*value),
            (Op::Select, [test, a, b]) => builder.select(*test, *a, *b),
            (Op::Offset, [pointer, bytes]) => builder.offset(*pointer, *bytes),
            (Op::Overflows(binary, sign), [a, b]) => builder.checked(*binary, *sign, *a, *b).1,
            (Op::Intrinsic { name, any_zero }, _) => {
                let (result, source) = (self.ty(ty).with_lanes(lanes), operands[0].ty().with_lanes(lanes));
                let mut arguments = operands.iter().map(|operand| builder.spread(*operand, lanes)).collect_vec();
                if matches!(*name, "abs" | "ctlz" | "cttz") {
                    arguments[1] = builder.boolean(false);
                }
                let call = match *name {
                    "fptosi.sat" | "fptoui.sat" | "scmp" | "ucmp" => {
                        builder.intrinsic(name, &[result, source], &arguments)
                    }
                    "is.fpclass" => builder.intrinsic(name, &[source], &[arguments[0], operands[1]]),
                    _ => builder.intrinsic(name, &[result], &arguments),
                };
                if *any_zero {
                    builder.set_float_flags(call, llvm_sys::LLVMFastMathNoSignedZeros);
                }
                call
            }
            (Op::Call(name), _) => {
                let one = |lane| {
                    let call = builder.call_named(
                        name,
                        self.ty(ty),
                        &operands.iter().map(|operand| builder.freeze(builder.lane(*operand, lane))).collect_vec(),
                    );
                    ["memory", "nounwind", "willreturn"]
                        .into_iter()
                        .for_each(|attribute| call.add_attribute(attribute));
                    call
                };
                lanes.map_or_else(|| one(0), |lanes| builder.vector(lanes, one))
            }
            _ => unreachable!("{op:?} with {} operands", operands.len()),
        }
    }

    /// Replaces the divisors that would trap. The original never divides by them, so those results are not used.
    fn safe_division(&self, sign: Sign, ty: Type, a: Value, b: Value) -> (Value, Value) {
        let (builder, int) = (&self.builder, |value| self.ty(ty).int(value));
        if b.constant_bits().is_some_and(|bits| ![0, -1].contains(&ty.signed(bits))) {
            return (a, b);
        }
        let (a, b) = (builder.freeze(a), builder.freeze(b));
        let mut traps = builder.signed(b, Relation::Equal, int(0));
        if sign == Sign::Signed {
            let least = builder.signed(a, Relation::Equal, int(1i128.wrapping_shl(ty.bits() - 1)));
            traps = builder.or(traps, builder.and(least, builder.signed(b, Relation::Equal, int(-1))));
        }
        (a, builder.select(traps, int(1), b))
    }
}
