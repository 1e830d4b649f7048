//! From an invocation's first key to its outputs.
//!
//! An entry on the way holds a list of inputs, whose present values give the next key. One list is usually enough.
//! When an edit makes the crate read other files, the new list goes under the key at which the old one led nowhere.
//! So no entry is ever rewritten: branches do not displace each other, and a remote may be write-once.

use super::Request;
use super::inputs::Inputs;
use anyhow::Result;
use polyrustc_cache::{Content, Digest, Entry, Key, KeyBuilder, Store};
use std::time::Duration;

const INPUTS: &str = "inputs";
const LONGEST: usize = 16;

pub struct Chain {
    links: Vec<(Key, Inputs)>,
    /// Where the walk ended.
    end: Key,
}

impl Chain {
    /// Also gives the entry with the outputs, if it is there.
    pub fn walk(request: &Request) -> (Self, Option<Entry>) {
        let mut chain = Self { links: Vec::new(), end: request.facts.key() };
        while let Some(entry) = request.store.get(&chain.end) {
            let Some(list) = entry.artifacts.get(INPUTS) else { return (chain, Some(entry)) };
            let follow = || -> Result<_> {
                let inputs: Inputs = serde_json::from_slice(&request.store.read(list)?)?;
                Ok((next(&chain.end, &inputs, &inputs.values(request)?), inputs))
            };
            match follow() {
                Ok((key, inputs)) if chain.links.len() < LONGEST => {
                    chain.links.push((std::mem::replace(&mut chain.end, key), inputs));
                }
                _ => break,
            }
        }
        (chain, None)
    }

    /// Makes the next walk end at `outputs` for as long as `inputs` have these `values`.
    pub fn extend(&self, store: &Store, inputs: &Inputs, values: &[Digest], outputs: &Entry) -> Result<()> {
        let known = self.links.iter().position(|(_, list)| list == inputs);
        let (earlier, key) = known.map_or((&self.links[..], self.end), |at| (&self.links[..at], self.links[at].0));
        store.commit(&next(&key, inputs, values), outputs)?;
        // The earlier links are put again because a remote may lack them.
        for (key, list) in earlier.iter().map(|(key, list)| (key, list)).chain([(&key, inputs)]) {
            store.put(key, &[(INPUTS, Content::Bytes(&serde_json::to_vec(list)?))], Duration::ZERO)?;
        }
        Ok(())
    }
}

fn next(key: &Key, inputs: &Inputs, values: &[Digest]) -> Key {
    KeyBuilder::new("inputs").bytes(key).value(inputs).value(&values).finish()
}
