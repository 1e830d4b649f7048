//! Loop nests over ndarray, nalgebra and image, whose strides and pixel layouts hide behind accessors.

mod nests;

use harness::{Size, Suite, dominant, measure, noise, noise_as, single};
use image::RgbImage;
use nalgebra::{DMatrix, DVector};
use ndarray::{Array2, Array3};
use nests::*;
use std::hint::black_box;

fn main() -> std::process::ExitCode {
    harness::run(cases)
}

fn table(rows: usize, cols: usize) -> Array2<f64> {
    Array2::from_shape_vec((rows, cols), noise(rows * cols, 1)).unwrap()
}

fn photo(size: Size) -> RgbImage {
    let (width, height) = (size.of(1920), size.of(1080));
    RgbImage::from_vec(width as u32, height as u32, noise_as(3 * width * height, 2, |x| (x * 256.0) as u8)).unwrap()
}

fn cases(suite: &mut Suite) {
    suite.case("ndarray_distances", |size| {
        let points = table(size.of(1000), size.of(64));
        measure(Vec::new(), |out| *out = pairwise_distances(points.view()).into_raw_vec_and_offset().0)
    });
    suite.case("ndarray_temporal_mean", |size| {
        let shape = (size.of(64), size.of(360), size.of(480));
        let frames = Array3::from_shape_vec(shape, single(shape.0 * shape.1 * shape.2, 3)).unwrap();
        measure(Vec::new(), |out| *out = temporal_mean(&frames).into_raw_vec_and_offset().0)
    });
    suite.case("ndarray_column_norms", |size| {
        let table = table(size.of(3000), size.of(2000));
        measure(Vec::new(), |out| *out = column_norms(&table).into_raw_vec_and_offset().0)
    });
    suite.case("nalgebra_product", |size| {
        let n = size.of(500);
        let [a, b] = [4, 5].map(|seed| DMatrix::from_vec(n, n, noise(n * n, seed)));
        measure(Vec::new(), |out| *out = column_major_product(&a, &b).data.into())
    });
    suite.case("nalgebra_jacobi_step", |size| {
        let n = size.of(2000);
        let (a, [b, x]) = (DMatrix::from_vec(n, n, dominant(n, 6)), [7, 8].map(|seed| DVector::from(noise(n, seed))));
        measure(Vec::new(), |out| *out = jacobi_step(&a, &b, &x).data.into())
    });
    suite.case("image_grayscale", |size| {
        let photo = photo(size);
        measure(Vec::new(), |out| *out = grayscale(&photo).into_raw())
    });
    suite.case("image_sharpen", |size| {
        let (photo, kernel) = (photo(size), black_box([[-0.1, -0.5, -0.1], [-0.5, 3.4, -0.5], [-0.1, -0.5, -0.1]]));
        measure(Vec::new(), |out| *out = sharpen(&photo, &kernel).into_raw())
    });
}
