//! The calls in `examples/traps`, each beside a harmless one that shows the same nest on its fast path.

use crate::program::{Built, FORCE, Program};
use std::sync::LazyLock;

static TRAPS: Program = Program::new("traps", |project| {
    let main = include_str!("../../../examples/traps/src/main.rs")
        .replace("harness::run(cases)", "harness::run(|suite| { cases(suite); harmless::cases(suite) })");
    project
        .write("src/main.rs", main + "mod harmless;")
        .write("src/harmless.rs", include_str!("programs/harmless.rs"))
        .write("src/fence.rs", include_str!("../../../examples/traps/src/fence.rs"))
        .write("src/nests.rs", include_str!("../../../examples/traps/src/nests.rs"));
});
pub static FORCED: LazyLock<Built> = LazyLock::new(|| TRAPS.build(&[FORCE]));

/// Every case, at the one size that they have.
const ALL: &str = "";

#[track_caller]
fn check(harmless: &str, harmful: &str) {
    FORCED.fast(harmless);
    FORCED.original(harmful);
}

#[test]
fn all_are_right_by_default() {
    let built = TRAPS.build(&[]);
    built.same(ALL);
    built.fast("in_bounds even_rows cholesky_completes small_stack");
    built.original("last_element_missing jagged_rows cholesky_gives_up");
}

#[test]
fn all_are_right_when_forced() {
    FORCED.same(ALL);
}

#[test]
fn all_are_right_with_the_other_settings() {
    let late = ("POLY_POSITION", "before-vectorizer");
    let built = TRAPS.build(&[FORCE, late, ("POLY_EXPAND", "maximal"), ("POLY_PARALLEL", "on")]);
    built.same(ALL);
    built.fast("in_bounds");
}

#[test]
fn short_slices() {
    check("in_bounds", "last_element_missing input_too_short");
}

#[test]
fn rows_that_overlap() {
    check("in_bounds", "rows_overlap stride_zero");
    check("row_pointers_apart", "row_pointers_overlap");
}

#[test]
fn arguments_that_overlap() {
    check("arguments_apart", "arguments_overlap");
}

#[test]
fn jagged_rows() {
    check("even_rows", "jagged_rows");
}

#[test]
fn panics_that_depend_on_data() {
    check("divisors_nonzero", "division_by_zero");
    check("sum_fits", "sum_overflows");
    check("gather_in_range", "gather_out_of_range");
}

#[test]
fn early_return() {
    check("cholesky_completes", "cholesky_gives_up");
}

#[test]
fn a_read_on_the_unused_side_of_a_select() {
    FORCED.fast("read_after_a_loop");
}

#[test]
fn a_pointer_that_shares_an_index_with_a_slice() {
    FORCED.fast("pointer_beside_a_slice");
}

#[test]
fn push_that_reallocates() {
    FORCED.fast("push_has_room push_reallocates");
}

#[test]
fn signed_zeros_ties_and_nans() {
    FORCED.fast("negative_zero ties_and_nans");
}

#[test]
fn no_stray_store_or_wide_load() {
    FORCED.fast("store_never_taken inputs_end_at_a_page");
}
