//! Filters, transforms and mixing.

use harness::{Suite, measure, noise_as, rows, signed, single};
use std::hint::black_box;

#[inline(never)]
fn autocorrelation(frame: &[f32], lags: usize) -> Vec<f32> {
    (0..lags).map(|lag| frame.iter().zip(frame.iter().skip(lag)).map(|(a, b)| a * b).sum()).collect()
}

/// The difference function of the YIN pitch detector.
#[inline(never)]
fn pitch_difference(samples: &[f32], window: usize, difference: &mut [f32]) {
    for (tau, d) in difference.iter_mut().enumerate().skip(1) {
        *d = 0.0;
        for j in 0..window {
            let delta = samples[j] - samples[j + tau];
            *d += delta * delta;
        }
    }
}

#[inline(never)]
fn convolve_reverb(dry: &[f32], response: &[f32]) -> Vec<f32> {
    let mut wet = vec![0.0; dry.len() + response.len() - 1];
    for (i, &x) in dry.iter().enumerate() {
        for (j, &h) in response.iter().enumerate() {
            wet[i + j] += x * h;
        }
    }
    wet
}

/// A fixed-point low-pass filter that keeps every fourth sample.
#[inline(never)]
fn decimate(input: &[i16], taps: &[i16], output: &mut Vec<i16>) {
    for start in (0..=input.len() - taps.len()).step_by(4) {
        let sum =
            input[start..start + taps.len()].iter().zip(taps).fold(0i32, |sum, (&x, &t)| sum + x as i32 * t as i32);
        output.push((sum >> 15).clamp(i16::MIN as i32, i16::MAX as i32) as i16);
    }
}

struct Biquad {
    b: [f32; 3],
    a: [f32; 2],
}

impl Biquad {
    #[inline(never)]
    fn process_interleaved(&self, channels: usize, samples: &mut [f32]) {
        for channel in 0..channels {
            let (mut z1, mut z2) = (0.0, 0.0);
            for frame in samples.chunks_exact_mut(channels) {
                let x = frame[channel];
                let y = self.b[0] * x + z1;
                z1 = self.b[1] * x - self.a[0] * y + z2;
                z2 = self.b[2] * x - self.a[1] * y;
                frame[channel] = y;
            }
        }
    }
}

#[inline(never)]
fn mix_down(tracks: &[Vec<f32>], gains: &[f32], clip: bool, master: &mut [f32]) {
    for (t, out) in master.iter_mut().enumerate() {
        let mut sum = 0.0;
        for (track, gain) in tracks.iter().zip(gains) {
            sum += track[t] * gain;
        }
        *out = if clip { sum.clamp(-1.0, 1.0) } else { sum };
    }
}

#[inline(never)]
fn mel_spectrogram(bins: usize, power: &[f32], filters: &[Vec<f32>]) -> Vec<Vec<f32>> {
    let energy = |frame: &[f32], filter: &Vec<f32>| frame.iter().zip(filter).map(|(p, w)| p * w).sum::<f32>();
    power
        .chunks(bins)
        .map(|frame| filters.iter().map(|filter| energy(frame, filter).max(1e-10).ln()).collect())
        .collect()
}

/// The power of `samples` at each frequency, whose `coefficients` are twice its cosine.
#[inline(never)]
fn goertzel_bank(samples: &[f32], coefficients: &[f32], power: &mut [f32]) {
    power.iter_mut().zip(coefficients).for_each(|(power, &c)| {
        let (s1, s2) = samples.iter().fold((0.0, 0.0), |(s1, s2), &x| (x + c * s1 - s2, s1));
        *power = s1 * s1 + s2 * s2 - c * s1 * s2;
    });
}

pub fn cases(suite: &mut Suite) {
    suite.case("autocorrelation", |size| {
        let (frame, lags) = (signed(size.long(48_000), 1), size.of(1024));
        measure(Vec::new(), |result| *result = autocorrelation(&frame, lags))
    });
    suite.case("pitch_difference", |size| {
        let window = size.of(4096);
        let samples = signed(2 * window, 2);
        measure(vec![0.0; window], |difference| pitch_difference(&samples, window, difference))
    });
    suite.case("convolve_reverb", |size| {
        let (dry, response) = (signed(size.long(48_000), 3), signed(size.of(6000), 4));
        measure(Vec::new(), |wet| *wet = convolve_reverb(&dry, &response))
    });
    suite.case("decimate", |size| {
        let input = noise_as(size.long(2_000_000), 5, |x| (x * 6e4 - 3e4) as i16);
        let taps = noise_as(size.of(63), 6, |x| (x * 1000.0) as i16);
        measure(Vec::new(), |output| decimate(&input, &taps, output))
    });
    suite.case("biquad_channels", |size| {
        let (channels, filter) = (size.of(32), black_box(Biquad { b: [0.2, 0.4, 0.2], a: [-0.37, 0.2] }));
        measure(signed(channels * size.long(96_000), 7), |samples| filter.process_interleaved(channels, samples))
    });
    suite.case("mix_down", |size| {
        let (count, length) = (size.of(48), size.long(96_000));
        let (tracks, gains) = (rows(&signed(count * length, 8), length), single(count, 9));
        measure(vec![0.0; length], |master| mix_down(&tracks, &gains, black_box(true), master))
    });
    suite.case("mel_spectrogram", |size| {
        let (frames, bins, bands) = (size.of(3000), size.of(201), size.of(80));
        let (power, filters) = (single(frames * bins, 10), rows(&single(bands * bins, 11), bins));
        measure(Vec::new(), |mel| *mel = mel_spectrogram(bins, &power, &filters))
    });
    suite.case("goertzel_bank", |size| {
        let (samples, coefficients) = (signed(size.long(48_000), 12), signed(size.of(256), 13));
        measure(vec![0.0; coefficients.len()], |power| goertzel_bank(&samples, &coefficients, power))
    });
}
