//! Naming the input that caused a miss, by comparing with earlier compiles of the same crate.

use super::Request;
use super::facts::Facts;
use super::inputs::Inputs;
use polyrustc_cache::{Digest, KeyBuilder};
use std::collections::BTreeSet;

/// One crate is often built in several ways at once: for the host, for tests, with other features.
const COMPILES_KEPT: usize = 4;
const CHANGES_SHOWN: usize = 4;

/// Also remembers this compile for the next time.
pub fn find(request: &Request, inputs: &Inputs, values: &[Digest]) -> String {
    let Request { invocation, store, .. } = request;
    let mut facts = request.facts.clone();
    facts.0.extend(inputs.0.iter().map(ToString::to_string).zip(values.iter().copied()));

    let package = std::env::var("CARGO_PKG_NAME").ok();
    let identity = (package, invocation.crate_name(), invocation.crate_types(), invocation.emits_kind("link"));
    let key = KeyBuilder::new("earlier compiles").value(&identity).finish();
    let mut earlier: Vec<Facts> = store.note(&key).unwrap_or_default();
    let reason = match earlier.iter().map(|old| changes(old, &facts)).min_by_key(Vec::len) {
        None => "it was not compiled with this cache before".into(),
        Some(changes) if changes.is_empty() => "its entry was evicted or damaged".into(),
        Some(changes) => match changes.split_at(changes.len().min(CHANGES_SHOWN)) {
            (all, []) => format!("changed: {}", all.join("; ")),
            (first, rest) => format!("changed: {}; and {} more", first.join("; "), rest.len()),
        },
    };
    earlier.retain(|old| *old != facts);
    earlier.insert(0, facts);
    earlier.truncate(COMPILES_KEPT);
    store.put_note(&key, &earlier);
    reason
}

/// Causes come before what follows from them: cargo derives the names of files from everything else.
fn changes(old: &Facts, new: &Facts) -> Vec<String> {
    const DERIVED: [&str; 4] = ["-C metadata", "-C extra-filename", "--extern", "--out-dir"];
    let labels: BTreeSet<_> = old.0.keys().chain(new.0.keys()).collect();
    let mut changes: Vec<_> =
        labels.into_iter().filter(|label| old.0.get(*label) != new.0.get(*label)).cloned().collect();
    // A direct dependency is also among the files that were read.
    let dependencies: Vec<_> = changes.iter().filter_map(|label| label.strip_prefix("the dependency ")).collect();
    let files: Vec<_> = dependencies.iter().map(|name| format!("/{name}")).collect();
    changes.retain(|label| !files.iter().any(|file| label.ends_with(file)));
    changes.sort_by_key(|label| {
        (DERIVED.contains(&label.as_str()), label.starts_with("<target>"), label.contains(".rmeta"))
    });
    changes
}
