//! The outlined function for one target: guard, scratch, loops. It returns whether it did the nest's work.

use super::{Emitter, generated};
use crate::algebra::{Poly, Var};
use crate::llvm::{Builder, Ty, Unit, Value};
use crate::lower::Program;
use crate::model::{Frame, Span};
use crate::schedule::Threshold;
use crate::target::Target;
use itertools::Itertools;

/// `worthwhile` is tested here as far as the caller cannot test it.
pub fn kernel(
    unit: Unit,
    name: &str,
    (ty, like): (Ty, Value),
    frame: &Frame,
    target: &Target,
    program: &Program,
    worthwhile: &Threshold,
) -> Value {
    let function = generated(unit, name, ty, like);
    function.add_attribute("noinline");
    let features = like.string_attribute("target-features").into_iter().filter(|features| !features.is_empty());
    function.add_string_attribute(
        "target-features",
        &features.chain(target.level.features().iter().map(|name| format!("+{name}"))).join(","),
    );
    for width in ["min-legal-vector-width", "prefer-vector-width"] {
        function.add_string_attribute(width, &(8 * target.vector_bytes).to_string());
    }
    let mut emitter = Emitter::new(Builder::defining(unit, function), frame, function.parameters());
    emitter.level = target.level;
    let fail = emitter.builder.new_block();
    Builder::at_end(unit, fail).ret(Some(emitter.builder.boolean(false)));

    emitter.overflow = Some(emitter.builder.boolean(false));
    let untested = worthwhile.tests().into_iter().filter(|part| !emitter.is_ready(part)).collect();
    emitter.guard(untested, fail);
    program.params().into_iter().for_each(|id| _ = emitter.param(id));
    let threads = emitter.thread_count(program);
    emitter.vars.insert(Var::Threads, threads);
    for (id, size) in program.sizes.iter().enumerate() {
        let size = emitter.poly(size);
        emitter.vars.insert(Var::Size(id), size);
    }
    let undo: Vec<&Span> = frame.arrays.iter().flat_map(|array| &array.undo).collect();
    let lengths: Vec<Poly> = undo.iter().map(|span| (&span.end - &span.start).greater(&0.into())).collect();
    let saved = undo
        .iter()
        .zip(&lengths)
        .map(|(span, length)| (emitter.address(&span.start), emitter.poly(length)))
        .collect_vec();
    emitter.settle(emitter.builder.boolean(true), fail);
    let scratch = emitter.reserve(&[super::threads::with_copies(program), lengths].concat(), fail);
    emitter.overflow = None;

    let copies = (program.buffers.len()..).map(|id| emitter.vars[&Var::Buffer(id)]).take(saved.len()).collect_vec();
    let copy = |builder: &Builder, to: Value, from: Value, bytes: Value| {
        builder.intrinsic("memcpy", &[to.ty(), from.ty(), bytes.ty()], &[to, from, bytes, builder.boolean(false)]);
    };
    saved.iter().zip(&copies).for_each(|((original, bytes), kept)| copy(&emitter.builder, *kept, *original, *bytes));
    let give_up = emitter.builder.new_block();
    emitter.give_up = Some(give_up);
    emitter.describe_objects(program.buffers.len());
    emitter.code(program, &program.code);
    emitter.unreserve(&scratch);
    emitter.builder.ret(Some(emitter.builder.boolean(true)));

    emitter.builder.move_to(give_up);
    saved.iter().zip(&copies).for_each(|((original, bytes), kept)| copy(&emitter.builder, *original, *kept, *bytes));
    emitter.unreserve(&scratch);
    emitter.builder.jump(fail);
    function
}
