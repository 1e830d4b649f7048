//! Procedural macros, which can read what no dep-info lists.

use super::dep_info::rules_without_prerequisites;
use super::dependencies::file_stem;
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

/// Published macros whose output follows from their input and from the `CARGO_PKG_*` variables.
const PURE: &str = "async_stream_impl async_trait bytemuck_derive clap_derive derive_more_impl displaydoc \
    futures_macro indoc num_derive pin_project_internal prost_derive ref_cast_impl rustversion serde_derive \
    serde_repr strum_macros thiserror_impl tokio_macros tracing_attributes yoke_derive zerocopy_derive \
    zerofrom_derive zeroize_derive zerovec_derive";

pub fn ensure_pure(macros: &[PathBuf]) -> Result<()> {
    let vouched = std::env::var("POLY_PURE_MACROS").unwrap_or_default().replace('-', "_");
    let mut impure = Vec::new();
    for file in macros {
        let name = file_stem(file).split('-').next().unwrap_or_default();
        let among = |list: &str| list.split([',', ' ']).any(|listed| listed == name && !name.is_empty());
        if !(among(&vouched) || among(PURE) && is_published(file)) {
            impure.push(name);
        }
    }
    ensure!(
        impure.is_empty(),
        "it can load a macro that is not known to be pure: {} (see POLY_PURE_MACROS)",
        impure.join(", ")
    );
    Ok(())
}

/// A crate of the user's own, or a fork, may bear a well-known name.
fn is_published(library: &Path) -> bool {
    let dep_info = library.with_file_name(format!("{}.d", file_stem(library)));
    let text = std::fs::read_to_string(dep_info).unwrap_or_default();
    let Some(source) = rules_without_prerequisites(&text).next() else { return false };
    let is_vendored = |folder: &Path| {
        // Vendored git dependencies have no package checksum.
        std::fs::read_to_string(folder.join(".cargo-checksum.json")).is_ok_and(|sums| sums.contains("\"package\":\""))
    };
    source.contains("/registry/src/") || Path::new(&source.replace("\\ ", " ")).ancestors().any(is_vendored)
}
