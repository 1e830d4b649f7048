//! Scratch memory for one call: a little stack, or else the C library's heap.

use super::{Emitter, weak};
use crate::algebra::{Poly, Var};
use crate::llvm::{Block, Value};
use crate::lower::LINE;
use crate::model::{Binary, Cast, Relation, Type};

const STACK_BYTES: i128 = 8 << 10;
/// A nest that would need more runs as it was written.
const MOST_BYTES: i128 = 1 << 30;

/// The memory to be released when the nest is over: null if there is none.
pub struct Scratch(Option<Value>);

/// The distance between two threads' copies of a buffer.
pub fn padded(bytes: &Poly) -> Poly {
    bytes.rounded_up(LINE) + LINE
}

impl Emitter<'_> {
    /// Gives each `Var::Buffer` its address, or goes to `fail`.
    pub fn reserve(&mut self, buffers: &[Poly], fail: Block) -> Scratch {
        if buffers.is_empty() {
            return Scratch(None);
        }
        let sizes: Vec<Value> = buffers.iter().map(|bytes| self.poly(&padded(bytes))).collect();
        let total = self.poly(&(buffers.iter().map(padded).sum::<Poly>() + LINE));
        self.settle(self.builder.signed(total, Relation::AtMost, self.builder.index(MOST_BYTES)), fail);
        let (small, large, ready) = (self.builder.block(), self.builder.new_block(), self.builder.new_block());
        self.builder.branch(
            self.builder.signed(total, Relation::AtMost, self.builder.index(STACK_BYTES)),
            ready,
            large,
        );
        self.builder.move_to(large);
        let (heap, builder) = (self.allocate(total, fail), &self.builder);
        let (large, stack) = (builder.block(), builder.slot(self.ty(Type::Int(8)).array(STACK_BYTES as u64)));
        builder.enter(ready);
        let (start, owned) = (builder.phi(stack, small), builder.phi(stack.ty().zero(), small));
        [start, owned].into_iter().for_each(|phi| phi.add_incoming(heap, large));
        let misaligned =
            builder.binary(Binary::Sub, builder.index(0), builder.cast(Cast::PointerToInt, start, Type::INDEX));
        let mut next = builder.offset(start, builder.binary(Binary::And, misaligned, builder.index(LINE - 1)));
        for (id, size) in sizes.into_iter().enumerate() {
            self.vars.insert(Var::Buffer(id), next);
            next = builder.offset(next, size);
        }
        Scratch(Some(owned))
    }

    pub fn unreserve(&self, Scratch(owned): &Scratch) {
        if let Some(owned) = *owned {
            let after = self.builder.new_block();
            self.builder.continue_if(self.builder.is_nonzero(owned), after);
            self.release(owned);
            self.builder.enter(after);
        }
    }

    pub fn allocate(&self, bytes: Value, fail: Block) -> Value {
        let (malloc, present) = weak(&self.builder, "malloc", self.ty(Type::Pointer).returned_by(&[bytes.ty()]));
        self.builder.continue_if(self.builder.and(present, self.free().1), fail);
        let memory = self.builder.call(malloc, &[bytes]);
        self.builder.continue_if(self.builder.is_nonzero(memory), fail);
        memory
    }

    pub fn release(&self, memory: Value) {
        self.builder.call(self.free().0, &[memory]);
    }

    fn free(&self) -> (Value, Value) {
        weak(&self.builder, "free", self.builder.unit.void().returned_by(&[self.ty(Type::Pointer)]))
    }
}
