//! Sets of values of named variables.

use super::{Sure, convert};
use crate::algebra::{Cond, Poly, Term, Var};
use isl_rs::DimType;

pub struct Set(pub(super) isl_rs::Set);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    Least,
    Greatest,
}

impl Set {
    pub fn of(cond: &Cond) -> Set {
        Set(convert::set(cond))
    }

    pub fn universe() -> Set {
        Set::of(&Cond::TRUE)
    }

    pub fn union(sets: impl IntoIterator<Item = Set>) -> Set {
        let all = sets.into_iter().reduce(|a, b| Set(a.0.union(b.0).sure()));
        all.map_or_else(|| Set::of(&Cond::FALSE), Set::coalesced)
    }

    pub(super) fn raw(&self) -> isl_rs::Set {
        self.0.copy().sure()
    }

    pub fn and(&self, other: &Set) -> Set {
        Set(self.raw().intersect(other.raw()).sure())
    }

    pub fn given(&self, cond: &Cond) -> Set {
        if cond.is_true() { self.clone() } else { self.and(&Set::of(cond)) }
    }

    pub fn minus(&self, other: &Set) -> Set {
        Set(self.raw().subtract(other.raw()).sure()).coalesced()
    }

    pub fn coalesced(self) -> Set {
        Set(self.0.coalesce().sure())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty().sure()
    }

    pub fn is_within(&self, other: &Set) -> bool {
        self.0.is_subset(&other.0).sure()
    }

    pub fn allows(&self, cond: &Cond) -> bool {
        cond.as_constant() != Some(false) && !self.given(cond).is_empty()
    }

    pub fn implies(&self, cond: &Cond) -> bool {
        cond.clone().conjuncts().into_iter().all(|part| !self.allows(&!part))
    }

    /// The variables of the set's space. Some may be unconstrained.
    pub fn vars(&self) -> Vec<Var> {
        let name = |at| Var::parse(self.0.get_dim_name(DimType::Param, at).sure()).expect("we name every parameter");
        (0..self.0.dim(DimType::Param).sure() as u32).map(name).collect()
    }

    /// { x : exists hidden : (x, hidden) in self }
    pub fn exists(&self, hidden: impl Fn(Var) -> bool) -> Set {
        let positions = self.vars().into_iter().enumerate().rev().filter(|(_, var)| hidden(*var));
        Set(positions.fold(self.raw(), |set, (at, _)| set.project_out(DimType::Param, at as u32, 1).sure())).coalesced()
    }

    /// Renames every counter to its sink.
    pub fn at_sink(&self) -> Set {
        let renamed = self.vars().into_iter().zip(0..).filter(|(var, _)| var.is_counter());
        Set(renamed
            .fold(self.raw(), |set, (var, at)| set.set_dim_name(DimType::Param, at, &var.at_sink().to_string()).sure()))
    }

    /// { x : x[var := value] in self }
    pub fn with(&self, var: Var, value: &Poly) -> Set {
        let old = Var::Local(usize::MAX);
        let Some(at) = self.vars().iter().position(|other| *other == var) else { return self.clone() };
        let renamed = Set(self.raw().set_dim_name(DimType::Param, at as u32, &old.to_string()).sure());
        renamed.given(&Cond::equal(old, value)).exists(|other| other == old)
    }

    /// A simpler set that agrees with this one within `context`.
    pub fn gist(&self, context: &Set) -> Set {
        Set(self.raw().gist(context.raw()).sure().drop_unused_params().sure()).coalesced()
    }

    /// The set's convex parts.
    pub fn pieces(&self) -> Vec<Set> {
        let list = self.0.get_basic_set_list().sure();
        (0..list.size().sure()).map(|at| Set(isl_rs::Set::from_basic_set(list.get_at(at).sure()).sure())).collect()
    }

    /// A convex superset without divisions, bounded only by constraints that the set already has.
    pub fn hull(&self) -> Set {
        Set(isl_rs::Set::from_basic_set(self.raw().remove_divs().sure().unshifted_simple_hull().sure()).sure())
    }

    /// [others] -> { [vars] }
    pub(super) fn over(&self, vars: &[Var]) -> isl_rs::Set {
        let mut set = self.raw().align_params(convert::space(vars)).sure().from_params().sure();
        for (var, to) in vars.iter().zip(0..) {
            let from = set.find_dim_by_name(DimType::Param, &var.to_string()).sure();
            set = set.move_dims(DimType::Set, to, DimType::Param, from as u32, 1).sure();
        }
        set
    }

    /// [kept] -> { [value] : exists others in self }, negated for the least, so that both extremes are maxima.
    fn values(&self, which: Extreme, value: &Poly, kept: impl Fn(Var) -> bool) -> isl_rs::Set {
        let result = Var::Local(usize::MAX);
        let value = if which == Extreme::Least { -value } else { value.clone() };
        self.given(&Cond::equal(result, value)).exists(|var| var != result && !kept(var)).over(&[result])
    }

    /// The extreme of `value` over the whole set, when it is bounded and the set is not empty.
    pub fn bound(&self, which: Extreme, value: &Poly) -> Option<i128> {
        let greatest = self.values(which, value, |_| false).dim_max_val(0).sure();
        let sign = if which == Extreme::Least { -1 } else { 1 };
        greatest.is_int().sure().then(|| sign * convert::number(&greatest))
    }

    /// The extreme of `value` as a function of the kept variables, right wherever `context` holds and the set has a
    /// point. `None` when there is no such function.
    pub fn extreme(&self, which: Extreme, value: &Poly, kept: impl Fn(Var) -> bool, context: &Set) -> Option<Poly> {
        let values = self.and(context).values(which, value, kept);
        if values.is_empty().sure() || !values.dim_has_upper_bound(DimType::Set, 0).sure() {
            return None;
        }
        let greatest = super::ast::poly(values.dim_max(0).sure());
        Some(if which == Extreme::Least { -greatest } else { greatest })
    }

    /// The set as a condition, right wherever `context` holds.
    pub fn cond(&self, context: &Set) -> Cond {
        if context.is_within(self) {
            return Cond::TRUE;
        }
        super::ast::cond(&self.gist(context))
    }

    /// Drops from `poly` the cases that no point of the set takes.
    pub fn simplify(&self, poly: &Poly) -> Poly {
        poly.map_terms(&mut |term| {
            if let Term::Var(var) = term {
                return (*var).into();
            }
            term.map(&mut |operand| self.simplify(operand))
                .map_terms(&mut |term| self.decide(term).unwrap_or_else(|| term.clone().into()))
        })
    }

    fn decide(&self, term: &Term) -> Option<Poly> {
        let holds = |cond: Cond| cond.is_affine() && self.implies(&cond);
        match term {
            Term::Min(a, b) if holds(Cond::le(a, b)) => Some(a.clone()),
            Term::Min(a, b) if holds(Cond::le(b, a)) => Some(b.clone()),
            Term::Select(cond, a, b) => {
                let (cond, same) = (self.simplify_cond(cond), Cond::equal(a, b));
                let only = |side: Cond| cond.is_affine() && same.is_affine() && holds(side.or(same.clone()));
                match cond.as_constant() {
                    None if only(cond.clone()) => Some(a.clone()),
                    None if only(!cond.clone()) => Some(b.clone()),
                    _ => Some(Poly::select(cond, a.clone(), b.clone())),
                }
            }
            _ => None,
        }
    }

    /// Drops from `cond` the comparisons that the set decides.
    pub fn simplify_cond(&self, cond: &Cond) -> Cond {
        match cond.map(&mut |poly| self.simplify(poly)) {
            Cond::All(parts) => Cond::all(parts.iter().map(|part| self.simplify_cond(part))),
            Cond::Any(parts) => Cond::any(parts.iter().map(|part| self.simplify_cond(part))),
            comparison if !comparison.is_affine() => comparison,
            comparison if self.implies(&comparison) => Cond::TRUE,
            comparison if !self.allows(&comparison) => Cond::FALSE,
            comparison => comparison,
        }
    }
}

impl Clone for Set {
    fn clone(&self) -> Set {
        Set(self.raw())
    }
}

impl std::fmt::Debug for Set {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        super::ast::cond(self).fmt(out)
    }
}
