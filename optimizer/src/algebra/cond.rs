//! Conditions on polynomials, with negation pushed down to the comparisons.

use super::{Poly, Term, Var};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cond {
    NonNegative(Poly),
    Zero(Poly),
    NonZero(Poly),
    All(Vec<Cond>),
    Any(Vec<Cond>),
}

impl Cond {
    pub const TRUE: Cond = Cond::All(Vec::new());
    pub const FALSE: Cond = Cond::Any(Vec::new());

    pub fn constant(value: bool) -> Cond {
        if value { Cond::TRUE } else { Cond::FALSE }
    }

    pub fn non_negative(poly: Poly) -> Cond {
        if let Some(value) = poly.as_constant() {
            return Cond::constant(value >= 0);
        }
        if let Some(cases) = by_cases(&poly, Cond::non_negative) {
            return cases;
        }
        // x + min(a, b) >= 0 is two plain bounds.
        for (monomial, coefficient) in poly.terms() {
            if let ([Term::Min(a, b)], 1..) = (monomial.as_slice(), coefficient) {
                let rest = poly.filter(|other, _| other != monomial);
                return Cond::all([a, b].map(|bound| Cond::non_negative(&rest + bound * coefficient)));
            }
        }
        let products = &poly - poly.constant();
        let common = products.content();
        Cond::NonNegative(products.divided(common) + poly.constant().div_euclid(common))
    }

    pub fn zero(poly: Poly) -> Cond {
        if let Some(value) = poly.as_constant() {
            return Cond::constant(value == 0);
        }
        if let Some(cases) = by_cases(&poly, Cond::zero) {
            return cases;
        }
        let sign = poly.terms().last().map_or(1, |(_, coefficient)| coefficient.signum());
        Cond::Zero(poly.divided(poly.content() * sign))
    }

    pub fn le(a: impl Into<Poly>, b: impl Into<Poly>) -> Cond {
        Cond::non_negative(b.into() - a)
    }

    pub fn lt(a: impl Into<Poly>, b: impl Into<Poly>) -> Cond {
        Cond::non_negative(b.into() - a - 1)
    }

    pub fn equal(a: impl Into<Poly>, b: impl Into<Poly>) -> Cond {
        Cond::zero(a.into() - b)
    }

    /// `first <= value <= last`
    pub fn between(first: impl Into<Poly>, value: impl Into<Poly>, last: impl Into<Poly>) -> Cond {
        let value = value.into();
        Cond::le(first, &value).and(Cond::le(value, last))
    }

    pub fn all(conds: impl IntoIterator<Item = Cond>) -> Cond {
        let mut parts: Vec<Cond> = Vec::new();
        for part in conds.into_iter().flat_map(Cond::conjuncts) {
            if part == Cond::FALSE || parts.contains(&!part.clone()) {
                return Cond::FALSE;
            }
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        if parts.len() == 1 { parts.remove(0) } else { Cond::All(parts) }
    }

    pub fn any(conds: impl IntoIterator<Item = Cond>) -> Cond {
        !Cond::all(conds.into_iter().map(|cond| !cond))
    }

    pub fn and(self, other: Cond) -> Cond {
        Cond::all([self, other])
    }

    pub fn or(self, other: Cond) -> Cond {
        Cond::any([self, other])
    }

    pub fn conjuncts(self) -> Vec<Cond> {
        if let Cond::All(parts) = self { parts } else { vec![self] }
    }

    pub fn as_constant(&self) -> Option<bool> {
        match self {
            Cond::All(parts) if parts.is_empty() => Some(true),
            Cond::Any(parts) if parts.is_empty() => Some(false),
            _ => None,
        }
    }

    pub fn is_true(&self) -> bool {
        self.as_constant() == Some(true)
    }

    pub fn polys(&self) -> Vec<&Poly> {
        match self {
            Cond::NonNegative(poly) | Cond::Zero(poly) | Cond::NonZero(poly) => vec![poly],
            Cond::All(parts) | Cond::Any(parts) => parts.iter().flat_map(Cond::polys).collect(),
        }
    }

    pub fn map(&self, change: &mut dyn FnMut(&Poly) -> Poly) -> Cond {
        match self {
            Cond::NonNegative(poly) => Cond::non_negative(change(poly)),
            Cond::Zero(poly) => Cond::zero(change(poly)),
            Cond::NonZero(poly) => !Cond::zero(change(poly)),
            Cond::All(parts) => Cond::all(parts.iter().map(|part| part.map(change)).collect::<Vec<_>>()),
            Cond::Any(parts) => Cond::any(parts.iter().map(|part| part.map(change)).collect::<Vec<_>>()),
        }
    }

    /// Stops at the first error.
    pub fn try_map<E>(&self, change: &mut dyn FnMut(&Poly) -> Result<Poly, E>) -> Result<Cond, E> {
        let mut changed = self.polys().into_iter().map(change).collect::<Result<Vec<_>, E>>()?.into_iter();
        Ok(self.map(&mut |_| changed.next().expect("`map` visits what `polys` lists")))
    }

    pub fn substitute(&self, value: &dyn Fn(Var) -> Option<Poly>) -> Cond {
        self.map(&mut |poly| poly.substitute(value))
    }

    pub fn with(&self, var: Var, value: &Poly) -> Cond {
        self.map(&mut |poly| poly.with(var, value))
    }

    /// Decides each comparison that is `fact` or its opposite.
    pub fn assuming(&self, fact: &Cond) -> Cond {
        match self {
            Cond::All(parts) => Cond::all(parts.iter().map(|part| part.assuming(fact))),
            Cond::Any(parts) => Cond::any(parts.iter().map(|part| part.assuming(fact))),
            _ if self == fact || !self.clone() == *fact => Cond::constant(self == fact),
            _ => self.map(&mut |poly| poly.assuming(fact)),
        }
    }

    pub fn mentions(&self, wanted: &impl Fn(Var) -> bool) -> bool {
        self.polys().iter().any(|poly| poly.mentions(wanted))
    }

    pub fn has(&self, var: Var) -> bool {
        self.mentions(&|other| other == var)
    }

    pub fn is_invariant(&self) -> bool {
        self.polys().iter().all(|poly| poly.is_invariant())
    }

    pub fn is_affine(&self) -> bool {
        self.polys().iter().all(|poly| poly.is_affine())
    }
}

/// Tests a choice among constants, such as a flag, by testing its condition.
fn by_cases(poly: &Poly, test: fn(Poly) -> Cond) -> Option<Cond> {
    let choice = poly - poly.constant();
    let (monomial, scale) = choice.as_product()?;
    let [Term::Select(cond, a, b)] = &monomial[..] else { return None };
    let [then, otherwise] = [a, b].map(|side| test(side * scale + poly.constant()));
    match (then.as_constant(), otherwise.as_constant()) {
        (Some(true), _) => Some(cond.clone().or(otherwise)),
        (Some(false), _) => Some((!*cond.clone()).and(otherwise)),
        (_, Some(true)) => Some((!*cond.clone()).or(then)),
        (_, Some(false)) => Some(cond.clone().and(then)),
        _ => None,
    }
}

impl std::ops::Not for Cond {
    type Output = Cond;
    fn not(self) -> Cond {
        match self {
            Cond::NonNegative(poly) => Cond::NonNegative(-poly - 1),
            Cond::Zero(poly) => Cond::NonZero(poly),
            Cond::NonZero(poly) => Cond::Zero(poly),
            Cond::All(parts) => Cond::Any(parts.into_iter().map(|part| !part).collect()),
            Cond::Any(parts) => Cond::All(parts.into_iter().map(|part| !part).collect()),
        }
    }
}
