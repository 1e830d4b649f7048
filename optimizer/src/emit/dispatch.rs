//! The function that the user's code calls. It picks the best version that the CPU can run.

use super::generated;
use crate::llvm::{Builder, Linkage, Ty, Unit, Value};
use crate::model::{Binary, Relation, Type};
use crate::target::{Level, Target};

/// `versions` are best first.
pub fn entry(unit: Unit, name: &str, (ty, like): (Ty, Value), versions: &[(Target, Value)]) -> Value {
    if let [(Target { dispatched: false, .. }, only)] = versions {
        only.rename(name);
        only.set_linkage(Linkage::LLVMExternalLinkage);
        return *only;
    }
    let function = generated(unit, name, ty, like);
    function.set_linkage(Linkage::LLVMExternalLinkage);
    let builder = Builder::defining(unit, function);
    let level = builder.call(detector(unit, like), &[]);
    for (target, version) in versions {
        let (needed, otherwise) = (if target.dispatched { target.level } else { Level::Sse2 }, builder.new_block());
        builder.continue_if(builder.signed(level, Relation::Greater, builder.int32(needed as i128)), otherwise);
        builder.ret(Some(builder.call(*version, &function.parameters())));
        builder.move_to(otherwise);
    }
    builder.ret(Some(builder.boolean(false)));
    function
}

/// Returns one more than the best `Level` that both the CPU and the operating system support. Asks only once.
fn detector(unit: Unit, like: Value) -> Value {
    const NAME: &str = "polyrustc.cpu_level";
    if let Some(function) = unit.function(NAME) {
        return function;
    }
    let word = unit.ty(Type::Int(32));
    let (function, known) = (generated(unit, NAME, word.returned_by(&[]), like), unit.variable(word.zero(), false));
    // It is shared by functions of any target features, and must run on any CPU.
    function.add_string_attribute("target-cpu", "x86-64");
    function.add_string_attribute("target-features", "");
    let builder = Builder::defining(unit, function);
    let (cached, answered) = (builder.atomic(builder.load(word, known, 4)), builder.new_block());
    builder.continue_if(builder.not(builder.is_nonzero(cached)), answered);
    Builder::at_end(unit, answered).ret(Some(cached));

    let settle_for = |level: Level| {
        let (block, answer) = (builder.new_block(), builder.int32(level as i128 + 1));
        let builder = Builder::at_end(unit, block);
        builder.atomic(builder.store(answer, known, 4));
        builder.ret(Some(answer));
        block
    };
    let cpuid = |leaf: i128, register: u32| {
        let registers = builder.assembly(
            "xchgq %rbx, ${1:q}\ncpuid\nxchgq %rbx, ${1:q}",
            "={ax},=&r,={cx},={dx},0,2",
            unit.record(&[word; 4]),
            &[builder.int32(leaf), builder.int32(0)],
        );
        builder.field(registers, register)
    };
    let has = |value: Value, bits: &[u32]| {
        let mask = builder.int32(bits.iter().map(|bit| 1 << bit).sum());
        builder.signed(builder.binary(Binary::And, value, mask), Relation::Equal, mask)
    };
    let (fma, osxsave, avx, avx2, avx512) = (12, 27, 28, 5, [16, 17, 30, 31]);
    let (old, narrow) = (settle_for(Level::Sse2), settle_for(Level::Avx2));
    builder.continue_if(
        builder.and(
            builder.signed(cpuid(0, 0), Relation::AtLeast, builder.int32(7)),
            has(cpuid(1, 2), &[fma, osxsave, avx]),
        ),
        old,
    );
    let saved_state =
        builder.field(builder.assembly("xgetbv", "={ax},={dx},{cx}", unit.record(&[word; 2]), &[builder.int32(0)]), 0);
    let extended = cpuid(7, 1);
    builder.continue_if(builder.and(has(saved_state, &[1, 2]), has(extended, &[avx2])), old);
    builder.branch(
        builder.and(has(saved_state, &[5, 6, 7]), has(extended, &avx512)),
        settle_for(Level::Avx512),
        narrow,
    );
    function
}
