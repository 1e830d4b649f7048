//! Loop nests from five fields, each in the spelling that is usual there. Every file ends with its cases.

mod audio;
mod bioinformatics;
mod graphics;
mod inference;
mod physics;

fn main() -> std::process::ExitCode {
    harness::run(|suite| {
        audio::cases(suite);
        graphics::cases(suite);
        physics::cases(suite);
        bioinformatics::cases(suite);
        inference::cases(suite);
    })
}
