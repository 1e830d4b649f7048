//! Gives each loop-carried piece of data a home: a temporary with one element for each run of its loop.

use super::domains::{DomainId, Lifter};
use crate::algebra::{Cond, LoopId};
use crate::model::Op;
use crate::structure::{Node, NodeId};

impl Lifter<'_> {
    pub fn is_data(&mut self, carried: usize) -> bool {
        let form = self.symbolic.solution(self.tree.carried[carried].owner).forms.get(&carried).cloned();
        form.and_then(|form| self.symbolic.solved(&form)).is_none()
    }

    /// Where a carried value's temporary is set to its initial value: also where the loop is then skipped.
    pub fn initialized(&mut self, id: LoopId) -> Option<DomainId> {
        let found = &self.tree.loops[id.0];
        let outside = self.domain_of(found.parent).ok()?;
        Some(self.restrict(outside, &found.around).0)
    }

    /// Where it is updated.
    pub fn updated(&mut self, carried: usize) -> Option<DomainId> {
        let carried = &self.tree.carried[carried];
        let inside = self.loop_domain(carried.owner).ok()?;
        Some(self.restrict(inside, &carried.when).0)
    }

    /// The carried value whose temporary holds `node` throughout `domain`, once its loop is over.
    pub fn left_in(&mut self, domain: DomainId, node: NodeId) -> Option<usize> {
        let tree = self.tree;
        match &tree.nodes[node] {
            Node::Final(id, value) => {
                let last = self.set(domain).given(&Cond::equal(id.counter(), self.last(*id)));
                let mut candidates = tree.carried_by(*id).filter(|carried| {
                    tree.carried[*carried].next == *value || tree.nodes[*value] == Node::Carried(*carried)
                });
                candidates.find(|carried| {
                    let Some(updated) =
                        self.updated(*carried).filter(|_| self.is_data(*carried)).map(|domain| self.set(domain))
                    else {
                        return false;
                    };
                    if tree.carried[*carried].next == *value {
                        last.is_within(&updated)
                    } else {
                        last.and(&updated).is_empty()
                    }
                })
            }
            Node::Apply(Op::Select, _, parts) if parts[1..].iter().any(|part| self.ends_a_loop(*part)) => {
                let test = self.affine_test(domain, parts[0])?;
                if let Some(taken) = test.as_constant() {
                    return self.left_in(domain, parts[if taken { 1 } else { 2 }]);
                }
                let sides = [(self.narrow(domain, test.clone()), parts[1]), (self.narrow(domain, !test), parts[2])];
                let held = sides.map(|(part, side)| self.left_in(part, side));
                let carried = held[0].or(held[1])?;
                let owner = tree.carried[carried].owner;
                let (initialized, entered) = (self.initialized(owner)?, self.entry(owner).ok()?);
                let untouched = |(part, side): (DomainId, NodeId)| {
                    let part = self.set(part);
                    side == tree.carried[carried].initial
                        && part.is_within(&self.set(initialized))
                        && part.and(&self.set(entered)).is_empty()
                };
                sides
                    .into_iter()
                    .zip(held)
                    .all(|(side, held)| held == Some(carried) || untouched(side))
                    .then_some(carried)
            }
            _ => None,
        }
    }

    pub fn ends_a_loop(&self, node: NodeId) -> bool {
        match &self.tree.nodes[node] {
            Node::Apply(Op::Select, _, parts) => parts[1..].iter().any(|part| self.ends_a_loop(*part)),
            other => matches!(other, Node::Final(..)),
        }
    }

    /// The value of an inner loop that an outer loop merely hands on, so that both can share a temporary.
    pub fn handed_on(&mut self, outer: usize) -> Option<usize> {
        let updated = self.updated(outer)?;
        let inner = self.left_in(updated, self.tree.carried[outer].next)?;
        let (inner_loop, outer_loop) = (self.tree.carried[inner].owner, self.tree.carried[outer].owner);
        let initialized = self.initialized(inner_loop)?;
        let nested = self.tree.loops[inner_loop.0].parent == Some(outer_loop);
        (nested && self.set(initialized).is_within(&self.set(updated))).then_some(inner)
    }
}
