//! Plain handles on LLVM's IR, for code that treats scalars and vectors alike.
//!
//! A handle is valid while its module lives and its value is not erased. Callers keep both true, and no handle leaves
//! the crate. That is the reason for every `unsafe` call in this folder that gives no other.

mod builder;
mod debug;
mod edit;
mod forwarding;
mod module;
mod opcodes;
mod shelf;
mod symbols;
mod types;
mod value;

pub use builder::Builder;
pub use llvm_sys::{LLVMLinkage as Linkage, LLVMOpcode as Opcode};
pub use module::*;
pub use shelf::Shelf;
pub use types::{Ty, Unit};
pub use value::{Block, Value};

use std::ffi::{CStr, c_char};

/// Calls a function of LLVM's C API with live handles.
macro_rules! api {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        // SAFETY: see the module's documentation.
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        unsafe { llvm_sys::core::$function($($argument),*) }
    }};
}
use api;

/// Bytes that LLVM owns, given a function that returns their start and writes their length.
fn bytes<Length: Default + TryInto<usize>>(get: impl FnOnce(&mut Length) -> *const c_char) -> Vec<u8> {
    let mut length = Length::default();
    let start = get(&mut length);
    if start.is_null() {
        return Vec::new();
    }
    // SAFETY: LLVM returned that many readable bytes.
    unsafe { std::slice::from_raw_parts(start.cast(), length.try_into().unwrap_or(0)) }.to_vec()
}

fn text<Length: Default + TryInto<usize>>(get: impl FnOnce(&mut Length) -> *const c_char) -> String {
    String::from_utf8_lossy(&bytes(get)).into_owned()
}

/// Takes a message that LLVM has handed over.
fn owned_text(message: *mut c_char) -> String {
    // SAFETY: a message is a C string.
    let text = unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned();
    api!(LLVMDisposeMessage(message));
    text
}
