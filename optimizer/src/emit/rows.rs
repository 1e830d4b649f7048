//! The parts of the guard that inspect the rows of a `Vec<Vec<T>>`.

use super::{Emitter, generated, weak};
use crate::algebra::Poly;
use crate::llvm::{Block, Builder, Value};
use crate::model::{Binary, Cast, Places, Relation, Sign, Span, Type};
use itertools::Itertools;

/// A span in the list to be sorted: start, end, and whether it is written.
const RECORD: i128 = 24;

impl Emitter<'_> {
    /// Runs `visit` on each 64-bit entry of a table. An overflow in its bounds must have been ruled out.
    fn each_entry(&mut self, first: Value, last: Value, stride: i128, mut visit: impl FnMut(&mut Self, Value)) {
        self.counted(first, last, |emitter, at| {
            let entry = emitter.builder.load(
                emitter.ty(Type::INDEX),
                emitter.builder.cast(Cast::IntToPointer, at, Type::Pointer),
                1,
            );
            visit(emitter, entry);
            emitter.builder.add(at, emitter.builder.index(stride))
        });
    }

    pub fn require_uniform(&mut self, param: usize, places: &Places, fail: Block) {
        let (first, last, expected) = (self.poly(&places.first), self.poly(&places.last), self.param(param));
        self.settle(self.builder.boolean(true), fail);
        self.each_entry(first, last, places.stride, |emitter, length| {
            emitter.builder.continue_if(emitter.builder.signed(length, Relation::Equal, expected), fail)
        });
    }

    pub fn require_disjoint(&mut self, tables: &[(Places, Span)], spans: &[Span], fail: Block) {
        if tables.iter().any(|(_, span)| span.written) {
            return self.sort_and_sweep(tables, spans, fail);
        }
        for ((places, row), written) in tables.iter().cartesian_product(spans) {
            let [first, last, lowest, highest] =
                [&places.first, &places.last, &(&written.end - &row.start), &(&written.start - &row.end)]
                    .map(|poly| self.poly(poly));
            self.settle(self.builder.boolean(true), fail);
            self.each_entry(first, last, places.stride, |Emitter { builder, .. }, row| {
                builder.continue_if(
                    builder.or(
                        builder.signed(row, Relation::AtLeast, lowest),
                        builder.signed(row, Relation::AtMost, highest),
                    ),
                    fail,
                );
            });
        }
    }

    /// Sorts all spans by their starts, so that one pass finds any overlap.
    fn sort_and_sweep(&mut self, tables: &[(Places, Span)], spans: &[Span], fail: Block) {
        let rows = tables.iter().map(|(places, _)| (&places.last - &places.first).quotient(&places.stride.into()) + 1);
        let count = rows.sum::<Poly>() + spans.len() as i128;
        let (count, bytes) = (self.poly(&count), self.poly(&(&count * RECORD)));
        let ends = tables
            .iter()
            .map(|(places, span)| [&places.first, &places.last, &span.start, &span.end].map(|poly| self.poly(poly)))
            .collect_vec();
        let plain = spans.iter().map(|span| (self.poly(&span.start), self.poly(&span.end), span.written)).collect_vec();
        let (index, pointer) = (self.ty(Type::INDEX), self.ty(Type::Pointer));
        let (sort, can_sort) =
            weak(&self.builder, "qsort", self.builder.unit.void().returned_by(&[pointer, index, index, pointer]));
        self.settle(can_sort, fail);
        let list = self.allocate(bytes, fail);

        let [filled, any_end, written_end, clash] = [(); 4].map(|()| self.builder.slot(index));
        [filled, any_end, written_end, clash]
            .into_iter()
            .for_each(|slot| _ = self.builder.store(index.zero(), slot, 8));
        let push = |builder: &Builder, start: Value, end: Value, written: bool| {
            let at = builder.load(index, filled, 8);
            for (field, offset) in [start, end, builder.index(written.into())].into_iter().zip([0, 8, 16]) {
                builder.store(field, builder.offset(list, builder.add(at, builder.index(offset))), 8);
            }
            builder.store(builder.add(at, builder.index(RECORD)), filled, 8);
        };
        plain.into_iter().for_each(|(start, end, written)| push(&self.builder, start, end, written));
        for ((places, span), [first, last, start, end]) in tables.iter().zip(ends) {
            self.each_entry(first, last, places.stride, |Emitter { builder, .. }, row| {
                push(builder, builder.add(row, start), builder.add(row, end), span.written)
            });
        }
        self.builder.call(sort, &[list, count, self.builder.index(RECORD), self.comparison()]);

        let last = self.builder.add(bytes, self.builder.index(-RECORD));
        self.counted(self.builder.index(0), last, |Emitter { builder, .. }, at| {
            let [start, end, written] = [0, 8, 16]
                .map(|offset| builder.load(index, builder.offset(list, builder.add(at, builder.index(offset))), 8));
            let (written, inhabited) = (builder.is_nonzero(written), builder.signed(start, Relation::Less, end));
            let [any, of_written, found] = [any_end, written_end, clash].map(|slot| builder.load(index, slot, 8));
            let overlaps =
                builder.and(inhabited, builder.signed(start, Relation::Less, builder.select(written, any, of_written)));
            builder.store(builder.select(overlaps, builder.index(1), found), clash, 8);
            let further = |so_far: Value, counts: Value| {
                builder.select(builder.and(counts, builder.signed(end, Relation::Greater, so_far)), end, so_far)
            };
            builder.store(further(any, inhabited), any_end, 8);
            builder.store(further(of_written, builder.and(inhabited, written)), written_end, 8);
            builder.add(at, builder.index(RECORD))
        });
        self.release(list);
        self.builder.continue_if(self.builder.not(self.builder.is_nonzero(self.builder.load(index, clash, 8))), fail);
    }

    fn comparison(&self) -> Value {
        let (unit, pointer) = (self.builder.unit, self.ty(Type::Pointer));
        let function = generated(
            unit,
            "polyrustc.compare",
            self.ty(Type::Int(32)).returned_by(&[pointer, pointer]),
            self.builder.block().function(),
        );
        let builder = Builder::defining(unit, function);
        let [a, b] = [0, 1].map(|at| builder.load(self.ty(Type::INDEX), function.parameters()[at], 8));
        let [above, below] = [Relation::Greater, Relation::Less]
            .map(|relation| builder.cast(Cast::Extend(Sign::Unsigned), builder.signed(a, relation, b), Type::Int(32)));
        builder.ret(Some(builder.binary(Binary::Sub, above, below)));
        function
    }
}
