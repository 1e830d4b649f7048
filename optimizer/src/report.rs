//! What happened to each loop nest, for `cargo poly explain`.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NestReport {
    /// The function's path and the nest's ordinal in it. Usable as a file name, and stable under unrelated edits.
    pub name: String,
    /// The demangled path, without its hash.
    pub function: String,
    /// Known when the bitcode has line tables.
    pub location: Option<Location>,
    pub depth: usize,
    pub outcome: Outcome,
    /// With `Settings::export`: `jscop`, `dot`, and `<stage>.ll` for each stage.
    pub exports: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "result")]
pub enum Outcome {
    Optimized {
        /// What was done, a phrase each.
        steps: Vec<String>,
        /// What is tested at run time, a phrase each.
        guard: Vec<String>,
        /// The new loops, as pseudo-code.
        structure: String,
    },
    Refused {
        /// A short fixed name for counting refusals by kind.
        kind: String,
        reason: String,
        help: Option<String>,
        /// The construct that stopped us.
        location: Option<Location>,
    },
}
