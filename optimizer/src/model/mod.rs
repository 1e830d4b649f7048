//! The polyhedral model of one nest. It owns its data, and a changed model is a new value.

mod arena;
mod dependence;
mod describe;
mod escape;
mod expand;
mod op;
mod reduction;

pub use arena::Arena;
pub use dependence::Dependence;
pub use describe::array_name;
pub use expand::expansions;
pub use op::{Binary, Cast, Op, Relation, Sign, Type};

use crate::algebra::{Cond, LoopId, Poly, Var};
use crate::isl::Set;
use std::collections::{BTreeSet, HashMap};

pub type ArrayId = usize;
pub type ExprId = usize;
pub type StatementId = usize;

/// Parameters used as indices, and trip counts, are at most this in magnitude. Generated loop bounds then cannot
/// overflow.
pub const INDEX_LIMIT: i128 = 1 << 40;

#[derive(Clone)]
pub struct Model {
    pub frame: Frame,
    /// In the order of the text. Instances run in the order of the loops they share, and then in this one.
    pub statements: Vec<Statement>,
    /// What the guard establishes about the parameters of the domains.
    pub context: Set,
    /// The number of iterations of each loop, where that is invariant.
    pub trips: Vec<Option<Poly>>,
    /// Whether the original finds rows and columns by division, which keeps LLVM from vectorizing it.
    pub source_divides: bool,
}

/// What generated code needs of a model besides its loops. It holds nothing of isl's, and so may leave its thread.
#[derive(Clone)]
pub struct Frame {
    pub params: Vec<Param>,
    pub arrays: Vec<Array>,
    pub exprs: Arena<Expr>,
    /// What must succeed, in this order, for the model to describe the nest.
    pub guard: Vec<Guard>,
    /// For each parameter that is loaded, the number of the tree's load that it stands for.
    pub hoisted: HashMap<usize, usize>,
    /// The values that outlive the nest. The caller passes a pointer to 16 bytes for each, as the last input.
    pub outputs: Vec<Type>,
    /// Whether float reductions may be reordered, and products fused into sums.
    pub fast_floats: bool,
}

impl std::ops::Deref for Model {
    type Target = Frame;
    fn deref(&self) -> &Frame {
        &self.frame
    }
}

#[derive(Clone)]
pub struct Param {
    pub name: String,
    pub ty: Type,
    pub value: ParamValue,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ParamValue {
    Input(usize, Origin),
    /// Exact, or the guard fails.
    Derived(Poly),
    Computed(ExprId),
    /// From memory that no statement writes. Unless it is always valid, its `Guard::Load` defines it.
    Load {
        address: Poly,
        align: u32,
        always_valid: bool,
    },
}

/// What is known about the memory behind a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// No pointer of another `Unique` or `Reference` origin reaches the parts of it that are written.
    Unique,
    /// An argument that is a reference.
    Reference,
    Unknown,
}

#[derive(Clone)]
pub enum Guard {
    Require(Cond),
    Load {
        param: usize,
        address: Poly,
        align: u32,
    },
    /// Every `stride` bytes of a range hold the same integer as the parameter: all rows are equally long.
    Uniform {
        param: usize,
        places: Places,
    },
    /// No row of any of the tables overlaps another, or one of the spans, unless neither is written.
    DisjointRows {
        tables: Vec<(Places, Span)>,
        spans: Vec<Span>,
    },
}

/// The addresses `first`, `first + stride`, and so on up to `last`.
#[derive(Clone, Debug)]
pub struct Places {
    pub first: Poly,
    pub last: Poly,
    pub stride: i128,
}

/// The bytes from `start` up to but not including `end`.
#[derive(Clone, Debug)]
pub struct Span {
    pub start: Poly,
    pub end: Poly,
    pub written: bool,
}

#[derive(Clone)]
pub struct Array {
    pub name: String,
    /// `None` for the user's memory. Otherwise the element type of a scalar or array that we expanded, whose place is
    /// chosen with the schedule.
    pub temporary: Option<Type>,
    /// What to save, and put back if a check on data fails.
    pub undo: Vec<Span>,
}

#[derive(Clone)]
pub struct Statement {
    pub loops: Vec<LoopId>,
    pub domain: Set,
    /// `None` for a check on data: the nest gives up unless `value` is true.
    pub target: Option<Access>,
    pub value: ExprId,
    /// A condition on data, without which the statement does nothing.
    pub enabled: Option<ExprId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub array: ArrayId,
    pub ty: Type,
    pub align: u32,
    /// In bytes. A temporary's only tells which loops it varies with.
    pub address: Poly,
    /// Two accesses touch the same bytes only if these are equal. Empty for an array that is never written.
    pub subscripts: Vec<Poly>,
    /// How many consecutive values of the last subscript it covers.
    pub width: i128,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr<Place = Access> {
    Constant(Type, u64),
    Param(usize),
    /// Wrapped to the type.
    Index(Poly, Type),
    Holds(Cond),
    /// Any value, and no access, unless `valid` holds and `enabled` is true.
    Read {
        access: Place,
        valid: Cond,
        enabled: Option<ExprId>,
    },
    /// From memory that no statement writes, at an address that depends on data.
    Gather {
        ty: Type,
        align: u32,
        address: ExprId,
        enabled: ExprId,
    },
    Apply(Op, Type, Vec<ExprId>),
}

/// One access of a statement.
#[derive(Clone, Copy)]
pub struct Touch<'a> {
    pub access: &'a Access,
    /// The `Expr::Read`, or `None` for the write.
    pub read: Option<ExprId>,
    pub valid: &'a Cond,
}

impl<Place> Expr<Place> {
    pub fn operands(&self) -> Vec<ExprId> {
        match self {
            Expr::Read { enabled, .. } => enabled.iter().copied().collect(),
            Expr::Gather { address, enabled, .. } => vec![*address, *enabled],
            Expr::Apply(_, _, operands) => operands.clone(),
            _ => Vec::new(),
        }
    }

    /// The same node over other operands, indices and places.
    pub fn map<Other>(
        &self,
        operand: &mut dyn FnMut(ExprId) -> ExprId,
        index: &dyn Fn(&Poly) -> Poly,
        test: &dyn Fn(&Cond) -> Cond,
        place: &dyn Fn(&Place) -> Other,
    ) -> Expr<Other> {
        match self {
            Expr::Constant(ty, bits) => Expr::Constant(*ty, *bits),
            Expr::Param(id) => Expr::Param(*id),
            Expr::Index(poly, ty) => Expr::Index(index(poly), *ty),
            Expr::Holds(cond) => Expr::Holds(test(cond)),
            Expr::Read { access, valid, enabled } => {
                Expr::Read { access: place(access), valid: test(valid), enabled: enabled.map(operand) }
            }
            Expr::Gather { ty, align, address, enabled } => {
                Expr::Gather { ty: *ty, align: *align, address: operand(*address), enabled: operand(*enabled) }
            }
            Expr::Apply(op, ty, operands) => {
                Expr::Apply(op.clone(), *ty, operands.iter().copied().map(operand).collect())
            }
        }
    }
}

impl Expr {
    /// The index computations of this node alone.
    pub fn polys(&self) -> Vec<&Poly> {
        match self {
            Expr::Index(poly, _) => vec![poly],
            Expr::Holds(cond) => cond.polys(),
            Expr::Read { access, valid, .. } => valid.polys().into_iter().chain([&access.address]).collect(),
            _ => Vec::new(),
        }
    }
}

impl<Place> Arena<Expr<Place>> {
    /// The nodes that `roots` are computed from, operands first, not looking inside those that `stop`.
    pub fn reachable(&self, roots: &[ExprId], stop: &dyn Fn(ExprId) -> bool) -> BTreeSet<ExprId> {
        let (mut pending, mut seen) = (roots.to_vec(), BTreeSet::new());
        while let Some(expr) = pending.pop() {
            if seen.insert(expr) && !stop(expr) {
                pending.extend(self[expr].operands());
            }
        }
        seen
    }
}

impl Param {
    /// The parameters that it is computed from.
    pub fn operands(&self, exprs: &Arena<Expr>) -> Vec<usize> {
        let of_poly = |poly: &Poly| {
            poly.vars().into_iter().filter_map(|var| if let Var::Param(id) = var { Some(id) } else { None }).collect()
        };
        match &self.value {
            ParamValue::Input(..) => Vec::new(),
            ParamValue::Derived(poly) | ParamValue::Load { address: poly, .. } => of_poly(poly),
            ParamValue::Computed(expr) => {
                let nodes = exprs.reachable(&[*expr], &|_| false).into_iter();
                nodes.filter_map(|node| if let Expr::Param(id) = exprs[node] { Some(id) } else { None }).collect()
            }
        }
    }
}

impl Statement {
    pub fn roots(&self) -> Vec<ExprId> {
        self.enabled.into_iter().chain([self.value]).collect()
    }

    /// The loops around both statements.
    pub fn shared_loops(&self, other: &Statement) -> &[LoopId] {
        &self.loops[..self.loops.iter().zip(&other.loops).take_while(|(a, b)| a == b).count()]
    }
}

impl Access {
    pub fn temporary(array: ArrayId, ty: Type, subscripts: Vec<Poly>) -> Access {
        // Each subscript has a stride of its own, so that none cancels another.
        let address = subscripts.iter().enumerate().map(|(at, subscript)| subscript * Var::Size(at)).sum();
        Access { array, ty, align: ty.bytes() as u32, address, subscripts, width: 1 }
    }

    /// { counters, sinks : this access at the counters and `other` at the sinks share a byte }
    pub fn meets(&self, other: &Access) -> Cond {
        let last = self.subscripts.len().saturating_sub(1);
        Cond::all(self.subscripts.iter().zip(&other.subscripts).enumerate().map(|(at, (a, b))| {
            match (self.width, other.width) {
                (mine, theirs) if at == last && mine + theirs > 2 => {
                    Cond::between(1 - mine, a - b.at_sink(), theirs - 1)
                }
                _ => Cond::equal(a, b.at_sink()),
            }
        }))
    }
}

impl Model {
    pub fn ty(&self, expr: ExprId) -> Type {
        match &self.exprs[expr] {
            Expr::Constant(ty, _) | Expr::Index(_, ty) | Expr::Gather { ty, .. } | Expr::Apply(_, ty, _) => *ty,
            Expr::Param(id) => self.params[*id].ty,
            Expr::Holds(_) => Type::BOOL,
            Expr::Read { access, .. } => access.ty,
        }
    }

    pub fn nodes(&self, statement: StatementId) -> BTreeSet<ExprId> {
        self.exprs.reachable(&self.statements[statement].roots(), &|_| false)
    }

    pub fn touches(&self, statement: StatementId) -> Vec<Touch<'_>> {
        static ALWAYS: Cond = Cond::TRUE;
        let reads = self.nodes(statement).into_iter().filter_map(|expr| match &self.exprs[expr] {
            Expr::Read { access, valid, .. } => Some(Touch { access, read: Some(expr), valid }),
            _ => None,
        });
        reads
            .chain(self.statements[statement].target.iter().map(|access| Touch { access, read: None, valid: &ALWAYS }))
            .collect()
    }

    /// The loops along which a value may change.
    pub fn varies_with(&self, expr: ExprId) -> BTreeSet<LoopId> {
        let nodes = self.exprs.reachable(&[expr], &|_| false);
        nodes.into_iter().flat_map(|node| self.exprs[node].polys()).flat_map(Poly::counters).collect()
    }

    /// Changes a statement's accesses, given each one's `Touch::read`. Returns each old node's new number.
    pub fn rewrite(
        &mut self,
        id: StatementId,
        change: &dyn Fn(Option<ExprId>, &Access) -> Access,
    ) -> HashMap<ExprId, ExprId> {
        let mut new = HashMap::new();
        for node in self.nodes(id) {
            let changed = self.exprs[node]
                .map(&mut |operand| new[&operand], &Poly::clone, &Cond::clone, &|access| change(Some(node), access));
            new.insert(node, self.frame.exprs.intern(changed));
        }
        let statement = &mut self.statements[id];
        statement.target = statement.target.as_ref().map(|target| change(None, target));
        (statement.value, statement.enabled) = (new[&statement.value], statement.enabled.map(|test| new[&test]));
        new
    }

    pub fn is_speculative(&self) -> bool {
        self.statements.iter().any(|statement| statement.target.is_none())
    }
}
