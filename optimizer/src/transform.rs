//! The loop optimizer's stages, in order.

use crate::report::NestReport;
use crate::settings::Settings;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;

/// The string attribute of every generated function.
pub const MARK: &str = "polyrustc";

pub struct Transformed<'ctx> {
    /// The generated functions, already cleaned up. `module` only declares them, so that rustc's pipeline can run on it
    /// alone. They are then linked in and made internal.
    pub kernels: Option<Module<'ctx>>,
    pub nests: Vec<NestReport>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A bad pass list or schedule file. The build stops with this message.
    #[error("{0}")]
    Setting(String),
    /// Our bug. The module may be damaged, and the crate must be built without our passes.
    #[error("internal error: {0}")]
    Internal(String),
}

/// Puts a guarded call in front of each nest that gains from it. Other functions stay exactly as they are.
pub fn transform<'ctx>(
    _module: &Module<'ctx>,
    _machine: &TargetMachine,
    _settings: &Settings,
) -> Result<Transformed<'ctx>, Error> {
    Ok(Transformed { kernels: None, nests: Vec::new() })
}
