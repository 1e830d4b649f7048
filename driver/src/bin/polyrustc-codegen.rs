//! The back end, as a process of its own so that a crash cannot take the build down.
//! The wrapper starts it with the toolchain's LLVM preloaded.

use anyhow::Context;
use jobserver::Client;
use polyrustc::codegen::exchange::{Exchange, Reply};
use polyrustc_optimizer::{backend, transform};
use std::path::PathBuf;

/// It also replaces `malloc`, in which LLVM would otherwise spend a sixth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<()> {
    // SAFETY: this comes before any file is opened, so the descriptors that the variable names are still the jobserver's.
    let inherited = unsafe { Client::from_env_ext(true) }.client;
    let jobs = inherited.or_else(|_| Client::new(std::thread::available_parallelism()?.get() - 1))?;
    let argument = std::env::args_os().nth(1).context("this program is started by polyrustc, with a job's folder")?;
    if argument == "--llvm-version" {
        println!("{}", backend::llvm_version().map(|part| part.to_string()).join("."));
        return Ok(());
    }
    let worker =
        std::thread::Builder::new().stack_size(backend::STACK_SIZE).spawn(move || serve(argument.into(), &jobs))?;
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn serve(folder: PathBuf, jobs: &Client) -> anyhow::Result<()> {
    let exchange = Exchange(&folder);
    let (job, inputs) = exchange.read_request()?;
    let (bitcode, imports) = inputs.split_first().context("a job has a module")?;
    match backend::run(&job, bitcode, imports, jobs) {
        Ok(product) => exchange.write_reply(&Reply::Done(product)),
        Err(transform::Error::Setting(message)) => exchange.write_reply(&Reply::BadSetting(message)),
        Err(error) => Err(error.into()),
    }
}
