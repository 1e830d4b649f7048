//! Repeated sweeps over a grid.

/// Heat diffusion by alternating directions: each half step solves one tridiagonal system per column, or per row.
#[inline(never)]
pub fn adi(steps: usize, n: usize, u: &mut [f64], v: &mut [f64], p: &mut [f64], q: &mut [f64]) {
    let ratio = (n * n) as f64 / steps as f64;
    let (x_side, x_centre) = (-ratio, 1.0 + 2.0 * ratio);
    let (y_side, y_centre) = (-ratio / 2.0, 1.0 + ratio);
    for _ in 0..steps {
        for i in 1..n - 1 {
            v[i] = 1.0;
            p[i * n] = 0.0;
            q[i * n] = v[i];
            for j in 1..n - 1 {
                let pivot = x_side * p[i * n + j - 1] + x_centre;
                let explicit =
                    -y_side * u[j * n + i - 1] + (1.0 + 2.0 * y_side) * u[j * n + i] - y_side * u[j * n + i + 1];
                p[i * n + j] = -x_side / pivot;
                q[i * n + j] = (explicit - x_side * q[i * n + j - 1]) / pivot;
            }
            v[(n - 1) * n + i] = 1.0;
            for j in (1..n - 1).rev() {
                v[j * n + i] = p[i * n + j] * v[(j + 1) * n + i] + q[i * n + j];
            }
        }
        for i in 1..n - 1 {
            u[i * n] = 1.0;
            p[i * n] = 0.0;
            q[i * n] = u[i * n];
            for j in 1..n - 1 {
                let pivot = y_side * p[i * n + j - 1] + y_centre;
                let explicit =
                    -x_side * v[(i - 1) * n + j] + (1.0 + 2.0 * x_side) * v[i * n + j] - x_side * v[(i + 1) * n + j];
                p[i * n + j] = -y_side / pivot;
                q[i * n + j] = (explicit - y_side * q[i * n + j - 1]) / pivot;
            }
            u[i * n + n - 1] = 1.0;
            for j in (1..n - 1).rev() {
                u[i * n + j] = p[i * n + j] * u[i * n + j + 1] + q[i * n + j];
            }
        }
    }
}

/// Maxwell's equations in the plane on Yee's grid, driven by `source` along the first row.
#[inline(never)]
pub fn fdtd_2d(steps: usize, nx: usize, ny: usize, source: &[f64], ex: &mut [f64], ey: &mut [f64], hz: &mut [f64]) {
    for t in 0..steps {
        for j in 0..ny {
            ey[j] = source[t];
        }
        for i in 1..nx {
            for j in 0..ny {
                ey[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[(i - 1) * ny + j]);
            }
        }
        for i in 0..nx {
            for j in 1..ny {
                ex[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[i * ny + j - 1]);
            }
        }
        for i in 0..nx - 1 {
            for j in 0..ny - 1 {
                hz[i * ny + j] -= 0.7 * (ex[i * ny + j + 1] - ex[i * ny + j] + ey[(i + 1) * ny + j] - ey[i * ny + j]);
            }
        }
    }
}

/// The heat equation in a cube, two sweeps a step.
#[inline(never)]
pub fn heat_3d(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    let sweep = |from: &[f64], to: &mut [f64]| {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                for k in 1..n - 1 {
                    let centre = from[(i * n + j) * n + k];
                    let along_i = from[((i + 1) * n + j) * n + k] - 2.0 * centre + from[((i - 1) * n + j) * n + k];
                    let along_j = from[(i * n + j + 1) * n + k] - 2.0 * centre + from[(i * n + j - 1) * n + k];
                    let along_k = from[(i * n + j) * n + k + 1] - 2.0 * centre + from[(i * n + j) * n + k - 1];
                    to[(i * n + j) * n + k] = 0.125 * along_i + 0.125 * along_j + 0.125 * along_k + centre;
                }
            }
        }
    };
    for _ in 0..steps {
        sweep(a, b);
        sweep(b, a);
    }
}

/// Three-point averages, two sweeps a step.
#[inline(never)]
pub fn jacobi_1d(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    for _ in 0..steps {
        for i in 1..n - 1 {
            b[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1]);
        }
        for i in 1..n - 1 {
            a[i] = 0.33333 * (b[i - 1] + b[i] + b[i + 1]);
        }
    }
}

/// Five-point averages, two sweeps a step.
#[inline(never)]
pub fn jacobi_2d(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    for _ in 0..steps {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                b[i * n + j] = 0.2
                    * (a[i * n + j] + a[i * n + j - 1] + a[i * n + j + 1] + a[(i + 1) * n + j] + a[(i - 1) * n + j]);
            }
        }
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                a[i * n + j] = 0.2
                    * (b[i * n + j] + b[i * n + j - 1] + b[i * n + j + 1] + b[(i + 1) * n + j] + b[(i - 1) * n + j]);
            }
        }
    }
}

/// Nine-point averages in place.
#[inline(never)]
pub fn seidel_2d(steps: usize, n: usize, a: &mut [f64]) {
    for _ in 0..steps {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                a[i * n + j] = (a[(i - 1) * n + j - 1]
                    + a[(i - 1) * n + j]
                    + a[(i - 1) * n + j + 1]
                    + a[i * n + j - 1]
                    + a[i * n + j]
                    + a[i * n + j + 1]
                    + a[(i + 1) * n + j - 1]
                    + a[(i + 1) * n + j]
                    + a[(i + 1) * n + j + 1])
                    / 9.0;
            }
        }
    }
}
