//! A nest for each reason to leave one alone.

mod cases;

use std::hint::black_box;

fn main() -> std::process::ExitCode {
    harness::run(|suite| {
        cases!(suite; call, allocation, volatile, unsupported, cpu_intrinsic, trip_count, data_guards_loop, irregular_write, irregular_read, data_exit, always_exits, shape, no_gain, skipped, refused_around_a_product);
    })
}

#[inline(never)]
fn noisy(value: f64) -> f64 {
    eprint!("");
    value
}

#[inline(never)]
fn call(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] = noisy(a[i * n + j]);
        }
    }
}

#[inline(never)]
fn allocation(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        let mut column = vec![0.0; n];
        for i in 0..n {
            column[n - 1 - i] = a[i * n + j] * 2.0;
        }
        x[j * n..][..n].copy_from_slice(&column);
    }
}

#[inline(never)]
fn volatile(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            // SAFETY: a reference is valid for reads.
            x[i * n + j] = unsafe { std::ptr::read_volatile(&a[i * n + j]) };
        }
    }
}

#[inline(never)]
fn unsupported(n: usize, a: &[f64], x: &mut [f64]) {
    let function: fn(f64) -> f64 = black_box(f64::sqrt);
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] = function(a[i * n + j]);
        }
    }
}

#[inline(never)]
fn cpu_intrinsic(n: usize, a: &[u32], x: &mut [u32]) {
    for j in 0..n {
        for i in 0..n {
            std::arch::x86_64::_addcarry_u32(1, a[i * n + j], a[j], &mut x[i * n + j]);
        }
    }
}

#[inline(never)]
fn trip_count(n: usize, a: &[u32], x: &mut [u32]) {
    for j in 0..n {
        for i in 0..a[j] as usize % n {
            x[i * n + j] ^= 1;
        }
    }
}

#[inline(never)]
fn data_guards_loop(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        if a[j] > 0.5 {
            for i in 0..n {
                x[i * n + j] += a[i * n + j];
            }
        }
    }
}

#[inline(never)]
fn irregular_write(n: usize, a: &[u8], x: &mut [u32]) {
    for j in 0..n {
        for i in 0..n {
            x[usize::from(a[i * n + j])] = (i + j) as u32;
        }
    }
}

#[inline(never)]
fn irregular_read(n: usize, a: &[u32], x: &mut [u32]) {
    for j in 0..n {
        for i in 0..n {
            // SAFETY: `x` has `n * n` elements.
            x[i * n + j] ^= unsafe { *x.as_ptr().add(a[i * n + j] as usize % (n * n)) } >> 1;
        }
    }
}

#[inline(never)]
fn data_exit(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] += a[i * n + j];
            if x[i * n + j] > 1.9 {
                return;
            }
        }
    }
}

#[inline(never)]
fn always_exits(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] += a[i * n + j];
            assert!(i + 1 < n || j + 1 < n);
        }
    }
}

#[inline(never)]
fn shape(n: usize, _: &[f64], x: &mut [f64]) {
    let (half, third) = black_box((n / 2, n / 3));
    for j in 0..third {
        for i in 0..third {
            x[i * half + j] += x[j * third + i] + x[i * n + j * half];
        }
    }
}

#[inline(never)]
fn no_gain(n: usize, a: &[f64], x: &mut [f64]) {
    for i in 0..n {
        for j in 0..n {
            x[0] = x[0] * 0.5 + a[i * n + j];
        }
    }
}

#[inline(never)]
fn skipped(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] += a[i * n + j];
        }
    }
}

#[inline(never)]
fn refused_around_a_product(n: usize, a: &[f64], x: &mut [f64]) {
    for _ in 0..black_box(2) {
        x[0] = noisy(x[1]);
        for i in 0..n {
            for j in 0..n {
                for k in 0..n {
                    x[i * n + j] += a[i * n + k] * a[k * n + j];
                }
            }
        }
    }
}
