//! A nest as predicated loops over one graph of pure values. Holds nothing of LLVM's.

use crate::algebra::LoopId;
use crate::model::{Arena, Binary, Cast, Op, Origin, Relation, Sign, Type};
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

#[derive(Default, PartialEq)]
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
    /// Whether the source finds rows and columns by division, where the tree has two loops.
    pub divides: bool,
}

#[derive(PartialEq)]
pub struct Input {
    pub ty: Type,
    pub name: String,
    pub origin: Origin,
    /// For a value that was loaded from a struct, its offset there.
    pub field: i128,
}

#[derive(Clone, Default, PartialEq)]
pub struct Loop {
    pub parent: Option<LoopId>,
    pub when: Predicate,
    /// `when`, without the test that skips a loop of no iterations.
    pub around: Predicate,
    /// Whether another iteration follows.
    pub repeats: NodeId,
    /// The same as a predicate, where the source has it as one.
    pub goes_on: Predicate,
    pub start: Position,
    pub end: Position,
    /// Whether it stands for a `memcpy` or a `memset`.
    pub is_bulk: bool,
    pub location: Option<Location>,
}

/// Counts effects in the order of the text.
pub type Position = usize;

/// A phi at a loop's header.
#[derive(PartialEq)]
pub struct Carried {
    pub owner: LoopId,
    pub ty: Type,
    pub initial: NodeId,
    pub next: NodeId,
    /// Where `next` is computed.
    pub when: Predicate,
}

/// Where and when an effect happens.
#[derive(Clone, PartialEq)]
pub struct Point {
    pub owner: LoopId,
    pub when: Predicate,
    pub position: Position,
    /// The checks that were passed on every way here.
    pub checks: Vec<usize>,
    pub location: Option<Location>,
}

#[derive(PartialEq)]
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

#[derive(PartialEq)]
pub struct Check {
    pub at: Point,
    pub holds: NodeId,
    pub otherwise: Exit,
}

#[derive(Clone, PartialEq)]
pub enum Exit {
    /// The panic of a slice's bounds check.
    OutOfBounds,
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

    /// Whether `later` is reached only in an iteration that has passed `earlier`.
    pub fn always_precedes(&self, earlier: &Point, later: &Point) -> bool {
        let chain = self.chain(Some(later.owner));
        let Some(depth) = chain.iter().position(|id| *id == earlier.owner) else { return false };
        let when = chain.get(depth + 1).map_or(&later.when, |inner| &self.loops[inner.0].when);
        earlier.position < later.position && when.starts_with(&earlier.when)
    }

    pub fn carried_by(&self, owner: LoopId) -> impl Iterator<Item = usize> {
        (0..self.carried.len()).filter(move |id| self.carried[*id].owner == owner)
    }

    /// Whether every innermost loop is a `memcpy` or a `memset`.
    pub fn only_moves_rows(&self) -> bool {
        let is_innermost = |id: &usize| self.loops.iter().all(|other| other.parent != Some(LoopId(*id)));
        (0..self.loops.len()).filter(is_innermost).all(|id| self.loops[id].is_bulk)
    }

    pub fn has_rare_path(&self) -> bool {
        self.checks.iter().any(|check| matches!(check.otherwise, Exit::Obstacle(_)))
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Memory> {
        self.loads.iter().chain(self.stores.iter().map(|(memory, _)| memory))
    }

    /// A node's value once some loops, innermost first, are over.
    pub fn after(&mut self, loops: &[LoopId], node: NodeId) -> NodeId {
        loops.iter().fold(node, |node, id| self.add(Node::Final(*id, node)))
    }

    pub fn constant(&mut self, ty: Type, value: i128) -> NodeId {
        self.add(Node::Constant(ty, value as u64 & (u64::MAX >> 64u32.saturating_sub(ty.bits()))))
    }

    pub fn apply(&mut self, op: Op, ty: Type, operands: &[NodeId]) -> NodeId {
        self.add(Node::Apply(op, ty, operands.to_vec()))
    }

    /// An address without its constant offsets.
    pub fn without_offsets(&self, address: NodeId) -> NodeId {
        match &self.nodes[address] {
            Node::Apply(Op::Offset, _, parts) if matches!(self.nodes[parts[1]], Node::Constant(..)) => {
                self.without_offsets(parts[0])
            }
            _ => address,
        }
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

    /// Whether `way` was taken, given that it or one of `others` was. Its later tests often only rule out an exit.
    pub fn telling_apart(&mut self, way: &[NodeId], others: &[&[NodeId]]) -> NodeId {
        let opposites: Vec<NodeId> = way.iter().map(|test| self.not(*test)).collect();
        let needed =
            |other: &&[NodeId]| opposites.iter().position(|test| other.contains(test)).map_or(way.len(), |at| at + 1);
        self.all(&way[..others.iter().map(needed).max().unwrap_or(0)])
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

    /// `[a, b]`, if a node is `a / b + (a % b != 0)`.
    pub fn rounded_up_quotient(&self, node: NodeId) -> Option<[NodeId; 2]> {
        let operands = |node: NodeId, wanted: Op| match &self.nodes[node] {
            Node::Apply(op, _, operands) if *op == wanted => Some(&operands[..]),
            _ => None,
        };
        let sum = operands(node, Op::ADD)?;
        let divided = operands(sum[0], Op::Binary(Binary::Div(Sign::Unsigned)))?;
        let inexact = operands(sum[1], Op::Cast(Cast::Extend(Sign::Unsigned)))?[0];
        let Node::Apply(Op::Compare(Relation::NotEqual, _), _, compared) = &self.nodes[inexact] else { return None };
        let is_remainder = operands(compared[0], Op::Binary(Binary::Rem(Sign::Unsigned)))? == divided;
        (is_remainder && matches!(self.nodes[compared[1]], Node::Constant(_, 0))).then(|| [divided[0], divided[1]])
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
