//! Tells whether a value can be computed again where it is used, or where else it can be found.

use super::statements::{AFTER, Order, Site, Statements};
use crate::algebra::{LoopId, Var};
use crate::model::Access;
use crate::structure::{Node, NodeId, Position};

impl Statements<'_, '_> {
    /// For a node that is read from memory or from a temporary: whether a write comes between it and the site.
    pub fn source(&mut self, site: &Site, node: NodeId) -> Option<bool> {
        let tree = self.tree;
        let (carried, since) = match (self.lifter.left_in(site.domain, node), &tree.nodes[node]) {
            (Some(carried), _) => (carried, tree.loops[tree.carried[carried].owner.0].end),
            (_, Node::Carried(id)) if self.lifter.is_data(*id) => (*id, tree.loops[tree.carried[*id].owner.0].start),
            (_, Node::Load(id)) => {
                let (load, regular) = (&tree.loads[*id], self.memory.loads[*id].as_ref());
                return Some(regular.is_some_and(|regular| {
                    self.is_overwritten(&regular.access, Some(load.at.owner), load.at.position, site)
                }));
            }
            _ => return None,
        };
        if let Some(access) = &self.mirrors[carried] {
            return Some(self.is_overwritten(access, tree.level(node), since, site));
        }
        let until = self.horizon(tree.level(node), site);
        let sharing = (0..tree.carried.len()).filter(|other| self.homes[*other] == self.homes[carried]);
        let mut writes = sharing.flat_map(|other| {
            let found = &tree.loops[tree.carried[other].owner.0];
            let hands_on = (0..tree.carried.len()).any(|inner| inner > other && self.homes[inner] == self.homes[other]);
            let starts_anew = !matches!(tree.nodes[tree.carried[other].initial], Node::Carried(outer) if self.homes[outer] == self.homes[other]);
            starts_anew.then_some((found.start, other)).into_iter().chain((!hands_on).then_some((found.end - 1, other + 1)))
        });
        Some(writes.any(|order| (since, AFTER) < order && order < until))
    }

    /// The latest statement that can run between a value of `level` and the site, within one iteration of `level`.
    fn horizon(&self, level: Option<LoopId>, site: &Site) -> Order {
        let deeper = self.tree.chain(site.owner).get(self.tree.chain(level).len()).copied();
        deeper.map_or(site.order, |id| (self.tree.loops[id.0].end, 0))
    }

    fn is_overwritten(&self, access: &Access, level: Option<LoopId>, since: Position, site: &Site) -> bool {
        let until = self.horizon(level, site);
        self.tree.stores.iter().zip(&self.memory.stores).any(|((store, _), regular)| {
            let distance = (&regular.access.address - &access.address).as_constant();
            let beside =
                distance.is_some_and(|distance| distance >= access.ty.bytes() || -distance >= store.ty.bytes());
            regular.access.array == access.array
                && !beside
                && since < store.at.position
                && (store.at.position, 0) < until
        })
    }

    pub fn is_stale(&mut self, site: &Site, node: NodeId) -> bool {
        let key = (site.clone(), node);
        if let Some(known) = self.stale.get(&key) {
            return *known;
        }
        let stale = self.source(site, node).unwrap_or_else(|| match &self.tree.nodes[node] {
            Node::Apply(_, _, operands) => operands.iter().any(|operand| self.is_stale(site, *operand)),
            _ => false,
        });
        *self.stale.entry(key).or_insert(stale)
    }

    /// LLVM keeps an element that a loop updates in a register, and goes on storing it. This undoes that.
    pub fn mirror(&mut self, id: usize) -> Option<Access> {
        let (tree, carried) = (self.tree, &self.tree.carried[id]);
        let (owner, found) = (carried.owner, &tree.loops[carried.owner.0]);
        let updated = self.lifter.is_data(id).then(|| self.lifter.updated(id))??;
        let at_end = Site::new(Some(owner), updated, (found.end - 1, 0));
        let access = self.stored(&at_end, carried.next).filter(|access| !access.address.has(Var::Counter(owner)))?;
        let before = Site::new(found.parent, self.lifter.initialized(owner)?, (found.start, 0));
        let loaded = match tree.nodes[carried.initial] {
            Node::Load(load) if tree.loads[load].at.when.iter().all(|test| found.around.contains(test)) => {
                self.memory.loads[load]
                    .as_ref()
                    .map(|regular| regular.access.clone())
                    .filter(|_| !self.is_stale(&before, carried.initial))
            }
            _ => None,
        };
        let is_same = |other: &Access| (&other.address, other.ty) == (&access.address, access.ty);
        let starts_there = loaded.iter().chain(&self.stored(&before, carried.initial)).any(is_same);
        // An iteration that stores without updating, or a second store, would make the two differ.
        let mut writers = tree.stores.iter().zip(self.memory.stores.clone()).filter(|((store, _), regular)| {
            regular.access.array == access.array && (found.start..found.end).contains(&store.at.position)
        });
        let (writer, others) = (writers.next()?.1.domain, writers.count());
        (starts_there && others == 0 && self.lifter.set(writer).is_within(&self.lifter.set(updated))).then_some(access)
    }

    /// The array element that an earlier store left this very value in.
    pub fn stored(&mut self, site: &Site, node: NodeId) -> Option<Access> {
        let (tree, chain) = (self.tree, self.tree.chain(site.owner));
        let earlier = |id: &usize| tree.stores[*id].1 == node && (tree.stores[*id].0.at.position, 0) < site.order;
        (0..tree.stores.len()).filter(earlier).find_map(|id| {
            let (point, access) = (&tree.stores[id].0.at, self.memory.stores[id].access.clone());
            let (domain, on_data) = self.lifter.domain_at(point).ok()?;
            let surely = chain.contains(&point.owner)
                && on_data.is_empty()
                && self.lifter.set(site.domain).is_within(&self.lifter.set(domain));
            (surely
                && access.ty == tree.ty(node)
                && !self.is_overwritten(&access, Some(point.owner), point.position, site))
            .then_some(access)
        })
    }
}
