//! Kernels whose small calls are told from large ones in different ways.

mod cases;

fn main() -> std::process::ExitCode {
    harness::run(|suite| {
        cases!(suite; from_arguments, from_a_division, from_rows, from_no_rows, with_a_result, too_far);
    })
}

#[inline(never)]
fn from_arguments(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            x[j] += a[i * n + j];
        }
    }
}

#[inline(never)]
fn from_a_division(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        a.chunks_exact(n).for_each(|row| x[j] += row[j]);
    }
}

#[inline(never)]
fn sum_rows(rows: &[Vec<f64>], x: &mut [f64]) {
    for j in 0..rows[0].len() {
        for i in 0..rows.len() {
            x[j] += rows[i][j];
        }
    }
}

fn from_rows(n: usize, a: &[f64], x: &mut [f64]) {
    sum_rows(&harness::rows(a, n), x);
}

fn from_no_rows(_: usize, _: &[f64], x: &mut [f64]) {
    sum_rows(std::hint::black_box(&[]), x);
}

/// It may be inlined, allocates before its nest, and returns through memory.
fn column_sums(n: usize, a: &[f64]) -> (Vec<f64>, String) {
    let mut sums = vec![0.0; n];
    for j in 0..n {
        for i in 0..n {
            sums[j] += a[i * n + j];
        }
    }
    (sums, n.to_string())
}

fn with_a_result(n: usize, a: &[f64], x: &mut [f64]) {
    let (sums, text) = column_sums(n, a);
    x[..n].copy_from_slice(&sums);
    x[n] = text.len() as f64;
}

fn too_far(n: usize, a: &[f64], x: &mut [f64]) {
    from_arguments(n, &a[1..], x);
}
