//! The settings that govern one crate: the workspace's table, then the package's, then the variables.

mod keys;
mod manifest;
pub mod schedules;

use crate::invocation::Invocation;
use crate::record::Kind;
use anyhow::{Context, Result};
use polyrustc_optimizer::settings::{Optimize, Settings};
use serde::Serialize;
use std::path::{Path, PathBuf};

pub use keys::{KEYS, one_of, variable};

#[derive(Clone, Debug, Default, Serialize)]
pub struct CrateSettings {
    pub optimizer: Settings,
    /// Ask rustc for line tables, to locate nests.
    pub locate: bool,
    /// The schedule files that were exported from this very crate, and so must each match a nest of it.
    pub own_schedules: Vec<String>,
    /// The variables and files that decided the above.
    #[serde(skip)]
    pub sources: Sources,
}

#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub variables: Vec<String>,
    pub files: Vec<PathBuf>,
}

/// The keys' values, before files are read.
#[derive(Debug, Default)]
struct Choices {
    optimizer: Settings,
    explain: Explain,
    schedules: Option<PathBuf>,
}

/// Which crates get line tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Explain {
    #[default]
    Off,
    Workspace,
    All,
}

impl CrateSettings {
    pub fn of(invocation: &Invocation) -> Result<Self> {
        let (mut choices, mut sources) = (Choices::default(), Sources::default());
        // A program that cargo runs inherits its package's variables, but for this one.
        let is_cargos = std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == invocation.crate_name());
        if is_cargos && !invocation.is_downloaded() {
            manifest::apply(&mut choices, &mut sources)?;
        }
        choices.apply_variables(&schedules::base_of_variable(invocation))?;

        let Choices { mut optimizer, explain, schedules } = choices;
        let is_off = optimizer.optimize == Optimize::Off;
        sources.variables.extend(KEYS.iter().filter(|key| !is_off || **key == "optimize").map(|key| variable(key)));
        if is_off {
            return Ok(Self {
                optimizer: Settings { optimize: Optimize::Off, ..Settings::default() },
                sources,
                ..Self::default()
            });
        }

        let mut own_schedules = Vec::new();
        // A downloaded crate is compiled in its own folder, from which a relative path may lead nowhere.
        if let Some(folder) = schedules.filter(|folder| folder.exists() || !invocation.is_downloaded()) {
            for file in schedules::of_crate(&folder, &invocation.crate_name())? {
                if file.kind == Kind::of(invocation).name() {
                    own_schedules.push(file.key.clone());
                } else if optimizer.schedules.contains_key(&file.key) {
                    continue;
                }
                optimizer.schedules.insert(file.key, file.text);
                sources.files.push(file.path);
            }
            // The folder's time changes when a file is added.
            sources.files.push(folder);
        }
        let locate = explain == Explain::All || (explain == Explain::Workspace && !invocation.is_downloaded());
        // Asking about the workspace must not recompile its dependencies.
        optimizer.export &= locate || explain == Explain::Off;
        Ok(Self { optimizer, locate, own_schedules, sources })
    }

    /// The optimizer knows a schedule by its key. This puts the file's path there instead.
    pub fn with_schedule_paths(&self, message: &str) -> String {
        let path_of =
            |key: &String| self.sources.files.iter().find(|file| file.to_string_lossy().ends_with(&format!(".{key}")));
        let named = self
            .optimizer
            .schedules
            .keys()
            .filter(|key| message.starts_with(*key))
            .find_map(|key| Some((key, path_of(key)?)));
        named.map_or(message.into(), |(key, path)| message.replacen(key, &path.display().to_string(), 1))
    }
}

/// Fails if a variable, or a table of the workspace that we are in, has a mistake that a build would reject.
pub fn check_everything() -> Result<()> {
    manifest::check_workspace()?;
    Choices::default().apply_variables(Path::new(""))
}

impl Choices {
    fn apply_variables(&mut self, base: &Path) -> Result<()> {
        for key in KEYS {
            let name = variable(key);
            if let Some(value) = std::env::var_os(&name).filter(|value| !value.is_empty()) {
                let text = value.to_str().with_context(|| format!("the value of {name} is not UTF-8"))?;
                self.set(key, text, base).map_err(|valid| keys::invalid(text, &name, &valid))?;
            }
        }
        Ok(())
    }
}
