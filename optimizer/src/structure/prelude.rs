//! Finds how a nest's inputs can be had again at the very start of its function.

use super::Site;
use super::cells::{is_always_valid, locate};
use super::region::is_hint;
use crate::llvm::{Block, Opcode, Unit, Value};
use crate::model::Op;
use std::collections::{HashMap, HashSet};

/// More would cost a small call what it is meant to save.
const MOST_STEPS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    /// An argument, a constant, an operation, an address or a load.
    Value(Value),
    /// A phi, and the value that it has first.
    Phi(Value, Value),
    /// The later steps are safe only if the branch on `test` goes this way.
    Branch { test: Value, taken: bool },
}

/// Steps without effects, each after those that it needs.
#[derive(Clone)]
pub struct Prelude {
    unit: Unit,
    pub steps: Vec<Step>,
    taken: HashSet<Step>,
    known: HashSet<Value>,
    /// For each block, its only predecessor, if that has one.
    before: HashMap<Block, Option<Block>>,
}

impl Prelude {
    pub fn new(unit: Unit, function: Value) -> Prelude {
        let mut before = HashMap::new();
        for from in function.blocks() {
            for to in from.successors() {
                before.entry(to).and_modify(|only| *only = None).or_insert(Some(from));
            }
        }
        Prelude { unit, steps: Vec::new(), taken: HashSet::new(), known: HashSet::new(), before }
    }

    /// From now on, a value within this nest is that of its first iteration.
    pub fn enter(&mut self, site: &Site) {
        self.before.extend(site.entries.iter().map(|(header, preheader)| (*header, Some(*preheader))));
    }

    /// Adds the steps to a value, if there are any.
    pub fn add(&mut self, value: Value) -> bool {
        let mut longer = self.clone();
        let is_possible = longer.value(value, MOST_STEPS).is_some() && longer.steps.len() <= MOST_STEPS;
        if is_possible {
            *self = longer;
        }
        is_possible
    }

    fn take(&mut self, step: Step) {
        self.steps.extend(self.taken.insert(step).then_some(step));
    }

    fn value(&mut self, value: Value, depth: usize) -> Option<()> {
        if !self.known.insert(value) {
            return Some(());
        }
        let (ty, depth) = (value.ty().scalar()?, depth.checked_sub(1)?);
        let operands = match value.opcode() {
            None => (value.is_argument() || value.constant_bits().is_some()).then(Vec::new)?,
            Some(Opcode::LLVMPHI) => {
                let first = value.coming_from(self.before[&value.block()?]?);
                self.value(first, depth)?;
                self.take(Step::Phi(value, first));
                return Some(());
            }
            Some(Opcode::LLVMGetElementPtr) => value.address_parts(self.unit).map(|_| value.operands())?,
            Some(Opcode::LLVMLoad) if value.is_plain_access() && !ty.is_float() => {
                if !is_always_valid(self.unit, value.operand(0), ty) {
                    self.reach(value, depth)?;
                }
                value.operands()
            }
            _ => value.operation().filter(|(op, _)| !matches!(op, Op::Call(_)))?.1,
        };
        operands.into_iter().try_for_each(|operand| self.value(operand, depth))?;
        self.take(Step::Value(value));
        Some(())
    }

    /// Takes the branches that lead to an instruction, if nothing on the way has an effect.
    fn reach(&mut self, instruction: Value, depth: usize) -> Option<()> {
        let block = instruction.block()?;
        let mut earlier = block.instructions().into_iter().take_while(|other| *other != instruction);
        earlier.all(|other| self.is_harmless(other)).then_some(())?;
        let Some(before) = self.before.get(&block).copied() else { return Some(()) };
        let branch = before?.terminator();
        self.reach(Some(branch).filter(|branch| branch.is(Opcode::LLVMBr))?, depth.checked_sub(1)?)?;
        if let Some(test) = branch.tested() {
            self.value(test, depth)?;
            self.take(Step::Branch { test, taken: before?.successors()[0] == block });
        }
        Some(())
    }

    fn is_harmless(&self, instruction: Value) -> bool {
        match instruction.opcode() {
            Some(Opcode::LLVMAlloca | Opcode::LLVMGetElementPtr | Opcode::LLVMPHI) => true,
            Some(Opcode::LLVMLoad) => instruction.is_plain_access(),
            // No step reads a float or a slot of the frame.
            Some(Opcode::LLVMStore) => {
                instruction.operand(0).ty().scalar().is_some_and(|ty| ty.is_float())
                    || locate(self.unit, instruction.operand(1)).0.is(Opcode::LLVMAlloca)
            }
            _ => is_hint(instruction) || instruction.checked_operation().is_some() || instruction.operation().is_some(),
        }
    }
}
