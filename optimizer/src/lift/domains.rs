//! The iteration domains, and indices in their final form within them.

use super::coordinates;
use super::require::by_stride;
use super::symbolic::Symbolic;
use crate::algebra::{Cond, LoopId, Monomial, Poly, Term, Var, gcd};
use crate::isl::{Extreme, Set};
use crate::model::{Array, Guard, INDEX_LIMIT, Model, Op, Statement};
use crate::refusal::{Reason, Refusal};
use crate::structure::{Node, NodeId, Point, Predicate, Tree};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

pub type DomainId = usize;

#[derive(Clone, Copy, Debug)]
pub enum Failure {
    /// The value depends on data, or on indices in a way that we cannot bound.
    NotAnIndex,
    /// The requirement could hold only for tiny sizes.
    Implausible,
}

pub struct Lifter<'a> {
    pub tree: &'a Tree,
    pub symbolic: Symbolic<'a>,
    pub facts: Facts,
    /// A carried value whose guessed form turned out wrong.
    pub refuted: Option<usize>,
    starts: Vec<Poly>,
    domains: Vec<Set>,
    narrowed: HashMap<(DomainId, Cond), DomainId>,
}

/// All that depends on the guard so far, so that a failed attempt can be taken back.
#[derive(Clone)]
pub struct Facts {
    pub guard: Vec<Guard>,
    /// Implied by the guard. Each requirement is simplified only by those before it.
    pub context: Set,
    /// `false` while a parameter's own requirements are being worked out.
    pub defined: HashMap<usize, bool>,
    pub extremes: HashMap<(DomainId, Extreme, Poly), Option<Poly>>,
    pub inhabited: HashMap<DomainId, Cond>,
    pub required: HashSet<(DomainId, Cond)>,
    /// Each loop's domain, and its counter's last value.
    loops: HashMap<LoopId, (DomainId, Poly)>,
    discharged: HashSet<(DomainId, NodeId)>,
    verified: HashSet<usize>,
    /// The loops that are required to repeat just when their bounds say so.
    exact: HashSet<LoopId>,
}

impl<'a> Lifter<'a> {
    pub const EVERYWHERE: DomainId = 0;

    pub fn new(mut symbolic: Symbolic<'a>) -> Lifter<'a> {
        let (guard, defined, extremes, inhabited, required, loops, discharged, verified, exact) = Default::default();
        let facts = Facts {
            guard,
            context: Set::universe(),
            defined,
            extremes,
            inhabited,
            required,
            loops,
            discharged,
            verified,
            exact,
        };
        let (tree, starts) = (symbolic.tree, coordinates::starts(&mut symbolic));
        Lifter {
            tree,
            symbolic,
            facts,
            refuted: None,
            starts,
            domains: vec![Set::universe()],
            narrowed: HashMap::new(),
        }
    }

    /// Leaves the guard as it was if `work` fails.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        let before = self.facts.clone();
        work(self).inspect_err(|_| self.facts = before)
    }

    /// A domain's points, for parameters that pass the guard so far.
    pub fn set(&self, domain: DomainId) -> Set {
        self.domains[domain].and(&self.facts.context).coalesced()
    }

    pub fn narrow(&mut self, domain: DomainId, cond: Cond) -> DomainId {
        if cond.is_true() {
            return domain;
        }
        *self.narrowed.entry((domain, cond)).or_insert_with_key(|(_, cond)| {
            self.domains.push(self.domains[domain].given(cond).coalesced());
            self.domains.len() - 1
        })
    }

    pub fn domain_of(&mut self, owner: Option<LoopId>) -> Result<DomainId, Refusal> {
        owner.map_or(Ok(Lifter::EVERYWHERE), |id| self.loop_domain(id))
    }

    /// Where an effect may happen, and the conditions on data that it also needs.
    pub fn domain_at(&mut self, point: &Point) -> Result<(DomainId, Predicate), Refusal> {
        let domain = self.loop_domain(point.owner)?;
        let (domain, _, on_data) = self.restrict(domain, &point.when);
        Ok((domain, on_data))
    }

    /// Splits a predicate into the part of `domain` that it selects, that part's condition, and its tests of data.
    pub fn restrict(&mut self, mut domain: DomainId, when: &[NodeId]) -> (DomainId, Cond, Predicate) {
        let (mut on_indices, mut on_data) = (Cond::TRUE, Vec::new());
        for &test in when {
            match self.affine_test(domain, test) {
                Some(cond) => (domain, on_indices) = (self.narrow(domain, cond.clone()), on_indices.and(cond)),
                None => on_data.push(test),
            }
        }
        (domain, on_indices, on_data)
    }

    pub fn affine_test(&mut self, domain: DomainId, test: NodeId) -> Option<Cond> {
        self.symbolic.cond(test)?;
        // A loop that tests at its top guards its body with the very condition that its bound was made from.
        if let Some(id) =
            self.tree.level(test).filter(|id| self.tree.loops[id.0].repeats == test && self.facts.exact.contains(id))
        {
            return Some(self.set(domain).simplify_cond(&Cond::lt(id.counter(), self.last(id))));
        }
        let affine = |lifter: &mut Self| {
            let cond = lifter.test(domain, test)?.map(&mut |poly| lifter.symbolic.params.flatten(poly));
            lifter.admit(&cond.polys())?;
            Ok(lifter.set(domain).simplify_cond(&cond))
        };
        self.attempt(affine).ok()
    }

    /// Checks that polynomials may bound generated loops.
    pub fn admit(&mut self, polys: &[&Poly]) -> Result<(), Failure> {
        polys.iter().try_for_each(|poly| {
            self.define_all(poly)?;
            (poly.is_affine() && self.magnitude(poly) < 2f64.powi(54)).then_some(()).ok_or(Failure::NotAnIndex)
        })
    }

    pub fn loop_domain(&mut self, id: LoopId) -> Result<DomainId, Refusal> {
        if let Some((domain, _)) = self.facts.loops.get(&id) {
            return Ok(*domain);
        }
        let found = &self.tree.loops[id.0];
        let entry = self.entry(id)?;
        self.bound_loop(id, entry).map_err(|_| Reason::TripCount.at(&found.location))
    }

    /// Where a loop is entered.
    pub fn entry(&mut self, id: LoopId) -> Result<DomainId, Refusal> {
        let found = &self.tree.loops[id.0];
        let outside = self.domain_of(found.parent)?;
        let (entry, _, on_data) = self.restrict(outside, &found.when);
        let counts = self.symbolic.solution(id).end.is_some();
        match on_data.is_empty() {
            true => Ok(entry),
            false if counts && on_data.iter().all(|test| self.symbolic.cond(*test).is_none()) => {
                Err(Reason::DataGuardsLoop.at(&found.location))
            }
            false => Err(Reason::TripCount.at(&found.location)),
        }
    }

    fn bound_loop(&mut self, id: LoopId, entry: DomainId) -> Result<DomainId, Failure> {
        let guess = self.symbolic.solution(id).end.clone().ok_or(Failure::NotAnIndex)?;
        let steps = self.close(entry, &guess)?;
        let mut steps = self.symbolic.params.flatten(&steps);
        self.admit(&[&steps])?;
        if steps.is_invariant() {
            // Empty loops are left to the original, which keeps every domain convex.
            self.assume(Cond::le(0, &steps))?;
        } else {
            steps = self.set(entry).simplify(&steps.greater(&0.into()));
        }
        self.require(entry, Cond::le(&steps, INDEX_LIMIT))?;
        let (first, counter) = (self.starts[id.0].clone(), id.counter());
        let last = steps + &first;
        let domain = self.narrow(entry, Cond::between(first, &counter, &last));
        self.facts.loops.insert(id, (domain, last.clone()));
        let repeats = self.tree.loops[id.0].repeats;
        for (part, goes_on) in [(Cond::lt(&counter, &last), true), (Cond::equal(&counter, &last), false)] {
            let part = self.narrow(domain, part);
            self.phases(id, part).into_iter().try_for_each(|phase| self.require_node(phase, repeats, goes_on))?;
        }
        self.facts.exact.insert(id);
        Ok(domain)
    }

    /// A loop's first iteration apart from the others, if its recurrences treat it apart.
    fn phases(&mut self, id: LoopId, domain: DomainId) -> Vec<DomainId> {
        let later = Cond::lt(0, id.counter());
        if self.symbolic.solution(id).forms.values().all(|form| form.assuming(&later) == *form) {
            return vec![domain];
        }
        let later = Cond::lt(&self.starts[id.0], id.counter());
        vec![self.narrow(domain, !later.clone()), self.narrow(domain, later)]
    }

    pub fn is_bounded(&self, id: LoopId) -> bool {
        self.facts.loops.contains_key(&id)
    }

    /// The counter's value in a bounded loop's last iteration.
    pub fn last(&self, id: LoopId) -> Poly {
        self.facts.loops[&id].1.clone()
    }

    /// Some instances that are sure to run, if any does, even while a loop around them is not yet bounded.
    pub fn early_domain(&mut self, id: LoopId) -> Result<DomainId, Failure> {
        if let Some((domain, _)) = self.facts.loops.get(&id) {
            return Ok(*domain);
        }
        let found = &self.tree.loops[id.0];
        let outside = found.parent.map_or(Ok(Lifter::EVERYWHERE), |parent| self.early_domain(parent))?;
        let (entry, _, on_data) = self.restrict(outside, &found.when);
        let first = Cond::equal(id.counter(), &self.starts[id.0]);
        on_data.is_empty().then(|| self.narrow(entry, first)).ok_or(Failure::NotAnIndex)
    }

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

    fn test(&mut self, domain: DomainId, node: NodeId) -> Result<Cond, Failure> {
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

    fn close_cond(&mut self, domain: DomainId, cond: &Cond) -> Result<Cond, Failure> {
        let closed = cond.try_map(&mut |poly| self.close(domain, poly))?;
        // Comparisons with the ends of a 64-bit range, which small values are far from.
        Ok(closed.map(&mut |poly| match poly.constant().abs() >= 1 << 61
            && self.magnitude(&(poly - poly.constant())) < 2f64.powi(60)
        {
            true => poly.constant().into(),
            false => poly.clone(),
        }))
    }

    /// `poly` in terms of the counters and of parameters that the guard has defined and bounded.
    pub fn close(&mut self, domain: DomainId, poly: &Poly) -> Result<Poly, Failure> {
        let solved = self.symbolic.solved(poly).ok_or(Failure::NotAnIndex)?;
        self.define_all(&solved)?;
        let settled = self.settle(domain, &coordinates::shift(&solved, &self.starts))?;
        let settled = settled.without_idle_choices();
        self.define_all(&settled)?;
        Ok(settled)
    }

    /// Decides the choices in `poly` that the domain decides, and assumes away those that isl cannot hold.
    fn settle(&mut self, domain: DomainId, poly: &Poly) -> Result<Poly, Failure> {
        let mut failure = Ok(());
        let settled = poly.map_terms(&mut |term| {
            self.settle_term(domain, term).map_err(|error| failure = Err(error)).unwrap_or_default()
        });
        failure.map(|()| settled)
    }

    fn settle_term(&mut self, domain: DomainId, term: &Term) -> Result<Poly, Failure> {
        if let Term::Var(var) = term {
            return Ok((*var).into());
        }
        let mut operands =
            term.operands().into_iter().map(|operand| self.settle(domain, operand)).collect::<Result<Vec<_>, _>>()?;
        match (term, &mut operands[..]) {
            (Term::Row(_), _) => {}
            (Term::Alternate { .. }, _) if self.symbolic.params.is_pointer(term) => {}
            (Term::Alternate { .. }, [_, even, odd]) => {
                return self.require(domain, Cond::equal(&*even, &*odd)).map(|()| even.clone());
            }
            (Term::Quotient(..), [_, divisor]) if divisor.as_constant().is_none() => {
                self.require(domain, Cond::lt(0, &*divisor))?
            }
            (Term::Select(..), [tests @ .., _, _]) => {
                tests.iter_mut().for_each(|test| *test = self.symbolic.params.flatten(test))
            }
            (_, all) => all.iter_mut().for_each(|operand| *operand = self.symbolic.params.flatten(operand)),
        }
        operands.iter().try_for_each(|operand| self.define_all(operand))?;
        if let (Term::Quotient(..), [dividend, divisor]) = (term, &operands[..])
            && divisor.as_constant().is_none()
            && !dividend.is_invariant()
        {
            // Every column of a `step_by(n)` is as long as the first.
            let whole = self.symbolic.params.name((dividend - dividend.varying_part()).quotient(divisor));
            self.define_all(&whole)?;
            return self.require(domain, Cond::between(0, dividend - &whole * divisor, divisor - 1)).map(|()| whole);
        }
        if let (Term::Min(..), [a, b]) = (term, &operands[..])
            && !(a - b).is_affine()
        {
            // The last of `chunks(n)` is as long as the others.
            let (whole, rest) = if b.is_invariant() { (b, a) } else { (a, b) };
            return self.require(domain, Cond::le(whole, rest)).map(|()| whole.clone());
        }
        let mut operands = operands.into_iter();
        let rebuilt =
            term.map(&mut |_| operands.next().expect("one for each")).map_terms(&mut |term| self.by_dimension(term));
        self.define_all(&rebuilt)?;
        let decided = self.set(domain).simplify(&rebuilt);
        Ok(decided.map_terms(&mut |term| match term.is_invariant()
            && !self.symbolic.params.has_pointer(&term.clone().into())
        {
            true => self.symbolic.params.name(term.clone().into()),
            false => term.clone().into(),
        }))
    }

    /// `test ? a * n + b : c * n + d` as `(test ? a : c) * n + (test ? b : d)`.
    fn by_dimension(&mut self, term: &Term) -> Poly {
        let Term::Select(test, then, otherwise) = term else { return term.clone().into() };
        let mut sides = [then.clone(), otherwise.clone()];
        if term.is_invariant() || sides.iter().any(|side| self.symbolic.params.has_pointer(side)) {
            return term.clone().into();
        }
        let strides = sides.iter().flat_map(|side| by_stride(side).unwrap_or_default().into_keys()).chain([Vec::new()]);
        let strides = strides.unique().sorted_by_key(|stride| std::cmp::Reverse(stride.len())).collect_vec();
        let dimension = |stride: Monomial| {
            let [a, b] = sides.each_mut().map(|side| {
                let (factor, rest) = side.divide((&stride, 1));
                *side = rest;
                self.symbolic.params.flatten(&factor)
            });
            let common = gcd(a.content(), b.content()).max(1);
            Poly::select(*test.clone(), a.divided(common), b.divided(common)) * Poly::product(stride, common)
        };
        strides.into_iter().map(dimension).sum()
    }

    pub fn finish(&mut self, arrays: Vec<Array>, mut statements: Vec<Statement>) -> Result<Model, Refusal> {
        let context = self.facts.context.clone().coalesced();
        statements.retain(|statement| !statement.domain.and(&context).is_empty());
        statements.iter_mut().for_each(|statement| statement.domain = statement.domain.gist(&context));
        let trip = |id: usize| Some(self.last(LoopId(id)) - &self.starts[id] + 1).filter(Poly::is_invariant);
        Ok(Model {
            trips: (0..self.tree.loops.len()).map(trip).collect(),
            outputs: self.tree.outputs.iter().map(|output| self.tree.ty(*output)).collect(),
            params: std::mem::take(&mut self.symbolic.params.list),
            exprs: std::mem::take(&mut self.symbolic.params.exprs),
            guard: std::mem::take(&mut self.facts.guard),
            arrays,
            statements,
            context,
            fast_floats: false,
        })
    }
}
