//! The loop optimizer, through the real cargo. Each test compares a program with its unoptimized build, and checks
//! which path its nests took.

mod budgets;
mod controls;
mod examples;
mod forms;
mod pitfalls;
mod pixels;
mod program;
mod refusals;
mod resources;
mod schedules;
mod sizes;
mod traps;
