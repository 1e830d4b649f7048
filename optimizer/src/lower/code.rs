//! The program that is left to be written as LLVM instructions.

use crate::algebra::{Cond, Poly, Var};
use crate::model::{Arena, ArrayId, Expr, ExprId, Op, Type};
use std::collections::BTreeSet;
use std::ops::Range;

pub struct Program {
    pub code: Code,
    pub exprs: Arena<Expr<Place>>,
    /// The value of each `Var::Size`.
    pub sizes: Vec<Poly>,
    /// The bytes of each `Var::Buffer`.
    pub buffers: Vec<Poly>,
}

pub enum Code {
    Sequence(Vec<Code>),
    Loop(Loop),
    Run(Lanes, Vec<Assignment>),
}

/// From `first`, while the variable is at most `last`, takes a step of the first version whose condition holds.
pub struct Loop {
    pub var: Var,
    pub guard: Cond,
    pub first: Poly,
    pub last: Poly,
    /// The last one's condition is true.
    pub versions: Vec<Version>,
    pub threads: Option<Threads>,
}

pub struct Version {
    pub when: Cond,
    pub step: Poly,
    pub body: Code,
}

/// How the steps of a loop with one version are dealt out in turn.
pub struct Threads {
    /// When there is enough work for that.
    pub when: Cond,
    /// The buffers that each thread has a copy of.
    pub private: Range<usize>,
    pub pipeline: Option<Pipeline>,
}

/// Each step tells the next how far its inner loop has got.
#[derive(Clone, Copy)]
pub struct Pipeline {
    pub inner: Var,
    /// The buffer with a line for each step, after one for no step.
    pub progress: usize,
}

pub const LINE: i128 = 64;

/// The copies of a statement that one step of the open jammed and vectorized loops holds.
#[derive(Clone, Default)]
pub struct Lanes {
    pub jams: Vec<(Var, u32)>,
    pub vector: Option<Vectors>,
    /// Whether all copies may be computed before any is stored.
    pub independent: bool,
}

#[derive(Clone, Copy)]
pub struct Vectors {
    pub var: Var,
    pub lanes: u32,
    pub units: u32,
}

pub struct Assignment {
    /// Whether any vector lane is active.
    pub guard: Cond,
    /// Which are, given that.
    pub mask: Cond,
    pub effect: Effect,
    pub value: ExprId,
    pub enabled: Option<ExprId>,
}

pub enum Effect {
    Store(Place),
    /// Gives up unless the value is true.
    Check,
    /// Combines all lanes of the value into a scalar.
    Fold(Place, Op),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// One for each combination of these lanes.
    Register {
        id: usize,
        ty: Type,
        lanes: Vec<Var>,
    },
    Memory(Memory),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    pub address: Poly,
    pub ty: Type,
    pub align: u32,
    pub object: Object,
    /// Whether whole vectors may be accessed whatever the mask.
    pub padded: bool,
}

/// Different objects do not overlap where either is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Array(ArrayId),
    Buffer(usize),
    /// Row tables and the sources of gathers.
    Unwritten,
}

impl Place {
    pub fn ty(&self) -> Type {
        match self {
            Place::Register { ty, .. } | Place::Memory(Memory { ty, .. }) => *ty,
        }
    }

    pub fn has(&self, var: Var) -> bool {
        match self {
            Place::Register { lanes, .. } => lanes.contains(&var),
            Place::Memory(memory) => memory.address.has(var),
        }
    }

    fn address(&self) -> Option<&Poly> {
        if let Place::Memory(memory) = self { Some(&memory.address) } else { None }
    }
}

impl Effect {
    pub fn place(&self) -> Option<&Place> {
        if let Effect::Store(place) | Effect::Fold(place, _) = self { Some(place) } else { None }
    }
}

impl Code {
    fn polys(&self) -> Vec<&Poly> {
        match self {
            Code::Sequence(parts) => parts.iter().flat_map(Code::polys).collect(),
            Code::Loop(Loop { guard, first, last, versions, threads, .. }) => {
                let inside = versions.iter().flat_map(|version| {
                    version.when.polys().into_iter().chain([&version.step]).chain(version.body.polys())
                });
                guard
                    .polys()
                    .into_iter()
                    .chain([first, last])
                    .chain(threads.iter().flat_map(|threads| threads.when.polys()))
                    .chain(inside)
                    .collect()
            }
            Code::Run(_, assignments) => {
                let each = assignments.iter().map(|one| {
                    one.guard
                        .polys()
                        .into_iter()
                        .chain(one.mask.polys())
                        .chain(one.effect.place().and_then(Place::address))
                });
                each.flatten().collect()
            }
        }
    }

    pub fn uses_threads(&self) -> bool {
        match self {
            Code::Sequence(parts) => parts.iter().any(Code::uses_threads),
            Code::Loop(found) => {
                found.threads.is_some() || found.versions.iter().any(|version| version.body.uses_threads())
            }
            Code::Run(..) => false,
        }
    }
}

impl Program {
    /// The parameters that the code uses.
    pub fn params(&self) -> BTreeSet<usize> {
        let in_exprs = self.exprs.iter().flat_map(|expr| match expr {
            Expr::Index(poly, _) => vec![poly],
            Expr::Holds(cond) => cond.polys(),
            Expr::Read { access, valid, .. } => valid.polys().into_iter().chain(access.address()).collect(),
            _ => Vec::new(),
        });
        let vars = self.code.polys().into_iter().chain(in_exprs).flat_map(Poly::vars);
        let as_data = self.exprs.iter().filter_map(|expr| if let Expr::Param(id) = expr { Some(*id) } else { None });
        vars.filter_map(|var| if let Var::Param(id) = var { Some(id) } else { None }).chain(as_data).collect()
    }
}
