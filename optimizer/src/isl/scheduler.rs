//! isl's scheduler, asked for the outermost band of loops that may be tiled.

use super::{Set, Sure, with_context};
use crate::algebra::{LoopId, Poly, Var};
use isl_rs::{DimType, Map, Options, ScheduleConstraints, ScheduleNodeType, UnionMap, UnionSet};

/// One statement. Variables other than the counters of `loops` are fixed.
pub struct Instances<'a> {
    pub loops: Vec<LoopId>,
    pub domain: &'a Set,
}

/// The pairs of instances in `relation` must keep their order, and should stay close.
pub struct Order {
    pub source: usize,
    pub sink: usize,
    pub relation: Set,
}

/// For each loop of the band, the position of each statement in it.
pub fn outer_band(statements: &[Instances], orders: &[Order]) -> Vec<Vec<Poly>> {
    let counters = |at: usize| statements[at].loops.iter().map(|id| Var::Counter(*id)).collect::<Vec<_>>();
    let mut domain = with_context(UnionSet::empty_ctx).sure();
    for (at, statement) in statements.iter().enumerate() {
        let instances = statement.domain.over(&counters(at)).set_tuple_name(&format!("S{at}")).sure();
        domain = domain.union(UnionSet::from_set(instances).sure()).sure();
    }
    let mut dependences = with_context(UnionMap::empty_ctx).sure();
    for Order { source, sink, relation } in orders {
        let (from, to) = (counters(*source), counters(*sink).into_iter().map(Var::at_sink).collect::<Vec<_>>());
        let pairs = Map::from_range(relation.over(&[from.as_slice(), &to].concat())).sure();
        let pairs = pairs.move_dims(DimType::In, 0, DimType::Out, 0, from.len() as u32).sure();
        let pairs = pairs.set_tuple_name(DimType::In, &format!("S{source}")).sure();
        dependences = dependences.add_map(pairs.set_tuple_name(DimType::Out, &format!("S{sink}")).sure()).sure();
    }
    with_context(|context| {
        Options::set_schedule_whole_component(context, 1).sure();
        Options::set_schedule_max_coefficient(context, 8).sure();
        Options::set_schedule_max_constant_term(context, 16).sure();
        Options::set_schedule_treat_coalescing(context, 0).sure();
    });
    let constraints = ScheduleConstraints::on_domain(domain).sure().set_validity(dependences.copy().sure()).sure();
    let schedule = constraints.set_proximity(dependences).sure().compute_schedule().sure();
    let band = schedule.get_root().sure().child(0).sure();
    if !matches!(band.get_type().sure(), ScheduleNodeType::Band) {
        return Vec::new();
    }
    let mut positions = vec![vec![Poly::default(); statements.len()]; band.band_n_member().sure() as usize];
    let maps = band.band_get_partial_schedule_union_map().sure().get_map_list().sure();
    for map in (0..maps.size().sure()).map(|at| maps.get_at(at).sure()) {
        let at: usize = map.get_tuple_name(DimType::In).sure()[1..].parse().expect("our own name");
        let Some(members) = super::text::outputs(map, &counters(at)) else { return Vec::new() };
        positions.iter_mut().zip(members).for_each(|(member, position)| member[at] = position);
    }
    positions
}
