//! Functions, variables and aliases, as the linker sees them.

use super::types::c_string;
use super::{Linkage, Ty, Unit, Value, api};
use llvm_sys::comdat::*;
use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use llvm_sys::{LLVMUnnamedAddr, LLVMVisibility};
use std::iter::successors;

type First = unsafe extern "C" fn(LLVMModuleRef) -> LLVMValueRef;
type Next = unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef;

impl Unit {
    fn list(self, first: First, next: Next) -> Vec<Value> {
        // SAFETY: walks one of the module's own lists until its end.
        unsafe { successors(Value::new(first(self.0)), |one| Value::new(next(one.0))).collect() }
    }

    pub fn functions(self) -> Vec<Value> {
        self.list(llvm_sys::core::LLVMGetFirstFunction, llvm_sys::core::LLVMGetNextFunction)
    }

    pub fn variables(self) -> Vec<Value> {
        self.list(llvm_sys::core::LLVMGetFirstGlobal, llvm_sys::core::LLVMGetNextGlobal)
    }

    pub fn aliases(self) -> Vec<Value> {
        self.list(llvm_sys::core::LLVMGetFirstGlobalAlias, llvm_sys::core::LLVMGetNextGlobalAlias)
    }

    /// The functions, then the variables.
    pub fn objects(self) -> Vec<Value> {
        [self.functions(), self.variables()].concat()
    }

    /// The objects, then the aliases. A copy of the module has them in the same order.
    pub fn symbols(self) -> Vec<Value> {
        [self.objects(), self.aliases()].concat()
    }

    pub fn function(self, name: &str) -> Option<Value> {
        Value::new(api!(LLVMGetNamedFunctionWithLength(self.0, name.as_ptr().cast(), name.len())))
    }

    pub fn object(self, name: &str) -> Option<Value> {
        self.function(name)
            .or_else(|| Value::new(api!(LLVMGetNamedGlobalWithLength(self.0, name.as_ptr().cast(), name.len()))))
    }

    /// The function of that name, declared now if it is new.
    pub fn declare(self, name: &str, ty: Ty) -> Value {
        self.function(name).unwrap_or_else(|| self.define(name, ty))
    }

    /// A new function. LLVM makes the name unique.
    pub fn define(self, name: &str, ty: Ty) -> Value {
        Value(api!(LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0)))
    }

    /// A new private variable.
    pub fn variable(self, initial: Value, constant: bool) -> Value {
        let variable = Value(api!(LLVMAddGlobal(self.0, initial.ty().0, c"polyrustc.data".as_ptr())));
        api!(LLVMSetInitializer(variable.0, initial.0));
        api!(LLVMSetGlobalConstant(variable.0, constant.into()));
        variable.set_linkage(Linkage::LLVMPrivateLinkage);
        variable
    }

    pub fn c_string(self, text: &str) -> Value {
        self.variable(Value(api!(LLVMConstStringInContext2(self.context(), text.as_ptr().cast(), text.len(), 0))), true)
    }
}

impl Value {
    pub fn unit(self) -> Unit {
        Unit(api!(LLVMGetGlobalParent(self.0)))
    }

    pub fn is_symbol(self) -> bool {
        !api!(LLVMIsAGlobalValue(self.0)).is_null()
    }

    pub fn is_function(self) -> bool {
        !api!(LLVMIsAFunction(self.0)).is_null()
    }

    pub fn is_variable(self) -> bool {
        !api!(LLVMIsAGlobalVariable(self.0)).is_null()
    }

    pub fn is_constant_variable(self) -> bool {
        self.is_variable() && api!(LLVMIsGlobalConstant(self.0)) != 0
    }

    /// Whether it is a constant variable whose address does not matter.
    pub fn is_literal(self) -> bool {
        self.is_constant_variable() && api!(LLVMGetUnnamedAddress(self.0)) == LLVMUnnamedAddr::LLVMGlobalUnnamedAddr
    }

    pub fn is_thread_local(self) -> bool {
        self.is_variable() && api!(LLVMIsThreadLocal(self.0)) != 0
    }

    pub fn value_type(self) -> Ty {
        Ty(api!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn linkage(self) -> Linkage {
        api!(LLVMGetLinkage(self.0))
    }

    pub fn set_linkage(self, linkage: Linkage) {
        api!(LLVMSetLinkage(self.0, linkage));
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    pub fn is_declaration(self) -> bool {
        api!(LLVMIsDeclaration(self.0)) != 0
    }

    pub fn is_hidden(self) -> bool {
        api!(LLVMGetVisibility(self.0)) == LLVMVisibility::LLVMHiddenVisibility
    }

    pub fn hide(self) {
        api!(LLVMSetVisibility(self.0, LLVMVisibility::LLVMHiddenVisibility));
    }

    pub fn has_section(self) -> bool {
        let name = api!(LLVMGetSection(self.0));
        // SAFETY: a name that is not null is a C string.
        !name.is_null() && unsafe { *name != 0 }
    }

    pub fn set_section(self, name: &str) {
        api!(LLVMSetSection(self.0, c_string(name).as_ptr()));
    }

    pub fn has_comdat(self) -> bool {
        // SAFETY: the object is live.
        unsafe { !LLVMGetComdat(self.0).is_null() }
    }

    /// One that is named after it, and that the linker never merges with another.
    pub fn give_own_comdat(self) {
        // SAFETY: the object and its module are live.
        unsafe {
            let comdat = LLVMGetOrInsertComdat(self.unit().0, c_string(&self.name()).as_ptr());
            LLVMSetComdatSelectionKind(comdat, LLVMComdatSelectionKind::LLVMNoDuplicatesComdatSelectionKind);
            LLVMSetComdat(self.0, comdat);
        }
    }

    pub fn remove_comdat(self) {
        // SAFETY: the object is live, and null means no comdat.
        unsafe { LLVMSetComdat(self.0, std::ptr::null_mut()) }
    }

    pub fn has_metadata(self) -> bool {
        let mut count = 0;
        api!(LLVMDisposeValueMetadataEntries(api!(LLVMGlobalCopyAllMetadata(self.0, &mut count))));
        count > 0
    }

    /// For `llvm.used` and its like, to which nothing refers.
    pub fn delete_variable(self) {
        assert!(self.users().is_empty());
        api!(LLVMDeleteGlobal(self.0));
    }

    /// Makes a declaration of a variable, or of a function that has lost its blocks.
    pub fn define_elsewhere(self) {
        if self.is_variable() {
            api!(LLVMSetInitializer(self.0, std::ptr::null_mut()));
        }
        api!(LLVMGlobalClearMetadata(self.0));
        self.remove_comdat();
        self.set_linkage(Linkage::LLVMExternalLinkage);
        // It stays known to be near. The object would list a hidden symbol even if nothing used it.
        api!(LLVMSetVisibility(self.0, LLVMVisibility::LLVMDefaultVisibility));
    }

    /// A copy in `unit` of a function declaration or constant that a pass added to another module.
    pub fn redeclare(self, unit: Unit) -> Value {
        if self.is_variable() {
            let copy = unit.variable(self.operand(0), true);
            copy.set_alignment(self.alignment());
            return copy;
        }
        unit.declare(&self.name(), self.value_type())
    }
}
