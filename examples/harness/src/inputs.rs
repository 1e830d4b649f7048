//! Problem sizes that the compiler cannot see, and reproducible data.

use std::hint::black_box;

/// A cap on every dimension of a problem.
#[derive(Clone, Copy)]
pub struct Size(pub(crate) Option<usize>);

impl Size {
    /// The side of an array.
    pub fn of(self, full: usize) -> usize {
        black_box(self.0.map_or(full, |cap| cap.min(full)))
    }

    /// The length of a signal, which stands for a whole square's worth of data.
    pub fn long(self, full: usize) -> usize {
        Self(self.0.map(|cap| cap.saturating_mul(cap))).of(full)
    }

    /// A number of sweeps over the same data.
    pub fn steps(self, full: usize) -> usize {
        Self(self.0.map(|cap| cap.min(20))).of(full)
    }
}

/// Values in `[0, 1)`, converted element by element.
pub fn noise_as<T>(len: usize, seed: u64, convert: impl Fn(f64) -> T) -> Vec<T> {
    let mut state = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1;
    let next = || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        convert((state >> 11) as f64 / (1u64 << 53) as f64)
    };
    std::iter::repeat_with(next).take(len).collect()
}

/// Values in `[0, 1)`.
pub fn noise(len: usize, seed: u64) -> Vec<f64> {
    noise_as(len, seed, |x| x)
}

/// Values in `[0, 1]`.
pub fn single(len: usize, seed: u64) -> Vec<f32> {
    noise_as(len, seed, |x| x as f32)
}

/// Values in `[-0.5, 0.5]`.
pub fn signed(len: usize, seed: u64) -> Vec<f32> {
    noise_as(len, seed, |x| x as f32 - 0.5)
}

/// A square matrix whose diagonal outweighs the rest of its row, so that it factorizes without pivoting.
pub fn dominant(n: usize, seed: u64) -> Vec<f64> {
    let mut matrix = noise(n * n, seed);
    matrix.iter_mut().step_by(n + 1).for_each(|d| *d += n as f64);
    matrix
}

/// A flat matrix as one `Vec` per row.
pub fn rows<T: Clone>(flat: &[T], width: usize) -> Vec<Vec<T>> {
    flat.chunks(width).map(<[T]>::to_vec).collect()
}
