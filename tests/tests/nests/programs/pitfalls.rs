//! A nest for each kind of fault that loop optimizers have shipped.

mod cases;

use cases::case;
use std::cell::Cell;
use std::hint::black_box;
use std::ptr::null;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

fn main() -> std::process::ExitCode {
    harness::run(|suite| {
        cases!(suite; fields_of_structs, divide_where_nonzero, rotating_scalars, swapped_scalars, fill_then_add, copy_then_add, float_total, float_row_sums, volatile_stores, atomic_tickets, assumed_in_a_branch, sum_without_overflow, product, collected_sums, returned_sum, last_loaded, with_continue, with_skip, with_skipped_rows, five_by_five, with_step_by);
        case(suite, "offset_fits", |n, a, x| narrow_offset(n, a, x, black_box(3)));
        case(suite, "offset_wraps", |n, a, x| narrow_offset(n, a, x, black_box(250)));
        case(suite, "start_is_small", |n, a, x| from_start(n, a, x, black_box(2)));
        case(suite, "start_is_huge", |n, a, x| from_start(n, a, x, black_box(usize::MAX - 1)));
        case(suite, "divisor_is_three", |n, a, x| divide_if_possible(n, a, x, black_box(3)));
        case(suite, "divisor_is_zero", |n, a, x| divide_if_possible(n, a, x, black_box(0)));
        for (name, is_inside) in [("factor_outside", false), ("factor_inside", true)] {
            case(suite, name, |n, _: &[f64], x: &mut [f64]| {
                let (cells, outside) = (Cell::from_mut(x).as_slice_of_cells(), Cell::new(0.5));
                scale_by_cell(n, cells, if is_inside { &cells[2 * n + 2] } else { &outside });
            });
        }
        // SAFETY: each pointer leads to `n - 1` rows.
        case(suite, "pointers_apart", |n, a, x: &mut [f64]| unsafe { add_raw(n, a.as_ptr(), x.as_mut_ptr()) });
        case(suite, "pointers_overlap", |n, _: &[f64], x: &mut [f64]| {
            let start = x.as_mut_ptr();
            // SAFETY: as above.
            unsafe { add_raw(n, start.add(n - 1), start) }
        });
        // SAFETY: the pointer is valid, or the nest panics before it gets there.
        case(suite, "late_width_is_read", |n, a, x| unsafe { late_width(n, a, x, black_box(&n), black_box(&n)) });
        case(suite, "late_width_is_not_read", |n, a, x| unsafe { late_width(n, a, x, black_box(null()), black_box(&1)) });
        case(suite, "nothing_unwinds", |n, a, x| with_destructor(n, a, x, black_box(0)));
        case(suite, "destructor_runs", |n, a, x| with_destructor(n, a, x, black_box(3)));
    })
}

/// The subscript is linear only if `offset + j` does not wrap.
#[inline(never)]
fn narrow_offset(n: usize, a: &[f64], x: &mut [f64], offset: u8) {
    for j in 0..n / 2 {
        for i in 0..n / 2 {
            x[i * n + usize::from(offset.wrapping_add(j as u8))] += a[i * n + j];
        }
    }
}

/// Only the panic of an earlier iteration keeps the nest from reading `width`.
#[inline(never)]
unsafe fn late_width(n: usize, a: &[f64], x: &mut [f64], width: *const usize, columns: *const usize) {
    for j in 0..n {
        if j >= 2 {
            // SAFETY: the caller's.
            for i in 0..unsafe { *width } {
                x[i * n + j] += a[i * n + j];
            }
        }
        // SAFETY: the caller's.
        assert!(j < unsafe { *columns });
    }
}

/// A huge `start` leaves nothing to do, and is a small negative number if read as signed.
#[inline(never)]
fn from_start(n: usize, a: &[f64], x: &mut [f64], start: usize) {
    for j in 0..n {
        for i in start..n - 2 {
            x[i.wrapping_add(2) * n + j] += a[i.wrapping_add(2) * n + j];
        }
    }
}

#[inline(never)]
fn divide_if_possible(n: usize, a: &[i32], x: &mut [i32], divisor: i32) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] = if divisor > 0 { a[i * n + j] / divisor } else { -1 };
        }
    }
}

#[inline(never)]
fn divide_where_nonzero(n: usize, a: &[u32], x: &mut [u32]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] = x[i * n + j].checked_div(a[i * n + j] % 4).unwrap_or(7);
        }
    }
}

#[inline(never)]
fn scale_by_cell(n: usize, x: &[Cell<f64>], factor: &Cell<f64>) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j].set(x[i * n + j].get() * factor.get());
        }
    }
}

#[inline(never)]
unsafe fn add_raw(n: usize, from: *const f64, into: *mut f64) {
    for j in 0..n {
        for i in 0..n - 1 {
            // SAFETY: the caller's promise.
            unsafe { *into.add(i * n + j) += *from.add(i * n + j) };
        }
    }
}

#[inline(never)]
fn rotating_scalars(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        let (mut p, mut q, mut r) = (1.0, 2.0, 3.0);
        for i in 0..n {
            x[i * n + j] = p - 2.0 * q;
            (p, q, r) = (q, r, p + a[i * n + j]);
        }
    }
}

#[inline(never)]
fn swapped_scalars(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        let (mut p, mut q) = (a[j], a[n + j]);
        for i in 0..n {
            x[i * n + j] += p;
            (p, q) = (q, p);
        }
    }
}

#[inline(never)]
fn fill_then_add(n: usize, a: &[u32], x: &mut [u32]) {
    for i in 0..n {
        x[i * n..][..n].fill(0);
        for j in 0..n {
            for k in 0..n {
                x[i * n + j] = x[i * n + j].wrapping_add(a[k * n + j] ^ a[i * n + k]);
            }
        }
    }
}

#[inline(never)]
fn copy_then_add(n: usize, a: &[f64], x: &mut [f64]) {
    for i in 1..n {
        x[i * n..][..n].copy_from_slice(&a[(i - 1) * n..][..n]);
        for j in 0..n {
            for k in 0..n {
                x[i * n + j] += a[k * n + j];
            }
        }
    }
}

#[inline(never)]
fn float_total(n: usize, a: &[f64], x: &mut [f64]) {
    let mut total = 0.0;
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] *= 0.5;
            total += a[i * n + j];
        }
    }
    x[0] = total;
}

#[inline(never)]
fn float_row_sums(n: usize, a: &[f32], x: &mut [f32]) {
    for i in 0..n {
        for j in 0..n {
            x[i] += a[i * n + j];
        }
    }
}

#[inline(never)]
fn fields_of_structs(n: usize, a: &[f32], x: &mut [f32]) {
    let (from, into, width) = (a.as_chunks::<3>().0, x.as_chunks_mut::<3>().0, n / 3);
    for j in 0..width {
        for i in 1..n {
            into[i * width + j][2] = into[(i - 1) * width + j][2] * 0.5 + from[i * width + j][1];
        }
    }
}

#[inline(never)]
fn volatile_stores(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            // SAFETY: a reference is valid for writes.
            unsafe { std::ptr::write_volatile(&mut x[i * n + j], a[i * n + j]) };
        }
    }
}

#[inline(never)]
fn atomic_tickets(n: usize, _: &[u32], x: &mut [u32]) {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] = NEXT.fetch_add(1, Relaxed);
        }
    }
}

struct Progress<'a> {
    columns: usize,
    output: &'a mut [f64],
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.output[0] = self.columns as f64;
    }
}

#[inline(never)]
fn with_destructor(n: usize, a: &[f64], x: &mut [f64], missing: usize) {
    let (a, mut progress) = (&a[missing..], Progress { columns: 0, output: x });
    for j in 0..n {
        for i in 0..n {
            progress.output[i * n + j] += a[i * n + j];
        }
        progress.columns += 1;
    }
}

/// The promise holds only where it is made.
#[inline(never)]
fn assumed_in_a_branch(n: usize, a: &[u32], x: &mut [u32]) {
    for j in 0..n {
        for i in 0..n {
            let value = a[i * n + j];
            x[i * n + j] = if value % 8 == 0 {
                // SAFETY: it is a multiple of 8.
                unsafe { std::hint::assert_unchecked(value & 3 == 0) };
                value / 4
            } else {
                value & 3
            };
        }
    }
}

/// Signs alternate, so that only the written order of the sum is free of overflow.
#[inline(never)]
fn sum_without_overflow(n: usize, a: &[i32], x: &mut [i32]) {
    for i in 0..n {
        let mut sum = 0i32;
        for j in 0..n {
            let term = a[i * n + j] + (1 - 2 * (j as i32 & 1)) * 2_000_000_000;
            // SAFETY: the large parts cancel in pairs, and the rest is below a million.
            sum = unsafe { sum.unchecked_add(term) };
        }
        x[i] = sum;
    }
}

#[inline(never)]
fn product(n: usize, a: &[f64], x: &mut [f64]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                x[i * n + j] += a[i * n + k] * a[k * n + j];
            }
        }
    }
}

#[inline(never)]
fn collected_sums(n: usize, a: &[u32], x: &mut [u32]) {
    let sums: Vec<u32> = a.chunks_exact(n).map(|row| row.iter().fold(7u32, |sum, v| sum.wrapping_add(*v))).collect();
    x[..n].copy_from_slice(&sums);
}

#[inline(never)]
fn returned_sum(n: usize, a: &[u8], x: &mut [u32]) {
    let mut total = 5;
    for i in 0..n {
        for j in 0..n {
            total += u32::from(a[i * n + j]) * u32::from(a[j]);
        }
    }
    x[0] = total;
}

#[inline(never)]
fn last_loaded(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        let mut last = -1.0;
        for i in 0..j {
            last = x[i * n + j];
            x[i * n + j] = a[i * n + j];
        }
        x[j * n + j] = last;
    }
}

#[inline(never)]
fn with_continue(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        if j == 2 {
            continue;
        }
        for i in 0..n {
            if i == j || a[i * n + j] < 0.3 {
                continue;
            }
            x[i * n + j] += a[i * n + j];
        }
    }
}

#[inline(never)]
fn with_skip(n: usize, a: &[f64], x: &mut [f64]) {
    for i in (0..n).skip(1) {
        for (j, cell) in x[i * n..][..n].iter_mut().enumerate().skip(2) {
            *cell += a[j * n + i];
        }
    }
}

#[inline(never)]
fn with_step_by(n: usize, a: &[f64], x: &mut [f64]) {
    for j in (1..n).step_by(3) {
        for i in (0..n).step_by(2) {
            x[i * n + j] += a[i * n + j];
        }
    }
}

#[inline(never)]
fn with_skipped_rows(n: usize, a: &[f64], x: &mut [f64]) {
    for (i, row) in x.chunks_exact_mut(n).enumerate().skip(1) {
        for (j, cell) in row.iter_mut().enumerate().skip(2) {
            *cell += a[j * n + i];
        }
    }
}

#[inline(never)]
fn five_by_five(n: usize, a: &[f32], x: &mut [f32]) {
    for i in 2..n - 2 {
        for j in 2..n - 2 {
            for u in 0..5 {
                for v in 0..5 {
                    x[i * n + j] += a[(i + u - 2) * n + j + v - 2] * a[u * 5 + v];
                }
            }
        }
    }
}
