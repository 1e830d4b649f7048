//! Inputs, timing and hashing for the example programs.
//!
//! A program prints one line per case: `name seconds hash`. Its arguments select cases: `gemm` at its full size,
//! `gemm@64` with every dimension capped at 64, `@64` for all cases so capped. `--list` prints the names.

mod digest;
mod inputs;
mod suite;
mod timing;

pub use digest::Bits;
pub use inputs::{Size, dominant, noise, noise_as, rows, signed, single};
pub use suite::{Suite, run};
pub use timing::{Measurement, measure};
