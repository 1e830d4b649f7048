//! Spellings that the manual lists, and that the examples lack.

mod cases;

use std::hint::black_box;

fn main() -> std::process::ExitCode {
    harness::run(|suite| {
        cases!(suite; sometimes_transposed, finite_only, rarely_divided, inclusive_and_reversed, while_loops, step_from_a_variable, windows_and_take, uneven_chunks, signed_and_clamped, halved_indices, periodic, packed_triangle, math_calls, table_lookup, invariant_flag, filtered, flat_mapped, blocked_by_hand, doubling, searching, swapping);
        cases!(suite; skipped_and_stepped, stepped_range, skipped_chunks, one_flat_index, narrow_flat_index, short_last_row, clamped_integer_sums, several_sums_in_one_array, sums_into_clamped_rows, first_of_an_empty_table, one_row_of_a_table, growing, growing_until_a_panic);
    })
}

#[inline(never)]
fn inclusive_and_reversed(n: usize, _: &[f64], x: &mut [f64]) {
    for j in 0..=n - 1 {
        for i in (0..n - 1).rev() {
            x[i * n + j] += x[(i + 1) * n + j];
        }
    }
}

fn one_row_of_a_table(n: usize, a: &[f64], x: &mut [f64]) {
    add_the_first_row(n, &a.chunks(n).collect::<Vec<_>>(), x);
}

#[inline(never)]
fn add_the_first_row(n: usize, rows: &[&[f64]], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] += rows[(i + j).min(2 * n) - i - j][j];
        }
    }
}

#[inline(never)]
fn while_loops(n: usize, a: &[f64], x: &mut [f64]) {
    let mut j = 0;
    while j < n {
        let mut at = j;
        let mut i = 0;
        while i < n {
            x[at] += a[at];
            at += n;
            i += 1;
        }
        j += 1;
    }
}

#[inline(never)]
fn step_from_a_variable(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for (cell, term) in x[j..].iter_mut().step_by(n).zip(a) {
            *cell += term;
        }
    }
}

#[inline(never)]
fn windows_and_take(n: usize, a: &[f64], x: &mut [f64]) {
    for (into, from) in x.chunks_exact_mut(n).zip(a.chunks_exact(n)).take(n - 1) {
        into.iter_mut().zip(from.windows(3)).for_each(|(cell, three)| *cell = three[0] + three[2]);
    }
}

#[inline(never)]
fn uneven_chunks(n: usize, a: &[f64], x: &mut [f64]) {
    for (into, from) in x.chunks_mut(n).zip(a.chunks(n)) {
        for (cell, term) in into.iter_mut().zip(from) {
            *cell += term;
        }
    }
}

#[inline(never)]
fn signed_and_clamped(n: usize, a: &[f64], x: &mut [f64]) {
    let side = n as i32;
    for j in 0..side {
        for i in 0..side {
            x[(i * side + j) as usize] = a[((i - 1).clamp(0, side - 1) * side + j) as usize];
        }
    }
}

#[inline(never)]
fn halved_indices(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] += a[i / 2 * n + j / 2] + a[i % 3];
        }
    }
}

#[inline(never)]
fn periodic(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] += a[(i + 1) % n * n + j];
        }
    }
}

#[inline(never)]
fn packed_triangle(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in j..n {
            x[i * (i + 1) / 2 + j] += a[i * n + j];
        }
    }
}

#[inline(never)]
fn math_calls(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] = a[i * n + j].sqrt().max(0.4) + a[i * n + j].exp();
        }
    }
}

#[inline(never)]
fn table_lookup(n: usize, a: &[u8], x: &mut [u8]) {
    let table: [u8; 256] = black_box(std::array::from_fn(|at| (at * 7) as u8));
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] = table[usize::from(a[i * n + j])];
        }
    }
}

#[inline(never)]
fn invariant_flag(n: usize, a: &[f64], x: &mut [f64]) {
    let negate = black_box(true);
    for j in 0..n {
        for i in 0..n {
            if negate { x[i * n + j] -= a[i * n + j] } else { x[i * n + j] *= 2.0 }
        }
    }
}

#[inline(never)]
fn filtered(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        x[j] = (0..n).map(|i| a[i * n + j]).filter(|value| *value > 0.5).sum();
    }
}

#[inline(never)]
fn flat_mapped(n: usize, a: &[f64], x: &mut [f64]) {
    for (i, j) in (0..n).flat_map(|j| (0..n).map(move |i| (i, j))) {
        x[i * n + j] += a[i * n + j];
    }
}

#[inline(never)]
fn blocked_by_hand(n: usize, a: &[f64], x: &mut [f64]) {
    for start in (0..n).step_by(16) {
        for j in 0..n {
            for i in start..n.min(start + 16) {
                x[i * n + j] += a[i * n + j];
            }
        }
    }
}

#[inline(never)]
fn doubling(n: usize, a: &[f64], x: &mut [f64]) {
    let mut gap = 1;
    while gap < n {
        for j in 0..n {
            x[gap * n + j] += a[j];
        }
        gap *= 2;
    }
}

#[inline(never)]
fn searching(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        x[j] = (0..n).position(|i| a[i * n + j] > 0.9).unwrap_or(n) as f64;
    }
}

#[inline(never)]
fn swapping(n: usize, _: &[f64], x: &mut [f64]) {
    for i in 0..n {
        for j in 0..i {
            x.swap(i * n + j, j * n + i);
        }
    }
}

#[inline(never)]
fn finite_only(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            let large = a[i * n + j] * 1e308 * 3.0;
            x[i * n + j] = if large.is_normal() { large } else { 1.0 };
        }
    }
}

#[inline(never)]
fn rarely_divided(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            if a[i * n + j] > 0.97 {
                x[j] += 1.0 / a[i * n + j];
            }
        }
    }
}

#[inline(never)]
fn sometimes_transposed(n: usize, a: &[f64], x: &mut [f64]) {
    for i in 0..n {
        for j in 0..n {
            let value = a[j * n + i];
            if x[i * n + j] > 0.5 {
                x[i * n + j] = value;
            }
        }
    }
}

#[inline(never)]
fn skipped_and_stepped(n: usize, a: &[f64], x: &mut [f64]) {
    for (j, column) in x.chunks_mut(n).enumerate() {
        column.iter_mut().zip(a.iter().skip(j).step_by(n)).for_each(|(x, a)| *x += a);
    }
}

#[inline(never)]
fn stepped_range(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        x[j] = (j..a.len()).step_by(n).map(|at| a[at]).sum();
    }
}

#[inline(never)]
fn skipped_chunks(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        a.chunks_exact(n).skip(1).for_each(|row| x[j] += row[j]);
    }
}

#[inline(never)]
fn one_flat_index(n: usize, a: &[f64], x: &mut [f64]) {
    for (at, x) in x.iter_mut().enumerate() {
        *x += a[at % n * n + at / n];
    }
}

#[inline(never)]
fn narrow_flat_index(n: usize, a: &[f64], x: &mut [f64]) {
    for at in 0..x.len() {
        let (row, column) = (at as u32 / n as u32, at as u32 % n as u32);
        x[at] += a[(column * n as u32 + row) as usize];
    }
}

#[inline(never)]
fn short_last_row(n: usize, a: &[f64], x: &mut [f64]) {
    for (at, x) in x[black_box(1)..].iter_mut().enumerate() {
        *x += a[at % n * n + at / n];
    }
}

#[inline(never)]
fn clamped_integer_sums(n: usize, a: &[u32], x: &mut [u32]) {
    for i in 0..n {
        for j in 0..n {
            x[i] = x[i].wrapping_add(a[i * n + (j + 2).min(n - 1)]);
        }
    }
}

#[inline(never)]
fn sums_into_clamped_rows(n: usize, a: &[u32], x: &mut [u32]) {
    for i in 0..n {
        for j in 0..n {
            let at = i.saturating_sub(1);
            x[at] = x[at].wrapping_add(a[i * n + j]);
        }
    }
}

#[inline(never)]
fn first_of_an_empty_table(n: usize, a: &[u8], x: &mut [f64]) {
    #[inline(never)]
    fn look_up(n: usize, a: &[u8], table: &[f64], x: &mut [f64]) {
        for i in 0..n {
            x[i] = (0..n).fold(0.0, |sum, j| sum + (table[a[j * n + i] as usize] + table[0]));
        }
    }
    look_up(n, a, black_box(&[]), x);
}

#[inline(never)]
fn several_sums_in_one_array(n: usize, a: &[u32], x: &mut [u32]) {
    for i in 0..n {
        for j in 0..n {
            x[3 * i] ^= a[i * n + j];
            x[3 * i + 1] ^= a[i * n + j] >> 1;
        }
    }
}

#[inline(never)]
fn growing(n: usize, a: &[f64], x: &mut [f64]) {
    let mut sums = Vec::new();
    for j in 0..n {
        sums.push((0..n).map(|i| a[i * n + j]).sum::<f64>());
    }
    x[..n].copy_from_slice(&sums);
    x[n] = sums.capacity() as f64;
}

#[inline(never)]
fn growing_until_a_panic(n: usize, a: &[f64], x: &mut [f64]) {
    let mut sums = Vec::new();
    for j in 0..n + 1 {
        x[j] = (0..n).map(|i| a[i * n + j]).sum::<f64>();
        sums.push(x[j]);
    }
    black_box(sums);
}
