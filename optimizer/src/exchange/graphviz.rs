//! The dependence graph in Graphviz's language.

use crate::algebra::{Poly, Var};
use crate::isl::Extreme;
use crate::model::{Dependence, Model};
use itertools::Itertools;

/// Each edge shows its kind, its array, and its distance along each shared loop, or the distance's sign.
pub fn graph(name: &str, model: &Model, dependences: &[Dependence]) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let nodes =
        (0..model.statements.len()).map(|id| format!("  S{id} [label={}];", quoted(&model.describe_statement(id))));
    let edge = |one: &Dependence| {
        let (kind, style) = match (one.source_read, one.sink_read) {
            (None, Some(_)) => ("flow", "solid"),
            (Some(_), _) => ("anti", "dashed"),
            (None, None) => ("output", "dotted"),
        };
        let distances =
            model.statements[one.source].shared_loops(&model.statements[one.sink]).iter().map(|id| {
                match [Extreme::Least, Extreme::Greatest]
                    .map(|which| one.relation.bound(which, &(Poly::from(Var::Sink(*id)) - id.counter())))
                {
                    [Some(least), Some(greatest)] if least == greatest => least.to_string(),
                    [Some(1..), _] => "+".to_owned(),
                    [_, Some(..0)] => "-".to_owned(),
                    _ => "*".to_owned(),
                }
            });
        let label = format!("{kind} {} ({})", model.arrays[one.array].name, distances.format(", "));
        format!("  S{} -> S{} [label={}, style={style}];", one.source, one.sink, quoted(&label))
    };
    format!(
        "digraph {} {{\n  node [shape=box];\n{}\n}}\n",
        quoted(name),
        nodes.chain(dependences.iter().map(edge).unique()).join("\n")
    )
}
