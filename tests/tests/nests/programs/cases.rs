//! Turns a kernel over square matrices into a case of the examples' harness.

use harness::{Bits, Suite, measure, noise_as};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub trait Element: Bits + Clone {
    fn from_noise(noise: f64) -> Self;
}

macro_rules! elements {
    ($($element:ty: $scale:literal),*) => {$(
        impl Element for $element {
            fn from_noise(noise: f64) -> Self {
                (noise * $scale) as Self
            }
        }
    )*};
}
elements!(f64: 1.0, f32: 1.0, u8: 256.0, u32: 4e9, i32: 1e3);

/// The kernel gets a side, an input and an output. The case hashes the output and the message of any panic.
pub fn case<A: Element, X: Element>(suite: &mut Suite, name: &str, kernel: impl Fn(usize, &[A], &mut [X])) {
    compiled_once(suite, name, &kernel);
}

#[inline(never)]
fn compiled_once<A: Element, X: Element>(suite: &mut Suite, name: &str, kernel: &dyn Fn(usize, &[A], &mut [X])) {
    suite.case(name, |size| {
        let n = size.of(2000);
        let input = noise_as(n * n, 1, A::from_noise);
        measure((noise_as(n * n, 2, X::from_noise), Vec::new()), |(output, message)| {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| kernel(n, &input, output))) {
                *message = panic.downcast::<String>().map_or_else(|_| vec![0], |text| text.into_bytes());
            }
        })
    });
}

/// A case for each kernel, under its own name.
#[macro_export]
macro_rules! cases {
    ($suite:expr; $($kernel:ident),* $(,)?) => {
        $(cases::case($suite, stringify!($kernel), $kernel);)*
    };
}
