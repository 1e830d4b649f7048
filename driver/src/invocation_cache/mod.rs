//! The cache of whole rustc invocations. A hit starts no compiler.
//!
//! What is known before a compile (`facts`) gives a first key. What the compile read (`inputs`, found by `discovery`)
//! is stored under that key, and hashed again to give the key of the `outputs`; `chain` walks from one to the other.

mod audit;
mod chain;
mod compiler;
mod dep_info;
mod dependencies;
mod discovery;
mod eligibility;
mod facts;
mod inputs;
mod linker;
mod macros;
mod miss_reason;
mod outputs;
mod pinning;
mod places;
pub mod probes;
mod program_data;

use crate::compilation::{Compilation, Finished, Served};
use crate::invocation::Invocation;
use anyhow::{Result, ensure};
use chain::Chain;
use dep_info::DepInfo;
use dependencies::Dependencies;
use facts::Facts;
use linker::Linker;
use places::Places;
use polyrustc_cache::{Config, Entry, Event, Level, Moment, Outcome, Store};
use std::io::Write;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// Restores the invocation's outputs, or compiles it and stores them.
pub fn run(compilation: &Compilation) -> Result<Served> {
    let Some(store) = crate::store::open()? else { return compilation.run_uncached() };
    let served = serve(compilation, &store);
    if may_end_ci_job(&compilation.invocation) {
        _ = store.finish_uploads_if_last();
    }
    served
}

/// A CI machine may vanish when cargo ends. Nothing in the build waits for a program of the chosen packages.
fn may_end_ci_job(invocation: &Invocation) -> bool {
    ["CI", "CARGO_PRIMARY_PACKAGE"].into_iter().all(|name| std::env::var_os(name).is_some())
        && invocation.crate_types() == ["bin"]
        && !invocation.crate_name().starts_with("build_script_")
}

fn serve(compilation: &Compilation, store: &Store) -> Result<Served> {
    let auditing = Config::switch("POLY_CACHE_AUDIT", false)?;
    let subject = || describe(&compilation.invocation);
    let report = |outcome| store.record(Event { level: Level::Invocation, subject: subject(), outcome });
    // Below here an error is the reason why the invocation cannot be cached, and never fails the build.
    let bypass = |reason: anyhow::Error| {
        report(Outcome::Uncacheable { reason: reason.to_string() });
        compilation.run_uncached()
    };

    let request = match Request::new(compilation, store) {
        Ok(request) => request,
        Err(reason) => return bypass(reason),
    };
    let (chain, found) = Chain::walk(&request);
    if let Some(entry) = found.as_ref().filter(|_| !auditing)
        && let Ok(messages) = outputs::restore(&request, entry)
    {
        messages.replay()?;
        report(Outcome::Hit { saved: entry.cost });
        return Ok(Served { status: ExitStatus::default(), hit: true });
    }

    let preparation = match Preparation::new(&request) {
        Ok(preparation) => preparation,
        Err(reason) => return bypass(reason),
    };
    let run = Run::observe(compilation, &preparation)?;
    let outcome = keep(&request, &chain, &preparation, &run, found.as_ref().filter(|_| auditing));
    report(outcome.unwrap_or_else(|reason| Outcome::Uncacheable { reason: reason.to_string() }));
    Ok(Served { status: run.finished.status, hit: false })
}

/// `build_script_build (bin of libc 0.2.1)`.
fn describe(invocation: &Invocation) -> String {
    let kind = invocation.value("test").map_or_else(|| invocation.crate_types().join(", "), |_| "test".into());
    match ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(std::env::var) {
        [Ok(package), Ok(version)] => format!("{} ({kind} of {package} {version})", invocation.crate_name()),
        _ => invocation.crate_name(),
    }
}

/// An invocation that may be in the cache.
struct Request<'a> {
    compilation: &'a Compilation,
    invocation: &'a Invocation,
    store: &'a Store,
    places: Places,
    facts: Facts,
}

impl<'a> Request<'a> {
    fn new(compilation: &'a Compilation, store: &'a Store) -> Result<Self> {
        let invocation = &compilation.invocation;
        eligibility::check(invocation)?;
        let places = Places::of(invocation)?;
        let facts = Facts::before_compiling(compilation, &places, store)?;
        Ok(Self { compilation, invocation, store, places, facts })
    }
}

/// What only a miss has to find out before it compiles.
struct Preparation {
    dependencies: Dependencies,
    linker: Option<Linker>,
}

impl Preparation {
    fn new(request: &Request) -> Result<Self> {
        ensure!(request.store.is_reachable(), "the store cannot be reached");
        let dependencies = Dependencies::of(request.invocation)?;
        macros::ensure_pure(&dependencies.macros)?;
        let linker = eligibility::links(request.invocation).then(|| Linker::of(request.invocation)).transpose()?;
        Ok(Self { dependencies, linker })
    }
}

/// A compile that has ended.
struct Run {
    started: Moment,
    cost: Duration,
    stderr: Vec<u8>,
    finished: Finished,
}

impl Run {
    fn observe(compilation: &Compilation, preparation: &Preparation) -> Result<Self> {
        let flags: Vec<_> = preparation.linker.iter().map(Linker::listing_flag).collect();
        let started = Moment::after_earlier_writes();
        let (clock, mut stderr) = (Instant::now(), Vec::new());
        let finished = compilation.run_with(&flags, &mut |line| {
            _ = std::io::stderr().write_all(line);
            stderr.extend_from_slice(line);
        })?;
        std::io::stdout().write_all(&finished.stdout)?;
        Ok(Self { started, cost: clock.elapsed().saturating_sub(crate::turns::waited()), stderr, finished })
    }
}

/// Stores a compile's outputs. `audited` is the entry that would have been restored.
fn keep(
    request: &Request,
    chain: &Chain,
    preparation: &Preparation,
    run: &Run,
    audited: Option<&Entry>,
) -> Result<Outcome> {
    ensure!(run.finished.status.success(), "it did not compile");
    ensure!(run.finished.cacheable, "the optimizer fell back");
    let dep_info = DepInfo::read(request.invocation)?;
    let inputs = discovery::inputs(request, preparation, &dep_info)?;
    let values = inputs.values(request)?;
    // After hashing, so that a change at any point up to here is seen.
    inputs.ensure_unchanged(&request.places, run.started)?;
    let facts = Facts::before_compiling(request.compilation, &request.places, request.store)?;
    ensure!(facts == request.facts, "a dependency or the compiler changed during the compile");

    let entry = outputs::store(request, &dep_info, run)?;
    let outcome = match audited.and_then(|stored| audit::compare(request, stored, &entry).ok()) {
        Some(difference) => Outcome::Audited { difference },
        None => Outcome::Miss { reason: miss_reason::find(request, &inputs, &values) },
    };
    chain.extend(request.store, &inputs, &values, &entry)?;
    Ok(outcome)
}
