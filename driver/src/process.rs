//! Running other programs.

use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

/// Receives each line of a program's standard error, with its line end, as it arrives.
pub type Lines<'a> = &'a mut dyn FnMut(&[u8]);

pub fn cannot_run(command: &Command) -> String {
    format!("cannot run `{}`", command.get_program().display())
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| cannot_run(command))?;
    let (program, complaint) = (command.get_program().display(), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "`{program}` failed ({}): {}", output.status, complaint.trim());
    Ok(String::from_utf8(output.stdout)?)
}

/// Runs a command to its end, and gives its status and standard output.
pub fn stream(command: &mut Command, on_line: Lines) -> Result<(ExitStatus, Vec<u8>)> {
    let mut child =
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().with_context(|| cannot_run(command))?;
    let (mut stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are pipes");
    let mut printed = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(|| stdout.read_to_end(&mut printed));
        let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
        while stderr.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            on_line(&line);
            line.clear();
        }
    });
    Ok((child.wait()?, printed))
}

/// Replaces this process, and so returns only why it could not.
pub fn become_command(command: &mut Command) -> anyhow::Error {
    anyhow::Error::new(command.exec()).context(cannot_run(command))
}

/// As a shell would report it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
