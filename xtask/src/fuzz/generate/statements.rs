//! Stores, scalars, branches and exits.

use super::arrays::{Place, Storage};
use super::indices::Index;
use super::values::{Scalar, converted};
use super::{Form, Generator, Type};
use crate::fuzz::code::Code;

impl Generator {
    /// Declares a scalar for the rest of the scope.
    pub(super) fn scalar(&mut self, element: Type, initial: Code) -> (Place, Code) {
        let scalar = Scalar { name: self.name("s"), element };
        let declaration = Code::statement(format!("let mut {}: {element} = $0;", scalar.name), [initial]);
        self.scalars.push(scalar.clone());
        (scalar.place(), declaration)
    }

    pub(super) fn accumulate(&mut self, place: &Place, term: Code) -> Code {
        let sum = self.sum(place.element, place.read(), term);
        let store = place.write(sum);
        self.perhaps_conditional(store)
    }

    pub(super) fn perhaps_conditional(&mut self, statement: Code) -> Code {
        match self.condition(0.3) {
            Some(condition) => Code::statement("if $1 {\n$0}", [statement, condition]).or("$0"),
            None => statement,
        }
    }

    /// A store that has the scope to itself, so that its array can be borrowed again afterwards.
    pub(super) fn store(&mut self) -> Code {
        self.scoped(|this| {
            let (place, depth) = (this.target(), this.rng.u32(1..=2));
            let value = this.value(place.element, depth);
            match this.rng.u8(..4) {
                0 | 1 => this.accumulate(&place, value),
                2 => {
                    let old = this.damped(place.element, place.read());
                    place.write(this.sum(place.element, old, value))
                }
                _ => this.perhaps_conditional(place.write(value)),
            }
        })
    }

    pub(super) fn statement(&mut self) -> Code {
        if let Some(scalar) = self.rng.choice(self.scalars.clone()).filter(|_| self.chance(0.4)) {
            return self.scalar_update(&scalar);
        }
        if self.uses(Form::BulkStatements, 0.4) {
            return self.bulk_statement();
        }
        if let Some(condition) = self.condition(0.2) {
            let parts = [self.store(), self.store(), condition];
            return Code::statement("if $2 {\n$0} else {\n$1}", parts).or("$0").or("$1");
        }
        self.store()
    }

    /// An accumulation, a recurrence, or a delay line of two scalars.
    fn scalar_update(&mut self, scalar: &Scalar) -> Code {
        let (place, other) = (scalar.place(), self.pick(&self.scalars.clone()).place());
        let value = self.value(scalar.element, 1);
        match self.rng.u8(..3) {
            0 => self.accumulate(&place, value),
            1 if other.load != place.load => {
                let template = format!("({}, {}) = ($0, $1);", place.load, other.load);
                Code::statement(template, [self.damped(scalar.element, value), converted(&place, other.element)])
            }
            _ => {
                let old = self.damped(scalar.element, place.read());
                place.write(self.sum(scalar.element, old, value))
            }
        }
    }

    /// `memset`, `memcpy` or `memmove` on one row.
    fn bulk_statement(&mut self) -> Code {
        let (row, across) = (self.shuffled_indices().pop().unwrap_or(Index::constant(0)), self.size());
        let [to, from] = [true, false].map(|writable| self.array_in(Storage::Slice, &[row.below, across], writable));
        self.arrays[from].element = self.arrays[to].element;
        let [start, source] =
            [to, from].map(|array| self.as_usize(self.flattened(array, &[row.clone(), Index::constant(0)])));
        let (len, element) = (self.as_usize(across), self.arrays[to].element);
        let (to, from) = (self.arrays[to].name.clone(), self.arrays[from].name.clone());
        let text = self.pick(&[
            format!("{to}[{start}..][..{len}].fill(0{element});"),
            format!("{to}[{start}..][..{len}].copy_from_slice(&{from}[{source}..][..{len}]);"),
            format!("{to}.copy_within(..{len}, {start});"),
        ]);
        Code::statement(text, [])
    }

    /// Usually nothing; otherwise an exit that depends on data, or a call whose order counts.
    pub(super) fn interruption(&mut self) -> Code {
        if self.uses(Form::SideEffects, 0.3) {
            return Code::statement("observe($0);", [self.value(self.element, 0)]);
        }
        if !self.uses(Form::DataExits, 0.4) {
            return Code::text("");
        }
        let mut exits = vec!["return".to_owned(), "panic!(\"bad data\")".to_owned()];
        exits.extend(self.labels.iter().map(|label| format!("break {label}")));
        // Only extreme inputs hold zeros.
        let source = self.source();
        let rare = Code::new(format!("$0 == 0{}", source.element), [source.read()]);
        let condition = if self.chance(0.8) { rare } else { self.comparison() };
        Code::statement(format!("if $0 {{\n{};\n}}", self.pick(&exits)), [condition])
    }
}
