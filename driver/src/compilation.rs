//! One crate to compile, with all that we have decided about it. The whole-invocation cache is a layer around this.

use crate::accessors;
use crate::installation;
use crate::intercept::Interception;
use crate::invocation::{Flag, Invocation};
use crate::plan::{self, Plan};
use crate::process::{self, Lines};
use crate::record::Record;
use crate::settings::CrateSettings;
use anyhow::Result;
use polyrustc_cache::KeyBuilder;
use polyrustc_optimizer::settings::Optimize;
use std::cell::Cell;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitStatus;

pub struct Compilation {
    pub invocation: Invocation,
    /// Present when rustc is asked for optimized code.
    pub settings: Option<CrateSettings>,
    /// Present when the optimizer is on as well. An error is the reason for passing the crate through.
    plan: Option<Result<Plan, String>>,
    /// Set by [`Self::run`] when every module came from the bitcode cache.
    pub back_end_was_cached: Cell<bool>,
}

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    /// False when the outputs are right but not those that the same inputs should give, as after a crash.
    pub cacheable: bool,
}

pub struct Served {
    pub status: ExitStatus,
    pub hit: bool,
}

impl Compilation {
    /// Fails on a bad setting.
    pub fn new(mut invocation: Invocation) -> Result<Self> {
        // rustc writes to our pipe, and cannot see the terminal.
        let is_chosen = ["color", "json"].into_iter().any(|name| invocation.value(name).is_some());
        if !is_chosen && std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
            invocation = invocation.with(&[Flag::new("color", "always")]);
        }
        let settings = plan::is_optimizing(&invocation).then(|| CrateSettings::of(&invocation)).transpose()?;
        let optimizing = settings.as_ref().filter(|settings| settings.optimizer.optimize != Optimize::Off);
        let plan = optimizing.map(|settings| Plan::of(&invocation, settings));
        Ok(Self { invocation, settings, plan, back_end_was_cached: Cell::new(false) })
    }

    /// What decides the outputs besides rustc and its inputs. It holds no path and no time.
    pub fn fingerprint(&self) -> String {
        let mut key = KeyBuilder::new("compilation");
        match &self.plan {
            None => {}
            Some(Ok(_)) => _ = key.bytes(installation::build_id()).value(&self.settings),
            Some(Err(reason)) => _ = key.bytes(installation::build_id()).bytes(reason),
        }
        key.finish().to_string()
    }

    /// The files that we may leave beside rustc's.
    pub fn extra_outputs(&self) -> Vec<PathBuf> {
        vec![Record::path(&self.invocation), accessors::path_for(&self.invocation)]
    }

    pub fn run(&self, on_stderr_line: Lines) -> Result<Finished> {
        self.run_with(&[], on_stderr_line)
    }

    /// Runs with further flags, which must not change the outputs.
    pub fn run_with(&self, flags: &[Flag], on_stderr_line: Lines) -> Result<Finished> {
        let invocation = &self.invocation.with(flags);
        let (Some(plan), Some(settings)) = (&self.plan, &self.settings) else {
            return plain(invocation, on_stderr_line);
        };
        let mut record = Record::new(invocation);
        let finished = match plan.as_ref().map(|plan| Interception::prepare(invocation, plan, settings)) {
            Ok(Ok(interception)) => {
                let (finished, was_cached) = interception.run(&mut record, on_stderr_line)?;
                self.back_end_was_cached.set(was_cached);
                finished
            }
            Ok(Err(failure)) => failure.recover(&mut record, invocation, || plain(invocation, on_stderr_line))?,
            Err(reason) => {
                record.passed_through = Some(reason.clone());
                plain(invocation, on_stderr_line)?
            }
        };
        let is_recorded =
            finished.status.success() && std::fs::write(Record::path(invocation), serde_json::to_vec(&record)?).is_ok();
        Ok(Finished { cacheable: finished.cacheable && is_recorded, ..finished })
    }

    pub fn run_uncached(&self) -> Result<Served> {
        let finished = self.run(&mut |line| _ = std::io::stderr().write_all(line))?;
        std::io::stdout().write_all(&finished.stdout)?;
        Ok(Served { status: finished.status, hit: false })
    }
}

fn plain(invocation: &Invocation, on_stderr_line: Lines) -> Result<Finished> {
    let (status, stdout) = process::stream(&mut invocation.command(), on_stderr_line)?;
    Ok(Finished { status, stdout, cacheable: true })
}
