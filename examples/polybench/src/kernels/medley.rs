//! A recursive filter and two dynamic programs.

/// Deriche's smoothing filter: a causal and an anticausal recursion along the rows, then along the columns.
#[inline(never)]
pub fn deriche(
    w: usize,
    h: usize,
    alpha: f32,
    image: &[f32],
    causal: &mut [f32],
    anticausal: &mut [f32],
    out: &mut [f32],
) {
    let decay = (-alpha).exp();
    let gain = (1.0 - decay) * (1.0 - decay) / (1.0 + 2.0 * alpha * decay - decay * decay);
    let (a1, a2) = (gain, gain * decay * (alpha - 1.0));
    let (a3, a4) = (gain * decay * (alpha + 1.0), -gain * decay * decay);
    let (b1, b2) = (2.0 * decay, -decay * decay);

    for i in 0..w {
        let (mut x1, mut y1, mut y2) = (0.0, 0.0, 0.0);
        for j in 0..h {
            causal[i * h + j] = a1 * image[i * h + j] + a2 * x1 + b1 * y1 + b2 * y2;
            x1 = image[i * h + j];
            (y1, y2) = (causal[i * h + j], y1);
        }
    }
    for i in 0..w {
        let (mut x1, mut x2, mut y1, mut y2) = (0.0, 0.0, 0.0, 0.0);
        for j in (0..h).rev() {
            anticausal[i * h + j] = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2;
            (x1, x2) = (image[i * h + j], x1);
            (y1, y2) = (anticausal[i * h + j], y1);
        }
    }
    for i in 0..w {
        for j in 0..h {
            out[i * h + j] = causal[i * h + j] + anticausal[i * h + j];
        }
    }

    for j in 0..h {
        let (mut x1, mut y1, mut y2) = (0.0, 0.0, 0.0);
        for i in 0..w {
            causal[i * h + j] = a1 * out[i * h + j] + a2 * x1 + b1 * y1 + b2 * y2;
            x1 = out[i * h + j];
            (y1, y2) = (causal[i * h + j], y1);
        }
    }
    for j in 0..h {
        let (mut x1, mut x2, mut y1, mut y2) = (0.0, 0.0, 0.0, 0.0);
        for i in (0..w).rev() {
            anticausal[i * h + j] = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2;
            (x1, x2) = (out[i * h + j], x1);
            (y1, y2) = (anticausal[i * h + j], y1);
        }
    }
    for i in 0..w {
        for j in 0..h {
            out[i * h + j] = causal[i * h + j] + anticausal[i * h + j];
        }
    }
}

/// The shortest path between every pair of nodes.
#[inline(never)]
pub fn floyd_warshall(n: usize, path: &mut [i32]) {
    for k in 0..n {
        for i in 0..n {
            for j in 0..n {
                path[i * n + j] = path[i * n + j].min(path[i * n + k] + path[k * n + j]);
            }
        }
    }
}

/// The most base pairs that each stretch of an RNA sequence can form. Two bases pair when their codes sum to 3.
#[inline(never)]
pub fn nussinov(n: usize, bases: &[u8], table: &mut [i32]) {
    for i in (0..n).rev() {
        for j in i + 1..n {
            table[i * n + j] = table[i * n + j].max(table[i * n + j - 1]);
            table[i * n + j] = table[i * n + j].max(table[(i + 1) * n + j]);
            // Neighbours cannot bond.
            let bond = if i + 1 < j { i32::from(bases[i] + bases[j] == 3) } else { 0 };
            table[i * n + j] = table[i * n + j].max(table[(i + 1) * n + j - 1] + bond);
            for k in i + 1..j {
                table[i * n + j] = table[i * n + j].max(table[i * n + k] + table[(k + 1) * n + j]);
            }
        }
    }
}
