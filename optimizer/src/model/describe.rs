//! The model in words, for reports.

use super::{Guard, INDEX_LIMIT, Model, Param, ParamValue, StatementId};
use crate::algebra::{Cond, Names, Var};
use itertools::Itertools;

/// A longer formula tells a reader nothing.
const LONGEST: usize = 120;

/// The name of what a pointer points to: a slice's for its data pointer, a `Vec`'s for a field of it.
pub fn array_name(params: &[Param], pointer: Var) -> String {
    let Var::Param(id) = pointer else { return pointer.to_string() };
    match &params[id].value {
        ParamValue::Load { address, .. } => {
            address.vars().first().map_or_else(|| pointer.to_string(), |var| array_name(params, *var))
        }
        _ => match params[id].name.split('.').next() {
            Some(name) if name.starts_with(char::is_alphabetic) => name.to_owned(),
            _ => pointer.to_string(),
        },
    }
}

impl Model {
    pub fn name(&self, var: Var) -> String {
        let Var::Param(id) = var else { return var.to_string() };
        let (param, base) = (&self.params[id], array_name(&self.params, var));
        match &param.value {
            ParamValue::Derived(value) => format!("({})", Names(&|var| self.name(var)).poly(value)),
            ParamValue::Load { address, .. } => format!("{base}.field{}", address.constant()),
            // rustc passes a slice as `name.0` and `name.1`.
            _ if param.name.ends_with(".1") => format!("{base}.len()"),
            _ => base,
        }
    }

    pub fn describe_guard(&self) -> Vec<String> {
        let (name, is_pointer) =
            (|var| self.name(var), |var| matches!(var, Var::Param(id) if self.params[id].ty == super::Type::Pointer));
        let describe = |step: &Guard| match step {
            Guard::Require(Cond::NonNegative(poly)) if poly.constant() > INDEX_LIMIT / 2 => {
                Some("sizes are below 2^40".to_owned())
            }
            Guard::Require(cond @ Cond::Any(_)) if cond.mentions(&is_pointer) => {
                let pointers = cond.polys().into_iter().flat_map(|poly| poly.vars()).filter(|var| is_pointer(*var));
                Some(match &pointers.map(|var| array_name(&self.params, var)).unique().collect_vec()[..] {
                    [only] => format!("the parts of `{only}` do not overlap"),
                    names => format!("`{}` do not overlap", names.join("` and `")),
                })
            }
            Guard::Require(cond) => Some(match Names(&name).cond(cond) {
                text if text.len() > LONGEST => {
                    "the loops step and end as modelled, and every index is in bounds".to_owned()
                }
                text => text,
            }),
            Guard::Load { .. } => None,
            Guard::Uniform { param, .. } => {
                Some(format!("the rows of `{}` are equally long", array_name(&self.params, Var::Param(*param))))
            }
            Guard::DisjointRows { .. } => Some("no written row overlaps another".to_owned()),
        };
        let undone = self
            .is_speculative()
            .then(|| "no check on data fails; if one does, the writes are undone and the original runs".to_owned());
        self.guard.iter().filter_map(describe).chain(undone).unique().collect()
    }

    /// What a statement writes and reads, such as `c[i0][i1] <- a, b, c`.
    pub fn describe_statement(&self, id: StatementId) -> String {
        let name = |var| self.name(var);
        let target = self.statements[id].target.as_ref().map_or_else(
            || "check".to_owned(),
            |access| {
                self.arrays[access.array].name.clone()
                    + &access.subscripts.iter().map(|one| format!("[{}]", Names(&name).poly(one))).join("")
            },
        );
        let reads = self
            .touches(id)
            .into_iter()
            .filter(|touch| touch.read.is_some())
            .map(|touch| &self.arrays[touch.access.array].name);
        format!(
            "S{id}: {target} <- {}",
            Some(reads.unique().join(", ")).filter(|reads| !reads.is_empty()).unwrap_or_else(|| "a value".to_owned())
        )
    }
}
