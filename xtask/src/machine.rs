//! What figures were measured on.

use crate::command::Run;
use anyhow::Result;
use std::process::Command;

/// A sentence for the foot of a table.
pub fn description() -> Result<String> {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo")?;
    let model =
        cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": ")).unwrap_or(("", "a CPU")).1;
    let cpus = Command::new("rustc").args(["--print", "target-cpus"]).read()?;
    let native = cpus.split_once("(currently ").and_then(|(_, rest)| rest.split_once(')')).unwrap_or_default().0;
    let version = Command::new("rustc").arg("--version").read()?;
    let version = version.split(" (").next().unwrap_or_default().trim();
    Ok(format!("Measured on {model} ({native}, {} cores) with {version}.", std::thread::available_parallelism()?))
}

pub fn has_feature(name: &str) -> Result<bool> {
    Ok(std::fs::read_to_string("/proc/cpuinfo")?.split_whitespace().any(|word| word == name))
}
