//! Iterators over a range, alone or zipped with the rows, columns, windows and elements of arrays.

use super::arrays::{Array, Rights, Storage};
use super::indices::{Extent, grouped};
use super::loops::{Range, grouped_items};
use super::{Form, Generator};

pub struct Iteration {
    pub items: String,
    pub pattern: String,
    /// Lines that start the body.
    pub prelude: String,
}

impl Generator {
    /// Binds `index`, which must be the innermost, and brings whatever else the items hold into scope.
    pub(super) fn iteration(&mut self, index: &str, range: &Range, may_write: bool) -> Iteration {
        let (start, end) = (self.typed_start(range), &range.end);
        let mut iteration =
            Iteration { items: format!("{start}..{end}"), pattern: index.into(), prelude: String::new() };
        let mut reversible = true;
        if self.uses(Form::SliceIterators, 0.6) {
            let writable = may_write && self.chance(0.5);
            let (mut items, mut pattern) = self.parts(range, writable);
            if self.chance(0.5) {
                // The first item is not in scope yet.
                self.pinned.push(self.arrays.len() - 1);
                let (other_items, other_pattern) = self.parts(range, false);
                self.pinned.pop();
                (items, pattern) = (format!("{items}.zip({other_items})"), format!("({pattern}, {other_pattern})"));
            }
            items += ".enumerate()";
            if *end != range.below.rounded_up().to_string() || self.chance(0.3) {
                items += &format!(".take({})", self.as_usize(end));
            }
            if range.start != "0" {
                items += &format!(".skip({})", self.as_usize(&range.start));
            }
            if self.index_type != "usize" {
                iteration.prelude = format!("let {index} = {index} as {};\n", self.index_type);
            }
            (iteration.items, iteration.pattern) = (items, format!("({index}, {pattern})"));
        } else if let Some(last) = range.last.as_ref().filter(|_| self.uses(Form::Inclusive, 0.6)) {
            iteration.items = format!("{start}..={last}");
        }
        if self.uses(Form::StepBy, 0.4) {
            iteration.items = format!("{}.step_by({})", grouped_items(&iteration.items), self.pick(&[2, 2, 3, 4]));
            // Reversing a stepped range needs its exact length, which not every range type offers.
            reversible = self.index_type == "usize" && !iteration.items.contains("..=");
        }
        if reversible && self.uses(Form::Reversed, 0.4) {
            iteration.items = format!("{}.rev()", grouped_items(&iteration.items));
        }
        if self.uses(Form::SubSlices, 0.5) {
            iteration.prelude += &self.row_binding(may_write);
        }
        iteration
    }

    /// A slice or a `Vec` of rows that may be borrowed, known or new.
    fn borrow(&mut self, extents: &[Extent], writable: bool) -> Array {
        let needed = if writable { Rights::Write } else { Rights::Read };
        let extents: Vec<_> = extents.iter().map(|extent| extent.rounded_up()).collect();
        let mut known = self.arrays_where(|array| {
            (array.is_slice() || array.storage == Storage::NestedVecs)
                && array.rights >= needed
                && array.extents == extents
        });
        known.retain(|array| !self.pinned.contains(array));
        let array = match self.rng.choice(known) {
            Some(array) if self.chance(0.6) => array,
            _ if extents.len() == 2 && self.uses(Form::NestedVecs, 0.7) => {
                self.array_in(Storage::NestedVecs, &extents, writable)
            }
            _ => self.array_in(Storage::Slice, &extents, writable),
        };
        self.arrays[array].rights = if writable { Rights::None } else { Rights::Read };
        self.arrays[array].clone()
    }

    fn bind(&mut self, whole: &Array, extents: &[Extent], writable: bool) -> String {
        let (prefix, storage) = if extents.is_empty() { ("x", Storage::Element) } else { ("row", Storage::Slice) };
        let name = self.name(prefix);
        self.add_array(Array::local(&name, whole.element, storage, extents, writable));
        name
    }

    fn row(&mut self, array: &Array, row: &str) -> String {
        let name = &array.name;
        if array.storage == Storage::NestedVecs {
            return format!("{name}[{}]", self.as_usize(row));
        }
        let width = &array.widths[0];
        let (start, end) = (self.as_usize(format!("{row} * {width}")), self.as_usize(format!("({row} + 1) * {width}")));
        let len = self.as_usize(array.extents[1]);
        self.pick(&[format!("{name}[{start}..{end}]"), format!("{name}[{start}..][..{len}]")])
    }

    /// `let row = &a[i * m..(i + 1) * m];`
    fn row_binding(&mut self, may_write: bool) -> String {
        let (index, across, writable) =
            (self.indices[self.indices.len() - 1].clone(), self.size(), may_write && self.chance(0.4));
        let array = self.borrow(&[index.below, across], writable);
        let row = self.row(&array, &index.text);
        format!("let {} = &{}{row};\n", self.bind(&array, &[across], writable), if writable { "mut " } else { "" })
    }

    /// An iterator with one item for each index of `range`, and the item's name.
    fn parts(&mut self, range: &Range, writable: bool) -> (String, String) {
        let (along, suffix) = (range.below.rounded_up(), if writable { "_mut" } else { "" });
        if !writable && self.uses(Form::Windows, 0.7) {
            let width = if self.chance(0.5) { Extent::constant(3) } else { self.size() };
            let array = self.borrow(&[along.sum(width)], false);
            let items = format!("{}[1..].windows({})", array.name, self.as_usize(width));
            return (items, self.bind(&array, &[width], false));
        }
        let outer = self.indices.iter().rev().skip(1).find(|_| self.rng.bool()).cloned();
        let (array, items, extents) = match (self.rng.u8(..5), outer) {
            (0 | 1, Some(outer)) => {
                let array = self.borrow(&[outer.below, along], writable);
                let items = format!("{}.iter{suffix}()", self.row(&array, &outer.text));
                (array, items, vec![])
            }
            (2, Some(outer)) => {
                let array = self.borrow(&[along, outer.below], writable);
                let (column, width, borrow) =
                    (self.as_usize(&outer.text), self.as_usize(&array.widths[0]), suffix.replace("_mut", "mut "));
                let items = match array.storage {
                    Storage::NestedVecs => format!("{}.iter{suffix}().map(|row| &{borrow}row[{column}])", array.name),
                    _ => format!("{}.iter{suffix}().skip({column}).step_by({width})", array.name),
                };
                (array, items, vec![])
            }
            (0, None) | (3, _) => {
                let array = self.borrow(&[along], writable);
                let items = format!("{}.iter{suffix}()", array.name);
                (array, items, vec![])
            }
            _ => {
                let across = self.size();
                let array = self.borrow(&[along, across], writable);
                let (method, width) = (self.pick(&["chunks", "chunks_exact"]), self.as_usize(&array.widths[0]));
                let items = match array.storage {
                    Storage::NestedVecs => format!("{}.iter{suffix}()", array.name),
                    _ => format!("{}.{method}{suffix}({})", array.name, grouped(width)),
                };
                (array, items, vec![across])
            }
        };
        (items, self.bind(&array, &extents, writable))
    }
}
