//! The example programs, at sizes that leave a remainder in every tile and vector.

use crate::program::{FORCE, Program};

#[track_caller]
fn check(program: &'static Program, percent_fast: usize) {
    let built = program.build(&[FORCE]);
    let cases = built.same("@5 @37").hashes.into_keys().filter(|case| case.ends_with("@37"));
    let is_fast = |case: &String| built.run(case, &[]).counts.values().any(|runs| runs.fast > 0);
    let (fast, slow): (Vec<_>, Vec<_>) = cases.partition(is_fast);
    assert!(100 * fast.len() >= percent_fast * (fast.len() + slow.len()), "these missed the fast path: {slow:?}");
}

#[test]
fn idioms() {
    static IDIOMS: Program = Program::example("idioms");
    check(&IDIOMS, 100);
}

#[test]
fn polybench() {
    static POLYBENCH: Program = Program::example("polybench");
    check(&POLYBENCH, 100);
}

#[test]
fn fields() {
    static FIELDS: Program = Program::example("fields");
    check(&FIELDS, 85);
}

#[test]
fn everyday() {
    static EVERYDAY: Program = Program::example("everyday");
    check(&EVERYDAY, 75);
}
