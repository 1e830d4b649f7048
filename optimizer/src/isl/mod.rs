//! Presburger arithmetic on named variables. The only module that sees isl.
//!
//! Every variable is an isl parameter, so any two sets combine without lining up their dimensions. A relation between
//! two statement instances is a set over `Var::Counter`s and `Var::Sink`s.

mod ast;
mod convert;
mod memory;
mod scheduler;
mod set;
mod text;

pub use memory::{forget, questions};
pub use scheduler::{Instances, Order, outer_band};
pub use set::{Extreme, Set};
pub use text::read_function;

use isl_rs::{Context, LibISLError, Options};
use std::mem::ManuallyDrop;

thread_local! {
    // Never freed: sets in other thread-locals or in an unwinding frame may outlive it.
    static CONTEXT: ManuallyDrop<Context> = {
        const CONTINUE_ON_ERROR: i32 = 1;
        let context = Context::alloc();
        Options::set_on_error(&context, CONTINUE_ON_ERROR).sure();
        ManuallyDrop::new(context)
    };
}

fn with_context<T>(work: impl FnOnce(&Context) -> T) -> T {
    CONTEXT.with(|context| work(context))
}

/// Restarts the count of operations. Zero lifts the limit.
pub fn allow(operations: u64) {
    with_context(|context| {
        context.reset_error();
        context.reset_operations();
        context.set_max_operations(operations);
    });
}

fn is_spent() -> bool {
    with_context(|context| {
        context.reset_error();
        isl_rs::Val::int_from_si(context, 0).is_err()
    })
}

trait Sure<T> {
    /// isl fails when its budget is spent. Any other failure is our bug.
    fn sure(self) -> T;
}

impl<T> Sure<T> for Result<T, LibISLError> {
    #[track_caller]
    fn sure(self) -> T {
        match self {
            Ok(value) => value,
            // The error may name only a consequence of running out, but then even the smallest allocation fails.
            Err(_) if is_spent() => crate::budget::exhausted(),
            Err(error) => panic!("isl: {error}"),
        }
    }
}
