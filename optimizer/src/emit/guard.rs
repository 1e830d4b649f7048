//! The run-time guard. All its arithmetic is checked, and an overflow fails it.

use super::Emitter;
use crate::algebra::Cond;
use crate::llvm::{Block, Value};
use crate::model::{Binary, Guard};

impl Emitter<'_> {
    /// Goes to `fail` unless the model holds and each of `worthwhile` does.
    pub fn guard(&mut self, mut worthwhile: Vec<Cond>, fail: Block) {
        let mut passed = self.builder.boolean(true);
        for step in &self.frame.guard {
            if let Guard::Require(cond) = step {
                let holds = self.cond(cond);
                passed = self.builder.binary(Binary::And, passed, holds);
                continue;
            }
            self.settle(std::mem::replace(&mut passed, self.builder.boolean(true)), fail);
            match step {
                Guard::Load { param, address, align } => {
                    let address = self.address(address);
                    self.settle(passed, fail);
                    self.params.insert(
                        *param,
                        self.builder.freeze(self.builder.load(self.ty(self.frame.params[*param].ty), address, *align)),
                    );
                    for cond in worthwhile.extract_if(.., |cond| self.is_ready(cond)).collect::<Vec<_>>() {
                        let holds = self.cond(&cond);
                        self.settle(holds, fail);
                    }
                }
                Guard::Uniform { param, places } => self.require_uniform(*param, places, fail),
                Guard::DisjointRows { tables, spans } => self.require_disjoint(tables, spans, fail),
                Guard::Require(_) => {}
            }
        }
        self.settle(passed, fail);
    }

    /// Goes to `fail` unless `passed` is true and nothing has overflowed.
    pub fn settle(&mut self, passed: Value, fail: Block) {
        let overflow = self.overflow.replace(self.builder.boolean(false)).expect("the guard's arithmetic is checked");
        self.builder.continue_if(self.builder.and(passed, self.builder.not(overflow)), fail);
    }
}
