//! Dominators and natural loops of one function. Blocks are numbered in reverse postorder.

use crate::llvm::{Block, Opcode, Value};
use crate::report::Location;
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use std::collections::{BTreeSet, HashMap};

pub struct Flow {
    pub blocks: Vec<Block>,
    numbers: HashMap<Block, usize>,
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// Outer loops come before the loops within them.
    pub loops: Vec<NaturalLoop>,
    /// The innermost loop of each block.
    pub owner: Vec<Option<usize>>,
    /// Whether each block is part of a panic: it never returns or loops again, except by unwinding.
    pub doomed: Vec<bool>,
}

pub struct NaturalLoop {
    pub header: usize,
    pub blocks: BTreeSet<usize>,
    pub parent: Option<usize>,
}

impl Flow {
    pub fn of(function: Value) -> Flow {
        let listed = function.blocks();
        let numbered = |blocks: &[Block]| blocks.iter().copied().zip(0..).collect::<HashMap<Block, usize>>();
        let edges = |blocks: &[Block], numbers: &HashMap<Block, usize>| -> Vec<Vec<usize>> {
            blocks.iter().map(|block| block.successors().iter().map(|to| numbers[to]).collect()).collect()
        };
        let unordered = graph(&edges(&listed, &numbered(&listed)));
        let mut walk = DfsPostOrder::new(&unordered, NodeIndex::new(0));
        let mut blocks: Vec<Block> =
            std::iter::from_fn(|| walk.next(&unordered)).map(|node| listed[node.index()]).collect();
        blocks.reverse();

        let numbers = numbered(&blocks);
        let successors = edges(&blocks, &numbers);
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (from, targets) in successors.iter().enumerate() {
            targets.iter().for_each(|to| predecessors[*to].push(from));
        }
        let (owner, doomed) = (vec![None; blocks.len()], vec![false; blocks.len()]);
        let mut flow = Flow { blocks, numbers, successors, predecessors, loops: Vec::new(), owner, doomed };
        flow.find_loops();
        flow.find_panics();
        flow
    }

    fn find_loops(&mut self) {
        let retreats = |to: &usize| self.predecessors[*to].iter().any(|from| from >= to);
        let headers: Vec<usize> = (0..self.blocks.len()).filter(retreats).collect();
        if headers.is_empty() {
            return;
        }
        let tree = dominators::simple_fast(&graph(&self.successors), NodeIndex::new(0));
        for header in headers {
            let dominated = |block: &usize| {
                tree.dominators(NodeIndex::new(*block)).into_iter().flatten().any(|node| node.index() == header)
            };
            let mut pending: Vec<usize> = self.predecessors[header].iter().copied().filter(dominated).collect();
            if pending.is_empty() {
                continue;
            }
            let mut blocks = BTreeSet::from([header]);
            while let Some(block) = pending.pop() {
                if blocks.insert(block) {
                    pending.extend(&self.predecessors[block]);
                }
            }
            let parent = self.owner[header];
            blocks.iter().for_each(|block| self.owner[*block] = Some(self.loops.len()));
            self.loops.push(NaturalLoop { header, blocks, parent });
        }
    }

    fn find_panics(&mut self) {
        for block in (0..self.blocks.len()).rev() {
            self.doomed[block] = match self.blocks[block].terminator().opcode() {
                Some(Opcode::LLVMRet) => false,
                Some(Opcode::LLVMInvoke) => self.doomed[self.successors[block][0]],
                _ => self.successors[block].iter().all(|to| self.doomed[*to]),
            };
        }
        for block in 1..self.blocks.len() {
            let lands = self.blocks[block].is_landing_pad();
            let mut forward = self.predecessors[block].iter().filter(|from| **from < block);
            self.doomed[block] |= lands || forward.all(|from| self.doomed[*from]);
        }
    }

    /// `None` for a block that cannot be reached.
    pub fn number(&self, block: Block) -> Option<usize> {
        self.numbers.get(&block).copied()
    }

    /// The loops directly within `parent`, or the outermost ones.
    pub fn children(&self, parent: Option<usize>) -> Vec<usize> {
        (0..self.loops.len()).filter(|id| self.loops[*id].parent == parent).collect()
    }

    /// How many loops deep the nest that starts at `id` is.
    pub fn depth(&self, id: usize) -> usize {
        1 + self.children(Some(id)).into_iter().map(|child| self.depth(child)).max().unwrap_or(0)
    }

    /// The edges by which a loop's own blocks leave it other than to panic, last block first.
    pub fn exits(&self, id: usize) -> Vec<(usize, usize)> {
        let blocks = &self.loops[id].blocks;
        let own = blocks.iter().rev().filter(|block| self.owner[**block] == Some(id));
        let edges = own.flat_map(|from| self.successors[*from].iter().map(move |to| (*from, *to)));
        edges.filter(|(_, to)| !blocks.contains(to) && !self.doomed[*to]).collect()
    }

    /// How many edges leave a loop, also from the loops inside it, other than to panic.
    pub fn ways_out(&self, id: usize) -> usize {
        let blocks = &self.loops[id].blocks;
        let targets = blocks.iter().flat_map(|from| &self.successors[*from]);
        targets.filter(|to| !blocks.contains(to) && !self.doomed[**to]).count()
    }

    /// The line of a loop's test.
    pub fn location(&self, id: usize) -> Option<Location> {
        let tests = self.exits(id).into_iter().map(|(from, _)| self.blocks[from].terminator());
        tests.chain(self.blocks[self.loops[id].header].instructions()).find_map(Value::location)
    }
}

fn graph(successors: &[Vec<usize>]) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    successors.iter().for_each(|_| _ = graph.add_node(()));
    // Neighbours come out last first, and the walk's stack reverses that again. This order keeps loops in source order.
    graph.extend_with_edges(
        successors.iter().zip(0u32..).flat_map(|(targets, from)| targets.iter().map(move |to| (from, *to as u32))),
    );
    graph
}
