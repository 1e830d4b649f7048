//! The model's parameters, each made once.

use crate::algebra::{Poly, Term, Var};
use crate::model::{Arena, Expr, Origin, Param, ParamValue, Type};

#[derive(Default)]
pub struct Params {
    pub list: Vec<Param>,
    pub exprs: Arena<Expr>,
}

impl Params {
    pub fn add(&mut self, name: &str, ty: Type, value: ParamValue) -> usize {
        self.list
            .iter()
            .position(|param| param.ty == ty && param.value == value)
            .unwrap_or_else(|| self.add_distinct(name, ty, value))
    }

    pub fn add_distinct(&mut self, name: &str, ty: Type, value: ParamValue) -> usize {
        self.list.push(Param { name: name.to_owned(), ty, value });
        self.list.len() - 1
    }

    /// One variable for an invariant value.
    pub fn name(&mut self, poly: Poly) -> Poly {
        if poly.as_constant().is_some() || poly.as_var().is_some() {
            return poly;
        }
        Var::Param(self.add("", Type::INDEX, ParamValue::Derived(poly))).into()
    }

    /// Names an invariant sum before multiplying by it, so that a stride stays one product.
    pub fn multiply(&mut self, a: Poly, b: Poly) -> Poly {
        if a.as_constant().is_some() || b.as_constant().is_some() {
            return a * b;
        }
        let [a, b] = [a, b].map(|factor| {
            if !factor.is_invariant() || factor.as_product().is_some() {
                return factor;
            }
            let negative = (&factor - factor.constant()).terms().all(|(_, coefficient)| coefficient < 0);
            let scale = factor.content() * if negative { -1 } else { 1 };
            self.name(factor.divided(scale)) * scale
        });
        a * b
    }

    /// Undoes `name` for affine values.
    pub fn expand(&self, poly: &Poly) -> Poly {
        poly.substitute(&|var| match self.get(var).map(|param| &param.value) {
            Some(ParamValue::Derived(value)) if self.is_linear(value) => Some(self.expand(value)),
            _ => None,
        })
    }

    fn is_linear(&self, poly: &Poly) -> bool {
        poly.terms().all(|(monomial, _)| matches!(monomial[..], [] | [Term::Var(_)])) && !self.has_pointer(poly)
    }

    /// Names the invariant products and pointer differences, which isl cannot hold.
    pub fn flatten(&mut self, poly: &Poly) -> Poly {
        let awkward = poly.filter(|monomial, _| {
            let plain =
                matches!(monomial[..], [] | [Term::Var(_)]) && !monomial.iter().any(|term| self.is_pointer(term));
            !plain && monomial.iter().all(Term::is_invariant)
        });
        if awkward.is_zero() {
            return poly.clone();
        }
        let scale = awkward.content() * awkward.terms().last().map_or(1, |(_, coefficient)| coefficient.signum());
        poly - &awkward + self.name(awkward.divided(scale)) * scale
    }

    pub fn get(&self, var: Var) -> Option<&Param> {
        if let Var::Param(id) = var { Some(&self.list[id]) } else { None }
    }

    pub fn is_pointer(&self, term: &Term) -> bool {
        match term {
            Term::Var(var) => self.get(*var).is_some_and(|param| param.ty == Type::Pointer),
            Term::Row(_) => true,
            Term::Alternate { even, .. } => self.has_pointer(even),
            _ => false,
        }
    }

    pub fn has_pointer(&self, poly: &Poly) -> bool {
        poly.subterms().into_iter().any(|term| self.is_pointer(term))
    }

    pub fn origin(&self, pointer: &Poly) -> Origin {
        match pointer.as_var().and_then(|var| self.get(var)).map(|param| &param.value) {
            Some(ParamValue::Input(_, origin)) => *origin,
            _ => Origin::Unknown,
        }
    }
}
