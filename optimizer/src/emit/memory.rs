//! Loads and stores of scalars and vectors, in the cheapest form that the stride and the mask allow.

use super::Emitter;
use crate::algebra::{Poly, Var};
use crate::llvm::Value;
use crate::lower::{Memory, Object};
use crate::model::Type;
use crate::target::NEAR;
use itertools::Itertools;

/// The variable that numbers a vector's lanes from 0, and how many there are.
pub type Across = Option<(Var, u32)>;

enum Spacing {
    Uniform,
    /// So many elements apart, within one stretch of memory.
    Near(i128),
    Scattered,
}

fn spacing(memory: &Memory, across: Across) -> Spacing {
    let Some((lane, _)) = across.filter(|(lane, _)| memory.address.has(*lane)) else { return Spacing::Uniform };
    let bytes =
        memory.address.stride(lane).and_then(|stride| stride.as_constant()).filter(|_| memory.ty.is_whole_bytes());
    let elements = bytes.filter(|bytes| bytes % memory.ty.bytes() == 0).map(|bytes| bytes / memory.ty.bytes());
    elements.filter(|elements| elements.abs() <= NEAR).map_or(Spacing::Scattered, Spacing::Near)
}

/// The stretch of memory that near lanes lie in.
struct Stretch {
    start: Value,
    length: u32,
    /// Where each lane is in it.
    places: Vec<u32>,
}

impl Emitter<'_> {
    pub fn describe_objects(&mut self, buffers: usize) {
        let objects = (0..self.frame.arrays.len())
            .map(Object::Array)
            .chain((0..buffers).map(Object::Buffer))
            .chain([Object::Unwritten])
            .collect_vec();
        let (builder, name) = (&self.builder, self.builder.block().function().name());
        let domain = builder.metadata(Some(&name), &[]);
        let scopes =
            objects.iter().map(|object| builder.metadata(Some(&format!("{object:?}")), &[domain])).collect_vec();
        let others = |own: Value| scopes.iter().copied().filter(|scope| *scope != own).collect_vec();
        self.scopes = objects
            .into_iter()
            .zip(scopes.iter().map(|own| (builder.metadata(None, &[*own]), builder.metadata(None, &others(*own)))))
            .collect();
    }

    fn tagged(&self, access: Value, object: Object) -> Value {
        if let Some((own, others)) = self.scopes.get(&object) {
            self.builder.annotate(access, "alias.scope", *own);
            self.builder.annotate(access, "noalias", *others);
        }
        access
    }

    /// A masked intrinsic, whose pointer is argument number `pointer`, from 0.
    fn masked(
        &self,
        name: &str,
        data: Value,
        arguments: &[Value],
        pointer: usize,
        align: u32,
        object: Object,
    ) -> Value {
        let call = self.builder.intrinsic(name, &[data.ty(), arguments[pointer].ty()], arguments);
        call.add_attribute_at(pointer as u32 + 1, "align", align.into());
        self.tagged(call, object)
    }

    fn or_dummy(&mut self, pointer: Value, reached: Option<Value>) -> Value {
        let Some(reached) = reached else { return pointer };
        let builder = &self.builder;
        let dummy = *self.dummy.get_or_insert_with(|| builder.slot(builder.unit.ty(Type::Int(128))));
        builder.select(builder.any_lane(reached), pointer, dummy)
    }

    /// From a pointer or a vector of them.
    pub fn load_from(&mut self, ty: Type, align: u32, pointer: Value, reached: Option<Value>, object: Object) -> Value {
        let Some(lanes) = pointer.ty().lanes() else {
            let pointer = self.or_dummy(pointer, reached);
            let value = self.tagged(self.builder.load(self.ty(ty), pointer, align.min(8)), object);
            return if reached.is_some() { self.builder.freeze(value) } else { value };
        };
        let (zeros, mask) = (self.ty(ty).with_lanes(Some(lanes)).zero(), reached.unwrap_or(self.builder.boolean(true)));
        self.masked("masked.gather", zeros, &[pointer, self.builder.spread(mask, Some(lanes)), zeros], 0, align, object)
    }

    fn stretch(&mut self, memory: &Memory, (lane, lanes): (Var, u32), elements: i128) -> Stretch {
        let (lowest, step) = (if elements < 0 { lanes - 1 } else { 0 }, elements.unsigned_abs() as u32);
        let start = self.address(&memory.address.with(lane, &i128::from(lowest).into()));
        Stretch {
            start,
            length: (lanes - 1) * step + 1,
            places: (0..lanes).map(|lane| lane.abs_diff(lowest) * step).collect(),
        }
    }

    /// Spreads lanes out to their places in a stretch of `length` elements, with zeros between them.
    fn spaced(&self, value: Value, stretch: &Stretch, length: u32) -> Value {
        let value = self.builder.spread(value, Some(stretch.places.len() as u32));
        let picks = (0..length)
            .map(|at| stretch.places.iter().position(|place| *place == at).unwrap_or(stretch.places.len()) as u32);
        if stretch.places.iter().copied().eq(0..length) {
            value
        } else {
            self.builder.shuffle(value, value.ty().zero(), picks)
        }
    }

    /// Lanes outside `reached` are not accessed. A scalar is returned when all lanes have one address.
    pub fn load(&mut self, memory: &Memory, across: Across, reached: Option<Value>) -> Value {
        let (reached, ty) = (reached.filter(|_| !memory.padded), self.ty(memory.ty));
        match (spacing(memory, across), across) {
            (Spacing::Near(elements), Some(across)) => {
                let stretch = self.stretch(memory, across, elements);
                let all = match reached.or((elements.abs() > 1)
                    .then(|| self.builder.boolean(true))
                    .filter(|_| self.level.masks(memory.ty.bytes())))
                {
                    None => self.tagged(
                        self.builder.load(
                            ty.with_lanes(Some(stretch.length)),
                            stretch.start,
                            memory.align.min(memory.ty.bytes() as u32),
                        ),
                        memory.object,
                    ),
                    Some(mask) => {
                        let length = across.1 * elements.unsigned_abs() as u32;
                        let zeros = ty.with_lanes(Some(length)).zero();
                        self.masked(
                            "masked.load",
                            zeros,
                            &[stretch.start, self.spaced(mask, &stretch, length), zeros],
                            0,
                            1,
                            memory.object,
                        )
                    }
                };
                if elements == 1 { all } else { self.builder.shuffle(all, all, stretch.places) }
            }
            (Spacing::Scattered, Some((lane, lanes))) if reached.is_none() || !memory.ty.is_whole_bytes() => {
                let one = |at: u32| {
                    let reached = reached.map(|mask| self.builder.lane(mask, at));
                    self.load(
                        &Memory { address: memory.address.with(lane, &i128::from(at).into()), ..memory.clone() },
                        None,
                        reached,
                    )
                };
                let scalars = (0..lanes).map(one).collect_vec();
                self.builder.vector(lanes, |at| scalars[at as usize])
            }
            _ => {
                let pointer = self.address(&memory.address);
                self.load_from(memory.ty, memory.align, pointer, reached, memory.object)
            }
        }
    }

    pub fn store(&mut self, memory: &Memory, across: Across, value: Value, reached: Option<Value>) {
        let reached = reached.filter(|_| !memory.padded);
        let is_scalar = value.ty().lanes().is_none() && reached.is_none_or(|mask| mask.ty().lanes().is_none());
        match (spacing(memory, across), across) {
            (Spacing::Near(elements), Some(across)) if elements.abs() == 1 || self.level.masks(memory.ty.bytes()) => {
                let (stretch, length) =
                    (self.stretch(memory, across, elements), across.1 * elements.unsigned_abs() as u32);
                let value = self.spaced(value, &stretch, length);
                match reached.or((elements.abs() > 1).then(|| self.builder.boolean(true))) {
                    None => self.tagged(
                        self.builder.store(value, stretch.start, memory.align.min(memory.ty.bytes() as u32)),
                        memory.object,
                    ),
                    Some(mask) => self.masked(
                        "masked.store",
                        value,
                        &[value, stretch.start, self.spaced(mask, &stretch, length)],
                        1,
                        1,
                        memory.object,
                    ),
                };
            }
            (Spacing::Uniform, _) if is_scalar => {
                let pointer = self.address(&memory.address);
                let pointer = self.or_dummy(pointer, reached);
                self.tagged(self.builder.store(value, pointer, memory.align.min(8)), memory.object);
            }
            (_, Some((lane, lanes))) if reached.is_none() || !memory.ty.is_whole_bytes() => {
                for at in 0..lanes {
                    let one = Memory { address: memory.address.with(lane, &i128::from(at).into()), ..memory.clone() };
                    self.store(
                        &one,
                        None,
                        self.builder.lane(value, at),
                        reached.map(|mask| self.builder.lane(mask, at)),
                    );
                }
            }
            _ => {
                let pointers = self.address(&memory.address);
                let [value, pointers, mask] = [value, pointers, reached.expect("handled above")]
                    .map(|one| self.builder.spread(one, across.map(|across| across.1)));
                self.masked("masked.scatter", value, &[value, pointers, mask], 1, memory.align, memory.object);
            }
        }
    }

    /// The vectors at `count` consecutive values of `along`, for lanes that are rows of memory running that way.
    pub fn load_transposed(
        &mut self,
        memory: &Memory,
        (lane, lanes): (Var, u32),
        along: Var,
        count: u32,
    ) -> Vec<Value> {
        // Joining two loads costs less than a round of shuffles.
        let side = count.min(lanes / 2);
        let mut vectors = Vec::new();
        for start in (0..count).step_by(side as usize) {
            let mut piece = |row: u32| {
                let address = memory
                    .address
                    .with(lane, &i128::from(row).into())
                    .with(along, &(Poly::from(along) + i128::from(start)));
                self.load(&Memory { address, ..memory.clone() }, Some((along, side)), None)
            };
            let pieces =
                (0..side).map(|row| (row..lanes).step_by(side as usize).map(&mut piece).collect_vec()).collect_vec();
            let join = |a: Value, b: Value| self.builder.shuffle(a, b, 0..2 * a.ty().lanes().expect("a vector"));
            let mut rows =
                pieces.into_iter().map(|pieces| pieces.into_iter().tree_reduce(join).expect("a piece")).collect_vec();
            for block in (0..side.ilog2()).map(|bit| 1u32 << bit) {
                for low in (0..side as usize).filter(|row| *row as u32 & block == 0) {
                    let (a, b) = (rows[low], rows[low + block as usize]);
                    rows[low] = self.builder.shuffle(
                        a,
                        b,
                        (0..lanes).map(|at| if at & block == 0 { at } else { lanes + at - block }),
                    );
                    rows[low + block as usize] = self.builder.shuffle(
                        a,
                        b,
                        (0..lanes).map(|at| if at & block == 0 { at + block } else { lanes + at }),
                    );
                }
            }
            vectors.extend(rows);
        }
        vectors
    }
}
