//! Statistics of `n` observations of `m` variables.

/// Pearson's coefficient for every pair of variables. Standardizes `data` in place.
#[inline(never)]
pub fn correlation(n: usize, m: usize, data: &mut [f64], mean: &mut [f64], deviation: &mut [f64], corr: &mut [f64]) {
    let count = n as f64;
    for j in 0..m {
        mean[j] = 0.0;
        for i in 0..n {
            mean[j] += data[i * m + j];
        }
        mean[j] /= count;
    }
    for j in 0..m {
        deviation[j] = 0.0;
        for i in 0..n {
            deviation[j] += (data[i * m + j] - mean[j]) * (data[i * m + j] - mean[j]);
        }
        deviation[j] = (deviation[j] / count).sqrt();
        // A variable that hardly varies is left unscaled.
        if deviation[j] <= 0.1 {
            deviation[j] = 1.0;
        }
    }
    for i in 0..n {
        for j in 0..m {
            data[i * m + j] -= mean[j];
            data[i * m + j] /= count.sqrt() * deviation[j];
        }
    }
    for i in 0..m {
        corr[i * m + i] = 1.0;
        for j in i + 1..m {
            corr[i * m + j] = 0.0;
            for k in 0..n {
                corr[i * m + j] += data[k * m + i] * data[k * m + j];
            }
            corr[j * m + i] = corr[i * m + j];
        }
    }
}

/// The sample covariance of every pair of variables. Centres `data` in place.
#[inline(never)]
pub fn covariance(n: usize, m: usize, data: &mut [f64], mean: &mut [f64], cov: &mut [f64]) {
    let count = n as f64;
    for j in 0..m {
        mean[j] = 0.0;
        for i in 0..n {
            mean[j] += data[i * m + j];
        }
        mean[j] /= count;
    }
    for i in 0..n {
        for j in 0..m {
            data[i * m + j] -= mean[j];
        }
    }
    for i in 0..m {
        for j in i..m {
            cov[i * m + j] = 0.0;
            for k in 0..n {
                cov[i * m + j] += data[k * m + i] * data[k * m + j];
            }
            cov[i * m + j] /= count - 1.0;
            cov[j * m + i] = cov[i * m + j];
        }
    }
}
