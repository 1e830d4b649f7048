//! The calls of LLVM's C API that inkwell lacks, or wraps in a way that does not suit us.

use crate::transform::Error;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::targets::TargetMachine;
use inkwell::values::{AsValueRef, FunctionValue, GlobalValue};
use llvm_sys::core::*;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::prelude::{LLVMDiagnosticInfoRef, LLVMValueRef};
use llvm_sys::transforms::pass_builder::*;
use llvm_sys::{LLVMDiagnosticSeverity, LLVMOpcode, LLVMTypeKind};
use std::ffi::{CStr, CString, c_char, c_void};
use std::marker::PhantomData;

pub fn internal(cause: impl ToString) -> Error {
    Error::Internal(cause.to_string())
}

/// Major, minor and patch.
pub fn version() -> [u32; 3] {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: three valid places to write to.
    unsafe { LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    [major, minor, patch]
}

/// Sets LLVM's global options. LLVM ends the process if it does not know one.
pub fn set_options(options: &[&str]) {
    let words: Vec<_> = ["polyrustc"].iter().chain(options).filter_map(|word| CString::new(*word).ok()).collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: the pointers are to strings that outlive the call.
    unsafe { llvm_sys::support::LLVMParseCommandLineOptions(pointers.len() as i32, pointers.as_ptr(), c"".as_ptr()) }
}

pub fn parse<'ctx>(context: &'ctx Context, bitcode: &[u8]) -> Result<Module<'ctx>, Error> {
    Module::parse_bitcode_from_buffer(&MemoryBuffer::create_from_memory_range(bitcode, ""), context).map_err(internal)
}

/// A function's body is read only by [`read_body`]. Until then it looks empty.
pub fn parse_lazily<'ctx>(context: &'ctx Context, bitcode: &[u8]) -> Result<Module<'ctx>, Error> {
    let buffer = std::mem::ManuallyDrop::new(MemoryBuffer::create_from_memory_range_copy(bitcode, ""));
    let mut module = std::ptr::null_mut();
    // SAFETY: the module takes over the buffer, and is used only if it was made.
    unsafe {
        match llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2(context.raw(), buffer.as_mut_ptr(), &mut module) {
            0 => Ok(Module::new(module)),
            _ => Err(internal("the bitcode cannot be read")),
        }
    }
}

/// The C API has no call for this, but a pass manager does it first, even one without passes.
pub fn read_body(function: FunctionValue) {
    // SAFETY: the manager is of the function's own module, and is freed after its one use.
    unsafe {
        let manager = LLVMCreateFunctionPassManagerForModule(LLVMGetGlobalParent(function.as_value_ref()));
        LLVMRunFunctionPassManager(manager, function.as_value_ref());
        LLVMDisposePassManager(manager);
    }
}

/// Runs a pass list with rustc's tuning.
pub fn try_passes(module: &Module, passes: &str, machine: Option<&TargetMachine>) -> Result<(), String> {
    let passes = CString::new(passes).map_err(|error| error.to_string())?;
    let machine = machine.map_or(std::ptr::null_mut(), TargetMachine::as_mut_ptr);
    // SAFETY: the machine may be null; the options and the message are freed once, after their last use.
    unsafe {
        let options = LLVMCreatePassBuilderOptions();
        LLVMPassBuilderOptionsSetMergeFunctions(options, 1);
        let error = LLVMRunPasses(module.as_mut_ptr(), passes.as_ptr(), machine, options);
        LLVMDisposePassBuilderOptions(options);
        if error.is_null() {
            return Ok(());
        }
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(text)
    }
}

pub fn run_passes(module: &Module, passes: &str, machine: Option<&TargetMachine>) -> Result<(), Error> {
    try_passes(module, passes, machine).map_err(internal)
}

/// Runs `work`, and gives the errors and warnings that LLVM raised meanwhile.
pub fn with_diagnostics<T>(module: &Module, work: impl FnOnce() -> T) -> (T, Vec<String>) {
    extern "C" fn collect(diagnostic: LLVMDiagnosticInfoRef, messages: *mut c_void) {
        use LLVMDiagnosticSeverity::{LLVMDSError, LLVMDSWarning};
        // SAFETY: `messages` is the vector below, which lives as long as this handler is installed.
        unsafe {
            if matches!(LLVMGetDiagInfoSeverity(diagnostic), LLVMDSError | LLVMDSWarning) {
                let text = LLVMGetDiagInfoDescription(diagnostic);
                (*messages.cast::<Vec<String>>()).push(CStr::from_ptr(text).to_string_lossy().into_owned());
                LLVMDisposeMessage(text);
            }
        }
    }
    let mut messages = Vec::new();
    // SAFETY: the handler is replaced before `messages` moves.
    unsafe {
        let context = LLVMGetModuleContext(module.as_mut_ptr());
        LLVMContextSetDiagnosticHandler(context, Some(collect), (&raw mut messages).cast());
        let result = work();
        LLVMContextSetDiagnosticHandler(context, None, std::ptr::null_mut());
        (result, messages)
    }
}

/// inkwell's own version leaves the context with a handler that points into a dead stack frame.
pub fn link<'ctx>(module: &Module<'ctx>, other: Module<'ctx>) -> Result<(), Error> {
    let other = std::mem::ManuallyDrop::new(other);
    // SAFETY: both are of one context, and LLVM takes over `other`.
    let link = || unsafe { llvm_sys::linker::LLVMLinkModules2(module.as_mut_ptr(), other.as_mut_ptr()) };
    match with_diagnostics(module, link) {
        (0, _) => Ok(()),
        (_, messages) => Err(internal(messages.join("; "))),
    }
}

pub fn append_assembly(module: &Module, assembly: &str) {
    // SAFETY: a pointer with its length.
    unsafe { LLVMAppendModuleInlineAsm(module.as_mut_ptr(), assembly.as_ptr().cast(), assembly.len()) }
}

/// The functions, then the variables.
pub fn globals<'ctx>(module: &Module<'ctx>) -> Vec<GlobalValue<'ctx>> {
    module.get_functions().map(FunctionValue::as_global_value).chain(module.get_globals()).collect()
}

pub fn global<'ctx>(module: &Module<'ctx>, name: &str) -> Option<GlobalValue<'ctx>> {
    module.get_function(name).map(FunctionValue::as_global_value).or_else(|| module.get_global(name))
}

pub fn name(global: GlobalValue) -> String {
    global.get_name().to_string_lossy().into_owned()
}

pub fn is_local(global: GlobalValue) -> bool {
    matches!(global.get_linkage(), Linkage::Internal | Linkage::Private)
}

pub fn remove_comdat(global: GlobalValue) {
    // SAFETY: null stands for no comdat.
    unsafe { llvm_sys::comdat::LLVMSetComdat(global.as_value_ref(), std::ptr::null_mut()) }
}

/// For `llvm.used` and its like, to which nothing refers.
pub fn delete_unused(variable: GlobalValue) {
    // SAFETY: deleting is sound once there is no use.
    unsafe {
        assert!(LLVMGetFirstUse(variable.as_value_ref()).is_null());
        variable.delete();
    }
}

/// What `global_asm!` and naked functions leave.
pub fn assembly(module: &Module) -> String {
    // SAFETY: LLVM gives the length of the text that it points to.
    String::from_utf8_lossy(&unsafe { copy(|length| LLVMGetModuleInlineAsm(module.as_mut_ptr(), length)) }).into()
}

/// # Safety
/// `get` must write the length of the bytes that it returns.
unsafe fn copy(get: impl FnOnce(&mut usize) -> *const c_char) -> Vec<u8> {
    let mut length = 0;
    let start = get(&mut length);
    // SAFETY: the caller's promise. The pointer may be null when there is nothing to read.
    if length == 0 { Vec::new() } else { unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec() }
}

pub fn has_metadata(variable: GlobalValue) -> bool {
    let mut count = 0;
    // SAFETY: the copy is freed at once.
    unsafe { LLVMDisposeValueMetadataEntries(LLVMGlobalCopyAllMetadata(variable.as_value_ref(), &mut count)) };
    count > 0
}

/// Empties each compile unit's lists of enumerations and variables, which are described whether or not they are used.
pub fn forget_variables_in_debug_info(module: &Module) {
    const ENUMERATIONS: u32 = 4;
    const VARIABLES: u32 = 6;
    for unit in module.get_global_metadata("llvm.dbg.cu") {
        for list in [ENUMERATIONS, VARIABLES] {
            // SAFETY: a compile unit has these operands, and either may be null.
            unsafe { LLVMReplaceMDNodeOperandWith(unit.as_value_ref(), list, std::ptr::null_mut()) }
        }
    }
}

/// Each alias, and what it stands for.
pub fn aliases<'ctx>(module: &Module<'ctx>) -> Vec<(GlobalValue<'ctx>, Value<'ctx>)> {
    // SAFETY: walks the module's own list until its end.
    unsafe {
        let present = |alias: LLVMValueRef| (!alias.is_null()).then_some(alias);
        let first = present(LLVMGetFirstGlobalAlias(module.as_mut_ptr()));
        let aliases = std::iter::successors(first, |alias| present(LLVMGetNextGlobalAlias(*alias)));
        aliases.map(|alias| (GlobalValue::new(alias), Value(LLVMAliasGetAliasee(alias), PhantomData))).collect()
    }
}

/// The C API cannot delete an alias. This leaves it private and unused, for `globaldce`.
pub fn replace_with_declaration(module: &Module, alias: GlobalValue) {
    let name = alias.get_name().to_owned();
    alias.set_name("");
    // SAFETY: the declaration has the alias's type, and both are pointers.
    unsafe {
        let kind = LLVMGlobalGetValueType(alias.as_value_ref());
        let add = if LLVMGetTypeKind(kind) == LLVMTypeKind::LLVMFunctionTypeKind {
            |module, kind, name| LLVMAddFunction(module, name, kind)
        } else {
            |module, kind, name| LLVMAddGlobal(module, kind, name)
        };
        let declaration = add(module.as_mut_ptr(), kind, name.as_ptr());
        GlobalValue::new(declaration).set_visibility(alias.get_visibility());
        LLVMReplaceAllUsesWith(alias.as_value_ref(), declaration);
    }
    alias.set_linkage(Linkage::Private);
}

/// Any value, as a node in the graph of operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'ctx>(LLVMValueRef, PhantomData<&'ctx Context>);

pub enum Kind<'ctx> {
    Function(FunctionValue<'ctx>),
    Variable(GlobalValue<'ctx>),
    Alias,
    /// A constant that is no symbol, though its operands may be.
    Constant,
    /// An instruction, argument or block, metadata or inline assembly.
    Other,
}

impl<'ctx> Value<'ctx> {
    pub fn of(value: impl AsValueRef + 'ctx) -> Self {
        Self(value.as_value_ref(), PhantomData)
    }

    pub fn kind(self) -> Kind<'ctx> {
        // SAFETY: each wrapper is made only after the test for its class.
        unsafe {
            if !LLVMIsAFunction(self.0).is_null() {
                FunctionValue::new(self.0).map_or(Kind::Other, Kind::Function)
            } else if !LLVMIsAGlobalVariable(self.0).is_null() {
                Kind::Variable(GlobalValue::new(self.0))
            } else if !LLVMIsAGlobalValue(self.0).is_null() {
                Kind::Alias
            } else if !LLVMIsAConstant(self.0).is_null() {
                Kind::Constant
            } else {
                Kind::Other
            }
        }
    }

    pub fn as_global(self) -> Option<GlobalValue<'ctx>> {
        // SAFETY: made only after the test for its class.
        unsafe { (!LLVMIsAGlobalValue(self.0).is_null()).then(|| GlobalValue::new(self.0)) }
    }

    /// Those of an instruction or a constant. A variable's one operand is its initializer.
    pub fn operands(self) -> impl Iterator<Item = Self> {
        // SAFETY: only users are asked, and only for the operands that they have.
        let count = unsafe { if LLVMIsAUser(self.0).is_null() { 0 } else { LLVMGetNumOperands(self.0) as u32 } };
        (0..count).map(move |index| Self(unsafe { LLVMGetOperand(self.0, index) }, PhantomData))
    }

    /// What a call or an `invoke` calls.
    pub fn callee(self) -> Option<Self> {
        // SAFETY: the opcode of anything but an instruction is not read, and only calls are asked for a callee.
        unsafe {
            use LLVMOpcode::{LLVMCall, LLVMCallBr, LLVMInvoke};
            let is_call = !LLVMIsAInstruction(self.0).is_null()
                && matches!(LLVMGetInstructionOpcode(self.0), LLVMCall | LLVMInvoke | LLVMCallBr);
            is_call.then(|| Self(LLVMGetCalledValue(self.0), PhantomData))
        }
    }

    /// The contents of a constant array of bytes.
    pub fn bytes(self) -> Option<Vec<u8>> {
        // SAFETY: asked only after the test for its class.
        unsafe { (!LLVMIsAConstantDataArray(self.0).is_null()).then(|| copy(|length| LLVMGetAsString(self.0, length))) }
    }

    pub fn remove_metadata(self, kind: u32) {
        // SAFETY: done only after the test for an instruction. Null stands for no metadata.
        unsafe {
            if !LLVMIsAInstruction(self.0).is_null() {
                LLVMSetMetadata(self.0, kind, std::ptr::null_mut());
            }
        }
    }

    /// The text of an `asm!`.
    pub fn assembly(self) -> Option<String> {
        // SAFETY: asked only after the test for its class.
        let text = unsafe {
            (!LLVMIsAInlineAsm(self.0).is_null()).then(|| copy(|length| LLVMGetInlineAsmAsmString(self.0, length)))
        };
        text.map(|text| String::from_utf8_lossy(&text).into())
    }
}

pub fn instructions<'ctx>(function: FunctionValue<'ctx>) -> impl Iterator<Item = Value<'ctx>> {
    function.get_basic_block_iter().flat_map(|block| block.get_instructions()).map(Value::of)
}
