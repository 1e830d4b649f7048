//! Statements in terms of the generated loops' variables.

use super::Lowering;
use super::code::{Assignment, Code, Effect, Lanes, Memory, Object, Place};
use super::scope::{Home, Part, Scope};
use crate::algebra::{Cond, Poly, Var};
use crate::isl::Set;
use crate::model::{Access, Expr, ExprId, Type};
use crate::schedule::Run;
use std::collections::HashMap;

impl Lowering<'_> {
    pub fn run(&mut self, run: &Run, scope: &Scope) -> Code {
        let parts = run.statements.iter().filter_map(|id| scope.parts.iter().find(|part| part.statement == *id));
        let mut assignments = Vec::new();
        for part in parts {
            let assignment = self.assignment(scope, part);
            // First, because the condition may read what the statement writes.
            if let Some(flag) = assignment.effect.place().and_then(|register| scope.changed.get(register)) {
                let (guard, mask, value) = (
                    assignment.guard.clone(),
                    assignment.mask.clone(),
                    self.exprs.intern(Expr::Constant(Type::BOOL, 1)),
                );
                assignments.push(Assignment {
                    guard,
                    mask,
                    effect: Effect::Store(flag.clone()),
                    value,
                    enabled: assignment.enabled,
                });
            }
            assignments.push(assignment);
        }
        Code::Run(Lanes { independent: run.independent, ..scope.lanes.clone() }, assignments)
    }

    fn assignment(&mut self, scope: &Scope, part: &Part) -> Assignment {
        let statement = &self.model.statements[part.statement];
        let is_whole = scope.filling.is_some() || statement.loops.iter().all(|id| !part.is_free(Var::Counter(*id)));
        assert!(is_whole, "the plan leaves out a loop of S{}", part.statement);
        let (guard, mask) = predicates(&part.domain, scope);
        let (known, mut done) = (part.domain.and(&scope.context), HashMap::new());
        if let Some(operand) = scope.filling {
            let effect = Effect::Store(self.packed(scope, part, operand).expect("the buffer being filled"));
            return Assignment {
                guard,
                mask,
                effect,
                value: self.expr(scope, part, &known, operand, &mut done),
                enabled: None,
            };
        }
        let effect = statement
            .target
            .as_ref()
            .map_or(Effect::Check, |target| Effect::Store(simplified(self.place(scope, part, target), &known)));
        let enabled = statement.enabled.map(|test| self.expr(scope, part, &known, test, &mut done));
        Assignment { guard, mask, effect, value: self.expr(scope, part, &known, statement.value, &mut done), enabled }
    }

    fn packed(&self, scope: &Scope, part: &Part, operand: ExprId) -> Option<Place> {
        let layout = scope.packed.get(&(part.statement, operand))?;
        Some(layout.place(&layout.loops.iter().map(|id| part.poly(&id.counter())).collect::<Vec<_>>(), part, scope))
    }

    fn expr(
        &mut self,
        scope: &Scope,
        part: &Part,
        known: &Set,
        node: ExprId,
        done: &mut HashMap<ExprId, ExprId>,
    ) -> ExprId {
        if let Some(lowered) = done.get(&node) {
            return *lowered;
        }
        let lowered = match self.packed(scope, part, node).filter(|_| scope.filling.is_none()) {
            Some(place) => self.read(&place),
            None => {
                let source = &self.model.exprs[node];
                source.operands().into_iter().for_each(|operand| _ = self.expr(scope, part, known, operand, done));
                let (index, test) = (
                    |poly: &Poly| known.simplify(&part.poly(poly)),
                    |cond: &Cond| known.simplify_cond(&part.cond(cond)),
                );
                let expr = source.map(&mut |operand| done[&operand], &index, &test, &|access| {
                    simplified(self.place(scope, part, access), known)
                });
                self.exprs.intern(expr)
            }
        };
        *done.entry(node).or_insert(lowered)
    }

    pub fn read(&mut self, place: &Place) -> ExprId {
        self.exprs.intern(Expr::Read { access: place.clone(), valid: Cond::TRUE, enabled: None })
    }

    pub fn place(&self, scope: &Scope, part: &Part, access: &Access) -> Place {
        let key = (access.array, part.subscripts(access));
        match (scope.cached.get(&key).filter(|place| place.ty() == access.ty), scope.temporaries.get(&access.array)) {
            (Some(place), _) | (_, Some(Home::Register(place))) => place.clone(),
            (_, Some(Home::Buffer(layout))) => layout.place(&key.1, part, scope),
            _ => {
                assert!(self.model.arrays[access.array].temporary.is_none(), "a temporary has no place");
                Place::Memory(Memory {
                    address: part.poly(&access.address),
                    ty: access.ty,
                    align: access.align,
                    object: Object::Array(access.array),
                    padded: false,
                })
            }
        }
    }
}

fn simplified(place: Place, known: &Set) -> Place {
    match place {
        Place::Memory(memory) => Place::Memory(Memory { address: known.simplify(&memory.address), ..memory }),
        register => register,
    }
}

/// Whether any vector lane is in `active`, and then which.
pub fn predicates(active: &Set, scope: &Scope) -> (Cond, Cond) {
    let Some(vector) = scope.lanes.vector else { return (active.cond(&scope.context), Cond::TRUE) };
    let any = active.and(&scope.context).exists(|var| var == vector.var);
    (any.cond(&scope.context.exists(|var| var == vector.var)), active.cond(&scope.context.and(&any)))
}
