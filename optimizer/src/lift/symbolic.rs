//! Integer values as polynomials and tests as conditions, without regard to where they are used.
//!
//! A polynomial equals its node modulo the node's width. Comparing, widening and dividing read it as an integer, which
//! is right only in a range: that is the node's obligation, to be required wherever the node is used.

use super::params::Params;
use super::recurrence::Solution;
use crate::algebra::{Cond, LoopId, Poly, Term, Var};
use crate::model::{Binary, Cast, Expr, ExprId, Op, ParamValue, Relation, Sign, Type};
use crate::structure::{Node, NodeId, Tree};
use std::collections::{BTreeSet, HashMap};

const MAX_PRODUCTS: usize = 40;
const MAX_DEGREE: usize = 6;

pub struct Symbolic<'a> {
    pub tree: &'a Tree,
    pub params: Params,
    /// The load behind each hoisted parameter.
    pub hoisted: HashMap<usize, usize>,
    pub obligations: HashMap<NodeId, Cond>,
    pub(super) solutions: HashMap<LoopId, Solution>,
    pub(super) unsolvable: BTreeSet<usize>,
    invariant: Vec<bool>,
    opaque: BTreeSet<NodeId>,
    indices: HashMap<usize, Poly>,
    polys: HashMap<NodeId, Option<Poly>>,
    conds: HashMap<NodeId, Option<Cond>>,
}

impl<'a> Symbolic<'a> {
    pub fn new(tree: &'a Tree, unsolvable: &BTreeSet<usize>) -> Symbolic<'a> {
        let mut invariant: Vec<bool> = Vec::new();
        for node in tree.nodes.iter() {
            invariant.push(match node {
                Node::Constant(..) | Node::Input(_) => true,
                Node::Apply(_, _, operands) => operands.iter().all(|operand| invariant[*operand]),
                Node::Load(id) => invariant[tree.loads[*id].address],
                Node::Final(_, value) => invariant[*value],
                Node::Carried(_) => false,
            });
        }
        let (params, hoisted, obligations, solutions, opaque, indices, polys, conds) = Default::default();
        Symbolic {
            tree,
            params,
            hoisted,
            obligations,
            solutions,
            unsolvable: unsolvable.clone(),
            invariant,
            opaque,
            indices,
            polys,
            conds,
        }
    }

    pub fn is_invariant(&self, node: NodeId) -> bool {
        self.invariant[node]
    }

    /// Whether a node is a parameter, whose obligations are required when it is defined.
    pub fn is_opaque(&self, node: NodeId) -> bool {
        self.opaque.contains(&node)
    }

    /// What a load stands for, if any polynomial or parameter was derived from it.
    pub fn as_index(&self, load: usize) -> Option<Poly> {
        self.indices.get(&load).cloned()
    }

    pub fn poly(&mut self, node: NodeId) -> Option<Poly> {
        if let Some(known) = self.polys.get(&node) {
            return known.clone();
        }
        let modest = |poly: &Poly| {
            poly.subterms().len() <= MAX_PRODUCTS * MAX_DEGREE
                && poly.terms().count() <= MAX_PRODUCTS
                && poly
                    .terms()
                    .all(|(monomial, coefficient)| monomial.len() <= MAX_DEGREE && coefficient.abs() <= 1 << 63)
        };
        // A test that has a condition must keep its obligations.
        let is_test = matches!(self.tree.nodes[node], Node::Apply(_, Type::BOOL, _));
        let derived = self.is_integral(node).then(|| self.derive_poly(node).filter(modest));
        let poly = derived.and_then(|poly| if is_test { poly } else { poly.or_else(|| self.computed(node)) });
        self.polys.insert(node, poly.clone());
        poly
    }

    pub fn cond(&mut self, node: NodeId) -> Option<Cond> {
        if let Some(known) = self.conds.get(&node) {
            return known.clone();
        }
        let modest = |cond: &Cond| cond.polys().len() <= MAX_PRODUCTS;
        let cond = self.derive_cond(node).filter(modest).or_else(|| self.computed(node).map(|flag| Cond::le(1, flag)));
        self.conds.insert(node, cond.clone());
        cond
    }

    fn is_integral(&self, node: NodeId) -> bool {
        !self.tree.ty(node).is_float() && self.tree.ty(node).bits() <= 64
    }

    /// An invariant node as a parameter of its own, computed as the source computes it.
    fn computed(&mut self, node: NodeId) -> Option<Poly> {
        let expr = self.invariant_expr(node)?;
        self.opaque.insert(node);
        let id = match self.params.exprs[expr] {
            Expr::Param(id) => id,
            _ => self.params.add("", self.tree.ty(node), ParamValue::Computed(expr)),
        };
        Some(Var::Param(id).into())
    }

    pub fn invariant_expr(&mut self, node: NodeId) -> Option<ExprId> {
        let expr = match &self.tree.nodes[node] {
            _ if !self.invariant[node] => return None,
            Node::Constant(ty, bits) => Expr::Constant(*ty, *bits),
            Node::Input(id) => {
                let input = &self.tree.inputs[*id];
                Expr::Param(self.params.add(&input.name, input.ty, ParamValue::Input(*id, input.origin)))
            }
            Node::Load(id) => Expr::Param(self.hoist(*id)?),
            Node::Apply(op, ty, operands) => Expr::Apply(
                op.clone(),
                *ty,
                operands.iter().map(|operand| self.invariant_expr(*operand)).collect::<Option<_>>()?,
            ),
            Node::Final(_, value) => return self.invariant_expr(*value),
            Node::Carried(_) => return None,
        };
        Some(self.params.exprs.intern(expr))
    }

    fn hoist(&mut self, id: usize) -> Option<usize> {
        let load = &self.tree.loads[id];
        let value =
            ParamValue::Load { address: self.poly(load.address)?, align: load.align, always_valid: load.always_valid };
        // Two loads of one row's length may be made for different rows.
        let param = match self.indices.get(&id).and_then(Poly::as_var) {
            Some(Var::Param(param)) => param,
            _ if self.invariant[load.address] => self.params.add("", load.ty, value),
            _ => self.params.add_distinct("", load.ty, value),
        };
        let first = self.hoisted.entry(param).or_insert(id);
        *first = id.min(*first);
        self.indices.insert(id, Var::Param(param).into());
        Some(param)
    }

    /// A pointer from a table is a row, and an integer beside it is taken to be the same for all rows.
    fn row_field(&mut self, id: usize) -> Option<Poly> {
        let (tree, load) = (self.tree, &self.tree.loads[id]);
        let address = self
            .poly(load.address)
            .filter(|address| !address.subterms().iter().any(|term| matches!(term, Term::Row(_))))?;
        if load.ty == Type::Pointer {
            return Some(self.indices.entry(id).or_insert(Term::Row(address).into()).clone());
        }
        let mut pointers = tree.loads.iter().filter(|other| other.ty == Type::Pointer && load.ty == Type::INDEX);
        // A pointer loaded later may depend on this very load.
        pointers
            .any(|other| tree.without_offsets(other.address) == tree.without_offsets(load.address))
            .then(|| Some(Var::Param(self.hoist(id)?).into()))?
    }

    fn derive_poly(&mut self, node: NodeId) -> Option<Poly> {
        let tree = self.tree;
        match &tree.nodes[node] {
            Node::Constant(Type::BOOL, bit) => Some(i128::from(*bit).into()),
            Node::Constant(ty, bits) => Some(ty.signed(*bits).into()),
            Node::Carried(id) => Some(Var::Carried(*id).into()),
            Node::Input(_) => None,
            Node::Load(id) => (!self.invariant[node]).then(|| self.row_field(*id))?,
            Node::Final(id, value) => {
                let value = self.poly(*value)?;
                self.at_exit(*id, &value)
            }
            Node::Apply(_, Type::BOOL, _) => Some(Poly::select(self.cond(node)?, 1.into(), 0.into())),
            Node::Apply(op, ty, operands) => self.apply(node, op, *ty, operands),
        }
    }

    fn apply(&mut self, node: NodeId, op: &Op, ty: Type, operands: &[NodeId]) -> Option<Poly> {
        let constant = operands.get(1).and_then(|operand| {
            if let Node::Constant(ty, bits) = self.tree.nodes[*operand] { Some(ty.signed(bits)) } else { None }
        });
        let power = constant
            .filter(|amount| (0..i128::from(ty.bits()).min(63)).contains(amount))
            .map(|amount| Poly::from(1 << amount));
        let is_mask = |bits: i128| bits > 0 && bits < 1 << 16 && (bits & (bits + 1)) == 0;
        if let Some([a, b]) =
            self.tree.rounded_up_quotient(node).filter(|[a, b]| !self.invariant[*a] && self.invariant[*b])
        {
            let (a, b) = (self.exact(node, a, Sign::Unsigned)?, self.exact(node, b, Sign::Unsigned)?);
            self.oblige(node, Cond::lt(0, &b));
            return Some(a.quotient_up(&b));
        }
        let poly = match op {
            Op::Binary(Binary::Add) | Op::Offset => self.poly(operands[0])? + self.poly(operands[1])?,
            Op::Binary(Binary::Sub) => self.poly(operands[0])? - self.poly(operands[1])?,
            Op::Binary(Binary::Mul) => {
                let (a, b) = (self.poly(operands[0])?, self.poly(operands[1])?);
                self.params.multiply(a, b)
            }
            Op::Binary(Binary::ShiftLeft) => self.poly(operands[0])? * power?,
            Op::Binary(Binary::Xor) if constant == Some(-1) => -self.poly(operands[0])? - 1,
            Op::Freeze | Op::Cast(Cast::Truncate) => self.poly(operands[0])?,
            Op::Cast(Cast::PointerToInt | Cast::IntToPointer) if ty.bits() == self.tree.ty(operands[0]).bits() => {
                // An integer that was never a pointer in our sight is no base to add offsets to.
                self.poly(operands[0])
                    .filter(|poly| ty != Type::Pointer || !poly.is_invariant() || self.params.has_pointer(poly))?
            }
            Op::Cast(Cast::Extend(Sign::Signed)) if self.tree.ty(operands[0]) == Type::BOOL => {
                -self.poly(operands[0])?
            }
            Op::Cast(Cast::Extend(sign)) => self.exact(node, operands[0], *sign)?,
            Op::Select if ty != Type::Pointer || !self.invariant[node] => {
                Poly::select(self.cond(operands[0])?, self.poly(operands[1])?, self.poly(operands[2])?)
            }
            // The rest is opaque to isl when invariant, and so is best left as the source wrote it.
            _ if self.invariant[node] => return None,
            Op::Binary(Binary::And) if constant.is_some_and(is_mask) => {
                self.poly(operands[0])?.remainder(&(constant? + 1).into())
            }
            Op::Binary(Binary::And) if constant.is_some_and(|bits| is_mask(!bits)) => {
                self.poly(operands[0])?.quotient(&(-constant?).into()) * -constant?
            }
            Op::Binary(Binary::ShiftRight(sign)) => self.exact(node, operands[0], *sign)?.quotient(&power?),
            Op::Binary(binary @ (Binary::Div(sign) | Binary::Rem(sign))) => {
                let (a, b) = (self.exact(node, operands[0], *sign)?, self.exact(node, operands[1], *sign)?);
                self.oblige(node, Cond::le(0, &a).and(Cond::lt(0, &b)));
                match (binary, b.as_constant()) {
                    (Binary::Div(_), Some(1..)) => a.quotient(&b),
                    (Binary::Rem(_), Some(1..)) => a.remainder(&b),
                    // What is left of a slice after a start that grows, counted in steps of a row.
                    (Binary::Div(_), None) if b.is_invariant() && a.varying_part().terms().all(|(_, by)| by < 0) => {
                        a.quotient(&b)
                    }
                    // A periodic border: the index is at most one period out.
                    (Binary::Rem(_), None) if b.is_invariant() && a.is_affine() => {
                        self.oblige(node, Cond::lt(&a, &b * 2));
                        Poly::select(Cond::lt(&a, &b), a.clone(), a - b)
                    }
                    _ => return None,
                }
            }
            Op::Intrinsic { name: name @ ("smin" | "smax" | "umin" | "umax" | "usub.sat"), .. } => {
                let sign = if name.starts_with('s') { Sign::Signed } else { Sign::Unsigned };
                let (a, b) = (self.exact(node, operands[0], sign)?, self.exact(node, operands[1], sign)?);
                match &name[1..] {
                    "min" => a.lesser(&b),
                    "max" => a.greater(&b),
                    _ => a.greater(&b) - b,
                }
            }
            Op::Intrinsic { name: name @ ("scmp" | "ucmp"), .. } => {
                let sign = if *name == "scmp" { Sign::Signed } else { Sign::Unsigned };
                let (a, b) = (self.exact(node, operands[0], sign)?, self.exact(node, operands[1], sign)?);
                Poly::select(Cond::lt(&a, &b), (-1).into(), Poly::select(Cond::lt(b, a), 1.into(), 0.into()))
            }
            Op::Intrinsic { name: "abs", .. } => {
                self.exact(node, operands[0], Sign::Signed).map(|a| a.greater(&-&a))?
            }
            _ => return None,
        };
        Some(poly)
    }

    fn oblige(&mut self, node: NodeId, cond: Cond) {
        let before = self.obligations.remove(&node).unwrap_or(Cond::TRUE);
        self.obligations.insert(node, before.and(cond));
    }

    /// The operand as an integer, on the obligation of `user`.
    fn exact(&mut self, user: NodeId, operand: NodeId, sign: Sign) -> Option<Poly> {
        let (poly, ty) = (self.poly(operand)?, self.tree.ty(operand));
        match self.tree.nodes[operand] {
            Node::Constant(_, bits) if sign == Sign::Unsigned => return Some(i128::from(bits).into()),
            _ if ty == Type::BOOL => return (sign == Sign::Unsigned).then_some(poly),
            _ => self.oblige(user, in_range(&poly, ty, sign)),
        }
        Some(poly)
    }

    fn derive_cond(&mut self, node: NodeId) -> Option<Cond> {
        let (op, operands) = match &self.tree.nodes[node] {
            Node::Apply(op, _, operands) => (op, operands),
            Node::Constant(_, bit) => return Some(Cond::constant(*bit == 1)),
            Node::Final(id, value) => {
                return self.cond(*value)?.try_map(&mut |poly| self.at_exit(*id, poly).ok_or(())).ok();
            }
            _ => return Some(Cond::le(1, self.poly(node)?)),
        };
        let either = |test: Cond, then: Cond, otherwise: Cond| match (then.as_constant(), otherwise.as_constant()) {
            (Some(true), _) => test.or(otherwise),
            (_, Some(true)) => (!test).or(then),
            _ => test.clone().and(then).or((!test).and(otherwise)),
        };
        Some(match op {
            Op::Binary(Binary::And) => self.cond(operands[0])?.and(self.cond(operands[1])?),
            Op::Binary(Binary::Or) => self.cond(operands[0])?.or(self.cond(operands[1])?),
            Op::Binary(Binary::Xor) => {
                let (a, b) = (self.cond(operands[0])?, self.cond(operands[1])?);
                either(b, !a.clone(), a)
            }
            Op::Select => either(self.cond(operands[0])?, self.cond(operands[1])?, self.cond(operands[2])?),
            Op::Freeze => self.cond(operands[0])?,
            Op::Cast(Cast::Truncate) => !Cond::zero(self.poly(operands[0])?.remainder(&2.into())),
            Op::Compare(relation, sign) => self.compare(node, *relation, *sign, operands[0], operands[1])?,
            Op::Overflows(binary, sign) if !self.invariant[node] => {
                let (a, b) = (self.exact(node, operands[0], *sign)?, self.exact(node, operands[1], *sign)?);
                let result = match binary {
                    Binary::Add => a + b,
                    Binary::Sub => a - b,
                    _ => self.params.multiply(a, b),
                };
                !in_range(&result, self.tree.ty(operands[0]), *sign)
            }
            _ => return None,
        })
    }

    fn compare(&mut self, node: NodeId, relation: Relation, sign: Sign, a: NodeId, b: NodeId) -> Option<Cond> {
        let modulus = 1i128 << self.tree.ty(a).bits().min(64);
        let cond = match relation {
            Relation::NotEqual => !self.compare(node, Relation::Equal, sign, a, b)?,
            Relation::AtLeast => !self.compare(node, Relation::Less, sign, a, b)?,
            Relation::Greater => self.compare(node, Relation::Less, sign, b, a)?,
            Relation::AtMost => !self.compare(node, Relation::Less, sign, b, a)?,
            _ if self.tree.ty(a) == Type::Pointer
                && self.invariant[node]
                && self.tree.nodes[b] == Node::Constant(Type::Pointer, 0) =>
            {
                return None;
            }
            Relation::Equal if self.tree.nodes[b] == Node::Constant(Type::Pointer, 0) => {
                let pointer = self.poly(a)?;
                self.oblige(node, Cond::lt(0, pointer));
                Cond::FALSE
            }
            Relation::Equal => {
                let difference = self.poly(a)? - self.poly(b)?;
                self.oblige(node, Cond::between(1 - modulus, &difference, modulus - 1));
                Cond::zero(difference)
            }
            // A negative index that wraps is a common way to test both ends at once.
            Relation::Less if sign == Sign::Unsigned && !self.invariant[a] => {
                let (index, limit) = (self.poly(a)?, self.exact(node, b, sign)?);
                self.oblige(node, Cond::between(&limit - modulus, &index, modulus - 1));
                Cond::le(0, &index).and(Cond::lt(index, limit))
            }
            Relation::Less => Cond::lt(self.exact(node, a, sign)?, self.exact(node, b, sign)?),
        };
        Some(cond)
    }
}

fn in_range(poly: &Poly, ty: Type, sign: Sign) -> Cond {
    let size = 1i128 << ty.bits();
    let least = if sign == Sign::Signed { -size / 2 } else { 0 };
    Cond::between(least, poly, least + size - 1)
}
