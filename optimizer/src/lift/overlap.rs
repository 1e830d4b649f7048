//! Requires that different arrays are different memory, and prepares to undo writes when a check on data fails.

use super::arrays::{Arrays, Base, Regular, split_pointer};
use super::domains::Lifter;
use crate::algebra::{Cond, Poly, Var};
use crate::model::{Binary, Cast, Guard, Op, Origin, Places, Sign, Span};
use crate::refusal::{Reason, Refusal};
use crate::structure::{Check, Exit, Memory, Node, NodeId, Tree};
use itertools::Itertools;

/// Memory that a pointer leads to. Without offsets, it could be anywhere in its object.
struct Reach {
    pointer: Poly,
    offsets: Option<(Poly, Poly)>,
    written: bool,
}

impl Reach {
    fn span(&self) -> Option<Span> {
        let (start, end) = self.offsets.as_ref()?;
        Some(Span { start: &self.pointer + start, end: &self.pointer + end, written: self.written })
    }
}

pub fn rule_out(lifter: &mut Lifter, memory: &mut Arrays, data_checks: &[usize]) -> Result<(), Refusal> {
    let tree = lifter.tree;
    let (mut reaches, mut tables) = (Vec::new(), Vec::new());
    for (array, base) in memory.bases.iter().enumerate() {
        let accesses = memory.regular().filter(|regular| regular.access.array == array).collect_vec();
        let (offsets, written) = (offsets(lifter, &accesses).ok_or(Reason::Shape)?, memory.is_written(array));
        match base {
            Base::Pointer(pointer) => reaches.push(Reach { pointer: pointer.clone(), offsets: Some(offsets), written }),
            Base::Pair(a, b) => reaches.extend([a, b].map(|pointer| Reach {
                pointer: pointer.clone(),
                offsets: Some(offsets.clone()),
                written,
            })),
            Base::Rows(..) => tables.push((array, Span { start: offsets.0, end: offsets.1, written })),
        }
    }
    for load in memory.gathers.iter().map(|id| &tree.loads[*id]) {
        let reach = gathered(lifter, load).ok_or_else(|| Reason::IrregularRead.at(&load.at.location))?;
        for other in reaches.iter().filter(|other| other.written) {
            keep_apart(lifter, &reach, other).ok_or_else(|| Reason::IrregularRead.at(&load.at.location))?;
        }
        reaches.push(reach);
    }
    for (address, ty) in &tree.cells {
        let address =
            lifter.index(Lifter::EVERYWHERE, *address).ok().and_then(|address| split_pointer(lifter, &address));
        let (pointer, offset) = address.expect("a cell is at a constant offset from an input");
        let cell =
            Reach { pointer: pointer.into(), offsets: Some((offset.clone(), offset + ty.bytes())), written: true };
        // The accesses to a cell's own object were compared when it was chosen.
        for other in reaches.iter().filter(|other| other.pointer != cell.pointer) {
            keep_apart(lifter, &cell, other).ok_or(Reason::IrregularRead)?;
        }
        reaches.push(cell);
    }
    let arrays = reaches.len() - memory.gathers.len() - tree.cells.len();
    for (a, b) in reaches[..arrays].iter().tuple_combinations().filter(|(a, b)| a.written || b.written) {
        keep_apart(lifter, a, b).ok_or(Reason::Shape)?;
    }
    protect_indices(lifter, memory)?;

    if !tables.is_empty() {
        let tables = tables
            .into_iter()
            .map(|(array, span)| Some((entries(lifter, memory, array)?, span)))
            .collect::<Option<Vec<_>>>();
        let tables = tables.ok_or(Reason::Unsupported("rows that only some iterations reach"))?;
        let matters = |reach: &&Reach| reach.written || tables.iter().any(|(_, span)| span.written);
        let spans =
            reaches.iter().filter(matters).map(Reach::span).collect::<Option<_>>().ok_or(Reason::IrregularRead)?;
        lifter.facts.guard.push(Guard::DisjointRows { tables, spans });
    }
    data_checks.iter().try_for_each(|check| allow_undo(lifter, memory, *check))
}

fn offsets(lifter: &mut Lifter, accesses: &[&Regular]) -> Option<(Poly, Poly)> {
    lifter.hull(accesses.iter().map(|regular| (regular.domain, regular.offset.clone(), regular.access.ty.bytes())))
}

fn keep_apart(lifter: &mut Lifter, a: &Reach, b: &Reach) -> Option<()> {
    let origins = [a, b].map(|reach| lifter.symbolic.params.origin(&reach.pointer));
    if a.pointer != b.pointer && origins.contains(&Origin::Unique) && !origins.contains(&Origin::Unknown) {
        return Some(());
    }
    let (first, second) = (a.span()?, b.span()?);
    let apart = Cond::le(first.end, second.start).or(Cond::le(second.end, first.start));
    (apart != Cond::FALSE).then(|| lifter.push(apart))
}

/// A load that indices depend on is done once, so no store through the same pointer may reach it either.
fn protect_indices(lifter: &mut Lifter, memory: &Arrays) -> Result<(), Refusal> {
    let tree = lifter.tree;
    for (id, load) in memory.loads.iter().enumerate() {
        let value = lifter.symbolic.as_index(id);
        let hoisted = match value.as_ref().map(Poly::as_var) {
            Some(Some(Var::Param(param))) => lifter.facts.defined.contains_key(&param),
            other => other.is_some(),
        };
        let refusal = || Reason::TripCount.at(&tree.loads[id].at.location);
        let Some(load) = (if hoisted { Some(load.as_ref().ok_or_else(refusal)?) } else { None }) else { continue };
        for store in memory.stores.iter().filter(|store| store.access.array == load.access.array) {
            let [read, written] = [load, store].map(|regular| offsets(lifter, &[regular]));
            let [read, written] =
                [read, written].map(|offsets| Reach { pointer: Poly::default(), offsets, written: true });
            keep_apart(lifter, &read, &written).ok_or_else(refusal)?;
        }
    }
    Ok(())
}

/// The table entries of an array of rows.
fn entries(lifter: &mut Lifter, memory: &Arrays, array: usize) -> Option<Places> {
    let rows = memory
        .regular()
        .filter(|regular| regular.access.array == array)
        .filter_map(|regular| regular.row.clone())
        .collect_vec();
    let mut all: Vec<Places> = Vec::new();
    for (id, load) in memory.loads.iter().enumerate() {
        if let Some(load) = load
            .as_ref()
            .filter(|load| load.access.ty == crate::model::Type::Pointer && rows.contains(&load.access.address))
        {
            let domain = lifter.protect(id).ok()?;
            all.push(lifter.places(domain, &load.access.address)?);
        }
    }
    let loaded = |row: &Poly| memory.loads.iter().flatten().any(|load| load.access.address == *row);
    let (first, stride) = (all.first().filter(|_| rows.iter().all(loaded))?.first.clone(), all[0].stride);
    let is_aligned = |places: &Places| (&places.first - &first).content().checked_rem(stride) == Some(0);
    let in_step = all.iter().all(|places| places.stride == stride && is_aligned(places));
    let widest = all.into_iter().reduce(|a, b| Places {
        first: a.first.lesser(&b.first),
        last: a.last.greater(&b.last),
        stride,
    });
    widest.filter(|_| in_step)
}

/// What a load at an index that depends on data can reach.
fn gathered(lifter: &mut Lifter, load: &Memory) -> Option<Reach> {
    let (tree, domain) = (lifter.tree, lifter.domain_at(&load.at).ok()?.0);
    let mut root = load.address;
    while let Node::Apply(Op::Offset, _, parts) = &tree.nodes[root] {
        root = parts[0];
    }
    let pointer = lifter.index(domain, root).ok().filter(Poly::is_invariant)?;
    let mut offsets = || {
        let (base, index, size) = lifter.element(load.address)?;
        let length = match lifter.checked_length(load) {
            Some(length) => lifter.attempt(|lifter| lifter.index(domain, length)).ok().filter(Poly::is_invariant)?,
            _ => (greatest(tree, index).filter(|greatest| *greatest < 1 << 24)? + 1).into(),
        };
        let start = lifter.attempt(|lifter| lifter.index(domain, base)).ok()? - &pointer;
        let (start, end) = lifter.hull([(domain, start, 0)])?;
        Some((start, end + length * size))
    };
    Some(Reach { offsets: offsets(), pointer, written: false })
}

/// The most that an index can be, read as unsigned, by its masks and its width.
fn greatest(tree: &Tree, node: NodeId) -> Option<i128> {
    let by_operation = match &tree.nodes[node] {
        Node::Constant(_, bits) => Some((*bits).into()),
        Node::Apply(Op::Cast(Cast::Extend(Sign::Unsigned)), _, parts) => greatest(tree, parts[0]),
        Node::Apply(Op::Binary(Binary::And) | Op::Intrinsic { name: "umin", .. }, _, parts) => greatest(tree, parts[1]),
        _ => None,
    };
    by_operation.or((tree.ty(node).bits() <= 16).then(|| (1 << tree.ty(node).bits()) - 1))
}

/// Whether LLVM may have dropped an access's bounds check because a check on data had passed: `a[x]` shows that there is
/// an `a[0]`, and `a[i + x]` that there is an `a[i]`.
fn follows_from(lifter: &Lifter, access: &Memory, check: &Check) -> bool {
    let tree = lifter.tree;
    let Node::Apply(Op::Compare(..), _, sides) = &tree.nodes[check.holds] else { return false };
    let index = lifter.element(access.address).map(|(_, index, _)| index);
    let (mut pending, mut is_compared) = (sides.clone(), false);
    while let Some(node) = pending.pop() {
        is_compared |= Some(node) == index;
        if let Node::Apply(Op::Binary(Binary::Add) | Op::Cast(_), _, operands) = &tree.nodes[node] {
            pending.extend(operands);
        }
    }
    let is_first = index.is_none() && !matches!(tree.nodes[tree.without_offsets(access.address)], Node::Carried(_));
    !access.always_valid && check.at.position < access.at.position && (is_compared || is_first)
}

/// Running past a failed check is harmless if every access stays within its slice, and every write is taken back.
fn allow_undo(lifter: &mut Lifter, memory: &mut Arrays, check: usize) -> Result<(), Refusal> {
    let (tree, check) = (lifter.tree, &lifter.tree.checks[check]);
    let refusal = || Reason::DataExit.at(&check.at.location);
    // A search usually ends early, and then the original is far faster.
    let deepest = (0..tree.loops.len()).map(|id| tree.chain(Some(crate::algebra::LoopId(id))).len()).max().unwrap_or(0);
    if matches!(check.otherwise, Exit::Leave) && (deepest < 3 || tree.chain(Some(check.at.owner)).len() == deepest) {
        return Err(refusal());
    }
    let regular = memory.loads.iter().map(Option::as_ref).chain(memory.stores.iter().map(Some));
    for (at, (access, regular)) in tree.accesses().zip(regular).enumerate() {
        let pointer = regular.and_then(|regular| {
            if let Base::Pointer(pointer) = &memory.bases[regular.access.array] { Some(pointer) } else { None }
        });
        let origin = pointer.map_or(Origin::Unknown, |pointer| lifter.symbolic.params.origin(pointer));
        let whole_slice = lifter.element(access.address).is_some_and(|(base, ..)| lifter.symbolic.is_invariant(base));
        let safe = match regular {
            Some(_) if !lifter.is_bounds_checked(access) && follows_from(lifter, access, check) => false,
            _ if at >= tree.loads.len() => {
                pointer.is_some() && (origin == Origin::Unique || (lifter.is_bounds_checked(access) && whole_slice))
            }
            None => lifter.is_bounds_checked(access) || !memory.gathers.contains(&at),
            Some(_) => access.always_valid || origin != Origin::Unknown || lifter.is_bounds_checked(access),
        };
        safe.then_some(()).ok_or_else(refusal)?;
    }
    for store in &memory.stores {
        let Base::Pointer(pointer) = &memory.bases[store.access.array] else { unreachable!("refused above") };
        let happens = lifter.inhabited(store.domain);
        lifter.require(Lifter::EVERYWHERE, happens).map_err(|_| refusal())?;
        let span = Reach { pointer: pointer.clone(), offsets: offsets(lifter, &[store]), written: true }
            .span()
            .ok_or_else(refusal)?;
        let undo = &mut memory.arrays[store.access.array].undo;
        if !undo.iter().any(|other| (&other.start, &other.end) == (&span.start, &span.end)) {
            undo.push(span);
        }
    }
    Ok(())
}
