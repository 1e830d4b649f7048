//! The rustc wrapper and `cargo poly`. Knows cargo and rustc, and no LLVM.

pub mod accessors;
pub mod bitcode;
pub mod codegen;
pub mod commands;
pub mod compilation;
pub mod counts;
pub mod dep_info;
pub mod failure;
pub mod installation;
pub mod intercept;
pub mod invocation;
pub mod invocation_cache;
pub mod plan;
pub mod process;
pub mod record;
pub mod settings;
pub mod store;
pub mod toolchain;
pub mod turns;
pub mod wrapper;
