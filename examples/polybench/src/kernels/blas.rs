//! Routines of the BLAS.

/// `C = αAB + βC`
#[inline(never)]
pub fn gemm(ni: usize, nj: usize, nk: usize, alpha: f64, beta: f64, a: &[f64], b: &[f64], c: &mut [f64]) {
    for i in 0..ni {
        for j in 0..nj {
            c[i * nj + j] *= beta;
        }
        for k in 0..nk {
            for j in 0..nj {
                c[i * nj + j] += alpha * a[i * nk + k] * b[k * nj + j];
            }
        }
    }
}

/// `A += u₁v₁ᵀ + u₂v₂ᵀ`, `x += βAᵀy + z`, `w += αAx`
#[inline(never)]
pub fn gemver(
    n: usize,
    alpha: f64,
    beta: f64,
    u1: &[f64],
    v1: &[f64],
    u2: &[f64],
    v2: &[f64],
    y: &[f64],
    z: &[f64],
    a: &mut [f64],
    x: &mut [f64],
    w: &mut [f64],
) {
    for i in 0..n {
        for j in 0..n {
            a[i * n + j] = a[i * n + j] + u1[i] * v1[j] + u2[i] * v2[j];
        }
    }
    for i in 0..n {
        for j in 0..n {
            x[i] += beta * a[j * n + i] * y[j];
        }
    }
    for i in 0..n {
        x[i] += z[i];
    }
    for i in 0..n {
        for j in 0..n {
            w[i] += alpha * a[i * n + j] * x[j];
        }
    }
}

/// `y = αAx + βBx`
#[inline(never)]
pub fn gesummv(n: usize, alpha: f64, beta: f64, a: &[f64], b: &[f64], x: &[f64], ax: &mut [f64], y: &mut [f64]) {
    for i in 0..n {
        ax[i] = 0.0;
        y[i] = 0.0;
        for j in 0..n {
            ax[i] += a[i * n + j] * x[j];
            y[i] += b[i * n + j] * x[j];
        }
        y[i] = alpha * ax[i] + beta * y[i];
    }
}

/// `C = αAB + βC`, where only the lower triangle of the symmetric `A` is read.
#[inline(never)]
pub fn symm(m: usize, n: usize, alpha: f64, beta: f64, a: &[f64], b: &[f64], c: &mut [f64]) {
    for i in 0..m {
        for j in 0..n {
            let mut below = 0.0;
            for k in 0..i {
                c[k * n + j] += alpha * b[i * n + j] * a[i * m + k];
                below += b[k * n + j] * a[i * m + k];
            }
            c[i * n + j] = beta * c[i * n + j] + alpha * b[i * n + j] * a[i * m + i] + alpha * below;
        }
    }
}

/// The lower triangle of `C = αABᵀ + αBAᵀ + βC`
#[inline(never)]
pub fn syr2k(n: usize, m: usize, alpha: f64, beta: f64, a: &[f64], b: &[f64], c: &mut [f64]) {
    for i in 0..n {
        for j in 0..=i {
            c[i * n + j] *= beta;
        }
        for k in 0..m {
            for j in 0..=i {
                c[i * n + j] += a[j * m + k] * alpha * b[i * m + k] + b[j * m + k] * alpha * a[i * m + k];
            }
        }
    }
}

/// The lower triangle of `C = αAAᵀ + βC`
#[inline(never)]
pub fn syrk(n: usize, m: usize, alpha: f64, beta: f64, a: &[f64], c: &mut [f64]) {
    for i in 0..n {
        for j in 0..=i {
            c[i * n + j] *= beta;
        }
        for k in 0..m {
            for j in 0..=i {
                c[i * n + j] += alpha * a[i * m + k] * a[j * m + k];
            }
        }
    }
}

/// `B = αAᵀB`, where `A` is lower triangular with a unit diagonal.
#[inline(never)]
pub fn trmm(m: usize, n: usize, alpha: f64, a: &[f64], b: &mut [f64]) {
    for i in 0..m {
        for j in 0..n {
            for k in i + 1..m {
                b[i * n + j] += a[k * m + i] * b[k * n + j];
            }
            b[i * n + j] *= alpha;
        }
    }
}
