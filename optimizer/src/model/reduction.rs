//! Recognizes updates whose order does not matter.

use super::{Binary, Expr, ExprId, Model, Op, StatementId, Type};
use itertools::Itertools;

/// `target = op(target, ..)`, where `op` is associative and commutative and nothing else uses the old value.
#[derive(Clone, PartialEq)]
pub struct Reduction {
    pub op: Op,
    /// The read of the old value.
    pub own: ExprId,
}

impl Reduction {
    /// The bits of the value that changes nothing.
    pub fn identity(&self, ty: Type) -> u64 {
        let (all, sign) = (u64::MAX >> (64 - ty.bits()), 1 << (ty.bits() - 1));
        match self.op {
            Op::Binary(Binary::Mul) => 1,
            Op::Binary(Binary::FloatMul) if ty == Type::F32 => 1f32.to_bits().into(),
            Op::Binary(Binary::FloatMul) => 1f64.to_bits(),
            Op::Binary(Binary::And) | Op::Intrinsic { name: "umin", .. } => all,
            Op::Binary(Binary::FloatAdd) | Op::Intrinsic { name: "smax", .. } => sign,
            Op::Intrinsic { name: "smin", .. } => all - sign,
            _ => 0,
        }
    }
}

impl Model {
    pub fn reduction(&self, id: StatementId) -> Option<Reduction> {
        let statement = &self.statements[id];
        let target =
            statement.target.as_ref().filter(|target| target.ty.bits() <= 64 && statement.enabled.is_none())?;
        let Expr::Apply(root, ..) = &self.exprs[statement.value] else { return None };
        let op = self.family(root)?;
        let nodes = self.nodes(id);
        let is_own = |node: &&ExprId| matches!(&self.exprs[**node], Expr::Read { access, .. } if access == target);
        let own = *nodes.iter().filter(is_own).exactly_one().ok()?;
        // Follow the old value up to the root. A check on data or a select on the way would see partial results.
        let mut node = own;
        while node != statement.value {
            let uses = nodes
                .iter()
                .flat_map(|user| self.exprs[*user].operands().into_iter().enumerate().map(move |used| (*user, used)));
            let (user, (side, _)) = uses.filter(|(_, (_, operand))| *operand == node).exactly_one().ok()?;
            let Expr::Apply(step, ..) = &self.exprs[user] else { return None };
            let subtracted = side == 1 && matches!(step, Op::Binary(Binary::Sub | Binary::FloatSub));
            node = (self.family(step) == Some(op.clone()) && !subtracted).then_some(user)?;
        }
        Some(Reduction { op, own })
    }

    fn family(&self, op: &Op) -> Option<Op> {
        match op {
            Op::Binary(Binary::Add | Binary::Sub) => Some(Op::ADD),
            Op::Binary(Binary::Mul | Binary::And | Binary::Or | Binary::Xor) => Some(op.clone()),
            Op::Intrinsic { name: "smin" | "smax" | "umin" | "umax", .. } => Some(op.clone()),
            Op::Binary(Binary::FloatAdd | Binary::FloatSub) if self.fast_floats => Some(Op::Binary(Binary::FloatAdd)),
            Op::Binary(Binary::FloatMul) if self.fast_floats => Some(op.clone()),
            _ => None,
        }
    }
}
