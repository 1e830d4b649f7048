//! Reading, linking and running passes on whole modules, where inkwell lacks the call or wraps it badly for us.

use super::{Shelf, Unit, Value, api, text};
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::support::LLVMString;
use inkwell::targets::TargetMachine;
use llvm_sys::LLVMDiagnosticSeverity::{LLVMDSError, LLVMDSWarning};
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::prelude::{LLVMDiagnosticInfoRef, LLVMValueRef};
use llvm_sys::transforms::pass_builder::*;
use std::ffi::{CStr, CString, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

/// What LLVM said was wrong.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Failure(String);

impl From<LLVMString> for Failure {
    fn from(message: LLVMString) -> Failure {
        Failure(message.to_string())
    }
}

/// Major, minor and patch.
pub fn version() -> [u32; 3] {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    api!(LLVMGetVersion(&mut major, &mut minor, &mut patch));
    [major, minor, patch]
}

/// Sets LLVM's global options. LLVM ends the process if it does not know one.
pub fn set_options(options: &[&str]) {
    let words: Vec<_> = ["polyrustc"].iter().chain(options).filter_map(|word| CString::new(*word).ok()).collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: the pointers are to strings that outlive the call.
    unsafe { llvm_sys::support::LLVMParseCommandLineOptions(pointers.len() as i32, pointers.as_ptr(), c"".as_ptr()) }
}

pub fn discard_names(context: &Context) {
    api!(LLVMContextSetDiscardValueNames(context.raw(), 1));
}

pub fn parse<'ctx>(context: &'ctx Context, bitcode: &[u8]) -> Result<Module<'ctx>, Failure> {
    Ok(Module::parse_bitcode_from_buffer(&MemoryBuffer::create_from_memory_range(bitcode, ""), context)?)
}

/// A function's body is read only by [`Value::read_body`]. Until then it looks empty.
pub fn parse_lazily<'ctx>(context: &'ctx Context, bitcode: &[u8]) -> Result<Module<'ctx>, Failure> {
    let buffer = ManuallyDrop::new(MemoryBuffer::create_from_memory_range_copy(bitcode, ""));
    let mut module = null_mut();
    // SAFETY: the module takes over the buffer, and is used only if it was made.
    unsafe {
        match llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2(context.raw(), buffer.as_mut_ptr(), &mut module) {
            0 => Ok(Module::new(module)),
            _ => Err(Failure("the bitcode cannot be read".into())),
        }
    }
}

/// inkwell's own version verifies the whole module first.
pub fn copy<'ctx>(module: &Module<'ctx>) -> Module<'ctx> {
    // SAFETY: the clone is a new module that we own.
    unsafe { Module::new(api!(LLVMCloneModule(module.as_mut_ptr()))) }
}

/// A copy in which the other functions are empty.
pub fn copy_with_bodies<'ctx>(module: &Module<'ctx>, wanted: impl Fn(Value) -> bool) -> Module<'ctx> {
    let shelf = Shelf::of(module, |function| !wanted(function));
    let copy = copy(module);
    Unit::of(module).functions().into_iter().for_each(|function| shelf.put_back(function));
    copy
}

pub fn verify(module: &Module) -> Result<(), Failure> {
    Ok(module.verify()?)
}

pub fn run_passes(module: &Module, passes: &str, machine: Option<&TargetMachine>) -> Result<(), Failure> {
    run(module, passes, machine, false)
}

/// One of LLVM's standard pipelines, tuned as rustc tunes it.
pub fn run_pipeline(module: &Module, pipeline: &str, machine: &TargetMachine) -> Result<(), Failure> {
    run(module, pipeline, Some(machine), true)
}

fn run(module: &Module, passes: &str, machine: Option<&TargetMachine>, merge_functions: bool) -> Result<(), Failure> {
    let passes = CString::new(passes).map_err(|error| Failure(error.to_string()))?;
    let machine = machine.map_or(null_mut(), TargetMachine::as_mut_ptr);
    // SAFETY: the machine may be null; the options and the message are freed once, after their last use.
    unsafe {
        let options = LLVMCreatePassBuilderOptions();
        LLVMPassBuilderOptionsSetMergeFunctions(options, merge_functions.into());
        let error = LLVMRunPasses(module.as_mut_ptr(), passes.as_ptr(), machine, options);
        LLVMDisposePassBuilderOptions(options);
        if error.is_null() {
            return Ok(());
        }
        let message = LLVMGetErrorMessage(error);
        let failure = Failure(CStr::from_ptr(message).to_string_lossy().into_owned());
        LLVMDisposeErrorMessage(message);
        Err(failure)
    }
}

/// Runs `work`, and gives the errors and warnings that LLVM raised meanwhile.
pub fn with_diagnostics<T>(module: &Module, work: impl FnOnce() -> T) -> (T, Option<Failure>) {
    extern "C" fn collect(diagnostic: LLVMDiagnosticInfoRef, messages: *mut c_void) {
        if matches!(api!(LLVMGetDiagInfoSeverity(diagnostic)), LLVMDSError | LLVMDSWarning) {
            let message = super::owned_text(api!(LLVMGetDiagInfoDescription(diagnostic)));
            // SAFETY: `messages` is the vector below, which lives as long as this handler is installed.
            unsafe { (*messages.cast::<Vec<String>>()).push(message) };
        }
    }
    let (context, mut messages) = (Unit::of(module).context(), Vec::<String>::new());
    api!(LLVMContextSetDiagnosticHandler(context, Some(collect), (&raw mut messages).cast()));
    let result = work();
    api!(LLVMContextSetDiagnosticHandler(context, None, null_mut()));
    (result, (!messages.is_empty()).then(|| Failure(messages.join("; "))))
}

/// inkwell's own version leaves the context with a handler that points into a dead stack frame.
pub fn link<'ctx>(module: &Module<'ctx>, other: Module<'ctx>) -> Result<(), Failure> {
    let other = ManuallyDrop::new(other);
    // SAFETY: both are of one context, and LLVM takes over `other`.
    let link = || unsafe { llvm_sys::linker::LLVMLinkModules2(module.as_mut_ptr(), other.as_mut_ptr()) };
    match with_diagnostics(module, link) {
        (0, _) => Ok(()),
        (_, failure) => Err(failure.unwrap_or_else(|| Failure("two modules cannot be linked".into()))),
    }
}

const COMPILE_UNITS: &CStr = c"llvm.dbg.cu";

impl Unit {
    /// What `global_asm!` and naked functions leave.
    pub fn assembly(self) -> String {
        text(|length| api!(LLVMGetModuleInlineAsm(self.0, length)))
    }

    pub fn append_assembly(self, assembly: &str) {
        api!(LLVMAppendModuleInlineAsm(self.0, assembly.as_ptr().cast(), assembly.len()));
    }

    fn compile_units(self) -> Vec<LLVMValueRef> {
        let mut units =
            vec![null_mut(); api!(LLVMGetNamedMetadataNumOperands(self.0, COMPILE_UNITS.as_ptr())) as usize];
        api!(LLVMGetNamedMetadataOperands(self.0, COMPILE_UNITS.as_ptr(), units.as_mut_ptr()));
        units
    }

    /// Lists `other`'s debug compile units here as well, so that its functions may move here.
    pub fn adopt_compile_units(self, other: Unit) {
        for unit in other.compile_units() {
            api!(LLVMAddNamedMetadataOperand(self.0, COMPILE_UNITS.as_ptr(), unit));
        }
    }

    /// Empties each compile unit's lists of enumerations and variables, which are described whether or not they are used.
    pub fn forget_variables_in_debug_info(self) {
        const ENUMERATIONS: u32 = 4;
        const VARIABLES: u32 = 6;
        for unit in self.compile_units() {
            [ENUMERATIONS, VARIABLES]
                .into_iter()
                .for_each(|list| api!(LLVMReplaceMDNodeOperandWith(unit, list, null_mut())));
        }
    }
}

impl Value {
    /// The C API has no call for this, but a pass manager does it first, even one without passes.
    pub fn read_body(self) {
        let manager = api!(LLVMCreateFunctionPassManagerForModule(self.unit().0));
        api!(LLVMRunFunctionPassManager(manager, self.0));
        api!(LLVMDisposePassManager(manager));
    }
}
