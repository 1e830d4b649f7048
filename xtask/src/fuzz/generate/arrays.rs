//! Arrays in each kind of storage, and the text that reads and writes their elements.

use super::indices::{Extent, Index, grouped};
use super::{ELEMENTS, Form, Generator, Type};
use crate::fuzz::code::Code;
use crate::fuzz::nest::Parameter;

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Slice,
    Vec,
    NestedVecs,
    /// The last dimension is an array of this length.
    FixedRows(i32),
    Pixels,
    Grid,
    ForeignGrid,
    Strided,
    Cells,
    CellRows,
    Pointer,
    /// A reference or pointer to one element.
    Element,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Rights {
    None,
    Read,
    Write,
}

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub element: Type,
    pub storage: Storage,
    pub extents: Vec<Extent>,
    /// How the source spells each extent but the first.
    pub widths: Vec<String>,
    /// What the borrow checker allows at this point.
    pub rights: Rights,
    pub writable: bool,
    /// Declared in the body: a temporary, or a part of another array.
    pub local: bool,
}

/// Somewhere to load from and store to.
#[derive(Clone)]
pub struct Place {
    pub element: Type,
    pub load: String,
    /// With `$0` for the value.
    pub store: String,
}

impl Place {
    pub fn assignable(element: Type, text: String) -> Self {
        Self { element, store: format!("{text} = $0;"), load: text }
    }

    pub fn read(&self) -> Code {
        Code::text(&self.load).or(format!("1{}", self.element))
    }

    pub fn write(&self, value: Code) -> Code {
        Code::statement(&self.store, [value])
    }
}

impl Array {
    pub fn local(name: &str, element: Type, storage: Storage, extents: &[Extent], writable: bool) -> Self {
        let rights = if writable { Rights::Write } else { Rights::Read };
        let widths = extents.iter().skip(1).map(grouped).collect();
        Self { name: name.into(), element, storage, extents: extents.to_vec(), widths, rights, writable, local: true }
    }

    /// The rights outside the scope in which it was first needed.
    pub fn rights_outside(&self) -> Rights {
        match self {
            Self { local: true, .. } => Rights::None,
            Self { writable: true, .. } => Rights::Write,
            _ => Rights::Read,
        }
    }

    pub fn is_slice(&self) -> bool {
        matches!(self.storage, Storage::Slice | Storage::Vec)
    }

    pub fn parameter(&self) -> Option<Parameter> {
        let Self { name, element, extents, .. } = self;
        let product =
            |extents: &[Extent]| extents.iter().map(grouped).chain(["1".into()]).collect::<Vec<_>>().join(" * ");
        let (len, shape) = (product(extents), extents.iter().map(Extent::to_string).collect::<Vec<_>>().join(", "));
        let (borrow, frozen) = (if self.writable { "&'a mut " } else { "&" }, !self.writable);
        let (type_name, argument) = match self.storage {
            _ if self.local => return None,
            Storage::Element => unreachable!("an element is always local"),
            Storage::Slice => (format!("{borrow}[{element}]"), format!("slice({name:?}, {len}, {frozen})")),
            Storage::Vec => (format!("{borrow}Vec<{element}>"), format!("vec({name:?}, {len})")),
            Storage::NestedVecs => (format!("{borrow}Vec<Vec<{element}>>"), format!("rows({name:?}, {shape})")),
            Storage::FixedRows(width) => {
                let rows = product(&extents[..extents.len() - 1]);
                let argument = format!("slice({name:?}, {rows} * {width}, {frozen}).as_chunks_mut().0");
                (format!("{borrow}[[{element}; {width}]]"), argument)
            }
            Storage::Pixels => (format!("{borrow}[Pixel<{element}>]"), format!("pixels({name:?}, {len}, {frozen})")),
            Storage::Grid | Storage::ForeignGrid => {
                (format!("{borrow}Grid<{element}>"), format!("grid({name:?}, {shape})"))
            }
            Storage::Strided => (format!("Strided<{element}>"), format!("strided({name:?}, {shape})")),
            Storage::Cells | Storage::Pointer => (format!("&[Cell<{element}>]"), format!("cells({name:?}, {len})")),
            Storage::CellRows => (format!("&[&[Cell<{element}>]]"), format!("cell_rows({name:?}, {shape})")),
        };
        let raw = self.storage == Storage::Pointer;
        Some(Parameter { name: name.clone(), type_name, argument: format!("input.{argument}"), raw })
    }
}

impl Generator {
    pub(super) fn any_element(&mut self) -> Type {
        if self.uses(Form::MixedTypes, 0.5) { self.pick(&ELEMENTS) } else { self.element }
    }

    pub(super) fn add_array(&mut self, array: Array) -> usize {
        self.arrays.push(array);
        self.arrays.len() - 1
    }

    /// A new parameter.
    pub(super) fn array_in(&mut self, storage: Storage, extents: &[Extent], writable: bool) -> usize {
        let name = self.name(if writable { "out" } else { "a" });
        let element = if storage == Storage::ForeignGrid { "f64" } else { self.any_element() };
        let extents: Vec<_> = extents.iter().map(|extent| extent.rounded_up()).collect();
        let mut array = Array { local: false, ..Array::local(&name, element, storage, &extents, writable) };
        for width in &mut array.widths {
            if self.uses(Form::StrideParameters, 0.6) {
                let stride = self.name("stride");
                self.index_parameter(&stride, format!("input.stride({stride:?}, {width})"));
                *width = stride;
            }
        }
        self.add_array(array)
    }

    pub(super) fn array(&mut self, extents: &[Extent], writable: bool) -> usize {
        let last = extents.last().copied().unwrap_or(Extent::constant(1));
        let any_rank = [
            (Form::Cells, Storage::Cells),
            (Form::RawPointers, Storage::Pointer),
            (Form::Pixels, Storage::Pixels),
            (Form::VecReferences, Storage::Vec),
        ];
        let matrices = [
            (Form::NestedVecs, Storage::NestedVecs),
            (Form::IndexTrait, Storage::Grid),
            (Form::ForeignAccessors, Storage::ForeignGrid),
            (Form::StridedViews, Storage::Strided),
            (Form::CellRows, Storage::CellRows),
            (Form::FixedRows, Storage::FixedRows(if last.is_constant() { last.constant.max(1) } else { 75 })),
        ];
        let mut choices = matrices.iter().filter(|_| extents.len() == 2).chain(&any_rank);
        let storage = choices.find(|(form, _)| self.uses(*form, 0.75)).map_or(Storage::Slice, |(_, storage)| *storage);
        self.array_in(storage, extents, writable)
    }

    /// The position of an element in row-major order, in the index type.
    pub(super) fn flattened(&self, array: usize, subscripts: &[Index]) -> String {
        let Some((first, rest)) = subscripts.split_first() else { return "0".into() };
        std::iter::zip(rest, &self.arrays[array].widths).fold(first.text.clone(), |outer, (inner, width)| {
            format!("{} * {width} + {}", grouped(outer), grouped(&inner.text))
        })
    }

    pub(super) fn place(&mut self, array: usize, subscripts: &[Index]) -> Place {
        let channel = self.pick(&["r", "g", "b"]);
        let Array { name, element, storage, .. } = self.arrays[array].clone();
        let flat = self.as_usize(self.flattened(array, subscripts));
        let each: Vec<_> = subscripts.iter().map(|subscript| self.as_usize(&subscript.text)).collect();
        let (listed, chained) = (each.join(", "), each.join("]["));
        let cell = |cell: String| Place { element, load: format!("{cell}.get()"), store: format!("{cell}.set($0);") };
        let text = match storage {
            Storage::Slice | Storage::Vec => format!("{name}[{flat}]"),
            Storage::NestedVecs | Storage::FixedRows(_) => format!("{name}[{chained}]"),
            Storage::Pixels => format!("{name}[{flat}].{channel}"),
            Storage::Grid => format!("{name}[({listed})]"),
            Storage::Strided => format!("{name}[[{listed}]]"),
            Storage::Pointer => format!("(*{name}.add({flat}))"),
            Storage::Element => format!("(*{name})"),
            Storage::Cells => return cell(format!("{name}[{flat}]")),
            Storage::CellRows => return cell(format!("{name}[{chained}]")),
            Storage::ForeignGrid => {
                return Place {
                    element,
                    load: format!("{name}.get({listed})"),
                    store: format!("{name}.set({listed}, $0);"),
                };
            }
        };
        Place::assignable(element, text)
    }

    pub(super) fn arrays_where(&self, wanted: impl Fn(&Array) -> bool) -> Vec<usize> {
        (0..self.arrays.len()).filter(|&at| self.arrays[at].rights > Rights::None && wanted(&self.arrays[at])).collect()
    }

    /// An element of an array that is or is not written: of a part that a loop has bound, of a known array or of a new one.
    fn element_of(&mut self, writable: bool, rights: Rights, reuse: f64) -> (usize, Place) {
        let suits = |array: &Array| array.writable == writable && array.rights >= rights;
        let (parts, known) = (self.arrays_where(|array| array.local && suits(array)), self.arrays_where(suits));
        let candidates = if !parts.is_empty() && self.chance(0.7) {
            parts
        } else if self.chance(reuse) {
            known
        } else {
            Vec::new()
        };
        if let Some(array) = self.rng.choice(candidates) {
            let subscripts = self.subscripts_within(&self.arrays[array].extents.clone());
            return (array, self.place(array, &subscripts));
        }
        let mut indices = self.shuffled_indices();
        indices.truncate(if writable { self.pick(&[1, 2, 2, 2, 3, 3, 3, 4]) } else { self.pick(&[1, 2, 2, 2, 2, 3]) });
        indices.reverse();
        if self.chance(0.4) {
            self.rng.shuffle(&mut indices);
        }
        let subscripts: Vec<_> = indices.iter().map(|index| self.subscript(index)).collect();
        let margin = self.pick(&[0, 0, 2]);
        let extents: Vec<_> = subscripts.iter().map(|subscript| subscript.below.plus(margin)).collect();
        let array = self.array(&extents, writable);
        (array, self.place(array, &subscripts))
    }

    pub(super) fn source(&mut self) -> Place {
        if self.chance(self.entanglement) {
            return self.element_of(true, Rights::Read, 1.0).1;
        }
        self.element_of(false, Rights::Read, 0.3).1
    }

    /// The place stays writable for the rest of the scope.
    pub(super) fn target(&mut self) -> Place {
        let (array, place) = self.element_of(true, Rights::Write, self.entanglement + 0.1);
        self.pinned.push(array);
        place
    }
}
