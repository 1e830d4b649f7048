//! `cargo poly`.

fn main() -> std::process::ExitCode {
    polyrustc::commands::main()
}
