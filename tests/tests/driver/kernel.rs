//! The nest that every build shape must optimize. The tests run it too, for the right answer.

const N: usize = 24;

#[inline(never)]
pub fn column_sums(sums: &mut [f64], table: &[f64], rows: usize, columns: usize) {
    for column in 0..columns {
        for row in 0..rows {
            sums[column] += table[row * columns + column];
        }
    }
}

pub fn answer() -> u64 {
    let table: [f64; N * N] = core::array::from_fn(|index| 1.0 / (index + 1) as f64);
    let mut sums = [0.0; N];
    let (out, table, size) = core::hint::black_box((&mut sums[..], &table[..], N));
    column_sums(out, table, size, core::hint::black_box(N));
    sums.iter().fold(0, |hash: u64, sum| hash.rotate_left(7) ^ sum.to_bits())
}
