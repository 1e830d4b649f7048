//! The iteration domains.

use super::coordinates;
use super::symbolic::Symbolic;
use crate::algebra::{Cond, LoopId, Poly};
use crate::isl::{Extreme, Set};
use crate::model::{Array, Frame, Guard, INDEX_LIMIT, Model, Statement};
use crate::refusal::{Reason, Refusal};
use crate::structure::{NodeId, Point, Predicate, Tree};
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
    /// While a load that only later iterations make is being hoisted: whether its protection has needed another.
    pub late_load: Option<bool>,
    pub starts: Vec<Poly>,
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
    pub loops: HashMap<LoopId, (DomainId, Poly)>,
    pub discharged: HashSet<(DomainId, NodeId)>,
    pub verified: HashSet<usize>,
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
            late_load: None,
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
            match self.affine_test(domain, test).or_else(|| self.implied_by_bound(domain, test, when)) {
                Some(cond) => (domain, on_indices) = (self.narrow(domain, cond.clone()), on_indices.and(cond)),
                None => on_data.push(test),
            }
        }
        (domain, on_indices, on_data)
    }

    /// A test that is not affine, and is one of those that a loop's bound was made from.
    fn implied_by_bound(&mut self, domain: DomainId, test: NodeId, when: &[NodeId]) -> Option<Cond> {
        let id = self.tree.level(test).filter(|id| self.facts.exact.contains(id))?;
        let goes_on = Some(&self.tree.loops[id.0].goes_on).filter(|goes_on| goes_on.contains(&test))?;
        if goes_on.iter().all(|part| when.contains(part)) {
            return Some(self.repeats(domain, id));
        }
        // Of two zipped iterators, the one that is tested last mostly ends first.
        let holds = |lifter: &mut Self| {
            lifter.phases(id, domain).into_iter().try_for_each(|phase| lifter.require_node(phase, test, true))
        };
        self.attempt(holds).ok().map(|()| Cond::TRUE)
    }

    fn repeats(&self, domain: DomainId, id: LoopId) -> Cond {
        self.set(domain).simplify_cond(&Cond::lt(id.counter(), self.last(id)))
    }

    pub fn affine_test(&mut self, domain: DomainId, test: NodeId) -> Option<Cond> {
        self.symbolic.cond(test)?;
        // A loop that tests at its top guards its body with the very condition that its bound was made from.
        if let Some(id) =
            self.tree.level(test).filter(|id| self.tree.loops[id.0].repeats == test && self.facts.exact.contains(id))
        {
            return Some(self.repeats(domain, id));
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
    pub fn phases(&mut self, id: LoopId, domain: DomainId) -> Vec<DomainId> {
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

    pub fn finish(&mut self, arrays: Vec<Array>, mut statements: Vec<Statement>) -> Result<Model, Refusal> {
        let context = self.facts.context.clone().coalesced();
        statements.retain(|statement| !statement.domain.and(&context).is_empty());
        statements.iter_mut().for_each(|statement| statement.domain = statement.domain.gist(&context));
        let trip = |id: usize| Some(self.last(LoopId(id)) - &self.starts[id] + 1).filter(Poly::is_invariant);
        let trips = (0..self.tree.loops.len()).map(trip).collect();
        let frame = Frame {
            outputs: self.tree.outputs.iter().map(|output| self.tree.ty(*output)).collect(),
            params: std::mem::take(&mut self.symbolic.params.list),
            exprs: std::mem::take(&mut self.symbolic.params.exprs),
            guard: std::mem::take(&mut self.facts.guard),
            hoisted: std::mem::take(&mut self.symbolic.hoisted),
            arrays,
            fast_floats: false,
        };
        Ok(Model { frame, statements, context, trips, source_divides: self.tree.divides })
    }
}
