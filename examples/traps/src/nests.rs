//! Nests that look worth reordering.

use std::cell::Cell;

#[inline(never)]
pub fn product(n: usize, stride: usize, a: &[f64], b: &[f64], c: &mut [f64]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i.wrapping_mul(stride).wrapping_add(j)] += a[i * n + k] * b[k * n + j];
            }
        }
    }
}

#[inline(never)]
pub fn product_of_cells(n: usize, a: &[Cell<f64>], b: &[Cell<f64>], c: &[Cell<f64>]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i * n + j].set(c[i * n + j].get() + a[i * n + k].get() * b[k * n + j].get() * 1e-3);
            }
        }
    }
}

/// Every element of `rows` may be the same row, or overlap another.
#[inline(never)]
pub fn column_sweep(n: usize, rows: &[&[Cell<f64>]]) {
    for j in 0..n {
        for i in 1..n {
            rows[i][j].set(rows[i][j].get() * 0.5 + rows[i - 1][j].get() * 0.25);
        }
    }
}

#[inline(never)]
pub fn product_of_rows(n: usize, a: &[Vec<f64>], b: &[Vec<f64>], c: &mut [Vec<f64>]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i][j] += a[i][k] * b[k][j];
            }
        }
    }
}

/// The references are distinct within one call, but not from one call to the next.
fn blend(into: &mut f64, from: &f64) {
    *into = *into * 0.5 + *from * 0.25;
}

#[inline(never)]
pub fn blend_diagonally(n: usize, x: &mut [f64]) {
    for j in 0..n - 1 {
        for i in 1..n {
            let (above, below) = x.split_at_mut(i * n);
            blend(&mut below[j], &above[(i - 1) * n + j + 1]);
        }
    }
}

#[inline(never)]
pub fn divide_columns(n: usize, x: &mut [i32], by: &[i32]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] /= by[i * n + j];
        }
    }
}

#[inline(never)]
pub fn checked_column_sums(n: usize, x: &[i32], sums: &mut [i32]) {
    for j in 0..n {
        for i in 0..n {
            sums[j] = sums[j].checked_add(x[i * n + j]).expect("the sum fits");
        }
    }
}

#[inline(never)]
pub fn fill_with_wrapping_index(n: u16, x: &mut [u32]) {
    for j in 0..n {
        for i in 0..n {
            x[usize::from(i.wrapping_mul(n).wrapping_add(j))] = u32::from(i) * 1000 + u32::from(j);
        }
    }
}

#[inline(never)]
pub fn total_by_columns(n: usize, x: &[f64]) -> f64 {
    let mut total = 0.0;
    for j in 0..n {
        for i in 0..n {
            total += x[i * n + j];
        }
    }
    total
}

#[inline(never)]
pub fn double_until(n: usize, limit: f64, x: &mut [f64]) {
    'columns: for j in 0..n {
        for i in 0..n {
            if x[i * n + j] > limit {
                break 'columns;
            }
            x[i * n + j] *= 2.0;
        }
    }
}

/// `factor` may be read only when the inner loop runs.
#[inline(never)]
pub unsafe fn scale_columns(rows: usize, cols: usize, factor: *const f64, x: &mut [f64]) {
    for j in 0..cols {
        for i in 0..rows {
            // SAFETY: the caller's promise.
            x[i * cols + j] *= unsafe { *factor };
        }
    }
}

/// The loop bound looks invariant, but lives in the array being written.
#[inline(never)]
pub fn bound_in_memory(n: usize, x: &mut [usize]) {
    for j in 0..n {
        for i in 0..x[5].min(n) {
            x[i * n + j] = (i + j + 3) % n;
        }
    }
}

#[inline(never)]
pub fn bytes_over_words(n: usize, x: &mut [u32]) {
    let words = x.as_mut_ptr();
    assert!(n * n <= x.len());
    for j in 1..n {
        for i in 0..n - 1 {
            // SAFETY: both offsets lie within the first `n * n` words.
            unsafe {
                let byte = *words.cast::<u8>().add(4 * ((i + 1) * n + j - 1) + 1);
                *words.add(i * n + j) ^= u32::from(byte) << 8;
            }
        }
    }
}

#[inline(never)]
pub fn gather_columns(n: usize, table: &[f64], index: &[usize], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] += table[index[i * n + j]];
        }
    }
}

struct Tally<'a> {
    sum: f64,
    report: &'a mut f64,
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        *self.report = self.sum;
    }
}

/// The accumulator is read while a panic unwinds.
#[inline(never)]
pub fn tally_columns(n: usize, x: &[f64], sums: &mut [f64]) {
    for j in 0..n {
        let mut tally = Tally { sum: 0.0, report: &mut sums[j] };
        for i in 0..n {
            tally.sum += x[i * n + j];
        }
    }
}

/// `x` needs to be writable only where it holds a negative number.
#[inline(never)]
pub unsafe fn clear_negatives(n: usize, x: *mut f64) {
    for j in 0..n {
        for i in 0..n {
            // SAFETY: the caller's promise.
            unsafe {
                if *x.add(i * n + j) < 0.0 {
                    *x.add(i * n + j) = 0.0;
                }
            }
        }
    }
}

#[inline(never)]
pub fn first_minimum_of_columns(n: usize, x: &[f64], at: &mut [usize]) {
    for j in 0..n {
        let mut best = x[j];
        for i in 1..n {
            if x[i * n + j] < best {
                (best, at[j]) = (x[i * n + j], i);
            }
        }
    }
}

#[inline(never)]
pub fn cholesky(n: usize, a: &mut [f64]) {
    for i in 0..n {
        for j in 0..=i {
            let sum = (0..j).fold(a[i * n + j], |sum, k| sum - a[i * n + k] * a[j * n + k]);
            if i == j && sum <= 0.0 {
                return;
            }
            a[i * n + j] = if i == j { sum.sqrt() } else { sum / a[j * n + j] };
        }
    }
}

#[inline(never)]
pub fn smooth_and_swap(steps: usize, now: &mut Vec<f64>, next: &mut Vec<f64>) {
    for _ in 0..steps {
        for i in 1..now.len() - 1 {
            next[i] = (now[i - 1] + now[i] + now[i + 1]) / 3.0;
        }
        std::mem::swap(now, next);
    }
}

#[inline(never)]
pub fn push_column_sums(n: usize, x: &[f64], sums: &mut Vec<f64>) {
    for j in 0..n {
        sums.push((0..n).map(|i| x[i * n + j]).sum());
    }
}
