//! Home-made linear algebra.

use harness::{Suite, dominant, measure, noise, noise_as, rows};
use std::hint::black_box;

struct Matrix {
    rows: usize,
    cols: usize,
    data: Vec<f64>,
}

impl Matrix {
    fn row(&self, i: usize) -> impl Iterator<Item = &f64> {
        self.data.iter().skip(i * self.cols).take(self.cols)
    }

    fn column(&self, j: usize) -> impl Iterator<Item = &f64> {
        self.data.iter().skip(j).step_by(self.cols)
    }

    fn get(&self, i: usize, j: usize) -> Option<f64> {
        if i < self.rows && j < self.cols { self.data.get(i * self.cols + j).copied() } else { None }
    }
}

#[inline(never)]
fn rows_times_columns(a: &Matrix, b: &Matrix) -> Vec<f64> {
    let mut data = Vec::with_capacity(a.rows * b.cols);
    for i in 0..a.rows {
        for j in 0..b.cols {
            data.push(a.row(i).zip(b.column(j)).map(|(x, y)| x * y).sum());
        }
    }
    data
}

#[inline(never)]
fn column_sums(a: &Matrix) -> Vec<f64> {
    (0..a.cols).map(|j| (j..a.data.len()).step_by(a.cols).map(|at| a.data[at]).sum()).collect()
}

#[inline(never)]
fn checked_product(a: &Matrix, b: &Matrix, c: &mut [f64]) {
    for i in 0..a.rows {
        for j in 0..b.cols {
            c[i * b.cols + j] = (0..a.cols).fold(0.0, |sum, k| sum + a.get(i, k).unwrap() * b.get(k, j).unwrap());
        }
    }
}

#[inline(never)]
fn collected_product(a: &[Vec<f64>], b: &[Vec<f64>]) -> Vec<Vec<f64>> {
    a.iter()
        .map(|row| (0..b[0].len()).map(|j| row.iter().zip(b).map(|(x, other)| x * other[j]).sum()).collect())
        .collect()
}

#[inline(never)]
fn pushed_product(a: &[Vec<f64>], b: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut result = Vec::new();
    for i in 0..a.len() {
        let mut row = Vec::new();
        for j in 0..b[0].len() {
            let mut sum = 0.0;
            for k in 0..b.len() {
                sum += a[i][k] * b[k][j];
            }
            row.push(sum);
        }
        result.push(row);
    }
    result
}

#[inline(never)]
fn flat_index_product(n: usize, a: &[f64], b: &[f64], c: &mut [f64]) {
    for (at, cell) in c.iter_mut().enumerate() {
        let (i, j) = (at / n, at % n);
        *cell = (0..n).map(|k| a[i * n + k] * b[k * n + j]).sum();
    }
}

#[inline(never)]
fn flat_map_product(n: usize, a: &[f64], b: &[f64]) -> Vec<f64> {
    (0..n).flat_map(|i| (0..n).map(move |j| (0..n).map(|k| a[i * n + k] * b[k * n + j]).sum())).collect()
}

#[inline(never)]
fn skipping_zeros(n: usize, a: &[f64], b: &[f64], c: &mut [f64]) {
    for i in 0..n {
        for k in 0..n {
            let factor = a[i * n + k];
            if factor == 0.0 {
                continue;
            }
            for j in 0..n {
                c[i * n + j] += factor * b[k * n + j];
            }
        }
    }
}

#[inline(never)]
fn modular_product(a: &[Vec<u64>], b: &[Vec<u64>]) -> Vec<Vec<u64>> {
    const PRIME: u64 = 998_244_353;
    let n = a.len();
    let mut c = vec![vec![0; n]; n];
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i][j] = (c[i][j] + a[i][k] * b[k][j]) % PRIME;
            }
        }
    }
    c
}

#[derive(Clone, Copy, Default)]
struct Complex {
    re: f64,
    im: f64,
}

impl std::ops::Mul for Complex {
    type Output = Complex;
    fn mul(self, other: Complex) -> Complex {
        Complex { re: self.re * other.re - self.im * other.im, im: self.re * other.im + self.im * other.re }
    }
}

impl std::ops::AddAssign for Complex {
    fn add_assign(&mut self, other: Complex) {
        self.re += other.re;
        self.im += other.im;
    }
}

#[inline(never)]
fn complex_product(n: usize, a: &[Complex], b: &[Complex]) -> Vec<Complex> {
    let mut c = vec![Complex::default(); n * n];
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i * n + j] += a[i * n + k] * b[k * n + j];
            }
        }
    }
    c
}

#[inline(never)]
fn gauss_jordan(a: &mut [Vec<f64>]) {
    let (n, width) = (a.len(), a[0].len());
    for pivot in 0..n {
        for row in 0..n {
            if row != pivot {
                let factor = a[row][pivot] / a[pivot][pivot];
                for col in 0..width {
                    a[row][col] -= factor * a[pivot][col];
                }
            }
        }
    }
}

#[inline(never)]
fn householder_update(a: &mut Matrix, reflector: &[f64], first: usize) {
    for j in first..a.cols {
        let dot: f64 = (first..a.rows).map(|i| reflector[i] * a.data[i * a.cols + j]).sum();
        for i in first..a.rows {
            a.data[i * a.cols + j] -= 2.0 * dot * reflector[i];
        }
    }
}

#[inline(never)]
fn kronecker(a: &Matrix, b: &Matrix, out: &mut [f64]) {
    let width = a.cols * b.cols;
    for i in 0..a.rows {
        for j in 0..a.cols {
            for k in 0..b.rows {
                for l in 0..b.cols {
                    out[(i * b.rows + k) * width + j * b.cols + l] = a.data[i * a.cols + j] * b.data[k * b.cols + l];
                }
            }
        }
    }
}

#[inline(never)]
fn polynomial_product(a: &[f64], b: &[f64]) -> Vec<f64> {
    (0..a.len() + b.len() - 1)
        .map(|k| (k.saturating_sub(b.len() - 1)..=k.min(a.len() - 1)).map(|i| a[i] * b[k - i]).sum())
        .collect()
}

pub fn cases(suite: &mut Suite) {
    let square = |n: usize, seed| Matrix { rows: n, cols: n, data: noise(n * n, seed) };
    suite.case("rows_times_columns", |size| {
        let [a, b] = [1, 2].map(|seed| square(size.of(400), seed));
        measure(Vec::new(), |c| *c = rows_times_columns(&a, &b))
    });
    suite.case("column_sums", |size| {
        let a = square(size.of(2000), 3);
        measure(Vec::new(), |sums| *sums = column_sums(&a))
    });
    suite.case("checked_product", |size| {
        let [a, b] = [4, 5].map(|seed| square(size.of(400), seed));
        measure(vec![0.0; a.data.len()], |c| checked_product(&a, &b, c))
    });
    for (name, product) in [
        ("collected_product", collected_product as fn(&[Vec<f64>], &[Vec<f64>]) -> _),
        ("pushed_product", pushed_product),
    ] {
        suite.case(name, |size| {
            let n = size.of(400);
            let [a, b] = [6, 7].map(|seed| rows(&noise(n * n, seed), n));
            measure(Vec::new(), |c| *c = product(&a, &b))
        });
    }
    suite.case("flat_index_product", |size| {
        let [a, b] = [8, 9].map(|seed| square(size.of(400), seed));
        measure(vec![0.0; a.data.len()], |c| flat_index_product(a.rows, &a.data, &b.data, c))
    });
    suite.case("flat_map_product", |size| {
        let [a, b] = [10, 11].map(|seed| square(size.of(400), seed));
        measure(Vec::new(), |c| *c = flat_map_product(a.rows, &a.data, &b.data))
    });
    suite.case("skipping_zeros", |size| {
        let [a, b] = [12, 13].map(|seed| square(size.of(600), seed));
        measure(vec![0.0; a.data.len()], |c| skipping_zeros(a.rows, &a.data, &b.data, c))
    });
    suite.case("modular_product", |size| {
        let n = size.of(250);
        let [a, b] = [14, 15].map(|seed| rows(&noise_as(n * n, seed, |x| (x * 9e8) as u64), n));
        measure(Vec::new(), |c| *c = modular_product(&a, &b))
    });
    suite.case("complex_product", |size| {
        let n = size.of(300);
        let [a, b] = [16, 17].map(|seed| noise_as(n * n, seed, |x| Complex { re: x, im: 1.0 - x }));
        measure(Vec::new(), |c| *c = complex_product(n, &a, &b).iter().map(|z| [z.re, z.im]).collect())
    });
    suite.case("gauss_jordan", |size| {
        let n = size.of(400);
        measure(rows(&dominant(n, 18), n), |a| gauss_jordan(a))
    });
    suite.case("householder_update", |size| {
        let n = size.of(1500);
        let reflector = noise(n, 19);
        measure(noise(n * n, 20), |data| {
            let mut a = Matrix { rows: n, cols: n, data: std::mem::take(data) };
            householder_update(&mut a, &reflector, black_box(1));
            *data = a.data;
        })
    });
    suite.case("kronecker", |size| {
        let (a, b) = (square(size.of(200), 21), square(size.of(6), 22));
        measure(vec![0.0; a.data.len() * b.data.len()], |out| kronecker(&a, &b, out))
    });
    suite.case("polynomial_product", |size| {
        let [a, b] = [23, 24].map(|seed| noise(size.of(6000), seed));
        measure(Vec::new(), |c| *c = polynomial_product(&a, &b))
    });
}
