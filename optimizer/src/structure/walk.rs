//! Walks a region's blocks in order, giving each a predicate and turning phis into selects.

use super::cells::{self, Cell};
use super::region::entry;
use super::*;
use crate::algebra::LoopId;
use crate::model::{Op, Relation, Sign, Type};
use crate::refusal::Reason;
use std::collections::{BTreeMap, HashMap};

pub struct Walk<'a> {
    pub region: &'a Region<'a>,
    pub tree: Tree,
    pub sources: Vec<Source>,
    pub cells: Vec<Cell>,
    pub nodes: HashMap<Value, NodeId>,
    pub position: Position,
    pub loads: HashMap<usize, Value>,
    entries: HashMap<Block, Block>,
    /// The state at the start of each block walked so far.
    states: HashMap<usize, State>,
}

/// What is known at a point within one iteration.
#[derive(Clone)]
pub struct State {
    pub owner: LoopId,
    pub when: Predicate,
    pub checks: Vec<usize>,
    pub cells: Vec<NodeId>,
    /// The blocks of this iteration that were passed on every way here.
    pub dominators: Vec<usize>,
}

#[derive(Clone)]
struct Edge {
    from: usize,
    to: usize,
    state: State,
    /// The loops that the edge leaves, innermost first.
    leaves: Vec<LoopId>,
}

impl<'a> Walk<'a> {
    pub fn new(region: &'a Region<'a>) -> Walk<'a> {
        let (nodes, states) = (HashMap::new(), HashMap::new());
        Walk {
            region,
            tree: Tree::default(),
            sources: Vec::new(),
            cells: cells::find(region),
            nodes,
            position: 0,
            loads: HashMap::new(),
            entries: HashMap::new(),
            states,
        }
    }

    pub fn run(mut self) -> Result<(Tree, Site), Refusal> {
        let (region, flow) = (self.region, self.region.flow);
        let cells = self.cells.clone().into_iter().map(|cell| self.initial_value(cell)).collect();
        let before = State { owner: LoopId(0), when: Vec::new(), checks: Vec::new(), cells, dominators: Vec::new() };
        let exits = self.walk_loop(region.outermost, None, &before)?;
        let mut outputs = Vec::new();
        for phi in flow.blocks[region.exit].phis() {
            phi.ty().scalar().ok_or(Reason::Unsupported("a result that is no scalar"))?;
            let value = self.merge_phi(phi, &exits, 0);
            self.tree.outputs.push(value);
            outputs.push(Sink::Phi(phi));
        }
        for (at, cell) in self.cells.clone().into_iter().enumerate().filter(|(_, cell)| !cell.private) {
            let value = self.merge(&exits, 0, &mut |_, edge| Some(edge.state.cells[at]));
            let (root, offset) = (self.node(cell.root), self.tree.constant(Type::INDEX, cell.offset));
            let address = self.tree.apply(Op::Offset, Type::Pointer, &[root, offset]);
            self.tree.outputs.push(value);
            self.tree.cells.push((address, cell.ty));
            outputs.push(Sink::Cell(cell));
        }
        let resumption = self.resumption(&exits.iter().map(|edge| edge.from).collect::<Vec<_>>(), &mut outputs);
        let is_marker = |user: &Value| user.calls_intrinsic("lifetime.start") || user.calls_intrinsic("lifetime.end");
        let values = self
            .sources
            .iter()
            .filter_map(|source| if let Source::Value(value) = source { Some(*value) } else { None });
        let slots = values.filter(|value| value.is(crate::llvm::Opcode::LLVMAlloca));
        let markers = slots.map(|slot| slot.users().into_iter().filter(is_marker).collect::<Vec<_>>());
        let markers = markers.filter(|markers| markers.iter().any(|marker| region.holds(*marker))).flatten().collect();
        let [preheader, header, exit] =
            [region.preheader, region.nest().header, region.exit].map(|block| flow.blocks[block]);
        let Walk { tree, sources: inputs, loads, entries, .. } = self;
        Ok((tree, Site { preheader, header, exit, inputs, outputs, markers, resumption, loads, entries }))
    }

    /// Opens a loop that runs where `before` holds, and gives the state at the start of an iteration.
    pub fn open_loop(&mut self, parent: Option<LoopId>, before: &State) -> State {
        let (owner, when, start) = (LoopId(self.tree.loops.len()), before.when.clone(), self.next_position());
        self.tree.loops.push(Loop { parent, around: when.clone(), when, start, ..Loop::default() });
        State { owner, when: Vec::new(), dominators: Vec::new(), ..before.clone() }
    }

    pub fn close_loop(&mut self, id: LoopId, repeats: NodeId) {
        self.tree.loops[id.0].repeats = repeats;
        // The position before the end is for the updates of carried values.
        self.position += 1;
        self.tree.loops[id.0].end = self.next_position();
    }

    pub fn carry(&mut self, owner: LoopId, initial: NodeId) -> (usize, NodeId) {
        let id = self.tree.carried.len();
        self.tree.carried.push(Carried { owner, ty: self.tree.ty(initial), initial, next: initial, when: Vec::new() });
        (id, self.tree.add(Node::Carried(id)))
    }

    pub fn next_position(&mut self) -> Position {
        self.position += 1;
        self.position
    }

    /// Returns the edges that leave the loop, as its parent sees them.
    fn walk_loop(&mut self, natural: usize, parent: Option<LoopId>, before: &State) -> Result<Vec<Edge>, Refusal> {
        let (region, flow) = (self.region, self.region.flow);
        let found = &flow.loops[natural];
        let (preheader, _) = entry(flow, found)?;
        self.entries.insert(flow.blocks[found.header], flow.blocks[preheader]);
        let mut start = self.open_loop(parent, before);
        self.tree.loops[start.owner.0].location = flow.location(natural);
        if let [.., guard, _] = before.dominators[..] {
            self.tree.loops[start.owner.0].around = self.states[&guard].when.clone();
        }
        let phis = flow.blocks[found.header].phis();
        let cells: Vec<usize> = (0..self.cells.len()).filter(|at| self.is_written_in(found, *at)).collect();
        let mut initial: Vec<NodeId> = phis.iter().map(|phi| self.node(self.incoming(*phi, preheader))).collect();
        initial.extend(cells.iter().map(|at| start.cells[*at]));
        let rows = Grid::of(region.unit, flow, natural).map(|grid| self.open_rows(grid, start.clone(), &mut initial));
        if let Some(rows) = &rows {
            start = self.open_loop(Some(rows.start.owner), &rows.start);
        }
        let id = start.owner;
        let (carried, nodes): (Vec<usize>, Vec<NodeId>) = initial.iter().map(|value| self.carry(id, *value)).unzip();
        self.nodes.extend(phis.iter().copied().zip(nodes.iter().copied()));
        cells.iter().zip(&nodes[phis.len()..]).for_each(|(at, node)| start.cells[*at] = *node);
        let column = rows.as_ref().map(|rows| self.number_columns(rows, id));

        let mut edges: BTreeMap<usize, Vec<Edge>> = BTreeMap::new();
        let (mut exits, mut back) = (Vec::new(), None);
        for &block in found.blocks.intersection(&region.blocks) {
            let owner = flow.owner[block].expect("a block of the nest");
            let outgoing = match edges.remove(&block) {
                None if block == found.header => self.walk_block(block, start.clone()),
                None => continue,
                Some(incoming) if owner != natural => self.walk_loop(owner, Some(id), &incoming[0].state)?,
                Some(incoming) => {
                    let state = self.join(natural, block, &incoming);
                    self.walk_block(block, state)
                }
            };
            for edge in outgoing {
                match found.blocks.contains(&edge.to) {
                    true if edge.to == found.header => back = Some(edge),
                    true => edges.entry(edge.to).or_default().push(edge),
                    false => exits.push(edge),
                }
            }
        }

        let back = back.filter(|_| !exits.is_empty()).ok_or(Reason::TripCount)?;
        for (phi, &carried) in phis.iter().zip(&carried) {
            let next = self.incoming(*phi, back.from);
            let computed =
                next.block().and_then(|block| self.states.get(&flow.number(block)?)).filter(|state| state.owner == id);
            self.tree.carried[carried].when = computed.map(|state| state.when.clone()).unwrap_or_default();
            self.tree.carried[carried].next = self.node(next);
        }
        for (at, &carried) in cells.into_iter().zip(&carried[phis.len()..]) {
            self.tree.carried[carried].next = back.state.cells[at];
            self.tree.carried[carried].when = self.states[&back.from].when.clone();
        }
        let repeats = self.tree.all(&back.state.when);
        let leaves: Vec<LoopId> = [id].into_iter().chain(rows.as_ref().map(|rows| rows.start.owner)).collect();
        match rows.zip(column) {
            Some((rows, column)) => {
                let next: Vec<NodeId> = carried.iter().map(|id| self.tree.carried[*id].next).collect();
                self.close_rows(rows, column, &back.state, &next, repeats);
            }
            None => {
                self.tree.loops[id.0].goes_on = back.state.when;
                self.close_loop(id, repeats);
            }
        }
        let several = exits.len() > 1;
        let seen_outside = |edge: Edge| {
            let mut state = before.clone();
            state.cells = edge.state.cells.iter().map(|value| self.tree.after(&leaves, *value)).collect();
            let taken = self.tree.all(&edge.state.when);
            state.when.extend(several.then(|| self.tree.after(&leaves, taken)));
            Edge { state, leaves: leaves.clone(), ..edge }
        };
        Ok(exits.into_iter().map(seen_outside).collect())
    }

    fn walk_block(&mut self, block: usize, mut state: State) -> Vec<Edge> {
        let flow = self.region.flow;
        self.states.insert(block, state.clone());
        state.dominators.push(block);
        flow.blocks[block].instructions().into_iter().for_each(|instruction| self.effect(instruction, &mut state));

        let terminator = flow.blocks[block].terminator();
        let mut kept = Vec::new();
        for (to, taken) in flow.successors[block].iter().zip(self.edge_tests(terminator)) {
            let Some(otherwise) = self.region.avoids(block, *to) else {
                kept.push((*to, taken));
                continue;
            };
            // The arm of a `match` that the types rule out.
            if flow.blocks[*to].instructions()[0].is(crate::llvm::Opcode::LLVMUnreachable) {
                continue;
            }
            let avoided = self.tree.not(taken);
            for holds in self.tree.conjuncts(avoided) {
                let at = self.point(&state, terminator);
                state.checks.push(self.tree.checks.len());
                self.tree.checks.push(Check { at, holds, otherwise: otherwise.clone() });
            }
        }
        let forks = kept.len() > 1;
        let edge = |(to, taken)| {
            let mut state = state.clone();
            state.when.extend(if forks { self.tree.conjuncts(taken) } else { Vec::new() });
            Edge { from: block, to, state, leaves: Vec::new() }
        };
        kept.into_iter().map(edge).collect()
    }

    /// The condition under which each successor is taken.
    fn edge_tests(&mut self, terminator: Value) -> Vec<NodeId> {
        let Some(tested) = terminator.tested() else { return vec![self.tree.all(&[])] };
        let tested = self.node(tested);
        if terminator.is(crate::llvm::Opcode::LLVMBr) {
            return vec![tested, self.tree.not(tested)];
        }
        let matches = |at| {
            let case = self.node(terminator.case(at));
            self.tree.apply(Op::Compare(Relation::Equal, Sign::Signed), Type::BOOL, &[tested, case])
        };
        let cases: Vec<NodeId> =
            (1..terminator.block().expect("a terminator").successors().len()).map(matches).collect();
        let any = self.tree.any(&cases);
        [self.tree.not(any)].into_iter().chain(cases).collect()
    }

    fn join(&mut self, natural: usize, block: usize, incoming: &[Edge]) -> State {
        let mut state = incoming[0].state.clone();
        state.dominators.retain(|dominator| incoming.iter().all(|edge| edge.state.dominators.contains(dominator)));
        state.checks.retain(|check| incoming.iter().all(|edge| edge.state.checks.contains(check)));
        let dominator = *state.dominators.last().expect("the header dominates");
        let shared = self.states[&dominator].when.len();
        if self.always_reaches(natural, dominator, block) {
            state.when.truncate(shared);
        } else if incoming.len() > 1 {
            let ways: Vec<NodeId> = incoming.iter().map(|edge| self.tree.all(&edge.state.when[shared..])).collect();
            state.when.truncate(shared);
            state.when.push(self.tree.any(&ways));
        }
        for at in 0..self.cells.len() {
            state.cells[at] = self.merge(incoming, shared, &mut |_, edge| Some(edge.state.cells[at]));
        }
        for phi in self.region.flow.blocks[block].phis() {
            let node = self.merge_phi(phi, incoming, shared);
            self.nodes.insert(phi, node);
        }
        state
    }

    /// Whether every way from `from` to the end of the iteration passes `block`.
    fn always_reaches(&self, natural: usize, from: usize, block: usize) -> bool {
        let (flow, found) = (self.region.flow, &self.region.flow.loops[natural]);
        let (mut pending, mut seen) = (vec![from], std::collections::HashSet::from([block]));
        while let Some(at) = pending.pop() {
            for &to in flow.successors[at].iter().filter(|to| self.region.avoids(at, **to).is_none()) {
                if to == found.header || !found.blocks.contains(&to) {
                    return false;
                }
                pending.extend(seen.insert(to).then_some(to));
            }
        }
        true
    }

    fn incoming(&self, phi: Value, from: usize) -> Value {
        phi.coming_from(self.region.flow.blocks[from])
    }

    fn merge_phi(&mut self, phi: Value, edges: &[Edge], shared: usize) -> NodeId {
        let all_undefined = edges.iter().all(|edge| self.incoming(phi, edge.from).is_undefined());
        self.merge(edges, shared, &mut |walk, edge| {
            let value = Some(walk.incoming(phi, edge.from)).filter(|value| all_undefined || !value.is_undefined())?;
            let node = walk.node(value);
            Some(walk.tree.after(&edge.leaves, node))
        })
    }

    /// The value that came by whichever edge was taken. The first `shared` conditions of each edge are the same.
    fn merge(
        &mut self,
        edges: &[Edge],
        shared: usize,
        value: &mut dyn FnMut(&mut Self, &Edge) -> Option<NodeId>,
    ) -> NodeId {
        let ways: Vec<(&Edge, NodeId)> = edges.iter().filter_map(|edge| Some((edge, value(self, edge)?))).collect();
        let (last, earlier) = ways.split_last().expect("a block has a predecessor");
        earlier.iter().enumerate().rev().fold(last.1, |otherwise, (at, (edge, then))| {
            let others: Vec<&[NodeId]> = ways[at + 1..].iter().map(|(other, _)| &other.state.when[shared..]).collect();
            let taken = self.tree.telling_apart(&edge.state.when[shared..], &others);
            self.tree.select(taken, *then, otherwise)
        })
    }
}
