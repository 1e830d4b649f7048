//! Checks that only the reference build makes, to drop the inputs on which a nest is endless or undefined.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The payload of the unwinding that drops an input.
pub struct GaveUp;

static FUEL: AtomicU32 = AtomicU32::new(0);

pub fn refuel() {
    FUEL.store(600_000, Relaxed);
}

pub fn give_up() -> ! {
    std::panic::resume_unwind(Box::new(GaveUp))
}

/// Starts every block.
pub fn tick() {
    let Some(left) = FUEL.load(Relaxed).checked_sub(1) else { give_up() };
    FUEL.store(left, Relaxed);
}

/// Stands in for `pointer`.
pub fn checked<T>(cells: &[Cell<T>]) -> Checked<T> {
    Checked { start: super::pointer(cells), len: cells.len(), at: 0 }
}

#[derive(Clone, Copy)]
pub struct Checked<T> {
    start: *mut T,
    len: usize,
    at: usize,
}

impl<T> Checked<T> {
    pub fn add(self, count: usize) -> Self {
        self.wrapping_add(count)
    }

    pub fn wrapping_add(self, count: usize) -> Self {
        Self { at: self.at.saturating_add(count), ..self }
    }

    fn address(&self) -> *mut T {
        if self.at < self.len { self.start.wrapping_add(self.at) } else { give_up() }
    }
}

impl<T> Deref for Checked<T> {
    type Target = T;
    fn deref(&self) -> &T {
        // SAFETY: the address lies within the cells, and generated code keeps no reference to it.
        unsafe { &*self.address() }
    }
}

impl<T> DerefMut for Checked<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`.
        unsafe { &mut *self.address() }
    }
}
