//! A model as files that people and other tools read and edit.

mod graphviz;
mod jscop;

pub use jscop::import;

use crate::model::{Dependence, Model};

/// Each file's text, by its extension.
pub fn export(name: &str, model: &Model, dependences: &[Dependence]) -> Vec<(String, String)> {
    vec![
        ("jscop".to_owned(), jscop::export(name, model)),
        ("dot".to_owned(), graphviz::graph(name, model, dependences)),
    ]
}
