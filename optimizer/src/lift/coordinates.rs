//! Shifts each counter so that it follows the source's index.
//!
//! Counting `for j in i + 1..n` from 0 would skew every access by `i`, and hide that `j` alone picks a column.

use super::symbolic::Symbolic;
use crate::algebra::{LoopId, Poly, Term, Var};
use itertools::Itertools;

/// For each loop, the value of its counter in the first iteration, in terms of outer counters.
pub fn starts(symbolic: &mut Symbolic) -> Vec<Poly> {
    let tree = symbolic.tree;
    let mut addresses: Vec<Poly> = tree
        .accesses()
        .filter_map(|memory| symbolic.poly(memory.address).and_then(|poly| symbolic.solved(&poly)))
        .collect();
    let mut starts: Vec<Poly> = Vec::new();
    for id in (0..tree.loops.len()).map(LoopId) {
        let (solution, counter) = (symbolic.solution(id).clone(), Var::Counter(id));
        let mut outer_part = |poly: &Poly| {
            let poly = shift(&symbolic.solved(poly)?, &starts);
            let linear = |var: &Var| var.is_counter() && *var != counter;
            // Looks through the `min` of a last iteration too.
            let plain =
                poly.subterms().iter().flat_map(|term| term.operands()).cloned().chain([poly.clone()]).collect_vec();
            let coefficient =
                |var| plain.iter().map(|poly| poly.coefficient(var)).rfind(|coefficient| *coefficient != 0);
            Some(
                poly.vars()
                    .into_iter()
                    .filter(linear)
                    .filter_map(|var| Some(Poly::from(var) * coefficient(var)?))
                    .collect_vec(),
            )
        };
        let in_bound = solution.end.as_ref().and_then(&mut outer_part).unwrap_or_default();
        let unit_steps =
            solution.forms.values().filter(|form| form.coefficient(counter).abs() == 1 && !in_bound.is_empty());
        let of_indices = unit_steps
            .filter_map(|form| Some(outer_part(form)?.into_iter().sum::<Poly>() * form.coefficient(counter)))
            .collect_vec();
        // `for j in i.saturating_sub(band)..` starts at a maximum.
        let of_clamps = solution.forms.values().filter(|form| form.coefficient(counter) == 1).filter_map(|form| {
            let first = shift(&symbolic.solved(&form.with(counter, &0.into()))?, &starts);
            let is_clamped = first.subterms().iter().any(|term| matches!(term, Term::Min(..)) && !term.is_invariant());
            (is_clamped && first.is_affine()).then_some(first)
        });
        let of_indices = of_indices.into_iter().chain(of_clamps).collect_vec();
        let of_bounds = in_bound.into_iter().take(3).powerset().map(|terms| -terms.into_iter().sum::<Poly>());
        let shifted =
            |start: &Poly| addresses.iter().map(|address| address.with(counter, &(id.counter() - start))).collect_vec();
        let complexity = |start: &Poly| shifted(start).iter().map(|address| address.subterms().len()).sum::<usize>();
        let start = of_indices.into_iter().chain(of_bounds).min_by_key(complexity).expect("the empty set is a subset");
        addresses = shifted(&start);
        starts.push(start);
    }
    starts
}

/// From counters that start at 0 to shifted ones.
pub fn shift(poly: &Poly, starts: &[Poly]) -> Poly {
    poly.substitute(&|var| if let Var::Counter(id) = var { Some(id.counter() - starts.get(id.0)?) } else { None })
}
