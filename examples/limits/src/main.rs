//! What the machine can do at best. `--openblas` prints the version of OpenBLAS and the kernel that it chose.

mod openblas;

use harness::{Bits, Measurement, Size, Suite, measure, noise_as};
use std::ops::{AddAssign, Mul};
use std::process::ExitCode;

#[inline(never)]
fn product<T: Copy + Mul<Output = T> + AddAssign>(n: usize, a: &[T], b: &[T], c: &mut [T]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i * n + j] += a[i * n + k] * b[k * n + j];
            }
        }
    }
}

fn main() -> ExitCode {
    if std::env::args().nth(1).is_some_and(|argument| argument == "--openblas") {
        println!("{}", openblas::configuration());
        return ExitCode::SUCCESS;
    }
    harness::run(cases)
}

/// Small whole numbers sum exactly in any order, so OpenBLAS gives the same bits as the plain loops.
fn square<T: Bits + Clone + From<u8>>(size: Size, multiply: impl Fn(usize, &[T], &[T], &mut [T])) -> Measurement {
    let n = size.of(4000);
    let [a, b, c] = [1, 2, 3].map(|seed| noise_as(n * n, seed, |x| T::from((x * 60.0) as u8)));
    measure(c, |c| multiply(n, &a, &b, c))
}

fn cases(suite: &mut Suite) {
    suite.case("loops_f64", |size| square::<f64>(size, product));
    suite.case("loops_f32", |size| square::<f32>(size, product));
    suite.case("openblas_f64", |size| square::<f64>(size, openblas::product()));
    suite.case("openblas_f32", |size| square::<f32>(size, openblas::product()));
    // The size is in MiB.
    suite.case("read", |size| {
        let words = vec![1u64; size.of(1024) << 17];
        measure(0, |total| *total = words.iter().fold(0, |total, word| total ^ word))
    });
}
