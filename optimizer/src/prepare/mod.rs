//! Finds the functions that may hold a nest, and brings copies of them into a form that can be lifted.

mod copies;
mod flow;
mod inlining;
mod latches;
mod select;

pub use copies::Copies;
pub use flow::{Flow, NaturalLoop};
pub use select::{Hopeless, obstacle, select};
