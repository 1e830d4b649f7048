//! Nests on which the optimizer's settings show.

mod cases;

fn main() -> std::process::ExitCode {
    harness::run(|suite| {
        cases!(suite; column_sums, reloaded, product, untouched);
        cases::case(suite, "nearly_column_sums", |n, a: &[f64], x: &mut [f64]| {
            let exact: Vec<_> = (0..n)
                .map(|j| a[j..].iter().step_by(n).fold(x[j], |sum, term| sum + std::hint::black_box(term * 0.3)))
                .collect();
            column_sums(n, a, x);
            x.iter_mut().zip(exact).for_each(|(sum, exact)| *sum = f64::from((*sum / exact - 1.0).abs() < 1e-13));
        });
        for (name, kernel) in [
            ("shared_row", shared_row as fn(usize, &[f64], &mut [f64], &mut [f64])),
            ("needless_buffer", needless_buffer),
        ] {
            cases::case(suite, name, |n, a, x: &mut [f64]| {
                let mut row = vec![0.0; n];
                kernel(n, a, x, &mut row);
                x.iter_mut().zip(row).for_each(|(cell, left_behind)| *cell += left_behind);
            });
        }
    })
}

/// Its sum can stay in a register.
#[inline(never)]
fn product(n: usize, a: &[f32], x: &mut [f32]) {
    for i in 0..n {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[i * n + k] * a[k * n + j];
            }
            x[i * n + j] = sum;
        }
    }
}

/// LLVM's loop passes move `x[j]` into a register.
#[inline(never)]
fn column_sums(n: usize, a: &[f64], x: &mut [f64]) {
    let (x, a) = (&mut x[..n], &a[..n * n]);
    for j in 0..n {
        for i in 0..n {
            // SAFETY: `a` has `n` rows.
            x[j] += unsafe { a.get_unchecked(i * n + j) } * 0.3;
        }
    }
}

/// LLVM's value numbering forwards the store to the load after it.
#[inline(never)]
fn reloaded(n: usize, a: &[f64], x: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            let cell = &mut x[i * n + j];
            if a[i * n + j] > 0.5 {
                *cell = 1.0;
            }
            *cell *= 0.5;
        }
    }
}

/// Every column goes through `row`, which ties the columns to their order.
#[inline(never)]
fn shared_row(n: usize, a: &[f64], x: &mut [f64], row: &mut [f64]) {
    for j in 0..n {
        for i in 0..n {
            row[i] = a[i * n + j] + x[i * n + j];
        }
        for i in 0..n {
            x[i * n + j] = row[n - 1 - i] * 0.5;
        }
    }
}

/// Its loops are in their best order already.
#[inline(never)]
fn needless_buffer(n: usize, a: &[f64], x: &mut [f64], row: &mut [f64]) {
    for i in 0..n {
        for j in 0..n {
            row[j] = a[i * n + j] * 0.5;
        }
        for j in 0..n {
            x[i * n + j] += row[n - 1 - j];
        }
    }
}

/// The optimizer prepares a copy of this, and then refuses it. It cannot panic, so its bytes hold no address.
#[inline(never)]
fn untouched(_: usize, a: &[u32], x: &mut [u32]) {
    for (cell, seed) in x.iter_mut().zip(a) {
        let mut rest = *seed;
        while rest > 1 {
            rest = rest / 3 + (rest & 1);
            *cell ^= rest;
        }
    }
}
