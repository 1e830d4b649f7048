//! rustc's `.d` file, without the values of variables: they may be secret, and a hit has them at hand.

use crate::invocation::Invocation;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct DepInfo {
    /// The `.d` file itself is one of them.
    pub outputs: Vec<String>,
    pub sources: Vec<String>,
    pub variables: Vec<String>,
}

impl DepInfo {
    pub fn read(invocation: &Invocation) -> Result<Self> {
        let text = std::fs::read_to_string(invocation.dep_info().context("there is no dep-info")?)?;
        let variables = text.lines().filter_map(|line| line.strip_prefix("# env-dep:")?.split('=').next());
        let sources: Vec<_> = rules_without_prerequisites(&text).collect();
        let prerequisites = format!(": {}", sources.join(" "));
        let dep_info = Self {
            outputs: text.lines().filter_map(|line| line.strip_suffix(&prerequisites)).map(String::from).collect(),
            sources: sources.iter().map(|source| source.replace("\\ ", " ")).collect(),
            variables: variables.map(String::from).collect(),
        };
        ensure!(dep_info.render() == text, "its dep-info is not understood");
        Ok(dep_info)
    }

    /// The text that rustc would write in our environment.
    pub fn render(&self) -> String {
        let sources: Vec<_> = self.sources.iter().map(|source| source.replace(' ', "\\ ")).collect();
        let prerequisites = sources.join(" ");
        let mut text: String = self.outputs.iter().map(|output| format!("{output}: {prerequisites}\n\n")).collect();
        text.extend(sources.iter().map(|source| format!("{source}:\n")));
        if !self.variables.is_empty() {
            text.push('\n');
        }
        text.extend(self.variables.iter().map(|name| crate::dep_info::env_dep(name)));
        text
    }

    pub fn map_paths(&self, change: impl Fn(&str) -> String) -> Self {
        let changed = |paths: &[String]| paths.iter().map(|path| change(path)).collect();
        Self { outputs: changed(&self.outputs), sources: changed(&self.sources), variables: self.variables.clone() }
    }
}

/// rustc and the linkers alike end a dependency file with one such rule for each file that they read.
pub fn rules_without_prerequisites(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_suffix(':'))
}
