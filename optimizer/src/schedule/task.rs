//! What is left to be ordered at some depth of the search.

use super::plan::{Header, Limits, Plan, Run, Sharing, Step};
use crate::algebra::{Cond, LoopId, Poly, Var};
use crate::isl::{Extreme, Set};
use crate::model::{Dependence, Model, StatementId};
use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Clone)]
pub struct Task<'a> {
    pub model: &'a Model,
    pub work: Rc<BTreeMap<StatementId, Set>>,
    pub statements: Vec<StatementId>,
    /// Those that the outer loops leave open.
    pub edges: Vec<Rc<Edge>>,
    /// The loops that have one value here.
    pub fixed: BTreeSet<LoopId>,
    pub outer: Vec<Header>,
    pub limits: Rc<Limits>,
}

/// A dependence, and which way it can go along each loop that its ends share.
pub struct Edge {
    pub dependence: Dependence,
    signs: BTreeMap<LoopId, Signs>,
}

#[derive(Clone, Copy)]
pub struct Signs {
    pub back: bool,
    pub still: bool,
    pub forward: bool,
}

impl Edge {
    fn new(model: &Model, dependence: Dependence) -> Rc<Edge> {
        let signs = |id: &LoopId| {
            let (from, to, relation) = (id.counter(), Var::Sink(*id), &dependence.relation);
            let [back, still, forward] =
                [Cond::lt(to, &from), Cond::equal(to, &from), Cond::lt(&from, to)].map(|way| relation.allows(&way));
            (*id, Signs { back, still, forward })
        };
        let signs = model.statements[dependence.source]
            .shared_loops(&model.statements[dependence.sink])
            .iter()
            .map(signs)
            .collect();
        Rc::new(Edge { dependence, signs })
    }

    pub fn along(&self, id: LoopId) -> Option<Signs> {
        self.signs.get(&id).copied()
    }

    pub fn moves_along(&self, id: LoopId) -> bool {
        self.along(id).is_some_and(|signs| signs.back || signs.forward)
    }

    /// Whether it can join two instances of one iteration of each of `loops`.
    pub fn stays_within(&self, loops: &[LoopId]) -> bool {
        loops.iter().all(|id| self.along(*id).is_none_or(|signs| signs.still))
    }
}

impl std::ops::Deref for Edge {
    type Target = Dependence;
    fn deref(&self) -> &Dependence {
        &self.dependence
    }
}

impl<'a> Task<'a> {
    pub fn whole(model: &'a Model, dependences: &[Dependence]) -> Task<'a> {
        let work = model.statements.iter().map(|statement| statement.domain.and(&model.context)).enumerate().collect();
        let (statements, edges) = (
            (0..model.statements.len()).collect(),
            dependences.iter().map(|one| Edge::new(model, one.clone())).collect(),
        );
        Task {
            model,
            work: Rc::new(work),
            statements,
            edges,
            fixed: BTreeSet::new(),
            outer: Vec::new(),
            limits: Rc::default(),
        }
        .limited()
    }

    /// Finds the loops that run at most a constant number of times. Tiled loops are left to their headers.
    fn limited(mut self) -> Task<'a> {
        let mut limits = (*self.limits).clone();
        for &id in &self.statements {
            let mut pairs = self.work[&id].and(&self.work[&id].at_sink());
            for &one in &self.model.statements[id].loops {
                let tiled = self.outer.iter().any(|header| header.axis(id, |_| true) == Some(one));
                let span = (!tiled)
                    .then(|| pairs.bound(Extreme::Greatest, &(Poly::from(Var::Sink(one)) - one.counter())))
                    .flatten();
                limits.extend(span.map(|span| ((id, one), span as f64 + 1.0)));
                pairs = pairs.given(&Cond::equal(one.counter(), Var::Sink(one)));
            }
        }
        self.limits = Rc::new(limits);
        self
    }

    pub fn free(&self, statement: StatementId) -> Vec<LoopId> {
        self.model.statements[statement].loops.iter().copied().filter(|id| !self.fixed.contains(id)).collect()
    }

    /// The free loops around all statements.
    pub fn shared(&self) -> Vec<LoopId> {
        let in_all =
            |id: &LoopId| self.statements.iter().all(|statement| self.model.statements[*statement].loops.contains(id));
        self.free(self.statements[0]).into_iter().filter(in_all).collect()
    }

    /// The statements with the most free loops that do repeat.
    pub fn deepest(&self) -> Vec<StatementId> {
        let repeats =
            |statement: StatementId, id: &LoopId| self.limits.get(&(statement, *id)).is_none_or(|limit| *limit > 1.0);
        self.statements
            .iter()
            .copied()
            .max_set_by_key(|statement| self.free(*statement).iter().filter(|id| repeats(*statement, id)).count())
    }

    pub fn is_tiled(&self) -> bool {
        self.outer.iter().any(|header| matches!(header.step, Step::Tile(_)))
    }

    pub fn only(&self, statements: &[StatementId]) -> Task<'a> {
        let edges = self
            .edges
            .iter()
            .filter(|edge| statements.contains(&edge.source) && statements.contains(&edge.sink))
            .cloned()
            .collect();
        Task { statements: statements.to_vec(), edges, ..self.clone() }
    }

    pub fn header(&self, var: Var, position: Poly, step: Step) -> Header {
        Header {
            var,
            positions: self.statements.iter().map(|id| (*id, position.clone())).collect(),
            step,
            sharing: Sharing::Serial,
        }
    }

    pub fn single(&self, id: LoopId) -> Header {
        self.header(Var::Counter(id), id.counter(), Step::Single)
    }

    /// The task within one iteration of a shared loop.
    pub fn fix(&self, id: LoopId) -> Task<'a> {
        let mut inside = self.clone();
        inside.edges.retain(|edge| edge.stays_within(&[id]));
        inside.fixed.insert(id);
        inside.outer.push(self.single(id));
        inside
    }

    /// Some of the instances. Statements with none drop out.
    pub fn restricted(&self, parts: &BTreeMap<StatementId, Option<Set>>) -> Task<'a> {
        let narrowed = parts.iter().map(|(id, part)| {
            (*id, part.as_ref().map_or_else(|| self.work[id].clone(), |part| self.work[id].and(part).coalesced()))
        });
        let work: BTreeMap<StatementId, Set> = narrowed.filter(|(_, instances)| !instances.is_empty()).collect();
        let edges = self.edges.iter().filter_map(|edge| {
            let relation =
                self.relation(edge).and(work.get(&edge.source)?).and(&work.get(&edge.sink)?.at_sink()).coalesced();
            (!relation.is_empty()).then(|| Edge::new(self.model, Dependence { relation, ..edge.dependence.clone() }))
        });
        Task { edges: edges.collect(), statements: work.keys().copied().collect(), work: Rc::new(work), ..self.clone() }
            .limited()
    }

    /// The task within one step of each of some tile loops of fixed widths.
    pub fn within_tiles(&self, headers: &[Header]) -> Task<'a> {
        let in_tile = |id: &StatementId| {
            let each = headers.iter().map(|header| {
                Cond::between(0, &header.positions[id] - header.var, header.step.width().expect("a fixed width") - 1)
            });
            (*id, Some(Set::of(&Cond::all(each))))
        };
        let outer = self.outer.iter().chain(headers).cloned().collect();
        Task { outer, ..self.clone() }.restricted(&self.statements.iter().map(in_tile).collect())
    }

    /// An edge's pairs that lie within one iteration of the fixed loops.
    pub fn relation(&self, edge: &Edge) -> Set {
        edge.relation.given(&Cond::all(
            self.fixed
                .iter()
                .filter(|id| edge.along(**id).is_some())
                .map(|id| Cond::equal(id.counter(), Var::Sink(*id))),
        ))
    }

    /// Whether no dependence goes backwards among these positions.
    pub fn respects(&self, positions: &BTreeMap<StatementId, Poly>) -> bool {
        let binding = self.edges.iter().filter(|edge| !edge.commutes);
        binding.into_iter().all(|edge| {
            self.relation(edge).implies(&Cond::le(&positions[&edge.source], positions[&edge.sink].at_sink()))
        })
    }

    /// The groups of statements that depend on each other in a cycle or are `tied`, in an order that is legal and
    /// otherwise as written.
    pub fn components(&self, tied: &dyn Fn(StatementId, StatementId) -> bool) -> Vec<Vec<StatementId>> {
        let mut graph: DiGraphMap<StatementId, ()> =
            self.edges.iter().filter(|edge| !edge.commutes).map(|edge| (edge.source, edge.sink)).collect();
        self.statements.iter().for_each(|id| _ = graph.add_node(*id));
        for (a, b) in self.statements.iter().copied().tuple_combinations().filter(|(a, b)| tied(*a, *b)) {
            graph.extend([(a, b), (b, a)]);
        }
        let mut waiting = petgraph::algo::tarjan_scc(&graph)
            .into_iter()
            .map(|group| group.into_iter().sorted().collect_vec())
            .sorted()
            .collect_vec();
        let mut ordered = Vec::new();
        while !waiting.is_empty() {
            let feeds = |from: &[StatementId], to: &[StatementId]| {
                from != to && from.iter().cartesian_product(to).any(|(a, b)| graph.contains_edge(*a, *b))
            };
            let ready = waiting
                .iter()
                .position(|group| !waiting.iter().any(|other| feeds(other, group)))
                .expect("components form no cycle");
            ordered.push(waiting.remove(ready));
        }
        ordered
    }

    /// The free loops other than `taken`, nested as written. `innermost` may replace a loop around plain statements.
    pub fn as_written(&self, taken: &[LoopId], innermost: &mut dyn FnMut(&Task, LoopId) -> Option<Header>) -> Plan {
        let next = |statement: &StatementId| self.free(*statement).into_iter().find(|id| !taken.contains(id));
        let mut groups = Vec::new();
        for (id, group) in &self.statements.iter().copied().chunk_by(next) {
            let group = self.only(&group.collect_vec());
            let plan = match id {
                None => group.run(),
                Some(id) => {
                    let is_last = group.statements.iter().all(|statement| {
                        group.free(*statement).iter().all(|other| *other == id || taken.contains(other))
                    });
                    match is_last.then(|| innermost(&group, id)).flatten() {
                        Some(header) => group.run().within([header]),
                        None => group.fix(id).as_written(taken, innermost).within([group.single(id)]),
                    }
                }
            };
            groups.push((group.statements, plan));
        }
        Plan::sequence(groups)
    }

    pub fn run(&self) -> Plan {
        Plan::Run(Run {
            statements: self.statements.clone(),
            independent: self.edges.is_empty(),
            limits: self.limits.clone(),
        })
    }
}
