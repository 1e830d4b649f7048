//! The factors of a monomial: variables, and the piecewise functions that isl or the guard can reason about.

use super::{Cond, Poly, Var, gcd};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    Var(Var),
    Min(Poly, Poly),
    /// Rounds down. The divisor is positive wherever the value matters.
    Quotient(Poly, Poly),
    Select(Box<Cond>, Poly, Poly),
    /// The pointer stored at an address that no statement writes: a row of a `Vec<Vec<T>>`.
    Row(Poly),
    /// `[even, odd][turn mod 2]`: two values that a loop swaps.
    Alternate {
        turn: Poly,
        even: Poly,
        odd: Poly,
    },
}

impl Term {
    pub fn operands(&self) -> Vec<&Poly> {
        match self {
            Term::Var(_) => Vec::new(),
            Term::Min(a, b) | Term::Quotient(a, b) => vec![a, b],
            Term::Select(cond, a, b) => cond.polys().into_iter().chain([a, b]).collect(),
            Term::Row(address) => vec![address],
            Term::Alternate { turn, even, odd } => vec![turn, even, odd],
        }
    }

    pub fn mentions(&self, wanted: &impl Fn(Var) -> bool) -> bool {
        match self {
            Term::Var(var) => wanted(*var),
            _ => self.operands().iter().any(|operand| operand.mentions(wanted)),
        }
    }

    pub fn is_invariant(&self) -> bool {
        !self.mentions(&|var| !var.is_invariant())
    }

    /// The same function of changed operands, folded where it can be.
    pub fn map(&self, change: &mut dyn FnMut(&Poly) -> Poly) -> Poly {
        match self {
            Term::Var(var) => (*var).into(),
            Term::Min(a, b) => change(a).lesser(&change(b)),
            Term::Quotient(a, b) => change(a).quotient(&change(b)),
            Term::Select(cond, a, b) => Poly::select(cond.map(change), change(a), change(b)),
            Term::Row(address) => Term::Row(change(address)).into(),
            Term::Alternate { turn, even, odd } => Poly::alternate(change(turn), change(even), change(odd)),
        }
    }
}

impl Poly {
    pub fn lesser(&self, other: &Poly) -> Poly {
        match (self - other).as_constant() {
            Some(..=0) => self.clone(),
            Some(_) => other.clone(),
            None => Term::Min(Ord::min(self, other).clone(), Ord::max(self, other).clone()).into(),
        }
    }

    pub fn greater(&self, other: &Poly) -> Poly {
        -(-self).lesser(&-other)
    }

    pub fn quotient(&self, divisor: &Poly) -> Poly {
        let Some(constant @ 1..) = divisor.as_constant() else {
            // Whole multiples that vary come out, which keeps a triangle of `chunks(n)` affine.
            let multiples =
                divisor.as_product().filter(|(_, scale)| *scale > 0).map(|one| self.varying_part().divide(one).0);
            let multiples = multiples.unwrap_or_default();
            return Poly::from(Term::Quotient(self - &multiples * divisor, divisor.clone())) + multiples;
        };
        let whole = self.filter(|_, coefficient| coefficient % constant == 0);
        let rest = self - &whole;
        let rounded = match rest.as_constant() {
            Some(value) => value.div_euclid(constant).into(),
            None => {
                let common = gcd(rest.content(), constant);
                Poly::from(Term::Quotient(rest.divided(common), (constant / common).into()))
            }
        };
        whole.divided(constant) + rounded
    }

    pub fn remainder(&self, divisor: &Poly) -> Poly {
        self - self.quotient(divisor) * divisor
    }

    pub fn quotient_up(&self, divisor: &Poly) -> Poly {
        (self + divisor - 1).quotient(divisor)
    }

    pub fn rounded_up(&self, multiple: i128) -> Poly {
        self.quotient_up(&multiple.into()) * multiple
    }

    pub fn select(cond: Cond, then: Poly, otherwise: Poly) -> Poly {
        match cond.as_constant() {
            Some(true) => then,
            Some(false) => otherwise,
            None if then == otherwise => then,
            // Both sides are the same wherever the test finds a zero.
            None if cond == Cond::equal(&then, &otherwise) => otherwise,
            None if cond == !Cond::equal(&then, &otherwise) => then,
            None => {
                // What both sides share stays outside, where strides and base pointers are looked for.
                let shared = then.filter(|monomial, coefficient| otherwise.coefficient_of(monomial) == coefficient);
                Poly::from(Term::Select(Box::new(cond), then - &shared, otherwise - &shared)) + shared
            }
        }
    }

    /// Whether it has a minimum or a choice that varies with `var`.
    pub fn chooses_by(&self, var: Var) -> bool {
        let is_choice = |term: &&Term| matches!(term, Term::Min(..) | Term::Select(..));
        self.subterms().into_iter().filter(is_choice).any(|term| term.mentions(&|other| other == var))
    }

    /// Decides each choice that tests `fact` or its opposite.
    pub fn assuming(&self, fact: &Cond) -> Poly {
        self.map_terms(&mut |term| match term {
            Term::Select(test, a, b) => Poly::select(test.assuming(fact), a.assuming(fact), b.assuming(fact)),
            _ => term.map(&mut |operand| operand.assuming(fact)),
        })
    }

    /// Drops the choices whose effects cancel out.
    pub fn without_idle_choices(self) -> Poly {
        let tests = self
            .subterms()
            .into_iter()
            .filter_map(|term| if let Term::Select(test, ..) = term { Some(*test.clone()) } else { None });
        let tests: Vec<Cond> = tests.collect();
        tests.into_iter().fold(self, |poly, test| {
            Some(poly.assuming(&test)).filter(|taken| *taken == poly.assuming(&!test)).unwrap_or(poly)
        })
    }

    pub fn alternate(turn: Poly, even: Poly, odd: Poly) -> Poly {
        match turn.as_constant() {
            _ if even == odd => even,
            Some(turn) if turn % 2 == 0 => even,
            Some(_) => odd,
            None if even > odd => Poly::alternate(turn + 1, odd, even),
            None => Term::Alternate { turn: &turn - turn.constant().div_euclid(2) * 2, even, odd }.into(),
        }
    }
}
