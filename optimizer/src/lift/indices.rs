//! Reads nodes as indices, and requires all that such a reading rests on.

use super::coordinates;
use super::domains::{DomainId, Failure, Lifter};
use crate::algebra::{Cond, Poly, Term, Var};
use crate::model::Op;
use crate::structure::{Node, NodeId};

impl Lifter<'_> {
    /// A node's value within `domain`, modulo its width.
    pub fn index(&mut self, domain: DomainId, node: NodeId) -> Result<Poly, Failure> {
        let poly = self.symbolic.poly(node).ok_or(Failure::NotAnIndex)?;
        self.discharge(domain, node)?;
        self.close(domain, &poly)
    }

    /// The same for a value that only data is computed from, so that its parameters may be of any size.
    pub fn data_index(&mut self, domain: DomainId, node: NodeId) -> Result<Poly, Failure> {
        let poly = self.symbolic.poly(node).and_then(|poly| self.symbolic.solved(&poly)).ok_or(Failure::NotAnIndex)?;
        self.discharge(domain, node)?;
        let chooses = poly.subterms().iter().any(|term| !matches!(term, Term::Var(_) | Term::Alternate { .. }));
        if chooses {
            return self.close(domain, &poly);
        }
        poly.vars().into_iter().try_for_each(|var| self.define(var))?;
        Ok(coordinates::shift(&poly, &self.starts))
    }

    pub fn test(&mut self, domain: DomainId, node: NodeId) -> Result<Cond, Failure> {
        let cond = self.symbolic.cond(node).ok_or(Failure::NotAnIndex)?;
        self.discharge(domain, node)?;
        self.close_cond(domain, &cond)
    }

    pub fn require_node(&mut self, domain: DomainId, node: NodeId, value: bool) -> Result<(), Failure> {
        let cond = self.test(domain, node)?;
        self.require(domain, if value { cond } else { !cond })
    }

    /// Requires the obligations of everything that a node's polynomial or condition was derived from.
    fn discharge(&mut self, domain: DomainId, node: NodeId) -> Result<(), Failure> {
        if !self.facts.discharged.insert((domain, node)) || self.symbolic.is_opaque(node) {
            return Ok(());
        }
        match &self.tree.nodes[node] {
            Node::Constant(..) | Node::Input(_) => {}
            Node::Load(id) => self.discharge(domain, self.tree.loads[*id].address)?,
            Node::Carried(id) => self.verify(*id).inspect_err(|_| self.refuted = self.refuted.or(Some(*id)))?,
            Node::Final(id, value) => {
                let inside = self.loop_domain(*id).map_err(|_| Failure::NotAnIndex)?;
                let last = self.narrow(inside, Cond::equal(id.counter(), self.last(*id)));
                self.discharge(last, *value)?;
            }
            Node::Apply(Op::Select, _, parts) => {
                self.discharge(domain, parts[0])?;
                let test = self.affine_test(domain, parts[0]);
                for (side, cond) in [(parts[1], test.clone()), (parts[2], test.map(|test| !test))] {
                    if cond != Some(Cond::FALSE) {
                        let part = self.narrow(domain, cond.unwrap_or(Cond::TRUE));
                        self.discharge(part, side)?;
                    }
                }
            }
            Node::Apply(_, _, operands) => operands.iter().try_for_each(|operand| self.discharge(domain, *operand))?,
        }
        let Some(obligation) = self.symbolic.obligations.get(&node).cloned() else { return Ok(()) };
        let obligation = self.close_cond(domain, &obligation)?;
        self.require(domain, obligation)
    }

    /// Requires that a guessed form is the true one: next(t) = form(t + 1) whenever iteration t + 1 exists.
    fn verify(&mut self, id: usize) -> Result<(), Failure> {
        let (carried, owner) = (&self.tree.carried[id], self.tree.carried[id].owner);
        let form = self.symbolic.solution(owner).forms.get(&id).cloned().ok_or(Failure::NotAnIndex)?;
        // Until its loop is bounded, only the first iteration is looked at.
        let Some((domain, last)) = self.facts.loops.get(&owner).cloned() else {
            let first = self.early_domain(owner)?;
            return self.discharge(first, carried.initial);
        };
        if !self.facts.verified.insert(id) {
            return Ok(());
        }
        let entry = self.entry(owner).map_err(|_| Failure::NotAnIndex)?;
        self.discharge(entry, carried.initial)?;
        let going_on = self.narrow(domain, Cond::lt(owner.counter(), last));
        let next = self.symbolic.poly(carried.next).ok_or(Failure::NotAnIndex)?;
        let error = next - form.with(Var::Counter(owner), &(owner.counter() + 1));
        self.phases(owner, going_on).into_iter().try_for_each(|phase| {
            self.discharge(phase, carried.next)?;
            let error = self.close(phase, &error)?;
            self.require(phase, Cond::zero(error))
        })
    }
}
