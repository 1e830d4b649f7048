//! Loop nests as Rust programmers write them: safe, bounds-checked, sizes known only at run time.

mod products;
mod programs;

use grid::Grid;
use harness::{Size, Suite, dominant, measure, noise, noise_as, rows, signed, single};
use ndarray::{ArrayView2, ArrayViewMut2};
use products::Matrix;
use programs::Body;
use std::hint::black_box;
use std::process::ExitCode;

fn main() -> ExitCode {
    harness::run(|suite| {
        matrix_products(suite);
        other_programs(suite);
    })
}

/// The sides `n`, `m` and `p`, then an `n` by `p` and a `p` by `m` matrix.
fn factors<T>(size: Size, convert: fn(f64) -> T) -> (usize, usize, usize, Vec<T>, Vec<T>) {
    let (n, m, p) = (size.of(603), size.of(650), size.of(701));
    (n, m, p, noise_as(n * p, 1, convert), noise_as(p * m, 2, convert))
}

fn matrix_products(suite: &mut Suite) {
    suite.case("product_flat", |size| {
        let (n, m, p, a, b) = factors(size, |x| x);
        measure(vec![0.0; n * m], |c| products::flat(n, m, p, &a, &b, c))
    });
    suite.case("product_accumulator", |size| {
        let (n, m, p, a, b) = factors(size, |x| x as f32);
        measure(vec![0.0; n * m], |c| products::accumulator(n, m, p, &a, &b, c))
    });
    suite.case("product_iterators", |size| {
        let (n, m, p, a, b) = factors(size, |x| x as f32);
        measure(vec![0.0; n * m], |c| products::iterators(m, p, &a, &b, c))
    });
    suite.case("product_nested", |size| {
        let (n, m, p, a, b) = factors(size, |x| x);
        let (a, b) = (rows(&a, p), rows(&b, m));
        measure(vec![vec![0.0; m]; n], |c| products::nested(&a, &b, c))
    });
    suite.case("product_pushed", |size| {
        let (n, m, p, a, b) = factors(size, |x| (x * 1000.0) as i32);
        measure(Vec::new(), |c| *c = products::pushed(n, m, p, &a, &b))
    });
    suite.case("product_ndarray", |size| {
        let (n, m, p, a, b) = factors(size, |x| x);
        let (a, b) = (ArrayView2::from_shape((n, p), &a).unwrap(), ArrayView2::from_shape((p, m), &b).unwrap());
        measure(vec![0.0; n * m], |c| products::with_ndarray(a, b, ArrayViewMut2::from_shape((n, m), c).unwrap()))
    });
    suite.case("product_other_crate", |size| {
        let (n, m, p, a, b) = factors(size, |x| x);
        let (a, b) = (Grid::new(p, a), Grid::new(m, b));
        measure(vec![0.0; n * m], |c| products::with_other_crate(n, m, p, &a, &b, c))
    });
    suite.case("product_struct", |size| {
        let (n, m, p, a, b) = factors(size, |x| x);
        let (a, b) = (Matrix { rows: n, cols: p, data: a }, Matrix { rows: p, cols: m, data: b });
        measure(Vec::new(), |c| *c = products::with_struct(&a, &b).data)
    });
}

fn other_programs(suite: &mut Suite) {
    suite.case("column_means", |size| {
        let (n, m) = (size.of(3001), size.of(2500));
        let x = noise(n * m, 3);
        measure(vec![0.0; m], |mean| programs::column_means(n, m, &x, mean))
    });
    suite.case("scale_rows", |size| {
        let (n, m) = (size.of(3001), size.of(2500));
        let factors = noise(n, 3);
        measure(noise(n * m, 3), |x| programs::scale_rows(m, &factors, x))
    });
    suite.case("transpose", |size| {
        let (w, h) = (size.of(4096), size.of(2160));
        let pixels = noise_as(w * h, 4, |x| (x * 4e9) as u32);
        measure(vec![0; w * h], |dst| programs::transpose(w as u32, h as u32, &pixels, dst))
    });
    suite.case("blur_clamped", |size| {
        let (w, h) = (size.of(1920), size.of(1080));
        let gray = noise_as(w * h, 5, |x| (x * 255.0) as u8);
        let weights = noise_as(25, 6, |x| x as f32 / 13.0).try_into().unwrap();
        measure(vec![0; w * h], |dst| programs::blur_clamped(w as i32, h as i32, &weights, &gray, dst))
    });
    suite.case("conv_layer", |size| {
        let (channels, n, k) = (size.of(48), size.of(58), black_box(3));
        let (input, filters) = (single(channels * n * n, 7), signed(channels * channels * k * k, 8));
        measure(vec![0.0; channels * n * n], |out| programs::conv_layer(channels, n, k, &input, &filters, out))
    });
    suite.case("fir", |size| {
        let (signal, taps) = (single(size.long(1_000_000), 9), single(size.of(101), 10));
        measure(vec![0.0; signal.len()], |out| programs::fir(&signal, &taps, out))
    });
    suite.case("heat_swapped", |size| {
        let (steps, n) = (size.steps(40), size.of(2000));
        let grid = noise(n * n, 11);
        measure([grid.clone(), grid], |[now, next]| programs::heat_swapped(steps, n, now, next))
    });
    suite.case("gauss_seidel", |size| {
        let (sweeps, n) = (size.steps(10), size.of(2000));
        measure(noise(n * n, 11), |u| programs::gauss_seidel(sweeps, n, u))
    });
    suite.case("shortest_paths", |size| {
        let n = size.of(600);
        measure(rows(&noise_as(n * n, 12, |x| (x * 1e6) as u32), n), |dist| programs::shortest_paths(dist))
    });
    suite.case("edit_distance", |size| {
        let (n, letter) = (size.of(4000), |x| (x * 4.0) as u8);
        let (a, b) = (noise_as(n, 13, letter), noise_as(n, 14, letter));
        let table: Vec<u32> = (0..(n + 1) * (n + 1)).map(|at| (at / (n + 1) + at % (n + 1)) as u32).collect();
        measure(table, |table| programs::edit_distance(&a, &b, table))
    });
    suite.case("cholesky", |size| {
        let n = size.of(1100);
        let a = dominant(n, 15);
        measure(vec![0.0; n * n], |l| programs::cholesky(n, &a, l).unwrap())
    });
    suite.case("pivoted_elimination", |size| {
        let n = size.of(1100);
        measure(noise(n * n, 16), |a| programs::pivoted_elimination(n, a))
    });
    suite.case("nearest_centroid", |size| {
        let (count, dim, clusters) = (size.long(20_000), size.of(48), size.of(128));
        let (points, centroids) = (single(count * dim, 17), single(clusters * dim, 18));
        measure(vec![0; count], |label| programs::nearest_centroid(dim, &points, &centroids, label))
    });
    suite.case("gravity", |size| {
        let n = size.of(5000);
        let body = |v: &[f64]| Body { position: [v[0], v[1], v[2]], mass: v[3] };
        let bodies: Vec<Body> = noise(4 * n, 19).chunks(4).map(body).collect();
        measure(vec![0.0; 3 * n], |pull| programs::gravity(&bodies, pull))
    });
    suite.case("shared_scratch", |size| {
        let (n, m) = (size.of(4000), size.of(200));
        let basis = noise(m * m, 20);
        measure([noise(n * m, 21), vec![0.0; m]], |[a, row]| programs::shared_scratch(n, m, a, &basis, row))
    });
}
