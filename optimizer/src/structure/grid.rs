//! Reads one loop over `at`, whose body works with `at / width` and `at % width`, as a loop of rows around one of columns.

use super::cells::locate;
use super::walk::{State, Walk};
use super::{Check, Exit, Node, NodeId};
use crate::algebra::LoopId;
use crate::llvm::{Opcode, Unit, Value};
use crate::model::{Op, Relation, Sign, Type};
use crate::prepare::Flow;
use crate::refusal::Reason;

pub struct Grid {
    /// A phi that counts from 0.
    at: Value,
    /// It divides `at`, or a truncation of it.
    division: Value,
}

/// The loop of rows, while that of columns is being walked.
pub struct Rows {
    grid: Grid,
    pub start: State,
    /// What the source's loop carries, then the row's number.
    carried: Vec<usize>,
}

impl Grid {
    pub fn of(unit: Unit, flow: &Flow, id: usize) -> Option<Grid> {
        let found = &flow.loops[id];
        let owner = |value: Value| flow.owner[flow.number(value.block()?)?];
        let is_inside = |value: Value| {
            value.block().and_then(|block| flow.number(block)).is_some_and(|at| found.blocks.contains(&at))
        };
        let is_steady = |width: Value| {
            let is_cast = width.is(Opcode::LLVMZExt) || width.is(Opcode::LLVMTrunc);
            let source = if is_cast && is_inside(width) { width.operand(0) } else { width };
            let is_field = || matches!(locate(unit, source.operand(0)), (root, Some(_)) if !is_inside(root));
            width.constant_bits().is_none() && (!is_inside(source) || (source.is(Opcode::LLVMLoad) && is_field()))
        };
        let [(latch, _)] = flow.exits(id)[..] else { return None };
        let counters = flow.blocks[found.header].phis().into_iter().filter(|phi| counts_from_zero(*phi));
        counters.filter(|_| flow.successors[latch].contains(&found.header)).find_map(|at| {
            let narrowed = at.users().into_iter().filter(|user| user.is(Opcode::LLVMTrunc));
            let mut uses = narrowed.chain([at]).flat_map(|one| one.users().into_iter().map(move |user| (one, user)));
            let (_, division) = uses.find(|(one, user)| {
                finds_row(*user) && user.operand(0) == *one && owner(*user) == Some(id) && is_steady(user.operand(1))
            })?;
            Some(Grid { at, division })
        })
    }
}

/// LLVM writes `at / width * width` as `at - at % width`. A remainder alone only wraps an index around.
fn finds_row(value: Value) -> bool {
    let is_row_start = |user: &Value| user.is(Opcode::LLVMSub) && user.operand(0) == value.operand(0);
    value.is(Opcode::LLVMUDiv) || (value.is(Opcode::LLVMURem) && value.users().iter().any(is_row_start))
}

fn counts_from_zero(phi: Value) -> bool {
    let [(a, _), (b, _)] = phi.incoming()[..] else { return false };
    let is_step =
        |next: Value| next.is(Opcode::LLVMAdd) && next.operand(0) == phi && next.operand(1).constant_bits() == Some(1);
    [(a, b), (b, a)].into_iter().any(|(initial, next)| initial.constant_bits() == Some(0) && is_step(next))
}

impl Walk<'_> {
    /// Replaces the values with which the source's loop starts by those with which a row starts.
    pub fn open_rows(&mut self, grid: Grid, start: State, initial: &mut [NodeId]) -> Rows {
        let zero = self.tree.constant(grid.division.ty().scalar().expect("an integer"), 0);
        let mut carried = Vec::new();
        for value in initial.iter_mut().chain([&mut { zero }]) {
            let (id, node) = self.carry(start.owner, *value);
            carried.push(id);
            *value = node;
        }
        self.tree.divides = true;
        Rows { grid, start, carried }
    }

    /// Makes the quotient the row's number and the remainder the column's, and returns the latter.
    pub fn number_columns(&mut self, rows: &Rows, columns: LoopId) -> usize {
        let (row, operands) = (rows.carried[rows.carried.len() - 1], rows.grid.division.operands());
        let (column, remainder) = self.carry(columns, self.tree.carried[row].initial);
        let quotient = self.tree.add(Node::Carried(row));
        for (opcode, node) in [(Opcode::LLVMUDiv, quotient), (Opcode::LLVMURem, remainder)] {
            let alike = |user: &Value| user.is(opcode) && user.operands() == operands && self.region.holds(*user);
            let users: Vec<Value> = operands[0].users().into_iter().filter(alike).collect();
            self.nodes.extend(users.into_iter().map(|user| (user, node)));
        }
        column
    }

    /// Closes both loops. `end` is the state at the end of an iteration, `next` what it leaves to the next one, and
    /// `repeats` whether there is one.
    pub fn close_rows(&mut self, rows: Rows, column: usize, end: &State, next: &[NodeId], repeats: NodeId) {
        let (Grid { at, division }, row) = (rows.grid, rows.carried[rows.carried.len() - 1]);
        let (ty, width) = (self.tree.carried[row].ty, self.node(division.operand(1)));
        for id in [row, column] {
            let operands = [self.tree.add(Node::Carried(id)), self.tree.constant(ty, 1)];
            self.tree.carried[id].next = self.tree.apply(Op::ADD, ty, &operands);
        }
        let less = Op::Compare(Relation::Less, Sign::Unsigned);
        let in_row = self.tree.apply(less.clone(), Type::BOOL, &[self.tree.carried[column].next, width]);
        let row_ends = self.tree.not(in_row);
        let mut needs = vec![self.tree.any(&[row_ends, repeats])];
        if division.operand(0) != at {
            let at = self.node(at);
            let limit = self.tree.constant(self.tree.ty(at), 1 << ty.bits());
            needs.push(self.tree.apply(less, Type::BOOL, &[at, limit]));
        }
        // A width that the loop changes, or reads only now and then, makes no grid.
        let block = division.block().and_then(|block| self.region.flow.number(block));
        let is_whole =
            block.is_some_and(|block| end.dominators.contains(&block)) && !self.is_carried_in(end.owner, width);
        needs.push(self.tree.constant(Type::BOOL, is_whole.into()));
        for holds in needs {
            let at = self.point(&State { when: Vec::new(), ..end.clone() }, division);
            self.tree.checks.push(Check { at, holds, otherwise: Exit::Obstacle(Reason::TripCount.into()) });
        }
        self.close_loop(end.owner, in_row);
        for (id, next) in rows.carried.iter().zip(next) {
            self.tree.carried[*id].next = self.tree.add(Node::Final(end.owner, *next));
        }
        let repeats = self.tree.add(Node::Final(end.owner, repeats));
        self.close_loop(rows.start.owner, repeats);
    }

    /// Whether a width comes from a cell that the loop writes, and not from outside or from a load.
    fn is_carried_in(&self, columns: LoopId, width: NodeId) -> bool {
        match &self.tree.nodes[width] {
            Node::Load(_) => false,
            Node::Apply(Op::Cast(_), _, source) => self.is_carried_in(columns, source[0]),
            _ => self.tree.level(width) >= Some(columns),
        }
    }
}
