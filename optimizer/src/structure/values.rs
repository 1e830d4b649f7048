//! Turns single instructions into the tree's nodes and effects.

use super::cells::{Cell, is_always_valid, locate, origin};
use super::region::is_bulk;
use super::walk::{State, Walk};
use super::*;
use crate::llvm::Opcode;
use crate::model::{Binary, Cast, Op, Origin, Relation, Sign, Type};
use crate::prepare::NaturalLoop;

/// How far to follow arithmetic out of the nest, to see how its sizes and addresses are related.
const OUTSIDE_DEPTH: usize = 8;
/// A longer `memcpy` or `memset` is a loop.
const SMALL_COPY: u64 = 4;

impl Walk<'_> {
    pub fn node(&mut self, value: Value) -> NodeId {
        self.node_within(value, OUTSIDE_DEPTH)
    }

    fn node_within(&mut self, value: Value, depth: usize) -> NodeId {
        if let Some(known) = self.nodes.get(&value) {
            return *known;
        }
        let ty = value.ty().scalar().expect("the region models only scalars");
        let inside = self.region.holds(value);
        if let Some(same) = self.hoistable_source(value).filter(|_| !inside) {
            return self.node_within(same, depth);
        }
        let depth = if inside || self.is_in_other_loop(value) { OUTSIDE_DEPTH } else { depth.saturating_sub(1) };
        let parts = value.is(Opcode::LLVMGetElementPtr).then(|| value.address_parts(self.region.unit)).flatten();
        let operation = value.operation().filter(|(op, _)| inside || (depth > 0 && relates_indices(op, value)));
        let node = match (value.constant_bits(), parts, operation) {
            _ if value.is_undefined() => self.tree.constant(ty, 0),
            (Some(bits), ..) => self.tree.add(Node::Constant(ty, bits)),
            (_, Some((base, constant, scaled)), _) if depth > 0 => {
                let mut bytes = self.tree.constant(Type::INDEX, constant);
                for (index, size) in scaled {
                    let (index, size) = (self.node_within(index, depth), self.tree.constant(Type::INDEX, size));
                    let index = self.convert(index, Type::INDEX);
                    let product = self.tree.apply(Op::MUL, Type::INDEX, &[index, size]);
                    let first = self.tree.nodes[bytes] == Node::Constant(Type::INDEX, 0);
                    bytes = if first { product } else { self.tree.apply(Op::ADD, Type::INDEX, &[product, bytes]) };
                }
                let base = self.node_within(base, depth);
                self.tree.apply(Op::Offset, ty, &[base, bytes])
            }
            (.., Some((op, operands))) => {
                let operands: Vec<NodeId> =
                    operands.into_iter().map(|operand| self.node_within(operand, depth)).collect();
                self.tree.apply(op, ty, &operands)
            }
            _ => {
                assert!(!inside, "{} is used before it is walked", value.print());
                let field = value
                    .is(Opcode::LLVMLoad)
                    .then(|| locate(self.region.unit, value.operand(0)).1)
                    .flatten()
                    .unwrap_or(0);
                self.input(Source::Value(value), Input { ty, name: value.name(), origin: origin(value), field })
            }
        };
        self.nodes.insert(value, node);
        node
    }

    /// Whether an instruction stands in a loop that is neither around the nest nor part of it.
    fn is_in_other_loop(&self, value: Value) -> bool {
        let flow = self.region.flow;
        let owner = value.block().and_then(|block| flow.owner[flow.number(block)?]);
        !self.region.holds(value) && owner.is_some_and(|id| !flow.loops[id].blocks.contains(&self.region.preheader))
    }

    /// What a phi at an earlier loop's exit passes on, if that loop merely happened to compute it first.
    fn hoistable_source(&self, phi: Value) -> Option<Value> {
        fn is_hoistable(walk: &Walk, value: Value, depth: usize) -> bool {
            let arithmetic = || value.operation().filter(|(op, _)| depth > 0 && relates_indices(op, value));
            !walk.is_in_other_loop(value)
                || arithmetic()
                    .is_some_and(|(_, operands)| operands.iter().all(|operand| is_hoistable(walk, *operand, depth - 1)))
        }
        let [(source, _)] = phi.is(Opcode::LLVMPHI).then(|| phi.incoming())?[..] else { return None };
        is_hoistable(self, source, OUTSIDE_DEPTH / 2).then_some(source)
    }

    pub fn input(&mut self, source: Source, input: Input) -> NodeId {
        self.sources.push(source);
        self.tree.inputs.push(input);
        self.tree.add(Node::Input(self.sources.len() - 1))
    }

    pub fn initial_value(&mut self, cell: Cell) -> NodeId {
        if cell.private {
            return self.tree.constant(cell.ty, 0);
        }
        self.input(
            Source::Cell(cell),
            Input {
                ty: cell.ty,
                name: format!("{}.field", cell.root.name()),
                origin: Origin::Unknown,
                field: cell.offset,
            },
        )
    }

    /// The same bits at another type of that size, or an integer at another width.
    fn convert(&mut self, node: NodeId, to: Type) -> NodeId {
        let from = self.tree.ty(node);
        let cast = match (from, to) {
            _ if from == to => return node,
            (Type::Pointer, Type::Int(_)) => Cast::PointerToInt,
            (Type::Int(_), Type::Pointer) => Cast::IntToPointer,
            (Type::Pointer, _) | (_, Type::Pointer) => {
                let bits = self.convert(node, Type::INDEX);
                return self.convert(bits, to);
            }
            (Type::Int(_), Type::Int(_)) if from < to => Cast::Extend(Sign::Signed),
            (Type::Int(_), Type::Int(_)) => Cast::Truncate,
            _ => Cast::Bits,
        };
        match &self.tree.nodes[node] {
            Node::Apply(Op::Cast(Cast::PointerToInt | Cast::IntToPointer | Cast::Bits), _, source)
                if self.tree.ty(source[0]) == to && from.bits() == to.bits() =>
            {
                source[0]
            }
            _ => self.tree.apply(Op::Cast(cast), to, &[node]),
        }
    }

    fn cell_at(&self, pointer: Value) -> Option<usize> {
        let (root, offset) = locate(self.region.unit, pointer);
        self.cells.iter().position(|cell| cell.root == root && Some(cell.offset) == offset)
    }

    pub fn is_written_in(&self, found: &NaturalLoop, cell: usize) -> bool {
        let mut instructions = found
            .blocks
            .intersection(&self.region.blocks)
            .flat_map(|block| self.region.flow.blocks[*block].instructions());
        instructions
            .any(|instruction| instruction.is(Opcode::LLVMStore) && self.cell_at(instruction.operand(1)) == Some(cell))
    }

    pub fn point(&mut self, state: &State, instruction: Value) -> Point {
        let (when, checks) = (state.when.clone(), state.checks.clone());
        Point { owner: state.owner, when, checks, position: self.next_position(), location: instruction.location() }
    }

    pub fn effect(&mut self, instruction: Value, state: &mut State) {
        match instruction.opcode() {
            Some(Opcode::LLVMLoad) => {
                let (pointer, ty) = (instruction.operand(0), instruction.ty().scalar().expect("a modelled load"));
                let node = match self.cell_at(pointer) {
                    Some(cell) => self.convert(state.cells[cell], ty),
                    None => {
                        let memory = self.memory(state, instruction, pointer, ty);
                        self.loads.insert(self.tree.loads.len(), instruction);
                        self.load(memory)
                    }
                };
                self.nodes.insert(instruction, node);
            }
            Some(Opcode::LLVMStore) => {
                let (value, pointer) = (self.node(instruction.operand(0)), instruction.operand(1));
                match self.cell_at(pointer) {
                    Some(cell) => state.cells[cell] = self.convert(value, self.cells[cell].ty),
                    None => {
                        let memory = self.memory(state, instruction, pointer, self.tree.ty(value));
                        self.tree.stores.push((memory, value));
                    }
                }
            }
            _ if is_bulk(instruction) => self.bulk(instruction, state),
            _ => {}
        }
    }

    fn memory(&mut self, state: &State, instruction: Value, pointer: Value, ty: Type) -> Memory {
        let (at, always_valid) = (self.point(state, instruction), is_always_valid(self.region.unit, pointer, ty));
        Memory { at, address: self.node(pointer), ty, align: instruction.alignment(), always_valid, untyped: false }
    }

    fn load(&mut self, memory: Memory) -> NodeId {
        self.tree.loads.push(memory);
        self.tree.add(Node::Load(self.tree.loads.len() - 1))
    }

    /// A `memcpy` or `memset`, as a loop over elements of the size that its alignment and length suggest.
    fn bulk(&mut self, call: Value, state: &State) {
        let length = self.node(call.operand(2));
        let aligned = |place| call.attribute_at(place, "align").unwrap_or(1);
        let aligned = if call.calls_intrinsic("memcpy") { aligned(1).min(aligned(2)) } else { aligned(1) };
        let size = aligned.min(8).min(1 << self.known_zero_bits(length).min(3));
        if let Some(count) =
            call.operand(2).constant_bits().map(|bytes| bytes / size).filter(|count| *count <= SMALL_COPY)
        {
            for at in 0..count {
                let offset = self.tree.constant(Type::INDEX, (at * size).into());
                self.copy_element(call, state, offset, size);
            }
            return;
        }
        let (zero, step) = (self.tree.constant(Type::INDEX, 0), self.tree.constant(Type::INDEX, size.into()));
        let below_length = |walk: &mut Self, offset| {
            walk.tree.apply(Op::Compare(Relation::Less, Sign::Unsigned), Type::BOOL, &[offset, length])
        };
        let mut before = state.clone();
        before.when.push(below_length(self, zero));
        let inside = self.open_loop(Some(state.owner), &before);
        self.tree.loops[inside.owner.0].location = call.location();
        self.tree.loops[inside.owner.0].is_bulk = true;
        let (carried, offset) = self.carry(inside.owner, zero);
        self.copy_element(call, &inside, offset, size);
        let next = self.tree.apply(Op::ADD, Type::INDEX, &[offset, step]);
        self.tree.carried[carried].next = next;
        let repeats = below_length(self, next);
        self.close_loop(inside.owner, repeats);
    }

    fn copy_element(&mut self, call: Value, state: &State, offset: NodeId, size: u64) {
        let ty = Type::Int(8 * size as u32);
        let element = |walk: &mut Self, pointer| {
            let (base, at) = (walk.node(pointer), walk.point(state, call));
            let address = walk.tree.apply(Op::Offset, Type::Pointer, &[base, offset]);
            Memory { at, address, ty, align: size as u32, always_valid: false, untyped: true }
        };
        let repeated = u64::MAX / 255;
        let value = match call.operand(1).constant_bits() {
            _ if call.calls_intrinsic("memcpy") => {
                let source = element(self, call.operand(1));
                self.load(source)
            }
            Some(byte) => self.tree.constant(ty, (byte * repeated).into()),
            None if size == 1 => self.node(call.operand(1)),
            None => {
                let (byte, repeated) = (self.node(call.operand(1)), self.tree.constant(ty, repeated.into()));
                let wide = self.tree.apply(Op::Cast(Cast::Extend(Sign::Unsigned)), ty, &[byte]);
                self.tree.apply(Op::MUL, ty, &[wide, repeated])
            }
        };
        let target = element(self, call.operand(0));
        self.tree.stores.push((target, value));
    }

    fn known_zero_bits(&self, node: NodeId) -> u32 {
        let Node::Apply(Op::Binary(binary), _, operands) = &self.tree.nodes[node] else {
            return if let Node::Constant(_, bits) = self.tree.nodes[node] { bits.trailing_zeros() } else { 0 };
        };
        let zeros = |at: usize| self.known_zero_bits(operands[at]);
        match (binary, &self.tree.nodes[operands[1]]) {
            (Binary::ShiftLeft, Node::Constant(_, amount)) => (*amount).min(64) as u32,
            (Binary::Mul, Node::Constant(..)) => zeros(1),
            (Binary::Add | Binary::Sub, _) => zeros(0).min(zeros(1)),
            _ => 0,
        }
    }
}

/// Whether an operation outside the nest is worth seeing through.
fn relates_indices(op: &Op, value: Value) -> bool {
    match op {
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) | Op::Compare(..) | Op::Overflows(..) => true,
        Op::Binary(Binary::ShiftLeft) => value.operand(1).constant_bits().is_some(),
        Op::Binary(Binary::Xor) => value
            .operand(1)
            .constant_bits()
            .is_some_and(|bits| value.ty().scalar().is_some_and(|ty| ty.signed(bits) == -1)),
        Op::Cast(cast) => matches!(cast, Cast::Extend(_) | Cast::PointerToInt),
        Op::Binary(Binary::And | Binary::Or) | Op::Select => value.ty().scalar() == Some(Type::BOOL),
        _ => false,
    }
}
