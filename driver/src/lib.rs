//! The rustc wrapper and `cargo poly`. Knows cargo and rustc, and no LLVM.

pub mod invocation;
pub mod store;
