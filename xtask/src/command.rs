//! Running other programs, with errors that name them.

use anyhow::{Context, Result, ensure};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Instant;

/// Cargo in `folder`, with no wrapper.
pub fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).env("RUSTC_WRAPPER", "");
    // `cargo run` describes xtask in these, and build scripts that watch them would run again.
    let describes_xtask = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| describes_xtask(&name.to_string_lossy())) {
        cargo.env_remove(name);
    }
    cargo
}

#[derive(Clone, Copy)]
pub struct Usage {
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// Of the largest process that the command ran.
    pub peak_mib: f64,
}

pub trait Run {
    /// Shows the output as it comes.
    fn run(&mut self) -> Result<()>;
    /// Gives the standard output. The rest is shown only on failure.
    fn read(&mut self) -> Result<String>;
    fn measure(&mut self) -> Result<Usage>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        self.measure().map(drop)
    }

    fn read(&mut self) -> Result<String> {
        let output = self.output().with_context(|| format!("cannot start {}", describe(self)))?;
        let (status, stderr) = (output.status, String::from_utf8_lossy(&output.stderr));
        ensure!(status.success(), "{} failed with {status}\n{}", describe(self), stderr.trim_end());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn measure(&mut self) -> Result<Usage> {
        let start = Instant::now();
        let child = self.spawn().with_context(|| format!("cannot start {}", describe(self)))?.id();
        // SAFETY: `rusage` is plain numbers.
        let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
        // SAFETY: both pointers are valid, and nothing else waits for this child.
        let waited = unsafe { libc::wait4(child as libc::pid_t, &mut status, 0, &mut usage) };
        ensure!(waited > 0, "cannot wait for {}: {}", describe(self), std::io::Error::last_os_error());
        let status = ExitStatus::from_raw(status);
        ensure!(status.success(), "{} failed with {status}", describe(self));
        let cpu_seconds =
            [usage.ru_utime, usage.ru_stime].iter().map(|t| t.tv_sec as f64 + t.tv_usec as f64 / 1e6).sum();
        Ok(Usage { seconds: start.elapsed().as_secs_f64(), cpu_seconds, peak_mib: usage.ru_maxrss as f64 / 1024.0 })
    }
}

fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    format!("`{}`", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
}
