//! Puts measured figures in their places in the docs.

use crate::checkout::root;
use crate::table::Table;
use anyhow::{Context, Result, ensure};
use std::fs;

const END: &str = "<!-- end -->";

/// Replaces what stands between `<!-- table: NAME -->` and `<!-- end -->`, on whichever page has that.
pub fn record(table: &Table) -> Result<()> {
    let start = format!("<!-- table: {} -->\n", table.name);
    let docs = fs::read_dir(root().join("docs"))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let mut found = false;
    for page in
        docs.into_iter().chain([root().join("README.md")]).filter(|page| page.extension() == Some("md".as_ref()))
    {
        let text = fs::read_to_string(&page)?;
        let Some((before, rest)) = text.split_once(&start) else { continue };
        let (_, after) = rest.split_once(END).with_context(|| format!("{} lacks `{END}`", page.display()))?;
        fs::write(&page, format!("{before}{start}{table}{END}{after}"))?;
        found = true;
    }
    ensure!(found, "no page has `{}`", start.trim_end());
    Ok(())
}
