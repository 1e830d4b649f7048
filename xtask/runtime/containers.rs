//! Storage and control flow as libraries offer them.

use std::cell::Cell;
use std::ops::{Index, IndexMut};

#[repr(C)]
pub struct Pixel<T> {
    pub r: T,
    pub g: T,
    pub b: T,
}

pub struct Grid<T> {
    pub rows: usize,
    pub cols: usize,
    pub cells: Vec<T>,
}

impl<T> Grid<T> {
    fn offset(&self, row: usize, col: usize) -> usize {
        assert!(row < self.rows && col < self.cols, "({row}, {col}) is outside the grid");
        row * self.cols + col
    }
}

/// Neither generic nor `#[inline]`, so a nest's crate only declares them.
impl Grid<f64> {
    pub fn get(&self, row: usize, col: usize) -> f64 {
        self[(row, col)]
    }

    pub fn set(&mut self, row: usize, col: usize, value: f64) {
        self[(row, col)] = value;
    }
}

impl<T> Index<(usize, usize)> for Grid<T> {
    type Output = T;
    fn index(&self, (row, col): (usize, usize)) -> &T {
        &self.cells[self.offset(row, col)]
    }
}

impl<T> IndexMut<(usize, usize)> for Grid<T> {
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut T {
        let offset = self.offset(row, col);
        &mut self.cells[offset]
    }
}

/// A view in the manner of ndarray: indices are checked against the shape, and strides are signed.
pub struct Strided<T> {
    pub(super) origin: *mut T,
    pub(super) shape: [usize; 2],
    pub(super) strides: [isize; 2],
}

impl<T> Strided<T> {
    fn address(&self, [row, col]: [usize; 2]) -> *mut T {
        assert!(row < self.shape[0] && col < self.shape[1], "the index is outside the view");
        // SAFETY: `Input::strided` keeps every index of the shape within the memory.
        unsafe { self.origin.offset(row as isize * self.strides[0] + col as isize * self.strides[1]) }
    }
}

impl<T> Index<[usize; 2]> for Strided<T> {
    type Output = T;
    fn index(&self, index: [usize; 2]) -> &T {
        // SAFETY: the address is valid, and generated code keeps no reference to it.
        unsafe { &*self.address(index) }
    }
}

impl<T> IndexMut<[usize; 2]> for Strided<T> {
    fn index_mut(&mut self, index: [usize; 2]) -> &mut T {
        // SAFETY: as for `index`.
        unsafe { &mut *self.address(index) }
    }
}

pub fn pointer<T>(cells: &[Cell<T>]) -> *mut T {
    cells.as_ptr().cast_mut().cast()
}

/// A loop in the generic code of a dependency.
pub fn each<I: Iterator>(items: I, mut body: impl FnMut(I::Item)) {
    for item in items {
        body(item);
    }
}
