//! Sizes, loop indices and subscripts, each with the bounds that it keeps.

use super::{Form, Generator};
use std::fmt;

pub const SIZES: [&str; 3] = ["n", "m", "p"];

/// A sum of sizes and a constant.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Extent {
    pub sizes: [i32; SIZES.len()],
    pub constant: i32,
}

impl Extent {
    pub fn constant(constant: i32) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn is_constant(self) -> bool {
        self.sizes == Self::default().sizes
    }

    pub fn plus(self, constant: i32) -> Self {
        Self { constant: self.constant + constant, ..self }
    }

    pub fn sum(self, other: Self) -> Self {
        Self { sizes: std::array::from_fn(|at| self.sizes[at] + other.sizes[at]), ..self.plus(other.constant) }
    }

    pub fn within(self, other: Self) -> bool {
        self.constant <= other.constant && std::iter::zip(self.sizes, other.sizes).all(|(mine, its)| mine <= its)
    }

    /// Never negative, so that an array can have it.
    pub fn rounded_up(self) -> Self {
        Self { constant: self.constant.max(0), ..self }
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let terms = std::iter::zip(self.sizes, SIZES).flat_map(|(count, size)| vec![size; count as usize]);
        if self.is_constant() {
            return write!(f, "{}", self.constant);
        }
        f.write_str(&offset(&terms.collect::<Vec<_>>().join(" + "), self.constant))
    }
}

pub fn offset(text: &str, by: i32) -> String {
    match by {
        0 => text.to_owned(),
        1.. => format!("{text} + {by}"),
        _ => format!("{text} - {}", -by),
    }
}

/// In parentheses, unless it is a single term.
pub fn grouped(text: impl ToString) -> String {
    let text = text.to_string();
    if text.contains(' ') { format!("({text})") } else { text }
}

/// An expression of the nest's index type with `least <= text < below`.
#[derive(Clone)]
pub struct Index {
    pub text: String,
    pub least: i32,
    pub below: Extent,
}

impl Index {
    pub fn constant(value: i32) -> Self {
        Self { text: value.to_string(), least: value, below: Extent::constant(value + 1) }
    }

    pub fn shifted(&self, by: i32) -> Self {
        Self { text: offset(&self.text, by), least: self.least + by, below: self.below.plus(by) }
    }
}

impl Generator {
    pub(super) fn size(&mut self) -> Extent {
        let mut extent = Extent::default();
        extent.sizes[self.rng.usize(..self.sizes)] = 1;
        extent
    }

    pub(super) fn as_usize(&self, text: impl ToString) -> String {
        if self.index_type == "usize" { text.to_string() } else { format!("{} as usize", grouped(text)) }
    }

    /// The indices in scope in a random order, which tends to start with the innermost.
    pub(super) fn shuffled_indices(&mut self) -> Vec<Index> {
        let mut indices = self.indices.clone();
        indices.reverse();
        let kept = usize::from(self.chance(0.7)).min(indices.len());
        self.rng.shuffle(&mut indices[kept..]);
        indices
    }

    /// A subscript that follows `index`.
    pub(super) fn subscript(&mut self, index: &Index) -> Index {
        let Index { text: i, least, below } = index.clone();
        let last = below.plus(-1);
        if self.uses(Form::CoupledSubscripts, 0.3) {
            let other = self.shuffled_indices().pop().unwrap_or(Index::constant(1));
            let (j, both) = (&other.text, below.sum(other.below).plus(-1));
            return match self.rng.u8(..4) {
                0 => Index { text: format!("{i} + {j}"), least: least + other.least, below: both },
                1 => Index { text: format!("{i} + ({} - {j})", other.below.plus(-1)), least, below: both },
                2 => Index { text: format!("2 * {i}"), least: 2 * least, below: below.sum(below) },
                _ => Index { text: format!("{last} - {i}"), least: 0, below },
            };
        }
        if self.uses(Form::ClampedSubscripts, 0.4) {
            let (by, index_type) = (self.rng.i32(1..=2), self.index_type);
            let text = match self.rng.u8(..3) {
                0 => format!("({i} + {by}).min({last})"),
                1 => format!("({i}.max({by}) - {by})"),
                _ => format!("(({i} as isize - {by}).clamp(0, {} as isize) as {index_type})", grouped(last)),
            };
            return Index { text, least: 0, below };
        }
        if self.uses(Form::DividedSubscripts, 0.4) {
            let by = self.rng.i32(2..=4);
            let text =
                self.pick(&[format!("{i} / {by}"), format!("{i} % {by}"), format!("({i} + 1) % {}", grouped(below))]);
            return Index { text, least: 0, below };
        }
        if self.uses(Form::Gathers, 0.2) {
            return Index { text: self.index_in_memory(index), least: 0, below };
        }
        if self.chance(0.3) { index.shifted(self.rng.i32(-least.min(2)..=2)) } else { index.clone() }
    }

    /// Loads a value that has the same bounds as `index`.
    pub(super) fn index_in_memory(&mut self, index: &Index) -> String {
        let (name, len) = (self.name("order"), index.below.rounded_up());
        self.parameter(&name, "&[u32]", format!("input.indices({name:?}, {len}, {len})"));
        format!("({name}[{}] as {})", self.as_usize(&index.text), self.index_type)
    }

    /// One subscript within each extent, on different indices where there are enough.
    pub(super) fn subscripts_within(&mut self, extents: &[Extent]) -> Vec<Index> {
        let mut unused = self.shuffled_indices();
        let mut subscripts = vec![Index::constant(0); extents.len()];
        let mut order: Vec<usize> = (0..extents.len()).rev().collect();
        if self.chance(0.3) {
            self.rng.shuffle(&mut order);
        }
        for dimension in order {
            let fits = |index: &Index| index.below.within(extents[dimension]);
            let index = match unused.iter().position(fits) {
                Some(at) => unused.remove(at),
                None => match self.shuffled_indices().into_iter().find(fits) {
                    Some(index) if self.chance(0.5) => index,
                    _ => continue,
                },
            };
            subscripts[dimension] = Some(self.subscript(&index)).filter(fits).unwrap_or(index);
        }
        subscripts
    }
}
