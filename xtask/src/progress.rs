//! What a long task is doing, on standard error.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::time::Duration;

pub fn step(what: impl AsRef<str>) {
    eprintln!("==> {}", what.as_ref());
}

/// A step with `len` parts. It shows only on a terminal.
pub fn bar(what: impl AsRef<str>, len: usize) -> ProgressBar {
    step(what);
    let style = ProgressStyle::with_template("[{bar:30}] {pos}/{len} {elapsed} {wide_msg}").expect("a valid template");
    let bar =
        ProgressBar::new(len as u64).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_secs(1));
    bar
}
