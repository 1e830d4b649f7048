//! Vectors of narrow or interleaved elements.

use crate::program::{EXPORT, FORCE, Program, assert_lacks, program};

static PROGRAM: Program = program!("pixels");

#[test]
fn loops_end_in_scalars_where_the_cpu_cannot_mask_bytes() {
    let built = PROGRAM.build(&[FORCE, EXPORT, ("RUSTFLAGS", "-Ctarget-feature=-avx512f")]);
    for function in ["byte_columns", "byte_rows_summed"] {
        [4, 15, 16, 23, 131].into_iter().for_each(|size| built.fast(&format!("{function}@{size}")));
    }
    assert_lacks(built.export("byte_columns", "cleaned.ll"), "llvm.masked");
}

#[test]
fn no_stride_of_a_view_with_channels_is_taken_for_one() {
    PROGRAM.build(&[FORCE]).fast("from_view@37");
}

#[test]
fn pixels_that_llvm_handles_whole_are_left_alone() {
    let built = PROGRAM.build(&[]);
    built.refused("inverted@37", "no-gain");
    built.refused("flipped@37", "no-gain");
}
