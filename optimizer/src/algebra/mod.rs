//! Polynomials and conditions over the mathematical integers: the language that every stage shares.

mod cond;
mod display;
mod poly;
mod term;

pub use cond::Cond;
pub use display::Names;
pub use poly::{Monomial, Poly, gcd};
pub use term::Term;

/// A loop of the source nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoopId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Var {
    /// Fixed for one run of the nest.
    Param(usize),
    /// A tile size or a buffer's extent, computed from the parameters.
    Size(usize),
    /// How many threads a parallel loop may get.
    Threads,
    /// The address of a scratch buffer.
    Buffer(usize),
    /// The iteration number of a source loop.
    Counter(LoopId),
    /// A counter at the second of two statement instances.
    Sink(LoopId),
    /// The variable of a generated loop.
    Step(usize),
    /// The offset of one copy within the step of a jammed or vectorized loop.
    Lane(usize),
    /// The first lane of the vector being computed.
    VectorStart,
    /// A loop-carried value whose closed form is not known yet.
    Carried(usize),
    /// Bound within one query.
    Local(usize),
}

impl Var {
    pub fn is_invariant(self) -> bool {
        matches!(self, Var::Param(_) | Var::Size(_) | Var::Threads | Var::Buffer(_))
    }

    pub fn is_counter(self) -> bool {
        matches!(self, Var::Counter(_))
    }

    /// The same counter at a dependence's sink.
    pub fn at_sink(self) -> Var {
        if let Var::Counter(id) = self { Var::Sink(id) } else { self }
    }
}

impl LoopId {
    pub fn counter(self) -> Poly {
        Var::Counter(self).into()
    }
}
