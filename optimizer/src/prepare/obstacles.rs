//! What no nest may hold.

use super::Flow;
use crate::llvm::{Opcode, Value};
use crate::refusal::{Reason, Refusal};
use std::collections::HashSet;

/// How the names of the intrinsics behind `std::arch` start.
pub const OF_THE_CPU: &str = "llvm.x86.";

/// Why an instruction can never be part of a nest. Calls are judged by their callee's name alone.
pub fn obstacle(instruction: Value) -> Reason {
    match instruction.opcode() {
        Some(Opcode::LLVMCall | Opcode::LLVMInvoke) => match instruction.callee() {
            Some(callee) => call(callee),
            None => Reason::Unsupported("a function pointer, a trait object or inline assembly"),
        },
        _ if synchronizes(instruction) => Reason::Volatile,
        _ => Reason::Unsupported("explicit SIMD, or a pair of values that could not be taken apart"),
    }
}

pub fn call(callee: Value) -> Reason {
    match callee.path() {
        path if path.starts_with("__rustc::__rust_") => Reason::Allocation,
        path if path.starts_with("llvm.memmove.") => Reason::Unsupported("a copy between ranges that may overlap"),
        path if path.starts_with(OF_THE_CPU) => Reason::Unsupported("an intrinsic of `std::arch`"),
        path if path == "bcmp" || path == "memcmp" => Reason::Unsupported("a comparison of whole slices"),
        path => Reason::Call(path),
    }
}

pub fn synchronizes(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMLoad | Opcode::LLVMStore) => !instruction.is_plain_access(),
        opcode => matches!(opcode, Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg | Opcode::LLVMFence)),
    }
}

/// An obstacle on every path from `start` to a block that `ends`, within the blocks that are `inside`.
pub fn unavoidable(
    flow: &Flow,
    obstacles: &[Option<Refusal>],
    start: usize,
    inside: &dyn Fn(usize) -> bool,
    ends: &dyn Fn(usize) -> bool,
) -> Option<Refusal> {
    let (mut pending, mut seen, mut met) = (vec![start], HashSet::new(), None);
    while let Some(block) = pending.pop() {
        if !inside(block) || flow.doomed[block] || !seen.insert(block) {
            continue;
        }
        match &obstacles[block] {
            Some(obstacle) => met = met.or(Some(obstacle)),
            None if ends(block) => return None,
            None => pending.extend(&flow.successors[block]),
        }
    }
    met.cloned()
}
