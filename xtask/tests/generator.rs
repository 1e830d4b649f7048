//! A seeded minute of `cargo xtask fuzz`.

use polyrustc_tests::{Project, stdout_of, tool};

/// Every hundred seeds have compiler flags of their own.
#[track_caller]
fn check(first_seed: u32, nests: u32, settings: &[(&str, &str)]) {
    let mut fuzz = Project::empty().command(env!("CARGO_BIN_EXE_xtask"));
    fuzz.current_dir(env!("CARGO_MANIFEST_DIR")).envs(settings.iter().copied());
    fuzz.args(["fuzz", "--shrink=0", "--expect=40", &format!("--seed={first_seed}"), &format!("--nests={nests}")]);
    let report = stdout_of(fuzz.arg("--wrapper").arg(tool("polyrustc")));
    assert!(report.starts_with(&format!("{nests} nests")), "{report}");
}

#[test]
fn native_builds() {
    check(0, 60, &[]);
}

#[test]
fn portable_builds_and_overflow_checks() {
    check(285, 30, &[]);
}

#[test]
fn after_loop_passes_with_maximal_expansion() {
    check(400, 20, &[("POLY_POSITION", "after-loopopt"), ("POLY_EXPAND", "maximal"), ("POLY_CLEANUP", "none")]);
}

#[test]
fn before_the_vectorizer_with_threads() {
    check(600, 20, &[("POLY_POSITION", "before-vectorizer"), ("POLY_PARALLEL", "on"), ("POLY_CLEANUP", "full")]);
}
