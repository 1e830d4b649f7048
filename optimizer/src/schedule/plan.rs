//! A schedule, as a tree of loops. Each loop's variable is a plain parameter of what is inside it, so tiles need no
//! integer division and may have sizes that are known only at run time.

use crate::algebra::{LoopId, Poly, Var};
use crate::isl::Set;
use crate::model::{ExprId, StatementId};
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Clone)]
pub enum Plan {
    Run(Run),
    Sequence(Vec<Branch>),
    Loop(Header, Rc<Plan>),
    Pack(Rc<Pack>, Rc<Plan>),
}

/// For each combination of the open jammed loops' lanes, in order, each statement on all vector lanes.
#[derive(Clone)]
pub struct Run {
    pub statements: Vec<StatementId>,
    /// Whether no instance here depends on another.
    pub independent: bool,
    /// Known bounds on trip counts, for estimates.
    pub limits: Rc<Limits>,
}

pub type Limits = BTreeMap<(StatementId, LoopId), f64>;

#[derive(Clone)]
pub struct Branch {
    /// The statements that run here, each perhaps only within a set.
    pub parts: BTreeMap<StatementId, Option<Set>>,
    /// The fraction of their instances that this is thought to be.
    pub share: f64,
    pub plan: Plan,
}

/// Runs the instances in the order of their positions, some number of positions at a time.
#[derive(Clone)]
pub struct Header {
    pub var: Var,
    pub positions: BTreeMap<StatementId, Poly>,
    pub step: Step,
    pub sharing: Sharing,
}

/// Whether a loop's steps are dealt out to threads.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    Serial,
    Independent,
    /// The body is a loop of tiles, and each tile waits until the step before has got past it: a wavefront.
    Pipelined,
}

#[derive(Clone, PartialEq)]
pub enum Step {
    Single,
    /// The body orders the instances of a step further.
    Tile(Width),
    /// Unroll-and-jam: the body runs once, and its statements once for each position.
    Jam(u32),
    /// The same with `units` vectors. With an origin, every step starts a whole number of vectors after it.
    Vector {
        lanes: u32,
        units: u32,
        origin: Option<Var>,
    },
}

#[derive(Clone, PartialEq)]
pub enum Width {
    Fixed(i128),
    /// Tiles of about equal widths: a multiple of `multiple`, and no more than `budget` divided by the extents of `per`.
    Balanced {
        budget: i128,
        per: Vec<LoopId>,
        multiple: i128,
    },
}

/// Computes an operand of some statements into a buffer first, in the order in which they will read it.
#[derive(Clone)]
pub struct Pack {
    /// They have the same loops and instances.
    pub users: Vec<StatementId>,
    pub operand: ExprId,
    /// For an operand that is read as vectors: the loop, the start of its tile, and the number of lanes.
    pub vectors: Option<(LoopId, Var, u32)>,
    /// Visits the operand's own loops, as the first user.
    pub fill: Plan,
}

impl Plan {
    pub fn within(self, headers: impl IntoIterator<Item = Header, IntoIter: DoubleEndedIterator>) -> Plan {
        headers.into_iter().rev().fold(self, |body, header| Plan::Loop(header, Rc::new(body)))
    }

    /// Whole statements, one group after another.
    pub fn sequence(mut groups: Vec<(Vec<StatementId>, Plan)>) -> Plan {
        if groups.len() == 1 {
            return groups.remove(0).1;
        }
        let branch = |(statements, plan): (Vec<StatementId>, Plan)| Branch {
            parts: statements.into_iter().map(|id| (id, None)).collect(),
            share: 1.0,
            plan,
        };
        Plan::Sequence(groups.into_iter().map(branch).collect())
    }

    /// This node and all below it, outer ones first. Does not enter the fills of packs.
    pub fn nodes(&self) -> Vec<&Plan> {
        let below = match self {
            Plan::Run(_) => Vec::new(),
            Plan::Sequence(branches) => branches.iter().flat_map(|branch| branch.plan.nodes()).collect(),
            Plan::Loop(_, body) | Plan::Pack(_, body) => body.nodes(),
        };
        [self].into_iter().chain(below).collect()
    }

    pub fn headers(&self) -> impl Iterator<Item = &Header> {
        self.nodes().into_iter().filter_map(|node| if let Plan::Loop(header, _) = node { Some(header) } else { None })
    }
}

impl Header {
    pub fn is_shared(&self) -> bool {
        self.sharing != Sharing::Serial
    }

    /// The loop that a statement moves along here: the innermost in its position that `is_free`.
    pub fn axis(&self, statement: StatementId, is_free: impl Fn(LoopId) -> bool) -> Option<LoopId> {
        let position = &self.positions[&statement];
        position.counters().rev().filter(|id| is_free(*id)).find(|id| {
            position
                .stride(Var::Counter(*id))
                .and_then(|stride| stride.as_constant())
                .is_some_and(|stride| stride.abs() == 1)
        })
    }
}

impl Step {
    /// The most positions in one step, when that is a constant.
    pub fn width(&self) -> Option<i128> {
        match self {
            Step::Single => Some(1),
            Step::Tile(Width::Fixed(width)) => Some(*width),
            Step::Tile(_) => None,
            Step::Jam(copies) => Some((*copies).into()),
            Step::Vector { lanes, units, .. } => Some((lanes * units).into()),
        }
    }
}
