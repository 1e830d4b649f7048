//! The file that a program built with `POLY_COUNT=on` appends to: a line `NAME FAST SLOW` for each nest that ran.

use anyhow::{Context, Result};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Runs {
    pub fast: u64,
    /// The guard failed, or the input was small.
    pub original: u64,
}

/// The sums over all lines, by the nest's name.
pub fn read(path: &Path) -> Result<BTreeMap<String, Runs>> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("cannot read the counts in {}", path.display()))?;
    let mut counts = BTreeMap::<_, Runs>::new();
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let (name, runs) = parse(line).with_context(|| {
            format!("{}:{}: expected a name and two counts, found `{line}`", path.display(), index + 1)
        })?;
        let total = counts.entry(name.to_owned()).or_default();
        *total = Runs { fast: total.fast + runs.fast, original: total.original + runs.original };
    }
    Ok(counts)
}

fn parse(line: &str) -> Option<(&str, Runs)> {
    let mut fields = line.trim().rsplitn(3, ' ');
    let (original, fast) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
    Some((fields.next()?, Runs { fast, original }))
}
