//! Loops, with their versions.

use super::Emitter;
use crate::algebra::{Cond, Poly, Var};
use crate::llvm::Value;
use crate::lower::{Code, Loop, Program, Version};
use crate::model::Relation;

impl Emitter<'_> {
    pub fn code(&mut self, program: &Program, code: &Code) {
        match code {
            Code::Sequence(parts) => parts.iter().for_each(|part| self.code(program, part)),
            Code::Run(lanes, assignments) => self.run(program, lanes, assignments),
            Code::Loop(found) => {
                let (entered, after) = (self.cond(&found.guard), self.builder.new_block());
                self.builder.continue_if(entered, after);
                match &found.threads {
                    Some(threads) => self.on_threads(program, found, threads),
                    None => self.versioned_loop(program, found),
                }
                self.builder.enter(after);
            }
        }
    }

    fn versioned_loop(&mut self, program: &Program, Loop { var, first, last, versions, .. }: &Loop) {
        let (first, last_value) = (self.poly(first), self.poly(last));
        let (before, choose, done) = (self.builder.block(), self.builder.new_block(), self.builder.new_block());
        self.builder.enter(choose);
        let start = self.builder.phi(first, before);
        self.builder.continue_if(self.builder.signed(start, Relation::AtMost, last_value), done);
        self.nesting.push(*var);
        for (at, version) in versions.iter().enumerate() {
            self.vars.insert(*var, start);
            let otherwise = (at + 1 < versions.len()).then(|| {
                let (chosen, otherwise) = (self.cond(&version.when), self.builder.new_block());
                self.builder.continue_if(chosen, otherwise);
                otherwise
            });
            let (entry, body) = (self.builder.block(), self.builder.new_block());
            self.builder.enter(body);
            let current = self.builder.phi(start, entry);
            let next = self.step(program, *var, current, version);
            if at == 0 {
                // The first version has a tight loop of its own.
                self.vars.insert(*var, next);
                let again = self.cond(&lasting(&version.when, *var, last));
                current.add_incoming(next, self.builder.block());
                self.builder.branch(again, body, if otherwise.is_some() { choose } else { done });
            } else {
                self.builder.jump(choose);
            }
            if versions.len() > 1 {
                start.add_incoming(next, self.builder.block());
            }
            otherwise.into_iter().for_each(|otherwise| self.builder.move_to(otherwise));
        }
        self.nesting.pop();
        self.builder.move_to(done);
    }

    /// Runs a version's body at `current`, and returns the variable's next value.
    pub fn step(&mut self, program: &Program, var: Var, current: Value, version: &Version) -> Value {
        self.vars.insert(var, current);
        let step = self.poly(&version.step);
        let (next, progress) = (self.builder.add(current, step), self.stage.filter(|(inner, _)| *inner == var));
        progress.iter().for_each(|(_, own)| self.wait_for_previous(*own, next));
        self.code(program, &version.body);
        progress.iter().for_each(|(_, own)| self.publish(*own, next));
        next
    }

    /// `for at in (first..=last).step_by(step)`
    pub fn counted(&mut self, first: Value, last: Value, body: impl FnOnce(&mut Self, Value) -> Value) {
        let (before, test, done) = (self.builder.block(), self.builder.new_block(), self.builder.new_block());
        self.builder.enter(test);
        let current = self.builder.phi(first, before);
        self.builder.continue_if(self.builder.signed(current, Relation::AtMost, last), done);
        let next = body(self, current);
        current.add_incoming(next, self.builder.block());
        self.builder.jump(test);
        self.builder.move_to(done);
    }
}

/// What of a condition that held before must be tested again after `var` has grown, as one bound where it can be.
fn lasting(when: &Cond, var: Var, last: &Poly) -> Cond {
    let (mut bound, mut others) = (last.clone(), Vec::new());
    for part in when.clone().conjuncts().into_iter().filter(|part| part.has(var)) {
        match (&part, part.polys()[0].stride(var).and_then(|stride| stride.as_constant())) {
            (Cond::NonNegative(_), Some(0..)) => {}
            (Cond::NonNegative(poly), Some(-1)) => bound = bound.lesser(&(poly + var)),
            _ => others.push(part),
        }
    }
    Cond::all([Cond::NonNegative(bound - var)].into_iter().chain(others))
}
