//! The exact bits of a result, as one number.

use std::hash::{DefaultHasher, Hasher};

/// A value whose exact bits can be hashed.
pub trait Bits {
    fn feed(&self, hasher: &mut DefaultHasher);
}

pub fn digest(value: &impl Bits) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.feed(&mut hasher);
    hasher.finish()
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Bits for $integer {
            fn feed(&self, hasher: &mut DefaultHasher) {
                hasher.write(&self.to_le_bytes());
            }
        }
    )*};
}
integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64);

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Bits for $float {
            fn feed(&self, hasher: &mut DefaultHasher) {
                // NaNs would hide wrong results, and subnormal numbers would distort the times.
                assert!(self.is_normal() || *self == 0.0, "a result holds {self:e}");
                self.to_bits().feed(hasher);
            }
        }
    )*};
}
floats!(f32, f64);

impl<T: Bits> Bits for Vec<T> {
    fn feed(&self, hasher: &mut DefaultHasher) {
        hasher.write_usize(self.len());
        self.iter().for_each(|x| x.feed(hasher));
    }
}

impl<T: Bits, const N: usize> Bits for [T; N] {
    fn feed(&self, hasher: &mut DefaultHasher) {
        self.iter().for_each(|x| x.feed(hasher));
    }
}

impl<A: Bits, B: Bits> Bits for (A, B) {
    fn feed(&self, hasher: &mut DefaultHasher) {
        self.0.feed(hasher);
        self.1.feed(hasher);
    }
}
