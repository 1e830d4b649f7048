//! What is known at one point of the generated code.

use super::code::{Lanes, Place};
use super::storage::Layout;
use crate::algebra::{Cond, LoopId, Poly, Var};
use crate::isl::Set;
use crate::model::{Access, ArrayId, ExprId, Model, StatementId, Touch};
use crate::schedule::{Branch, Header};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

#[derive(Clone)]
pub struct Scope {
    /// What holds of the parameters, of the variables of the enclosing loops, and of every lane.
    pub context: Set,
    pub parts: Vec<Part>,
    pub lanes: Lanes,
    pub temporaries: HashMap<ArrayId, Home>,
    pub packed: HashMap<(StatementId, ExprId), Rc<Layout>>,
    /// Elements that are kept in registers, by array and subscripts.
    pub cached: HashMap<(ArrayId, Vec<Poly>), Place>,
    /// For those that are written only for some data: whether they have been.
    pub changed: HashMap<Place, Place>,
    /// The operand whose buffer is being filled.
    pub filling: Option<ExprId>,
}

#[derive(Clone)]
pub enum Home {
    Register(Place),
    Buffer(Rc<Layout>),
}

/// The instances of one statement that are still to run.
#[derive(Clone)]
pub struct Part {
    pub statement: StatementId,
    pub domain: Set,
    /// The counters that enclosing loops have fixed. The domain has these values in their place.
    pub values: BTreeMap<LoopId, Poly>,
}

impl Part {
    pub fn is_free(&self, var: Var) -> bool {
        matches!(var, Var::Counter(id) if !self.values.contains_key(&id))
    }

    pub fn poly(&self, poly: &Poly) -> Poly {
        poly.substitute(&|var| if let Var::Counter(id) = var { self.values.get(&id).cloned() } else { None })
    }

    pub fn cond(&self, cond: &Cond) -> Cond {
        cond.map(&mut |poly| self.poly(poly))
    }

    pub fn subscripts(&self, access: &Access) -> Vec<Poly> {
        access.subscripts.iter().map(|subscript| self.poly(subscript)).collect()
    }

    /// The values of the enclosing variables and lanes for which there is anything to do.
    pub fn active(&self) -> Set {
        self.domain.exists(|var| self.is_free(var))
    }

    /// The instances whose position in a loop is `value`.
    pub fn at(&self, header: &Header, value: &Poly) -> Part {
        let position = self.poly(&header.positions[&self.statement]);
        let mut part = self.clone();
        match header.axis(self.statement, |id| self.is_free(Var::Counter(id))) {
            Some(id) => {
                let counter = Var::Counter(id);
                let solved = (value - position.with(counter, &0.into())) * position.coefficient(counter);
                if solved != id.counter() {
                    part.domain = part.domain.with(counter, &solved);
                    part.values.values_mut().for_each(|other| *other = other.with(counter, &solved));
                }
                part.values.insert(id, solved);
            }
            None => part.domain = part.domain.given(&Cond::equal(position, value)),
        }
        part
    }
}

impl Scope {
    pub fn whole(model: &Model) -> Scope {
        let part = |(statement, found): (usize, &crate::model::Statement)| Part {
            statement,
            domain: found.domain.clone(),
            values: BTreeMap::new(),
        };
        let (parts, context) = (model.statements.iter().enumerate().map(part).collect(), model.context.clone());
        Scope {
            context,
            parts,
            lanes: Lanes::default(),
            temporaries: HashMap::new(),
            packed: HashMap::new(),
            cached: HashMap::new(),
            changed: HashMap::new(),
            filling: None,
        }
    }

    pub fn branch(&self, branch: &Branch) -> Scope {
        let restricted = self.parts.iter().filter_map(|part| {
            let Some(within) = branch.parts.get(&part.statement)? else { return Some(part.clone()) };
            let fixed = part.values.iter().filter(|(id, value)| **value != id.counter());
            let within = fixed.fold(within.clone(), |set, (id, value)| set.with(Var::Counter(*id), value));
            Some(Part { domain: part.domain.and(&within).coalesced(), ..part.clone() })
        });
        Scope { parts: restricted.collect(), ..self.clone() }
    }

    pub fn open_lanes(&self) -> Vec<Var> {
        self.lanes.jams.iter().map(|(var, _)| *var).chain(self.lanes.vector.map(|vector| vector.var)).collect()
    }

    /// The nodes that a part computes, and does not take from a buffer.
    pub fn nodes(&self, model: &Model, part: &Part) -> BTreeSet<ExprId> {
        let roots = self.filling.map_or_else(|| model.statements[part.statement].roots(), |operand| vec![operand]);
        let is_packed = |node| self.filling.is_none() && self.packed.contains_key(&(part.statement, node));
        model.exprs.reachable(&roots, &is_packed).into_iter().filter(|node| !is_packed(*node)).collect()
    }

    pub fn touches<'a>(&self, model: &'a Model) -> Vec<(&Part, Touch<'a>)> {
        let of_part = |part| {
            let nodes = self.nodes(model, part);
            let made = move |touch: &Touch| touch.read.map_or(self.filling.is_none(), |read| nodes.contains(&read));
            model.touches(part.statement).into_iter().filter(made).map(move |touch| (part, touch))
        };
        self.parts.iter().flat_map(of_part).collect()
    }
}

pub fn is_lane(var: Var) -> bool {
    matches!(var, Var::Lane(_))
}
