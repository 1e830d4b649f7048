//! Parallel loops, outlined and run on libgomp.

use super::scratch::padded;
use super::{Emitter, generated};
use crate::algebra::{Poly, Var};
use crate::llvm::{Builder, Value};
use crate::lower::{Code, LINE, Loop, Program, Threads};
use crate::model::{Binary, Cast, Relation, Sign, Type};
use itertools::Itertools;

/// The room for each value that is handed to the threads.
const SLOT: i128 = 16;

/// The size of each buffer, with a copy for each thread where it needs them.
pub fn with_copies(program: &Program) -> Vec<Poly> {
    fn is_private(code: &Code, buffer: usize) -> bool {
        match code {
            Code::Sequence(parts) => parts.iter().any(|part| is_private(part, buffer)),
            Code::Loop(Loop { threads: Some(threads), .. }) => threads.private.contains(&buffer),
            Code::Loop(found) => found.versions.iter().any(|version| is_private(&version.body, buffer)),
            Code::Run(..) => false,
        }
    }
    let size = |(id, bytes): (usize, &Poly)| {
        if is_private(&program.code, id) { padded(bytes) * Var::Threads } else { bytes.clone() }
    };
    program.buffers.iter().enumerate().map(size).collect()
}

fn ask(builder: &Builder, name: &str) -> Value {
    builder.cast(Cast::Extend(Sign::Signed), builder.call_named(name, builder.unit.ty(Type::Int(32)), &[]), Type::INDEX)
}

impl Emitter<'_> {
    pub fn thread_count(&self, program: &Program) -> Value {
        if program.code.uses_threads() { ask(&self.builder, "omp_get_max_threads") } else { self.builder.index(1) }
    }

    pub fn on_threads(&mut self, program: &Program, found: &Loop, threads: &Threads) {
        if let Some(pipeline) = threads.pipeline {
            let (lines, bytes) =
                (self.vars[&Var::Buffer(pipeline.progress)], self.poly(&(&program.buffers[pipeline.progress] - LINE)));
            self.publish(lines, self.builder.index(i64::MAX.into()));
            self.counted(self.builder.index(LINE), bytes, |emitter, at| {
                emitter.publish(emitter.builder.offset(lines, at), emitter.builder.index(i64::MIN.into()));
                emitter.builder.add(at, emitter.builder.index(LINE))
            });
        }
        let in_scope = |var: &&Var| var.is_invariant() || self.nesting.contains(var);
        let (params, vars) =
            (self.params.keys().copied().collect_vec(), self.vars.keys().filter(in_scope).copied().collect_vec());
        let values = params.iter().map(|id| self.params[id]).chain(vars.iter().map(|var| self.vars[var])).collect_vec();
        let (unit, like, pointer, index) =
            (self.builder.unit, self.builder.block().function(), self.ty(Type::Pointer), self.ty(Type::INDEX));
        let shared = self.builder.slot(self.ty(Type::Int(128)).array(values.len() as u64));
        let slot =
            |builder: &Builder, record: Value, at: usize| builder.offset(record, builder.index(SLOT * at as i128));
        values
            .iter()
            .enumerate()
            .for_each(|(at, value)| _ = self.builder.store(*value, slot(&self.builder, shared, at), 8));

        let body =
            generated(unit, &format!("{}.share", like.name()), unit.void().returned_by(&[pointer, index, index]), like);
        let [record, thread, count] = body.parameters()[..] else { unreachable!("three parameters") };
        let mut inner = Emitter::new(Builder::defining(unit, body), self.frame, Vec::new());
        inner.level = self.level;
        let mut received = values
            .iter()
            .enumerate()
            .map(|(at, value)| inner.builder.load(value.ty(), slot(&inner.builder, record, at), 8))
            .collect_vec()
            .into_iter();
        inner.params = params.into_iter().zip(&mut received).collect();
        inner.vars = vars.into_iter().zip(received).collect();
        (inner.nesting, inner.scopes) = (self.nesting.clone(), self.scopes.clone());
        inner.share(program, found, threads, thread, count);

        let start = generated(unit, &format!("{}.thread", like.name()), unit.void().returned_by(&[pointer]), like);
        let builder = Builder::defining(unit, start);
        builder.call(
            body,
            &[start.parameters()[0], ask(&builder, "omp_get_thread_num"), ask(&builder, "omp_get_num_threads")],
        );
        builder.ret(None);

        let (enough, builder) = (self.cond(&threads.when), &self.builder);
        let (alone, after) = (builder.new_block(), builder.new_block());
        builder.continue_if(enough, alone);
        let count = builder.cast(Cast::Truncate, self.vars[&Var::Threads], Type::Int(32));
        builder.call_named("GOMP_parallel", unit.void(), &[start, shared, count, builder.int32(0)]);
        builder.jump(after);
        builder.move_to(alone);
        builder.call(body, &[shared, builder.index(0), builder.index(1)]);
        builder.enter(after);
    }

    /// Says that all positions before `reached` are done, in this step and in those before it.
    pub fn publish(&self, own: Value, reached: Value) {
        self.builder.atomic(self.builder.store(reached, own, 8));
    }

    pub fn wait_for_previous(&self, own: Value, needed: Value) {
        let builder = &self.builder;
        let (look, ready) = (builder.new_block(), builder.new_block());
        builder.enter(look);
        let reached = builder.atomic(builder.load(needed.ty(), builder.offset(own, builder.index(-LINE)), 8));
        builder.continue_if(builder.signed(reached, Relation::Less, needed), ready);
        builder.call_named("sched_yield", self.ty(Type::Int(32)), &[]);
        builder.jump(look);
        builder.move_to(ready);
    }

    /// One thread's steps: every `count`th, which also evens out a triangle.
    fn share(&mut self, program: &Program, found: &Loop, threads: &Threads, thread: Value, count: Value) {
        for id in threads.private.clone() {
            let distance = self.poly(&padded(&program.buffers[id]));
            let own =
                self.builder.offset(self.vars[&Var::Buffer(id)], self.builder.binary(Binary::Mul, distance, thread));
            self.vars.insert(Var::Buffer(id), own);
        }
        let [version] = &found.versions[..] else { unreachable!("a parallel loop has one version") };
        let (first, last, step) = (self.poly(&found.first), self.poly(&found.last), self.poly(&version.step));
        let times = |builder: &Builder, factor: Value| builder.binary(Binary::Mul, step, factor);
        self.nesting.push(found.var);
        self.counted(self.builder.add(first, times(&self.builder, thread)), last, |emitter, current| {
            emitter.stage = threads.pipeline.map(|pipeline| {
                let builder = &emitter.builder;
                let number =
                    builder.binary(Binary::Div(Sign::Unsigned), builder.binary(Binary::Sub, current, first), step);
                let line = builder.binary(Binary::Mul, builder.add(number, builder.index(1)), builder.index(LINE));
                (pipeline.inner, builder.offset(emitter.vars[&Var::Buffer(pipeline.progress)], line))
            });
            emitter.step(program, found.var, current, version);
            // A step is over only when all before it are, however short its own inner loop was.
            if let Some((_, own)) = emitter.stage {
                let over = emitter.builder.index(i64::MAX.into());
                emitter.wait_for_previous(own, over);
                emitter.publish(own, over);
            }
            emitter.builder.add(current, times(&emitter.builder, count))
        });
        self.builder.ret(None);
    }
}
