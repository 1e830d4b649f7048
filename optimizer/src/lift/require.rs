//! Builds the guard: turns "for all instances" into conditions on parameters.

use super::domains::{DomainId, Failure, Lifter};
use crate::algebra::{Cond, Monomial, Poly, Term, Var};
use crate::isl::Extreme;
use crate::model::{Guard, INDEX_LIMIT, Type};
use std::collections::BTreeMap;

impl Lifter<'_> {
    /// Makes the guard ensure that `cond` holds at every point of `domain`.
    pub fn require(&mut self, domain: DomainId, cond: Cond) -> Result<(), Failure> {
        for part in cond.conjuncts() {
            if self.facts.required.insert((domain, part.clone())) {
                let sufficient = self.sufficient(domain, &part).ok_or(Failure::NotAnIndex)?;
                if self.is_plausible(domain, &sufficient) {
                    self.push(sufficient);
                } else if self.needs_size_below(domain, 1) {
                    let never = !self.inhabited(domain);
                    self.assume(never)?;
                } else if self.needs_size_below(domain, 2) {
                    self.push(sufficient);
                } else {
                    return Err(Failure::Implausible);
                }
            }
        }
        Ok(())
    }

    /// Requires an affine condition on the parameters, and relies on it from now on.
    pub fn assume(&mut self, cond: Cond) -> Result<(), Failure> {
        if !self.facts.context.implies(&cond) {
            self.facts.context = self.facts.context.given(&cond).coalesced();
            self.push(cond);
        }
        if self.facts.context.is_empty() { Err(Failure::Implausible) } else { Ok(()) }
    }

    pub fn push(&mut self, cond: Cond) {
        for part in cond.conjuncts() {
            let similar = self.facts.guard.iter_mut().find_map(|step| {
                let Guard::Require(old) = step else { return None };
                let slack = match (&*old, &part) {
                    (Cond::NonNegative(old), Cond::NonNegative(new)) => (new - old).as_constant(),
                    _ => (*old == part).then_some(0),
                };
                Some(old).zip(slack)
            });
            match similar {
                Some((old, ..0)) => *old = part,
                Some(_) => {}
                None => self.facts.guard.push(Guard::Require(part)),
            }
        }
    }

    /// Whether `domain` has points only when some size is that small. Such a special case may be left to the original.
    fn needs_size_below(&self, domain: DomainId, limit: i128) -> bool {
        let set = self.set(domain);
        let is_size = |var: &Var| self.symbolic.params.get(*var).is_some_and(|param| param.ty == Type::INDEX);
        !set.allows(&Cond::all(set.vars().into_iter().filter(is_size).map(|size| Cond::le(limit, size))))
    }

    /// Whether `cond` leaves room for the loops of `domain` to run a few times.
    fn is_plausible(&self, domain: DomainId, cond: &Cond) -> bool {
        let affine = Cond::all(cond.clone().conjuncts().into_iter().filter(Cond::is_affine));
        if affine.is_true() {
            return true;
        }
        let set = self.set(domain);
        let counters = set.vars().into_iter().filter(|var| var.is_counter());
        let apart = Cond::all(counters.map(|var| Cond::le(Poly::from(var) + 2, var.at_sink())));
        let busy = set.and(&set.at_sink()).given(&apart);
        busy.allows(&affine) || (busy.is_empty() && (set.allows(&affine) || set.is_empty()))
    }

    /// A condition on the parameters under which `cond` holds throughout `domain`.
    fn sufficient(&mut self, domain: DomainId, cond: &Cond) -> Option<Cond> {
        let pointers = cond.polys().iter().any(|poly| self.symbolic.params.has_pointer(poly));
        let holds = match cond {
            Cond::All(parts) => {
                return parts
                    .iter()
                    .map(|part| self.sufficient(domain, part))
                    .collect::<Option<Vec<_>>>()
                    .map(Cond::all);
            }
            _ if cond.is_affine() && !pointers && self.set(domain).implies(cond) => return Some(Cond::TRUE),
            Cond::NonNegative(poly) => {
                let least = self.extreme(domain, Extreme::Least, poly)?;
                // A smaller constant asks for more, and fits the guard's arithmetic.
                Cond::non_negative(&least - (least.constant() - (1 << 62)).max(0))
            }
            Cond::Zero(poly) => return self.sufficient(domain, &Cond::between(0, poly, 0)),
            _ if cond.is_invariant() => cond.clone(),
            _ if cond.is_affine() && !pointers => {
                let failing = self.set(domain).given(&!cond.clone()).exists(Var::is_counter);
                return Some(!failing.cond(&self.facts.context));
            }
            Cond::NonZero(poly) => Cond::any(
                [poly - 1, -poly - 1]
                    .map(|side| self.sufficient(domain, &Cond::non_negative(side)))
                    .into_iter()
                    .flatten(),
            ),
            Cond::Any(parts) => {
                let is_plain = |part: &Cond| {
                    part.is_affine() && !part.polys().iter().any(|poly| self.symbolic.params.has_pointer(poly))
                };
                let (plain, others): (Vec<Cond>, Vec<Cond>) = parts.iter().cloned().partition(is_plain);
                let rest = self.narrow(domain, !Cond::any(plain));
                let each: Vec<Cond> = others.iter().filter_map(|part| self.sufficient(rest, part)).collect();
                return (!each.is_empty()).then(|| Cond::any(each));
            }
        };
        Some((!self.inhabited(domain)).or(holds))
    }

    /// When `domain` has a point.
    pub fn inhabited(&mut self, domain: DomainId) -> Cond {
        if !self.facts.inhabited.contains_key(&domain) {
            let cond = self.set(domain).exists(Var::is_counter).cond(&self.facts.context);
            self.facts.inhabited.insert(domain, cond);
        }
        self.facts.inhabited[&domain].clone()
    }

    /// A bound on `poly` over `domain`, where that has a point. Each stride's factor is bounded on its own.
    pub fn extreme(&mut self, domain: DomainId, which: Extreme, poly: &Poly) -> Option<Poly> {
        let mut bound = poly - poly.varying_part();
        for (stride, factor) in by_stride(poly)? {
            for term in &stride {
                self.assume(Cond::le(0, Poly::from(term.clone()))).ok()?;
            }
            let scale = factor.content() * factor.terms().last().map_or(1, |(_, coefficient)| coefficient.signum());
            let which = if (scale > 0) == (which == Extreme::Least) { Extreme::Least } else { Extreme::Greatest };
            let key = (domain, which, factor.divided(scale));
            if !self.facts.extremes.contains_key(&key) {
                let set = self.set(domain);
                let extreme =
                    if set.is_empty() { Some(0.into()) } else { set.extreme(which, &key.2, Var::is_invariant) };
                self.facts.extremes.insert(key.clone(), extreme);
            }
            bound = bound + Poly::product(stride, scale) * self.facts.extremes[&key].as_ref()?;
        }
        Some(bound)
    }

    /// An upper bound on the absolute value, given the limits that the guard puts on parameters and counters.
    pub fn magnitude(&self, poly: &Poly) -> f64 {
        let of_term = |term: &Term| match term {
            _ if self.symbolic.params.is_pointer(term) => 2f64.powi(63),
            Term::Var(_) => 2.0 * INDEX_LIMIT as f64,
            _ => term.operands().iter().map(|operand| self.magnitude(operand)).fold(0.0, f64::max),
        };
        poly.terms()
            .map(|(monomial, coefficient)| monomial.iter().map(of_term).product::<f64>() * coefficient.abs() as f64)
            .sum()
    }

    /// Defines the parameters of an index, and requires that they are small.
    pub fn define_all(&mut self, poly: &Poly) -> Result<(), Failure> {
        for var in poly.vars() {
            self.define(var)?;
            if self.symbolic.params.get(var).is_some_and(|param| param.ty == Type::INDEX) {
                let small = Cond::between(-INDEX_LIMIT, var, INDEX_LIMIT);
                if self.facts.required.insert((Lifter::EVERYWHERE, small.clone())) {
                    self.push(small);
                }
            }
        }
        Ok(())
    }

    /// Makes a parameter's value available to the rest of the guard.
    pub fn define(&mut self, var: Var) -> Result<(), Failure> {
        let Var::Param(id) = var else { return Ok(()) };
        if let Some(done) = self.facts.defined.get(&id) {
            return done.then_some(()).ok_or(Failure::NotAnIndex);
        }
        self.facts.defined.insert(id, false);
        match self.symbolic.hoisted.get(&id).copied() {
            Some(load) => self.stage(id, load)?,
            None => self.symbolic.params.list[id]
                .operands(&self.symbolic.params.exprs)
                .into_iter()
                .try_for_each(|operand| self.define(Var::Param(operand)))?,
        }
        self.facts.defined.insert(id, true);
        Ok(())
    }
}

/// The varying part as the sum of (invariant product) * (affine function of the counters).
pub fn by_stride(poly: &Poly) -> Option<BTreeMap<Monomial, Poly>> {
    let mut groups: BTreeMap<Monomial, Poly> = BTreeMap::new();
    for (monomial, coefficient) in poly.varying_part().terms() {
        let (stride, varying): (Monomial, Monomial) = monomial.iter().cloned().partition(Term::is_invariant);
        let plain = stride.iter().all(|term| matches!(term, Term::Var(_)));
        let factor = Some(Poly::product(varying, coefficient)).filter(|factor| factor.is_affine() && plain)?;
        let group = groups.entry(stride).or_default();
        *group = &*group + factor;
    }
    Some(groups)
}
