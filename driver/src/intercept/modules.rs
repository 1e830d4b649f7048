//! The modules of one crate. The wrapper and its stand-ins for the linker share them through a scratch folder, so that a
//! crate of several types is compiled once.

use super::archive::{Member, part_name};
use crate::codegen::{Account, Codegen};
use crate::failure::Failure;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
pub struct Modules {
    pub codegen: Codegen,
    /// The user's.
    pub linker: String,
    /// By the name of the module.
    compiled: BTreeMap<String, (Vec<PathBuf>, Account)>,
}

const STATE: &str = "modules.json";
const FAILURE: &str = "failure.json";

impl Modules {
    pub fn new(codegen: Codegen, linker: String) -> Self {
        Self { codegen, linker, compiled: BTreeMap::new() }
    }

    pub fn load(scratch: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&fs::read(scratch.join(STATE))?)?)
    }

    pub fn save(&self) -> Result<()> {
        Ok(fs::write(self.codegen.scratch.join(STATE), serde_json::to_vec(self)?)?)
    }

    /// The files that replace a module.
    pub fn compile(&mut self, module: &Member) -> Result<Vec<PathBuf>, Failure> {
        if !self.compiled.contains_key(&module.name) {
            let (objects, account) = self.codegen.compile(&module.data)?;
            let write = |(part, object)| {
                let path = self.codegen.scratch.join(part_name(&module.name, part));
                fs::write(&path, object).map(|()| path).map_err(anyhow::Error::from)
            };
            let paths = objects.iter().enumerate().map(write).collect::<Result<_>>()?;
            self.compiled.insert(module.name.clone(), (paths, account));
        }
        Ok(self.compiled[&module.name].0.clone())
    }

    pub fn take_accounts(&mut self) -> Vec<Account> {
        std::mem::take(&mut self.compiled).into_values().map(|(_, account)| account).collect()
    }
}

/// A `#![no_builtins]` crate gets objects from rustc whatever we ask for, and they are not optimized.
pub fn no_bitcode() -> Failure {
    Failure::Declined("rustc gives no bitcode for a `#![no_builtins]` crate".into())
}

pub fn leave_failure(scratch: &Path, failure: &Failure) -> Result<()> {
    Ok(fs::write(scratch.join(FAILURE), serde_json::to_vec(failure)?)?)
}

pub fn failure_left_in(scratch: &Path) -> Option<Failure> {
    serde_json::from_slice(&fs::read(scratch.join(FAILURE)).ok()?).ok()
}
