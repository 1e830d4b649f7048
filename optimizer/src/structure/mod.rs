//! Reads a loop's control flow into a tree of loops whose bodies are straight lists of predicated effects.
//!
//! Edges that we hope are never taken (panics, early returns, rare calls) become checks. What is left of each
//! iteration is acyclic, so branches turn into predicates and phis into selects.

mod cells;
mod grid;
mod prelude;
mod region;
mod resumption;
mod tree;
mod values;
mod walk;

pub use cells::Cell;
pub use grid::Grid;
pub use prelude::{Prelude, Step};
pub use region::Region;
pub use resumption::Resumption;
pub use tree::*;

use crate::llvm::{Block, Unit, Value};
use crate::prepare::Flow;
use crate::refusal::Refusal;
use std::collections::HashMap;

/// Where a nest stands in its function.
pub struct Site {
    pub preheader: Block,
    pub header: Block,
    pub exit: Block,
    /// What each of the tree's inputs is.
    pub inputs: Vec<Source>,
    /// Where each of the tree's outputs goes.
    pub outputs: Vec<Sink>,
    /// Lifetime markers that would not cover a call placed before the nest.
    pub markers: Vec<Value>,
    pub resumption: Option<Resumption>,
    /// The instruction behind each of the tree's loads, unless that is part of a `memcpy`.
    pub loads: HashMap<usize, Value>,
    /// For each loop's header, the block from which it is entered.
    pub entries: HashMap<Block, Block>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Value(Value),
    Cell(Cell),
    /// What a phi of the header starts or resumes with.
    Resumed(Value),
}

#[derive(Clone, Copy)]
pub enum Sink {
    Phi(Value),
    Cell(Cell),
    /// A phi of the header, for the original loop to go on from.
    Resumed(Value),
    /// Whether it has to go on.
    Unfinished,
}

pub fn read(unit: Unit, flow: &Flow, outermost: usize) -> Result<(Tree, Site), Refusal> {
    let region = Region::new(unit, flow, outermost)?;
    walk::Walk::new(&region).run()
}
