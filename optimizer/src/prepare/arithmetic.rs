//! Tells numeric code from ordinary code, by single unoptimized instructions.

use crate::llvm::{Opcode, Value};
use std::iter::successors;

pub fn from_standard_library(function: Value) -> bool {
    let path = function.path();
    let in_library = |path: &str| {
        ["core::", "alloc::", "std::"].iter().any(|name| path.trim_start_matches(['<', '&']).starts_with(name))
    };
    // `<I as core::iter::Iterator>::fold`, with a type parameter, is the library's too.
    in_library(&path)
        || path.split_once(" as ").is_some_and(|(ty, implemented)| !ty.contains("::") && in_library(implemented))
}

/// Whether it is the `/` beside a `%` that may turn one loop into rows and columns.
pub fn splits_index(instruction: Value) -> bool {
    let is_remainder = |user: &Value| user.is(Opcode::LLVMURem) && user.operand(0) == instruction.operand(0);
    instruction.is(Opcode::LLVMUDiv)
        && instruction.operands().iter().all(|operand| operand.constant_bits().is_none())
        && instruction.operand(0).users().iter().any(is_remainder)
}

/// Arithmetic, or a store of a number that may be an array's element.
pub fn computes(instruction: Value, keeps_state: bool) -> bool {
    let is_number = |value: Value| value.ty().scalar().is_some_and(|ty| ty != crate::model::Type::Pointer);
    let is_field = |address: &Value| {
        address.is(Opcode::LLVMGetElementPtr)
            && address.operands()[1..].iter().all(|index| index.constant_bits().is_some())
    };
    match instruction.opcode() {
        Some(Opcode::LLVMMul) => !keeps_state,
        Some(Opcode::LLVMStore) if is_number(instruction.operand(0)) => {
            let wholes =
                successors(Some(instruction.operand(1)), |address| is_field(address).then(|| address.operand(0)));
            let whole = wholes.last().expect("an address is in the list");
            let function = instruction.block().expect("an instruction").function();
            let is_result = function.attribute_at(1, "sret").is_some() && function.parameters()[0] == whole;
            !(whole.is(Opcode::LLVMAlloca) || is_result || (keeps_state && whole.is_argument()))
        }
        _ => is_numeric(instruction, false),
    }
}

/// Products with a constant, and the standard library's, are mostly sizes in bytes.
pub fn is_numeric(instruction: Value, in_library: bool) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMFAdd | Opcode::LLVMFSub | Opcode::LLVMFMul | Opcode::LLVMFDiv) => true,
        Some(Opcode::LLVMMul) => {
            !in_library && instruction.operands().iter().all(|factor| factor.constant_bits().is_none())
        }
        _ => false,
    }
}
