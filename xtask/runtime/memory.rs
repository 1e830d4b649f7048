//! Memory in which a stray access faults or leaves a trace.

use super::Element;

unsafe extern "C" {
    fn mmap(at: *mut u8, len: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> *mut u8;
    fn mprotect(at: *mut u8, len: usize, protection: i32) -> i32;
    fn munmap(at: *mut u8, len: usize) -> i32;
}

const PAGE: usize = 4096;
const NONE: i32 = 0;
const READ: i32 = 1;
const READ_WRITE: i32 = 3;
const PRIVATE_ANONYMOUS: i32 = 0x22;

/// Zeroed pages between two that cannot be touched.
pub struct Fenced {
    pub start: *mut u8,
    pub len: usize,
}

impl Fenced {
    pub fn new(bytes: usize) -> Self {
        let len = bytes.next_multiple_of(PAGE);
        // SAFETY: a fresh mapping, of which the inner pages are opened.
        unsafe {
            let mapping = mmap(std::ptr::null_mut(), len + 2 * PAGE, NONE, PRIVATE_ANONYMOUS, -1, 0);
            assert_eq!(mprotect(mapping.wrapping_add(PAGE), len, READ_WRITE), 0, "no memory for an input");
            Self { start: mapping.add(PAGE), len }
        }
    }

    pub fn freeze(&self) {
        // SAFETY: the pages are ours, and only shared references to them are handed out.
        assert_eq!(unsafe { mprotect(self.start, self.len, READ) }, 0);
    }

    pub fn digest<T: Element>(&self) -> u64 {
        // SAFETY: the pages are readable and aligned, and every bit pattern is an `Element`.
        digest(unsafe { std::slice::from_raw_parts(self.start.cast::<T>(), self.len / size_of::<T>()) })
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: the nest that borrowed the pages has ended.
        unsafe { munmap(self.start.sub(PAGE), self.len + 2 * PAGE) };
    }
}

pub fn mix(state: u64, value: u64) -> u64 {
    let spread = (state.rotate_left(23) ^ value).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (spread ^ (spread >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9).rotate_left(31)
}

#[inline(never)]
pub fn digest<T: Element>(values: &[T]) -> u64 {
    values.iter().fold(values.len() as u64, |state, value| mix(state, value.bits()))
}
