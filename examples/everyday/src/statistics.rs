//! Data analysis and learning.

use harness::{Suite, measure, noise, noise_as, rows, single};
use std::hint::black_box;

#[inline(never)]
fn standardize(data: &mut [Vec<f64>]) {
    let count = data.len() as f64;
    for feature in 0..data[0].len() {
        let mean = data.iter().map(|sample| sample[feature]).sum::<f64>() / count;
        let deviation = (data.iter().map(|sample| (sample[feature] - mean).powi(2)).sum::<f64>() / count).sqrt();
        data.iter_mut().for_each(|sample| sample[feature] = (sample[feature] - mean) / deviation);
    }
}

#[inline(never)]
fn totals_below_header(table: &[f64], width: usize, totals: &mut [f64]) {
    for (column, total) in totals.iter_mut().enumerate() {
        for record in table.chunks_exact(width).skip(1) {
            *total += record[column];
        }
    }
}

#[inline(never)]
fn rolling_deviation(series: &[f64], window: usize) -> Vec<f64> {
    series
        .windows(window)
        .map(|values| {
            let mean = values.iter().sum::<f64>() / window as f64;
            (values.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / window as f64).sqrt()
        })
        .collect()
}

fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(x, y)| (x - y) * (x - y)).sum()
}

#[inline(never)]
fn closest_by_min(points: &[Vec<f32>], centres: &[Vec<f32>]) -> Vec<usize> {
    let closest = |point: &Vec<f32>| {
        let distances = centres.iter().map(|centre| squared_distance(point, centre));
        distances.enumerate().min_by(|a, b| a.1.partial_cmp(&b.1).unwrap()).unwrap().0
    };
    points.iter().map(closest).collect()
}

#[inline(never)]
fn cosine_table(vectors: &[f32], dim: usize, table: &mut [f32]) {
    let count = vectors.len() / dim;
    for (i, a) in vectors.chunks(dim).enumerate() {
        for (j, b) in vectors.chunks(dim).enumerate().skip(i + 1) {
            let (mut dot, mut norm_a, mut norm_b) = (0.0, 0.0f32, 0.0f32);
            for (x, y) in a.iter().zip(b) {
                dot += x * y;
                norm_a += x * x;
                norm_b += y * y;
            }
            table[i * count + j] = dot / (norm_a.sqrt() * norm_b.sqrt());
            table[j * count + i] = table[i * count + j];
        }
    }
}

#[inline(never)]
fn gradient_descent(inputs: &[Vec<f64>], targets: &[f64], weights: &mut [f64], epochs: usize) {
    for _ in 0..epochs {
        let mut gradient = vec![0.0; weights.len()];
        for (input, target) in inputs.iter().zip(targets) {
            let error = input.iter().zip(weights.iter()).map(|(x, w)| x * w).sum::<f64>() - target;
            for (g, x) in gradient.iter_mut().zip(input) {
                *g += error * x;
            }
        }
        weights.iter_mut().zip(&gradient).for_each(|(w, g)| *w -= 1e-7 * g);
    }
}

struct Neuron {
    bias: f32,
    weights: Vec<f32>,
}

#[inline(never)]
fn neuron_layer(neurons: &[Neuron], inputs: &[f32]) -> Vec<f32> {
    let fire = |neuron: &Neuron| {
        assert_eq!(neuron.weights.len(), inputs.len());
        (neuron.bias + inputs.iter().zip(&neuron.weights).map(|(x, w)| x * w).sum::<f32>()).max(0.0)
    };
    neurons.iter().map(fire).collect()
}

#[inline(never)]
fn kendall_score(x: &[f64], y: &[f64]) -> i64 {
    let mut score = 0;
    for i in 0..x.len() {
        for j in i + 1..x.len() {
            let product = (x[i] - x[j]) * (y[i] - y[j]);
            if product > 0.0 {
                score += 1;
            } else if product < 0.0 {
                score -= 1;
            }
        }
    }
    score
}

#[inline(never)]
fn interpolate(knots: &[(f64, f64)], places: &[f64]) -> Vec<f64> {
    let mut values = Vec::new();
    for &place in places {
        let (mut weighted, mut total) = (0.0, 0.0);
        for &(x, y) in knots {
            let weight = 1.0 / ((place - x).powi(2) + 1e-9);
            weighted += weight * y;
            total += weight;
        }
        values.push(weighted / total);
    }
    values
}

#[inline(never)]
fn evaluate_polynomial(coefficients: &[f64], places: &mut [f64]) {
    for x in places {
        *x = coefficients.iter().rev().fold(0.0, |value, c| value * *x + c);
    }
}

pub fn cases(suite: &mut Suite) {
    suite.case("standardize", |size| {
        let (count, features) = (size.of(5000), size.of(300));
        measure(rows(&noise(count * features, 1), features), |data| standardize(data))
    });
    suite.case("totals_below_header", |size| {
        let (count, width) = (size.of(4000), size.of(600));
        let table = noise(count * width, 2);
        measure(vec![0.0; width], |totals| totals_below_header(&table, width, totals))
    });
    suite.case("rolling_deviation", |size| {
        let (series, window) = (noise(size.long(200_000), 3), size.of(60));
        measure(Vec::new(), |out| *out = rolling_deviation(&series, window))
    });
    suite.case("closest_by_min", |size| {
        let dim = size.of(32);
        let [points, centres] =
            [(10_000, 4), (50, 5)].map(|(count, seed)| rows(&single(size.of(count) * dim, seed), dim));
        measure(Vec::new(), |labels| *labels = closest_by_min(&points, &centres))
    });
    suite.case("cosine_table", |size| {
        let (count, dim) = (size.of(800), size.of(128));
        let vectors = single(count * dim, 6);
        measure(vec![0.0; count * count], |table| cosine_table(&vectors, dim, table))
    });
    suite.case("gradient_descent", |size| {
        let (count, features, epochs) = (size.of(1000), size.of(200), size.steps(50));
        let (inputs, targets) = (rows(&noise(count * features, 7), features), noise(count, 8));
        measure(noise(features, 9), |weights| gradient_descent(&inputs, &targets, weights, epochs))
    });
    suite.case("neuron_layer", |size| {
        let inputs = single(size.of(784), 10);
        let neuron = |seed| Neuron { bias: black_box(0.1), weights: single(inputs.len(), seed as u64) };
        let neurons: Vec<_> = (0..size.of(512)).map(neuron).collect();
        measure(Vec::new(), |out| *out = neuron_layer(&neurons, &inputs))
    });
    suite.case("kendall_score", |size| {
        let [x, y] = [11, 12].map(|seed| noise(size.of(5000), seed));
        measure(0, |score| *score = kendall_score(&x, &y))
    });
    suite.case("interpolate", |size| {
        let (knots, places) = (noise_as(size.of(1000), 13, |x| (x, x * x)), noise(size.of(10_000), 14));
        measure(Vec::new(), |values| *values = interpolate(&knots, &places))
    });
    suite.case("evaluate_polynomial", |size| {
        let coefficients = noise(size.of(40), 15);
        measure(noise(size.long(300_000), 16), |places| evaluate_polynomial(&coefficients, places))
    });
}
