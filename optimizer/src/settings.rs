//! What the user can choose. One value, parsed once, passed down and hashed into cache keys.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use wildmatch::WildMatch;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub optimize: Optimize,
    pub position: Position,
    pub cleanup: Cleanup,
    pub expand: Expand,
    pub parallel: bool,
    pub float: Float,
    /// Patterns for the demangled paths of functions to leave alone.
    pub skip: Vec<String>,
    /// The text of edited JSCoP files, by file name.
    pub schedules: BTreeMap<String, String>,
    /// Count, at run time, how often each nest takes its fast path.
    pub count: bool,
    /// Put each nest's JSCoP form, dependence graph and IR after each stage into the report.
    pub export: bool,
}

impl Settings {
    /// Whether a pattern matches this path, or a module or function that encloses it. `*` stands for any text.
    pub fn skips(&self, path: &str) -> bool {
        let enclosing = path.match_indices("::").map(|(end, _)| &path[..end]);
        enclosing.chain([path]).any(|path| self.skip.iter().any(|pattern| WildMatch::new(pattern).matches(path)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Optimize {
    #[default]
    On,
    Off,
    /// Every legal transformation, at any size.
    Force,
}

/// How far down LLVM's pipeline a function's copy is taken before its nests are lifted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Position {
    #[default]
    Early,
    AfterLoopopt,
    BeforeVectorizer,
}

/// The LLVM passes that generated functions get.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cleanup {
    #[default]
    Default,
    None,
    Full,
    Passes(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expand {
    #[default]
    Auto,
    Off,
    Maximal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Float {
    #[default]
    Exact,
    Fast,
}
