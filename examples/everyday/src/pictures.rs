//! Images and grids.

use harness::{Suite, measure, noise, noise_as, rows, single};
use std::hint::black_box;

#[inline(never)]
fn mean_of_neighbours(image: &[Vec<u8>], radius: i32) -> Vec<Vec<u8>> {
    let (height, width) = (image.len() as i32, image[0].len() as i32);
    let mut out = image.to_vec();
    for y in 0..height {
        for x in 0..width {
            let (mut sum, mut count) = (0u32, 0u32);
            for dy in -radius..=radius {
                for dx in -radius..=radius {
                    let (ny, nx) = (y + dy, x + dx);
                    if ny >= 0 && ny < height && nx >= 0 && nx < width {
                        sum += image[ny as usize][nx as usize] as u32;
                        count += 1;
                    }
                }
            }
            out[y as usize][x as usize] = (sum / count) as u8;
        }
    }
    out
}

#[inline(never)]
fn convolve_rgb(width: usize, height: usize, side: usize, kernel: &[f32], src: &[[f32; 3]], dst: &mut [[f32; 3]]) {
    let half = side / 2;
    for y in half..height - half {
        for x in half..width - half {
            let mut sum = [0.0; 3];
            for (ky, weights) in kernel.chunks(side).enumerate() {
                for (kx, weight) in weights.iter().enumerate() {
                    let pixel = src[(y + ky - half) * width + x + kx - half];
                    (0..3).for_each(|channel| sum[channel] += weight * pixel[channel]);
                }
            }
            dst[y * width + x] = sum;
        }
    }
}

#[inline(never)]
fn shrink(width: usize, height: usize, factor: usize, src: &[f32]) -> Vec<f32> {
    let (new_width, new_height) = (width / factor, height / factor);
    let mut dst = vec![0.0; new_width * new_height];
    for x in 0..new_width {
        for y in 0..new_height {
            for dx in 0..factor {
                for dy in 0..factor {
                    dst[y * new_width + x] += src[(y * factor + dy) * width + x * factor + dx];
                }
            }
        }
    }
    dst
}

#[inline(never)]
fn best_disparity(width: usize, range: usize, left: &[u8], right: &[u8], best: &mut [u8]) {
    for y in 0..left.len() / width {
        for x in range..width.saturating_sub(8) {
            let mut lowest = u32::MAX;
            for shift in 0..range {
                let at = y * width + x;
                let cost: u32 = (0..8).map(|k| left[at + k].abs_diff(right[at + k - shift]) as u32).sum();
                if cost < lowest {
                    (lowest, best[at]) = (cost, shift as u8);
                }
            }
        }
    }
}

#[inline(never)]
fn planar_from_interleaved(channels: usize, src: &[f32], dst: &mut [f32]) {
    let pixels = src.len() / channels;
    for (channel, plane) in dst.chunks_mut(pixels).enumerate() {
        for (to, from) in plane.iter_mut().zip(src.iter().skip(channel).step_by(channels)) {
            *to = *from;
        }
    }
}

#[inline(never)]
fn transposed_rows(grid: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut out = vec![vec![0.0; grid.len()]; grid[0].len()];
    for (i, row) in grid.iter().enumerate() {
        for (j, value) in row.iter().enumerate() {
            out[j][i] = *value;
        }
    }
    out
}

#[inline(never)]
fn diffuse_with_clone(grid: &mut Vec<Vec<f64>>, steps: usize) {
    let n = grid.len();
    for _ in 0..steps {
        let old = grid.clone();
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                grid[i][j] = 0.2 * (old[i][j] + old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1]);
            }
        }
    }
}

#[inline(never)]
fn fluid_relaxation(n: i32, rate: f32, x: &mut [f32], source: &[f32]) {
    let at = |i: i32, j: i32| (i + (n + 2) * j) as usize;
    for _ in 0..8 {
        for i in 1..=n {
            for j in 1..=n {
                let around = x[at(i - 1, j)] + x[at(i + 1, j)] + x[at(i, j - 1)] + x[at(i, j + 1)];
                x[at(i, j)] = (source[at(i, j)] + rate * around) / (1.0 + 4.0 * rate);
            }
        }
    }
}

#[inline(never)]
fn seam_costs(width: usize, energy: &mut [u32]) {
    for y in 1..energy.len() / width {
        for x in 0..width {
            let above = &energy[(y - 1) * width..y * width];
            let least = above[x.saturating_sub(1)].min(above[x]).min(above[(x + 1).min(width - 1)]);
            energy[y * width + x] += least;
        }
    }
}

pub fn cases(suite: &mut Suite) {
    let bytes = |count, seed| noise_as(count, seed, |x| (256.0 * x) as u8);
    suite.case("mean_of_neighbours", |size| {
        let n = size.of(700);
        let image = rows(&bytes(n * n, 1), n);
        measure(Vec::new(), |out| *out = mean_of_neighbours(&image, black_box(3)))
    });
    suite.case("convolve_rgb", |size| {
        let (n, side) = (size.of(700), size.of(7) / 2 * 2 - 1);
        let (kernel, src) = (single(side * side, 2), single(3 * n * n, 3).as_chunks().0.to_vec());
        measure(vec![[0.0; 3]; n * n], |dst| convolve_rgb(n, n, side, &kernel, &src, dst))
    });
    suite.case("shrink", |size| {
        let n = size.of(2400);
        let src = single(n * n, 4);
        measure(Vec::new(), |dst| *dst = shrink(n, n, black_box(3), &src))
    });
    suite.case("best_disparity", |size| {
        let n = size.of(500);
        let [left, right] = [5, 6].map(|seed| bytes(n * n, seed));
        measure(vec![0; n * n], |best| best_disparity(n, (n / 4).min(48), &left, &right, best))
    });
    suite.case("planar_from_interleaved", |size| {
        let channels = size.of(64);
        let src = single(channels * size.long(50_000), 7);
        measure(vec![0.0; src.len()], |dst| planar_from_interleaved(channels, &src, dst))
    });
    suite.case("transposed_rows", |size| {
        let n = size.of(1500);
        let grid = rows(&noise(n * n, 8), n);
        measure(Vec::new(), |out| *out = transposed_rows(&grid))
    });
    suite.case("diffuse_with_clone", |size| {
        let (n, steps) = (size.of(400), size.steps(50));
        measure(rows(&noise(n * n, 9), n), |grid| diffuse_with_clone(grid, steps))
    });
    suite.case("fluid_relaxation", |size| {
        let n = size.of(600);
        let source = single((n + 2).pow(2), 10);
        measure(single(source.len(), 11), |x| fluid_relaxation(n as i32, black_box(0.3), x, &source))
    });
    suite.case("seam_costs", |size| {
        let n = size.of(1500);
        measure(noise_as(n * n, 12, |x| (1000.0 * x) as u32), |energy| seam_costs(n, energy))
    });
}
