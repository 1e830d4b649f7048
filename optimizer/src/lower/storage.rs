//! Places each temporary and packed operand as deep in the loops as it can be, where it is smallest.

use super::Lowering;
use super::code::{LINE, Memory, Object, Place};
use super::scope::{Home, Part, Scope, is_lane};
use crate::algebra::{Cond, LoopId, Poly, Var};
use crate::isl::{Extreme, Set};
use crate::model::{ArrayId, Touch, Type};
use crate::schedule::{Pack, Plan, Step};
use itertools::Itertools;
use std::rc::Rc;

/// A box of elements in a scratch buffer.
pub struct Layout {
    buffer: usize,
    ty: Type,
    /// The subscripts of a packed operand.
    pub loops: Vec<LoopId>,
    /// For each subscript that varies here: which one it is, its first value and its stride in elements.
    dimensions: Vec<(usize, Poly, Poly)>,
    /// For a buffer of whole vectors, one panel after another: the loop, its tile's start, the lanes, a panel's rows.
    panels: Option<(LoopId, Var, u32, Poly)>,
}

impl Layout {
    pub fn place(&self, subscripts: &[Poly], part: &Part, scope: &Scope) -> Place {
        let mut element: Poly =
            self.dimensions.iter().map(|(at, first, stride)| (&subscripts[*at] - first) * stride).sum();
        if let Some((id, origin, lanes, rows)) = &self.panels {
            let within = Poly::from(scope.lanes.vector.expect("a vector loop reads the panels").var) - Var::VectorStart;
            element = (part.poly(&id.counter()) - &within - *origin) * rows + element * i128::from(*lanes) + within;
        }
        let (address, padded) = (element * self.ty.bytes() + Var::Buffer(self.buffer), self.panels.is_some());
        Place::Memory(Memory {
            address,
            ty: self.ty,
            align: self.ty.bytes() as u32,
            object: Object::Buffer(self.buffer),
            padded,
        })
    }
}

impl Lowering<'_> {
    pub fn place_temporaries(&mut self, plan: &Plan, scope: &mut Scope) {
        let unplaced =
            |array: ArrayId| self.model.arrays[array].temporary.is_some() && !scope.temporaries.contains_key(&array);
        let touches = scope.touches(self.model).into_iter().filter(|(_, touch)| unplaced(touch.access.array));
        let by_array = touches.sorted_by_key(|(_, touch)| touch.access.array).chunk_by(|(_, touch)| touch.access.array);
        let mut homes = Vec::new();
        for (array, touches) in &by_array {
            let touches = touches.collect_vec();
            if !can_sink(plan, &touches) {
                homes.push((array, self.home(plan, scope, &touches)));
            }
        }
        drop(by_array);
        scope.temporaries.extend(homes);
    }

    fn home(&mut self, plan: &Plan, scope: &Scope, touches: &[(&Part, Touch)]) -> Home {
        let ty = touches[0].1.access.ty;
        let uses = touches.iter().map(|(part, touch)| (*part, part.subscripts(touch.access))).collect_vec();
        let is_one_element = uses.iter().all(|(part, subscripts)| {
            *subscripts == uses[0].1 && !subscripts.iter().any(|one| one.mentions(&|var| part.is_free(var)))
        });
        if is_one_element && !plan.headers().any(|header| header.is_shared()) {
            return Home::Register(self.register(ty, scope, &uses[0].1));
        }
        let positions = plan
            .headers()
            .filter(|header| matches!(header.step, Step::Vector { .. }))
            .flat_map(|header| header.positions.values())
            .collect_vec();
        let along_vectors = |at: usize| {
            touches.iter().any(|(_, touch)| positions.contains(&&touch.access.subscripts[at]))
                || scope.lanes.vector.is_some_and(|vector| uses[0].1[at].has(vector.var))
        };
        let (dimensions, count) = self.dimensions(scope, &uses, &along_vectors, LINE / ty.bytes());
        Home::Buffer(Rc::new(Layout {
            buffer: self.buffer(count * ty.bytes()),
            ty,
            loops: Vec::new(),
            dimensions,
            panels: None,
        }))
    }

    /// One for each combination of the lanes that the subscripts mention.
    pub fn register(&mut self, ty: Type, scope: &Scope, subscripts: &[Poly]) -> Place {
        self.registers += 1;
        let lanes = scope
            .open_lanes()
            .into_iter()
            .filter(|lane| subscripts.iter().any(|subscript| subscript.has(*lane)))
            .collect();
        Place::Register { id: self.registers, ty, lanes }
    }

    pub fn buffer(&mut self, bytes: Poly) -> usize {
        self.buffers.push(bytes);
        self.buffers.len() - 1
    }

    /// Lays out the box around all uses, with the dimensions that are `last` innermost. Also gives its size.
    fn dimensions(
        &mut self,
        scope: &Scope,
        uses: &[(&Part, Vec<Poly>)],
        last: &dyn Fn(usize) -> bool,
        row_multiple: i128,
    ) -> (Vec<(usize, Poly, Poly)>, Poly) {
        let varies = |at: &usize| {
            uses.iter().any(|(part, subscripts)| {
                subscripts[*at] != uses[0].1[*at] || subscripts[*at].mentions(&|var| part.is_free(var) || is_lane(var))
            })
        };
        let (mut dimensions, mut count, value) = (Vec::new(), Poly::from(1), Var::Local(0));
        for at in (0..uses[0].1.len()).filter(varies).sorted_by_key(|at| last(*at)).rev() {
            let taken = uses.iter().unique_by(|(part, subscripts)| (part.statement, &subscripts[at])).map(
                |(part, subscripts)| {
                    part.domain
                        .and(&scope.context)
                        .given(&Cond::equal(value, &subscripts[at]))
                        .exists(|var| part.is_free(var) || is_lane(var))
                },
            );
            let taken = Set::union(taken);
            let first =
                taken.extreme(Extreme::Least, &value.into(), |var| var != value).expect("every loop is bounded");
            let extent = self.greatest(&taken, &(Poly::from(value) - &first + 1));
            // An odd number of lines to a row spreads a column over all cache sets.
            let lines = extent.quotient_up(&row_multiple.into()).quotient(&2.into()) * 2 + 1;
            let extent = if dimensions.is_empty() && row_multiple > 1 { lines * row_multiple } else { extent };
            dimensions.push((at, first, count.clone()));
            count = self.size(count * extent);
        }
        (dimensions, count)
    }

    /// Makes the operand's buffer known in `scope`, and returns the scope that fills it.
    pub fn pack(&mut self, pack: &Pack, body: &Plan, scope: &mut Scope) -> Option<Scope> {
        let part = scope.parts.iter().find(|part| part.statement == pack.users[0])?.clone();
        let (ty, own) = (self.model.ty(pack.operand), self.model.varies_with(pack.operand));
        let part = Part {
            domain: part.domain.exists(|var| part.is_free(var) && !own.iter().any(|id| var == Var::Counter(*id))),
            ..part
        };
        let loops =
            own.iter().copied().filter(|id| pack.vectors.is_none_or(|(across, ..)| across != *id)).collect_vec();
        let uses = [(&part, loops.iter().map(|id| part.poly(&id.counter())).collect_vec())];
        let vectorized = pack
            .fill
            .headers()
            .filter(|header| matches!(header.step, Step::Vector { .. }))
            .flat_map(|header| header.positions.values())
            .collect_vec();
        let last = |at: usize| {
            vectorized.contains(&&loops[at].counter()) || (vectorized.is_empty() && uses[0].1[at].mentions(&is_lane))
        };
        let row_multiple = if pack.vectors.is_none() && !vectorized.is_empty() { LINE / ty.bytes() } else { 1 };
        let (dimensions, mut count) = self.dimensions(scope, &uses, &last, row_multiple);
        let panels = pack.vectors.map(|(across, origin, lanes)| {
            let rows = self.size(count.quotient(&2.into()) * 2 + 1);
            let columns = self.greatest(&part.domain.and(&scope.context), &(part.poly(&across.counter()) - origin + 1));
            // A step that starts at the last column still reads all its vectors.
            let widest = body
                .headers()
                .filter(|header| matches!(header.step, Step::Vector { .. }))
                .filter_map(|header| header.step.width())
                .max();
            count = (columns.rounded_up(lanes.into()) + widest.unwrap_or(lanes.into()) - i128::from(lanes)) * &rows;
            (across, origin, lanes, rows)
        });
        let layout = Rc::new(Layout { buffer: self.buffer(count * ty.bytes()), ty, loops, dimensions, panels });
        scope.packed.extend(pack.users.iter().map(|user| ((*user, pack.operand), layout.clone())));
        Some(Scope { parts: vec![part], filling: Some(pack.operand), ..scope.clone() })
    }
}

/// Whether each element is used within one visit of one child of the node.
fn can_sink(plan: &Plan, touches: &[(&Part, Touch)]) -> bool {
    match plan {
        Plan::Run(_) => false,
        Plan::Pack(..) => true,
        Plan::Sequence(branches) => {
            branches
                .iter()
                .filter(|branch| touches.iter().any(|(part, _)| branch.parts.contains_key(&part.statement)))
                .count()
                == 1
        }
        Plan::Loop(header, _) => {
            let follows = |at: usize| {
                touches.iter().all(|(part, touch)| touch.access.subscripts[at] == header.positions[&part.statement])
            };
            (0..touches[0].1.access.subscripts.len()).any(follows)
        }
    }
}
