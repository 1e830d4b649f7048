//! Expressions and conditions.

use super::arrays::{Place, Storage};
use super::indices::{Extent, Index, grouped};
use super::iterators::Iteration;
use super::loops::grouped_items;
use super::{Form, Generator, Type};
use crate::fuzz::code::Code;

#[derive(Clone)]
pub struct Scalar {
    pub name: String,
    pub element: Type,
}

impl Scalar {
    pub fn place(&self) -> Place {
        Place::assignable(self.element, self.name.clone())
    }
}

pub fn is_float(element: Type) -> bool {
    element.starts_with('f')
}

pub fn converted(place: &Place, element: Type) -> Code {
    if place.element == element {
        return place.read();
    }
    Code::new(format!("($0 as {element})"), [place.read()]).or(format!("1{element}"))
}

fn binary(template: &str, left: Code, right: Code) -> Code {
    Code::new(template, [left, right]).or("$0").or("$1")
}

impl Generator {
    pub(super) fn literal(&mut self, element: Type) -> String {
        let number = if is_float(element) {
            self.pick(&["0.25", "0.3", "0.5", "1.5"])
        } else {
            self.pick(&["1", "2", "3", "7"])
        };
        format!("{number}{element}")
    }

    fn leaf(&mut self, element: Type) -> Code {
        if self.uses(Form::TableLookups, 0.3) {
            let (table, key) = (self.array_in(Storage::Slice, &[Extent::constant(256)], false), self.source());
            let key = Index { text: format!("({} as u8 as {})", key.load, self.index_type), ..Index::constant(255) };
            return converted(&self.place(table, &[key]), element);
        }
        let place = match (self.rng.u8(..20), self.rng.choice(&self.scalars), self.rng.choice(&self.indices)) {
            (0, ..) => Place::assignable(element, self.literal(element)),
            (1, ..) => Place::assignable("f64", "factor".into()),
            (2, _, Some(index)) => Place::assignable(self.index_type, index.text.clone()),
            (3..=6, Some(scalar), _) => scalar.place(),
            _ => self.source(),
        };
        converted(&place, element)
    }

    pub(super) fn sum(&mut self, element: Type, left: Code, right: Code) -> Code {
        let template = if is_float(element) {
            self.pick(&["($0 + $1)", "($0 + $1)", "($0 - $1)"])
        } else if self.uses(Form::FallibleArithmetic, 0.5) {
            self.pick(&["($0 + $1)", "$0.checked_add($1).expect(\"the sum fits\")", "($0 / $1)"])
        } else {
            self.pick(&["$0.wrapping_add($1)", "$0.wrapping_add($1)", "$0.wrapping_sub($1)", "($0 ^ $1)"])
        };
        binary(template, left, right)
    }

    pub(super) fn product(&mut self, element: Type, left: Code, right: Code) -> Code {
        binary(if is_float(element) { "($0 * $1)" } else { "$0.wrapping_mul($1)" }, left, right)
    }

    /// Keeps a recurrence finite, and makes its order matter for integers too.
    pub(super) fn damped(&mut self, element: Type, value: Code) -> Code {
        let template = if is_float(element) { self.pick(&["($0 * 0.2)", "($0 / 5.0)"]) } else { "$0.wrapping_mul(3)" };
        Code::new(template, [value]).or("$0")
    }

    pub(super) fn value(&mut self, element: Type, depth: u32) -> Code {
        if depth == 0 || self.chance(0.15) {
            return self.leaf(element);
        }
        let (left, right) = (self.value(element, depth - 1), self.value(element, depth - 1));
        if self.uses(Form::PureCalls, 0.5) {
            // Rust leaves the sign open when `min` or `max` meets two zeros. Adding zero settles it.
            let floats = [
                "($0.max($1) + 0.0)",
                "($0.min($1) + 0.0)",
                "($0.abs().sqrt() * $1)",
                "($0 - $1).powi(2)",
                "$0.mul_add(0.3, $1)",
                "($0 / ($1.abs() + 1.0))",
                "($0 + $1).sin()",
                "($0.floor() + $1)",
            ];
            let integers = ["$0.max($1)", "$0.min($1)", "$0.saturating_add($1)", "(($0 >> 2) | $1)", "(($0 / 3) & $1)"];
            return binary(self.pick(if is_float(element) { &floats } else { &integers }), left, right);
        }
        if let Some(condition) = self.condition(0.15) {
            return Code::new("(if $2 { $0 } else { $1 })", [left, right, condition]).or("$0").or("$1");
        }
        if self.chance(0.6) { self.product(element, left, right) } else { self.sum(element, left, right) }
    }

    pub(super) fn comparison(&mut self) -> Code {
        let element = self.any_element();
        let (left, right) = (self.leaf(element), self.leaf(element));
        Code::new(format!("$0 {} $1", self.pick(&["<", ">", "<=", ">=", "!="])), [left, right]).or("true")
    }

    pub(super) fn condition(&mut self, probability: f64) -> Option<Code> {
        let indices = self.shuffled_indices();
        if !indices.is_empty() && self.uses(Form::IndexConditions, probability) {
            let (first, other) = (&indices[0], &indices[indices.len() - 1]);
            let (i, j, relation) = (&first.text, &other.text, self.pick(&["<", "<=", "==", "!=", ">"]));
            let text = match self.rng.u8(..6) {
                0..=2 if i != j => format!("{i} {relation} {j}"),
                0 | 3 => format!("{i} {relation} {}", self.pick(&[0, 1, 5, 17])),
                1 | 4 => format!("{i} > 0 && {j} + 1 < {}", grouped(other.below)),
                2 => format!("{i} % 3 {relation} 1"),
                _ => format!("({i} + {j}) % 2 == 0 || {j} == 3"),
            };
            return Some(Code::text(text).or("true"));
        }
        if self.uses(Form::InvariantFlags, probability) {
            return Some(Code::text("flag").or("true"));
        }
        self.uses(Form::DataConditions, probability).then(|| self.comparison())
    }

    /// A reduction as one expression.
    pub(super) fn fold(&mut self, element: Type) -> Code {
        let range = self.range();
        self.scoped(|this| {
            let index = this.index_over(&range);
            let Iteration { items, pattern, prelude } = this.iteration(&index, &range, false);
            let (items, term) = (grouped_items(&items), this.value(element, 1));
            let code = if this.chance(0.5) {
                Code::new(format!("{items}.map(|{pattern}| {{\n{prelude}$0\n}}).sum::<{element}>()"), [term])
            } else {
                let step = this.sum(element, Code::text("total"), term);
                Code::new(format!("{items}.fold(0{element}, |total, {pattern}| {{\n{prelude}$0\n}})"), [step])
            };
            code.or(format!("1{element}"))
        })
    }
}
