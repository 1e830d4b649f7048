//! Builds temporary cargo projects with and without the wrapper.
//!
//! ```no_run
//! let project = polyrustc_tests::Project::program("fn main() { println!(\"hello\") }");
//! let build = project.wrapped().env("POLY_OPTIMIZE", "force").build();
//! assert_eq!(build.run("app"), project.plain().build().run("app"));
//! assert!(build.optimized().is_empty());
//! ```

mod build;
mod project;
mod tool;

pub use build::{Build, Cargo, Runs, stdout_of};
pub use polyrustc::record::{LogEntry, Record, Source};
pub use polyrustc_optimizer::report::{NestReport, Outcome};
pub use project::Project;
pub use tool::tool;
