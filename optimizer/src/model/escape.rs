//! Which of a nest's inputs can end up in memory or among its results.

use super::{Expr, Model, ParamValue};
use crate::algebra::{Poly, Var};
use std::collections::BTreeSet;

impl Model {
    /// A pointer that is not among them is only accessed through and compared, which lets LLVM keep what it knows of it.
    pub fn escaping_inputs(&self) -> BTreeSet<usize> {
        let stored: Vec<_> = self.statements.iter().filter(|one| one.target.is_some()).map(|one| one.value).collect();
        let is_load = |node: usize| matches!(self.exprs[node], Expr::Read { .. } | Expr::Gather { .. });
        let mut pending = Vec::new();
        for node in self.exprs.reachable(&stored, &is_load) {
            match &self.exprs[node] {
                Expr::Param(id) => pending.push(Var::Param(*id)),
                Expr::Index(poly, _) => pending.extend(Poly::vars(poly)),
                _ => {}
            }
        }
        let (mut seen, mut inputs) = (BTreeSet::new(), BTreeSet::new());
        while let Some(var) = pending.pop() {
            let Some(Var::Param(id)) = seen.insert(var).then_some(var) else { continue };
            match self.params[id].value {
                ParamValue::Input(at, _) => _ = inputs.insert(at),
                ParamValue::Load { .. } => {}
                _ => pending.extend(self.params[id].operands(&self.exprs).into_iter().map(Var::Param)),
            }
        }
        inputs
    }
}
