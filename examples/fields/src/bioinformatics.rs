//! Alignment, hidden Markov models and distances. Residues are small codes.

use harness::{Suite, measure, noise, noise_as, rows, signed};
use std::cmp::max;
use std::hint::black_box;

#[inline(never)]
fn smith_waterman(query: &[u8], target: &[u8], gap: i32) -> i32 {
    let mut h = vec![vec![0; target.len() + 1]; query.len() + 1];
    let mut best = 0;
    for i in 1..=query.len() {
        for j in 1..=target.len() {
            let score = if query[i - 1] == target[j - 1] { 2 } else { -1 };
            h[i][j] = max(max(0, h[i - 1][j - 1] + score), max(h[i - 1][j], h[i][j - 1]) - gap);
            best = max(best, h[i][j]);
        }
    }
    best
}

/// The length of the longest common subsequence, keeping two rows of the table.
#[inline(never)]
fn common_subsequence(a: &[u8], b: &[u8]) -> u32 {
    let (mut previous, mut current) = (vec![0; b.len() + 1], vec![0; b.len() + 1]);
    for x in a {
        for (j, y) in b.iter().enumerate() {
            current[j + 1] = if x == y { previous[j] + 1 } else { current[j].max(previous[j + 1]) };
        }
        std::mem::swap(&mut previous, &mut current);
    }
    previous[b.len()]
}

/// Dynamic time warping of two nanopore signals, within `band` of the diagonal.
#[inline(never)]
fn banded_warping(band: usize, a: &[f32], b: &[f32], cost: &mut [f32]) {
    let width = b.len() + 1;
    for i in 1..=a.len() {
        for j in max(1, i.saturating_sub(band))..=b.len().min(i + band) {
            let step = cost[(i - 1) * width + j].min(cost[i * width + j - 1]).min(cost[(i - 1) * width + j - 1]);
            cost[i * width + j] = (a[i - 1] - b[j - 1]).abs() + step;
        }
    }
}

struct Model {
    states: usize,
    log_transition: Vec<f64>,
    log_emission: Vec<[f64; 4]>,
}

impl Model {
    #[inline(never)]
    fn viterbi(&self, bases: &[u8], score: &mut [f64], back: &mut [u32]) {
        let n = self.states;
        for (t, &base) in bases.iter().enumerate().skip(1) {
            for to in 0..n {
                let mut best = (f64::NEG_INFINITY, 0);
                for from in 0..n {
                    let candidate = score[(t - 1) * n + from] + self.log_transition[from * n + to];
                    if candidate > best.0 {
                        best = (candidate, from as u32);
                    }
                }
                score[t * n + to] = best.0 + self.log_emission[to][base as usize];
                back[t * n + to] = best.1;
            }
        }
    }
}

#[inline(never)]
fn scan_motif(genome: &[u8], weights: &[[f32; 4]]) -> Vec<f32> {
    let score = |site: &[u8]| site.iter().zip(weights).map(|(&base, column)| column[usize::from(base & 3)]).sum();
    genome.windows(weights.len()).map(score).collect()
}

#[inline(never)]
fn hamming_matrix(sequences: &[Vec<u8>], distance: &mut [Vec<u32>]) {
    for (i, a) in sequences.iter().enumerate() {
        for (j, b) in sequences.iter().enumerate().take(i) {
            let differences = a.iter().zip(b).filter(|(x, y)| x != y).count() as u32;
            distance[i][j] = differences;
            distance[j][i] = differences;
        }
    }
}

/// The genomic relationship of every pair of samples. `genotypes` has one row per marker.
#[inline(never)]
fn kinship(samples: usize, genotypes: &[i8], frequency: &[f64], out: &mut [f64]) {
    for a in 0..samples {
        for b in a..samples {
            let mut total = 0.0;
            for (marker, p) in genotypes.chunks_exact(samples).zip(frequency) {
                total += (marker[a] as f64 - 2.0 * p) * (marker[b] as f64 - 2.0 * p);
            }
            out[a * samples + b] = total / frequency.len() as f64;
        }
    }
}

fn bases(len: usize, seed: u64) -> Vec<u8> {
    noise_as(len, seed, |x| (x * 4.0) as u8)
}

pub fn cases(suite: &mut Suite) {
    suite.case("smith_waterman", |size| {
        let (query, target) = (bases(size.of(2000), 1), bases(size.of(3000), 2));
        measure(0, |best| *best = smith_waterman(&query, &target, black_box(2)))
    });
    suite.case("common_subsequence", |size| {
        let (a, b) = (bases(size.of(4000), 3), bases(size.of(5000), 4));
        measure(0, |length| *length = common_subsequence(&a, &b))
    });
    suite.case("banded_warping", |size| {
        let (n, band) = (size.of(3000), size.of(500));
        let (a, b) = (signed(n, 5), signed(n, 6));
        let mut cost = vec![1e30; (n + 1) * (n + 1)];
        cost[0] = 0.0;
        measure(cost, |cost| banded_warping(band, &a, &b, cost))
    });
    suite.case("viterbi", |size| {
        let (states, read) = (size.of(128), bases(size.of(2000), 7));
        let log_emission = noise_as(4 * states, 8, f64::ln).as_chunks().0.to_vec();
        let model = Model { states, log_transition: noise_as(states * states, 9, f64::ln), log_emission };
        let cells = read.len() * states;
        measure((vec![0.0; cells], vec![0; cells]), |(score, back)| model.viterbi(&read, score, back))
    });
    suite.case("scan_motif", |size| {
        let (genome, weights) = (bases(size.long(2_000_000), 10), signed(4 * size.of(19), 11));
        measure(Vec::new(), |scores| *scores = scan_motif(&genome, weights.as_chunks().0))
    });
    suite.case("hamming_matrix", |size| {
        let (count, length) = (size.of(500), size.of(1500));
        let sequences = rows(&bases(count * length, 12), length);
        measure(vec![vec![0; count]; count], |distance| hamming_matrix(&sequences, distance))
    });
    suite.case("kinship", |size| {
        let (samples, markers) = (size.of(300), size.of(2000));
        let (genotypes, frequency) = (noise_as(samples * markers, 13, |x| (x * 3.0) as i8), noise(markers, 14));
        measure(vec![0.0; samples * samples], |out| kinship(samples, &genotypes, &frequency, out))
    });
}
