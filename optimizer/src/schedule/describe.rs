//! A plan in words and as pseudo-code, for reports.

use super::plan::{Header, Plan, Step, Width};
use crate::algebra::Names;
use crate::model::Model;
use itertools::Itertools;
use std::fmt::Write;

/// What was done, a phrase each.
pub fn steps(model: &Model, plan: &Plan) -> Vec<String> {
    let of_node = |node: &Plan| match node {
        Plan::Loop(header, _) => {
            let along = positions(model, header);
            let skewed = header
                .positions
                .values()
                .any(|position| position.vars().into_iter().filter(|var| var.is_counter()).count() > 1);
            let step = match header.step {
                Step::Single => skewed.then(|| format!("ran a wavefront along {along}")),
                Step::Tile(_) => Some(format!("{} {along}", if skewed { "skewed and tiled" } else { "tiled" })),
                Step::Jam(copies) => Some(format!("unrolled and jammed {along} by {copies}")),
                Step::Vector { lanes, units, .. } => Some(format!("vectorized {along} as {units} x {lanes} lanes")),
            };
            step.into_iter().chain(header.is_shared().then(|| format!("shared {along} among threads"))).collect()
        }
        Plan::Pack(pack, _) => vec![format!("packed an operand from {}", sources(model, pack.operand))],
        Plan::Sequence(branches) if branches.iter().flat_map(|branch| branch.parts.values()).any(Option::is_some) => {
            vec!["split the index space".to_owned()]
        }
        _ => Vec::new(),
    };
    ["moved the checks on indices out of the loops".to_owned()]
        .into_iter()
        .chain(plan.nodes().into_iter().flat_map(of_node))
        .unique()
        .collect()
}

/// `i0` is the counter of the first loop as written, `i1` that of the second, and so on.
pub fn structure(model: &Model, plan: &Plan) -> String {
    let mut text = String::new();
    write_node(model, plan, 0, &mut text).expect("strings grow");
    text
}

fn write_node(model: &Model, plan: &Plan, depth: usize, text: &mut String) -> std::fmt::Result {
    let indent = "  ".repeat(depth);
    match plan {
        Plan::Run(run) => {
            run.statements.iter().try_for_each(|id| writeln!(text, "{indent}{}", model.describe_statement(*id)))
        }
        Plan::Sequence(branches) => branches.iter().try_for_each(|branch| {
            let part =
                branch.parts.values().flatten().map(|part| part.cond(&model.context)).find(|part| !part.is_true());
            part.iter()
                .try_for_each(|part| writeln!(text, "{indent}where {}", Names(&|var| model.name(var)).cond(part)))?;
            write_node(model, &branch.plan, depth + usize::from(part.is_some()), text)
        }),
        Plan::Pack(pack, body) => {
            writeln!(text, "{indent}pack {}", sources(model, pack.operand))?;
            write_node(model, body, depth, text)
        }
        Plan::Loop(header, body) => {
            let step = match &header.step {
                Step::Single => String::new(),
                Step::Tile(Width::Fixed(width)) => format!(" in tiles {} of {width}", header.var),
                Step::Tile(_) => " in tiles that fit the cache".to_owned(),
                Step::Jam(copies) => format!(", {copies} at a time"),
                Step::Vector { lanes, units, .. } => format!(", {units} x {lanes} lanes at a time"),
            };
            writeln!(
                text,
                "{indent}for {}{step}{}",
                positions(model, header),
                if header.is_shared() { ", on threads" } else { "" }
            )?;
            write_node(model, body, depth + 1, text)
        }
    }
}

fn positions(model: &Model, header: &Header) -> String {
    header.positions.values().unique().map(|position| Names(&|var| model.name(var)).poly(position)).join(" | ")
}

fn sources(model: &Model, operand: usize) -> String {
    let reads = model.exprs.reachable(&[operand], &|_| false).into_iter();
    let arrays = reads.filter_map(|node| {
        if let crate::model::Expr::Read { access, .. } = &model.exprs[node] { Some(access.array) } else { None }
    });
    arrays.unique().map(|array| format!("`{}`", model.arrays[array].name)).join(", ")
}
