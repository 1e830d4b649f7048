//! What the back end is asked, and what it answers. Plain data: using it loads no LLVM.

use crate::report::NestReport;
use crate::settings::Settings;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Job {
    /// Extracts the small functions that other crates may want to look into. Yields one module, or none.
    ExportAccessors,
    /// Takes out the source positions that do not reach the object. Yields one module, or none if it has no such thing.
    RemovePositions,
    /// Compiles the first input. Further inputs are the accessors of other crates, dependants first.
    Compile(Box<Compile>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compile {
    pub options: Options,
    pub settings: Settings,
    /// When the module is a whole program, the functions whose nests have not been looked at yet.
    pub own_functions: Option<Vec<String>>,
}

/// The choices of rustc's command line that do not travel in the bitcode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    pub level: Level,
    pub relocation: Relocation,
    pub code_model: CodeModel,
    pub vectorize_loops: bool,
    pub vectorize_slp: bool,
    pub llvm_arguments: Vec<String>,
    /// The line tables are there only to locate nests.
    pub strip_debug_info: bool,
    /// Reports are to name variables. Otherwise LLVM spends no time on names, as under rustc.
    pub keep_names: bool,
    pub output: Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    O2,
    O3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relocation {
    Pic,
    Static,
    DynamicNoPic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CodeModel {
    Small,
    Kernel,
    Medium,
    Large,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Output {
    Object,
    /// An object with a `.llvmbc` section, for links with and without LTO.
    ObjectWithBitcode,
    /// Bitcode with a summary, for LTO alone.
    Bitcode,
    /// The reports alone.
    Nothing,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Product {
    /// These travel beside the rest, as they are.
    #[serde(skip)]
    pub files: Vec<Vec<u8>>,
    pub nests: Vec<NestReport>,
    /// The assembler reads files that no cache key covers.
    pub has_hidden_inputs: bool,
}
