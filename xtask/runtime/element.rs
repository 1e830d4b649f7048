//! The types that arrays hold.

pub trait Element: Copy + 'static {
    /// Arrays of one family may share memory. Floats keep apart, so that no NaN's payload becomes a number.
    const FAMILY: usize;

    /// Never zero, and small enough for sums not to overflow at once.
    fn ordinary(random: u64) -> Self;
    fn extreme(random: u64) -> Self;
    /// The same for every NaN.
    fn bits(self) -> u64;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Element for $integer {
            const FAMILY: usize = 0;

            fn ordinary(random: u64) -> Self {
                let magnitude = (random % 100 + 1) as Self;
                if Self::MIN != 0 && random >> 63 == 1 { magnitude.wrapping_neg() } else { magnitude }
            }

            fn extreme(random: u64) -> Self {
                [0, 0, 1, !0, Self::MIN, Self::MAX, (random >> 8) as Self][(random % 7) as usize]
            }

            fn bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}
integers!(u8, i16, i32, u32, i64);

macro_rules! floats {
    ($($float:ty: $family:literal),*) => {$(
        impl Element for $float {
            const FAMILY: usize = $family;

            fn ordinary(random: u64) -> Self {
                ((random | 1) as i64 as f64 / i64::MAX as f64) as Self
            }

            fn extreme(random: u64) -> Self {
                let subnormal = Self::MIN_POSITIVE / 8.0;
                [0.0, -0.0, 1.0, -1.0, Self::NAN, Self::NEG_INFINITY, Self::MAX, subnormal][(random % 8) as usize]
            }

            fn bits(self) -> u64 {
                if self.is_nan() { u64::MAX } else { self.to_bits().into() }
            }
        }
    )*};
}
floats!(f32: 1, f64: 2);
