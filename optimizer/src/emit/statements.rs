//! Writes each copy of the statements in one step of the jammed and vectorized loops.

use super::Emitter;
use super::memory::Across;
use crate::algebra::{Cond, Poly, Var};
use crate::llvm::Value;
use crate::lower::{Assignment, Effect, Lanes, Memory, Object, Place, Program};
use crate::model::{Binary, Cast, Expr, ExprId, Op, Type};
use crate::target::NEAR;
use itertools::Itertools;
use std::collections::HashMap;

/// One scalar or vector of a step.
#[derive(Clone)]
struct Copy<'a> {
    lanes: &'a Lanes,
    /// The value of each jammed lane.
    jams: &'a [u32],
    unit: u32,
}

impl Copy<'_> {
    fn across(&self) -> Across {
        self.lanes.vector.map(|vector| (vector.var, vector.lanes))
    }

    /// Leaves only the vector lane, counted from the start of this vector, and `kept`.
    fn value_of(&self, var: Var, kept: Option<Var>) -> Option<Poly> {
        let start = self.lanes.vector.map_or(0, |vector| i128::from(vector.lanes * self.unit));
        match self.lanes.jams.iter().position(|(jam, _)| *jam == var) {
            _ if Some(var) == kept => None,
            Some(at) => Some(i128::from(self.jams[at]).into()),
            None if var == Var::VectorStart => Some(start.into()),
            None => self.across().filter(|across| across.0 == var).map(|_| Poly::from(var) + start),
        }
    }

    fn cond(&self, cond: &Cond) -> Cond {
        cond.substitute(&|var| self.value_of(var, None))
    }

    fn memory(&self, memory: &Memory, kept: Option<Var>) -> Memory {
        Memory { address: memory.address.substitute(&|var| self.value_of(var, kept)), ..memory.clone() }
    }
}

/// A copy whose value has been computed, and whose effect has yet to be written.
struct Pending<'a> {
    copy: Copy<'a>,
    assignment: &'a Assignment,
    value: Value,
    reached: Option<Value>,
}

/// The state of writing one step.
struct Step<'a, 'e, 'm> {
    emitter: &'e mut Emitter<'m>,
    program: &'a Program,
    written: Vec<Object>,
    /// Whether every lane of every copy runs, so that values may be shared among them.
    unmasked: bool,
    transposed: HashMap<Memory, Vec<Value>>,
    values: HashMap<ExprId, Value>,
}

impl Emitter<'_> {
    pub fn run(&mut self, program: &Program, lanes: &Lanes, assignments: &[Assignment]) {
        if let Some(vector) = lanes.vector {
            self.vars.insert(vector.var, self.ty(Type::INDEX).ints((0..vector.lanes).map(i128::from)));
            self.nesting.push(vector.var);
        }
        let written = assignments.iter().filter_map(|one| {
            if let Some(Place::Memory(memory)) = one.effect.place() { Some(memory.object) } else { None }
        });
        let unguarded = assignments.iter().all(|one| one.guard.is_true());
        let straight = unguarded && !assignments.iter().any(|one| is_worth_skipping(program, one));
        let unmasked = straight && assignments.iter().all(|one| one.mask.is_true());
        let mut step = Step {
            emitter: self,
            program,
            written: written.collect(),
            unmasked,
            transposed: HashMap::new(),
            values: HashMap::new(),
        };
        let combinations = lanes.jams.iter().map(|(_, count)| 0..*count).multi_cartesian_product().collect_vec();
        let stores_last = lanes.independent && straight;
        let mut pending = Vec::new();
        for (jams, assignment) in combinations.iter().cartesian_product(assignments) {
            let first = Copy { lanes, jams, unit: 0 };
            let guard = first.cond(&assignment.guard);
            if guard == Cond::FALSE {
                continue;
            }
            let after = (!guard.is_true()).then(|| {
                let (test, after) = (step.emitter.cond(&guard), step.emitter.builder.new_block());
                step.emitter.builder.continue_if(test, after);
                after
            });
            for copy in (0..lanes.vector.map_or(1, |vector| vector.units)).map(|unit| Copy { unit, ..first.clone() }) {
                let reached = step.reached(&copy, assignment);
                let skipped = reached.filter(|_| is_worth_skipping(program, assignment)).map(|reached| {
                    let (builder, skipped) = (&step.emitter.builder, step.emitter.builder.new_block());
                    builder.continue_if(builder.any_lane(builder.freeze(reached)), skipped);
                    skipped
                });
                let value = step.value(&copy, assignment.value);
                pending.push(Pending { copy, assignment, value, reached });
                // With the stores out of their way, copies share the loads that they have in common.
                if !stores_last && (skipped.is_some() || !is_conditional_store(assignment)) {
                    step.commit_all(&mut pending);
                }
                skipped.into_iter().for_each(|skipped| step.emitter.builder.enter(skipped));
            }
            if !stores_last {
                step.commit_all(&mut pending);
            }
            after.into_iter().for_each(|after| step.emitter.builder.enter(after));
        }
        step.commit_all(&mut pending);
        self.mask = None;
        self.nesting.retain(|var| !matches!(var, Var::Lane(_)));
    }
}

fn is_conditional_store(assignment: &Assignment) -> bool {
    assignment.enabled.is_some() && matches!(assignment.effect, Effect::Store(Place::Memory(_)))
}

/// Whether a condition on data guards slow work, which a branch should avoid when no lane needs it.
fn is_worth_skipping(program: &Program, assignment: &Assignment) -> bool {
    assignment.enabled.is_some_and(|test| {
        let needed = program.exprs.reachable(&[test], &|_| false);
        let guarded = program.exprs.reachable(&[assignment.value], &|node| needed.contains(&node));
        guarded.difference(&needed).any(|node| matches!(&program.exprs[*node], Expr::Apply(op, ..) if op.is_slow()))
    })
}

impl Step<'_, '_, '_> {
    fn test(&mut self, cond: &Cond) -> Option<Value> {
        (!cond.is_true()).then(|| self.emitter.cond(cond))
    }

    fn all(&self, tests: impl IntoIterator<Item = Option<Value>>) -> Option<Value> {
        tests.into_iter().flatten().reduce(|a, b| self.emitter.builder.and(a, b))
    }

    /// Starts on a copy, and gives the lanes in which it takes effect.
    fn reached(&mut self, copy: &Copy, assignment: &Assignment) -> Option<Value> {
        self.values.clear();
        self.emitter.mask = self.test(&copy.cond(&assignment.mask));
        let enabled = assignment.enabled.map(|test| self.value(copy, test));
        self.all([self.emitter.mask, enabled])
    }

    /// A masked store to a page that is read-only or not yet written is very slow even when it stores nothing. So one
    /// branch goes around each run of stores that depend on data: a branch for each would often be mispredicted.
    fn commit_all(&mut self, pending: &mut Vec<Pending>) {
        for (is_conditional, run) in &pending.drain(..).chunk_by(|one| is_conditional_store(one.assignment)) {
            let (run, builder) = (run.collect_vec(), &self.emitter.builder);
            let masks = run.iter().filter(|_| is_conditional).filter_map(|one| Some(builder.freeze(one.reached?)));
            let after = masks.reduce(|a, b| builder.binary(Binary::Or, a, b)).map(|any| {
                let after = builder.new_block();
                builder.continue_if(builder.any_lane(any), after);
                after
            });
            run.into_iter().for_each(|one| self.commit(&one.copy, &one.assignment.effect, one.value, one.reached));
            after.into_iter().for_each(|after| self.emitter.builder.enter(after));
        }
    }

    fn commit(&mut self, copy: &Copy, effect: &Effect, value: Value, reached: Option<Value>) {
        self.emitter.mask = reached;
        match effect {
            Effect::Store(place) => self.write(copy, place, value, reached),
            Effect::Check => {
                let builder = &self.emitter.builder;
                let fails = builder.any_lane(self.all([reached, Some(builder.not(value))]).expect("a test"));
                // Poison here comes from going on past another check that will fail.
                builder
                    .continue_if(builder.not(builder.freeze(fails)), self.emitter.give_up.expect("a way to give up"));
            }
            Effect::Fold(place, op) => {
                let old = self.read(copy, place, None, false);
                let total = self.emitter.apply(op, place.ty(), &[old, self.fold(op, place.ty(), value)]);
                self.write(copy, place, total, None);
            }
        }
    }

    fn fold(&self, op: &Op, ty: Type, vector: Value) -> Value {
        let (builder, lanes) = (&self.emitter.builder, vector.ty().lanes().expect("partial results"));
        if lanes == 1 {
            return builder.lane(vector, 0);
        }
        self.fold(
            op,
            ty,
            self.emitter.apply(
                op,
                ty,
                &[0..lanes / 2, lanes / 2..lanes].map(|half| builder.shuffle(vector, vector, half)),
            ),
        )
    }

    fn value(&mut self, copy: &Copy, node: ExprId) -> Value {
        if let Some(known) = self.values.get(&node) {
            return *known;
        }
        let value = match &self.program.exprs[node] {
            Expr::Constant(ty, bits) => self.emitter.builder.unit.constant(*ty, *bits),
            Expr::Param(id) => self.emitter.param(*id),
            Expr::Index(poly, ty) => {
                let poly = poly.substitute(&|var| copy.value_of(var, None));
                match ty {
                    Type::Pointer => self.emitter.address(&poly),
                    _ => {
                        let index = self.emitter.poly(&poly);
                        self.emitter.builder.cast(Cast::Truncate, index, *ty)
                    }
                }
            }
            Expr::Holds(cond) => self.emitter.cond(&copy.cond(cond)),
            Expr::Read { access, valid, enabled } => {
                let always = valid.is_true() && enabled.is_none();
                let (valid, enabled) = (self.test(&copy.cond(valid)), enabled.map(|test| self.value(copy, test)));
                self.emitter.valid = valid.and_then(|valid| self.all([self.emitter.mask, Some(valid)]));
                let value = self.read(copy, access, self.all([valid, enabled]), always);
                self.emitter.valid = None;
                value
            }
            Expr::Gather { ty, align, address, enabled } => {
                let always = self.program.exprs[*enabled] == Expr::Holds(Cond::TRUE);
                let (pointer, enabled) = (self.value(copy, *address), (!always).then(|| self.value(copy, *enabled)));
                self.gather(*ty, *align, pointer, self.all([self.emitter.mask, enabled]))
            }
            Expr::Apply(op, ty, operands) => {
                let operands = operands.iter().map(|operand| self.value(copy, *operand)).collect_vec();
                self.emitter.apply(op, *ty, &operands)
            }
        };
        *self.values.entry(node).or_insert(value)
    }

    fn gather(&mut self, ty: Type, align: u32, pointer: Value, reached: Option<Value>) -> Value {
        match pointer.ty().lanes().filter(|_| reached.is_none()) {
            Some(lanes) => {
                let scalars = (0..lanes)
                    .map(|lane| {
                        self.emitter.load_from(
                            ty,
                            align,
                            self.emitter.builder.lane(pointer, lane),
                            None,
                            Object::Unwritten,
                        )
                    })
                    .collect_vec();
                self.emitter.builder.vector(lanes, |lane| scalars[lane as usize])
            }
            None => self.emitter.load_from(ty, align, pointer, reached, Object::Unwritten),
        }
    }

    /// A register's slot, which cleanup turns into phis of its own type.
    fn slot(&mut self, copy: &Copy, id: usize, place: &Place) -> (Value, crate::llvm::Ty) {
        let across = copy.across().filter(|(lane, _)| place.has(*lane));
        let jams =
            copy.lanes.jams.iter().zip(copy.jams).filter(|((var, _), _)| place.has(*var)).map(|(_, value)| *value);
        let ty = self.emitter.ty(place.ty()).with_lanes(across.map(|(_, lanes)| lanes));
        let builder = &self.emitter.builder;
        (
            *self
                .emitter
                .registers
                .entry((id, jams.chain(across.map(|_| copy.unit)).collect()))
                .or_insert_with(|| builder.zeroed_slot(ty)),
            ty,
        )
    }

    fn read(&mut self, copy: &Copy, place: &Place, only: Option<Value>, always: bool) -> Value {
        let memory = match place {
            Place::Memory(memory) => memory,
            Place::Register { id, .. } => {
                let (slot, ty) = self.slot(copy, *id, place);
                return self.emitter.builder.load(ty, slot, 1);
            }
        };
        let (varies, whole_tile) = (copy.across().is_some_and(|(lane, _)| place.has(lane)), self.unmasked && always);
        // The guard has shown that some lane is active, which is all that a shared address needs.
        let reached = self.all([self.emitter.mask.filter(|_| varies || only.is_some()), only]);
        match self.transposed(copy, memory).filter(|_| whole_tile && varies) {
            Some((along, count, at)) => {
                let (whole, across) = (copy.memory(memory, Some(along)), copy.across().expect("a vector"));
                if !self.transposed.contains_key(&whole) {
                    self.transposed.insert(whole.clone(), self.emitter.load_transposed(&whole, across, along, count));
                }
                self.transposed[&whole][at as usize]
            }
            None => self.emitter.load(&copy.memory(memory, None), copy.across(), reached),
        }
    }

    /// A jammed lane along which far-apart vector lanes are dense: its variable, its count and its value here.
    fn transposed(&self, copy: &Copy, memory: &Memory) -> Option<(Var, u32, u32)> {
        let (lane, lanes) =
            copy.across().filter(|_| !self.written.contains(&memory.object) && memory.ty.is_whole_bytes())?;
        let elements = |var: Var| {
            memory.address.stride(var)?.as_constant().map(|bytes| bytes.abs() as f64 / memory.ty.bytes() as f64)
        };
        let mut jams = copy.lanes.jams.iter().zip(copy.jams).map(|((var, count), at)| (*var, *count, *at));
        let is_far = lanes >= 4 && elements(lane).is_none_or(|elements| elements > NEAR as f64);
        jams.find(|(var, count, _)| is_far && elements(*var) == Some(1.0) && count.is_power_of_two())
    }

    fn write(&mut self, copy: &Copy, place: &Place, value: Value, reached: Option<Value>) {
        match place {
            Place::Memory(memory) => self.emitter.store(&copy.memory(memory, None), copy.across(), value, reached),
            Place::Register { id, .. } => {
                let (slot, ty) = self.slot(copy, *id, place);
                let builder = &self.emitter.builder;
                let merge = |old: Value, reached: Value| match reached.ty().lanes().filter(|_| ty.lanes().is_none()) {
                    // At most one lane writes a register that they all share.
                    Some(lanes) => (0..lanes).fold(old, |old, lane| {
                        builder.select(builder.lane(reached, lane), builder.lane(value, lane), old)
                    }),
                    None => builder.select(reached, value, old),
                };
                let value = reached.map_or(value, |reached| merge(builder.load(ty, slot, 1), reached));
                builder.store(builder.spread(value, ty.lanes()), slot, 1);
            }
        }
    }
}
