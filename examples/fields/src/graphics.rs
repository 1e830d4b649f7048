//! Images, video and geometry.

use harness::{Size, Suite, measure, noise_as, signed, single};
use std::hint::black_box;

struct Plane {
    width: u32,
    height: u32,
    pixels: Vec<u8>,
}

impl Plane {
    fn at(&self, x: u32, y: u32) -> u8 {
        self.pixels[(y * self.width + x) as usize]
    }
}

#[inline(never)]
fn sobel(image: &Plane, edges: &mut [f32]) {
    const WEIGHTS: [[i32; 3]; 3] = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]];
    for y in 1..image.height - 1 {
        for x in 1..image.width - 1 {
            let (mut gx, mut gy) = (0, 0);
            for ky in 0..3 {
                for kx in 0..3 {
                    let pixel = image.at(x + kx - 1, y + ky - 1) as i32;
                    gx += pixel * WEIGHTS[ky as usize][kx as usize];
                    gy += pixel * WEIGHTS[kx as usize][ky as usize];
                }
            }
            edges[(y * image.width + x) as usize] = ((gx * gx + gy * gy) as f32).sqrt();
        }
    }
}

#[inline(never)]
fn dilate(image: &Plane, radius: isize, out: &mut [u8]) {
    let (width, height) = (image.width as isize, image.height as isize);
    for y in 0..height {
        for x in 0..width {
            let mut brightest = 0;
            for ny in y - radius..=y + radius {
                for nx in x - radius..=x + radius {
                    if ny < 0 || ny >= height || nx < 0 || nx >= width {
                        continue;
                    }
                    brightest = brightest.max(image.pixels[(ny * width + nx) as usize]);
                }
            }
            out[(y * width + x) as usize] = brightest;
        }
    }
}

#[inline(never)]
fn integral_image(image: &Plane, sums: &mut [u32]) {
    let stride = image.width as usize + 1;
    for x in 1..stride {
        for y in 1..=image.height as usize {
            let pixel = image.at(x as u32 - 1, y as u32 - 1) as u32;
            sums[y * stride + x] =
                pixel + sums[(y - 1) * stride + x] + sums[y * stride + x - 1] - sums[(y - 1) * stride + x - 1];
        }
    }
}

/// The sum of absolute differences between `patch` and every place in `image`.
#[inline(never)]
fn match_template(image: &Plane, patch: &Plane) -> Vec<u32> {
    let mut scores = Vec::new();
    for top in 0..=image.height - patch.height {
        for left in 0..=image.width - patch.width {
            let mut score = 0;
            for y in 0..patch.height {
                for x in 0..patch.width {
                    score += image.at(left + x, top + y).abs_diff(patch.at(x, y)) as u32;
                }
            }
            scores.push(score);
        }
    }
    scores
}

#[derive(Clone, Copy)]
struct Rgb {
    r: f32,
    g: f32,
    b: f32,
}

#[inline(never)]
fn blur_columns(width: usize, height: usize, kernel: &[f32], src: &[Rgb], dst: &mut [[f32; 3]]) {
    let radius = kernel.len() / 2;
    for x in 0..width {
        for y in 0..height {
            let mut sum = Rgb { r: 0.0, g: 0.0, b: 0.0 };
            for (k, weight) in kernel.iter().enumerate() {
                let pixel = src[(y + k).saturating_sub(radius).min(height - 1) * width + x];
                sum.r += pixel.r * weight;
                sum.g += pixel.g * weight;
                sum.b += pixel.b * weight;
            }
            dst[y * width + x] = [sum.r, sum.g, sum.b];
        }
    }
}

#[inline(never)]
fn rotate_rgba(width: usize, height: usize, src: &[u8], dst: &mut [u8]) {
    for y in 0..height {
        for x in 0..width {
            let (from, to) = (4 * (y * width + x), 4 * (x * height + (height - 1 - y)));
            dst[to..to + 4].copy_from_slice(&src[from..from + 4]);
        }
    }
}

/// The red channel of a frame whose chroma has half the resolution, through a gamma table.
#[inline(never)]
fn yuv_to_red(luma: &Plane, chroma: &Plane, gamma: &[u8; 256], red: &mut [u8]) {
    for (y, row) in red.chunks_mut(luma.width as usize).enumerate() {
        for (x, out) in row.iter_mut().enumerate() {
            let (l, v) = (luma.at(x as u32, y as u32) as i32, chroma.at(x as u32 / 2, y as u32 / 2) as i32);
            *out = gamma[((298 * (l - 16) + 409 * (v - 128) + 128) >> 8).clamp(0, 255) as usize];
        }
    }
}

#[inline(never)]
fn dct_blocks(basis: &[[f32; 8]; 8], blocks: &mut [[[f32; 8]; 8]]) {
    for block in blocks {
        let mut half = [[0.0; 8]; 8];
        for u in 0..8 {
            for x in 0..8 {
                half[u][x] = (0..8).map(|y| basis[u][y] * block[y][x]).sum();
            }
        }
        for u in 0..8 {
            for v in 0..8 {
                block[u][v] = (0..8).map(|x| half[u][x] * basis[v][x]).sum();
            }
        }
    }
}

#[inline(never)]
fn voronoi(width: i32, height: i32, sites: &[(f32, f32)], owner: &mut [u16]) {
    let mut at = 0;
    for y in 0..height {
        for x in 0..width {
            let (mut nearest, mut least) = (0, f32::MAX);
            for (index, &(sx, sy)) in sites.iter().enumerate() {
                let distance = (x as f32 - sx).powi(2) + (y as f32 - sy).powi(2);
                if distance < least {
                    (nearest, least) = (index, distance);
                }
            }
            owner[at] = nearest as u16;
            at += 1;
        }
    }
}

fn plane(size: Size, width: usize, height: usize) -> Plane {
    let (width, height) = (size.of(width), size.of(height));
    Plane { width: width as u32, height: height as u32, pixels: noise_as(width * height, 1, |x| (x * 256.0) as u8) }
}

pub fn cases(suite: &mut Suite) {
    suite.case("sobel", |size| {
        let image = plane(size, 1920, 1080);
        measure(vec![0.0; image.pixels.len()], |edges| sobel(&image, edges))
    });
    suite.case("dilate", |size| {
        let image = plane(size, 1280, 720);
        measure(vec![0; image.pixels.len()], |out| dilate(&image, black_box(3), out))
    });
    suite.case("integral_image", |size| {
        let image = plane(size, 3840, 2160);
        measure(vec![0; ((image.width + 1) * (image.height + 1)) as usize], |sums| integral_image(&image, sums))
    });
    suite.case("match_template", |size| {
        let (image, patch) = (plane(size, 640, 480), plane(size, 12, 12));
        measure(Vec::new(), |scores| *scores = match_template(&image, &patch))
    });
    suite.case("blur_columns", |size| {
        let (width, height, kernel) = (size.of(1920), size.of(1080), single(size.of(15), 2));
        let src = noise_as(width * height, 3, |x| Rgb { r: x as f32, g: 1.0 - x as f32, b: (x * x) as f32 });
        measure(vec![[0.0; 3]; src.len()], |dst| blur_columns(width, height, &kernel, &src, dst))
    });
    suite.case("rotate_rgba", |size| {
        let (width, height) = (size.of(3840), size.of(2160));
        let src = noise_as(4 * width * height, 4, |x| (x * 256.0) as u8);
        measure(vec![0; src.len()], |dst| rotate_rgba(width, height, &src, dst))
    });
    suite.case("yuv_to_red", |size| {
        let (luma, chroma) = (plane(size, 1920, 1080), plane(size, 960, 540));
        let gamma = black_box(std::array::from_fn(|level| (level * level / 255) as u8));
        measure(vec![0; luma.pixels.len()], |red| yuv_to_red(&luma, &chroma, &gamma, red))
    });
    suite.case("dct_blocks", |size| {
        let blocks = |count: usize, seed| signed(64 * count, seed).as_chunks::<8>().0.as_chunks::<8>().0.to_vec();
        let basis = blocks(1, 5)[0];
        measure(blocks(size.long(32_400), 6), |blocks| dct_blocks(&basis, blocks))
    });
    suite.case("voronoi", |size| {
        let (width, height) = (size.of(800), size.of(600));
        let site = |x: f64| ((x * width as f64) as f32, ((x * 977.0).fract() * height as f64) as f32);
        let sites = noise_as(size.of(100), 7, site);
        measure(vec![0; width * height], |owner| voronoi(width as i32, height as i32, &sites, owner))
    });
}
