//! Functions of a statement's counters, from isl's maps and from their text.

use super::{Extreme, Set, Sure, with_context};
use crate::algebra::{Poly, Var};
use isl_rs::{DimType, Map};

/// Reads a map such as `[p0] -> { S1[i, j] -> [j, i + 1] }` into its output's name and its outputs in terms of
/// `counters`. The error says what is wrong with it.
pub fn read_function(text: &str, counters: &[Var], known: &[Var], domain: &Set) -> Result<(String, Vec<Poly>), String> {
    let parsed = (!text.contains('\0')).then(|| with_context(|context| Map::read_from_str(context, text)).ok());
    let map = parsed.flatten().filter(|map| map.ptr != 0).ok_or("is not a map in isl's notation")?;
    if map.dim(DimType::In).sure() as usize != counters.len() {
        return Err(format!("must have {} inputs, one for each of the statement's loops", counters.len()));
    }
    for name in (0..map.dim(DimType::Param).sure()).map(|at| map.get_dim_name(DimType::Param, at as u32).sure()) {
        if !known.iter().any(|var| var.to_string() == name) {
            return Err(format!("has the unknown parameter `{name}`"));
        }
    }
    let named = map.has_tuple_name(DimType::Out).sure();
    let name = if named { map.get_tuple_name(DimType::Out).sure().to_owned() } else { String::new() };
    let (graph, outputs) = graph(map, counters);
    if !domain.is_within(&graph.exists(|var| outputs.contains(&var))) {
        return Err("does not cover the statement's domain".to_owned());
    }
    Ok((name, solve(&graph, &outputs).ok_or("gives an instance more than one value")?))
}

pub(super) fn outputs(map: Map, counters: &[Var]) -> Option<Vec<Poly>> {
    let (graph, outputs) = graph(map, counters);
    solve(&graph, &outputs)
}

/// The map's pairs as a set over `counters` and one new variable for each output.
fn graph(map: Map, counters: &[Var]) -> (Set, Vec<Var>) {
    let outputs: Vec<Var> = (0..map.dim(DimType::Out).sure() as usize).map(Var::Local).collect();
    let mut set = map.wrap().sure().flatten().sure();
    for var in counters.iter().chain(&outputs) {
        let end = set.dim(DimType::Param).sure() as u32;
        set = set
            .set_dim_name(DimType::Set, 0, &var.to_string())
            .sure()
            .move_dims(DimType::Param, end, DimType::Set, 0, 1)
            .sure();
    }
    (Set::new(set.params().sure()), outputs)
}

fn solve(graph: &Set, outputs: &[Var]) -> Option<Vec<Poly>> {
    let value = |output: &Var| {
        let value = graph.extreme(Extreme::Least, &(*output).into(), |var| !outputs.contains(&var))?;
        graph.implies(&crate::algebra::Cond::equal(*output, &value)).then_some(value)
    };
    outputs.iter().map(value).collect()
}
