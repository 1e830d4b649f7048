//! The questions that cargo asks of the compiler before each build, and that we ask before each crate.

use super::compiler::Compiler;
use super::facts::Facts;
use crate::installation;
use crate::invocation::Invocation;
use crate::toolchain::Llvm;
use anyhow::{Result, ensure};
use polyrustc_cache::{Key, Store};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::process::{Command, Stdio};

/// What a successful probe printed.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// The answer to the wrapper's `command`, if that is a probe whose answer depends only on the compiler.
pub fn cached(command: &[OsString]) -> Option<Answer> {
    let (program, arguments) =
        command.split_at(command.iter().position(|word| word.as_encoded_bytes().starts_with(b"-"))?);
    let arguments = arguments.iter().map(|word| word.to_str()).collect::<Option<Vec<_>>>()?;
    let is_version = matches!(arguments[..], ["-vV" | "-V" | "--version"]);
    if program.is_empty() || !(is_version || describes_target(&arguments)) {
        return None;
    }
    answer(&crate::store::open().ok()??, program, &arguments).ok()
}

/// Cargo's question for file names and `cfg`s, with nothing on standard input and no flag that reads a file or the CPU.
/// The answer would repeat the value of a `--cfg`, which may be secret.
fn describes_target(arguments: &[&str]) -> bool {
    let is_plain =
        |word: &&str| !word.contains(['@', '/', '.', '"']) && !word.contains("native") && !word.starts_with("-Z");
    let no_source = std::fs::read_link("/proc/self/fd/0").is_ok_and(|input| input.as_os_str() == "/dev/null");
    arguments.starts_with(&["-", "--crate-name", "___", "--print=file-names"])
        && arguments.iter().all(is_plain)
        && no_source
}

/// Finding and trying the compiler's LLVM takes four processes.
pub fn llvm(invocation: &Invocation) -> Result<Llvm> {
    let find = || Llvm::of(|| invocation.bare_command());
    let Ok(Some(store)) = crate::store::open() else { return find() };
    let question = format!("LLVM for {} in {:?}", installation::build_id(), std::env::var_os("LD_LIBRARY_PATH"));
    let Ok(key) = key(&store, &invocation.program, &question) else { return find() };
    match store.note(&key).filter(|llvm: &Llvm| llvm.library.exists()) {
        Some(llvm) => Ok(llvm),
        None => find().inspect(|llvm| store.put_note(&key, llvm)),
    }
}

fn key(store: &Store, program: &[OsString], question: &str) -> Result<Key> {
    let compiler = Compiler::of(program)?;
    let mut facts = Facts::of_probe();
    facts.add("compiler", compiler.digest(None, false, store)?);
    facts.add("sysroot", compiler.sysroot.as_os_str().as_encoded_bytes());
    facts.add("probe", format!("{} {question}", program.len()));
    Ok(facts.key())
}

pub(super) fn answer(store: &Store, program: &[OsString], arguments: &[&str]) -> Result<Answer> {
    let key = key(store, program, &format!("{arguments:?}"))?;
    if let Some(answer) = store.note(&key) {
        return Ok(answer);
    }
    let output = Command::new(&program[0]).args(&program[1..]).args(arguments).stdin(Stdio::null()).output()?;
    ensure!(output.status.success(), "the compiler does not answer");
    let answer = Answer { stdout: output.stdout, stderr: output.stderr };
    store.put_note(&key, &answer);
    Ok(answer)
}
