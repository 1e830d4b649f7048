//! Threads and scratch memory.

use crate::program::{Built, EXPORT, FORCE, Program, assert_has, assert_lacks, program};
use std::sync::LazyLock;

static PROGRAM: Program = program!("resources");
static SERIAL: LazyLock<Built> = LazyLock::new(|| PROGRAM.build(&[EXPORT]));
static THREADED: LazyLock<Built> = LazyLock::new(|| PROGRAM.build(&[FORCE, EXPORT, ("POLY_PARALLEL", "on")]));

/// For each of these values of `OMP_NUM_THREADS`, the case is right and fast. Gives the sizes of the teams it ran on.
#[track_caller]
fn teams<const N: usize>(built: &Built, case: &str, threads: [&str; N]) -> [usize; N] {
    let expected = built.expected(case);
    threads.map(|count| {
        let variables = [
            ("OMP_NUM_THREADS", count),
            ("OMP_DISPLAY_AFFINITY", "true"),
            ("OMP_AFFINITY_FORMAT", "%N"),
            ("OMP_WAIT_POLICY", "passive"),
        ];
        let run = built.run(case, &variables);
        assert_eq!(run.hashes, expected, "on {count} threads");
        assert!(run.is_fast(), "{:?}", run.counts);
        run.stderr.lines().map(|size| size.parse().unwrap()).max().unwrap_or(1)
    })
}

#[test]
fn no_threads_unless_asked() {
    assert_lacks(SERIAL.export("product", "cleaned.ll"), "GOMP");
    assert_eq!(teams(&SERIAL, "product@150", ["4"]), [1]);
}

/// The product packs an operand into scratch, and scales by factors whose loads are hoisted out of the nest.
#[test]
fn any_number_of_threads_gives_the_same_bits_with_hoisted_loads_and_scratch() {
    assert_has(THREADED.export("product", "cleaned.ll"), "@GOMP_parallel");
    assert_has(&THREADED.description("product"), "packed");
    assert_eq!(teams(&THREADED, "product@203", ["1", "2", "3", "16"]), [1, 2, 3, 16]);
}

#[test]
fn each_thread_has_its_own_copy_of_a_shared_buffer() {
    assert_has(&THREADED.description("shared_row"), "expanded");
    assert_eq!(teams(&THREADED, "shared_row@801", ["2", "5"]), [2, 5]);
}

#[test]
fn a_stencil_in_place_runs_as_a_wavefront_of_tiles() {
    assert_has(THREADED.export("relaxation", "cleaned.ll"), "load atomic");
    assert_eq!(teams(&THREADED, "relaxation@301", ["1", "2", "5"]), [1, 2, 5]);
}

#[test]
fn small_nests_stay_serial() {
    assert_eq!(teams(&THREADED, "product@9", ["4"]), [1]);
}

#[test]
fn several_threads_call_at_once() {
    assert_eq!(teams(&THREADED, "many_callers@131", ["3"]), [3]);
    SERIAL.fast("many_callers@131");
}

#[test]
fn scratch_fits_a_64_kib_stack() {
    SERIAL.fast("small_stack@150");
    assert_eq!(teams(&THREADED, "small_stack@150", ["2"]), [2]);
}

#[test]
fn without_memory_for_scratch_the_original_runs() {
    SERIAL.fast("product@150");
    SERIAL.original("no_memory@150");
}
