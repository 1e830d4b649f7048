//! The 30 computations of the PolyBench suite (Pouchet and Yuki), written from their definitions in safe Rust.

mod cases;
mod kernels;

fn main() -> std::process::ExitCode {
    harness::run(cases::all)
}
