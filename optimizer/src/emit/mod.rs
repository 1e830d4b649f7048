//! Writes LLVM IR: the outlined function for each target, and the call in front of the original nest.

mod call;
mod counters;
mod dispatch;
mod entrance;
mod guard;
mod indices;
mod kernel;
mod loops;
mod memory;
mod operations;
mod rows;
mod scratch;
mod statements;
mod threads;

pub use call::install;
pub use counters::counter;
pub use dispatch::entry;
pub use entrance::{SizeTest, divert};
pub use kernel::kernel;

use crate::algebra::Var;
use crate::llvm::{Block, Builder, Linkage, Ty, Unit, Value};
use crate::lower::Object;
use crate::model::{Frame, Type};
use crate::target::Level;
use crate::transform::MARK;
use std::collections::{BTreeMap, HashMap};

/// The state of writing one function.
struct Emitter<'a> {
    builder: Builder,
    frame: &'a Frame,
    level: Level,
    inputs: Vec<Value>,
    /// Each parameter computed so far, at its own type.
    params: BTreeMap<usize, Value>,
    /// Loop variables and sizes as 64-bit integers, and buffers as pointers.
    vars: BTreeMap<Var, Value>,
    /// The loop variables, outermost first.
    nesting: Vec<Var>,
    /// While arithmetic is checked: whether any of it has overflowed.
    overflow: Option<Value>,
    /// The active vector lanes of the statement being written, if not all are.
    mask: Option<Value>,
    /// Those of them whose indices reach the read being written, if not all do.
    valid: Option<Value>,
    /// The `alias.scope` and `noalias` lists of each object.
    scopes: HashMap<Object, (Value, Value)>,
    registers: HashMap<(usize, Vec<u32>), Value>,
    /// Harmless memory for accesses that must not happen.
    dummy: Option<Value>,
    /// Where a failed check on data goes.
    give_up: Option<Block>,
    /// Within a step of a pipeline: the inner loop, and where this step publishes its progress.
    stage: Option<(Var, Value)>,
}

impl<'a> Emitter<'a> {
    fn new(builder: Builder, frame: &'a Frame, inputs: Vec<Value>) -> Emitter<'a> {
        let (params, vars, nesting, scopes, registers) = Default::default();
        Emitter {
            builder,
            frame,
            level: Level::Sse2,
            inputs,
            params,
            vars,
            nesting,
            overflow: None,
            mask: None,
            valid: None,
            scopes,
            registers,
            dummy: None,
            give_up: None,
            stage: None,
        }
    }

    fn ty(&self, ty: Type) -> Ty {
        self.builder.unit.ty(ty)
    }
}

/// A new internal function that carries our mark and is compiled as `like` is.
fn generated(unit: Unit, name: &str, ty: Ty, like: Value) -> Value {
    let function = unit.define(name, ty);
    function.set_linkage(Linkage::LLVMInternalLinkage);
    function.add_string_attribute(MARK, "");
    function.add_attribute("nounwind");
    for name in [
        "target-cpu",
        "target-features",
        "tune-cpu",
        "frame-pointer",
        "probe-stack",
        "min-legal-vector-width",
        "prefer-vector-width",
    ] {
        like.string_attribute(name).into_iter().for_each(|value| function.add_string_attribute(name, &value));
    }
    for name in ["uwtable", "noredzone", "nonlazybind"] {
        like.attribute(name)
            .into_iter()
            .for_each(|value| function.add_attribute_at(llvm_sys::LLVMAttributeFunctionIndex, name, value));
    }
    function
}

/// A function of the C library, and whether the program has it.
fn weak(builder: &Builder, name: &str, ty: Ty) -> (Value, Value) {
    let function = builder.unit.declare(name, ty);
    function.set_linkage(Linkage::LLVMExternalWeakLinkage);
    (function, builder.is_nonzero(function))
}
