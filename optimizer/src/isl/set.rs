//! Sets of values of named variables.

use super::memory::remembered;
use super::{Sure, convert};
use crate::algebra::{Cond, Poly, Term, Var};
use isl_rs::DimType;
use itertools::Itertools;
use std::cell::OnceCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

/// Equal only to its own clones, and to sets that were remembered to come from the same operations.
#[derive(Clone)]
pub struct Set(Rc<Known>);

struct Known {
    points: isl_rs::Set,
    is_empty: OnceCell<bool>,
    vars: OnceCell<Vec<Var>>,
}

const RESULT: Var = Var::Local(usize::MAX);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    Least,
    Greatest,
}

impl Set {
    pub(super) fn new(points: isl_rs::Set) -> Set {
        Set(Rc::new(Known { points, is_empty: OnceCell::new(), vars: OnceCell::new() }))
    }

    pub(super) fn raw(&self) -> isl_rs::Set {
        self.0.points.copy().sure()
    }

    pub fn of(cond: &Cond) -> Set {
        remembered("of", cond.clone(), |cond| Set::new(convert::set(cond)))
    }

    pub fn universe() -> Set {
        Set::of(&Cond::TRUE)
    }

    pub fn union(sets: impl IntoIterator<Item = Set>) -> Set {
        let both = |a, b| remembered("union", [a, b], |[a, b]: &[Set; 2]| Set::new(a.raw().union(b.raw()).sure()));
        sets.into_iter().reduce(both).map_or_else(|| Set::of(&Cond::FALSE), Set::coalesced)
    }

    pub fn and(&self, other: &Set) -> Set {
        remembered("and", [self.clone(), other.clone()], |_| Set::new(self.raw().intersect(other.raw()).sure()))
    }

    pub fn given(&self, cond: &Cond) -> Set {
        if cond.is_true() { self.clone() } else { self.and(&Set::of(cond)) }
    }

    pub fn minus(&self, other: &Set) -> Set {
        remembered("minus", [self.clone(), other.clone()], |_| coalesced(self.raw().subtract(other.raw()).sure()))
    }

    pub fn coalesced(self) -> Set {
        remembered("coalesced", self, |set| coalesced(set.raw()))
    }

    pub fn is_empty(&self) -> bool {
        *self.0.is_empty.get_or_init(|| self.0.points.is_empty().sure())
    }

    pub fn is_within(&self, other: &Set) -> bool {
        remembered("within", [self.clone(), other.clone()], |_| self.0.points.is_subset(&other.0.points).sure())
    }

    pub fn allows(&self, cond: &Cond) -> bool {
        cond.as_constant() != Some(false) && !self.given(cond).is_empty()
    }

    pub fn implies(&self, cond: &Cond) -> bool {
        cond.clone().conjuncts().into_iter().all(|part| !self.allows(&!part))
    }

    /// The variables of the set's space. Some may be unconstrained.
    pub fn vars(&self) -> Vec<Var> {
        let points = &self.0.points;
        let name = |at| Var::parse(points.get_dim_name(DimType::Param, at).sure()).expect("we name every parameter");
        self.0.vars.get_or_init(|| (0..points.dim(DimType::Param).sure() as u32).map(name).collect()).clone()
    }

    /// { x : exists hidden : (x, hidden) in self }
    pub fn exists(&self, hidden: impl Fn(Var) -> bool) -> Set {
        let positions: Vec<usize> = self.vars().into_iter().positions(hidden).collect();
        remembered("exists", (self.clone(), positions), |(_, positions)| {
            let without = |set: isl_rs::Set, at: &usize| set.project_out(DimType::Param, *at as u32, 1).sure();
            coalesced(positions.iter().rev().fold(self.raw(), without))
        })
    }

    /// Renames every counter to its sink.
    pub fn at_sink(&self) -> Set {
        let counters = self.vars().into_iter().filter(|var| var.is_counter());
        counters.fold(self.clone(), |set, var| set.renamed(var, var.at_sink()))
    }

    /// `old` is one of the set's variables, and `new` is not.
    fn renamed(&self, old: Var, new: Var) -> Set {
        remembered("renamed", (self.clone(), old, new), |_| {
            let at = self.vars().iter().position(|var| *var == old).expect("a variable of the set");
            Set::new(self.raw().set_dim_name(DimType::Param, at as u32, &new.to_string()).sure())
        })
    }

    /// { x : x[var := value] in self }
    pub fn with(&self, var: Var, value: &Poly) -> Set {
        let old = Var::Local(usize::MAX);
        if !self.vars().contains(&var) {
            return self.clone();
        }
        self.renamed(var, old).given(&Cond::equal(old, value)).exists(|other| other == old)
    }

    /// A simpler set that agrees with this one within `context`.
    pub fn gist(&self, context: &Set) -> Set {
        let simplified = || coalesced(self.raw().gist(context.raw()).sure().drop_unused_params().sure());
        remembered("gist", [self.clone(), context.clone()], |_| simplified())
    }

    /// The set's convex parts.
    pub fn pieces(&self) -> Vec<Set> {
        let list = self.0.points.get_basic_set_list().sure();
        let piece = |at| Set::new(isl_rs::Set::from_basic_set(list.get_at(at).sure()).sure());
        (0..list.size().sure()).map(piece).collect()
    }

    /// A convex superset without divisions, bounded only by constraints that the set already has.
    pub fn hull(&self) -> Set {
        let hull = || self.raw().remove_divs().sure().unshifted_simple_hull().sure();
        remembered("hull", self.clone(), |_| Set::new(isl_rs::Set::from_basic_set(hull()).sure()))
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

    /// The values of `RESULT` and the kept variables. `value` is negated for the least, so that both extremes are maxima.
    fn values(&self, which: Extreme, value: &Poly, kept: impl Fn(Var) -> bool) -> Set {
        let value = if which == Extreme::Least { -value } else { value.clone() };
        self.given(&Cond::equal(RESULT, value)).exists(|var| var != RESULT && !kept(var))
    }

    /// The extreme of `value` over the whole set, when it is bounded and the set is not empty.
    pub fn bound(&self, which: Extreme, value: &Poly) -> Option<i128> {
        let greatest = remembered("bound", self.values(which, value, |_| false), |values| {
            let greatest = values.over(&[RESULT]).dim_max_val(0).sure();
            greatest.is_int().sure().then(|| convert::number(&greatest))
        })?;
        Some(if which == Extreme::Least { -greatest } else { greatest })
    }

    /// The extreme of `value` as a function of the kept variables, right wherever the set has a point. `None` when there
    /// is no such function.
    pub fn extreme(&self, which: Extreme, value: &Poly, kept: impl Fn(Var) -> bool) -> Option<Poly> {
        let greatest = remembered("extreme", self.values(which, value, kept), |values| {
            let values = values.over(&[RESULT]);
            let exists = !values.is_empty().sure() && values.dim_has_upper_bound(DimType::Set, 0).sure();
            exists.then(|| super::ast::poly(values.dim_max(0).sure()))
        })?;
        Some(if which == Extreme::Least { -greatest } else { greatest })
    }

    /// The set as a condition, right wherever `context` holds.
    pub fn cond(&self, context: &Set) -> Cond {
        if context.is_within(self) {
            return Cond::TRUE;
        }
        remembered("cond", self.gist(context), super::ast::cond)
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

fn coalesced(points: isl_rs::Set) -> Set {
    Set::new(points.coalesce().sure())
}

impl PartialEq for Set {
    fn eq(&self, other: &Set) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Set {}

impl Hash for Set {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Rc::as_ptr(&self.0).hash(state);
    }
}

impl std::fmt::Debug for Set {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        super::ast::cond(self).fmt(out)
    }
}
