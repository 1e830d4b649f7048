//! Finds the scalars that a nest keeps in memory: a `Vec`'s length, the pointers of two swapped buffers, a local whose
//! address a panic message takes. They are read like registers, so that their recurrences can be solved.

use super::Region;
use super::region::is_bulk;
use crate::llvm::{Opcode, Unit, Value};
use crate::model::{Origin, Type};

#[derive(Clone, Copy, PartialEq)]
pub struct Cell {
    pub root: Value,
    pub offset: i128,
    pub ty: Type,
    pub align: u32,
    /// Whether it lives only within an iteration.
    pub private: bool,
}

/// The object that a pointer is computed from, and its offset in it when that is constant.
pub fn locate(unit: Unit, pointer: Value) -> (Value, Option<i128>) {
    match pointer.is(Opcode::LLVMGetElementPtr).then(|| pointer.address_parts(unit)).flatten() {
        Some((base, constant, scaled)) => {
            let (root, offset) = locate(unit, base);
            (root, offset.filter(|_| scaled.is_empty()).map(|offset| offset + constant))
        }
        None => (pointer, Some(0)),
    }
}

pub fn is_always_valid(unit: Unit, pointer: Value, ty: Type) -> bool {
    let (root, offset) = locate(unit, pointer);
    let bytes =
        if root.is_argument() { root.attribute("dereferenceable").map(i128::from) } else { root.allocated_bytes(unit) };
    offset.zip(bytes).is_some_and(|(offset, bytes)| 0 <= offset && offset + ty.bytes() <= bytes)
}

pub fn origin(value: Value) -> Origin {
    match value.is_argument() {
        true if value.has("noalias") => Origin::Unique,
        true if value.has("nonnull") || value.has("dereferenceable") => Origin::Reference,
        false if value.is(Opcode::LLVMAlloca) || value.is_constant_variable() => Origin::Unique,
        _ => Origin::Unknown,
    }
}

#[derive(Clone, Copy)]
struct Touch {
    root: Value,
    /// `None` when it could be anywhere in the object.
    part: Option<(i128, Type)>,
    align: u32,
    writes: bool,
}

fn touches(unit: Unit, instruction: Value) -> Vec<Touch> {
    let scalar = |pointer: Value, value: Value, writes| {
        let ((root, offset), ty) = (locate(unit, pointer), value.ty().scalar().expect("a modelled access"));
        let part = offset.filter(|_| is_always_valid(unit, pointer, ty)).map(|offset| (offset, ty));
        vec![Touch { root, part, align: instruction.alignment(), writes }]
    };
    match instruction.opcode() {
        Some(Opcode::LLVMLoad) => scalar(instruction.operand(0), instruction, false),
        Some(Opcode::LLVMStore) => scalar(instruction.operand(1), instruction.operand(0), true),
        _ if is_bulk(instruction) => {
            let anywhere =
                |at| Touch { root: locate(unit, instruction.operand(at)).0, part: None, align: 1, writes: at == 0 };
            vec![anywhere(0), anywhere(1)]
        }
        _ => Vec::new(),
    }
}

pub fn find(region: &Region) -> Vec<Cell> {
    let touches: Vec<Touch> = region.instructions().flat_map(|instruction| touches(region.unit, instruction)).collect();
    let mut cells: Vec<Cell> = Vec::new();
    for store in
        touches.iter().filter(|touch| touch.writes && origin(touch.root) == Origin::Unique && !touch.root.is_variable())
    {
        let (Touch { root, align, .. }, Some((offset, ty))) = (*store, store.part) else { continue };
        let overlaps = |(start, other): (i128, Type)| start < offset + ty.bytes() && offset < start + other.bytes();
        let sharing = || touches.iter().filter(|touch| touch.root == root && touch.part.is_none_or(overlaps));
        let whole = sharing()
            .all(|touch| touch.part.is_some_and(|(start, other)| start == offset && other.bytes() == ty.bytes()));
        if whole && !cells.iter().any(|cell| (cell.root, cell.offset) == (root, offset)) {
            // `mem::swap` moves pointers and floats as integers.
            let ty = sharing().filter_map(|touch| touch.part).map(|(_, ty)| ty).max().unwrap_or(ty);
            cells.push(Cell { root, offset, ty, align, private: is_private(region, root) });
        }
    }
    cells
}

fn is_private(region: &Region, root: Value) -> bool {
    fn seen_outside(region: &Region, pointer: Value) -> bool {
        pointer.users().into_iter().any(|user| match user.is(Opcode::LLVMGetElementPtr) {
            true => seen_outside(region, user),
            false => {
                let block = user.block().and_then(|block| region.flow.number(block));
                !region.holds(user) && block.is_some_and(|block| !region.flow.doomed[block])
            }
        })
    }
    let born_inside = |user: &Value| user.calls_intrinsic("lifetime.start") && region.holds(*user);
    root.is(Opcode::LLVMAlloca) && root.users().iter().any(born_inside) && !seen_outside(region, root)
}
