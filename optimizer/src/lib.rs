//! Bitcode and settings in; object and report out. Knows neither cargo nor the cache.

pub mod backend;
pub mod report;
pub mod settings;
pub mod transform;
