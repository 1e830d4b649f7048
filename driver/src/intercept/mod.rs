//! Runs rustc's front end alone, and puts our back end's objects where rustc would have put its own.

pub mod archive;
mod front_end;
mod last_resort;
pub mod linker;
mod modules;
mod outputs;
pub mod threads;

use crate::accessors::{Export, Search};
use crate::codegen::{Account, Codegen};
use crate::compilation::Finished;
use crate::failure::Failure;
use crate::invocation::Invocation;
use crate::invocation_cache::probes;
use crate::plan::{self, Plan};
use crate::process::{self, Lines};
use crate::record::{self, Record};
use crate::settings::{CrateSettings, schedules};
use anyhow::{Context, Result, bail};
use archive::Member;
use modules::Modules;
use outputs::Outputs;
use polyrustc_optimizer::backend::job::{Compile, Output};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub struct Interception<'a> {
    /// With the libraries that generated code needs.
    invocation: Invocation,
    plan: &'a Plan,
    settings: &'a CrateSettings,
    outputs: Outputs,
    scratch: TempDir,
    shim: PathBuf,
    modules: Modules,
    export: Option<Export>,
}

impl<'a> Interception<'a> {
    /// Does all that can fail while plain rustc is still a choice. Our flags change the crate's hash, so it no longer
    /// is once dependants have read the metadata.
    pub fn prepare(invocation: &Invocation, plan: &'a Plan, settings: &'a CrateSettings) -> Result<Self, Failure> {
        let llvm = probes::llvm(invocation).map_err(|error| Failure::NoLlvm(format!("{error:#}")))?;
        let scratch = TempDir::with_prefix("polyrustc-").context("cannot make a scratch folder")?;
        let outputs = Outputs::of(invocation, scratch.path())?
            .ok_or(Failure::Declined("one output name for several files".into()))?;
        let runtime = settings.optimizer.parallel.then(|| threads::link_flag(invocation, &plan.linker));
        let invocation = invocation.with(runtime.transpose().map_err(Failure::BadSetting)?.as_slice());

        let shim = linker::make_shim(scratch.path(), &plan.linker)?;
        let mut options = plan.options.clone();
        if options.output == Output::ObjectWithBitcode && outputs.rlib.is_none() {
            options.output = Output::Object;
        }
        let codegen = Codegen {
            crate_name: invocation.crate_name(),
            llvm,
            job: Compile { options, settings: settings.optimizer.clone(), own_functions: None },
            accessors: Search::of(&invocation),
            scratch: scratch.path().into(),
            outlasts_edits: !invocation.is_downloaded() && !plan::has_debug_info(&invocation) && !settings.locate,
            may_give_way: outputs.only_rlib && invocation.emits().iter().any(|(kind, _)| *kind == "metadata"),
        };
        let modules = Modules::new(codegen, plan.linker.clone());
        modules.save()?;
        let exports = outputs.rlib == Some(invocation.out_dir().join(format!("lib{}.rlib", invocation.file_stem())));
        let export = exports.then(|| Export::announce(&invocation)).transpose()?;
        Ok(Self { invocation, plan, settings, outputs, scratch, shim, modules, export })
    }

    /// Also tells whether every module came from the cache.
    pub fn run(mut self, record: &mut Record, on_line: Lines) -> Result<(Finished, bool)> {
        let mut shown = Vec::new();
        let attempt = self.attempt(&mut |line| {
            shown.push(line.to_vec());
            on_line(line);
        });
        // Dependants must not wait for the rest.
        self.export = None;
        if let Ok(log) = fs::read(self.modules.codegen.debug_log()) {
            log.split_inclusive(|byte| *byte == b'\n').for_each(&mut *on_line);
        }

        let attempt = attempt.map_err(|failure| match failure {
            Failure::BadSetting(message) => Failure::BadSetting(self.settings.with_schedule_paths(&message)),
            other => other,
        });
        let (mut finished, accounts) = match attempt {
            Ok(done) => done,
            Err(failure) => {
                let finished = failure.recover(record, &self.invocation, || last_resort::rerun(&self, &shown, on_line));
                return self.remove_archives_unless_done(finished).map(|finished| (finished, false));
            }
        };
        let was_cached = !accounts.is_empty() && accounts.iter().all(|account| account.was_cached);
        for account in accounts {
            record.nests.extend(account.nests);
            record.fallback = record.fallback.take().or(account.fallback);
            finished.cacheable &= !account.is_provisional;
        }
        if finished.status.success() && record.fallback.is_none() {
            self.check_schedules_were_used(record)?;
        }
        Ok((finished, was_cached))
    }

    fn attempt(&mut self, on_line: Lines) -> Result<(Finished, Vec<Account>), Failure> {
        if self.plan.lto {
            let (own_functions, survey) = self.survey()?;
            // With nothing to gain, rustc's own LTO is both faster and exactly what was asked for.
            if !survey.nests.iter().any(record::is_optimized) {
                let (status, stdout) = process::stream(&mut self.invocation.command(), on_line)?;
                return Ok((
                    Finished { status, stdout, cacheable: true },
                    vec![Account { was_cached: false, ..survey }],
                ));
            }
            self.modules.codegen.job.own_functions = Some(own_functions);
            self.modules.save()?;
        }

        let mut finished = self.run_front_end(on_line)?;
        if !finished.status.success() {
            return Ok((finished, Vec::new()));
        }

        self.modules = Modules::load(self.scratch.path())?;
        for path in self.outputs.archives().cloned().collect::<Vec<_>>() {
            let members = archive::read(&path)?;
            if let Some(export) = self.export.take() {
                finished.cacheable &= self.publish(export, &members).is_ok();
            }
            archive::replace(&path, &self.with_objects(members)?)?;
        }
        Ok((finished, self.modules.take_accounts()))
    }

    fn publish(&self, export: Export, members: &[Member]) -> Result<(), Failure> {
        let codegen = &self.modules.codegen;
        let module = members.iter().find(|member| member.is_rust_bitcode());
        let accessors = module.map(|module| codegen.export_accessors(&module.data)).transpose()?;
        Ok(export.publish(&accessors.unwrap_or_default(), &codegen.accessors)?)
    }

    fn with_objects(&mut self, members: Vec<Member>) -> Result<Vec<Member>, Failure> {
        if !members.iter().any(Member::is_rust_bitcode) {
            return Err(modules::no_bitcode());
        }
        let mut replaced = Vec::new();
        for member in members {
            if !member.is_rust_bitcode() {
                replaced.push(member);
                continue;
            }
            for (part, object) in self.modules.compile(&member)?.iter().enumerate() {
                let data = fs::read(object).context("cannot read an object back")?;
                replaced.push(Member { name: archive::part_name(&member.name, part), data });
            }
        }
        Ok(replaced)
    }

    /// An archive that still holds unoptimized bitcode must not pass for a finished one.
    fn remove_archives_unless_done(&self, result: Result<Finished>) -> Result<Finished> {
        if !result.as_ref().is_ok_and(|finished| finished.status.success()) {
            self.outputs.archives().map(Path::new).for_each(|archive| _ = fs::remove_file(archive));
        }
        result
    }

    fn check_schedules_were_used(&self, record: &Record) -> Result<()> {
        let is_used = |key: &&String| record.nests.iter().any(|nest| schedules::key(&nest.name) == **key);
        match self.settings.own_schedules.iter().find(|key| !is_used(key)) {
            Some(key) => bail!(
                "the schedule file {} is stale: the crate has no such nest; delete it, or export it again",
                schedules::file_name(record, key)
            ),
            None => Ok(()),
        }
    }
}
