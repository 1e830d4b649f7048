//! The example programs print the same hashes with and without the wrapper, also on older CPUs.

use polyrustc_tests::{Build, Cargo, Project, stdout_of};
use std::process::Command;

fn build<'a>(cargo: Cargo<'a>, program: &str) -> Build<'a> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/Cargo.toml");
    cargo.run(&["build", "--locked", "--release", "--manifest-path", manifest, "--package", program])
}

/// Each case's name and hash.
fn hashes(mut program: Command, cases: &[&str]) -> Vec<String> {
    let printed = stdout_of(program.args(cases).env("BENCH_SECONDS", "0"));
    let without_time = |line: &str| line.split(' ').step_by(2).collect::<Vec<_>>().join(" ");
    printed.lines().map(without_time).collect()
}

#[track_caller]
fn check(program: &str, optimize: &str, cases: &[&str], optimized: &[&str]) {
    let project = Project::empty();
    let wrapped = project.wrapped().env("POLY_OPTIMIZE", optimize).env("RUSTFLAGS", "-Ctarget-cpu=native");
    let (plain, wrapped) = (build(project.plain(), program), build(wrapped, program));
    assert_eq!(hashes(wrapped.command(program), cases), hashes(plain.command(program), cases));
    optimized.iter().for_each(|function| _ = wrapped.assert_optimized(function));
}

/// Below the size test, just above it with ragged edges, and a power of two.
const SIZES: &[&str] = &["@4", "@37", "@64"];

#[test]
fn polybench() {
    check("polybench", "on", SIZES, &["gemm", "two_mm", "syrk", "covariance", "doitgen"]);
}

#[test]
fn fields() {
    check("fields", "on", SIZES, &["quantized_linear"]);
}

#[test]
fn traps() {
    check("traps", "force", &[], &["nests::product"]);
}

#[test]
fn a_default_build_of_the_idioms_runs_on_any_cpu() {
    let project = Project::empty();
    let (plain, wrapped) =
        (build(project.plain(), "idioms"), build(project.wrapped().env("POLY_COUNT", "on"), "idioms"));
    let (expected, product) =
        (hashes(plain.command("idioms"), SIZES), &wrapped.assert_optimized("products::flat").name);
    assert_eq!(hashes(wrapped.command("idioms"), SIZES), expected);
    // SSE2 alone; AVX without AVX2; AVX2; and AVX2 that the operating system has not enabled.
    for cpu in ["Opteron_G1", "SandyBridge", "Haswell", "Haswell,-xsave"] {
        let (mut emulated, counts) = (project.command("qemu-x86_64"), project.path(cpu));
        emulated.args(["-cpu", cpu]).arg(wrapped.artifact("idioms")).env("POLY_COUNTS", &counts);
        assert_eq!(hashes(emulated, SIZES), expected, "on {cpu}");
        // Without AVX2 the original nest runs.
        assert_eq!(polyrustc::counts::read(&counts).unwrap()[product].fast > 0, cpu == "Haswell", "on {cpu}");
    }
}
