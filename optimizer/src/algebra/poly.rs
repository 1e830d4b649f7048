//! Sums of products of terms, in a normal form.

use super::{LoopId, Term, Var};
use std::collections::BTreeSet;
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

/// Sorted factors. The empty product is 1.
pub type Monomial = Vec<Term>;

/// Sorted products, and their coefficients, of which none is zero. Polynomials are copied far more often than changed.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly(Arc<Vec<(Monomial, i128)>>);

pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Poly {
    pub fn product(mut monomial: Monomial, coefficient: i128) -> Poly {
        monomial.sort();
        Poly(Arc::new(if coefficient == 0 { Vec::new() } else { vec![(monomial, coefficient)] }))
    }

    fn accumulate(&mut self, monomial: Monomial, coefficient: i128) {
        let (found, terms) = (self.find(&monomial), Arc::make_mut(&mut self.0));
        match found {
            Ok(at) if terms[at].1.checked_neg() == Some(coefficient) => _ = terms.remove(at),
            Ok(at) => terms[at].1 = crate::budget::fits(terms[at].1.checked_add(coefficient)),
            Err(at) if coefficient != 0 => terms.insert(at, (monomial, coefficient)),
            Err(_) => {}
        }
    }

    fn find(&self, monomial: &[Term]) -> Result<usize, usize> {
        self.0.binary_search_by(|(other, _)| other.as_slice().cmp(monomial))
    }

    /// `terms` are in order.
    fn of<'a>(terms: impl Iterator<Item = (&'a Monomial, i128)>) -> Poly {
        Poly(Arc::new(terms.map(|(monomial, coefficient)| (monomial.clone(), coefficient)).collect()))
    }

    fn monomials(&self) -> impl Iterator<Item = &Monomial> {
        self.terms().map(|(monomial, _)| monomial)
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i128)> {
        self.0.iter().map(|(monomial, coefficient)| (monomial, *coefficient))
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn constant(&self) -> i128 {
        self.coefficient_of(&[])
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.monomials().all(Vec::is_empty).then(|| self.constant())
    }

    pub fn as_product(&self) -> Option<(&Monomial, i128)> {
        self.terms().next().filter(|_| self.0.len() == 1)
    }

    pub fn as_term(&self) -> Option<&Term> {
        self.as_product().filter(|(monomial, coefficient)| monomial.len() == 1 && *coefficient == 1).map(|(m, _)| &m[0])
    }

    pub fn as_var(&self) -> Option<Var> {
        if let Some(Term::Var(var)) = self.as_term() { Some(*var) } else { None }
    }

    pub fn coefficient_of(&self, monomial: &[Term]) -> i128 {
        self.find(monomial).map_or(0, |at| self.0[at].1)
    }

    /// The coefficient of `var` standing alone.
    pub fn coefficient(&self, var: Var) -> i128 {
        self.coefficient_of(&[Term::Var(var)])
    }

    /// How much the value grows when `var` grows by one, if that does not depend on `var`.
    pub fn stride(&self, var: Var) -> Option<Poly> {
        let mut stride = Poly::default();
        for (monomial, coefficient) in self.terms() {
            let (varying, fixed): (Monomial, Monomial) =
                monomial.iter().cloned().partition(|term| term.mentions(&|other| other == var));
            match varying.as_slice() {
                [] => {}
                [Term::Var(_)] => stride.accumulate(fixed, coefficient),
                _ => return None,
            }
        }
        Some(stride)
    }

    pub fn filter(&self, keep: impl Fn(&Monomial, i128) -> bool) -> Poly {
        Poly::of(self.terms().filter(|(monomial, coefficient)| keep(monomial, *coefficient)))
    }

    /// The products that mention a wanted variable.
    pub fn part_with(&self, wanted: impl Fn(Var) -> bool) -> Poly {
        self.filter(|monomial, _| monomial.iter().any(|term| term.mentions(&wanted)))
    }

    pub fn varying_part(&self) -> Poly {
        self.part_with(|var| !var.is_invariant())
    }

    pub fn is_invariant(&self) -> bool {
        !self.mentions(&|var| !var.is_invariant())
    }

    pub fn mentions(&self, wanted: &impl Fn(Var) -> bool) -> bool {
        self.monomials().flatten().any(|term| term.mentions(wanted))
    }

    pub fn has(&self, var: Var) -> bool {
        self.mentions(&|other| other == var)
    }

    /// Every term at any depth, inner ones first.
    pub fn subterms(&self) -> Vec<&Term> {
        let inner_first = |term| Term::operands(term).into_iter().flat_map(Poly::subterms).chain([term]);
        self.monomials().flatten().flat_map(inner_first).collect()
    }

    pub fn vars(&self) -> BTreeSet<Var> {
        self.subterms()
            .into_iter()
            .filter_map(|term| if let Term::Var(var) = term { Some(*var) } else { None })
            .collect()
    }

    /// The loops that it varies with, outermost first.
    pub fn counters(&self) -> impl DoubleEndedIterator<Item = LoopId> + use<> {
        self.vars().into_iter().filter_map(|var| if let Var::Counter(id) = var { Some(id) } else { None })
    }

    /// Whether isl can represent it.
    pub fn is_affine(&self) -> bool {
        self.monomials().all(|monomial| match monomial.as_slice() {
            [] | [Term::Var(_)] => true,
            [Term::Quotient(a, b)] => a.is_affine() && b.as_constant().is_some_and(|divisor| divisor > 0),
            [term @ (Term::Min(..) | Term::Select(..))] => term.operands().iter().all(|operand| operand.is_affine()),
            _ => false,
        })
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> i128 {
        self.terms().fold(0, |common, (_, coefficient)| gcd(common, coefficient))
    }

    /// `divisor` divides the content.
    pub fn divided(&self, divisor: i128) -> Poly {
        Poly::of(self.terms().map(|(monomial, coefficient)| (monomial, coefficient / divisor)))
    }

    /// Splits into `quotient * divisor + rest`, where `divisor` divides no product of `rest`.
    pub fn divide(&self, divisor: (&Monomial, i128)) -> (Poly, Poly) {
        let (mut quotient, mut rest) = (Poly::default(), Poly::default());
        for (monomial, coefficient) in self.terms() {
            let mut left = monomial.clone();
            let mut cancel = |factor| left.iter().position(|term| term == factor).map(|at| left.remove(at)).is_some();
            if coefficient % divisor.1 == 0 && divisor.0.iter().all(&mut cancel) {
                quotient.accumulate(left, coefficient / divisor.1);
            } else {
                rest.accumulate(monomial.clone(), coefficient);
            }
        }
        (quotient, rest)
    }

    /// Replaces each outermost term.
    pub fn map_terms(&self, change: &mut dyn FnMut(&Term) -> Poly) -> Poly {
        let products =
            self.terms().map(|(monomial, c)| monomial.iter().fold(Poly::from(c), |so_far, term| so_far * change(term)));
        products.sum()
    }

    pub fn substitute(&self, value: &dyn Fn(Var) -> Option<Poly>) -> Poly {
        self.map_terms(&mut |term| match term {
            Term::Var(var) => value(*var).unwrap_or_else(|| (*var).into()),
            _ => term.map(&mut |operand| operand.substitute(value)),
        })
    }

    pub fn with(&self, var: Var, value: &Poly) -> Poly {
        self.substitute(&|other| (other == var).then(|| value.clone()))
    }

    pub fn at_sink(&self) -> Poly {
        self.substitute(&|var| Some(var.at_sink().into()))
    }
}

impl From<i128> for Poly {
    fn from(constant: i128) -> Poly {
        Poly::product(Vec::new(), constant)
    }
}

impl From<Var> for Poly {
    fn from(var: Var) -> Poly {
        Term::Var(var).into()
    }
}

impl From<Term> for Poly {
    fn from(term: Term) -> Poly {
        Poly::product(vec![term], 1)
    }
}

impl From<&Poly> for Poly {
    fn from(poly: &Poly) -> Poly {
        poly.clone()
    }
}

impl<T: Into<Poly>> Add<T> for Poly {
    type Output = Poly;
    fn add(mut self, other: T) -> Poly {
        let other = other.into();
        if self.is_zero() {
            return other;
        }
        Arc::unwrap_or_clone(other.0).into_iter().for_each(|(monomial, factor)| self.accumulate(monomial, factor));
        self
    }
}

impl<T: Into<Poly>> Sub<T> for Poly {
    type Output = Poly;
    fn sub(self, other: T) -> Poly {
        Add::add(self, -other.into())
    }
}

impl<T: Into<Poly>> Mul<T> for Poly {
    type Output = Poly;
    fn mul(self, other: T) -> Poly {
        let other = other.into();
        crate::budget::spend(self.0.len() * other.0.len());
        if self.as_constant() == Some(1) {
            return other;
        }
        let mut product = Poly::default();
        for (left, a) in self.terms() {
            for (right, b) in other.terms() {
                let mut monomial = [left.as_slice(), right].concat();
                monomial.sort();
                product.accumulate(monomial, crate::budget::fits(a.checked_mul(b)));
            }
        }
        product
    }
}

impl Neg for Poly {
    type Output = Poly;
    fn neg(mut self) -> Poly {
        Arc::make_mut(&mut self.0).iter_mut().for_each(|(_, coefficient)| *coefficient = -*coefficient);
        self
    }
}

impl Neg for &Poly {
    type Output = Poly;
    fn neg(self) -> Poly {
        -self.clone()
    }
}

macro_rules! by_reference {
    ($($trait:ident $method:ident),*) => {$(
        impl<T: Into<Poly>> $trait<T> for &Poly {
            type Output = Poly;
            fn $method(self, other: T) -> Poly {
                self.clone().$method(other)
            }
        }
    )*};
}
by_reference!(Add add, Sub sub, Mul mul);

impl std::iter::Sum for Poly {
    fn sum<I: Iterator<Item = Poly>>(polys: I) -> Poly {
        polys.fold(Poly::default(), |sum, poly| sum + poly)
    }
}
