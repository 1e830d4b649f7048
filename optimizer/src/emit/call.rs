//! Puts the size test and the call in front of the original nest, which stays as the way to go when either says no.

use super::Emitter;
use crate::algebra::Cond;
use crate::llvm::{Builder, Ty, Unit};
use crate::model::{Model, Type};
use crate::structure::{Cell, Sink, Site, Source};
use itertools::Itertools;

/// The room for each output.
const SLOT: i128 = 16;

pub fn install(
    unit: Unit,
    site: &Site,
    model: &Model,
    (entry, ty): (&str, Ty),
    worthwhile: &Cond,
    counter: Option<&str>,
) {
    let jump = site.preheader.terminator();
    let builder = Builder::at_end(unit, site.preheader);
    builder.locate_like(jump);
    jump.erase_instruction();
    let (original, results) =
        (builder.new_block(), builder.slot(unit.ty(Type::Int(128)).array(model.outputs.len() as u64)));
    let address = |builder: &Builder, cell: &Cell| builder.offset(cell.root, builder.index(cell.offset));
    let input = |source: &Source| match source {
        Source::Value(value) => *value,
        Source::Cell(cell) => builder.load(unit.ty(cell.ty), address(&builder, cell), cell.align),
    };
    let inputs = site.inputs.iter().map(input).chain([results]).collect_vec();

    let mut emitter = Emitter::new(builder, model, inputs);
    for part in worthwhile.clone().conjuncts().iter().filter(|part| emitter.is_ready(part)).collect_vec() {
        let large_enough = emitter.cond(part);
        // Only small calls can feel the cost of this test.
        emitter.builder.rarely_continue_if(large_enough, original);
    }
    let builder = &emitter.builder;
    let function = unit.declare(entry, ty);
    function.add_attribute("nounwind");
    builder.continue_if(builder.call(function, &emitter.inputs), original);

    let count = |fast: bool| {
        counter.into_iter().for_each(|name| _ = builder.call_named(name, unit.void(), &[builder.boolean(fast)]))
    };
    count(true);
    for ((sink, ty), at) in site.outputs.iter().zip(&model.outputs).zip(0..) {
        let value = builder.load(unit.ty(*ty), builder.offset(results, builder.index(SLOT * at)), 8);
        match sink {
            Sink::Phi(phi) => phi.add_incoming(value, builder.block()),
            Sink::Cell(cell) => _ = builder.store(value, address(builder, cell), cell.align),
        }
    }
    builder.jump(site.exit);

    builder.move_to(original);
    count(false);
    builder.jump(site.header);
    for phi in site.header.phis() {
        let incoming = phi
            .incoming()
            .into_iter()
            .map(|(value, from)| (value, if from == site.preheader { original } else { from }));
        phi.set_incoming(unit, &incoming.collect_vec());
    }
}
