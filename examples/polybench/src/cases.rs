//! Inputs for each kernel. The full sizes are those of PolyBench's LARGE data set.

use crate::kernels::*;
use harness::{Suite, dominant, measure, noise, noise_as, single};
use std::hint::black_box;

pub fn all(suite: &mut Suite) {
    blas(suite);
    products(suite);
    solvers(suite);
    mining(suite);
    medley(suite);
    stencils(suite);
}

/// Arrays of the given lengths, each with values of its own.
fn arrays<const N: usize>(seed: u64, lengths: [usize; N]) -> [Vec<f64>; N] {
    std::array::from_fn(|at| noise(lengths[at], 16 * seed + at as u64))
}

fn inputs<const N: usize>(lengths: [usize; N]) -> [Vec<f64>; N] {
    arrays(1, lengths)
}

fn outputs<const N: usize>(lengths: [usize; N]) -> [Vec<f64>; N] {
    arrays(2, lengths)
}

fn blas(suite: &mut Suite) {
    let (alpha, beta) = black_box((1.5, 1.2));
    suite.case("gemm", |size| {
        let (ni, nj, nk) = (size.of(1000), size.of(1100), size.of(1200));
        let [a, b] = inputs([ni * nk, nk * nj]);
        measure(outputs([ni * nj]), |[c]| gemm(ni, nj, nk, alpha, beta, &a, &b, c))
    });
    suite.case("gemver", |size| {
        let n = size.of(2000);
        let [u1, v1, u2, v2, y, z] = inputs([n; 6]);
        measure(outputs([n * n, n, n]), |[a, x, w]| gemver(n, alpha, beta, &u1, &v1, &u2, &v2, &y, &z, a, x, w))
    });
    suite.case("gesummv", |size| {
        let n = size.of(1300);
        let [a, b, x] = inputs([n * n, n * n, n]);
        measure(outputs([n, n]), |[ax, y]| gesummv(n, alpha, beta, &a, &b, &x, ax, y))
    });
    suite.case("symm", |size| {
        let (m, n) = (size.of(1000), size.of(1200));
        let [a, b] = inputs([m * m, m * n]);
        measure(outputs([m * n]), |[c]| symm(m, n, alpha, beta, &a, &b, c))
    });
    suite.case("syr2k", |size| {
        let (n, m) = (size.of(1200), size.of(1000));
        let [a, b] = inputs([n * m; 2]);
        measure(outputs([n * n]), |[c]| syr2k(n, m, alpha, beta, &a, &b, c))
    });
    suite.case("syrk", |size| {
        let (n, m) = (size.of(1200), size.of(1000));
        let [a] = inputs([n * m]);
        measure(outputs([n * n]), |[c]| syrk(n, m, alpha, beta, &a, c))
    });
    suite.case("trmm", |size| {
        let (m, n) = (size.of(1000), size.of(1200));
        let [a] = inputs([m * m]);
        measure(outputs([m * n]), |[b]| trmm(m, n, alpha, &a, b))
    });
}

fn products(suite: &mut Suite) {
    suite.case("2mm", |size| {
        let (ni, nj, nk, nl) = (size.of(800), size.of(900), size.of(1100), size.of(1200));
        let (alpha, beta) = black_box((1.5, 1.2));
        let [a, b, c] = inputs([ni * nk, nk * nj, nj * nl]);
        measure(outputs([ni * nj, ni * nl]), |[ab, d]| two_mm(ni, nj, nk, nl, alpha, beta, &a, &b, &c, ab, d))
    });
    suite.case("3mm", |size| {
        let (ni, nj, nk, nl, nm) = (size.of(800), size.of(900), size.of(1000), size.of(1100), size.of(1200));
        let [a, b, c, d] = inputs([ni * nk, nk * nj, nj * nm, nm * nl]);
        let results = outputs([ni * nj, nj * nl, ni * nl]);
        measure(results, |[ab, cd, g]| three_mm(ni, nj, nk, nl, nm, &a, &b, &c, &d, ab, cd, g))
    });
    suite.case("atax", |size| {
        let (m, n) = (size.of(1900), size.of(2100));
        let [a, x] = inputs([m * n, n]);
        measure(outputs([m, n]), |[ax, y]| atax(m, n, &a, &x, ax, y))
    });
    suite.case("bicg", |size| {
        let (n, m) = (size.of(2100), size.of(1900));
        let [a, p, r] = inputs([n * m, m, n]);
        measure(outputs([m, n]), |[s, q]| bicg(n, m, &a, &p, &r, s, q))
    });
    suite.case("doitgen", |size| {
        let (nr, nq, np) = (size.of(150), size.of(140), size.of(160));
        let [basis] = inputs([np * np]);
        measure(outputs([nr * nq * np, np]), |[a, sum]| doitgen(nr, nq, np, &basis, a, sum))
    });
    suite.case("mvt", |size| {
        let n = size.of(2000);
        let [a, y1, y2] = inputs([n * n, n, n]);
        measure(outputs([n, n]), |[x1, x2]| mvt(n, &a, &y1, &y2, x1, x2))
    });
}

fn solvers(suite: &mut Suite) {
    suite.case("cholesky", |size| {
        let n = size.of(2000);
        measure(dominant(n, 1), |a| cholesky(n, a))
    });
    suite.case("durbin", |size| {
        let n = size.of(2000);
        // A convex, falling sequence is a valid autocorrelation.
        let r: Vec<f64> = (0..n).map(|lag| 1.0 / (lag + 2) as f64).collect();
        measure(outputs([n, n]), |[y, next]| durbin(n, &r, y, next))
    });
    suite.case("gramschmidt", |size| {
        let (m, n) = (size.of(1000), size.of(1200));
        measure(outputs([m * n, m * n, n * n]), |[a, q, r]| gramschmidt(m, n, a, q, r))
    });
    suite.case("lu", |size| {
        let n = size.of(2000);
        measure(dominant(n, 1), |a| lu(n, a))
    });
    suite.case("ludcmp", |size| {
        let n = size.of(2000);
        let [b] = inputs([n]);
        measure((dominant(n, 1), outputs([n, n])), |(a, [x, y])| ludcmp(n, &b, a, x, y))
    });
    suite.case("trisolv", |size| {
        let n = size.of(2000);
        let (l, [b]) = (dominant(n, 1), inputs([n]));
        measure(outputs([n]), |[x]| trisolv(n, &l, &b, x))
    });
}

fn mining(suite: &mut Suite) {
    suite.case("correlation", |size| {
        let (n, m) = (size.of(1400), size.of(1200));
        measure(outputs([n * m, m, m, m * m]), |[data, mean, spread, corr]| correlation(n, m, data, mean, spread, corr))
    });
    suite.case("covariance", |size| {
        let (n, m) = (size.of(1400), size.of(1200));
        measure(outputs([n * m, m, m * m]), |[data, mean, cov]| covariance(n, m, data, mean, cov))
    });
}

fn medley(suite: &mut Suite) {
    suite.case("deriche", |size| {
        let (w, h, alpha) = (size.of(4096), size.of(2160), black_box(0.25));
        let image = single(w * h, 1);
        let planes = [2, 3, 4].map(|seed| single(w * h, seed));
        measure(planes, |[causal, anticausal, out]| deriche(w, h, alpha, &image, causal, anticausal, out))
    });
    suite.case("floyd-warshall", |size| {
        let n = size.of(2800);
        measure(noise_as(n * n, 1, |x| (x * 1e6) as i32 + 1), |path| floyd_warshall(n, path))
    });
    suite.case("nussinov", |size| {
        let n = size.of(2500);
        let bases = noise_as(n, 1, |x| (x * 4.0) as u8);
        measure(vec![0; n * n], |table| nussinov(n, &bases, table))
    });
}

fn stencils(suite: &mut Suite) {
    suite.case("adi", |size| {
        let (steps, n) = (size.steps(500), size.of(1000));
        measure(outputs([n * n; 4]), |[u, v, p, q]| adi(steps, n, u, v, p, q))
    });
    suite.case("fdtd-2d", |size| {
        let (steps, nx, ny) = (size.steps(500), size.of(1000), size.of(1200));
        let [source] = inputs([steps]);
        measure(outputs([nx * ny; 3]), |[ex, ey, hz]| fdtd_2d(steps, nx, ny, &source, ex, ey, hz))
    });
    suite.case("heat-3d", |size| {
        let (steps, n) = (size.steps(500), size.of(120));
        measure(outputs([n * n * n; 2]), |[a, b]| heat_3d(steps, n, a, b))
    });
    suite.case("jacobi-1d", |size| {
        let (steps, n) = (size.steps(500), size.of(2000));
        measure(outputs([n; 2]), |[a, b]| jacobi_1d(steps, n, a, b))
    });
    suite.case("jacobi-2d", |size| {
        let (steps, n) = (size.steps(500), size.of(1300));
        measure(outputs([n * n; 2]), |[a, b]| jacobi_2d(steps, n, a, b))
    });
    suite.case("seidel-2d", |size| {
        let (steps, n) = (size.steps(500), size.of(2000));
        measure(outputs([n * n]), |[a]| seidel_2d(steps, n, a))
    });
}
