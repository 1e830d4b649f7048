//! Comparing a hit with a fresh compile.

use super::outputs::{Record, files};
use super::{Request, program_data};
use anyhow::Result;
use polyrustc_cache::Entry;
use std::collections::BTreeMap;

/// Names the first output that differs, and warns of it.
pub fn compare(request: &Request, stored: &Entry, fresh: &Entry) -> Result<Option<String>> {
    let difference = difference(request, stored, fresh)?;
    if let Some(name) = &difference {
        eprintln!("warning: polyrustc's cache held another {name} than the compiler gives; the entry is replaced");
    }
    Ok(difference)
}

fn difference(request: &Request, stored: &Entry, fresh: &Entry) -> Result<Option<String>> {
    // Metadata and debug info name the place where they were built.
    let built_here = Record::of(request, stored)?.places == request.places.digest();
    let (stored, fresh): (BTreeMap<_, _>, BTreeMap<_, _>) = (files(stored).collect(), files(fresh).collect());
    for name in stored.keys().chain(fresh.keys()) {
        let same = match (stored.get(name), fresh.get(name)) {
            (Some(old), Some(new)) if old != new && !built_here => {
                let (old, new) = (request.store.read(old)?, request.store.read(new)?);
                program_data::sections(&old) == program_data::sections(&new)
            }
            (old, new) => old == new,
        };
        if !same {
            return Ok(Some((*name).into()));
        }
    }
    Ok(None)
}
