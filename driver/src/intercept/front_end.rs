//! Runs rustc so that it stops at bitcode, and hides that from whoever reads its messages.

use super::{Interception, modules};
use crate::codegen::Account;
use crate::compilation::Finished;
use crate::failure::Failure;
use crate::invocation::Flag;
use crate::process::{self, Lines};
use crate::{bitcode, dep_info};
use anyhow::{Context, Result};
use polyrustc_optimizer::backend::job::{Compile, Options, Output};
use std::fs;
use std::process::Command;

/// An output that we ask for only for its effect on the others.
const NAMED_BITCODE: &str = "polyrustc-named.bc";

impl Interception<'_> {
    /// Whatever links is finished by then, through our stand-in for the linker. Archives still hold bitcode.
    pub(super) fn run_front_end(&self, on_line: Lines) -> Result<Finished, Failure> {
        let scratch = self.scratch.path();
        let (status, stdout) = process::stream(&mut self.command(&self.front_end_flags())?, &mut |line| {
            // After that, rustc can only report that its linker failed.
            if modules::failure_left_in(scratch).is_none() && !String::from_utf8_lossy(line).contains(NAMED_BITCODE) {
                on_line(&self.naming_the_real_linker(line));
            }
        })?;
        if let Some(failure) = modules::failure_left_in(scratch) {
            return Err(failure);
        }
        if let Some(path) = self.invocation.dep_info().filter(|_| self.settings.locate) {
            dep_info::remove_rule(&path, NAMED_BITCODE)?;
        }
        Ok(Finished { status, stdout, cacheable: true })
    }

    /// Looks at the crate's own module before LTO merges it with the rest. Gives its functions, and its nests.
    pub(super) fn survey(&self) -> Result<(Vec<String>, Account), Failure> {
        let path = self.scratch.path().join("survey.bc");
        let mut flags = self.front_end_flags();
        flags
            .retain(|flag| !["emit", "o", "out-dir"].contains(&flag.name) && !flag.is_codegen(&["lto", "incremental"]));
        flags.extend([Flag::new("emit", "llvm-bc"), Flag::new("o", path.display().to_string())]);
        let (status, _) = process::stream(&mut self.command(&flags)?, &mut |_| {})?;
        if !status.success() {
            // The real run will show why.
            return Ok((Vec::new(), Account { is_provisional: true, ..Account::default() }));
        }
        let module = fs::read(&path).context("rustc wrote no bitcode")?;
        let job = &self.modules.codegen.job;
        let job = Compile { options: Options { output: Output::Nothing, ..job.options.clone() }, ..job.clone() };
        let (_, account) = self.modules.codegen.compile_as(job, &module)?;
        Ok((bitcode::defined_functions(&module), account))
    }

    /// rustc then writes unoptimized bitcode, one module, wherever it would write objects.
    fn front_end_flags(&self) -> Vec<Flag> {
        let mut flags = self.invocation.flags.clone();
        flags.retain(|flag| !flag.is_codegen(&["codegen-units", "linker", "linker-plugin-lto", "lto"]));
        let shim = format!("linker={}", self.shim.display());
        let mut ours = vec!["linker-plugin-lto", "no-prepopulate-passes", "codegen-units=1", &shim];
        // The order of a value's uses breaks ties in LLVM's passes, and bitcode does not keep it by default.
        ours.push("llvm-args=-preserve-bc-uselistorder");
        // Under thin LTO rustc would leave the dependencies' bitcode to the linker.
        // An rlib gets no LTO, and the flag spares rustc a summary that we would not read.
        if self.plan.lto || self.outputs.only_rlib {
            ours.extend(["lto=fat", "embed-bitcode=yes"]);
        }
        ours.extend(self.plan.options.strip_debug_info.then_some("debuginfo=line-tables-only"));
        flags.extend(ours.into_iter().map(|option| Flag::new("codegen", option)));
        if self.settings.locate {
            // rustc keeps the names of variables, which make reports readable, only when it is asked for bitcode.
            flags.push(Flag::new("emit", format!("llvm-bc={}", self.scratch.path().join(NAMED_BITCODE).display())));
            flags.extend(self.invocation.value("emit").is_none().then(|| Flag::new("emit", "link")));
        }
        flags
    }

    pub(super) fn command(&self, flags: &[Flag]) -> Result<Command> {
        Ok(self.invocation.command_with(flags, self.scratch.path())?)
    }

    fn naming_the_real_linker(&self, line: &[u8]) -> Vec<u8> {
        match (std::str::from_utf8(line), self.shim.to_str()) {
            (Ok(text), Some(shim)) => text.replace(shim, &self.plan.linker).into_bytes(),
            _ => line.into(),
        }
    }
}
