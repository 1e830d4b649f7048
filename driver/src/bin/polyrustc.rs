//! The program to name in `RUSTC_WRAPPER`.

fn main() -> std::process::ExitCode {
    polyrustc::wrapper::main()
}
