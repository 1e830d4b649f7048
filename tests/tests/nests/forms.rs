//! What `docs/forms.md` says of spellings that the examples lack.

use crate::program::{Built, FORCE, Program, program};
use std::sync::LazyLock;

static PROGRAM: Program = program!("forms");
static BUILT: LazyLock<Built> = LazyLock::new(|| PROGRAM.build(&[FORCE]));

#[test]
fn loops() {
    BUILT.fast("inclusive_and_reversed@37 while_loops@37 blocked_by_hand@37");
    BUILT.fast("windows_and_take@37 uneven_chunks@37 filtered@37");
    BUILT.fast("skipped_and_stepped@37 stepped_range@37 skipped_chunks@37");
}

#[test]
fn one_index_for_rows_and_columns() {
    BUILT.fast("one_flat_index@37 narrow_flat_index@37");
    BUILT.original("short_last_row@37");
}

#[test]
fn the_nest_starts_again_after_a_vec_has_grown() {
    for case in ["growing@37", "growing_until_a_panic@37"] {
        let counts = BUILT.same(case).counts;
        assert!(counts.values().any(|runs| runs.fast >= 3), "{counts:?}");
    }
}

#[test]
fn indices() {
    BUILT.fast("signed_and_clamped@37 halved_indices@37 periodic@37 clamped_integer_sums@37 clamped_integer_sums@75");
    BUILT.fast("sums_into_clamped_rows@37 several_sums_in_one_array@37");
}

#[test]
fn bodies() {
    BUILT.fast("math_calls@37 table_lookup@37 invariant_flag@37 swapping@37");
    BUILT.fast("sometimes_transposed@37 finite_only@37 rarely_divided@37");
}

#[test]
fn a_bounds_check_that_llvm_dropped_still_protects() {
    BUILT.same("first_of_an_empty_table@37");
}

#[test]
fn a_table_of_which_every_iteration_takes_the_same_row() {
    BUILT.same("one_row_of_a_table@37");
}

#[test]
fn the_others_stay_right() {
    BUILT.same("step_from_a_variable@37 packed_triangle@37 flat_mapped@37 doubling@37 searching@37");
}
