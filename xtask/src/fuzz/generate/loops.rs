//! The ranges of loops, and their spellings.

use super::arrays::{Array, Storage};
use super::indices::{Extent, Index, grouped, offset};
use super::iterators::Iteration;
use super::{Form, Generator};
use crate::fuzz::code::Code;

#[derive(Clone)]
pub struct Range {
    pub start: String,
    pub end: String,
    /// `end - 1`, where that is no underflow on harmless inputs.
    pub last: Option<String>,
    pub least: i32,
    pub below: Extent,
}

impl Range {
    pub fn between(least: i32, below: Extent) -> Self {
        Self { start: least.to_string(), end: below.to_string(), last: Some(below.plus(-1).to_string()), least, below }
    }
}

impl Generator {
    pub(super) fn range(&mut self) -> Range {
        if self.uses(Form::ConstantTrips, 0.3) {
            let trips = self.pick(&[2, 3, 3, 4, 5, 8, 16]);
            return Range::between(0, Extent::constant(trips));
        }
        if let Some(outer) = self.shuffled_indices().first() {
            let (i, all) = (&outer.text, Range::between(0, outer.below));
            if self.uses(Form::Triangular, 0.5) {
                return match self.rng.u8(..4) {
                    0 => Range { end: i.clone(), last: None, ..all },
                    1 => Range { end: offset(i, 1), last: Some(i.clone()), ..all },
                    2 => Range { start: i.clone(), least: outer.least, ..all },
                    _ => Range { start: offset(i, 1), least: outer.least + 1, ..all },
                };
            }
            if self.uses(Form::Band, 0.5) {
                let width = self.pick(&[1, 2, 9]);
                let end = format!("({i} + {width}).min({})", outer.below);
                return Range { start: format!("{i}.max({width}) - {width}"), end, last: None, ..all };
            }
            if self.uses(Form::BoundInMemory, 0.5) {
                return Range { end: self.index_in_memory(outer), last: None, ..all };
            }
        }
        let (least, margin) = self.pick(&[(0, 0), (0, 0), (0, 0), (0, 0), (1, 0), (1, -1), (0, -1), (2, 0)]);
        Range::between(least, self.size().plus(margin))
    }

    pub(super) fn any_loop(&mut self, body: impl FnOnce(&mut Self) -> Code) -> Code {
        let range = self.range();
        self.loop_over(&range, body)
    }

    pub(super) fn loops_over(&mut self, ranges: &[Range], body: &mut dyn FnMut(&mut Self) -> Code) -> Code {
        match ranges {
            [] => body(self),
            [outer, inner @ ..] => self.loop_over(outer, |this| this.loops_over(inner, body)),
        }
    }

    pub(super) fn loops(&mut self, depth: usize, body: &mut dyn FnMut(&mut Self) -> Code) -> Code {
        match depth {
            0 => body(self),
            2.. if self.uses(Form::FlatIndex, 0.7) => self.flat_loop(|this| this.loops(depth - 2, body)),
            _ => self.any_loop(|this| this.loops(depth - 1, body)),
        }
    }

    /// Two loops written as one, whose last row may be short.
    fn flat_loop(&mut self, body: impl FnOnce(&mut Self) -> Code) -> Code {
        self.scoped(|this| {
            let (at, extents) = (this.name("at"), [this.size(), this.size()]);
            let [row, column] = extents.map(|extent| this.index_over(&Range::between(0, extent)));
            let [height, width] = extents.map(grouped);
            let (mut end, mut index) = (format!("{height} * {width}"), at.clone());
            if this.chance(0.5) {
                (end, index) = (this.as_usize(end), format!("({at} as {})", this.index_type));
            }
            let short = this.pick(&["", "", "", "", " / 3 * 2"]);
            this.labels.clear();
            let indices = format!("let ({row}, {column}) = ({index} / {width}, {index} % {width});");
            Code::statement(format!("for {at} in 0..{end}{short} {{\n{indices}\n$0}}"), [body(this)])
        })
    }

    /// Brings a new index into scope.
    pub(super) fn index_over(&mut self, range: &Range) -> String {
        let name = self.name("i");
        self.indices.push(Index { text: name.clone(), least: range.least, below: range.below });
        name
    }

    pub(super) fn loop_over(&mut self, range: &Range, body: impl FnOnce(&mut Self) -> Code) -> Code {
        self.scoped(|this| {
            let i = this.index_over(range);
            let (label, Range { start, end, .. }) = (this.name("'l"), range);
            let declared = format!("let mut {i}: {} =", this.index_type);
            let (open, close) = if this.uses(Form::While, 0.5) {
                this.labels.push(label.clone());
                if this.uses(Form::Reversed, 0.4) {
                    (format!("{declared} {end};\n{label}: while {i} > {start} {{\n{i} -= 1;\n"), "}".into())
                } else {
                    (format!("{declared} {start};\n{label}: while {i} < {end} {{\n"), format!("{i} += 1;\n}}"))
                }
            } else {
                let Iteration { items, pattern, prelude } = this.iteration(&i, range, true);
                if this.uses(Form::ForEach, 0.5) {
                    this.labels.clear();
                    (format!("{}.for_each(|{pattern}| {{\n{prelude}", grouped_items(&items)), "});".into())
                } else if this.uses(Form::DependencyLoop, 0.5) {
                    this.labels.clear();
                    (format!("each({items}, |{pattern}| {{\n{prelude}"), "});".into())
                } else {
                    this.labels.push(label.clone());
                    (format!("{label}: for {pattern} in {items} {{\n{prelude}"), "}".into())
                }
            };
            let (before, after) = this.stepped_by_hand(range);
            let body = body(this);
            // A label is noise unless something names it.
            let open = if body.render().contains(&label) { open } else { open.replace(&format!("{label}: "), "") };
            Code::statement(format!("{before}{open}$0{after}{close}"), [body])
                .or(format!("{declared} {start};\n$0"))
                .or(format!("for {i} in {}..{end} {{\n$0}}\n", this.typed_start(range)))
        })
    }

    /// Makes the index's type known even when both bounds are literals.
    pub(super) fn typed_start(&self, range: &Range) -> String {
        let literal = |text: &str| text.parse::<u32>().is_ok();
        let suffix = if literal(&range.start) && literal(&range.end) { self.index_type } else { "" };
        format!("{}{suffix}", range.start)
    }

    /// A counter or pointer that follows the loop: its declaration, and its step.
    fn stepped_by_hand(&mut self, range: &Range) -> (String, String) {
        if self.uses(Form::Counter, 0.5) {
            let counter = self.index_over(range);
            return (
                format!("let mut {counter}: {} = {};\n", self.index_type, range.start),
                format!("{counter} += 1;\n"),
            );
        }
        if self.uses(Form::WalkingPointer, 0.5) {
            let (cursor, writable, across) = (self.name("cursor"), self.chance(0.4), self.size());
            let array = self.array_in(Storage::Pointer, &[range.below, across], writable);
            let Array { name, element, widths, .. } = self.arrays[array].clone();
            let outer = self.indices.iter().rev().skip(1).find(|index| index.below.within(across));
            let column = self.as_usize(outer.map_or("0", |index| &index.text));
            let step = self.as_usize(&widths[0]);
            self.add_array(Array::local(&cursor, element, Storage::Element, &[], writable));
            let declaration = format!("let mut {cursor} = {name}.wrapping_add({column});\n");
            return (declaration, format!("{cursor} = {cursor}.wrapping_add({step});\n"));
        }
        Default::default()
    }
}

/// Ready for a method call.
pub fn grouped_items(items: &str) -> String {
    if items.contains("..") { format!("({items})") } else { grouped(items) }
}
