//! Bitcode and settings in; object and report out. Knows neither cargo nor the cache.

pub mod backend;
pub mod report;
pub mod settings;
pub mod transform;

mod algebra;
mod budget;
mod emit;
mod exchange;
mod family;
mod isl;
mod lift;
mod llvm;
mod lower;
mod model;
mod nest;
mod prepare;
mod refusal;
mod schedule;
mod structure;
mod survey;
mod target;
mod timing;
mod workers;
