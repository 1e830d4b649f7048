//! Kinds of fault that loop optimizers have shipped, this one included.

use crate::program::{Built, EXPORT, FORCE, Program, assert_has, assert_lacks, assert_no_float_bitcast, program};
use crate::traps::FORCED as TRAPS;
use std::sync::LazyLock;

static PROGRAM: Program = program!("pitfalls");
static BUILT: LazyLock<Built> = LazyLock::new(|| PROGRAM.build(&[FORCE, EXPORT]));

#[test]
fn circular_assumption() {
    BUILT.fast("offset_fits@37");
    BUILT.original("offset_wraps@37");
    TRAPS.fast("index_fits");
    TRAPS.original("index_wraps");
}

#[test]
fn overflow_in_the_guard() {
    TRAPS.fast("in_bounds");
    TRAPS.original("stride_wraps extent_wraps");
}

#[test]
fn stale_hoisted_load() {
    BUILT.fast("factor_outside@37");
    BUILT.original("factor_inside@37");
    TRAPS.original("bound_is_overwritten");
}

#[test]
fn hoisted_trap() {
    BUILT.fast("divisor_is_three@37 divisor_is_zero@37 divide_where_nonzero@37");
    TRAPS.fast("load_reached");
    TRAPS.same("load_never_reached");
}

#[test]
fn hoisted_load_that_an_earlier_iteration_protects() {
    BUILT.fast("late_width_is_read@37");
    BUILT.original("late_width_is_not_read@37");
}

#[test]
fn unsigned_read_as_signed() {
    BUILT.fast("start_is_small@37");
    BUILT.original("start_is_huge@37");
}

#[test]
fn phi_order() {
    BUILT.fast("rotating_scalars@37 swapped_scalars@37 swapped_scalars@38");
    TRAPS.fast("odd_number_of_swaps");
}

#[test]
fn mixed_element_sizes() {
    BUILT.fast("fill_then_add@37 copy_then_add@37");
    TRAPS.fast("mixed_element_sizes");
}

#[test]
fn alias_scopes_of_one_iteration() {
    TRAPS.fast("noalias_per_iteration");
}

#[test]
fn forced_vectorization_of_float_sums() {
    BUILT.fast("float_total@67 float_row_sums@67");
    TRAPS.fast("float_order");
    for function in ["float_total", "float_row_sums"] {
        ["reassoc", " fast ", "vector.reduce.fadd"]
            .into_iter()
            .for_each(|part| assert_lacks(BUILT.export(function, "cleaned.ll"), part));
    }
}

#[test]
fn shapes_from_byte_offsets() {
    BUILT.fast("fields_of_structs@67");
    assert_has(BUILT.export("fields_of_structs", "canonical.ll"), " i8, ptr");
    assert_has(&BUILT.description("fields_of_structs"), "][");
}

#[test]
fn isl_blow_up_on_a_convolution() {
    BUILT.fast("five_by_five@37");
}

#[test]
fn floats_through_integers() {
    BUILT.fast("rotating_scalars@9 last_loaded@9");
    for function in ["rotating_scalars", "swapped_scalars", "last_loaded", "float_total"] {
        assert_no_float_bitcast(BUILT.export(function, "cleaned.ll"));
    }
}

#[test]
fn volatile_and_atomic_accesses() {
    BUILT.refused("volatile_stores@37", "volatile");
    BUILT.refused("atomic_tickets@37", "volatile");
}

#[test]
fn edges_to_cleanup_blocks() {
    assert_has(BUILT.export("with_destructor", "canonical.ll"), "invoke ");
    BUILT.fast("nothing_unwinds@37");
    BUILT.original("destructor_runs@37");
    TRAPS.fast("tally_completes");
    TRAPS.original("tally_unwinds");
}

#[test]
fn assumption_outside_its_branch() {
    BUILT.fast("assumed_in_a_branch@37");
    assert_lacks(BUILT.export("assumed_in_a_branch", "generated.ll"), "llvm.assume");
}

#[test]
fn poison_flags_after_reordering() {
    BUILT.fast("sum_without_overflow@131");
    assert_has(BUILT.export("sum_without_overflow", "canonical.ll"), "add nsw i32");
    ["add nsw <", "add nsw i32"]
        .into_iter()
        .for_each(|part| assert_lacks(BUILT.export("sum_without_overflow", "generated.ll"), part));
}

#[test]
fn raw_pointers_that_alias() {
    BUILT.fast("pointers_apart@37");
    BUILT.original("pointers_overlap@37");
}

#[test]
fn powers_of_two_and_their_neighbours() {
    BUILT.fast("product@31 product@32 product@33 product@127 product@128 product@129");
}

#[test]
fn vectorized_integer_sum_that_is_collected_or_returned() {
    BUILT.fast("collected_sums@5 collected_sums@131 returned_sum@5 returned_sum@131");
}

#[test]
fn value_loaded_in_an_inner_loop_and_used_after_it() {
    BUILT.fast("last_loaded@37 last_loaded@64");
}

#[test]
fn continue_on_indices_and_data() {
    BUILT.fast("with_continue@37");
}

#[test]
fn skip() {
    BUILT.fast("with_skip@37");
    BUILT.same("with_skipped_rows@37");
}

#[test]
fn step_by() {
    BUILT.fast("with_step_by@36 with_step_by@37 with_step_by@38");
}
