//! Hand-written loops over the containers of three popular crates.

use image::{GrayImage, Luma, RgbImage};
use nalgebra::{DMatrix, DVector};
use ndarray::{Array1, Array2, Array3, ArrayView2};

#[inline(never)]
pub fn pairwise_distances(points: ArrayView2<f64>) -> Array2<f64> {
    let (count, dim) = points.dim();
    let mut distances = Array2::zeros((count, count));
    for i in 0..count {
        for j in 0..count {
            distances[[i, j]] = (0..dim).map(|d| (points[[i, d]] - points[[j, d]]).powi(2)).sum::<f64>().sqrt();
        }
    }
    distances
}

#[inline(never)]
pub fn temporal_mean(frames: &Array3<f32>) -> Array2<f32> {
    let (count, height, width) = frames.dim();
    Array2::from_shape_fn((height, width), |(y, x)| (0..count).map(|t| frames[[t, y, x]]).sum::<f32>() / count as f32)
}

#[inline(never)]
pub fn column_norms(table: &Array2<f64>) -> Array1<f64> {
    table.columns().into_iter().map(|column| column.iter().map(|x| x * x).sum::<f64>().sqrt()).collect()
}

#[inline(never)]
pub fn column_major_product(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
    let mut c = DMatrix::zeros(a.nrows(), b.ncols());
    for i in 0..a.nrows() {
        for j in 0..b.ncols() {
            for k in 0..a.ncols() {
                c[(i, j)] += a[(i, k)] * b[(k, j)];
            }
        }
    }
    c
}

#[inline(never)]
pub fn jacobi_step(a: &DMatrix<f64>, b: &DVector<f64>, x: &DVector<f64>) -> DVector<f64> {
    let mut next = x.clone();
    for i in 0..a.nrows() {
        let mut others = 0.0;
        for j in 0..a.ncols() {
            if j != i {
                others += a[(i, j)] * x[j];
            }
        }
        next[i] = (b[i] - others) / a[(i, i)];
    }
    next
}

#[inline(never)]
pub fn grayscale(image: &RgbImage) -> GrayImage {
    let mut gray = GrayImage::new(image.width(), image.height());
    for x in 0..image.width() {
        for y in 0..image.height() {
            let [r, g, b] = image.get_pixel(x, y).0;
            gray.put_pixel(x, y, Luma([(0.299 * r as f32 + 0.587 * g as f32 + 0.114 * b as f32) as u8]));
        }
    }
    gray
}

#[inline(never)]
pub fn sharpen(image: &RgbImage, kernel: &[[f32; 3]; 3]) -> RgbImage {
    let mut out = image.clone();
    for y in 1..image.height() - 1 {
        for x in 1..image.width() - 1 {
            for channel in 0..3 {
                let mut sum = 0.0;
                for (dy, row) in kernel.iter().enumerate() {
                    for (dx, weight) in row.iter().enumerate() {
                        sum += weight * image[(x + dx as u32 - 1, y + dy as u32 - 1)][channel] as f32;
                    }
                }
                out.get_pixel_mut(x, y)[channel] = sum.clamp(0.0, 255.0) as u8;
            }
        }
    }
    out
}
