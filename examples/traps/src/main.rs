//! Nests that look worth reordering, called with inputs for which reordering would be wrong.
//!
//! Each case hashes the memory it leaves behind together with its panic message and location,
//! so an optimized build must match a plain one even when it stops half-way.

mod fence;
mod nests;

use fence::fenced;
use harness::{Bits, Suite, dominant, measure, noise, noise_as, rows};
use nests::*;
use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

thread_local!(static PANIC: RefCell<String> = const { RefCell::new(String::new()) });

fn main() -> ExitCode {
    panic::set_hook(Box::new(|info| PANIC.set(info.to_string())));
    harness::run(cases)
}

fn trap<S: Bits + Clone>(suite: &mut Suite, name: &str, state: S, kernel: impl Fn(&mut S)) {
    suite.case(name, |_| {
        measure((state.clone(), Vec::new()), |(state, message)| {
            let _ = panic::catch_unwind(AssertUnwindSafe(|| kernel(state)));
            *message = PANIC.take().into_bytes();
        })
    });
}

fn cases(suite: &mut Suite) {
    let n = black_box(131);
    let (a, b, c) = (noise(n * n, 1), noise(n * n, 2), noise(n * n, 3));

    trap(suite, "in_bounds", c.clone(), |c| product(n, n, &a, &b, c));
    trap(suite, "last_element_missing", c[1..].to_vec(), |c| product(n, n, &a, &b, c));
    trap(suite, "input_too_short", c.clone(), |c| product(n, n, &a[..n * 70 + 9], &b, c));
    trap(suite, "rows_overlap", c.clone(), |c| product(n, black_box(n - 7), &a, &b, c));
    trap(suite, "stride_zero", c.clone(), |c| product(n, black_box(0), &a, &b, c));
    // The last row starts at 130 << 63, which is 0 in wrapping arithmetic.
    trap(suite, "stride_wraps", c.clone(), |c| product(n, black_box(1 << 63), &a, &b, c));
    // The last row starts at 128 * ((1 << 57) + 1), which is 128 in wrapping arithmetic.
    trap(suite, "extent_wraps", c.clone(), |c| product(black_box(129), black_box((1 << 57) + 1), &a, &b, c));
    trap(suite, "empty", Vec::new(), |c| product(black_box(0), n, &[], &[], c));
    trap(suite, "negative_zero", vec![-0.0; n * n], |c| product(n, n, &vec![-0.0; n * n], &b, c));
    trap(suite, "arguments_overlap", noise(n * n + 5, 4), |x| {
        let cells = Cell::from_mut(&mut x[..]).as_slice_of_cells();
        product_of_cells(n, cells, &cells[2..], &cells[5..]);
    });
    trap(suite, "row_pointers_overlap", c.clone(), |x| {
        let cells = Cell::from_mut(&mut x[..]).as_slice_of_cells();
        column_sweep(n, &cells.windows(n).take(n).collect::<Vec<_>>());
    });
    let mut jagged = rows(&b, n);
    jagged[77].truncate(n - 2);
    trap(suite, "jagged_rows", rows(&c, n), |c| product_of_rows(n, &rows(&a, n), &jagged, c));
    trap(suite, "noalias_per_iteration", c.clone(), |x| blend_diagonally(n, x));

    let whole = noise_as(n * n, 5, |x| (x * 1e6) as i32 + 1);
    let mut divisors = noise_as(n * n, 6, |x| (x * 9.0) as i32 + 1);
    divisors[40 * n + 90] = 0;
    trap(suite, "division_by_zero", whole.clone(), |x| divide_columns(n, x, &divisors));
    let mut large = whole.clone();
    large[100 * n + 60] = i32::MAX;
    trap(suite, "sum_overflows", vec![0; n], |sums| checked_column_sums(n, &large, sums));
    trap(suite, "index_wraps", vec![0; 1 << 17], |x| fill_with_wrapping_index(black_box(300), x));
    trap(suite, "index_fits", vec![0; 1 << 17], |x| fill_with_wrapping_index(black_box(250), x));
    trap(suite, "float_order", 0.0, |total| *total = total_by_columns(n, &a));
    trap(suite, "early_exit", c.clone(), |x| double_until(n, black_box(0.9995), x));
    // SAFETY: with no rows the pointer is not read.
    trap(suite, "load_never_reached", c.clone(), |x| unsafe {
        scale_columns(black_box(0), n, black_box(std::ptr::null()), x)
    });
    trap(suite, "bound_is_overwritten", vec![n; n * n], |x| bound_in_memory(n, x));
    trap(suite, "mixed_element_sizes", noise_as(n * n, 7, |x| (x * 4e9) as u32), |x| bytes_over_words(n, x));

    let mut index = noise_as(n * n, 8, |x| (x * 100.0) as usize);
    trap(suite, "gather_in_range", c.clone(), |x| gather_columns(n, &a[..100], &index, x));
    index[50 * n + 70] = 100;
    trap(suite, "gather_out_of_range", c.clone(), |x| gather_columns(n, &a[..100], &index, x));
    trap(suite, "tally_completes", vec![0.0; n], |sums| tally_columns(n, &a, sums));
    trap(suite, "tally_unwinds", vec![0.0; n], |sums| tally_columns(n, &a[..n * n - 40], sums));

    let (a_fenced, b_fenced) = (fenced(&a), fenced(&b));
    // SAFETY: no element is negative, so none is written.
    trap(suite, "store_never_taken", 0u8, |_| unsafe { clear_negatives(n, a_fenced) });
    // SAFETY: each copy holds `n * n` elements.
    trap(suite, "inputs_end_at_a_page", c.clone(), |c| unsafe {
        product(n, n, std::slice::from_raw_parts(a_fenced, n * n), std::slice::from_raw_parts(b_fenced, n * n), c)
    });
    trap(suite, "small_stack", c.clone(), |c| {
        let thread = std::thread::Builder::new().stack_size(64 << 10);
        std::thread::scope(|scope| thread.spawn_scoped(scope, || product(n, n, &a, &b, c)).unwrap().join().unwrap());
    });

    let tied = noise_as(n * n, 9, |x| if x < 0.1 { f64::NAN } else { (x * 5.0).floor() });
    trap(suite, "ties_and_nans", vec![0; n], |at| first_minimum_of_columns(n, &tied, at));
    let mut dominant = dominant(n, 1);
    trap(suite, "cholesky_completes", dominant.clone(), |a| cholesky(n, a));
    dominant[70 * (n + 1)] = -1.0;
    trap(suite, "cholesky_gives_up", dominant, |a| cholesky(n, a));
    trap(suite, "odd_number_of_swaps", (a.clone(), b.clone()), |(now, next)| smooth_and_swap(black_box(37), now, next));
    trap(suite, "push_reallocates", (Vec::new(), 0), |(sums, capacity)| {
        *sums = Vec::with_capacity(black_box(10));
        push_column_sums(n, &a, sums);
        *capacity = sums.capacity();
    });
}
