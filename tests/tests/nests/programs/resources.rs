//! Nests that need threads and scratch memory, called where those are scarce or shared.

mod cases;

use cases::case;
use std::hint::black_box;

unsafe extern "C" {
    fn malloc(bytes: usize) -> *mut u8;
    fn getrlimit(resource: i32, limits: *mut [u64; 2]) -> i32;
    fn setrlimit(resource: i32, limits: *const [u64; 2]) -> i32;
}

fn main() -> std::process::ExitCode {
    harness::run(|suite| {
        cases!(suite; relaxation);
        case(suite, "product", |n, a, x| product(n, a, x, black_box(&[0.25, 1.5])));
        case(suite, "many_callers", |n, a, x: &mut [f64]| {
            let mut copies = vec![x.to_vec(); 4];
            std::thread::scope(|scope| {
                for (factor, copy) in (1..).zip(&mut copies) {
                    scope.spawn(move || product(n, a, copy, black_box(&[0.25, f64::from(factor)])));
                }
            });
            copies.iter().for_each(|copy| x.iter_mut().zip(copy).for_each(|(sum, term)| *sum += term));
        });
        case(suite, "small_stack", |n, a, x| {
            let thread = std::thread::Builder::new().stack_size(64 << 10);
            std::thread::scope(|scope| {
                drop(thread.spawn_scoped(scope, || product(n, a, x, black_box(&[0.25, 1.5]))).unwrap())
            });
        });
        case(suite, "shared_row", |n, a, x| shared_row(n, a, x, &mut vec![0.0; n]));
        case(suite, "no_memory", |n, a, x| without_new_memory(|| product(n, a, x, black_box(&[0.25, 1.5]))));
    })
}

fn without_new_memory(work: impl FnOnce()) {
    const ADDRESS_SPACE: i32 = 9;
    let mut limits = [0; 2];
    // SAFETY: each call gets a soft and a hard limit.
    unsafe {
        assert_eq!(getrlimit(ADDRESS_SPACE, &mut limits), 0);
        assert_eq!(setrlimit(ADDRESS_SPACE, &[0, limits[1]]), 0);
        // What the heap still has is used up too.
        while !black_box(malloc(4096)).is_null() {}
        work();
        assert_eq!(setrlimit(ADDRESS_SPACE, &limits), 0);
    }
}

/// The factors are loaded in the loops, and never change.
#[inline(never)]
fn product(n: usize, a: &[f64], x: &mut [f64], factors: &[f64]) {
    for i in 0..n {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[i * n + k] * a[j * n + k];
            }
            x[i * n + j] = x[i * n + j] * factors[0] + sum * factors[1];
        }
    }
}

/// No loop is parallel as written.
#[inline(never)]
fn relaxation(n: usize, _: &[f64], x: &mut [f64]) {
    for _ in 0..black_box(100) {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                x[i * n + j] = (x[(i - 1) * n + j] + x[i * n + j - 1] + x[i * n + j + 1] + x[(i + 1) * n + j]) * 0.25;
            }
        }
    }
}

#[inline(never)]
fn shared_row(n: usize, a: &[f64], x: &mut [f64], row: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            row[i] = a[i * n + j] * x[i * n + j];
        }
        for i in 1..n {
            x[i * n + j] = row[n - i] - row[i - 1];
        }
    }
}
