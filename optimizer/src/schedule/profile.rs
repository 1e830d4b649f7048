//! What a statement does, in the terms that estimates need.

use crate::algebra::{LoopId, Monomial, Poly, Term, Var};
use crate::model::{ArrayId, Binary, Expr, ExprId, Model, Op, StatementId, Touch};
use crate::target::NEAR;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub struct Profile {
    pub accesses: Vec<AccessProfile>,
    /// Whether it checks data, gathers, or chooses among indices.
    irregular: bool,
    /// For each read, the cycles from its value to the statement's.
    pub latencies: HashMap<ExprId, f64>,
}

pub struct AccessProfile {
    pub read: Option<ExprId>,
    pub array: ArrayId,
    pub bytes: f64,
    pub temporary: bool,
    /// Two for buffers that take turns.
    pub buffers: i128,
    /// The loops that move along each dimension, and the bytes per step where that is a constant.
    pub dimensions: Vec<(Option<f64>, Vec<LoopId>)>,
    /// With every choice taken as in the interior.
    pub address: Poly,
    /// The same without its invariant part.
    pub pattern: Poly,
    /// The loops along which an index is clamped or wraps around.
    borders: Vec<LoopId>,
    next: BTreeMap<LoopId, Poly>,
    strides: BTreeMap<LoopId, Stride>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stride {
    None,
    /// Elements from one iteration to the next, in either direction.
    Near(f64),
    Far,
}

/// How the lanes of a statement's vectors lie in memory, at worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    Dense,
    Apart,
    Bordered,
}

impl AccessProfile {
    fn new(model: &Model, touch: &Touch) -> AccessProfile {
        let (access, bytes) = (touch.access, touch.access.ty.bytes() as f64);
        let temporary = model.arrays[access.array].temporary.is_some();
        let buffers =
            if access.address.subterms().iter().any(|term| matches!(term, Term::Alternate { .. })) { 2 } else { 1 };
        let address = interior(&access.address);
        let mut dimensions: BTreeMap<(Monomial, i128), Vec<LoopId>> = BTreeMap::new();
        for (monomial, coefficient) in address.varying_part().terms() {
            let (stride, varying): (Monomial, Monomial) = monomial.iter().cloned().partition(Term::is_invariant);
            let plain = matches!(varying[..], [Term::Var(_) | Term::Quotient(..)]);
            for id in Poly::product(varying.clone(), 1).counters() {
                let key = if temporary {
                    (vec![Term::Var(Var::Counter(id))], 1)
                } else {
                    (if plain { stride.clone() } else { varying.clone() }, coefficient.abs())
                };
                dimensions.entry(key).or_default().push(id);
            }
        }
        let dimensions = dimensions
            .into_iter()
            .map(|((stride, step), loops)| (stride.is_empty().then_some(step as f64), loops))
            .collect_vec();
        let mut strides = BTreeMap::new();
        for (step, id) in dimensions.iter().flat_map(|(step, loops)| loops.iter().map(move |id| (step, *id))) {
            // A temporary is laid out to suit its vectors.
            let near = if temporary {
                Some(1.0)
            } else {
                step.map(|step| step / bytes).filter(|elements| *elements <= NEAR as f64)
            };
            strides.insert(id, near.filter(|_| !strides.contains_key(&id)).map_or(Stride::Far, Stride::Near));
        }
        let next = strides.keys().map(|id| (*id, address.with(Var::Counter(*id), &(id.counter() + 1)))).collect();
        AccessProfile {
            pattern: address.varying_part(),
            borders: access.address.counters().filter(|id| access.address.chooses_by(Var::Counter(*id))).collect(),
            next,
            read: touch.read,
            array: access.array,
            bytes,
            temporary,
            buffers,
            dimensions,
            address,
            strides,
        }
    }

    pub fn stride(&self, id: LoopId) -> Stride {
        self.strides.get(&id).copied().unwrap_or(Stride::None)
    }

    /// The address in a loop's next iteration.
    pub fn next(&self, id: LoopId) -> &Poly {
        self.next.get(&id).unwrap_or(&self.address)
    }

    pub fn is_dense(&self, id: LoopId) -> bool {
        self.stride(id) == Stride::Near(1.0)
    }

    /// Whether later iterations of a loop reach other elements, other than a few per iteration.
    pub fn advances_with(&self, id: LoopId) -> bool {
        self.stride(id) != Stride::None && self.dimensions.len() > 1 && !self.temporary
    }
}

/// Takes the varying side of each clamp and choice, and one of two buffers.
fn interior(address: &Poly) -> Poly {
    address.map_terms(&mut |term| match term {
        Term::Min(a, b) | Term::Select(_, a, b) => interior(if a.is_invariant() { b } else { a }),
        Term::Alternate { even, .. } => even.clone(),
        _ => term.map(&mut interior),
    })
}

impl Profile {
    pub fn new(model: &Model, id: StatementId) -> Profile {
        let (statement, nodes) = (&model.statements[id], model.nodes(id));
        let accesses = model.touches(id).iter().map(|touch| AccessProfile::new(model, touch)).collect_vec();
        let chooses = |poly: &&Poly| {
            poly.subterms().iter().any(|term| matches!(term, Term::Min(..) | Term::Select(..) | Term::Quotient(..)))
        };
        let irregular = statement.target.is_none()
            || nodes.iter().any(|node| {
                matches!(model.exprs[*node], Expr::Gather { .. } | Expr::Apply(Op::Call(_), ..))
                    || model.exprs[*node].polys().iter().any(chooses)
            });
        let mut latencies: HashMap<ExprId, f64> = statement.roots().into_iter().map(|root| (root, 0.0)).collect();
        for node in nodes.iter().rev() {
            let after =
                latencies[node] + if let Expr::Apply(op, ..) = &model.exprs[*node] { timing(op).latency } else { 0.0 };
            for operand in model.exprs[*node].operands() {
                latencies.entry(operand).and_modify(|longest| *longest = after.max(*longest)).or_insert(after);
            }
        }
        Profile { accesses, irregular, latencies }
    }

    pub fn spread(&self, along: LoopId) -> Spread {
        let of_access = |access: &AccessProfile| match access.stride(along) {
            Stride::None => Spread::Dense,
            _ if access.borders.contains(&along) => Spread::Bordered,
            Stride::Near(1.0) => Spread::Dense,
            _ => Spread::Apart,
        };
        self.accesses.iter().map(of_access).max().unwrap_or(Spread::Dense)
    }

    pub fn write(&self) -> Option<&AccessProfile> {
        self.accesses.last().filter(|access| access.read.is_none())
    }

    /// Whether LLVM can be expected to vectorize a loop around it, given that its iterations are independent.
    pub fn suits_llvm(&self, id: LoopId, written: &BTreeSet<ArrayId>) -> bool {
        let suits = |access: &AccessProfile| match access.stride(id) {
            Stride::None => {
                access.temporary
                    || !written.contains(&access.array)
                    || self.write().is_some_and(|write| write.address == access.address)
            }
            stride => stride != Stride::Far,
        };
        !self.irregular && self.accesses.iter().all(suits)
    }

    /// Whether vectors `across` one loop are best read as rows `along` another, and turned in registers.
    pub fn transposes(&self, across: LoopId, along: LoopId) -> bool {
        let written = self.write().map(|write| write.array);
        self.accesses.iter().any(|access| {
            access.stride(across) == Stride::Far && access.is_dense(along) && Some(access.array) != written
        })
    }

    pub fn is_dense_read(&self, expr: ExprId, along: LoopId) -> bool {
        self.accesses.iter().any(|access| access.read == Some(expr) && matches!(access.stride(along), Stride::Near(_)))
    }
}

/// In cycles, for a recent x86-64 core.
pub struct Timing {
    pub latency: f64,
    pub scalar: f64,
    /// For one vector. `None` when it is done lane by lane.
    pub vector: Option<f64>,
}

pub fn timing(op: &Op) -> Timing {
    let (latency, scalar, vector) = match op {
        Op::Freeze | Op::Cast(crate::model::Cast::Bits) => (0.0, 0.0, Some(0.0)),
        Op::Binary(Binary::FloatAdd | Binary::FloatSub | Binary::FloatMul) => (3.0, 0.3, Some(0.3)),
        Op::Binary(Binary::Mul) => (3.0, 0.5, Some(0.5)),
        Op::Binary(Binary::FloatDiv) => (13.0, 4.5, Some(6.0)),
        Op::Intrinsic { name: "sqrt", .. } => (19.0, 7.0, Some(9.0)),
        Op::Binary(Binary::Div(_) | Binary::Rem(_)) => (14.0, 4.0, None),
        Op::Binary(Binary::FloatRem) | Op::Call(_) => (40.0, 25.0, None),
        Op::Intrinsic { name: "fptosi.sat" | "fptoui.sat", .. } => (8.0, 1.5, Some(3.0)),
        Op::Intrinsic { .. } | Op::CompareFloats(_) | Op::Overflows(..) => (2.0, 0.5, Some(0.5)),
        _ => (1.0, 0.2, Some(0.3)),
    };
    Timing { latency, scalar, vector }
}
