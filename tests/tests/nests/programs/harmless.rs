//! A module for `examples/traps`, with inputs on which its nests may be reordered.

use super::*;

pub fn cases(suite: &mut Suite) {
    let n = black_box(131);
    let (a, b, c) = (noise(n * n, 1), noise(n * n, 2), noise(n * n, 3));
    trap(suite, "arguments_apart", noise(3 * n * n, 4), |x| {
        let cells = Cell::from_mut(&mut x[..]).as_slice_of_cells();
        product_of_cells(n, &cells[..n * n], &cells[n * n..2 * n * n], &cells[2 * n * n..]);
    });
    trap(suite, "row_pointers_apart", c.clone(), |x| {
        column_sweep(n, &Cell::from_mut(&mut x[..]).as_slice_of_cells().chunks(n).collect::<Vec<_>>());
    });
    trap(suite, "even_rows", rows(&c, n), |c| product_of_rows(n, &rows(&a, n), &rows(&b, n), c));
    let whole = noise_as(n * n, 5, |x| (x * 1e6) as i32 + 1);
    trap(suite, "divisors_nonzero", vec![i32::MAX; n * n], |x| divide_columns(n, x, &whole));
    trap(suite, "sum_fits", vec![0; n], |sums| checked_column_sums(n, &whole, sums));
    // SAFETY: the factor is a reference.
    trap(suite, "load_reached", c.clone(), |x| unsafe { scale_columns(n, n, black_box(&0.5), x) });
    trap(suite, "push_has_room", Vec::new(), |sums| {
        sums.reserve(n);
        push_column_sums(n, &a, sums);
    });
    // SAFETY: the copy has that many elements, and is never unmapped.
    let at_the_end = unsafe { std::slice::from_raw_parts(fenced(&a), n * n) };
    trap(suite, "read_after_a_loop", Vec::new(), |sums| *sums = upper_sums(n, black_box(true), at_the_end, &b));
    let first_rows = fenced(&b[..9 * n]);
    let marked: Vec<f64> = (0..n * n).map(|at| if at < 9 * n { c[at] } else { 0.0 }).collect();
    // SAFETY: only the first nine rows are marked.
    trap(suite, "pointer_beside_a_slice", vec![0.0; n], |x| unsafe { marked_sums(n, &marked, first_rows, &a, x) });
}

/// The last step of `..=` comes after the loop. In the last row it would read beyond the slice.
#[inline(never)]
fn upper_sums(n: usize, flag: bool, a: &[f64], weights: &[f64]) -> Vec<f64> {
    let row = |i: usize| {
        let mut sum = i as f64;
        (i + 1..=n - 1).rev().for_each(|j| {
            if flag {
                sum += 1.5 + a[i * n + j];
            }
        });
        sum * weights[i]
    };
    (0..n).rev().map(row).collect()
}

/// The slice's bounds check says nothing of the pointer that shares its index.
#[inline(never)]
unsafe fn marked_sums(n: usize, marks: &[f64], raw: *const f64, weights: &[f64], sums: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            if marks[i * n + j] > 0.5 {
                sums[j] += weights[i * n + j] * unsafe { *raw.add(i * n + j) };
            }
        }
    }
}
