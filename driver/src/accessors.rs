//! The bitcode of a library's small functions, left beside its rlib for the nests of other crates.
//!
//! Cargo starts a dependant as soon as the `.rmeta` is there. So that its output does not depend on timing, the file is
//! made and locked before rustc starts, and a reader waits for the lock. An empty file means that the export failed.

use crate::intercept::archive;
use crate::invocation::Invocation;
use crate::{bitcode, turns};
use anyhow::Result;
use polyrustc_cache::{Digest, KeyBuilder};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

const EXTENSION: &str = "poly.bc";

/// The first line of the file. The bitcode follows it.
#[derive(Serialize, Deserialize)]
struct Header {
    /// Of the library's metadata, which changes with the body of any function.
    stamp: Digest,
    functions: Vec<String>,
    /// The names of the direct dependencies' files.
    dependencies: Vec<PathBuf>,
}

pub fn path_for(invocation: &Invocation) -> PathBuf {
    invocation.out_dir().join(format!("lib{}.{EXTENSION}", invocation.file_stem()))
}

/// A file that dependants are waiting for, until this is dropped.
pub struct Export {
    path: PathBuf,
    file: File,
}

impl Export {
    pub fn announce(invocation: &Invocation) -> Result<Self> {
        let path = path_for(invocation);
        fs::create_dir_all(invocation.out_dir())?;
        let file = File::create(&path)?;
        file.lock()?;
        Ok(Self { path, file })
    }

    /// `module` is empty when the library has no accessor.
    pub fn publish(mut self, module: &[u8], search: &Search) -> Result<()> {
        let dependencies = search.direct.iter().filter_map(|path| path.file_name()).map(PathBuf::from).collect();
        let header = Header { stamp: stamp(&self.path)?, functions: bitcode::defined_functions(module), dependencies };
        Ok(self.file.write_all(&[&serde_json::to_vec(&header)?[..], b"\n", module].concat())?)
    }
}

/// Ties the file at `path` to the library beside it, which something else than us may have rebuilt.
fn stamp(path: &Path) -> Result<Digest> {
    let library = path.with_extension("");
    let mut stamp = KeyBuilder::new("library");
    stamp.bytes(archive::metadata(&library.with_extension("rlib"))?);
    Ok(stamp.bytes(fs::read(library.with_extension("rmeta")).unwrap_or_default()).finish())
}

/// Where a crate's dependencies have their accessors.
#[derive(Serialize, Deserialize)]
pub struct Search {
    direct: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Imports {
    /// Dependants before their dependencies.
    pub modules: Vec<Vec<u8>>,
    /// A dependency failed to export, so another build may import more.
    pub is_incomplete: bool,
}

struct Library {
    path: PathBuf,
    header: Header,
    header_length: usize,
}

impl Search {
    pub fn of(invocation: &Invocation) -> Self {
        let direct: Vec<_> = invocation.extern_paths().map(|path| path.with_extension(EXTENSION)).collect();
        let searched =
            invocation.values("L").map(|folder| Path::new(folder.split_once('=').map_or(folder, |(_, at)| at)));
        let mut folders: Vec<_> =
            direct.iter().filter_map(|path| path.parent()).chain(searched).map(PathBuf::from).collect();
        folders.dedup();
        Self { direct, folders }
    }

    /// The modules that define a function which `module` calls, directly or through another of them.
    pub fn imports_for(&self, module: &[u8]) -> Imports {
        let (mut libraries, mut imports) = (Vec::new(), Imports::default());
        let mut seen = HashSet::new();
        for path in &self.direct {
            imports.is_incomplete |= self.visit(path, module, &mut seen, &mut libraries).is_err();
        }

        let called = bitcode::symbols(module).unwrap_or_default().into_iter().filter(|symbol| !symbol.is_defined);
        let mut called: HashSet<_> = called.map(|symbol| symbol.name.to_vec()).collect();
        for Library { path, header, header_length } in libraries.into_iter().rev() {
            if !header.functions.iter().any(|function| called.contains(function.as_bytes())) {
                continue;
            }
            let is_current = stamp(&path).is_ok_and(|stamp| stamp == header.stamp);
            match fs::read(&path) {
                Ok(bytes) if is_current && bytes.len() > header_length => {
                    let module = bytes[header_length..].to_vec();
                    called.extend(
                        bitcode::symbols(&module).unwrap_or_default().iter().map(|symbol| symbol.name.to_vec()),
                    );
                    imports.modules.push(module);
                }
                _ => imports.is_incomplete = true,
            }
        }
        imports
    }

    /// Lists each library after its dependencies.
    fn visit(
        &self,
        path: &Path,
        module: &[u8],
        seen: &mut HashSet<PathBuf>,
        libraries: &mut Vec<Library>,
    ) -> Result<()> {
        let Some(file) = seen.insert(path.into()).then(|| File::open(path).ok()).flatten() else { return Ok(()) };
        file.try_lock_shared().or_else(|_| turns::stand_by(module.len(), || file.lock_shared()))?;
        let mut line = String::new();
        let header_length = BufReader::new(file).read_line(&mut line)?;
        let header: Header = serde_json::from_str(&line)?;
        let mut result = Ok(());
        for name in &header.dependencies {
            if let Some(path) = self.folders.iter().map(|folder| folder.join(name)).find(|path| path.exists()) {
                result = result.and(self.visit(&path, module, seen, libraries));
            }
        }
        libraries.push(Library { path: path.into(), header, header_length });
        result
    }
}
