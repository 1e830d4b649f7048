//! The run-time guard. All its arithmetic is checked, and an overflow fails it.

use super::Emitter;
use crate::algebra::{Cond, Poly, Term, Var};
use crate::llvm::{Block, Value};
use crate::model::{Binary, Guard, ParamValue};

impl Emitter<'_> {
    /// Goes to `fail` unless the model holds and each of `worthwhile` does. No memory is read while a condition that
    /// could be tested has not been.
    pub fn guard(&mut self, worthwhile: Vec<Cond>, fail: Block) {
        let required = self.frame.guard.iter().filter_map(|step| match step {
            Guard::Require(cond) if !self.reads_table(&cond.polys()) => Some(cond.clone()),
            _ => None,
        });
        let mut untested: Vec<Cond> = worthwhile.into_iter().chain(required).collect();
        self.test_what_is_ready(&mut untested, fail);
        for step in &self.frame.guard {
            match step {
                Guard::Load { param, address, align } => {
                    let address = self.address(address);
                    self.settle(self.builder.boolean(true), fail);
                    let loaded = self.builder.load(self.ty(self.frame.params[*param].ty), address, *align);
                    self.params.insert(*param, self.builder.freeze(loaded));
                    self.test_what_is_ready(&mut untested, fail);
                }
                Guard::Uniform { param, places } => self.require_uniform(*param, places, fail),
                Guard::DisjointRows { tables, spans } => self.require_disjoint(tables, spans, fail),
                Guard::Require(cond) if self.reads_table(&cond.polys()) => {
                    let holds = self.cond(cond);
                    self.settle(holds, fail);
                }
                Guard::Require(_) => {}
            }
        }
        assert!(untested.is_empty(), "the guard never loads what {untested:?} need");
    }

    /// Whether computing them loads a row's pointer, which must stay behind the steps before it.
    fn reads_table(&self, polys: &[&Poly]) -> bool {
        polys.iter().flat_map(|poly| poly.subterms()).any(|term| match term {
            Term::Var(Var::Param(id)) if let ParamValue::Derived(poly) = &self.frame.params[*id].value => {
                self.reads_table(&[poly])
            }
            _ => matches!(term, Term::Row(_)),
        })
    }

    fn test_what_is_ready(&mut self, untested: &mut Vec<Cond>, fail: Block) {
        let mut passed = self.builder.boolean(true);
        for cond in untested.extract_if(.., |cond| self.is_ready(cond)).collect::<Vec<_>>() {
            let holds = self.cond(&cond);
            passed = self.builder.binary(Binary::And, passed, holds);
        }
        self.settle(passed, fail);
    }

    /// Goes to `fail` unless `passed` is true and nothing has overflowed.
    pub fn settle(&mut self, passed: Value, fail: Block) {
        let overflow = self.overflow.replace(self.builder.boolean(false)).expect("the guard's arithmetic is checked");
        // In a branch of its own, from which LLVM learns not to test the same sums again.
        let exact = self.builder.new_block();
        self.builder.branch(overflow, fail, exact);
        self.builder.move_to(exact);
        self.builder.continue_if(passed, fail);
    }
}
