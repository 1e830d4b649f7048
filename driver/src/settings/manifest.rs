//! `[workspace.metadata.poly]` and `[package.metadata.poly]`.

use super::keys::{TABLE_KEYS, invalid, one_of};
use super::{Choices, Sources};
use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::camino::Utf8PathBuf;
use cargo_metadata::{Metadata, MetadataCommand, Package};
use polyrustc_cache::KeyBuilder;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
struct Table {
    /// `workspace` or `package`.
    scope: String,
    manifest: PathBuf,
    contents: Value,
}

/// Applies the tables that govern the package which cargo is building, if it is building one.
pub fn apply(choices: &mut Choices, sources: &mut Sources) -> Result<()> {
    let Some(package) = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from) else { return Ok(()) };
    let manifests = nearby_manifests(&package);
    // A table can be added to any of them.
    sources.files.extend(manifests.iter().map(|(path, _)| path.clone()));
    // Asking cargo takes many times as long as a cache hit, and few projects have a table.
    if !manifests.iter().any(|(_, text)| text.contains("metadata") && text.contains("poly")) {
        return Ok(());
    }
    for table in remembered_tables(&package, &manifests)? {
        table.apply(choices)?;
        sources.files.push(table.manifest);
    }
    Ok(())
}

/// The package's manifest, and those that may be its workspace's, with their text.
fn nearby_manifests(package: &Path) -> Vec<(PathBuf, String)> {
    let read = |folder: &Path| {
        let path = folder.join("Cargo.toml");
        std::fs::read_to_string(&path).ok().map(|text| (path, text))
    };
    let mut manifests: Vec<_> = package.ancestors().filter_map(read).collect();
    // A member that lies outside its workspace's folder names it with `workspace = "…"`.
    let named_root = manifests.first().and_then(|(_, text)| {
        let mut values =
            text.lines().filter_map(|line| line.trim().strip_prefix("workspace")?.trim().strip_prefix('='));
        values.find_map(|value| read(&package.join(value.split(['"', '\'']).nth(1)?)))
    });
    manifests.retain(|(path, text)| path.parent() == Some(package) || text.contains("workspace"));
    manifests.extend(named_root);
    manifests
}

fn remembered_tables(package: &Path, manifests: &[(PathBuf, String)]) -> Result<Vec<Table>> {
    let mut key = KeyBuilder::new("manifest tables");
    for (path, text) in manifests {
        key.bytes(path.as_os_str().as_encoded_bytes()).bytes(text);
    }
    let (key, store) = (key.finish(), crate::store::open()?);
    let remembered = store.as_ref().and_then(|store| store.note::<String>(&key));
    if let Some(tables) = remembered.and_then(|json| serde_json::from_str(&json).ok()) {
        return Ok(tables);
    }

    let manifest = package.join("Cargo.toml");
    let workspace = match MetadataCommand::new().manifest_path(&manifest).no_deps().exec() {
        Ok(workspace) => workspace,
        // A path dependency can lie in the folder of a workspace that does not count it as a member.
        Err(cargo_metadata::Error::CargoMetadata { .. }) => return Ok(Vec::new()),
        Err(error) => return Err(error).context("cannot read the `metadata.poly` tables"),
    };
    let member = workspace.packages.iter().find(|member| member.manifest_path == manifest);
    let tables = member.map(|member| tables_of(member, &workspace)).unwrap_or_default();
    if let Some(store) = store {
        store.put_note(&key, &serde_json::to_string(&tables)?);
    }
    Ok(tables)
}

fn tables_of(member: &Package, workspace: &Metadata) -> Vec<Table> {
    let root = workspace.workspace_root.join("Cargo.toml");
    let scopes =
        [("workspace", &root, &workspace.workspace_metadata), ("package", &member.manifest_path, &member.metadata)];
    let table = |(scope, manifest, metadata): (&str, &Utf8PathBuf, &Value)| {
        Some(Table { scope: scope.into(), manifest: manifest.into(), contents: metadata.get("poly")?.clone() })
    };
    scopes.into_iter().filter_map(table).collect()
}

/// Outside a workspace there is nothing to check.
pub fn check_workspace() -> Result<()> {
    let Ok(workspace) = MetadataCommand::new().no_deps().exec() else { return Ok(()) };
    let mut tables = workspace.packages.iter().flat_map(|member| tables_of(member, &workspace));
    tables.try_for_each(|table| table.apply(&mut Choices::default()))
}

impl Table {
    fn apply(&self, choices: &mut Choices) -> Result<()> {
        let table = format!("[{}.metadata.poly] of {}", self.scope, self.manifest.display());
        let Value::Object(entries) = &self.contents else { bail!("{table} must be a table") };
        let base = self.manifest.parent().unwrap_or(Path::new(""));
        for (key, value) in entries {
            let valid_keys = || one_of(TABLE_KEYS.iter().copied());
            ensure!(TABLE_KEYS.contains(&key.as_str()), "unknown key `{key}` in {table}: expected {}", valid_keys());
            let items = match value {
                Value::Array(items) if key == "skip" => items.as_slice(),
                other => std::slice::from_ref(other),
            };
            let place = format!("`{key}` in {table}");
            for item in items {
                let is_free_text = ["skip", "schedules", "cleanup"].contains(&key.as_str());
                let text = match item {
                    Value::String(text) => text.clone(),
                    other if is_free_text => return Err(invalid(&other.to_string(), &place, "a string")),
                    Value::Bool(on) => if *on { "on" } else { "off" }.into(),
                    other => other.to_string(),
                };
                choices.set(key, &text, base).map_err(|valid| invalid(&text, &place, &valid))?;
            }
        }
        Ok(())
    }
}
