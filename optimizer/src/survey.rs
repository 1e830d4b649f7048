//! Reads every nest of the candidate functions, and sorts them into families.

use crate::family::{self, Candidate, Family, Instance};
use crate::llvm::{Unit, Value};
use crate::prepare::{Flow, Hopeless};
use crate::structure::{self, Grid, Site};
use crate::target;
use std::collections::HashMap;

#[derive(Default)]
pub struct Survey {
    pub families: Vec<Family>,
    pub sites: Vec<Site>,
    by_stem: HashMap<String, usize>,
}

impl Survey {
    pub fn read(&mut self, unit: Unit, function: Value, with_text: bool) {
        let (flow, text) = (Flow::of(function), with_text.then(|| function.print()));
        let nests = self.nests(unit, &flow, None, &text);
        self.add(function, nests);
    }

    pub fn note(&mut self, Hopeless { function, depth, location, refusal }: Hopeless) {
        self.add(function, vec![Candidate { read: Err(refusal), depth, location, canonical: None, inner: Vec::new() }]);
    }

    fn nests(&mut self, unit: Unit, flow: &Flow, parent: Option<usize>, text: &Option<String>) -> Vec<Candidate> {
        let is_nest = |id: &usize| {
            !flow.doomed[flow.loops[*id].header] && (flow.depth(*id) >= 2 || Grid::of(unit, flow, *id).is_some())
        };
        let candidate = |id: usize| {
            let read = structure::read(unit, flow, id).map(|(tree, site)| {
                self.sites.push(site);
                (tree, self.sites.len() - 1)
            });
            let (depth, location, inner) = (flow.depth(id), flow.location(id), self.nests(unit, flow, Some(id), text));
            Candidate { read, depth, location, canonical: text.clone(), inner }
        };
        flow.children(parent).into_iter().filter(is_nest).map(candidate).collect()
    }

    fn add(&mut self, function: Value, nests: Vec<Candidate>) {
        let (path, attribute) = (function.path(), |name| function.string_attribute(name).unwrap_or_default());
        let at = *self.by_stem.entry(family::stem(&path)).or_insert_with_key(|stem| {
            self.families.push(Family { stem: stem.clone(), instances: Vec::new() });
            self.families.len() - 1
        });
        let targets = target::targets(&attribute("target-cpu"), &attribute("target-features"));
        self.families[at].instances.push(Instance { path, targets, nests });
    }
}
