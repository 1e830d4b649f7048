//! Chains of products.

/// `D = αABC + βD`
#[inline(never)]
pub fn two_mm(
    ni: usize,
    nj: usize,
    nk: usize,
    nl: usize,
    alpha: f64,
    beta: f64,
    a: &[f64],
    b: &[f64],
    c: &[f64],
    ab: &mut [f64],
    d: &mut [f64],
) {
    for i in 0..ni {
        for j in 0..nj {
            ab[i * nj + j] = 0.0;
            for k in 0..nk {
                ab[i * nj + j] += alpha * a[i * nk + k] * b[k * nj + j];
            }
        }
    }
    for i in 0..ni {
        for j in 0..nl {
            d[i * nl + j] *= beta;
            for k in 0..nj {
                d[i * nl + j] += ab[i * nj + k] * c[k * nl + j];
            }
        }
    }
}

/// `G = (AB)(CD)`
#[inline(never)]
pub fn three_mm(
    ni: usize,
    nj: usize,
    nk: usize,
    nl: usize,
    nm: usize,
    a: &[f64],
    b: &[f64],
    c: &[f64],
    d: &[f64],
    ab: &mut [f64],
    cd: &mut [f64],
    g: &mut [f64],
) {
    for i in 0..ni {
        for j in 0..nj {
            ab[i * nj + j] = 0.0;
            for k in 0..nk {
                ab[i * nj + j] += a[i * nk + k] * b[k * nj + j];
            }
        }
    }
    for i in 0..nj {
        for j in 0..nl {
            cd[i * nl + j] = 0.0;
            for k in 0..nm {
                cd[i * nl + j] += c[i * nm + k] * d[k * nl + j];
            }
        }
    }
    for i in 0..ni {
        for j in 0..nl {
            g[i * nl + j] = 0.0;
            for k in 0..nj {
                g[i * nl + j] += ab[i * nj + k] * cd[k * nl + j];
            }
        }
    }
}

/// `y = Aᵀ(Ax)`
#[inline(never)]
pub fn atax(m: usize, n: usize, a: &[f64], x: &[f64], ax: &mut [f64], y: &mut [f64]) {
    for j in 0..n {
        y[j] = 0.0;
    }
    for i in 0..m {
        ax[i] = 0.0;
        for j in 0..n {
            ax[i] += a[i * n + j] * x[j];
        }
        for j in 0..n {
            y[j] += a[i * n + j] * ax[i];
        }
    }
}

/// `s = Aᵀr` and `q = Ap`, the two products of a biconjugate gradient step.
#[inline(never)]
pub fn bicg(n: usize, m: usize, a: &[f64], p: &[f64], r: &[f64], s: &mut [f64], q: &mut [f64]) {
    for j in 0..m {
        s[j] = 0.0;
    }
    for i in 0..n {
        q[i] = 0.0;
        for j in 0..m {
            s[j] += r[i] * a[i * m + j];
            q[i] += a[i * m + j] * p[j];
        }
    }
}

/// Multiplies every fibre of the tensor `A` by `basis`, in place.
#[inline(never)]
pub fn doitgen(nr: usize, nq: usize, np: usize, basis: &[f64], a: &mut [f64], sum: &mut [f64]) {
    for r in 0..nr {
        for q in 0..nq {
            for p in 0..np {
                sum[p] = 0.0;
                for s in 0..np {
                    sum[p] += a[(r * nq + q) * np + s] * basis[s * np + p];
                }
            }
            for p in 0..np {
                a[(r * nq + q) * np + p] = sum[p];
            }
        }
    }
}

/// `x₁ += Ay₁` and `x₂ += Aᵀy₂`
#[inline(never)]
pub fn mvt(n: usize, a: &[f64], y1: &[f64], y2: &[f64], x1: &mut [f64], x2: &mut [f64]) {
    for i in 0..n {
        for j in 0..n {
            x1[i] += a[i * n + j] * y1[j];
        }
    }
    for i in 0..n {
        for j in 0..n {
            x2[i] += a[j * n + i] * y2[j];
        }
    }
}
