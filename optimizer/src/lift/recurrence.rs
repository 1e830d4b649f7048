//! Guesses closed forms for loop-carried integers, and each loop's last iteration.
//!
//! Iterator adaptors leave selects, minima and flags in their induction variables. Given that the loop goes on, each of
//! them takes one side, so the guess is the side that makes a plain stride.

use super::symbolic::Symbolic;
use crate::algebra::{Cond, LoopId, Poly, Term, Var};
use crate::model::{Cast, Expr, Op, ParamValue, Type};
use crate::structure::{Node, NodeId};
use std::collections::BTreeMap;

/// In terms of the loop's counter, from 0, and of the values carried by outer loops.
#[derive(Clone, Default)]
pub struct Solution {
    pub forms: BTreeMap<usize, Poly>,
    /// The first iteration that does not repeat, unless it is negative.
    pub end: Option<Poly>,
}

impl Solution {
    pub fn last(&self) -> Option<Poly> {
        // An invariant end is required not to be negative.
        self.end.as_ref().map(|end| if end.is_invariant() { end.clone() } else { end.greater(&0.into()) })
    }

    fn apply(&self, poly: &Poly) -> Poly {
        poly.substitute(&|var| if let Var::Carried(id) = var { self.forms.get(&id).cloned() } else { None })
    }
}

impl Symbolic<'_> {
    pub fn solution(&mut self, id: LoopId) -> &Solution {
        if !self.solutions.contains_key(&id) {
            let mut solution = Solution { forms: self.guess_forms(id), end: None };
            solution.end = self.guess_end(id, &solution);
            self.solutions.insert(id, solution);
        }
        &self.solutions[&id]
    }

    /// `value` in the last iteration of a loop.
    pub fn at_exit(&mut self, id: LoopId, value: &Poly) -> Option<Poly> {
        let value = seamless(id, self.solution(id).apply(value));
        if self.is_open(id, &value) {
            return None;
        }
        Some(if value.has(Var::Counter(id)) { value.with(Var::Counter(id), &self.solution(id).last()?) } else { value })
    }

    /// `poly` in terms of counters from 0.
    pub fn solved(&mut self, poly: &Poly) -> Option<Poly> {
        let carried =
            poly.vars().into_iter().filter_map(|var| if let Var::Carried(id) = var { Some(id) } else { None });
        let Some(innermost) = carried.map(|id| self.tree.carried[id].owner).max() else { return Some(poly.clone()) };
        let poly = seamless(innermost, self.solution(innermost).apply(poly));
        (!self.is_open(innermost, &poly)).then(|| self.solved(&poly))?
    }

    fn is_open(&self, id: LoopId, poly: &Poly) -> bool {
        poly.mentions(&|var| matches!(var, Var::Carried(carried) if self.tree.carried[carried].owner == id))
    }

    fn guess_forms(&mut self, id: LoopId) -> BTreeMap<usize, Poly> {
        let (tree, counter) = (self.tree, id.counter());
        let solvable: Vec<usize> = tree.carried_by(id).filter(|carried| !self.unsolvable.contains(carried)).collect();
        let ends = |carried: usize| {
            Some((carried, (self.poly(tree.carried[carried].initial)?, self.poly(tree.carried[carried].next)?)))
        };
        let recurrences: BTreeMap<usize, (Poly, Poly)> = solvable.into_iter().filter_map(ends).collect();
        // `skip` and `step_by` have a flag that sets their first step apart.
        let is_flag = |(initial, next): &&(Poly, Poly)| next.is_invariant() && initial != next;
        let with_flags = |poly: &Poly, pick: fn(&(Poly, Poly)) -> &Poly| {
            poly.substitute(&|var| {
                if let Var::Carried(id) = var {
                    recurrences.get(&id).filter(is_flag).map(|ends| pick(ends).clone())
                } else {
                    None
                }
            })
        };
        let mut solution = Solution::default();
        for (&carried, (initial, next)) in recurrences.iter().filter(|(_, ends)| !is_flag(ends)) {
            let this = Poly::from(Var::Carried(carried));
            let step = |next: Poly, allowed: &dyn Fn(&Poly) -> bool| {
                let steps = cases(&next, &|_| true).into_iter().map(|case| case - &this).filter(allowed);
                // The shorter step is for the last iteration.
                steps.rev().max_by_key(|step| step.as_constant().map_or(i128::MAX, i128::abs))
            };
            let partner = recurrences
                .iter()
                .find(|(other, (_, its_next))| *next == Var::Carried(**other).into() && *its_next == this);
            let outcomes = cases(next, &|_| true);
            let first = step(with_flags(next, |ends| &ends.0), &|step| !self.is_open(id, step));
            let form = match (first, step(with_flags(next, |ends| &ends.1), &Poly::is_invariant), partner) {
                (Some(first), Some(later), _) => {
                    let head_start = Poly::select(Cond::le(&counter, 0), 0.into(), first - &later);
                    initial + self.params.multiply(counter.clone(), later) + head_start
                }
                (.., Some((partner, (other, _)))) => {
                    let [even, odd] = [carried, *partner].map(|one| self.as_pointer(one, [carried, *partner]));
                    Poly::alternate(
                        counter.clone(),
                        even.unwrap_or_else(|| initial.clone()),
                        odd.unwrap_or_else(|| other.clone()),
                    )
                }
                _ if outcomes.contains(initial) && outcomes.iter().all(|case| case.as_constant().is_some()) => {
                    initial.clone()
                }
                _ => continue,
            };
            solution.forms.insert(carried, form);
        }
        for (&carried, (initial, next)) in recurrences.iter().filter(|(_, ends)| is_flag(ends)) {
            solution.forms.insert(carried, Poly::select(Cond::le(&counter, 0), initial.clone(), next.clone()));
        }
        // What is left may just lag one iteration behind the others.
        for (&carried, (initial, next)) in &recurrences {
            let next = seamless(id, solution.apply(next));
            if !solution.forms.contains_key(&carried) && !self.is_open(id, &next) {
                let before = next.with(Var::Counter(id), &(&counter - 1));
                solution
                    .forms
                    .insert(carried, seamless(id, Poly::select(Cond::le(&counter, 0), initial.clone(), before)));
            }
        }
        solution.forms
    }

    /// `mem::swap` moves pointers as integers. Gives one's initial value as a pointer, if either of a pair is used so.
    fn as_pointer(&mut self, carried: usize, pair: [usize; 2]) -> Option<Poly> {
        let (tree, cast) = (self.tree, Op::Cast(Cast::IntToPointer));
        let is_of_pair = |node: NodeId| matches!(tree.nodes[node], Node::Carried(id) if pair.contains(&id));
        tree.nodes
            .iter()
            .find(|node| matches!(node, Node::Apply(op, _, operands) if *op == cast && is_of_pair(operands[0])))?;
        let bits = self.invariant_expr(tree.carried[carried].initial)?;
        let pointer = self.params.exprs.intern(Expr::Apply(cast, Type::Pointer, vec![bits]));
        Some(Var::Param(self.params.add("", Type::Pointer, ParamValue::Computed(pointer))).into())
    }

    fn guess_end(&mut self, id: LoopId, solution: &Solution) -> Option<Poly> {
        let counter = Var::Counter(id);
        let repeats = self.cond(self.tree.loops[id.0].repeats)?.map(&mut |poly| solution.apply(poly));
        let mut ends: Vec<Poly> = Vec::new();
        // Of alternatives, such as the two ends of a range, only one can be heading for an end.
        let tests = repeats.assuming(&Cond::lt(0, id.counter())).conjuncts().into_iter();
        for test in tests.flat_map(|test| if let Cond::Any(parts) = test { parts } else { vec![test] }) {
            let (Cond::NonNegative(poly) | Cond::NonZero(poly)) = &test else { continue };
            let mut cases = cases(poly, &|term| term.mentions(&|var| var == counter)).into_iter();
            let Some((stride, poly)) =
                cases.find_map(|case| Some((case.stride(counter).filter(|stride| !stride.is_zero())?, case)))
            else {
                continue;
            };
            let (start, falls) =
                (poly.with(counter, &0.into()), stride.terms().all(|(_, coefficient)| coefficient < 0));
            let (room, step) = if falls { (start, -stride) } else { (-start, stride) };
            let common = crate::algebra::gcd(room.content(), step.content());
            let (room, step) = (room.divided(common), step.divided(common));
            match test {
                Cond::NonZero(_) => ends.push(room.quotient_up(&step)),
                _ if falls => ends.push(room.quotient(&step) + 1),
                _ => {}
            }
        }
        ends.into_iter().reduce(|a, b| a.lesser(&b)).filter(|end| !self.is_open(id, end))
    }
}

/// Drops the special case for a loop's first iteration where it changes nothing.
fn seamless(id: LoopId, poly: Poly) -> Poly {
    let (later, at_first) =
        (poly.assuming(&Cond::lt(0, id.counter())), |poly: &Poly| poly.with(Var::Counter(id), &0.into()));
    if later != poly && at_first(&later) == at_first(&poly) { later } else { poly }
}

/// What `poly` is when each wanted choice in it takes one side. An invariant side of a minimum comes first.
fn cases(poly: &Poly, wanted: &dyn Fn(&Term) -> bool) -> Vec<Poly> {
    const MOST: usize = 16;
    let terms = poly.terms().flat_map(|(monomial, _)| monomial);
    let choice = terms.filter(|term| wanted(term)).find_map(|term| match term {
        Term::Min(a, b) if !term.is_invariant() => Some((term, if b.is_invariant() { [b, a] } else { [a, b] })),
        Term::Select(_, a, b) => Some((term, [a, b])),
        _ => None,
    });
    let Some((choice, sides)) = choice else { return vec![poly.clone()] };
    let taking =
        |side: &Poly| poly.map_terms(&mut |term| if term == choice { side.clone() } else { term.clone().into() });
    let mut all = cases(&taking(sides[0]), wanted);
    if all.len() < MOST {
        all.extend(cases(&taking(sides[1]), wanted));
    }
    all
}
