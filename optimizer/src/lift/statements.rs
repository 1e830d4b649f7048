//! Makes one statement of each store, check on data and update of a carried value, with its whole operand tree.
//!
//! Operands are computed again in each statement that uses them, so that they pin no order. Only a value whose inputs
//! have been overwritten by then, or that is slow and belongs to an outer loop, goes through a temporary.

use super::arrays::Arrays;
use super::domains::{DomainId, Lifter};
use crate::algebra::{Cond, LoopId, Poly, Var};
use crate::model::{Access, Expr, ExprId, Op, Origin, ParamValue, Statement, Type};
use crate::refusal::{Reason, Refusal};
use crate::structure::{Node, NodeId, Position, Tree};
use std::collections::HashMap;

const MAX_STATEMENTS: usize = 48;

/// Where a value is wanted.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Site {
    pub owner: Option<LoopId>,
    /// Where the value matters.
    pub domain: DomainId,
    /// Where it is computed: also where a select then takes the other side.
    computed: DomainId,
    pub order: Order,
}

impl Site {
    pub fn new(owner: Option<LoopId>, domain: DomainId, order: Order) -> Site {
        Site { owner, domain, computed: domain, order }
    }
}

/// Statements stand in this order: by position in the tree, and then by rank among those that share one.
pub type Order = (Position, usize);

pub const AFTER: usize = usize::MAX;

pub struct Statements<'a, 'tree> {
    pub tree: &'tree Tree,
    pub lifter: &'a mut Lifter<'tree>,
    pub memory: &'a mut Arrays,
    data_checks: &'a [usize],
    built: Vec<(Order, Statement)>,
    /// For each carried value, the outermost one that shares its temporary.
    pub homes: Vec<usize>,
    /// For each carried value, the array element that always holds it too.
    pub mirrors: Vec<Option<Access>>,
    temporaries: HashMap<usize, Access>,
    saved: HashMap<NodeId, Access>,
    values: HashMap<(Site, NodeId), ExprId>,
    pub stale: HashMap<(Site, NodeId), bool>,
}

pub fn build(lifter: &mut Lifter, memory: &mut Arrays, data_checks: &[usize]) -> Result<Vec<Statement>, Refusal> {
    let tree = lifter.tree;
    if tree.stores.len() + data_checks.len() > MAX_STATEMENTS {
        return Err(Reason::TooLarge("48 statements").into());
    }
    let (homes, mirrors) = ((0..tree.carried.len()).collect(), vec![None; tree.carried.len()]);
    let (built, temporaries, saved, values, stale) = Default::default();
    let mut all =
        Statements { tree, lifter, memory, data_checks, built, homes, mirrors, temporaries, saved, values, stale };
    for outer in 0..tree.carried.len() {
        all.mirrors[outer] = all.mirror(outer);
    }
    for outer in (0..tree.carried.len()).filter(|outer| all.mirrors[*outer].is_none()) {
        let inner = all.lifter.is_data(outer).then(|| all.lifter.handed_on(outer)).flatten();
        if let Some(inner) = inner.filter(|inner| all.homes[*inner] == *inner && all.mirrors[*inner].is_none()) {
            all.homes[inner] = all.homes[outer];
        }
    }

    let stores = tree
        .stores
        .iter()
        .zip(all.memory.stores.clone())
        .map(|((store, value), regular)| (&store.at, *value, Some(regular.access)));
    for (point, value, target) in
        stores.chain(data_checks.iter().map(|check| (&tree.checks[*check].at, tree.checks[*check].holds, None)))
    {
        let (domain, on_data) = all.lifter.domain_at(point)?;
        all.assign(&Site::new(Some(point.owner), domain, (point.position, 0)), target, value, &on_data)?;
    }
    let results =
        all.lifter.symbolic.params.add("result", Type::Pointer, ParamValue::Input(tree.inputs.len(), Origin::Unique));
    let array = all.memory.add("result", None);
    for (output, at) in tree.outputs.iter().zip(0..) {
        let address = Poly::from(Var::Param(results)) + 16 * at;
        let target = Access { array, ty: tree.ty(*output), align: 8, address, subscripts: vec![at.into()], width: 1 };
        all.assign(&Site::new(None, Lifter::EVERYWHERE, (Position::MAX, 0)), Some(target), *output, &[])?;
    }
    if all.built.len() > MAX_STATEMENTS {
        return Err(Reason::TooLarge("48 statements").into());
    }
    all.built.sort_by_key(|(order, _)| *order);
    Ok(all.built.into_iter().map(|(_, statement)| statement).collect())
}

impl Statements<'_, '_> {
    fn assign(
        &mut self,
        site: &Site,
        target: Option<Access>,
        value: NodeId,
        on_data: &[NodeId],
    ) -> Result<(), Refusal> {
        let enabled = self.all(site, on_data)?;
        let value = match (&self.tree.nodes[value], &target) {
            (Node::Constant(_, bits), Some(target)) => self.intern(Expr::Constant(target.ty, *bits)),
            _ => self.value(site, value)?,
        };
        let copies_itself = matches!(&self.lifter.symbolic.params.exprs[value], Expr::Read { access, .. } if Some(access) == target.as_ref());
        if !copies_itself {
            let (loops, domain) = (self.tree.chain(site.owner), self.lifter.set(site.domain));
            self.built.push((site.order, Statement { loops, domain, target, value, enabled }));
        }
        Ok(())
    }

    fn intern(&mut self, expr: Expr) -> ExprId {
        self.lifter.symbolic.params.exprs.intern(expr)
    }

    fn both(&mut self, first: ExprId, second: ExprId) -> ExprId {
        let no = self.intern(Expr::Constant(Type::BOOL, 0));
        self.intern(Expr::Apply(Op::Select, Type::BOOL, vec![first, second, no]))
    }

    pub fn all(&mut self, site: &Site, tests: &[NodeId]) -> Result<Option<ExprId>, Refusal> {
        let tests = tests.iter().map(|test| self.value(site, *test)).collect::<Result<Vec<_>, _>>()?;
        Ok(tests.into_iter().reduce(|first, second| self.both(first, second)))
    }

    fn temporary(&mut self, name: &str, ty: Type, owner: Option<LoopId>) -> Access {
        let subscripts: Vec<Poly> = self.tree.chain(owner).into_iter().map(LoopId::counter).collect();
        let array = self.memory.add(&format!("{name}{}", self.memory.arrays.len()), Some(ty));
        Access::temporary(array, ty, subscripts)
    }

    fn read(&mut self, access: Access) -> ExprId {
        self.intern(Expr::Read { access, valid: Cond::TRUE, enabled: None })
    }

    fn value(&mut self, site: &Site, node: NodeId) -> Result<ExprId, Refusal> {
        let key = (site.clone(), node);
        if let Some(known) = self.values.get(&key) {
            return Ok(*known);
        }
        let slow_and_outer = matches!(&self.tree.nodes[node], Node::Apply(op, ..) if op.is_slow())
            && self.tree.level(node).is_some_and(|level| Some(level) != site.owner);
        let stale = self.is_stale(site, node);
        let value = match (stale || slow_and_outer).then(|| self.stored(site, node)).flatten() {
            Some(access) => self.read(access),
            None if slow_and_outer || (stale && self.source(site, node).is_some()) => self.save(node)?,
            None => self.compute(site, node)?,
        };
        self.values.insert(key, value);
        Ok(value)
    }

    fn compute(&mut self, site: &Site, node: NodeId) -> Result<ExprId, Refusal> {
        let (tree, ty) = (self.tree, self.tree.ty(node));
        if let Some(carried) = self.lifter.left_in(site.domain, node) {
            return self.home(carried).map(|access| self.read(access));
        }
        let expr = match &tree.nodes[node] {
            Node::Constant(..) | Node::Input(_) => {
                return Ok(self.lifter.symbolic.invariant_expr(node).expect("an invariant"));
            }
            Node::Carried(id) if self.lifter.is_data(*id) => return self.home(*id).map(|access| self.read(access)),
            Node::Carried(_) => {
                Expr::Index(self.lifter.data_index(site.domain, node).map_err(|_| Reason::TripCount)?, ty)
            }
            Node::Load(id) => self.load(site, *id)?,
            Node::Final(id, value) => return self.last_value(site, node, *id, *value),
            Node::Apply(Op::Select, _, parts) => return self.select(site, ty, parts),
            Node::Apply(op, _, operands) => Expr::Apply(
                op.clone(),
                ty,
                operands.iter().map(|operand| self.value(site, *operand)).collect::<Result<_, _>>()?,
            ),
        };
        Ok(self.intern(expr))
    }

    fn select(&mut self, site: &Site, ty: Type, parts: &[NodeId]) -> Result<ExprId, Refusal> {
        let ends_a_loop = parts[1..].iter().any(|part| self.lifter.ends_a_loop(*part));
        let on_indices = ends_a_loop || !self.lifter.symbolic.is_invariant(parts[0]);
        let Some(test) = on_indices.then(|| self.lifter.affine_test(site.domain, parts[0])).flatten() else {
            let operands = parts.iter().map(|part| self.value(site, *part)).collect::<Result<_, _>>()?;
            return Ok(self.intern(Expr::Apply(Op::Select, ty, operands)));
        };
        if let Some(taken) = test.as_constant() {
            return self.value(site, parts[if taken { 1 } else { 2 }]);
        }
        let mut operands = vec![self.intern(Expr::Holds(test.clone()))];
        for (side, cond) in [(parts[1], test.clone()), (parts[2], !test)] {
            let domain =
                if self.lifter.ends_a_loop(side) { self.lifter.narrow(site.domain, cond) } else { site.domain };
            operands.push(self.value(&Site { domain, ..site.clone() }, side)?);
        }
        Ok(self.intern(Expr::Apply(Op::Select, ty, operands)))
    }

    fn load(&mut self, site: &Site, id: usize) -> Result<Expr, Refusal> {
        let load = &self.tree.loads[id];
        let around = self.lifter.loop_domain(load.at.owner)?;
        let (_, reached, mut on_data) = self.lifter.restrict(around, &load.at.when);
        let valid = self.lifter.set(site.computed).simplify_cond(&reached);
        if let Some(regular) = self.memory.loads[id].clone() {
            // The guard has passed this bounds check for all data.
            let harmless = load.always_valid || (self.lifter.is_bounds_checked(load) && self.data_checks.is_empty());
            let enabled = if harmless { None } else { self.all(site, &on_data)? };
            return Ok(Expr::Read { access: regular.access, valid, enabled });
        }
        on_data.extend(
            load.at
                .checks
                .iter()
                .filter(|check| self.data_checks.contains(check))
                .map(|check| self.tree.checks[*check].holds),
        );
        if !self.memory.gathers.contains(&id) {
            self.memory.gathers.push(id);
        }
        let reached = self.intern(Expr::Holds(valid));
        let enabled = self.all(site, &on_data)?.map_or(reached, |on_data| self.both(reached, on_data));
        Ok(Expr::Gather { ty: load.ty, align: load.align, address: self.value(site, load.address)?, enabled })
    }

    /// The temporary of a carried value. Its first use brings in the statements that keep it.
    fn home(&mut self, carried: usize) -> Result<Access, Refusal> {
        let (tree, home) = (self.tree, self.homes[carried]);
        if let Some(access) = &self.mirrors[carried] {
            return Ok(access.clone());
        }
        if let Some(known) = self.temporaries.get(&home) {
            return Ok(known.clone());
        }
        let access = self.temporary("carried", tree.carried[home].ty, tree.loops[tree.carried[home].owner.0].parent);
        self.temporaries.insert(home, access.clone());
        for id in (0..tree.carried.len()).filter(|id| self.homes[*id] == home).collect::<Vec<_>>() {
            let (carried, found) = (&tree.carried[id], &tree.loops[tree.carried[id].owner.0]);
            let (initialized, updated) =
                self.lifter.initialized(carried.owner).zip(self.lifter.updated(id)).ok_or(Reason::TripCount)?;
            let before = Site::new(found.parent, initialized, (found.start, id));
            self.assign(&before, Some(access.clone()), carried.initial, &[])?;
            let at_end = Site::new(Some(carried.owner), updated, (found.end - 1, id + 1));
            self.assign(&at_end, Some(access.clone()), carried.next, &[])?;
        }
        Ok(access)
    }

    fn last_value(&mut self, site: &Site, node: NodeId, id: LoopId, value: NodeId) -> Result<ExprId, Refusal> {
        let ty = self.tree.ty(node);
        if let Ok(poly) = self.lifter.attempt(|lifter| lifter.data_index(site.domain, node)) {
            let pointers = self.lifter.symbolic.params.has_pointer(&poly);
            let is_row = poly.subterms().iter().any(|term| matches!(term, crate::algebra::Term::Row(_)));
            if !is_row && (pointers == (ty == Type::Pointer) || !pointers) {
                return Ok(self.intern(Expr::Index(poly, ty)));
            }
        }
        if !self.saved.contains_key(&node) {
            let found = &self.tree.loops[id.0];
            let (access, inside) = (self.temporary("last", ty, found.parent), self.lifter.loop_domain(id)?);
            let domain = self.lifter.narrow(inside, Cond::equal(id.counter(), self.lifter.last(id)));
            self.assign(&Site::new(Some(id), domain, (found.end - 1, 0)), Some(access.clone()), value, &[])?;
            self.saved.insert(node, access);
        }
        Ok(self.read(self.saved[&node].clone()))
    }

    /// Computes a node once, right where its operands are ready.
    fn save(&mut self, node: NodeId) -> Result<ExprId, Refusal> {
        if !self.saved.contains_key(&node) {
            let owner = self.tree.level(node);
            let domain = match self.tree.nodes[node] {
                Node::Load(id) => self.lifter.domain_at(&self.tree.loads[id].at)?.0,
                _ => self.lifter.domain_of(owner)?,
            };
            let site = Site::new(owner, domain, (self.ready(node, &mut HashMap::new()), AFTER));
            let value = self.compute(&site, node)?;
            let access = self.temporary("saved", self.ty(value, node), owner);
            let (loops, domain) = (self.tree.chain(owner), self.lifter.set(domain));
            self.built
                .push((site.order, Statement { loops, domain, target: Some(access.clone()), value, enabled: None }));
            self.saved.insert(node, access);
        }
        Ok(self.read(self.saved[&node].clone()))
    }

    /// A copied element may have been given another type than its node has.
    pub fn ty(&self, value: ExprId, node: NodeId) -> Type {
        if let Expr::Read { access, .. } = &self.lifter.symbolic.params.exprs[value] {
            access.ty
        } else {
            self.tree.ty(node)
        }
    }

    fn ready(&self, node: NodeId, known: &mut HashMap<NodeId, Position>) -> Position {
        if let Some(position) = known.get(&node) {
            return *position;
        }
        let position = match &self.tree.nodes[node] {
            Node::Constant(..) | Node::Input(_) => 0,
            Node::Load(id) => self.tree.loads[*id].at.position,
            Node::Carried(id) => self.tree.loops[self.tree.carried[*id].owner.0].start,
            Node::Final(id, _) => self.tree.loops[id.0].end,
            Node::Apply(_, _, operands) => {
                operands.iter().map(|operand| self.ready(*operand, known)).max().unwrap_or(0)
            }
        };
        *known.entry(node).or_insert(position)
    }
}
