//! Random loop nests. Subscripts stay within their arrays on harmless inputs, so that most calls can take a fast path.

mod arrays;
mod forms;
mod indices;
mod iterators;
mod loops;
mod motifs;
mod statements;
mod values;

pub use forms::Form;

use super::code::Code;
use super::nest::{Nest, Parameter};
use arrays::Array;
use fastrand::Rng;
use indices::{Index, SIZES};
use std::collections::BTreeSet;
use strum::IntoEnumIterator;
use values::Scalar;

/// The name of a primitive type.
type Type = &'static str;

const ELEMENTS: [Type; 12] = ["f64", "f64", "f64", "f64", "f32", "f32", "f32", "i32", "u32", "i64", "i16", "u8"];

struct Generator {
    rng: Rng,
    allowed: BTreeSet<Form>,
    used: BTreeSet<Form>,
    /// The type of most elements.
    element: Type,
    index_type: Type,
    /// How many different sizes there are. With one, every index fits every dimension.
    sizes: usize,
    /// How often a load reads an array that the nest also writes.
    entanglement: f64,
    names: usize,
    parameters: Vec<Parameter>,
    arrays: Vec<Array>,
    /// Arrays that a pending store names, and which no iterator may therefore borrow.
    pinned: Vec<usize>,
    /// What is in scope, outermost first.
    indices: Vec<Index>,
    scalars: Vec<Scalar>,
    labels: Vec<String>,
}

pub fn nest(seed: u64) -> Nest {
    let mut generator = Generator::new(seed);
    let mut body = generator.function_body();
    if generator.uses(Form::Closure, 1.0) {
        body = Code::new("let mut work = || {\n$0};\nwork();\n", [body]).or("$0");
    }
    let inlining = if generator.uses(Form::Inlined, 1.0) { "always" } else { "never" };
    let Generator { mut parameters, arrays, used, .. } = generator;
    parameters.extend(arrays.iter().filter_map(Array::parameter));
    Nest { seed, forms: used, inlining, parameters, body }
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let allowed = Form::iter().filter(|form| rng.f64() < form.frequency()).collect();
        let mut new = Self {
            allowed,
            used: BTreeSet::new(),
            element: ELEMENTS[rng.usize(..ELEMENTS.len())],
            index_type: "usize",
            sizes: rng.usize(1..=SIZES.len()),
            entanglement: [0.0, 0.1, 0.3, 0.6][rng.usize(..4)],
            rng,
            names: 0,
            parameters: Vec::new(),
            arrays: Vec::new(),
            pinned: Vec::new(),
            indices: Vec::new(),
            scalars: Vec::new(),
            labels: Vec::new(),
        };
        if new.uses(Form::SignedIndices, 1.0) {
            new.index_type = new.pick(&["i32", "i32", "isize"]);
        } else if new.uses(Form::NarrowIndices, 1.0) {
            new.index_type = new.pick(&["u32", "u32", "u32", "u16"]);
        }
        for size in SIZES {
            new.index_parameter(size, format!("input.told({size:?}, {size})"));
        }
        new.parameter("factor", "f64", "input.factor()".into());
        new.parameter("flag", "bool", "input.flag()".into());
        new
    }

    fn parameter(&mut self, name: &str, type_name: &str, argument: String) {
        self.parameters.push(Parameter { name: name.into(), type_name: type_name.into(), argument, raw: false });
    }

    fn index_parameter(&mut self, name: &str, argument: String) {
        self.parameter(name, self.index_type, format!("{argument} as _"));
    }

    /// Keeps the sizes honest, because a failed allocation would abort the run.
    fn allocates(&mut self) {
        for (parameter, size) in self.parameters.iter_mut().zip(SIZES) {
            parameter.argument = format!("{size} as _");
        }
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.rng.f64() < probability
    }

    /// Decides whether to use `form` here, and records it if so.
    fn uses(&mut self, form: Form, probability: f64) -> bool {
        let chosen = self.allowed.contains(&form) && self.chance(probability);
        if chosen {
            self.used.insert(form);
        }
        chosen
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Whatever `inner` declares or borrows ends with it.
    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let (indices, scalars, pinned) = (self.indices.len(), self.scalars.len(), self.pinned.len());
        let labels = self.labels.clone();
        let rights: Vec<_> = self.arrays.iter().map(|array| array.rights).collect();
        let result = inner(self);
        self.indices.truncate(indices);
        self.scalars.truncate(scalars);
        self.pinned.truncate(pinned);
        self.labels = labels;
        for (at, array) in self.arrays.iter_mut().enumerate() {
            array.rights = rights.get(at).copied().unwrap_or(array.rights_outside());
        }
        result
    }
}
