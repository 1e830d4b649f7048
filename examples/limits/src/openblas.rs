//! OpenBLAS, loaded at run time so that the examples build without it.

use libloading::Library;
use std::ffi::{CStr, c_char};
use std::sync::LazyLock;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: OpenBLAS's start-up code has no preconditions.
    unsafe { Library::new("libopenblas.so.0") }.expect("OpenBLAS is installed")
});

const ROW_MAJOR: i32 = 101;
const AS_IS: i32 = 111;

type Gemm<T> = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, T, *const T, i32, *const T, i32, T, *mut T, i32);

pub trait Float: From<u8> + 'static {
    const GEMM: &[u8];
}

impl Float for f32 {
    const GEMM: &[u8] = b"cblas_sgemm";
}

impl Float for f64 {
    const GEMM: &[u8] = b"cblas_dgemm";
}

/// `C += AB` for square matrices.
pub fn product<T: Float>() -> impl Fn(usize, &[T], &[T], &mut [T]) {
    // SAFETY: this is the signature that CBLAS gives the function.
    let gemm = unsafe { LIBRARY.get::<Gemm<T>>(T::GEMM) }.expect("OpenBLAS has CBLAS");
    move |n, a, b, c| {
        assert_eq!([a.len(), b.len(), c.len()], [n * n; 3]);
        let (n, a, b, c) = (n as i32, a.as_ptr(), b.as_ptr(), c.as_mut_ptr());
        // SAFETY: all three matrices are `n` by `n`.
        unsafe { gemm(ROW_MAJOR, AS_IS, AS_IS, n, n, n, 1.into(), a, n, b, n, 1.into(), c, n) }
    }
}

pub fn configuration() -> String {
    // SAFETY: the function takes nothing and returns a static string.
    unsafe {
        let get = LIBRARY.get::<extern "C" fn() -> *const c_char>(b"openblas_get_config").expect("this is OpenBLAS");
        CStr::from_ptr(get()).to_string_lossy().into_owned()
    }
}
