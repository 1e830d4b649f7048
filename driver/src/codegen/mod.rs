//! Turns a module into objects: from the cache, or by the back end's process, or by that process without our passes.

mod cache;
pub mod exchange;

use crate::accessors::Search;
use crate::failure::Failure;
use crate::process::cannot_run;
use crate::toolchain::Llvm;
use anyhow::Context;
use exchange::{Exchange, Reply};
use polyrustc_cache::{Event, Key, Level, Outcome};
use polyrustc_optimizer::backend::job::{Compile, Job, Product};
use polyrustc_optimizer::report::NestReport;
use polyrustc_optimizer::settings::{Optimize, Settings};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::{Duration, Instant};

/// Under `POLY_DEBUG` no cache is used, and what the back end prints is shown.
pub fn is_debugging() -> bool {
    std::env::var_os("POLY_DEBUG").is_some_and(|value| !value.is_empty())
}

/// All that is needed to compile the modules of one crate.
#[derive(Serialize, Deserialize)]
pub struct Codegen {
    pub crate_name: String,
    pub llvm: Llvm,
    pub job: Compile,
    pub accessors: Search,
    pub scratch: PathBuf,
    /// The source may be edited in ways that leave the object as it is. Debug info would record any edit.
    pub outlasts_edits: bool,
    /// Dependants have been told that they may start.
    pub may_give_way: bool,
}

/// How a module was compiled.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Account {
    pub nests: Vec<NestReport>,
    pub fallback: Option<String>,
    pub was_cached: bool,
    /// Another build may give other objects.
    pub is_provisional: bool,
}

impl Codegen {
    pub fn compile(&self, module: &[u8]) -> Result<(Vec<Vec<u8>>, Account), Failure> {
        self.compile_as(self.job.clone(), module)
    }

    pub fn compile_as(&self, job: Compile, module: &[u8]) -> Result<(Vec<Vec<u8>>, Account), Failure> {
        // A whole program already holds its dependencies.
        let imports = if job.own_functions.is_some() { Default::default() } else { self.accessors.imports_for(module) };
        let inputs: Vec<_> = [module].into_iter().chain(imports.modules.iter().map(Vec::as_slice)).collect();
        match self.run_cached(&Job::Compile(job.clone().into()), &inputs) {
            Ok((Product { files, nests, has_hidden_inputs }, was_cached)) => {
                let is_provisional = imports.is_incomplete || has_hidden_inputs;
                Ok((files, Account { nests, fallback: None, was_cached, is_provisional }))
            }
            Err(Failure::Broken(cause)) => {
                let job = Compile { settings: Settings { optimize: Optimize::Off, ..Settings::default() }, ..job };
                let product = self.run(&Job::Compile(job.into()), &[module])?;
                Ok((product.files, Account { fallback: Some(cause), is_provisional: true, ..Account::default() }))
            }
            Err(failure) => Err(failure),
        }
    }

    /// Empty when the module has no accessor.
    pub fn export_accessors(&self, module: &[u8]) -> Result<Vec<u8>, Failure> {
        if crate::bitcode::defined_functions(module).is_empty() {
            return Ok(Vec::new());
        }
        let (mut product, _) = self.run_cached(&Job::ExportAccessors, &[module])?;
        Ok(product.files.pop().unwrap_or_default())
    }

    /// Also tells whether it was a hit.
    fn run_cached(&self, job: &Job, inputs: &[&[u8]]) -> Result<(Product, bool), Failure> {
        let Some(store) = crate::store::open().ok().flatten().filter(|_| !is_debugging()) else {
            return Ok((self.run_in_turn(job, inputs)?.0, false));
        };
        let record = |outcome| {
            if matches!(job, Job::Compile(_)) {
                store.record(Event { level: Level::Bitcode, subject: self.crate_name.clone(), outcome });
            }
        };
        let mut keys = vec![cache::key(job, inputs, &self.llvm)];
        let mut hit = cache::get(&store, &keys[0]);
        if hit.is_none()
            && let Some(key) = self.key_without_positions(job, inputs)
        {
            hit = cache::get(&store, &key).inspect(|(product, cost)| _ = cache::put(&store, &keys[0], product, *cost));
            keys.push(key);
        }
        if let Some((product, saved)) = hit {
            record(Outcome::Hit { saved });
            return Ok((product, true));
        }
        let (product, cost) = self.run_in_turn(job, inputs)?;
        if product.has_hidden_inputs {
            record(Outcome::Uncacheable { reason: "its assembly includes a file".into() });
            return Ok((product, false));
        }
        keys.iter().for_each(|key| _ = cache::put(&store, key, &product, cost));
        record(Outcome::Miss { reason: "this code has not been compiled with these settings".into() });
        Ok((product, false))
    }

    /// A second key, which takes LLVM to work out and so is tried only after the first.
    fn key_without_positions(&self, job: &Job, inputs: &[&[u8]]) -> Option<Key> {
        let (module, imports) =
            inputs.split_first().filter(|_| self.outlasts_edits && matches!(job, Job::Compile(_)))?;
        let plain = self.run(&Job::RemovePositions, &[module]).ok()?.files.pop()?;
        Some(cache::key(job, &[&[&plain[..]], imports].concat(), &self.llvm))
    }

    /// Also gives the time that the job took.
    fn run_in_turn(&self, job: &Job, inputs: &[&[u8]]) -> Result<(Product, Duration), Failure> {
        if self.may_give_way && matches!(job, Job::Compile(_)) {
            crate::turns::give_way(inputs[0].len());
        }
        let start = Instant::now();
        Ok((self.run(job, inputs)?, start.elapsed()))
    }

    fn run(&self, job: &Job, inputs: &[&[u8]]) -> Result<Product, Failure> {
        let folder = tempfile::tempdir_in(&self.scratch).context("cannot make a scratch folder")?;
        let exchange = Exchange(folder.path());
        exchange.write_request(job, inputs)?;
        let mut command = self.llvm.codegen_command();
        let output = command.arg(folder.path()).stdin(Stdio::null()).output().with_context(|| cannot_run(&command))?;
        if is_debugging() {
            self.keep_for_debugging(&output)?;
        }
        if !output.status.success() {
            return Err(Failure::Broken(describe_crash(&output)));
        }
        match exchange.read_reply()? {
            Reply::Done(product) => Ok(product),
            Reply::BadSetting(message) => Err(Failure::BadSetting(message)),
        }
    }

    /// We may be running as rustc's linker, whose output nobody sees.
    pub fn debug_log(&self) -> PathBuf {
        self.scratch.join("debug.log")
    }

    fn keep_for_debugging(&self, output: &Output) -> anyhow::Result<()> {
        let earlier = std::fs::read(self.debug_log()).unwrap_or_default();
        Ok(std::fs::write(self.debug_log(), [&earlier[..], &output.stdout, &output.stderr].concat())?)
    }
}

fn describe_crash(output: &Output) -> String {
    const LINES: usize = 6;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let lines = complaint.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("note: run with"));
    let summary = format!("the optimizer ended with {}", output.status);
    lines.take(LINES).fold(summary, |text, line| text + "\n" + line)
}
