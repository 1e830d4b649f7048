//! For a counting build: how often each nest took its fast path, appended at exit to the file named by `POLY_COUNTS`.

use super::generated;
use crate::llvm::{Builder, Linkage, Unit, Value};
use crate::model::Type;

/// Defines `void symbol(i1 fast)`.
pub fn counter(unit: Unit, symbol: &str, nest: &str, like: Value) {
    let (index, pointer, int) = (unit.ty(Type::INDEX), unit.ty(Type::Pointer), unit.ty(Type::Int(32)));
    let [calls, fast, slow] = [(); 3].map(|()| unit.variable(index.zero(), false));

    let report = generated(unit, &format!("{symbol}.report"), unit.void().returned_by(&[]), like);
    let builder = Builder::defining(unit, report);
    let (path, done) = (builder.call_named("getenv", pointer, &[unit.c_string("POLY_COUNTS")]), builder.new_block());
    builder.continue_if(builder.is_nonzero(path), done);
    let file = builder.call_named("fopen", pointer, &[path, unit.c_string("a")]);
    builder.continue_if(builder.is_nonzero(file), done);
    let [fast_total, slow_total] = [fast, slow].map(|count| builder.atomic(builder.load(index, count, 8)));
    let print = unit.declare("fprintf", int.returned_by_variadic(&[pointer, pointer]));
    builder.call(print, &[file, unit.c_string("%s %llu %llu\n"), unit.c_string(nest), fast_total, slow_total]);
    builder.call_named("fclose", int, &[file]);
    builder.enter(done);
    builder.ret(None);

    let function = generated(unit, symbol, unit.void().returned_by(&[unit.ty(Type::BOOL)]), like);
    function.set_linkage(Linkage::LLVMExternalLinkage);
    let builder = Builder::defining(unit, function);
    let done = builder.new_block();
    builder.atomic_add(builder.select(function.parameters()[0], fast, slow), builder.index(1));
    builder.continue_if(builder.not(builder.is_nonzero(builder.atomic_add(calls, builder.index(1)))), done);
    builder.call_named("atexit", int, &[report]);
    builder.enter(done);
    builder.ret(None);
}
