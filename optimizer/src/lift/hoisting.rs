//! Moves the loads that indices depend on into the guard, behind the checks that protected them.

use super::domains::{DomainId, Failure, Lifter};
use crate::algebra::{Cond, LoopId, Poly, gcd};
use crate::isl::Extreme;
use crate::model::{Guard, Places};
use crate::structure::Memory;

impl Lifter<'_> {
    pub fn stage(&mut self, param: usize, id: usize) -> Result<(), Failure> {
        let load = &self.tree.loads[id];
        if load.always_valid {
            return Ok(());
        }
        let domain = self.protect(id)?;
        let address = self.index(domain, load.address)?;
        if address.is_invariant() {
            if !self.is_bounds_checked(load) && !self.happens_at_once(load, domain) {
                self.protect_from_earlier_iterations(load)?;
            }
            self.facts.guard.push(Guard::Load { param, address, align: load.align });
            return Ok(());
        }
        // All rows must be known, and not only those of a first iteration.
        let places =
            self.places(domain, &address).filter(|_| self.is_bounded(load.at.owner)).ok_or(Failure::NotAnIndex)?;
        self.facts.guard.push(Guard::Load { param, address: places.first.clone(), align: load.align });
        self.facts.guard.push(Guard::Uniform { param, places });
        Ok(())
    }

    /// Requires all that the original passes on its way to a load, and returns where it then happens.
    pub fn protect(&mut self, id: usize) -> Result<DomainId, Failure> {
        let load = &self.tree.loads[id];
        let around = self.early_domain(load.at.owner)?;
        let (domain, _, on_data) = self.restrict(around, &load.at.when);
        if !on_data.is_empty() && !self.is_bounds_checked(load) {
            return Err(Failure::NotAnIndex);
        }
        for check in load.at.checks.iter().map(|check| &self.tree.checks[*check]) {
            // The original passes every check before the load, but not every check can protect it.
            let on_data = self.symbolic.cond(check.holds).is_none();
            if !(on_data && self.is_bounds_checked(load)) {
                let around = self.early_domain(check.at.owner)?;
                let (domain, ..) = self.restrict(around, &check.at.when);
                self.require_node(domain, check.holds, true)?;
            }
        }
        let reached = self.inhabited(domain);
        self.require(Lifter::EVERYWHERE, reached)?;
        Ok(domain)
    }

    /// Whether a load is made in the first iteration of every loop around it.
    fn happens_at_once(&mut self, load: &Memory, domain: DomainId) -> bool {
        let at_start = |id: LoopId| Cond::equal(id.counter(), &self.starts[id.0]);
        let first = Cond::all(self.tree.chain(Some(load.at.owner)).into_iter().map(at_start));
        let first = self.narrow(domain, first);
        self.inhabited(first) == self.inhabited(domain)
    }

    /// A check further down may panic before a load is first reached, and a raw pointer may rely on that.
    fn protect_from_earlier_iterations(&mut self, load: &Memory) -> Result<(), Failure> {
        // Each of two such loads could rely on a check that needs the other.
        if let Some(is_ambiguous) = &mut self.late_load {
            *is_ambiguous = true;
            return Err(Failure::NotAnIndex);
        }
        let (tree, refuted) = (self.tree, self.refuted);
        self.late_load = Some(false);
        for check in &tree.checks {
            if load.at.position < check.at.position && !tree.always_precedes(&load.at, &check.at) {
                // What fails here is a check on data, which `overlap` deals with, or has made this load itself.
                _ = self.attempt(|lifter| {
                    let (domain, _) = lifter.domain_at(&check.at).map_err(|_| Failure::NotAnIndex)?;
                    lifter.require_node(domain, check.holds, true)
                });
            }
        }
        self.refuted = refuted;
        if self.late_load.take() == Some(true) { Err(Failure::NotAnIndex) } else { Ok(()) }
    }

    /// The table entries that an affine address visits, and any between them.
    pub fn places(&mut self, domain: DomainId, address: &Poly) -> Option<Places> {
        let stride = address.varying_part().terms().fold(0, |stride, (_, coefficient)| gcd(stride, coefficient));
        let [first, last] = [Extreme::Least, Extreme::Greatest].map(|which| self.extreme(domain, which, address));
        Some(Places { first: first?, last: last?, stride })
    }
}
