//! A nest as predicated loops over one graph of pure values. Holds nothing of LLVM's.

use crate::algebra::LoopId;
use crate::model::{Arena, Binary, Op, Origin, Type};
use crate::refusal::Refusal;
use crate::report::Location;

pub type NodeId = usize;

/// Conditions that all hold, each meaningful only if those before it do. Relative to an iteration's start.
pub type Predicate = Vec<NodeId>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(Type, u64),
    Input(usize),
    Apply(Op, Type, Vec<NodeId>),
    Carried(usize),
    Load(usize),
    /// A value of a loop's last iteration, seen from outside it.
    Final(LoopId, NodeId),
}

#[derive(Default)]
pub struct Tree {
    pub nodes: Arena<Node>,
    /// The innermost loop in which each node may vary.
    levels: Vec<Option<LoopId>>,
    pub inputs: Vec<Input>,
    /// The first is the outermost.
    pub loops: Vec<Loop>,
    pub carried: Vec<Carried>,
    pub loads: Vec<Memory>,
    pub stores: Vec<(Memory, NodeId)>,
    pub checks: Vec<Check>,
    pub outputs: Vec<NodeId>,
    /// Memory that the caller reads before the nest and writes after it: an address and a type.
    pub cells: Vec<(NodeId, Type)>,
}

pub struct Input {
    pub ty: Type,
    pub name: String,
    pub origin: Origin,
    /// For a value that was loaded from a struct, its offset there.
    pub field: i128,
}

#[derive(Clone, Default)]
pub struct Loop {
    pub parent: Option<LoopId>,
    pub when: Predicate,
    /// `when`, without the test that skips a loop of no iterations.
    pub around: Predicate,
    /// Whether another iteration follows.
    pub repeats: NodeId,
    pub start: Position,
    pub end: Position,
    pub location: Option<Location>,
}

/// Counts effects in the order of the text.
pub type Position = usize;

/// A phi at a loop's header.
pub struct Carried {
    pub owner: LoopId,
    pub ty: Type,
    pub initial: NodeId,
    pub next: NodeId,
    /// Where `next` is computed.
    pub when: Predicate,
}

/// Where and when an effect happens.
#[derive(Clone)]
pub struct Point {
    pub owner: LoopId,
    pub when: Predicate,
    pub position: Position,
    /// The checks that were passed on every way here.
    pub checks: Vec<usize>,
    pub location: Option<Location>,
}

pub struct Memory {
    pub at: Point,
    pub address: NodeId,
    pub ty: Type,
    pub align: u32,
    /// Whether it can be read even where the nest does not.
    pub always_valid: bool,
    /// Part of a `memcpy` or `memset`, so that `ty` gives only the size.
    pub untyped: bool,
}

pub struct Check {
    pub at: Point,
    pub holds: NodeId,
    pub otherwise: Exit,
}

#[derive(Clone)]
pub enum Exit {
    Panic,
    /// A `return`, or a `break` out of several loops.
    Leave,
    /// Code within the nest that we cannot model.
    Obstacle(Refusal),
}

impl Tree {
    pub fn add(&mut self, node: Node) -> NodeId {
        let level = match &node {
            Node::Constant(..) | Node::Input(_) => None,
            Node::Apply(_, _, operands) => operands.iter().map(|operand| self.level(*operand)).max().flatten(),
            Node::Carried(id) => Some(self.carried[*id].owner),
            Node::Load(id) => Some(self.loads[*id].at.owner),
            Node::Final(id, value) if self.level(*value) != Some(*id) => return *value,
            Node::Final(id, _) => self.loops[id.0].parent,
        };
        let id = self.nodes.intern(node);
        self.levels.resize(self.nodes.len(), level);
        id
    }

    pub fn level(&self, node: NodeId) -> Option<LoopId> {
        self.levels[node]
    }

    pub fn ty(&self, node: NodeId) -> Type {
        match &self.nodes[node] {
            Node::Constant(ty, _) | Node::Apply(_, ty, _) => *ty,
            Node::Input(id) => self.inputs[*id].ty,
            Node::Carried(id) => self.carried[*id].ty,
            Node::Load(id) => self.loads[*id].ty,
            Node::Final(_, value) => self.ty(*value),
        }
    }

    /// The loops from the outermost down to `innermost`.
    pub fn chain(&self, innermost: Option<LoopId>) -> Vec<LoopId> {
        let mut chain: Vec<LoopId> = std::iter::successors(innermost, |id| self.loops[id.0].parent).collect();
        chain.reverse();
        chain
    }

    pub fn carried_by(&self, owner: LoopId) -> impl Iterator<Item = usize> {
        (0..self.carried.len()).filter(move |id| self.carried[*id].owner == owner)
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Memory> {
        self.loads.iter().chain(self.stores.iter().map(|(memory, _)| memory))
    }

    pub fn constant(&mut self, ty: Type, value: i128) -> NodeId {
        self.add(Node::Constant(ty, value as u64 & (u64::MAX >> 64u32.saturating_sub(ty.bits()))))
    }

    pub fn apply(&mut self, op: Op, ty: Type, operands: &[NodeId]) -> NodeId {
        self.add(Node::Apply(op, ty, operands.to_vec()))
    }

    pub fn truth(&self, node: NodeId) -> Option<bool> {
        if let Node::Constant(Type::BOOL, bit) = self.nodes[node] { Some(bit == 1) } else { None }
    }

    pub fn not(&mut self, node: NodeId) -> NodeId {
        let yes = self.constant(Type::BOOL, 1);
        match &self.nodes[node] {
            Node::Apply(Op::Binary(Binary::Xor), _, operands) if operands[1] == yes => operands[0],
            Node::Constant(_, bit) => self.constant(Type::BOOL, (1 - bit).into()),
            _ => self.apply(Op::Binary(Binary::Xor), Type::BOOL, &[node, yes]),
        }
    }

    pub fn select(&mut self, test: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        match (self.truth(test), self.truth(then), self.truth(otherwise)) {
            (Some(true), ..) => then,
            (Some(false), ..) => otherwise,
            (_, Some(true), Some(false)) => test,
            _ if then == otherwise => then,
            _ => self.apply(Op::Select, self.ty(then), &[test, then, otherwise]),
        }
    }

    pub fn all(&mut self, tests: &[NodeId]) -> NodeId {
        let (yes, no) = (self.constant(Type::BOOL, 1), self.constant(Type::BOOL, 0));
        tests.iter().rev().fold(yes, |rest, test| self.select(*test, rest, no))
    }

    pub fn any(&mut self, tests: &[NodeId]) -> NodeId {
        let (yes, no) = (self.constant(Type::BOOL, 1), self.constant(Type::BOOL, 0));
        tests.iter().rev().fold(no, |rest, test| self.select(*test, yes, rest))
    }

    /// Splits `a && b`, and the negation of `a || b`, into its parts.
    pub fn conjuncts(&mut self, test: NodeId) -> Predicate {
        let inverse = self.not(test);
        match (self.connective(test), self.connective(inverse)) {
            _ if self.truth(test) == Some(true) => Vec::new(),
            (Some((Binary::And, parts)), _) => parts.into_iter().flat_map(|part| self.conjuncts(part)).collect(),
            (_, Some((Binary::Or, parts))) => {
                parts.map(|part| self.not(part)).into_iter().flat_map(|part| self.conjuncts(part)).collect()
            }
            _ => vec![test],
        }
    }

    fn connective(&self, test: NodeId) -> Option<(Binary, [NodeId; 2])> {
        match &self.nodes[test] {
            Node::Apply(Op::Binary(binary @ (Binary::And | Binary::Or)), _, parts) => {
                Some((*binary, [parts[0], parts[1]]))
            }
            Node::Apply(Op::Select, _, parts) if self.truth(parts[2]) == Some(false) => {
                Some((Binary::And, [parts[0], parts[1]]))
            }
            Node::Apply(Op::Select, _, parts) if self.truth(parts[1]) == Some(true) => {
                Some((Binary::Or, [parts[0], parts[2]]))
            }
            _ => None,
        }
    }
}
