//! JSCoP: a nest's domains, schedules and access relations in isl's notation, inside JSON.

use crate::algebra::{Cond, Names, Poly, Var};
use crate::isl::{self, Set};
use crate::model::{Access, Dependence, Model, StatementId};
use crate::schedule::{Order, written_order};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: String,
    context: String,
    /// What each parameter is, for the reader.
    #[serde(default)]
    parameters: Vec<String>,
    #[serde(default)]
    arrays: Vec<ArrayEntry>,
    statements: Vec<StatementEntry>,
}

#[derive(Serialize, Deserialize)]
struct ArrayEntry {
    name: String,
    /// What the program calls it, for the reader.
    #[serde(default)]
    source: String,
    #[serde(rename = "type")]
    element: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StatementEntry {
    name: String,
    domain: String,
    schedule: String,
    accesses: Vec<AccessEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct AccessEntry {
    kind: String,
    relation: String,
}

pub fn export(name: &str, model: &Model) -> String {
    serde_json::to_string_pretty(&describe(name, model)).expect("plain data") + "\n"
}

fn array_name(model: &Model, array: usize) -> String {
    format!("{}{array}", if model.arrays[array].temporary.is_some() { "Temporary" } else { "Memory" })
}

fn counters(model: &Model, id: StatementId) -> Vec<Var> {
    model.statements[id].loops.iter().map(|one| Var::Counter(*one)).collect()
}

/// An array that is only read has no recovered shape. Its subscripts are the factors of its strides.
fn subscripts(access: &Access) -> Vec<Poly> {
    if !access.subscripts.is_empty() {
        return access.subscripts.clone();
    }
    let factors = crate::lift::by_stride(&access.address)
        .unwrap_or_default()
        .into_iter()
        .sorted_by_key(|(stride, _)| std::cmp::Reverse(stride.len()));
    factors.map(|(_, factor)| factor.divided(crate::algebra::gcd(factor.content(), access.ty.bytes()))).collect()
}

fn parameters(model: &Model) -> Vec<Var> {
    let of_statement = |id| {
        model
            .touches(id)
            .into_iter()
            .flat_map(|touch| subscripts(touch.access))
            .flat_map(|subscript| subscript.vars())
            .chain(model.statements[id].domain.vars())
    };
    (0..model.statements.len())
        .flat_map(of_statement)
        .chain(model.context.vars())
        .filter(|var| var.is_invariant())
        .sorted()
        .dedup()
        .collect()
}

fn describe(name: &str, model: &Model) -> File {
    let (params, names) = (parameters(model), Names::PLAIN);
    let wrap = |body: String| format!("[{}] -> {{ {body} }}", params.iter().format(", "));
    let list = |polys: &[Poly]| polys.iter().map(|poly| names.poly(poly)).join(", ");
    let statement = |(id, order): (usize, Vec<Poly>)| {
        let instance = format!("S{id}[{}]", counters(model, id).iter().format(", "));
        let accesses = model.touches(id).into_iter().map(|touch| AccessEntry {
            kind: if touch.read.is_some() { "read" } else { "write" }.to_owned(),
            relation: wrap(format!(
                "{instance} -> {}[{}]",
                array_name(model, touch.access.array),
                list(&subscripts(touch.access))
            )),
        });
        let domain = wrap(format!("{instance} : {}", names.cond(&model.statements[id].domain.cond(&model.context))));
        StatementEntry {
            name: format!("S{id}"),
            domain,
            schedule: wrap(format!("{instance} -> [{}]", list(&order))),
            accesses: accesses.collect(),
        }
    };
    let touched = (0..model.statements.len())
        .flat_map(|id| model.touches(id))
        .map(|touch| (touch.access.array, touch.access.ty))
        .sorted()
        .dedup();
    File {
        name: name.to_owned(),
        context: wrap(format!(": {}", names.cond(&model.context.cond(&Set::universe())))),
        parameters: params.iter().map(|var| format!("{var} = {}", model.name(*var))).collect(),
        arrays: touched
            .map(|(array, ty)| ArrayEntry {
                name: array_name(model, array),
                source: model.arrays[array].name.clone(),
                element: ty.to_string(),
            })
            .collect(),
        statements: written_order(model).into_iter().enumerate().map(statement).collect(),
    }
}

/// The model with the file's access relations, and the file's order if that differs from the written one.
pub fn import(
    text: &str,
    name: &str,
    model: &Model,
    dependences: &[Dependence],
) -> Result<(Model, Option<Order>), String> {
    let file: File = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("is not a JSCoP file: {error}"))?;
    let (current, stale) =
        (describe(name, model), |field: String| format!("{field} does not match the program; export the nest again"));
    let same =
        |a: &str, b: &str| a.split_whitespace().flat_map(str::chars).eq(b.split_whitespace().flat_map(str::chars));
    for (field, matches) in [
        ("`name`", file.name == name),
        ("`context`", same(&file.context, &current.context)),
        ("the number of `statements`", file.statements.len() == current.statements.len()),
    ] {
        matches.then_some(()).ok_or_else(|| stale(field.to_owned()))?;
    }
    let (params, mut order, mut edits) = (parameters(model), Order::new(), Vec::new());
    for (id, (entry, expected)) in file.statements.iter().zip(&current.statements).enumerate() {
        let kinds = |entry: &StatementEntry| entry.accesses.iter().map(|access| access.kind.clone()).collect_vec();
        for (field, matches) in [
            ("name", entry.name == expected.name),
            ("domain", same(&entry.domain, &expected.domain)),
            ("accesses", kinds(entry) == kinds(expected)),
        ] {
            matches.then_some(()).ok_or_else(|| stale(format!("`statements[{id}].{field}`")))?;
        }
        let domain = model.statements[id].domain.and(&model.context);
        let read = |field: &str, text: &str| {
            isl::read_function(text, &counters(model, id), &params, &domain)
                .map_err(|problem| format!("`statements[{id}].{field}` {problem}"))
        };
        order.push(read("schedule", &entry.schedule)?.1);
        for (at, (access, touch)) in entry
            .accesses
            .iter()
            .zip(model.touches(id))
            .enumerate()
            .filter(|(at, (access, _))| !same(&access.relation, &expected.accesses[*at].relation))
        {
            let field = format!("accesses[{at}].relation");
            let (array, new) = read(&field, &access.relation)?;
            let old = subscripts(touch.access);
            let is_same_array = array == array_name(model, touch.access.array);
            if !(is_same_array
                && new.len() == old.len()
                && domain.implies(&Cond::all(new.iter().zip(&old).map(|(a, b)| Cond::equal(a, b)))))
            {
                if !is_same_array || model.arrays[touch.access.array].temporary.is_none() {
                    return Err(format!(
                        "`statements[{id}].{field}` would touch other elements of the program's own memory, which changes the result"
                    ));
                }
                edits.push((id, touch.read, Access::temporary(touch.access.array, touch.access.ty, new)));
            }
        }
    }
    if let Some(id) = order.iter().position(|one| one.len() != order[0].len()) {
        return Err(format!("`statements[{id}].schedule` must have as many dimensions as that of the first statement"));
    }
    let (edited, dependences) =
        if edits.is_empty() { (model.clone(), dependences.to_vec()) } else { remap(model, dependences, &edits)? };
    if order == written_order(model) {
        return Ok((edited, None));
    }
    crate::schedule::check(&edited, &dependences, &crate::schedule::literal(&edited, &order))
        .map_err(|problem| format!("the schedule breaks {problem}"))?;
    Ok((edited, Some(order)))
}

type Edit = (StatementId, Option<usize>, Access);

/// Moves temporaries to other elements. That is right if every read still gets its value from the same write.
fn remap(model: &Model, dependences: &[Dependence], edits: &[Edit]) -> Result<(Model, Vec<Dependence>), String> {
    let mut edited = model.clone();
    let mut reads = Vec::new();
    for id in edits.iter().map(|edit| edit.0).dedup() {
        let replacement = |read| edits.iter().find(|edit| (edit.0, edit.1) == (id, read)).map(|edit| edit.2.clone());
        let renamed = edited.rewrite(id, &|read, access| replacement(read).unwrap_or_else(|| access.clone()));
        reads.extend(renamed.into_iter().map(|(old, new)| (id, old, new)));
    }
    let ranks = (0..edited.statements.len())
        .flat_map(|id| edited.touches(id))
        .map(|touch| (touch.access.array, touch.access.subscripts.len()));
    if let Some(array) = ranks
        .filter(|(array, _)| model.arrays[*array].temporary.is_some())
        .unique()
        .map(|(array, _)| array)
        .duplicates()
        .next()
    {
        return Err(format!("every access to `{}` must have the same number of subscripts", array_name(model, array)));
    }
    let changed = edited.dependences();
    for (id, touch) in
        (0..model.statements.len()).flat_map(|id| model.touches(id).into_iter().map(move |touch| (id, touch)))
    {
        let Some(old) = touch.read.filter(|_| edits.iter().any(|edit| edit.2.array == touch.access.array)) else {
            continue;
        };
        let new = reads.iter().find(|read| (read.0, read.1) == (id, old)).map_or(old, |read| read.2);
        for writer in 0..model.statements.len() {
            let (before, after) =
                (model.last_writes(dependences, writer, (id, old)), edited.last_writes(&changed, writer, (id, new)));
            if !before.is_within(&after) || !after.is_within(&before) {
                return Err(format!(
                    "the access relations break the dependence S{writer} -> S{id} on `{}`: S{id} would read another value",
                    array_name(model, touch.access.array)
                ));
            }
        }
    }
    Ok((edited, changed))
}
