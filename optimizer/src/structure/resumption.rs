//! Lets a nest stop before an iteration that takes a rare path, as when a `Vec` has to grow. The original loop runs that
//! iteration, and the nest starts again after it.

use super::walk::Walk;
use super::{Exit, Input, Node, NodeId, Sink, Source};
use crate::algebra::LoopId;
use crate::llvm::Block;
use crate::model::Origin;
use itertools::Itertools;

const OUTERMOST: LoopId = LoopId(0);
/// Operations between a carried value and the test of it, at most.
const TEST_DEPTH: usize = 3;

pub struct Resumption {
    /// Where the rare path starts.
    pub rare: Block,
    pub latch: Block,
}

impl Walk<'_> {
    /// Adds the outputs from which the original loop goes on. `leaving` are the blocks from which it ends.
    pub fn resumption(&mut self, leaving: &[usize], outputs: &mut Vec<Sink>) -> Option<Resumption> {
        let (region, flow) = (self.region, self.region.flow);
        let (header, is_obstacle) = (region.nest().header, |exit: &Exit| matches!(exit, Exit::Obstacle(_)));
        let &[latch] = leaving else { return None };
        let check = self.tree.checks.iter().filter(|check| is_obstacle(&check.otherwise)).exactly_one().ok()?;
        let edges = region.blocks.iter().flat_map(|from| flow.successors[*from].iter().map(|to| (*from, *to)));
        let mut rare = edges.filter(|(from, to)| region.avoids(*from, *to).is_some_and(|exit| is_obstacle(&exit)));
        let ((_, rare), holds) = (rare.next()?, check.holds);
        if check.at.owner != OUTERMOST || !flow.successors[latch].contains(&header) {
            return None;
        }
        let holds_next = Some(self.in_next_iteration(holds, TEST_DEPTH)).filter(|next| *next != holds)?;

        for (phi, id) in flow.blocks[header].phis().into_iter().zip(self.tree.carried_by(OUTERMOST).collect_vec()) {
            let input = Input { ty: self.tree.carried[id].ty, name: phi.name(), origin: Origin::Unknown, field: 0 };
            self.tree.carried[id].initial = self.input(Source::Resumed(phi), input);
            let next = self.tree.add(Node::Final(OUTERMOST, self.tree.carried[id].next));
            self.tree.outputs.push(next);
            outputs.push(Sink::Resumed(phi));
        }
        let repeats = self.tree.loops[OUTERMOST.0].repeats;
        let unfinished = self.tree.add(Node::Final(OUTERMOST, repeats));
        self.tree.outputs.push(unfinished);
        outputs.push(Sink::Unfinished);
        // Stopping early is right whatever the test, so it need not foresee the rare path exactly.
        self.tree.loops[OUTERMOST.0].repeats = self.tree.all(&[repeats, holds_next]);
        self.tree.loops[OUTERMOST.0].goes_on.clear();
        Some(Resumption { rare: flow.blocks[rare], latch: flow.blocks[latch] })
    }

    fn in_next_iteration(&mut self, node: NodeId, depth: usize) -> NodeId {
        match self.tree.nodes[node].clone() {
            Node::Carried(id) => self.tree.carried[id].next,
            Node::Apply(op, ty, operands) if depth > 0 => {
                let operands = operands.into_iter().map(|operand| self.in_next_iteration(operand, depth - 1)).collect();
                self.tree.add(Node::Apply(op, ty, operands))
            }
            _ => node,
        }
    }
}
