//! From our polynomials and conditions to isl's functions and sets.

use super::{Sure, with_context};
use crate::algebra::{Cond, Poly, Term, Var};
use crate::budget;
use isl_rs::{Aff, DimType, PwAff, Set, Space, Val};

pub fn space(vars: &[Var]) -> Space {
    let unnamed = with_context(|context| Space::params_alloc(context, vars.len() as u32)).sure();
    vars.iter()
        .zip(0..)
        .fold(unnamed, |space, (var, at)| space.set_dim_name(DimType::Param, at, &var.to_string()).sure())
}

fn value(number: i128) -> Val {
    with_context(|context| match i64::try_from(number) {
        Ok(small) => Val::int_from_si(context, small),
        Err(_) => Val::read_from_str(context, &number.to_string()),
    })
    .sure()
}

pub fn number(value: &Val) -> i128 {
    let fits = value.is_int().sure() && value.cmp_si(i64::MAX).sure() <= 0 && value.cmp_si(-i64::MAX).sure() >= 0;
    budget::fits(fits.then(|| value.get_num_si().sure().into()))
}

/// `poly` is affine.
pub fn function(poly: &Poly) -> PwAff {
    let (mut linear, mut piecewise) = (Vec::new(), Vec::new());
    for (monomial, coefficient) in poly.terms() {
        match monomial.as_slice() {
            [] => {}
            [Term::Var(var)] => linear.push((*var, coefficient)),
            [term] => piecewise.push(piecewise_function(term).scale_val(value(coefficient)).sure()),
            _ => unreachable!("{poly:?} is not affine"),
        }
    }
    let vars: Vec<Var> = linear.iter().map(|(var, _)| *var).collect();
    let mut sum = Aff::zero_on_domain_space(space(&vars)).sure().set_constant_val(value(poly.constant())).sure();
    for ((_, coefficient), at) in linear.into_iter().zip(0..) {
        sum = sum.set_coefficient_val(DimType::Param, at, value(coefficient)).sure();
    }
    piecewise.into_iter().fold(PwAff::from_aff(sum).sure(), |sum, term| sum.add(term).sure())
}

fn piecewise_function(term: &Term) -> PwAff {
    match term {
        Term::Min(a, b) => function(a).min(function(b)).sure(),
        Term::Quotient(a, b) => function(a).scale_down_val(value(b.constant())).sure().floor().sure(),
        Term::Select(cond, a, b) => {
            let side = |poly, cond: Cond| function(poly).intersect_params(set(&cond)).sure();
            side(a, *cond.clone()).union_add(side(b, !*cond.clone())).sure()
        }
        _ => unreachable!("{term:?} is not affine"),
    }
}

pub fn set(cond: &Cond) -> Set {
    match cond {
        Cond::NonNegative(poly) => function(poly).nonneg_set().sure(),
        Cond::Zero(poly) => function(poly).zero_set().sure(),
        Cond::NonZero(poly) => set(&Cond::lt(poly, 0).or(Cond::lt(0, poly))),
        Cond::All(parts) => {
            let all = parts.iter().map(set).reduce(|a, b| a.intersect(b).sure());
            all.unwrap_or_else(|| Set::universe(space(&[])).sure())
        }
        Cond::Any(parts) => {
            let any = parts.iter().map(set).reduce(|a, b| a.union(b).sure());
            any.unwrap_or_else(|| Set::empty(space(&[])).sure())
        }
    }
}
