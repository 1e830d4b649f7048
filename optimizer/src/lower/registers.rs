//! Keeps the elements that a loop updates again and again in registers while it runs.

use super::Lowering;
use super::code::{Assignment, Code, Effect, Lanes, Place, Vectors};
use super::scope::{Home, Part, Scope, is_lane};
use crate::algebra::{Cond, Poly, Var};
use crate::isl::Set;
use crate::model::{Access, Expr, ExprId, Touch, Type};
use crate::schedule::{Header, Plan, Step};
use itertools::Itertools;

impl Lowering<'_> {
    pub fn in_registers(&mut self, header: &Header, body: &Plan, mut scope: Scope) -> Code {
        let (mut before, mut after, mut cached, mut changed) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let touches = scope.touches(self.model);
        let writes = touches.iter().filter(|(_, touch)| touch.read.is_none());
        let threaded = header.is_shared() || body.headers().any(|inner| inner.is_shared());
        for (part, write) in writes.unique_by(|(part, touch)| (touch.access.array, part.subscripts(touch.access))) {
            let key = (write.access.array, part.subscripts(write.access));
            let is_fixed = !key.1.iter().any(|subscript| subscript.mentions(&|var| part.is_free(var)));
            let in_memory =
                !scope.cached.contains_key(&key) && !matches!(scope.temporaries.get(&key.0), Some(Home::Register(_)));
            if !is_fixed {
                continue;
            }
            let (same, others): (Vec<&(&Part, Touch)>, Vec<_>) =
                touches.iter().filter(|(_, touch)| touch.access.array == key.0).partition(|(part, touch)| {
                    part.subscripts(touch.access) == key.1 && touch.access.ty == write.access.ty
                });
            let used = |wanted: fn(&Touch) -> bool| {
                Set::union(same.iter().filter(|(_, touch)| wanted(touch)).map(|(part, _)| part.active()))
            };
            let memory = self.place(&scope, part, write.access);
            let sharing = Sharing::new(&scope, (part, write.access), &same);
            let reduction = self.model.reduction(part.statement).filter(|_| repeats_along(header, part, &scope));
            if let (Step::Vector { lanes, units, .. }, Some(reduction)) = (&header.step, reduction) {
                // Without partial results the lanes would overwrite each other. Copies may meet, as they are folded in turn.
                if !matches!(body, Plan::Run(_)) || same.len() != 2 || sharing.is_met_by(&others) {
                    crate::budget::exhausted();
                }
                let var = Var::Lane(scope.open_lanes().len());
                let mut wide = scope.clone();
                wide.lanes.vector = Some(Vectors { var, lanes: *lanes, units: *units });
                let register = self.register(write.access.ty, &wide, &[key.1.as_slice(), &[var.into()]].concat());
                let identity = self.exprs.intern(Expr::Constant(write.access.ty, reduction.identity(write.access.ty)));
                before.push(transfer(
                    &wide,
                    &register,
                    &Set::universe(),
                    (Effect::Store(register.clone()), identity, None),
                ));
                let partial = self.read(&register);
                after.push(transfer(
                    &wide,
                    &register,
                    &used(|_| true),
                    (Effect::Fold(memory, reduction.op), partial, None),
                ));
                cached.push((key, register));
                continue;
            }
            let is_safe = |read: ExprId| matches!(self.model.exprs[read], Expr::Read { enabled: None, .. });
            let is_conditional = same
                .iter()
                .any(|(part, touch)| touch.read.is_none() && self.model.statements[part.statement].enabled.is_some());
            let along_vector =
                scope.lanes.vector.is_none_or(|vector| key.1.iter().any(|subscript| subscript.has(vector.var)));
            let is_innermost_block = matches!(header.step, Step::Single | Step::Jam(_))
                && !body.headers().any(|inner| matches!(inner.step, Step::Vector { .. } | Step::Tile(_)));
            if threaded
                || !in_memory
                || !is_innermost_block
                || !along_vector
                || !same.iter().filter_map(|(_, touch)| touch.read).all(is_safe)
                || sharing.copies_meet()
                || sharing.is_met_by(&others)
            {
                continue;
            }
            let register = self.register(write.access.ty, &scope, &key.1);
            let [old, new] = [&memory, &register].map(|place| self.read(place));
            let read = Set::union(
                same.iter()
                    .filter(|(_, touch)| touch.read.is_some())
                    .map(|(part, touch)| part.domain.given(&part.cond(touch.valid)).exists(|var| part.is_free(var))),
            );
            before.push(transfer(&scope, &register, &read, (Effect::Store(register.clone()), old, None)));
            let flag = is_conditional.then(|| self.register(Type::BOOL, &scope, &key.1));
            if let Some(flag) = &flag {
                let no = self.exprs.intern(Expr::Constant(Type::BOOL, 0));
                before.push(transfer(&scope, flag, &Set::universe(), (Effect::Store(flag.clone()), no, None)));
                changed.push((register.clone(), flag.clone()));
            }
            let store = (Effect::Store(memory), new, flag.map(|flag| self.read(&flag)));
            after.push(transfer(&scope, &register, &used(|touch| touch.read.is_none()), store));
            cached.push((key, register));
        }
        scope.cached.extend(cached);
        scope.changed.extend(changed);
        Code::Sequence(before.into_iter().chain([self.for_loop(header, body, &scope)]).chain(after).collect())
    }
}

/// An assignment for each copy of a register that is used by some lane in `used`.
fn transfer(
    scope: &Scope,
    register: &Place,
    used: &Set,
    (effect, value, enabled): (Effect, ExprId, Option<ExprId>),
) -> Code {
    let jams = scope.lanes.jams.iter().copied().filter(|(var, _)| register.has(*var)).collect();
    let used = used.and(&scope.context).exists(|var| is_lane(var) && !register.has(var));
    let (guard, mask) = super::statements::predicates(&used, scope);
    Code::Run(
        Lanes { jams, vector: scope.lanes.vector, independent: false },
        vec![Assignment { guard, mask, effect, value, enabled }],
    )
}

/// Whether a part has instances at two positions of a vector loop, for the same values of the enclosing loops.
fn repeats_along(header: &Header, part: &Part, scope: &Scope) -> bool {
    let position = part.poly(&header.positions[&part.statement]);
    let at =
        |var: Var| part.domain.and(&scope.context).given(&Cond::equal(var, &position)).exists(|var| part.is_free(var));
    let [first, second] = [0, 1].map(|number| Var::Local(usize::MAX - 1 - number));
    matches!(header.step, Step::Vector { .. }) && at(first).and(&at(second)).allows(&Cond::lt(first, second))
}

/// Tells which other accesses can reach the element of a register's copy.
struct Sharing<'a> {
    scope: &'a Scope,
    subscripts: Vec<Poly>,
    width: i128,
    /// The parts that use the register.
    users: Vec<&'a Part>,
}

/// A lane of the copy in question.
fn twin(var: Var) -> Option<Poly> {
    if let Var::Lane(number) = var { Some(Var::Local(number).into()) } else { None }
}

impl<'a> Sharing<'a> {
    fn new(scope: &'a Scope, (part, access): (&Part, &Access), same: &[&(&'a Part, Touch)]) -> Self {
        let users = same.iter().map(|(part, _)| *part).collect();
        Sharing { scope, subscripts: part.subscripts(access), width: access.width, users }
    }

    fn used(&self) -> Set {
        Set::union(self.users.iter().map(|part| part.active())).and(&self.scope.context)
    }

    /// Whether the copy's element is at `other` for some of `instances`.
    fn meets(&self, instances: &Set, other: &[Poly], width: i128) -> bool {
        let lanes = self.scope.open_lanes().into_iter();
        let twins = lanes.fold(self.used(), |set, lane| set.with(lane, &twin(lane).expect("a lane")));
        let each = self.subscripts.iter().zip(other).enumerate().map(|(at, (mine, theirs))| {
            let (below, above) = if at + 1 == self.subscripts.len() { (self.width, width) } else { (1, 1) };
            Cond::between(1 - below, mine.substitute(&twin) - theirs, above - 1)
        });
        instances.and(&twins).allows(&Cond::all(each))
    }

    fn copies_meet(&self) -> bool {
        let keyed = self.scope.open_lanes().into_iter().filter(|lane| self.subscripts.iter().any(|one| one.has(*lane)));
        let another_copy = Cond::any(keyed.map(|lane| !Cond::equal(lane, twin(lane).expect("a lane"))));
        self.meets(&self.used().given(&another_copy), &self.subscripts, self.width)
    }

    fn is_met_by(&self, others: &[&(&Part, Touch)]) -> bool {
        others.iter().any(|(part, Touch { access, .. })| {
            self.meets(&part.domain.and(&self.scope.context), &part.subscripts(access), access.width)
        })
    }
}
