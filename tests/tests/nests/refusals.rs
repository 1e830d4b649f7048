//! Each reason to leave a nest alone, with its explanation. Those of size are in `budgets`.

use crate::program::{Built, Program, assert_has, program};
use polyrustc_tests::Outcome;
use std::sync::LazyLock;

static PROGRAM: Program = program!("refusals");
static BUILT: LazyLock<Built> = LazyLock::new(|| PROGRAM.build(&[("POLY_SKIP", "*::skipped"), ("POLY_EXPLAIN", "on")]));

/// The function is named after the kind.
#[track_caller]
fn check(kind: &str, explanation: &[&str]) {
    let text = BUILT.refused(&format!("{}@37", kind.replace('-', "_")), kind);
    explanation.iter().for_each(|part| assert_has(&text, part));
}

/// The source line at which the function's refusal points.
fn culprit(function: &str) -> &'static str {
    let Outcome::Refused { location: Some(location), .. } = &BUILT.nest(function).outcome else {
        panic!("no culprit: {:?}", BUILT.nest(function))
    };
    assert_has(&location.file, "main.rs");
    include_str!("programs/refusals.rs").lines().nth(location.line as usize - 1).unwrap()
}

#[test]
fn call() {
    check("call", &["`refusals::noisy`", "move the call"]);
    assert_has(culprit("call"), "noisy(");
}

#[test]
fn allocation() {
    check("allocation", &["allocates or frees", "once before the nest"]);
}

#[test]
fn volatile() {
    check("volatile", &["volatile or atomic"]);
    assert_has(culprit("volatile"), "read_volatile");
}

#[test]
fn unsupported() {
    check("unsupported", &["function pointer"]);
}

#[test]
fn cpu_intrinsic() {
    assert_has(&BUILT.refused("cpu_intrinsic@37", "unsupported"), "an intrinsic of `std::arch`");
}

#[test]
fn trip_count() {
    check("trip-count", &["number of iterations", "compute the bounds"]);
}

#[test]
fn data_guards_loop() {
    check("data-guards-loop", &["only for some data", "remove it"]);
}

#[test]
fn irregular_write() {
    check("irregular-write", &["writes at an index", "loop over the output"]);
    assert_has(culprit("irregular_write"), "x[usize::from(");
}

#[test]
fn irregular_read() {
    check("irregular-read", &["reads at an index", "pass the table"]);
}

#[test]
fn data_exit() {
    check("data-exit", &["stop half-way", "validate the data"]);
}

#[test]
fn always_exits() {
    check("always-exits", &["whatever the sizes"]);
}

#[test]
fn shape() {
    check("shape", &["rows and columns", "same width"]);
}

#[test]
fn no_gain() {
    check("no-gain", &["beat the one written"]);
}

#[test]
fn skipped() {
    check("skipped", &["`skip` pattern"]);
}

#[test]
fn a_nest_inside_a_refused_one_is_optimized_when_it_is_large() {
    BUILT.refused("refused_around_a_product@4", "call");
    BUILT.fast("refused_around_a_product@101");
    assert!(!BUILT.same("refused_around_a_product@4").is_fast());
}
