//! Sorts accesses into arrays by the pointer that they start from.

use super::domains::{DomainId, Failure, Lifter};
use super::require::by_stride;
use super::shape;
use crate::algebra::{Cond, Poly, Term, Var};
use crate::model::{Access, Array, ArrayId, Op, ParamValue, Relation, Sign, Type};
use crate::refusal::{Reason, Refusal};
use crate::structure::{Check, Exit, Memory, Node, NodeId};
use itertools::Itertools;

#[derive(Clone, PartialEq)]
pub enum Base {
    Pointer(Poly),
    /// The rows that a table points to. The table's start, and the field within an entry.
    Rows(Poly, i128),
    /// Two buffers that take turns.
    Pair(Poly, Poly),
}

/// An access at an address that is linear in the counters.
#[derive(Clone)]
pub struct Regular {
    pub access: Access,
    pub domain: DomainId,
    /// The address without its base.
    pub offset: Poly,
    /// Which row or buffer: the address of a table entry, or 0 or 1.
    pub row: Option<Poly>,
}

#[derive(Default)]
pub struct Arrays {
    pub arrays: Vec<Array>,
    /// For the user's arrays, which come first.
    pub bases: Vec<Base>,
    pub loads: Vec<Option<Regular>>,
    pub stores: Vec<Regular>,
    /// The irregular loads that statements make.
    pub gathers: Vec<usize>,
}

impl Arrays {
    pub fn add(&mut self, name: &str, temporary: Option<Type>) -> ArrayId {
        self.arrays.push(Array { name: name.to_owned(), temporary, undo: Vec::new() });
        self.arrays.len() - 1
    }

    pub fn regular(&self) -> impl Iterator<Item = &Regular> {
        self.loads.iter().flatten().chain(&self.stores)
    }

    fn regular_mut(&mut self) -> impl Iterator<Item = &mut Regular> {
        self.loads.iter_mut().flatten().chain(&mut self.stores)
    }

    fn replace(&mut self, array: ArrayId, stride: Var, value: &Poly) {
        for regular in self.regular_mut().filter(|regular| regular.access.array == array) {
            regular.offset = regular.offset.with(stride, value);
            regular.access.address = regular.access.address.with(stride, value);
        }
    }

    /// The strides of an array's accesses, one for each use.
    fn strides(&self, array: ArrayId) -> Vec<Poly> {
        let offsets = self.regular().filter(|regular| regular.access.array == array).map(|regular| &regular.offset);
        offsets
            .flat_map(|offset| by_stride(offset).unwrap_or_default().into_keys())
            .map(|stride| Poly::product(stride, 1))
            .collect()
    }

    pub fn is_written(&self, array: ArrayId) -> bool {
        self.stores.iter().any(|store| store.access.array == array)
    }
}

pub fn resolve(lifter: &mut Lifter) -> Result<Arrays, Refusal> {
    let (tree, mut memory) = (lifter.tree, Arrays::default());
    for load in &tree.loads {
        let regular = regular(lifter, &mut memory, load)?;
        memory.loads.push(regular);
    }
    for (store, _) in &tree.stores {
        let regular =
            regular(lifter, &mut memory, store)?.ok_or_else(|| Reason::IrregularWrite.at(&store.at.location))?;
        memory.stores.push(regular);
    }
    retype_copies(lifter, &mut memory);
    for array in 0..memory.arrays.len() {
        while let Some((stride, value)) = diagonal_stride(lifter, &memory, array) {
            memory.replace(array, stride, &value);
        }
        if let Some(stride) = unit_stride(lifter, &memory, array) {
            lifter.push(Cond::equal(stride, 1));
            memory.replace(array, stride, &1.into());
        }
    }
    for (store, array) in tree
        .stores
        .iter()
        .zip(memory.stores.iter().map(|store| store.access.array).collect_vec())
        .unique_by(|pair| pair.1)
    {
        let mut accesses = memory.regular_mut().filter(|regular| regular.access.array == array).collect_vec();
        shape::recover(lifter, &mut accesses).map_err(|_| Reason::Shape.at(&store.0.at.location))?;
    }
    Ok(memory)
}

fn regular(lifter: &mut Lifter, memory: &mut Arrays, access: &Memory) -> Result<Option<Regular>, Refusal> {
    let (domain, _) = lifter.domain_at(&access.at)?;
    let resolved = lifter.attempt(|lifter| {
        let address = lifter.index(domain, access.address)?;
        let (pointer, offset) = split_pointer(lifter, &address).ok_or(Failure::NotAnIndex)?;
        by_stride(&offset).ok_or(Failure::NotAnIndex)?;
        let (base, row) = match pointer {
            Term::Row(entry) => {
                let (table, place) = split_pointer(lifter, &entry)
                    .filter(|(table, _)| table.is_invariant())
                    .ok_or(Failure::NotAnIndex)?;
                let size = (&place - place.constant()).content();
                (Base::Rows(table.into(), place.constant().rem_euclid(size.max(1))), Some(entry))
            }
            Term::Alternate { turn, even, odd } if even.is_invariant() && odd.is_invariant() => {
                (Base::Pair(even, odd), Some(turn.remainder(&2.into())))
            }
            Term::Alternate { .. } => return Err(Failure::NotAnIndex),
            pointer => (Base::Pointer(pointer.into()), None),
        };
        Ok((address, offset, base, row))
    });
    let Ok((address, offset, base, row)) = resolved else { return Ok(None) };
    let array = memory.bases.iter().position(|other| *other == base).unwrap_or_else(|| {
        let (Base::Pointer(pointer) | Base::Rows(pointer, _) | Base::Pair(pointer, _)) = &base;
        let name = pointer.vars().first().map(|var| crate::model::array_name(&lifter.symbolic.params.list, *var));
        memory.bases.push(base.clone());
        memory.add(&name.unwrap_or_default(), None)
    });
    let access = Access { array, ty: access.ty, align: access.align, address, subscripts: Vec::new(), width: 1 };
    Ok(Some(Regular { access, domain, offset, row }))
}

pub fn split_pointer(lifter: &Lifter, address: &Poly) -> Option<(Term, Poly)> {
    let params = &lifter.symbolic.params;
    let pointer = address.filter(|monomial, _| params.has_pointer(&Poly::product(monomial.clone(), 1)));
    let term = pointer.as_term().filter(|term| params.is_pointer(term))?;
    Some((term.clone(), address - &pointer))
}

/// Gives the elements of a `memcpy` or `memset` the type that the nest otherwise uses for them.
fn retype_copies(lifter: &Lifter, memory: &mut Arrays) {
    let tree = lifter.tree;
    let regular = memory.loads.iter().map(Option::as_ref).chain(memory.stores.iter().map(Some));
    let typed = tree
        .accesses()
        .zip(regular)
        .filter_map(|(access, regular)| Some((regular?.access.array, access.ty)).filter(|_| !access.untyped))
        .collect_vec();
    for ((store, value), target) in tree.stores.iter().zip(&mut memory.stores).filter(|((store, _), _)| store.untyped) {
        let source = match tree.nodes[*value] {
            Node::Load(id) if memory.loads[id].is_some() => memory.loads[id].as_mut(),
            Node::Constant(..) => None,
            _ => continue,
        };
        let arrays = [Some(target.access.array), source.as_ref().map(|source| source.access.array)];
        if let Some((_, ty)) =
            typed.iter().find(|(array, ty)| arrays.contains(&Some(*array)) && ty.bytes() == store.ty.bytes())
        {
            source.into_iter().chain([target]).for_each(|regular| regular.access.ty = *ty);
        }
    }
}

/// LLVM writes `i * n + i` as `i * (n + 1)`. Gives a factor of an offset that is a plainer stride plus a constant.
fn diagonal_stride(lifter: &Lifter, memory: &Arrays, array: ArrayId) -> Option<(Var, Poly)> {
    let (params, strides) = (&lifter.symbolic.params, memory.strides(array));
    let is_named = |var: Var| params.expand(&var.into()) != var.into();
    let offsets = memory.regular().filter(|regular| regular.access.array == array).map(|regular| &regular.offset);
    let products = offsets.flat_map(|offset| offset.filter(|monomial, _| monomial.len() > 1).vars());
    let (factors, of_strides) = (
        products.filter(|var| var.is_invariant()).unique().collect_vec(),
        strides.iter().flat_map(Poly::vars).unique(),
    );
    of_strides.cartesian_product(factors).find_map(|(common, rare)| {
        let difference = (params.expand(&rare.into()) - params.expand(&common.into())).as_constant()?;
        ((is_named(rare), difference) > (is_named(common), 0)).then(|| (rare, Poly::from(common) + difference))
    })
}

/// Of the unrelated run-time strides of a view, the one that is 1 in the usual layout: that of the last axis.
fn unit_stride(lifter: &Lifter, memory: &Arrays, array: ArrayId) -> Option<Var> {
    let vars: Vec<Var> = memory.strides(array).iter().unique().map(Poly::as_var).collect::<Option<_>>()?;
    let field = |var: &Var| match lifter.symbolic.params.get(*var).map(|param| &param.value) {
        Some(ParamValue::Load { address, .. }) => address.constant(),
        Some(ParamValue::Input(id, _)) => lifter.tree.inputs[*id].field,
        _ => 0,
    };
    // The channels of a pixel lie side by side, and so are the last axis themselves.
    let offsets = memory.regular().filter(|regular| regular.access.array == array).map(|regular| &regular.offset);
    let has_channels = !offsets.map(Poly::constant).all_equal();
    vars.iter().copied().max_by_key(|var| (field(var), *var)).filter(|_| vars.len() > 1 && !has_channels)
}

impl Lifter<'_> {
    /// An address that is a pointer plus an index times a size, as those three.
    pub fn element(&self, address: NodeId) -> Option<(NodeId, NodeId, i128)> {
        let nodes = &self.tree.nodes;
        let Node::Apply(Op::Offset, _, parts) = &nodes[address] else { return None };
        match &nodes[parts[1]] {
            Node::Constant(..) => self.element(parts[0]),
            Node::Apply(Op::Binary(crate::model::Binary::Mul), _, factors) => {
                if let Node::Constant(_, size) = nodes[factors[1]] {
                    Some((parts[0], factors[0], size.into()))
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    /// The length of the slice that an access was checked to lie in.
    pub fn checked_length(&self, access: &Memory) -> Option<NodeId> {
        let (tree, (_, index, _)) = (self.tree, self.element(access.address)?);
        let length = |check: &Check| match (&tree.nodes[check.holds], &check.otherwise) {
            (Node::Apply(Op::Compare(relation, Sign::Unsigned), _, sides), Exit::OutOfBounds) => match relation {
                Relation::Less => (sides[0] == index).then_some(sides[1]),
                Relation::Greater => (sides[1] == index).then_some(sides[0]),
                _ => None,
            },
            _ => None,
        };
        // A check does not name its slice. With more slices than lengths, one may be a raw pointer that nothing checks.
        let elements = tree.accesses().filter_map(|other| self.element(other.address));
        let slices = elements.filter(|element| element.1 == index).map(|element| element.0).unique().count();
        let are_all_checked = slices <= tree.checks.iter().filter_map(length).unique().count();
        access.at.checks.iter().rev().find_map(|check| length(&tree.checks[*check])).filter(|_| are_all_checked)
    }

    pub fn is_bounds_checked(&self, access: &Memory) -> bool {
        self.checked_length(access).is_some()
    }
}
