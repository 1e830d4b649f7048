//! Position, cleanup, expansion and floats: each setting shows in the generated code, and that code runs right.

use crate::program::{Built, EXPORT, FORCE, Program, assert_has, assert_lacks, assert_no_float_bitcast, program};
use object::{Object, ObjectSection, ObjectSymbol};
use regex_lite::Regex;
use std::sync::LazyLock;

static PROGRAM: Program = program!("controls");
static DEFAULT: LazyLock<Built> = LazyLock::new(|| with(&[]));
static PLAIN: LazyLock<Built> = LazyLock::new(|| PROGRAM.build_plain("3"));

const ALL: &str = "product@37 reloaded@37 column_sums@37 shared_row@37 shared_row@131";

fn with(settings: &[(&str, &str)]) -> Built {
    PROGRAM.build(&[&[FORCE, EXPORT], settings].concat())
}

/// A build whose nests all run right on their fast paths.
#[track_caller]
fn checked(name: &str, value: &str) -> Built {
    let built = with(&[(name, value)]);
    built.fast(ALL);
    built
}

/// The bytes of a function that refers to no other symbol.
fn machine_code(built: &Built, function: &str) -> Vec<u8> {
    let bytes = std::fs::read(&built.executable).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let symbol = file.symbols().find(|symbol| symbol.name().unwrap().contains(function)).unwrap();
    let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
    section.data_range(symbol.address(), symbol.size()).unwrap().unwrap().to_vec()
}

#[track_caller]
fn assert_untouched(built: &Built) {
    built.refused("untouched@37", "trip-count");
    assert_eq!(machine_code(built, "untouched"), machine_code(&PLAIN, "untouched"));
}

#[test]
fn position_early_sees_the_sum_in_memory() {
    DEFAULT.fast(ALL);
    assert_lacks(DEFAULT.export("column_sums", "canonical.ll"), "phi double");
    assert_untouched(&DEFAULT);
}

#[test]
fn later_positions_see_the_sum_in_a_register_and_still_reorder_it() {
    let [after, before] = ["after-loopopt", "before-vectorizer"].map(|position| checked("POLY_POSITION", position));
    for built in [&after, &before] {
        assert_has(built.export("column_sums", "canonical.ll"), "phi double");
        assert_has(built.export("column_sums", "cleaned.ll"), " x double>");
        assert_untouched(built);
    }
    assert_lacks(after.export("reloaded", "canonical.ll"), "phi double");
    assert_has(before.export("reloaded", "canonical.ll"), "phi double");
}

#[test]
fn cleanup_none_leaves_the_code_as_generated() {
    let built = checked("POLY_CLEANUP", "none");
    assert!(built.export("product", "cleaned.ll") == built.export("product", "generated.ll"));
}

#[test]
fn default_cleanup_keeps_scalars_in_phis_of_their_own_type() {
    DEFAULT.fast("product@67");
    let [generated, cleaned] = ["generated.ll", "cleaned.ll"].map(|stage| DEFAULT.export("product", stage));
    assert!(cleaned.lines().count() < generated.lines().count());
    assert!(Regex::new(r"phi <\d+ x float>").unwrap().is_match(cleaned));
    assert_lacks(cleaned, "alloca <");
    assert_no_float_bitcast(cleaned);
}

#[test]
fn full_cleanup_is_llvms_whole_pipeline() {
    let built = checked("POLY_CLEANUP", "full");
    // Of the two, only that pipeline marks tail calls.
    assert_has(built.export("product", "cleaned.ll"), "tail call");
    assert_lacks(DEFAULT.export("product", "cleaned.ll"), "tail call");
    assert_no_float_bitcast(built.export("product", "cleaned.ll"));
    assert_untouched(&built);
}

#[test]
fn a_list_of_passes_runs_on_generated_functions_only() {
    let built = checked("POLY_CLEANUP", "function(sroa,reg2mem)");
    assert_has(built.export("product", "cleaned.ll"), "reg2mem");
    assert_lacks(built.export("product", "generated.ll"), "reg2mem");
    assert_untouched(&built);
}

#[test]
fn an_unknown_pass_stops_the_build() {
    assert_has(&PROGRAM.project().wrapped().env("POLY_CLEANUP", "sroa,polish").build_error(), "polish");
}

/// The case hashes the buffer too, so its last values must be written back.
#[test]
fn auto_expands_a_buffer_that_blocks_a_better_order() {
    DEFAULT.fast("shared_row@5 shared_row@64 shared_row@131");
    assert_has(&DEFAULT.description("shared_row"), "expanded `");
    assert_has(DEFAULT.export("shared_row", "cleaned.ll"), "@malloc");
    assert_lacks(&DEFAULT.description("needless_buffer"), "expanded");
}

#[test]
fn expansion_off_keeps_the_one_buffer() {
    let built = checked("POLY_EXPAND", "off");
    assert_lacks(&built.description("shared_row"), "expanded");
    assert_lacks(built.export("shared_row", "cleaned.ll"), "@malloc");
}

#[test]
fn maximal_expands_where_nothing_is_gained_too() {
    let built = checked("POLY_EXPAND", "maximal");
    built.fast("needless_buffer@37");
    assert_has(&built.description("needless_buffer"), "expanded `");
    assert_ne!(built.export("needless_buffer", "cleaned.ll"), DEFAULT.export("needless_buffer", "cleaned.ll"));
}

#[test]
fn only_fast_floats_are_fused() {
    let built = with(&[("POLY_FLOAT", "fast")]);
    let fused = |built: &Built| {
        let listing =
            polyrustc_tests::stdout_of(std::process::Command::new("objdump").arg("-d").arg(&built.executable));
        listing.contains("vfmadd")
    };
    assert!(fused(&built) && !fused(&DEFAULT));
    assert_has(built.export("column_sums", "cleaned.ll"), "contract");
    assert_lacks(DEFAULT.export("column_sums", "cleaned.ll"), "contract");
    assert_ne!(built.run("column_sums@131", &[]).hashes, built.expected("column_sums@131"));
    built.fast("nearly_column_sums@131");
}
