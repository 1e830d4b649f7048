//! Partial differential equations, lattices and particles.

use harness::{Suite, dominant, measure, noise, noise_as, rows, single};
use std::hint::black_box;
use std::mem::swap;
use std::ops::{Index, IndexMut};

#[inline(never)]
fn wave_equation(steps: u32, courant: f64, past: &mut Vec<Vec<f64>>, now: &mut Vec<Vec<f64>>) {
    let (rows, cols) = (now.len(), now[0].len());
    for _ in 0..steps {
        for i in 1..rows - 1 {
            for j in 1..cols - 1 {
                let laplacian = now[i + 1][j] + now[i - 1][j] + now[i][j + 1] + now[i][j - 1] - 4.0 * now[i][j];
                past[i][j] = 2.0 * now[i][j] - past[i][j] + courant * laplacian;
            }
        }
        swap(past, now);
    }
}

/// Over-relaxation, until the largest change in a sweep falls below `tolerance`.
#[inline(never)]
fn poisson_sor(n: usize, tolerance: f64, limit: usize, charge: &[f64], phi: &mut [f64]) -> usize {
    let mut sweeps = 0;
    while sweeps < limit {
        let mut largest = 0.0f64;
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                let k = i * n + j;
                let change = 1.5 * (0.25 * (phi[k - n] + phi[k + n] + phi[k - 1] + phi[k + 1] + charge[k]) - phi[k]);
                phi[k] += change;
                largest = largest.max(change.abs());
            }
        }
        if largest < tolerance {
            return sweeps;
        }
        sweeps += 1;
    }
    sweeps
}

#[inline(never)]
fn red_black(sweeps: usize, n: usize, u: &mut [f32]) {
    for colour in 0..2 * sweeps {
        for i in 1..n - 1 {
            for j in (1 + (i + colour) % 2..n - 1).step_by(2) {
                u[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
            }
        }
    }
}

struct Field<Cells> {
    side: usize,
    cells: Cells,
}

impl<Cells: AsRef<[f32]>> Index<[usize; 3]> for Field<Cells> {
    type Output = f32;
    fn index(&self, [x, y, z]: [usize; 3]) -> &f32 {
        &self.cells.as_ref()[x + self.side * (y + self.side * z)]
    }
}

impl<Cells: AsRef<[f32]> + AsMut<[f32]>> IndexMut<[usize; 3]> for Field<Cells> {
    fn index_mut(&mut self, [x, y, z]: [usize; 3]) -> &mut f32 {
        &mut self.cells.as_mut()[x + self.side * (y + self.side * z)]
    }
}

#[inline(never)]
fn divergence(velocity: &[Field<Vec<f32>>; 3], out: &mut Field<&mut [f32]>) {
    let [u, v, w] = velocity;
    let n = out.side;
    for x in 1..n - 1 {
        for y in 1..n - 1 {
            for z in 1..n - 1 {
                let flux = u[[x + 1, y, z]] - u[[x - 1, y, z]] + v[[x, y + 1, z]] - v[[x, y - 1, z]];
                out[[x, y, z]] = 0.5 * (flux + w[[x, y, z + 1]] - w[[x, y, z - 1]]);
            }
        }
    }
}

/// One generation of Conway's game on a torus.
#[inline(never)]
fn life(width: usize, height: usize, cells: &[u8]) -> Vec<u8> {
    let mut next = cells.to_vec();
    for row in 0..height {
        for col in 0..width {
            let mut alive = 0;
            for r in [(row + height - 1) % height, row, (row + 1) % height] {
                for c in [(col + width - 1) % width, col, (col + 1) % width] {
                    alive += cells[r * width + c];
                }
            }
            next[row * width + col] = match (cells[row * width + col], alive) {
                (_, 3) | (1, 4) => 1,
                _ => 0,
            };
        }
    }
    next
}

#[inline(never)]
fn lennard_jones(cutoff: f64, position: &[[f64; 3]], force: &mut [[f64; 3]]) {
    for i in 0..position.len() {
        for j in 0..position.len() {
            if i == j {
                continue;
            }
            let d: [f64; 3] = std::array::from_fn(|axis| position[i][axis] - position[j][axis]);
            let r2: f64 = d.iter().map(|x| x * x).sum();
            if r2 < cutoff * cutoff {
                let inverse6 = 1.0 / (r2 * r2 * r2);
                for (f, d) in force[i].iter_mut().zip(d) {
                    *f += 48.0 * inverse6 * (inverse6 - 0.5) / r2 * d;
                }
            }
        }
    }
}

/// Solves `UX = B` in place for an upper triangular `U`.
#[inline(never)]
fn back_substitution(upper: &[Vec<f64>], b: &mut [Vec<f64>]) {
    let n = upper.len();
    for col in 0..b[0].len() {
        let mut i = n;
        while i > 0 {
            i -= 1;
            let known: f64 = (i + 1..n).map(|k| upper[i][k] * b[k][col]).sum();
            b[i][col] = (b[i][col] - known) / upper[i][i];
        }
    }
}

/// `y = Aᵀx`, as ported from C.
#[inline(never)]
fn transposed_product(rows: usize, cols: usize, a: &[f64], x: &[f64], y: &mut [f64]) {
    assert!(a.len() >= rows * cols && x.len() >= rows && y.len() >= cols);
    for j in 0..cols {
        let (mut entry, mut factor, mut sum) = (a.as_ptr().wrapping_add(j), x.as_ptr(), 0.0);
        for _ in 0..rows {
            // SAFETY: the lengths were checked above.
            sum += unsafe { *entry * *factor };
            (entry, factor) = (entry.wrapping_add(cols), factor.wrapping_add(1));
        }
        y[j] = sum;
    }
}

pub fn cases(suite: &mut Suite) {
    suite.case("wave_equation", |size| {
        let (steps, n) = (size.steps(30) as u32, size.of(1200));
        let surface = rows(&noise(n * n, 1), n);
        measure([surface.clone(), surface], |[past, now]| wave_equation(steps, black_box(0.2), past, now))
    });
    suite.case("poisson_sor", |size| {
        let (limit, n) = (size.steps(20), size.of(800));
        let charge = noise(n * n, 2);
        measure((noise(n * n, 3), 0), |(phi, sweeps)| *sweeps = poisson_sor(n, black_box(1e-6), limit, &charge, phi))
    });
    suite.case("red_black", |size| {
        let (sweeps, n) = (size.steps(20), size.of(1500));
        measure(single(n * n, 4), |u| red_black(sweeps, n, u))
    });
    suite.case("divergence", |size| {
        let side = size.of(160);
        let velocity = [5, 6, 7].map(|seed| Field { side, cells: single(side.pow(3), seed) });
        measure(vec![0.0; side.pow(3)], |cells| divergence(&velocity, &mut Field { side, cells }))
    });
    suite.case("life", |size| {
        let (width, height) = (size.of(2000), size.of(1500));
        let cells = noise_as(width * height, 8, |x| u8::from(x < 0.3));
        measure(Vec::new(), |next| *next = life(width, height, &cells))
    });
    suite.case("lennard_jones", |size| {
        let n = size.of(3000);
        let position = noise_as(3 * n, 9, |x| 15.0 * x).as_chunks().0.to_vec();
        measure(vec![[0.0; 3]; n], |force| lennard_jones(black_box(6.0), &position, force))
    });
    suite.case("back_substitution", |size| {
        let (n, m) = (size.of(700), size.of(400));
        let upper = rows(&dominant(n, 10), n);
        measure(rows(&noise(n * m, 11), m), |b| back_substitution(&upper, b))
    });
    suite.case("transposed_product", |size| {
        let (rows, cols) = (size.of(2500), size.of(2000));
        let (a, x) = (noise(rows * cols, 12), noise(rows, 13));
        measure(vec![0.0; cols], |y| transposed_product(rows, cols, &a, &x, y))
    });
}
