//! What generated nests are linked with: their inputs, their containers, and the record of what they did.
//!
//! `cargo xtask fuzz` compiles this with bare rustc, so it has no dependencies.

mod containers;
mod element;
mod input;
mod memory;
mod reference;

pub use containers::{Grid, Pixel, Strided, each, pointer};
pub use element::Element;
pub use input::Input;
pub use reference::{checked, tick};
pub use std::cell::Cell;

use input::Mode;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static PANIC: RefCell<String> = const { RefCell::new(String::new()) };
    static OBSERVED: Cell<u64> = const { Cell::new(0) };
}

unsafe extern "C" {
    safe fn alarm(seconds: u32) -> u32;
}

/// The inputs that every nest gets, each with the largest size to try first.
const PLAN: [(Mode, usize); 23] = [
    (Mode::Harmless, 3),
    (Mode::Harmless, 9),
    (Mode::Harmless, 20),
    (Mode::Harmless, 40),
    (Mode::Harmless, 70),
    (Mode::Harmless, 70),
    (Mode::Harmless, 300),
    (Mode::Oblong, 1500),
    (Mode::Oblong, 1500),
    (Mode::Oblong, 1500),
    (Mode::NoIterations, 20),
    (Mode::NoElements, 9),
    (Mode::Short, 9),
    (Mode::Short, 40),
    (Mode::Short, 40),
    (Mode::Overlap, 9),
    (Mode::Overlap, 40),
    (Mode::Wrap, 9),
    (Mode::Wrap, 20),
    (Mode::Wrap, 40),
    (Mode::Extremes, 9),
    (Mode::Extremes, 40),
    (Mode::Extremes, 70),
];

/// `NEST explore SEED` finds inputs on which the nest ends soon and is defined. `NEST INPUT...` replays them.
pub fn main(nests: &[fn(&Input)]) {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let nest = nests[arguments[0].parse::<usize>().expect("the nest's number")];
    match &arguments[1..] {
        [verb, seed] if verb == "explore" => explore(nest, seed.parse().expect("a seed")),
        inputs => inputs.iter().for_each(|input| replay(nest, input)),
    }
}

fn explore(nest: fn(&Input), seed: u64) {
    for (at, (mode, largest)) in PLAN.into_iter().enumerate() {
        let mut caps = std::iter::successors(Some(largest), |cap| (*cap > 3).then_some(cap / 2));
        caps.any(|cap| run(nest, Input::new(mode, cap, memory::mix(seed, at as u64) % 1_000_000)));
    }
}

pub fn replay(nest: fn(&Input), input: &str) {
    run(nest, Input::parse(input).expect("an input such as Harmless:70:1"));
}

/// Prints the input and everything that the nest left behind, unless the reference build gave up on it.
fn run(nest: fn(&Input), input: Input) -> bool {
    // A wrong loop bound must not hang the campaign.
    alarm(30);
    panic::set_hook(Box::new(|info| PANIC.set(info.to_string().replace('\n', " "))));
    reference::refuel();
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| nest(&input)));
    let name = format!("{input} n={} m={} p={}", input.size("n"), input.size("m"), input.size("p"));
    let (memory, observed, panic) = (input.finish(), OBSERVED.take(), PANIC.take());
    let defined = !outcome.is_err_and(|payload| payload.is::<reference::GaveUp>());
    if defined {
        println!("{name} {memory}observed={observed:x} {panic}");
    }
    defined
}

/// A side effect whose order and value count.
pub fn observe(value: impl Element) {
    record(value.bits());
}

#[inline(never)]
fn record(bits: u64) {
    OBSERVED.set(memory::mix(OBSERVED.get(), bits));
}
