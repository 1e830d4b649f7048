//! Layers of neural networks, and classical learning.

use harness::{Suite, measure, noise, noise_as, rows, signed, single};
use std::hint::black_box;
use std::ops::{Add, Mul};

struct Dense {
    weights: Vec<Vec<f32>>,
    bias: Vec<f32>,
    relu: bool,
}

impl Dense {
    #[inline(never)]
    fn forward(&self, input: &[f32]) -> Vec<f32> {
        let mut output = Vec::with_capacity(self.bias.len());
        for (neuron, bias) in self.weights.iter().zip(&self.bias) {
            let z = neuron.iter().zip(input).fold(*bias, |z, (w, x)| z + w * x);
            output.push(if self.relu { z.max(0.0) } else { z });
        }
        output
    }
}

/// Causal attention for one head.
#[inline(never)]
fn attention(dim: usize, queries: &[f32], keys: &[f32], values: &[f32], out: &mut [f32]) {
    let scale = 1.0 / (dim as f32).sqrt();
    for (t, (query, out)) in queries.chunks(dim).zip(out.chunks_mut(dim)).enumerate() {
        let mut scores = vec![0.0; t + 1];
        for (s, score) in scores.iter_mut().enumerate() {
            let key = &keys[s * dim..(s + 1) * dim];
            *score = query.iter().zip(key).map(|(q, k)| q * k).sum::<f32>() * scale;
        }
        let peak = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        scores.iter_mut().for_each(|score| *score = (*score - peak).exp());
        let total: f32 = scores.iter().sum();
        for d in 0..dim {
            out[d] = (0..=t).map(|s| scores[s] * values[s * dim + d]).sum::<f32>() / total;
        }
    }
}

#[inline(never)]
fn layer_norm(gain: &[f32], shift: &[f32], tokens: &mut [f32]) {
    let n = gain.len() as f32;
    for token in tokens.chunks_exact_mut(gain.len()) {
        let mean = token.iter().sum::<f32>() / n;
        let variance = token.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / n;
        let scale = (variance + 1e-5).sqrt().recip();
        for ((x, g), s) in token.iter_mut().zip(gain).zip(shift) {
            *x = (*x - mean) * scale * g + s;
        }
    }
}

#[inline(never)]
fn quantized_linear(m: usize, n: usize, k: usize, zero: i32, x: &[u8], w: &[i8], scales: &[f32], y: &mut [f32]) {
    for row in 0..m {
        for col in 0..n {
            let mut acc = 0i32;
            for i in 0..k {
                acc += (x[row * k + i] as i32 - zero) * w[i * n + col] as i32;
            }
            y[row * n + col] = acc as f32 * scales[col];
        }
    }
}

/// A 3x3 filter per channel with zero padding, on channels-last data.
#[inline(never)]
fn depthwise(side: i32, channels: i32, input: &[f32], filter: &[f32], out: &mut [f32]) {
    for c in 0..channels {
        for y in 0..side {
            for x in 0..side {
                let mut acc = 0.0;
                for tap in 0..9 {
                    let (iy, ix) = (y + tap / 3 - 1, x + tap % 3 - 1);
                    if (0..side).contains(&iy) && (0..side).contains(&ix) {
                        acc +=
                            input[((iy * side + ix) * channels + c) as usize] * filter[(tap * channels + c) as usize];
                    }
                }
                out[((y * side + x) * channels + c) as usize] = acc;
            }
        }
    }
}

#[inline(never)]
fn max_pool(channels: usize, side: usize, pool: usize, input: &[f32]) -> Vec<f32> {
    let mut out = Vec::with_capacity(channels * (side / pool) * (side / pool));
    for c in 0..channels {
        for y in 0..side / pool {
            for x in 0..side / pool {
                let mut largest = f32::MIN;
                for dy in 0..pool {
                    for dx in 0..pool {
                        largest = largest.max(input[c * side * side + (y * pool + dy) * side + x * pool + dx]);
                    }
                }
                out.push(largest);
            }
        }
    }
    out
}

#[inline(never)]
fn weight_gradient<T>(inputs: &[Vec<T>], errors: &[Vec<T>], gradient: &mut [Vec<T>])
where
    T: Copy + Default + Add<Output = T> + Mul<Output = T>,
{
    for (o, row) in gradient.iter_mut().enumerate() {
        for (i, cell) in row.iter_mut().enumerate() {
            *cell = inputs.iter().zip(errors).fold(T::default(), |sum, (input, error)| sum + input[i] * error[o]);
        }
    }
}

#[inline(never)]
fn gram_matrix(dim: usize, points: &[f64], kernel: impl Fn(f64) -> f64, gram: &mut [f64]) {
    let mut cells = gram.iter_mut();
    for a in points.chunks_exact(dim) {
        for b in points.chunks_exact(dim) {
            let squared: f64 = std::iter::zip(a, b).map(|(x, y)| (x - y) * (x - y)).sum();
            *cells.next().unwrap() = kernel(squared);
        }
    }
}

/// Distances from a query to vectors that are stored as one code per subspace.
#[inline(never)]
fn quantizer_scan(tables: &[[f32; 256]], codes: &[u8], distances: &mut [f32]) {
    for (distance, code) in distances.iter_mut().zip(codes.chunks_exact(tables.len())) {
        *distance = tables.iter().zip(code).map(|(table, &c)| table[c as usize]).sum();
    }
}

pub fn cases(suite: &mut Suite) {
    suite.case("dense_forward", |size| {
        let (inputs, outputs) = (size.of(784), size.of(1024));
        let weights = rows(&signed(inputs * outputs, 1), inputs);
        let (layer, input) = (Dense { weights, bias: signed(outputs, 2), relu: black_box(true) }, single(inputs, 3));
        measure(Vec::new(), |output| *output = layer.forward(&input))
    });
    suite.case("attention", |size| {
        let (tokens, dim) = (size.of(1024), size.of(64));
        let [queries, keys, values] = [4, 5, 6].map(|seed| signed(tokens * dim, seed));
        measure(vec![0.0; tokens * dim], |out| attention(dim, &queries, &keys, &values, out))
    });
    suite.case("layer_norm", |size| {
        let (tokens, dim) = (size.of(2048), size.of(768));
        let (gain, shift) = (single(dim, 7), signed(dim, 8));
        measure(signed(tokens * dim, 9), |tokens| layer_norm(&gain, &shift, tokens))
    });
    suite.case("quantized_linear", |size| {
        let (m, n, k) = (size.of(128), size.of(768), size.of(768));
        let (x, w) = (noise_as(m * k, 10, |x| (x * 256.0) as u8), noise_as(k * n, 11, |x| (x * 254.0 - 127.0) as i8));
        let scales = single(n, 12);
        measure(vec![0.0; m * n], |y| quantized_linear(m, n, k, black_box(128), &x, &w, &scales, y))
    });
    suite.case("depthwise", |size| {
        let (side, channels) = (size.of(112), size.of(96));
        let (input, filter) = (single(side * side * channels, 13), signed(9 * channels, 14));
        measure(vec![0.0; input.len()], |out| depthwise(side as i32, channels as i32, &input, &filter, out))
    });
    suite.case("max_pool", |size| {
        let (channels, side) = (size.of(64), size.of(224));
        let input = signed(channels * side * side, 15);
        measure(Vec::new(), |out| *out = max_pool(channels, side, black_box(2), &input))
    });
    suite.case("weight_gradient", |size| {
        let (batch, n, m) = (size.of(256), size.of(784), size.of(300));
        let (inputs, errors) = (rows(&single(batch * n, 16), n), rows(&signed(batch * m, 17), m));
        measure(vec![vec![0.0; n]; m], |gradient| weight_gradient(&inputs, &errors, gradient))
    });
    suite.case("gram_matrix", |size| {
        let (count, dim, width) = (size.of(1000), size.of(64), black_box(8.0));
        let points = noise(count * dim, 18);
        measure(vec![0.0; count * count], |gram| gram_matrix(dim, &points, |squared| (-squared / width).exp(), gram))
    });
    suite.case("quantizer_scan", |size| {
        let (count, subspaces) = (size.long(500_000), size.of(16));
        let (tables, codes) = (single(256 * subspaces, 19), noise_as(count * subspaces, 20, |x| (x * 256.0) as u8));
        measure(vec![0.0; count], |distances| quantizer_scan(tables.as_chunks().0, &codes, distances))
    });
}
