//! Everything between cargo and the loop optimizer, through the real cargo.

mod accessors;
mod commands;
mod contract;
mod fallbacks;
mod fixture;
mod flags;
mod kernel;
mod profiles;
mod same_code;
mod settings;
mod shapes;
