//! Finds the steps of a loop in which no lane is idle and no index is at a border.

use super::Lowering;
use super::scope::{Part, Scope, is_lane};
use crate::algebra::{Cond, Poly, Term, Var};
use crate::isl::Set;
use crate::model::{Expr, Touch};
use crate::schedule::{Header, Step};
use crate::target::NEAR;
use itertools::Itertools;

impl Lowering<'_> {
    /// `scope` is that within a step. `None` when there are no such steps.
    pub fn steady(&self, header: &Header, scope: &Scope) -> Option<Set> {
        let var = header.var;
        let own = if header.step == Step::Single { None } else { scope.open_lanes().into_iter().max() };
        let mut steady = scope.context.exists(is_lane);
        let mut exclude = |unwanted: Set| {
            let rest = steady.minus(&unwanted.exists(is_lane));
            // A plain loop's fast version should last for more than a step or two.
            let lasts = if own.is_some() {
                !rest.is_empty()
            } else {
                !rest.and(&rest.with(var, &(Poly::from(var) + 3))).is_empty()
            };
            lasts.then(|| steady = rest).is_some()
        };
        let depth = |part: &&Part| std::cmp::Reverse(self.model.statements[part.statement].loops.len());
        let mut any_busy = false;
        for part in scope.parts.iter().sorted_by_key(depth) {
            let active = part.active().and(&scope.context);
            // Lanes of outer loops that are idle throughout do not count.
            let live = active.exists(|other| other == var || Some(other) == own).and(&scope.context);
            let busy = exclude(live.minus(&active));
            any_busy |= busy;
            if !busy && any_busy {
                exclude(active);
            }
        }
        for part in scope.parts.iter().filter(|_| !matches!(header.step, Step::Jam(_))) {
            let instances = part.domain.and(&scope.context);
            for interior in self.interiors(scope, part, var) {
                let mut rule_out = |cond: Cond| exclude(instances.given(&cond).exists(|other| part.is_free(other)));
                let _ = rule_out(!interior.clone()) || rule_out(interior);
            }
        }
        any_busy.then_some(steady)
    }

    /// The tests within a part's addresses that vary with `var`, each with the side that an interior would take.
    fn interiors(&self, scope: &Scope, part: &Part, var: Var) -> Vec<Cond> {
        let mut tests = Vec::new();
        let mut addresses =
            self.model.statements[part.statement].target.iter().map(|target| &target.address).collect_vec();
        for node in scope.nodes(self.model, part) {
            if let Expr::Read { access, valid, .. } = &self.model.exprs[node] {
                tests.push(part.cond(valid));
                addresses.push(&access.address);
            }
        }
        for address in addresses.into_iter().map(|address| part.poly(address)) {
            tests.extend(address.subterms().into_iter().filter_map(|term| match term {
                Term::Min(a, b) => Some(if a.has(var) { Cond::le(a, b) } else { Cond::le(b, a) }),
                Term::Select(test, ..) => Some(*test.clone()),
                _ => None,
            }));
        }
        let wide_side = |test: Cond| if matches!(test, Cond::Zero(_)) { !test } else { test };
        tests.into_iter().filter(|test| test.has(var) && test.is_affine()).map(wide_side).unique().collect()
    }

    /// Whether an inner loop has an access whose lanes are not side by side.
    pub fn gathers(&self, header: &Header, scope: &Scope) -> bool {
        scope
            .touches(self.model)
            .iter()
            .filter(|(_, touch)| self.model.arrays[touch.access.array].temporary.is_none())
            .any(|(part, touch)| {
                let (address, Some(across)) = (&touch.access.address, header.positions[&part.statement].as_var())
                else {
                    return false;
                };
                let is_dense = address
                    .stride(across)
                    .and_then(|stride| stride.as_constant())
                    .is_some_and(|bytes| bytes.abs() <= touch.access.ty.bytes());
                !is_dense && address.mentions(&|var| var != across && part.is_free(var))
            })
    }

    /// Whether the CPU has no masked form of some access that varies along a vector loop.
    pub fn lacks_masks(&self, header: &Header, scope: &Scope) -> bool {
        let is_unsupported = |(part, Touch { access, .. }): (&Part, Touch)| {
            let (bytes, mut along) =
                (access.ty.bytes(), header.positions[&part.statement].counters().map(Var::Counter));
            self.model.arrays[access.array].temporary.is_none()
                && along.any(|across| match access.address.stride(across).and_then(|stride| stride.as_constant()) {
                    Some(0) => false,
                    Some(stride) if stride.abs() <= NEAR * bytes => !self.level.masks(bytes),
                    _ => !self.level.masks_scattered(bytes),
                })
        };
        scope.touches(self.model).into_iter().any(is_unsupported)
    }

    /// Whether addresses clamp or wrap along a vector loop, so that its general version would have to gather.
    pub fn has_borders(&self, header: &Header, scope: &Scope) -> bool {
        let depth = |part: &Part| self.model.statements[part.statement].loops.len();
        let deepest = scope.touches(self.model).into_iter().max_set_by_key(|(part, _)| depth(part));
        deepest.iter().any(|(part, touch)| {
            header.positions[&part.statement].counters().any(|id| touch.access.address.chooses_by(Var::Counter(id)))
        })
    }

    /// Whether some statement sums along a vector loop, which takes one partial result for each lane in every version.
    pub fn sums_lanes(&self, header: &Header, scope: &Scope) -> bool {
        scope.parts.iter().any(|part| {
            let target = self.model.statements[part.statement].target.as_ref();
            let mut along = header.positions[&part.statement].counters();
            target.is_some_and(|target| !along.any(|id| target.address.has(Var::Counter(id))))
        })
    }
}
