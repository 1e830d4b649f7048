//! Loop nests as they turn up in small projects, written with no thought of the optimizer. Every file ends with its cases.

mod graphs;
mod matrices;
mod pictures;
mod statistics;

fn main() -> std::process::ExitCode {
    harness::run(|suite| {
        matrices::cases(suite);
        statistics::cases(suite);
        pictures::cases(suite);
        graphs::cases(suite);
    })
}
