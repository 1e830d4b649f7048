//! Puts the size test and the call in front of the original nest, which stays as the way to go when either says no.

use super::{Emitter, SizeTest};
use crate::llvm::{Block, Builder, Unit, Value};
use crate::model::Type;
use crate::structure::{Cell, Resumption, Sink, Site, Source};
use itertools::Itertools;
use std::collections::HashMap;

/// The room for each output.
const SLOT: i128 = 16;

pub fn install(unit: Unit, SizeTest { site, frame, worthwhile, counter }: &SizeTest, entry: Value) {
    let jump = site.preheader.terminator();
    let builder = Builder::at_end(unit, site.preheader);
    builder.locate_like(jump);
    jump.erase_instruction();
    let initial = |phi: Value| (phi, phi.coming_from(site.preheader));
    let mut starts: HashMap<Value, Value> = site.header.phis().into_iter().map(initial).collect();
    let detour = site.resumption.as_ref().map(|way| (way.latch, come_back(&builder, site, way, &mut starts)));
    let (original, results) =
        (builder.new_block(), builder.slot(unit.ty(Type::Int(128)).array(frame.outputs.len() as u64)));
    let address = |builder: &Builder, cell: &Cell| builder.offset(cell.root, builder.index(cell.offset));
    let input = |source: &Source| match source {
        Source::Value(value) => *value,
        Source::Cell(cell) => builder.load(unit.ty(cell.ty), address(&builder, cell), cell.align),
        Source::Resumed(phi) => starts[phi],
    };
    let inputs = site.inputs.iter().map(input).chain([results]).collect_vec();

    let mut emitter = Emitter::new(builder, frame, inputs);
    for part in worthwhile.tests().iter().filter(|part| emitter.is_ready(part)).collect_vec() {
        let large_enough = emitter.cond(part);
        // Only small calls can feel the cost of this test.
        emitter.builder.rarely_continue_if(large_enough, original);
    }
    let builder = &emitter.builder;
    builder.continue_if(builder.call(entry, &emitter.inputs), original);

    let count = |fast: bool| {
        counter.iter().for_each(|name| _ = builder.call_named(name, unit.void(), &[builder.boolean(fast)]))
    };
    count(true);
    let mut unfinished = None;
    for ((sink, ty), at) in site.outputs.iter().zip(&frame.outputs).zip(0..) {
        let value = builder.load(unit.ty(*ty), builder.offset(results, builder.index(SLOT * at)), 8);
        match sink {
            Sink::Phi(phi) | Sink::Resumed(phi) => phi.add_incoming(value, builder.block()),
            Sink::Cell(cell) => _ = builder.store(value, address(builder, cell), cell.align),
            Sink::Unfinished => unfinished = Some(value),
        }
    }
    match unfinished {
        Some(unfinished) => _ = builder.branch(unfinished, site.header, site.exit),
        None => builder.jump(site.exit),
    }

    builder.move_to(original);
    count(false);
    builder.jump(site.header);
    let back = |from: Block| detour.filter(|(latch, _)| *latch == from).map_or(from, |(_, after)| after);
    for phi in site.header.phis() {
        let incoming = phi
            .incoming()
            .into_iter()
            .map(|(value, from)| if from == site.preheader { (starts[&phi], original) } else { (value, back(from)) });
        phi.set_incoming(unit, &incoming.collect_vec());
    }
}

/// Goes on in a block that the original loop comes back to after each iteration that took the rare path, and makes
/// `starts` the values there. Returns the block that now takes the loop's back edge.
fn come_back(builder: &Builder, site: &Site, way: &Resumption, starts: &mut HashMap<Value, Value>) -> Block {
    let (unit, again, after_latch) = (builder.unit, builder.new_block(), builder.new_block());
    let took_rare_path = builder.slot(unit.ty(Type::BOOL));
    let first = way.rare.instructions()[way.rare.phis().len()];
    Builder::before(unit, first).store(builder.boolean(true), took_rare_path, 1);
    way.latch.redirect(site.header, after_latch);
    let choosing = Builder::at_end(unit, after_latch);
    choosing.branch(choosing.load(unit.ty(Type::BOOL), took_rare_path, 1), again, site.header);

    builder.enter(again);
    for phi in site.header.phis() {
        let incoming = [(starts[&phi], site.preheader), (phi.coming_from(way.latch), after_latch)];
        starts.insert(phi, builder.phi_of(&incoming));
    }
    builder.store(builder.boolean(false), took_rare_path, 1);
    after_latch
}
