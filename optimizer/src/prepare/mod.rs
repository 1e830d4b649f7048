//! Picks the functions that may hold a nest, and brings copies of them into a form in which nests can be read.

mod arithmetic;
mod copies;
mod flow;
mod imports;
mod inlining;
mod latches;
mod obstacles;
mod select;
mod summary;

pub use copies::Copies;
pub use flow::{Flow, NaturalLoop};
pub use imports::select_with_imports;
pub use obstacles::obstacle;
pub use summary::Hopeless;
