//! From a plan to loops with bounds from isl's AST generator, and to statements with masks and places.
//!
//! Each loop gets a fast version for the steps in which every lane is busy, and a general one. Which is which affects
//! only speed: every statement tests whatever part of its domain the enclosing code does not imply.

mod code;
mod loops;
mod registers;
mod scope;
mod statements;
mod steady;
mod storage;

pub use code::*;

use crate::algebra::{Poly, Var};
use crate::model::{Arena, Expr, Model};
use crate::schedule::Plan;
use crate::target::Level;
use scope::Scope;

struct Lowering<'a> {
    model: &'a Model,
    level: Level,
    exprs: Arena<Expr<Place>>,
    sizes: Vec<Poly>,
    buffers: Vec<Poly>,
    registers: usize,
}

pub fn lower(model: &Model, plan: &Plan, level: Level) -> Program {
    let mut lowering =
        Lowering { model, level, exprs: Arena::default(), sizes: Vec::new(), buffers: Vec::new(), registers: 0 };
    let code = lowering.node(plan, Scope::whole(model));
    Program { code, exprs: lowering.exprs, sizes: lowering.sizes, buffers: lowering.buffers }
}

impl Lowering<'_> {
    fn node(&mut self, plan: &Plan, mut scope: Scope) -> Code {
        scope.parts.retain(|part| !part.domain.and(&scope.context).is_empty());
        if scope.parts.is_empty() {
            return Code::Sequence(Vec::new());
        }
        self.place_temporaries(plan, &mut scope);
        match plan {
            Plan::Run(run) => self.run(run, &scope),
            Plan::Sequence(branches) => {
                Code::Sequence(branches.iter().map(|branch| self.node(&branch.plan, scope.branch(branch))).collect())
            }
            Plan::Loop(header, body) => self.in_registers(header, body, scope),
            Plan::Pack(pack, body) => {
                let fill = self.pack(pack, body, &mut scope).map(|filling| self.node(&pack.fill, filling));
                Code::Sequence(fill.into_iter().chain([self.node(body, scope)]).collect())
            }
        }
    }

    /// An invariant value, computed once before the loops.
    fn size(&mut self, value: Poly) -> Poly {
        if value.as_constant().is_some() || value.as_var().is_some() {
            return value;
        }
        let id = self.sizes.iter().position(|other| *other == value).unwrap_or_else(|| {
            self.sizes.push(value);
            self.sizes.len() - 1
        });
        Var::Size(id).into()
    }
}
