//! Loop bounds, tile sizes, and the versions of a loop's body.

use super::Lowering;
use super::code::{Code, LINE, Loop, Pipeline, Threads, Vectors, Version};
use super::scope::{Part, Scope, is_lane};
use crate::algebra::{Cond, LoopId, Poly, Var};
use crate::isl::{Extreme, Set};
use crate::schedule::{Header, Plan, Sharing, Step, Width};
use itertools::Itertools;

/// Statement instances from which a loop is worth waking other threads for.
const PARALLEL_WORK: i128 = 1 << 19;

impl Lowering<'_> {
    pub fn for_loop(&mut self, header: &Header, body: &Plan, scope: &Scope) -> Code {
        let at_var = scope.parts.iter().map(|part| part.at(header, &header.var.into()));
        let visited = Set::union(at_var.map(|part| part.active().and(&scope.context).exists(is_lane)));
        let Some(stretches) = (header.step == Step::Single).then(|| stretches(&visited, header.var)).flatten() else {
            return Code::Sequence(self.stretch(header, body, scope, &visited).map(Code::Loop).into_iter().collect());
        };
        let loops = stretches.iter().filter_map(|stretch| {
            let mut scope = scope.clone();
            for part in &mut scope.parts {
                part.domain =
                    part.domain.and(&stretch.with(header.var, &part.poly(&header.positions[&part.statement])));
            }
            self.stretch(header, body, &scope, stretch).map(Code::Loop)
        });
        Code::Sequence(loops.collect())
    }

    fn stretch(&mut self, header: &Header, body: &Plan, scope: &Scope, visited: &Set) -> Option<Loop> {
        let (var, outer) = (header.var, scope.context.exists(is_lane));
        let range = visited.range(var, &outer)?;
        let (guard, mut first, last) = (range.guard, range.first, range.last);
        let mut inside = scope.clone();
        let mut lowest = first.clone();
        if let Step::Vector { lanes, origin: Some(origin), .. } = header.step
            && !outer.given(&guard).implies(&Cond::equal(&first, origin))
        {
            lowest = (&first - i128::from(lanes - 1)).greater(&origin.into());
            first = (first - origin).quotient(&i128::from(lanes).into()) * i128::from(lanes) + origin;
        }
        // Conditions with alternatives would multiply the pieces of every set below.
        let known =
            Cond::between(lowest, var, &last).and(guard.clone()).conjuncts().into_iter().map(|cond| Set::of(&cond));
        inside.context =
            known.filter(|set| set.pieces().len() == 1).fold(inside.context, |context, set| context.and(&set));

        let buffers = self.buffers.len();
        let versions = match &header.step {
            Step::Tile(width) => {
                let step = self.tile_width(header, width, scope);
                inside.context = inside.context.given(&Cond::le(1, &step));
                let in_tile =
                    |part: &Part| Cond::between(0, part.poly(&header.positions[&part.statement]) - var, &step - 1);
                inside.parts.iter_mut().for_each(|part| part.domain = part.domain.given(&in_tile(part)));
                vec![Version { when: Cond::TRUE, step, body: self.node(body, inside) }]
            }
            _ => self.versions(header, body, &inside),
        };
        let private = buffers..self.buffers.len();
        let pipeline = body.headers().next().filter(|_| header.sharing == Sharing::Pipelined).map(|inner| {
            let steps =
                self.greatest(&outer.given(&guard), &(&last - &first)).greater(&0.into()).quotient(&versions[0].step)
                    + 1;
            Pipeline { inner: inner.var, progress: self.buffer((steps + 1) * LINE) }
        });
        let threads = header.is_shared().then(|| Threads {
            when: Cond::le(PARALLEL_WORK, self.volume(scope)),
            private,
            pipeline,
        });
        Some(Loop { var, guard, first, last, versions, threads })
    }

    /// Wide steps where all lanes are busy, and narrow ones at the edges.
    fn versions(&mut self, header: &Header, body: &Plan, scope: &Scope) -> Vec<Version> {
        let is_leaf = matches!(body, Plan::Run(_));
        let masks_are_slow = || self.has_borders(header, scope) || self.lacks_masks(header, scope);
        let ends_in_scalars = || match is_leaf {
            true => masks_are_slow() && !self.sums_lanes(header, scope),
            false => masks_are_slow() || self.gathers(header, scope),
        };
        // Each is a number of copies, and of lanes in a copy.
        let (fast, general): (Vec<(u32, u32)>, _) = match header.step {
            Step::Jam(copies) => (vec![(copies, 1)], (1, 1)),
            // Slow masks would cost more than the rest of a short loop, and be most of its code.
            Step::Vector { lanes, units, origin: None } if ends_in_scalars() => {
                ([(units, lanes), (1, lanes), (1, lanes.min(4).max(lanes / 4))].into_iter().dedup().collect(), (1, 1))
            }
            Step::Vector { lanes, units, .. } if is_leaf || self.has_borders(header, scope) => {
                ([(units, lanes), (1, lanes)].into_iter().dedup().collect(), (1, lanes))
            }
            Step::Vector { lanes, units, .. } => {
                ([(units, lanes)].into_iter().chain((units >= 4).then_some((units / 2, lanes))).collect(), (1, lanes))
            }
            _ => ((is_leaf || !scope.open_lanes().is_empty()).then_some((1, 1)).into_iter().collect(), (1, 1)),
        };
        let mut versions = Vec::new();
        for (shape, is_fast) in fast.into_iter().map(|shape| (shape, true)).chain([(general, false)]) {
            let (mut inside, step) = stepping(header, shape, scope);
            let mut when = Cond::TRUE;
            if is_fast {
                let Some(steady) = self.steady(header, &inside) else { continue };
                when = steady.cond(&scope.context.exists(is_lane));
                inside.context = inside.context.given(&when).coalesced();
            }
            let covers_all = when.is_true();
            versions.push(Version { when, step, body: self.node(body, inside) });
            if covers_all {
                break;
            }
        }
        versions
    }

    fn tile_width(&mut self, header: &Header, width: &Width, scope: &Scope) -> Poly {
        let (budget, per, multiple) = match width {
            Width::Fixed(width) => return (*width).into(),
            Width::Balanced { budget, per, multiple } => (*budget, per, *multiple),
        };
        let deepest =
            scope.parts.iter().max_by_key(|part| self.model.statements[part.statement].loops.len()).expect("a part");
        let mut most = Poly::from(budget);
        for id in per.iter().filter(|id| self.model.statements[deepest.statement].loops.contains(id)) {
            most = most.quotient(&self.extent(scope, deepest, &id.counter()));
        }
        let most = self.size(most.quotient(&multiple.into()).greater(&1.into()) * multiple);
        let extent = self.extent(scope, deepest, &header.positions[&deepest.statement]);
        let mut count = extent.quotient_up(&most);
        if header.is_shared() {
            count = count.quotient_up(&Var::Threads.into()) * Var::Threads;
        }
        self.size(extent.quotient_up(&count).rounded_up(multiple))
    }

    /// How many values a function of a part's counters spans, at most and at least 1, whatever the outer loops are at.
    pub fn extent(&mut self, scope: &Scope, part: &Part, value: &Poly) -> Poly {
        let (value, other) = (part.poly(value), Var::Local(0));
        let values = |var: Var| {
            part.domain
                .and(&scope.context)
                .given(&Cond::equal(var, &value))
                .exists(|var| part.is_free(var) || is_lane(var))
        };
        let pairs = values(other).and(&values(Var::Local(1)));
        self.greatest(&pairs, &(Poly::from(other) - Var::Local(1) + 1))
    }

    /// The greatest value over a set and all values of its loop variables, and at least 1.
    pub fn greatest(&mut self, set: &Set, value: &Poly) -> Poly {
        let Some(greatest) = set.extreme(Extreme::Greatest, value, Var::is_invariant) else {
            assert!(set.is_empty(), "{value:?} is not bounded over {set:?}");
            return 1.into();
        };
        let inhabited = set.exists(|var| !var.is_invariant()).cond(&self.model.context);
        self.size(Poly::select(inhabited, greatest, 1.into()))
    }

    /// Roughly how many instances a scope holds.
    fn volume(&mut self, scope: &Scope) -> Poly {
        let free = |part: &Part| {
            self.model.statements[part.statement]
                .loops
                .iter()
                .filter(|id| part.is_free(Var::Counter(**id)))
                .copied()
                .collect_vec()
        };
        let deepest = scope.parts.iter().map(|part| (part, free(part))).max_set_by_key(|(_, loops)| loops.len());
        let of_part = |(part, loops): (&Part, Vec<LoopId>)| {
            loops.into_iter().fold(1.into(), |volume: Poly, id| {
                let extent = self.extent(scope, part, &id.counter()).lesser(&PARALLEL_WORK.into());
                self.size((volume * extent).lesser(&PARALLEL_WORK.into()))
            })
        };
        deepest.into_iter().map(of_part).sum()
    }
}

/// The scope within one step of a loop with so many jammed copies or vectors, and that step.
fn stepping(header: &Header, (copies, lanes): (u32, u32), scope: &Scope) -> (Scope, Poly) {
    let (mut inside, lane, width) = (scope.clone(), Var::Lane(scope.open_lanes().len()), copies * lanes);
    if lanes > 1 {
        inside.lanes.vector = Some(Vectors { var: lane, lanes, units: copies });
    } else if copies > 1 {
        inside.lanes.jams.push((lane, copies));
    }
    let mut position = Poly::from(header.var);
    if width > 1 {
        inside.context = inside.context.given(&Cond::between(0, lane, i128::from(width) - 1));
        position = position + lane;
    }
    inside.parts = scope.parts.iter().map(|part| part.at(header, &position)).collect();
    (inside, i128::from(width).into())
}

/// The values of `var` as two stretches, if one follows the other after a gap.
fn stretches(visited: &Set, var: Var) -> Option<[Set; 2]> {
    let [a, b]: [Set; 2] = visited.pieces().try_into().ok()?;
    let later = Var::Local(0);
    [[a.clone(), b.clone()], [b, a]].into_iter().find(|[first, second]| {
        let pairs = first.and(&second.with(var, &later.into()));
        pairs.implies(&Cond::lt(var, later)) && pairs.allows(&Cond::lt(Poly::from(var) + 64, later))
    })
}
