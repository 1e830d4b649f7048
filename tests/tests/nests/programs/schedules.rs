//! Nests whose schedules the tests edit.

mod cases;

fn main() -> std::process::ExitCode {
    harness::run(|suite| {
        cases!(suite; transpose, diagonal, prefix_sums);
    })
}

#[inline(never)]
fn transpose(n: usize, a: &[f64], x: &mut [f64]) {
    for i in 0..n {
        for j in 0..n {
            x[i * n + j] += a[j * n + i];
        }
    }
}

/// Each element needs the one above and to the right of it.
#[inline(never)]
fn diagonal(n: usize, _: &[f64], x: &mut [f64]) {
    for i in 1..n {
        for j in 0..n - 1 {
            x[i * n + j] += x[(i - 1) * n + j + 1];
        }
    }
}

#[inline(never)]
fn prefix_sums(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        let mut sum = 0.0;
        for i in 0..n {
            sum += a[i * n + j];
            x[i * n + j] = sum;
        }
    }
}
