//! Lets small calls run a function exactly as rustc compiles it.
//!
//! Preparing a function for its nests changes how LLVM treats its loops, and so does the call in front of them. Where
//! the sizes can be told at once, the function therefore keeps its body, and hands only large calls to the prepared one.
//! Either does the same, so the test need not be exact.

use super::Emitter;
use crate::algebra::{Monomial, Poly, Term, Var};
use crate::llvm::{Block, Builder, Opcode, Unit, Value};
use crate::model::{Binary, Cast, Frame, Op, Param, ParamValue, Sign, Type};
use crate::schedule::Threshold;
use crate::structure::{Prelude, Site, Source, Step};
use itertools::Itertools;
use std::collections::HashMap;

pub struct SizeTest<'a> {
    pub site: &'a Site,
    pub frame: &'a Frame,
    pub worthwhile: &'a Threshold,
    pub counter: Option<String>,
}

/// Returns the function that is to get the prepared body: a new one, or else `original`. The tests are of all the
/// optimized nests of its copy in `unit`.
pub fn divert(original: Value, unit: Unit, tests: &[SizeTest]) -> Value {
    let Some((prelude, thresholds)) = plan(unit, tests).filter(|_| original.can_pass_on_arguments()) else {
        return original;
    };
    let (home, prepared) = (original.unit(), original.sibling("prepared"));
    // Apart from the test, the body gets its registers as if there were none. Only a division is worth sharing.
    let divides = |step: &Step| matches!(step, Step::Value(value) if value.is(Opcode::LLVMUDiv));
    let apart = (original.has("noinline") && !prelude.steps.iter().any(divides)).then(|| original.sibling("plain"));
    apart.iter().for_each(|apart| apart.take_body(original));
    let body = original.blocks().first().copied();
    let builder =
        if body.is_some() { Builder::in_new_entry(home, original) } else { Builder::defining(home, original) };
    let (large, small) = (builder.new_block(), builder.new_block());
    let emitter = Emitter::new(builder, tests[0].frame, Vec::new());
    let copy = tests[0].site.header.function();
    let mut values: HashMap<Value, Value> = copy.parameters().into_iter().zip(original.parameters()).collect();
    for step in prelude.steps {
        match step {
            Step::Value(value) if values.contains_key(&value) => {}
            Step::Value(value) => _ = values.insert(value, emitter.again(unit, value, &values, large)),
            Step::Phi(phi, first) => _ = values.insert(phi, values[&first]),
            Step::Branch { test, taken } => {
                let builder = &emitter.builder;
                builder.continue_if(if taken { values[&test] } else { builder.not(values[&test]) }, large);
            }
        }
    }
    let mut builder = emitter.builder;
    for (test, threshold) in tests.iter().zip(thresholds) {
        let (too_small, mut emitter) = (builder.new_block(), Emitter::new(builder, test.frame, Vec::new()));
        for id in 0..test.frame.params.len() {
            let value = test.source_of(id).and_then(|source| values.get(&source));
            emitter.params.extend(value.map(|value| (id, *value)));
        }
        for part in threshold.tests() {
            let holds = emitter.cond(&part);
            emitter.builder.rarely_continue_if(emitter.builder.freeze(holds), too_small);
        }
        builder = emitter.builder;
        builder.jump(large);
        builder.move_to(too_small);
    }
    builder.jump(small);
    builder.move_to(large);
    builder.pass_on_arguments(prepared);

    builder.move_to(small);
    for counter in tests.iter().filter_map(|test| test.counter.as_ref()) {
        builder.call_named(counter, home.void(), &[builder.boolean(false)]);
    }
    apart.into_iter().for_each(|apart| builder.pass_on_arguments(apart));
    body.into_iter().for_each(|body| builder.jump(body));
    prepared
}

/// For each nest, a threshold that the prelude can test and that every large call passes.
fn plan(unit: Unit, tests: &[SizeTest]) -> Option<(Prelude, Vec<Threshold>)> {
    let (mut prelude, mut thresholds) = (Prelude::new(unit, tests[0].site.header.function()), Vec::new());
    for test in tests {
        prelude.enter(test.site);
        let trips = test.worthwhile.trips.iter().map(|(trip, least)| Some((test.at_most(trip, &mut prelude)?, *least)));
        let threshold = Threshold { trips: trips.collect::<Option<_>>()?, work: test.worthwhile.work };
        thresholds.push(Some(threshold).filter(|threshold| !threshold.tests().is_empty())?);
    }
    Some((prelude, thresholds))
}

impl SizeTest<'_> {
    /// The value of the copy that a parameter is, if it is one.
    fn source_of(&self, param: usize) -> Option<Value> {
        match self.frame.params[param].value {
            ParamValue::Input(at, _) => match self.site.inputs.get(at)? {
                Source::Value(value) | Source::Resumed(value) => Some(*value),
                Source::Cell(_) => None,
            },
            ParamValue::Load { .. } => self.site.loads.get(self.frame.hoisted.get(&param)?).copied(),
            _ => None,
        }
    }

    fn can_compute(&self, var: Var, prelude: &mut Prelude) -> bool {
        let Var::Param(id) = var else { return false };
        match &self.frame.params[id] {
            param @ Param { value: ParamValue::Derived(_) | ParamValue::Computed(_), .. } => {
                param.operands(&self.frame.exprs).into_iter().all(|id| self.can_compute(Var::Param(id), prelude))
            }
            _ => self.source_of(id).is_some_and(|value| prelude.add(value)),
        }
    }

    /// A trip count without what is not known yet and can only shorten it, such as a capacity or an outer index.
    fn at_most(&self, trip: &Poly, prelude: &mut Prelude) -> Option<Poly> {
        let bound = |(monomial, coefficient): (&Monomial, i128)| {
            let whole = Poly::product(monomial.clone(), coefficient);
            let factor = match &monomial[..] {
                _ if whole.vars().into_iter().all(|var| self.can_compute(var, prelude)) => return Some(whole),
                [Term::Var(Var::Param(id))] if let ParamValue::Derived(value) = &self.frame.params[*id].value => {
                    return self.at_most(&(value * coefficient), prelude);
                }
                [Term::Var(_)] if coefficient < 0 => Poly::default(),
                [Term::Min(a, b)] if coefficient > 0 => {
                    self.at_most(a, prelude).or_else(|| self.at_most(b, prelude))?
                }
                _ => return None,
            };
            Some(factor * coefficient)
        };
        trip.terms().map(bound).sum()
    }
}

impl Emitter<'_> {
    /// Computes a value of the copy here. It may be what the copy never computes, so nothing is assumed of it.
    fn again(&self, unit: Unit, value: Value, values: &HashMap<Value, Value>, in_doubt: Block) -> Value {
        let (builder, ty) = (&self.builder, value.ty().scalar().expect("a prelude has scalars"));
        match value.opcode() {
            None => value,
            Some(Opcode::LLVMLoad) => builder.freeze(builder.load(value.ty(), values[&value.operand(0)], 1)),
            Some(Opcode::LLVMGetElementPtr) => {
                let (base, constant, scaled) = value.address_parts(unit).expect("a prelude has plain addresses");
                scaled.into_iter().fold(
                    builder.offset(values[&base], builder.index(constant)),
                    |address, (index, size)| {
                        let index = builder.cast(Cast::Extend(Sign::Signed), values[&index], Type::INDEX);
                        builder.offset(address, builder.binary(Binary::Mul, index, builder.index(size)))
                    },
                )
            }
            _ => {
                let (op, operands) = value.operation().expect("a prelude has no effects");
                match (&op, &operands.iter().map(|operand| values[operand]).collect_vec()[..]) {
                    // In this form LLVM finds it again in the function's own body.
                    (Op::Binary(binary @ (Binary::Div(Sign::Unsigned) | Binary::Rem(Sign::Unsigned))), &[a, b]) => {
                        let b = builder.freeze(b);
                        builder.continue_if(builder.is_nonzero(b), in_doubt);
                        builder.binary(*binary, a, b)
                    }
                    (_, operands) => self.apply(&op, ty, operands),
                }
            }
        }
    }
}
