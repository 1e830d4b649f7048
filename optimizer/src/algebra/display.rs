//! Polynomials and conditions as text, in a notation that both people and isl read.

use super::{Cond, LoopId, Poly, Term, Var};
use itertools::Itertools;
use std::fmt;

/// What to call each variable.
pub struct Names<'a>(pub &'a dyn Fn(Var) -> String);

impl Names<'_> {
    pub const PLAIN: Names<'static> = Names(&|var| var.to_string());

    pub fn poly(&self, poly: &Poly) -> String {
        let mut text = String::new();
        for (monomial, coefficient) in poly.terms().sorted_by_key(|(monomial, c)| (*c < 0, monomial.is_empty())) {
            text += match (text.is_empty(), coefficient < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let scale = (coefficient.abs() != 1 || monomial.is_empty()).then(|| coefficient.abs().to_string());
            text += &scale.into_iter().chain(monomial.iter().map(|term| self.term(term))).join("*");
        }
        if text.is_empty() { "0".to_owned() } else { text }
    }

    fn term(&self, term: &Term) -> String {
        match term {
            Term::Var(var) => self.0(*var),
            Term::Min(a, b) => format!("min({}, {})", self.poly(a), self.poly(b)),
            Term::Quotient(a, b) if b.as_product().is_some() => format!("floor(({})/{})", self.poly(a), self.poly(b)),
            Term::Quotient(a, b) => format!("floor(({})/({}))", self.poly(a), self.poly(b)),
            Term::Select(cond, a, b) => format!("({} ? {} : {})", self.cond(cond), self.poly(a), self.poly(b)),
            Term::Row(address) => format!("row({})", self.poly(address)),
            Term::Alternate { turn, even, odd } => {
                format!("[{}, {}][({}) mod 2]", self.poly(even), self.poly(odd), self.poly(turn))
            }
        }
    }

    pub fn cond(&self, cond: &Cond) -> String {
        let compare = |poly: &Poly, relation: &str| {
            let positive = poly.filter(|_, coefficient| coefficient > 0);
            format!("{} {relation} {}", self.poly(&(&positive - poly)), self.poly(&positive))
        };
        match cond {
            Cond::NonNegative(poly) if poly.constant() < 0 => compare(&(poly + 1), "<"),
            Cond::NonNegative(poly) => compare(poly, "<="),
            Cond::Zero(poly) => compare(poly, "="),
            Cond::NonZero(poly) => compare(poly, "!="),
            Cond::All(parts) if parts.is_empty() => "true".to_owned(),
            Cond::Any(parts) if parts.is_empty() => "false".to_owned(),
            Cond::All(parts) => parts.iter().map(|part| self.cond(part)).join(" and "),
            Cond::Any(parts) => format!("({})", parts.iter().map(|part| self.cond(part)).join(" or ")),
        }
    }
}

impl Var {
    /// Reads what `Display` writes.
    pub fn parse(name: &str) -> Option<Var> {
        let number = name.get(1..)?.parse().ok()?;
        let id = LoopId(number);
        let kinds = [Var::Param, Var::Size, Var::Buffer, Var::Step, Var::Lane, Var::Carried, Var::Local];
        let mut candidates = kinds
            .map(|kind| kind(number))
            .into_iter()
            .chain([Var::Counter(id), Var::Sink(id)])
            .chain([Var::VectorStart, Var::Threads]);
        candidates.find(|var| name.starts_with(var.letter_and_number().0))
    }

    fn letter_and_number(self) -> (char, usize) {
        match self {
            Var::Param(number) => ('p', number),
            Var::Size(number) => ('s', number),
            Var::Threads => ('n', 0),
            Var::Buffer(number) => ('b', number),
            Var::Counter(id) => ('i', id.0),
            Var::Sink(id) => ('o', id.0),
            Var::Step(number) => ('t', number),
            Var::Lane(number) => ('l', number),
            Var::VectorStart => ('v', 0),
            Var::Carried(number) => ('c', number),
            Var::Local(number) => ('x', number),
        }
    }
}

impl fmt::Display for Var {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (letter, number) = self.letter_and_number();
        write!(out, "{letter}{number}")
    }
}

impl fmt::Debug for Poly {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&Names::PLAIN.poly(self))
    }
}

impl fmt::Debug for Cond {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&Names::PLAIN.cond(self))
    }
}
