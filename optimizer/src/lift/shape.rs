//! Recovers the dimensions of a written array from its addresses, and requires that its rows do not overlap.
//!
//! offset = sum_d stride_d * subscript_d is one-to-one if (spread of subscript_d + 1) * stride_d <= stride_(d-1).

use super::arrays::{Regular, split_pointer};
use super::domains::{Failure, Lifter};
use super::require::by_stride;
use crate::algebra::{Cond, Monomial, Poly, gcd};
use crate::isl::Extreme;
use itertools::Itertools;

/// A constant stride of fewer elements steps over fields or channels, which isl handles as it is.
const SHORTEST_ROW: i128 = 8;

pub fn recover(lifter: &mut Lifter, accesses: &mut [&mut Regular]) -> Result<(), Failure> {
    let subscripts =
        lifter.attempt(|lifter| split(lifter, accesses, true)).or_else(|_| split(lifter, accesses, false))?;
    for (regular, (subscripts, width)) in accesses.iter_mut().zip(subscripts) {
        let row =
            regular.row.as_ref().map(|row| split_pointer(lifter, row).map_or_else(|| row.clone(), |(_, place)| place));
        let row = row.map(|row| lifter.symbolic.params.flatten(&row));
        regular.access.subscripts = row.into_iter().chain(subscripts).collect();
        regular.access.width = width;
        for subscript in &regular.access.subscripts {
            lifter.define_all(subscript)?;
            subscript.is_affine().then_some(()).ok_or(Failure::NotAnIndex)?;
        }
    }
    Ok(())
}

fn split(
    lifter: &mut Lifter,
    accesses: &[&mut Regular],
    constant_rows: bool,
) -> Result<Vec<(Vec<Poly>, i128)>, Failure> {
    // An invariant start that all accesses share moves the array, and says nothing about its shape.
    let shared = accesses[0].offset.filter(|monomial, coefficient| {
        let is_shared = accesses.iter().all(|other| other.offset.coefficient_of(monomial) == coefficient);
        is_shared && monomial.iter().all(|term| term.is_invariant()) && coefficient % accesses[0].access.ty.bytes() != 0
    });
    let mut rests = accesses.iter().map(|regular| &regular.offset - &shared).collect_vec();
    let unit = accesses
        .iter()
        .zip(&rests)
        .fold(0, |unit, (regular, rest)| gcd(gcd(unit, regular.access.ty.bytes()), rest.content()));
    let symbolic = rests
        .iter()
        .flat_map(|rest| by_stride(rest).unwrap_or_default().into_keys())
        .filter(|stride| !stride.is_empty());
    let symbolic = symbolic.unique().sorted_by_key(|stride| std::cmp::Reverse(stride.len())).collect_vec();

    let mut strides: Vec<Poly> = Vec::new();
    let mut subscripts = vec![Vec::new(); accesses.len()];
    let mut peel = |rests: &mut Vec<Poly>, monomial: &Monomial, size: i128| {
        for (rest, subscripts) in rests.iter_mut().zip(&mut subscripts) {
            let nearest = if monomial.is_empty() { (rest.constant() + size / 2).div_euclid(size) } else { 0 };
            let constant = rest.constant();
            let (quotient, left) = (&*rest - constant).divide((monomial, size));
            subscripts.push(quotient + nearest);
            *rest = left + constant - nearest * size;
        }
        strides.push(Poly::product(monomial.clone(), size));
    };
    for monomial in &symbolic {
        let size = rests.iter().fold(0, |size, rest| gcd(size, rest.divide((monomial, 1)).0.content()));
        peel(&mut rests, monomial, size.max(1));
    }
    loop {
        let steps = |rest: &Poly| rest.varying_part().terms().map(|(_, coefficient)| coefficient.abs()).collect_vec();
        let is_row = |size: &i128| {
            let fits = |rest: &Poly| {
                steps(rest).iter().all(|step| step % size == 0 || step < size)
                    && steps(rest).iter().any(|step| step >= size)
            };
            *size >= SHORTEST_ROW * unit && rests.iter().all(|rest| rest.is_invariant() || fits(rest))
        };
        match rests.iter().flat_map(steps).filter(is_row).max().filter(|_| constant_rows) {
            Some(size) => peel(&mut rests, &Vec::new(), size),
            None => break,
        }
    }
    peel(&mut rests, &Vec::new(), unit);

    let widths = accesses.iter().map(|regular| regular.access.ty.bytes() / unit).collect_vec();
    for dimension in (0..strides.len()).rev() {
        for (regular, subscripts) in accesses.iter().zip(&mut subscripts) {
            let params = &mut lifter.symbolic.params;
            subscripts[dimension] = params.flatten(&params.expand(&subscripts[dimension]));
            let Some(outer) = dimension.checked_sub(1) else { continue };
            let (extent, uneven) =
                strides[outer].divide(strides[dimension].as_product().expect("a stride is one product"));
            if !uneven.is_zero()
                && strides[outer].divide((strides[dimension].as_product().expect("one product").0, 1)).0.is_zero()
            {
                return Err(Failure::NotAnIndex);
            }
            // `row * n + n - 1 - j` is in its own row, and not before the start of the next.
            let extent = params.flatten(&params.expand(&extent));
            let negative = Cond::lt(&subscripts[dimension], 0);
            if uneven.is_zero() && negative.is_affine() && lifter.set(regular.domain).implies(&negative) {
                subscripts[dimension] = &subscripts[dimension] + extent;
                subscripts[outer] = &subscripts[outer] - 1;
            }
        }
        if dimension > 0 {
            let innermost = dimension + 1 == strides.len();
            let parts = accesses.iter().zip(&subscripts).zip(&widths).map(|((regular, subscripts), width)| {
                (regular.domain, subscripts[dimension].clone(), if innermost { *width } else { 1 })
            });
            let (start, end) = lifter.hull(parts).ok_or(Failure::NotAnIndex)?;
            let stride = &strides[dimension];
            lifter.require(
                Lifter::EVERYWHERE,
                Cond::le((end - start).greater(&1.into()) * stride, &strides[dimension - 1]),
            )?;
        }
    }
    Ok(subscripts.into_iter().zip(widths).collect())
}

impl Lifter<'_> {
    /// The least start and greatest end of ranges, each given by a domain, a start and a length. A domain that is sometimes empty can only
    /// widen it.
    pub fn hull(
        &mut self,
        ranges: impl IntoIterator<Item = (super::domains::DomainId, Poly, i128)>,
    ) -> Option<(Poly, Poly)> {
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for (domain, start, length) in ranges.into_iter().unique() {
            if self.set(domain).is_empty() {
                continue;
            }
            self.define_all(&start).ok()?;
            let (least, greatest) =
                (self.extreme(domain, Extreme::Least, &start)?, self.extreme(domain, Extreme::Greatest, &start)?);
            starts.push(least);
            ends.push(-greatest - length);
        }
        Some((least(starts).unwrap_or_default(), -least(ends).unwrap_or_default()))
    }
}

/// The minimum, without the operands that differ from a smaller one by a constant.
fn least(polys: Vec<Poly>) -> Option<Poly> {
    let lowest = polys.into_iter().sorted_by_key(Poly::constant).unique_by(|poly| poly - poly.constant());
    lowest.reduce(|a, b| a.lesser(&b))
}
