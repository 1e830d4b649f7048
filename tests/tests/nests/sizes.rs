//! Small calls run a function as rustc compiles it, and large ones reach the generated code.

use crate::program::{Built, Program, assert_has, program};
use polyrustc_tests::stdout_of;
use std::process::Command;
use std::sync::LazyLock;

static PROGRAM: Program = program!("sizes");
static BUILT: LazyLock<Built> = LazyLock::new(|| PROGRAM.build(&[("CARGO_PROFILE_RELEASE_DEBUG", "2")]));

#[test]
fn small_calls_take_the_original() {
    BUILT.original("from_arguments@4 from_a_division@4 from_rows@4 with_a_result@4");
}

#[test]
fn large_calls_take_the_fast_path() {
    BUILT.fast("from_arguments@300 from_a_division@300 from_rows@300 with_a_result@300");
}

#[test]
fn panics_are_the_same_on_either_side() {
    BUILT.original("too_far@4 too_far@300");
    BUILT.same("from_no_rows@4");
}

#[test]
fn the_prepared_body_is_kept_apart() {
    let symbols = stdout_of(Command::new("nm").arg(&BUILT.executable));
    for function in ["from_arguments", "from_a_division", "sum_rows", "column_sums"] {
        assert_has(&symbols.lines().filter(|line| line.contains(function)).collect::<String>(), ".prepared");
    }
}
