//! Plain handles on LLVM's IR, for code that treats scalars and vectors alike.
//!
//! A handle is valid while its module lives and its value is not erased. `transform` keeps both true, and lets no
//! handle escape. That is the reason for every `unsafe` call in this folder that gives no other.

mod builder;
mod debug;
mod edit;
mod opcodes;
mod types;
mod value;

pub use builder::Builder;
pub use edit::{adopt_compile_units, run_passes};
pub use llvm_sys::{LLVMLinkage as Linkage, LLVMOpcode as Opcode};
pub use types::{Ty, Unit};
pub use value::{Block, Value};

/// Calls a function of LLVM's C API with live handles.
macro_rules! api {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        // SAFETY: see the module's documentation.
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        unsafe { llvm_sys::core::$function($($argument),*) }
    }};
}
use api;

/// Text that LLVM owns, given a function that returns its start and writes its length.
fn text<Length: Default + TryInto<usize>>(get: impl FnOnce(&mut Length) -> *const std::ffi::c_char) -> String {
    let mut length = Length::default();
    let start = get(&mut length);
    if start.is_null() {
        return String::new();
    }
    // SAFETY: LLVM returned that many readable bytes.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length.try_into().unwrap_or(0)) })
        .into_owned()
}
