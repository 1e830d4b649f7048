//! Memory in which a stray store or an over-wide load faults.

unsafe extern "C" {
    fn mmap(at: *mut u8, len: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> *mut u8;
    fn mprotect(at: *mut u8, len: usize, protection: i32) -> i32;
}

/// A read-only copy of `values` that ends where an unreadable page begins (Linux).
pub fn fenced(values: &[f64]) -> *mut f64 {
    const PAGE: usize = 1 << 16;
    let (none, read, read_write, private_anonymous) = (0, 1, 3, 0x22);
    let bytes = size_of_val(values).next_multiple_of(PAGE);
    // SAFETY: the copy lies within the fresh mapping, which is never unmapped.
    unsafe {
        let start = mmap(std::ptr::null_mut(), bytes + PAGE, read_write, private_anonymous, -1, 0);
        assert_ne!(start as isize, -1);
        let copy = start.add(bytes).cast::<f64>().sub(values.len());
        copy.copy_from(values.as_ptr(), values.len());
        assert_eq!((mprotect(start, bytes, read), mprotect(start.add(bytes), PAGE, none)), (0, 0));
        copy
    }
}
