//! The arguments of one call. Each depends only on the seed and its own name, so shrinking leaves the others alone.
//!
//! References are handed out as `'static` to keep drop code out of the callers. They last until `finish`.

use super::memory::{Fenced, digest, mix};
use super::reference::give_up;
use super::{Element, Grid, Pixel, Strided};
use std::cell::{Cell, RefCell};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Harmless,
    /// One size spans several cache tiles, and the others are small.
    Oblong,
    /// Some sizes are zero.
    NoIterations,
    /// Some arrays are empty.
    NoElements,
    /// Some arrays or rows are too short.
    Short,
    /// Arrays and rows share memory wherever their types allow it.
    Overlap,
    /// Some sizes and strides are huge.
    Wrap,
    /// The data holds zeros, ties, NaNs, limits and wild indices.
    Extremes,
}

const MOST_ELEMENTS: usize = 200_000;

/// Hashes an argument and frees it.
type Finish = Box<dyn FnOnce() -> u64>;

pub struct Input {
    mode: Mode,
    cap: usize,
    seed: u64,
    arguments: RefCell<Vec<(&'static str, Finish)>>,
    /// The start of the memory that each family of elements shares.
    shared: [Cell<*mut u8>; 3],
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}:{}:{}", self.mode, self.cap, self.seed)
    }
}

#[expect(clippy::mut_from_ref, reason = "each reference is to fresh memory")]
impl Input {
    pub(super) fn new(mode: Mode, cap: usize, seed: u64) -> Self {
        Self { mode, cap, seed, arguments: RefCell::default(), shared: Default::default() }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let [mode, cap, seed] = text.split(':').collect::<Vec<_>>()[..] else { return None };
        let (mode, _) = super::PLAN.into_iter().find(|(known, _)| format!("{known:?}") == mode)?;
        Some(Self::new(mode, cap.parse().ok()?, seed.parse().ok()?))
    }

    /// A hash of each argument's memory.
    pub(super) fn finish(self) -> String {
        self.arguments.take().into_iter().map(|(name, finish)| format!("{name}={:x} ", finish())).collect()
    }

    #[inline(never)]
    fn random(&self, name: &str, purpose: u64) -> u64 {
        mix(mix(self.seed, digest(name.as_bytes())), purpose)
    }

    /// In `mode`, two arguments in five are affected, each by a random number of its own.
    fn affected(&self, mode: Mode, name: &str) -> Option<usize> {
        (self.mode == mode && self.random(name, 1) % 5 < 2).then(|| self.random(name, 2) as usize)
    }

    /// The size for which arrays are made.
    pub fn size(&self, name: &str) -> usize {
        let random = self.random(name, 3) as usize;
        let is_short = self.mode == Mode::Oblong && name != ["n", "m", "p"][(self.seed % 3) as usize];
        let cap = if is_short { self.cap.min(18) } else { self.cap };
        let any = cap - (random >> 8) % (cap * 3 / 4);
        match random % 4 {
            _ if self.affected(Mode::NoIterations, name).is_some() => 0,
            0 if any > 16 => any / 16 * 16 + (random >> 4) % 3 - 1,
            1 if random >> 60 < 4 => 1 + any % 4,
            _ => any,
        }
    }

    /// A size as the nest is told it.
    pub fn told(&self, name: &str, size: usize) -> usize {
        let Some(random) = self.affected(Mode::Wrap, name) else { return size };
        let power = 1usize << [15, 16, 31, 32, 57, 61, 62, 63][random % 8];
        [power, power + size, power - 1, usize::MAX, size.wrapping_neg()][(random >> 8) % 5]
    }

    pub fn stride(&self, name: &str, width: usize) -> usize {
        match self.affected(Mode::Overlap, name) {
            Some(random) => [0, 1, width / 2, width.saturating_sub(1)][random % 4],
            None => self.told(name, width),
        }
    }

    pub fn flag(&self) -> bool {
        self.random("flag", 0).is_multiple_of(2)
    }

    pub fn factor(&self) -> f64 {
        f64::ordinary(self.random("factor", 0)) * 3.0
    }

    fn length(&self, name: &str, len: usize) -> usize {
        match self.affected(Mode::Short, name) {
            _ if len > MOST_ELEMENTS => give_up(),
            _ if self.affected(Mode::NoElements, name).is_some() => 0,
            Some(random) => len.saturating_sub([1, 1, 3, (random >> 8) % (len + 1)][random % 4]),
            None => len,
        }
    }

    #[inline(never)]
    fn values<T: Element>(&self, name: &str, len: usize) -> Vec<T> {
        if len > MOST_ELEMENTS {
            give_up();
        }
        let seed = self.random(name, 4);
        let rarity = if self.mode == Mode::Extremes { [2, 30, 1000][(seed % 3) as usize] } else { u64::MAX };
        let value = |random: u64| if (random >> 16) % rarity == 1 { T::extreme(random) } else { T::ordinary(random) };
        (0..len as u64).map(|at| value(mix(seed, at))).collect()
    }

    /// Puts one end of `values` against a fence.
    #[inline(never)]
    fn fence<T: Element>(&self, name: &'static str, values: &[T], frozen: bool) -> &'static mut [T] {
        let pages = Fenced::new(size_of_val(values));
        let slack = if self.random(name, 5).is_multiple_of(4) { 0 } else { pages.len - size_of_val(values) };
        // SAFETY: the pages are fresh and large enough, and `slack` is a multiple of the element's size.
        let copy = unsafe { std::slice::from_raw_parts_mut(pages.start.add(slack).cast(), values.len()) };
        copy.copy_from_slice(values);
        if frozen {
            pages.freeze();
        }
        self.arguments.borrow_mut().push((name, Box::new(move || pages.digest::<T>())));
        copy
    }

    fn keep<V: 'static>(&self, name: &'static str, value: V, hash: fn(&V) -> u64) -> &'static mut V {
        let address = Box::into_raw(Box::new(value));
        // SAFETY: the box is rebuilt once, after the nest has ended.
        self.arguments.borrow_mut().push((name, Box::new(move || hash(&*unsafe { Box::from_raw(address) }))));
        // SAFETY: nothing else uses the box until then.
        unsafe { &mut *address }
    }

    #[inline(never)]
    pub fn slice<T: Element>(&self, name: &'static str, len: usize, frozen: bool) -> &'static mut [T] {
        self.fence(name, &self.values(name, self.length(name, len)), frozen)
    }

    /// Indices below `limit`, but for extremes.
    pub fn indices(&self, name: &'static str, len: usize, limit: usize) -> &'static [u32] {
        let mut indices = self.values::<u32>(name, self.length(name, len));
        indices.iter_mut().filter(|index| **index <= 100).for_each(|index| *index %= limit.max(1) as u32);
        self.fence(name, &indices, true)
    }

    #[inline(never)]
    pub fn pixels<T: Element>(&self, name: &'static str, len: usize, frozen: bool) -> &'static mut [Pixel<T>] {
        let channels = self.slice::<T>(name, 3 * len, frozen);
        // SAFETY: a pixel is laid out as three elements.
        unsafe { std::slice::from_raw_parts_mut(channels.as_mut_ptr().cast(), channels.len() / 3) }
    }

    #[inline(never)]
    pub fn vec<T: Element>(&self, name: &'static str, len: usize) -> &'static mut Vec<T> {
        let mut values = self.values(name, self.length(name, len));
        values.reserve_exact([0, 10, MOST_ELEMENTS][(self.random(name, 6) % 3) as usize]);
        self.keep(name, values, |values| mix(digest(values), values.capacity() as u64))
    }

    #[inline(never)]
    pub fn rows<T: Element>(&self, name: &'static str, rows: usize, cols: usize) -> &'static mut Vec<Vec<T>> {
        let values = self.values(name, rows * cols);
        let rows = self.row_ranges(name, rows, cols, cols).into_iter().map(|row| values[row].to_vec()).collect();
        self.keep(name, rows, |rows: &Vec<Vec<T>>| rows.iter().fold(0, |state, row| mix(state, digest(row))))
    }

    /// When the array is to be short, either rows are missing or one row is cut.
    fn row_ranges(&self, name: &str, rows: usize, cols: usize, stride: usize) -> Vec<std::ops::Range<usize>> {
        let cut = self.random(name, 7) as usize % (2 * rows + 1);
        let range = |row| row * stride..row * stride + if row == cut { self.length(name, cols) } else { cols };
        (0..if cut < rows { rows } else { self.length(name, rows) }).map(range).collect()
    }

    #[inline(never)]
    pub fn grid<T: Element>(&self, name: &'static str, rows: usize, cols: usize) -> &'static mut Grid<T> {
        let cells = self.values(name, self.length(name, rows * cols));
        self.keep(name, Grid { rows, cols: self.stride(name, cols), cells }, |grid| digest(&grid.cells))
    }

    /// Exactly `len` elements, which may overlap those of other arguments.
    #[inline(never)]
    fn shareable<T: Element>(&self, name: &'static str, len: usize) -> &'static [Cell<T>] {
        const SHARED: usize = 16_000;
        if self.mode != Mode::Overlap {
            return Cell::from_mut(self.fence(name, &self.values(name, len), false)).as_slice_of_cells();
        }
        let shared = &self.shared[T::FAMILY];
        if shared.get().is_null() {
            let values = self.values::<T>("shared", SHARED * 8 / size_of::<T>());
            shared.set(self.fence("shared", &values, false).as_mut_ptr().cast());
        }
        let random = self.random(name, 8) as usize;
        let offset = [0, 1, (random >> 8) % 40, len.saturating_sub(1), len][random % 5];
        if offset + len > SHARED {
            give_up();
        }
        // SAFETY: the shared memory holds `SHARED` elements of the widest type, and is used only through cells.
        unsafe { std::slice::from_raw_parts(shared.get().cast::<Cell<T>>().add(offset), len) }
    }

    pub fn cells<T: Element>(&self, name: &'static str, len: usize) -> &'static [Cell<T>] {
        self.shareable(name, self.length(name, len))
    }

    #[inline(never)]
    pub fn cell_rows<T: Element>(&self, name: &'static str, rows: usize, cols: usize) -> &'static [&'static [Cell<T>]] {
        let (cells, stride) = (self.shareable(name, rows * cols), self.stride(name, cols).min(cols));
        let rows: Vec<_> = self.row_ranges(name, rows, cols, stride).into_iter().map(|row| &cells[row]).collect();
        self.keep(name, rows, |_| 0)
    }

    /// Row-major half of the time; otherwise column-major or upside down.
    #[inline(never)]
    pub fn strided<T: Element>(&self, name: &'static str, rows: usize, cols: usize) -> Strided<T> {
        let (start, shape) = (super::pointer(self.shareable::<T>(name, rows * cols)), [self.length(name, rows), cols]);
        let last_row = start.wrapping_add(rows.saturating_sub(1) * cols);
        match self.random(name, 9) % 4 {
            0 => Strided { origin: start, shape, strides: [1, rows as isize] },
            1 => Strided { origin: last_row, shape, strides: [-(cols as isize), 1] },
            _ => Strided { origin: start, shape, strides: [self.stride(name, cols).min(cols) as isize, 1] },
        }
    }
}
