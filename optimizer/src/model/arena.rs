//! Interned nodes of a directed acyclic graph.

use std::collections::HashMap;
use std::hash::Hash;

/// Equal nodes get one number, and a node's operands have lower numbers than it has.
#[derive(Clone)]
pub struct Arena<T> {
    nodes: Vec<T>,
    numbers: HashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Arena<T> {
    pub fn intern(&mut self, node: T) -> usize {
        *self.numbers.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Arena { nodes: Vec::new(), numbers: HashMap::new() }
    }
}

impl<T: PartialEq> PartialEq for Arena<T> {
    fn eq(&self, other: &Self) -> bool {
        self.nodes == other.nodes
    }
}

impl<T> std::ops::Deref for Arena<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.nodes
    }
}
