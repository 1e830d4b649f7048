//! Finishes a crate with rustc's own back end, after its front end has already run for us.

use super::Interception;
use super::archive::{self, Member};
use crate::compilation::Finished;
use crate::invocation::Flag;
use crate::process::{self, Lines};
use anyhow::{Context, Result};

/// `shown` are the lines that the first run printed.
pub fn rerun(interception: &Interception, shown: &[Vec<u8>], on_line: Lines) -> Result<Finished> {
    let mut repeated = shown.iter().filter(|line| !is_notice(line)).peekable();
    let mut on_new_line = |line: &[u8]| {
        // Cargo panics at a second notice of the same metadata.
        if !is_notice(line) && repeated.next_if(|earlier| *earlier == line).is_none() {
            on_line(line);
        }
    };
    let Interception { invocation, outputs, scratch, .. } = interception;
    let Some(rlib) = outputs.rlib.as_ref().filter(|_| outputs.only_rlib) else {
        let (status, stdout) = process::stream(&mut invocation.command(), &mut on_new_line)?;
        return Ok(Finished { status, stdout, cacheable: true });
    };

    // Dependants may have read the metadata, which a plain run would change. So it runs elsewhere, for its objects.
    let elsewhere = scratch.path().join("libplain.rlib");
    let mut flags = invocation.flags.clone();
    flags.retain(|flag| {
        !["emit", "o", "out-dir"].contains(&flag.name) && !flag.is_codegen(&["codegen-units", "incremental"])
    });
    flags.extend([
        Flag::new("codegen", "codegen-units=1"),
        Flag::new("out-dir", scratch.path().display().to_string()),
        Flag::new("emit", format!("link={}", elsewhere.display())),
    ]);
    let (status, stdout) = process::stream(&mut interception.command(&flags)?, &mut on_new_line)?;
    if status.success() {
        let mut members = archive::read(rlib).context("cannot finish the library")?;
        members.retain(|member| !member.is_rust_object());
        members.extend(archive::read(&elsewhere)?.into_iter().filter(Member::is_rust_object));
        archive::replace(rlib, &members)?;
    }
    Ok(Finished { status, stdout, cacheable: true })
}

fn is_notice(line: &[u8]) -> bool {
    line.starts_with(br#"{"$message_type":"artifact""#)
}
