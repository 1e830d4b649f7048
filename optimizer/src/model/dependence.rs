//! Which statement instances must keep their order.

use super::{ArrayId, ExprId, Model, StatementId};
use crate::algebra::{Cond, Var};
use crate::isl::Set;
use itertools::Itertools;

/// { counters, sinks : both instances touch the same memory, at least one writes, and the source runs first }, for one
/// pair of accesses and one loop that tells the two apart. Writes in between are ignored, so any subset is complete too.
#[derive(Clone)]
pub struct Dependence {
    pub source: StatementId,
    pub sink: StatementId,
    pub array: ArrayId,
    /// `None` for a write.
    pub source_read: Option<ExprId>,
    pub sink_read: Option<ExprId>,
    /// Both are steps of one reduction: they may swap, but not happen at once.
    pub commutes: bool,
    pub relation: Set,
}

impl Model {
    pub fn dependences(&self) -> Vec<Dependence> {
        let all = 0..self.statements.len();
        let domains = self.statements.iter().map(|statement| statement.domain.and(&self.context)).collect_vec();
        let sinks = domains.iter().map(Set::at_sink).collect_vec();
        let (touches, reductions) = (
            all.clone().map(|id| self.touches(id)).collect_vec(),
            all.clone().map(|id| self.reduction(id)).collect_vec(),
        );
        let mut dependences = Vec::new();
        for (source, sink) in all.clone().cartesian_product(all) {
            for (from, to) in touches[source].iter().cartesian_product(&touches[sink]) {
                if from.access.array != to.access.array || (from.read.is_some() && to.read.is_some()) {
                    continue;
                }
                let meeting =
                    from.access.meets(to.access).and(from.valid.clone()).and(to.valid.map(&mut |poly| poly.at_sink()));
                if meeting == Cond::FALSE {
                    continue;
                }
                let both = domains[source].and(&sinks[sink]).given(&meeting);
                let steps = reductions[source].as_ref().zip(reductions[sink].as_ref());
                let commutes = steps.is_some_and(|(a, b)| {
                    let same_elements =
                        from.access.ty == to.access.ty && from.access.width == 1 && to.access.width == 1;
                    a.op == b.op
                        && same_elements
                        && from.read.is_none_or(|read| read == a.own)
                        && to.read.is_none_or(|read| read == b.own)
                });
                for order in self.precedence(source, sink) {
                    let relation = both.given(&order).coalesced();
                    if !relation.is_empty() {
                        let (array, source_read, sink_read) = (from.access.array, from.read, to.read);
                        dependences.push(Dependence {
                            source,
                            sink,
                            array,
                            source_read,
                            sink_read,
                            commutes,
                            relation,
                        });
                    }
                }
            }
        }
        dependences
    }

    /// { counters, sinks : the read at the sinks gets its value from `writer` at the counters }
    pub fn last_writes(
        &self,
        dependences: &[Dependence],
        writer: StatementId,
        (reader, read): (StatementId, ExprId),
    ) -> Set {
        let flows = || dependences.iter().filter(|one| one.sink == reader && one.sink_read == Some(read));
        // A later write, with its counters renamed.
        let renamed = |var: Var| if let Var::Counter(id) = var { Var::Local(id.0) } else { var };
        let hidden = flows().filter(|one| self.statements[one.source].enabled.is_none()).map(|later| {
            let counters = self.statements[later.source].loops.iter().map(|id| Var::Counter(*id));
            let pairs = counters.fold(later.relation.clone(), |pairs, var| pairs.with(var, &renamed(var).into()));
            let after = Cond::any(self.precedence(writer, later.source))
                .substitute(&|var| if let Var::Sink(id) = var { Some(renamed(Var::Counter(id)).into()) } else { None });
            (pairs, after)
        });
        let own = Set::union(flows().filter(|one| one.source == writer).map(|one| one.relation.clone()));
        own.minus(&Set::union(
            hidden.map(|(pairs, after)| pairs.and(&own).given(&after).exists(|var| matches!(var, Var::Local(_)))),
        ))
    }

    /// The disjoint ways in which an instance of `source` runs before one of `sink`, outermost loop first.
    pub fn precedence(&self, source: StatementId, sink: StatementId) -> Vec<Cond> {
        let (mut ways, mut same_so_far) = (Vec::new(), Cond::TRUE);
        for id in self.statements[source].shared_loops(&self.statements[sink]) {
            ways.push(same_so_far.clone().and(Cond::lt(id.counter(), Var::Sink(*id))));
            same_so_far = same_so_far.and(Cond::equal(id.counter(), Var::Sink(*id)));
        }
        ways.extend((source < sink).then_some(same_so_far));
        ways
    }
}
