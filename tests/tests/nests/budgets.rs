//! Nests too large to analyse are refused, and leave a right program in which other nests are still optimized.

use crate::program::{Built, FORCE, Program, assert_has};
use polyrustc_tests::{NestReport, Outcome};
use std::sync::LazyLock;

static PROGRAM: Program = Program::new("budgets", |project| {
    let statements = |count, each: fn(usize) -> String| (0..count).map(each).collect::<String>();
    let kernels = [
        ("ordinary", nest(2, "n", "x[i1 * n + i0] ^= a[i1 * n + i0];")),
        (
            "twelve_deep",
            nest(12, "n / 16", &format!("x[0{}] ^= a[i0 + i11] >> i5;", statements(12, |k| format!(" + i{k}")))),
        ),
        ("fifty_statements", nest(2, "n / 2", &statements(50, |k| format!("x[i1 * n + i0 + {k}] ^= a[i0 + {k}];")))),
        ("five_hundred_statements", nest(2, "n / 2", &statements(500, |k| format!("x[i1 * n + {k}] ^= a[i0];")))),
        ("tangled", nest(5, "n / 8", &statements(20, tangled))),
    ];
    let generic = format!(
        "#[inline(never)] fn generic<const K: usize>(n: usize, a: &[u32], x: &mut [u32]) {{ {} }}
         fn many_instances(n: usize, a: &[u32], x: &mut [u32]) {{ {} }}",
        nest(3, "n - K", "x[i1 * n + i0 + K] ^= a[i2 * n + i0] >> (K % 32);"),
        statements(30, |k| format!("generic::<{k}>(n, a, x);"))
    );
    let names = kernels.each_ref().map(|(name, _)| *name).join(", ") + ", many_instances";
    let functions = kernels
        .map(|(name, body)| format!("#[inline(never)] fn {name}(n: usize, a: &[u32], x: &mut [u32]) {{ {body} }}\n"));
    let main = format!("fn main() -> std::process::ExitCode {{ harness::run(|suite| {{ cases!(suite; {names}); }}) }}");
    project.write("src/main.rs", format!("mod cases;\n{main}\n{generic}\n{}", functions.concat()));
});
static BUILT: LazyLock<Built> = LazyLock::new(|| PROGRAM.build(&[FORCE]));

fn nest(depth: usize, bound: &str, body: &str) -> String {
    (0..depth).rev().fold(body.to_owned(), |inner, level| format!("for i{level} in 0..{bound} {{\n{inner}\n}}"))
}

/// A statement that depends on all the others, in ways that are costly to work out.
fn tangled(k: usize) -> String {
    format!(
        "x[{} * i0 + 7 * i1 + {} * i2 + 3 * i3 + i4] ^= x[5 * i0 + {} * i1 + i2 + 11 * i3 + 2 * i4] >> 1;",
        k + 2,
        k + 13,
        k + 3
    )
}

#[test]
fn twelve_levels() {
    assert_has(&BUILT.refused("twelve_deep@37", "too-large"), "more than 8 levels; split the nest");
}

#[test]
fn many_statements() {
    assert_has(&BUILT.refused("fifty_statements@37", "too-large"), "48 statements");
    BUILT.refused("five_hundred_statements@37", "too-large");
}

#[test]
fn too_many_operations() {
    assert_has(&BUILT.refused("tangled@37", "budget"), "more operations than the budget allows; split the nest");
}

#[test]
fn many_instances_of_one_function() {
    BUILT.fast("many_instances@37");
    let is_left = |nest: &&NestReport| matches!(&nest.outcome, Outcome::Refused { kind, .. } if kind == "instances");
    assert!((1..28).contains(&BUILT.nests.iter().filter(is_left).count()));
}

#[test]
fn other_nests_are_still_optimized() {
    BUILT.fast("ordinary@37");
}
