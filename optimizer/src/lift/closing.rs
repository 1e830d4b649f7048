//! Brings an index to its final form within a domain: counters, defined parameters, and only choices that isl can hold.

use super::coordinates;
use super::domains::{DomainId, Failure, Lifter};
use super::require::by_stride;
use crate::algebra::{Cond, Monomial, Poly, Term, Var, gcd};
use itertools::Itertools;

impl Lifter<'_> {
    pub fn close_cond(&mut self, domain: DomainId, cond: &Cond) -> Result<Cond, Failure> {
        let closed = cond.try_map(&mut |poly| self.close(domain, poly).map(|poly| self.at_start(domain, poly)))?;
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

    /// Drops the products with counters that `domain` holds at 0, which isl could not have simplified.
    fn at_start(&self, domain: DomainId, poly: Poly) -> Poly {
        let products = poly.filter(|monomial, _| monomial.len() > 1);
        let pinned = products.counters().filter(|id| self.set(domain).implies(&Cond::zero(id.counter())));
        pinned.fold(poly, |poly, id| poly.with(Var::Counter(id), &0.into()))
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
                for test in tests {
                    let pinned = self.at_start(domain, test.clone());
                    *test = self.symbolic.params.flatten(&pinned);
                }
            }
            (_, all) => all.iter_mut().for_each(|operand| *operand = self.symbolic.params.flatten(operand)),
        }
        operands.iter().try_for_each(|operand| self.define_all(operand))?;
        if let (Term::Quotient(..), [dividend, divisor]) = (term, &operands[..])
            && divisor.as_constant().is_none()
            && !dividend.is_invariant()
        {
            // Every column of a `step_by(n)` is as long as the first.
            let first = dividend.substitute(&|var| var.is_counter().then(Poly::default));
            let whole = self.symbolic.params.name(first.quotient(divisor));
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
}
