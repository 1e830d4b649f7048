//! Nests over bytes and pixels, for which vectors need masks that a CPU may lack, or shuffles that may not pay.

mod cases;

fn main() -> std::process::ExitCode {
    harness::run(|suite| {
        cases!(suite; byte_columns, byte_rows_summed, inverted, flipped, from_view);
    })
}

#[inline(never)]
fn byte_columns(n: usize, a: &[u8], x: &mut [u8]) {
    for j in 0..n {
        for i in 0..n {
            x[i * n + j] = x[i * n + j].wrapping_add(a[i * n + j] >> 1);
        }
    }
}

#[inline(never)]
fn byte_rows_summed(n: usize, a: &[u8], x: &mut [u8]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                x[i * n + j] ^= a[i * n + k] & a[k * n + j];
            }
        }
    }
}

#[inline(never)]
fn inverted(n: usize, _: &[f32], x: &mut [f32]) {
    let (pixels, width) = (x.as_chunks_mut::<4>().0, n / 4);
    for row in 0..n {
        for column in 0..width {
            pixels[row * width + column][..3].iter_mut().for_each(|channel| *channel = 1.0 - *channel);
        }
    }
}

/// Each pixel passes through memory that all of them share.
#[inline(never)]
fn flipped(n: usize, a: &[f32], x: &mut [f32]) {
    let (from, to, width) = (a.as_chunks::<4>().0, x.as_chunks_mut::<4>().0, n / 4);
    for row in 0..n {
        for column in 0..width {
            let pixel = from[row * width + column];
            to[(n - 1 - row) * width + column] = pixel;
        }
    }
}

#[inline(never)]
fn from_view(n: usize, a: &[u8], x: &mut [u8]) {
    let (width, (across, down)) = (n / 4, std::hint::black_box((4, n)));
    for row in 0..n {
        for column in 0..width {
            for channel in 0..3 {
                x[(row * width + column) * 3 + channel] = a[row * down + column * across + channel];
            }
        }
    }
}
