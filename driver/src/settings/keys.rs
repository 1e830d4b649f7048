//! Each setting's name and values, the same in a table and in a variable.

use super::{Choices, Explain};
use anyhow::anyhow;
use polyrustc_optimizer::settings::{Cleanup, Expand, Float, Optimize, Position};
use std::path::Path;

pub const KEYS: &[&str] = &[
    "optimize",
    "position",
    "cleanup",
    "expand",
    "parallel",
    "float",
    "schedules",
    "skip",
    "count",
    "explain",
    "export",
];

/// The rest ask about one build, and have no place in a manifest.
pub const TABLE_KEYS: &[&str] = KEYS.split_at(8).0;

const SWITCH: &[(&str, bool)] = &[("off", false), ("on", true)];

pub fn variable(key: &str) -> String {
    format!("POLY_{}", key.to_uppercase())
}

impl Choices {
    /// Fails with the valid choices. A relative path starts at `base`.
    pub(super) fn set(&mut self, key: &str, value: &str, base: &Path) -> Result<(), String> {
        let settings = &mut self.optimizer;
        match key {
            "optimize" => {
                settings.optimize =
                    choose(value, &[("on", Optimize::On), ("off", Optimize::Off), ("force", Optimize::Force)])?
            }
            "position" => {
                let choices = [
                    ("early", Position::Early),
                    ("after-loopopt", Position::AfterLoopopt),
                    ("before-vectorizer", Position::BeforeVectorizer),
                ];
                settings.position = choose(value, &choices)?;
            }
            // Only LLVM can tell a pass list from a mistake, so the back end checks it.
            "cleanup" => {
                let named = [("default", Cleanup::Default), ("none", Cleanup::None), ("full", Cleanup::Full)];
                settings.cleanup = choose(value, &named).unwrap_or_else(|_| Cleanup::Passes(value.into()));
            }
            "expand" => {
                settings.expand =
                    choose(value, &[("auto", Expand::Auto), ("off", Expand::Off), ("maximal", Expand::Maximal)])?
            }
            "parallel" => settings.parallel = choose(value, SWITCH)?,
            "float" => settings.float = choose(value, &[("exact", Float::Exact), ("fast", Float::Fast)])?,
            "schedules" => self.schedules = Some(base.join(value)),
            "skip" => settings.skip.extend(patterns(value).map(String::from)),
            "count" => settings.count = choose(value, SWITCH)?,
            "explain" => {
                self.explain =
                    choose(value, &[("off", Explain::Off), ("on", Explain::Workspace), ("all", Explain::All)])?
            }
            "export" => settings.export = choose(value, SWITCH)?,
            _ => unreachable!("`{key}` is not in KEYS"),
        }
        Ok(())
    }
}

/// Splits at the commas that are not inside a type's `<…>` or `(…)`.
fn patterns(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0usize;
    let separates = move |character| {
        match character {
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    };
    list.split(separates).map(str::trim).filter(|pattern| !pattern.is_empty())
}

fn choose<T: Clone>(value: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices.iter().find(|(name, _)| *name == value).map(|(_, choice)| choice.clone());
    chosen.ok_or_else(|| one_of(choices.iter().map(|(name, _)| *name)))
}

pub fn one_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    format!("one of {}", names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", "))
}

pub fn invalid(value: &str, place: &str, valid: &str) -> anyhow::Error {
    anyhow!("invalid value `{value}` for {place}: expected {valid}")
}
