//! Types, constants, and the module that they are made for.

use super::{Value, api};
use crate::model::Type;
use inkwell::module::Module;
use llvm_sys::LLVMTypeKind as Kind;
use llvm_sys::prelude::*;
use llvm_sys::target::{LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMOffsetOfElement};
use std::ffi::CString;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty(pub(super) LLVMTypeRef);

/// A module.
#[derive(Clone, Copy, PartialEq)]
pub struct Unit(pub(super) LLVMModuleRef);

impl Ty {
    pub(super) fn context(self) -> LLVMContextRef {
        api!(LLVMGetTypeContext(self.0))
    }

    fn kind(self) -> Kind {
        api!(LLVMGetTypeKind(self.0))
    }

    /// The model's name for it, if it has one.
    pub fn scalar(self) -> Option<Type> {
        match self.kind() {
            Kind::LLVMIntegerTypeKind => {
                Some(Type::Int(api!(LLVMGetIntTypeWidth(self.0)))).filter(|ty| ty.bits() <= 128)
            }
            Kind::LLVMFloatTypeKind => Some(Type::F32),
            Kind::LLVMDoubleTypeKind => Some(Type::F64),
            Kind::LLVMPointerTypeKind if api!(LLVMGetPointerAddressSpace(self.0)) == 0 => Some(Type::Pointer),
            _ => None,
        }
    }

    /// `None` for a scalar.
    pub fn lanes(self) -> Option<u32> {
        (self.kind() == Kind::LLVMVectorTypeKind).then(|| api!(LLVMGetVectorSize(self.0)))
    }

    pub fn with_lanes(self, lanes: Option<u32>) -> Ty {
        let scalar = if self.lanes().is_some() { self.element() } else { self };
        lanes.map_or(scalar, |lanes| Ty(api!(LLVMVectorType(scalar.0, lanes))))
    }

    pub fn element(self) -> Ty {
        Ty(api!(LLVMGetElementType(self.0)))
    }

    pub(super) fn is_struct(self) -> bool {
        self.kind() == Kind::LLVMStructTypeKind
    }

    pub(super) fn field(self, at: u32) -> Ty {
        Ty(api!(LLVMStructGetTypeAtIndex(self.0, at)))
    }

    pub fn array(self, length: u64) -> Ty {
        Ty(api!(LLVMArrayType2(self.0, length)))
    }

    pub fn returned_by(self, parameters: &[Ty]) -> Ty {
        self.function(parameters, false)
    }

    pub fn returned_by_variadic(self, parameters: &[Ty]) -> Ty {
        self.function(parameters, true)
    }

    fn function(self, parameters: &[Ty], variadic: bool) -> Ty {
        let mut parameters: Vec<_> = parameters.iter().map(|ty| ty.0).collect();
        Ty(api!(LLVMFunctionType(self.0, parameters.as_mut_ptr(), parameters.len() as u32, variadic.into())))
    }

    pub fn zero(self) -> Value {
        Value(api!(LLVMConstNull(self.0)))
    }

    /// An integer, or the same integer in every lane. Wraps.
    pub fn int(self, value: i128) -> Value {
        if let Some(lanes) = self.lanes() {
            return self.element().ints((0..lanes).map(|_| value));
        }
        Value(api!(LLVMConstIntOfArbitraryPrecision(self.0, 2, [value as u64, (value >> 64) as u64].as_ptr())))
    }

    pub fn ints(self, values: impl IntoIterator<Item = i128>) -> Value {
        let mut lanes: Vec<_> = values.into_iter().map(|value| self.int(value).0).collect();
        Value(api!(LLVMConstVector(lanes.as_mut_ptr(), lanes.len() as u32)))
    }
}

impl Unit {
    pub fn of(module: &Module) -> Unit {
        Unit(module.as_mut_ptr())
    }

    pub(super) fn context(self) -> LLVMContextRef {
        api!(LLVMGetModuleContext(self.0))
    }

    pub fn ty(self, ty: Type) -> Ty {
        Ty(match ty {
            Type::Int(bits) => api!(LLVMIntTypeInContext(self.context(), bits)),
            Type::F32 => api!(LLVMFloatTypeInContext(self.context())),
            Type::F64 => api!(LLVMDoubleTypeInContext(self.context())),
            Type::Pointer => api!(LLVMPointerTypeInContext(self.context(), 0)),
        })
    }

    pub fn void(self) -> Ty {
        Ty(api!(LLVMVoidTypeInContext(self.context())))
    }

    pub fn record(self, fields: &[Ty]) -> Ty {
        let mut fields: Vec<_> = fields.iter().map(|ty| ty.0).collect();
        Ty(api!(LLVMStructTypeInContext(self.context(), fields.as_mut_ptr(), fields.len() as u32, 0)))
    }

    pub fn constant(self, ty: Type, bits: u64) -> Value {
        let int = self.ty(Type::Int(ty.bits())).int(bits.into());
        match ty {
            Type::Int(_) => int,
            Type::Pointer => Value(api!(LLVMConstIntToPtr(int.0, self.ty(ty).0))),
            Type::F32 | Type::F64 => Value(api!(LLVMConstBitCast(int.0, self.ty(ty).0))),
        }
    }

    pub fn size_of(self, ty: Ty) -> i128 {
        // SAFETY: the module and the sized type are live.
        unsafe { LLVMABISizeOfType(LLVMGetModuleDataLayout(self.0), ty.0) }.into()
    }

    pub fn field_offset(self, ty: Ty, field: u32) -> i128 {
        // SAFETY: the module is live, and the type is a struct with that field.
        unsafe { LLVMOffsetOfElement(LLVMGetModuleDataLayout(self.0), ty.0, field) }.into()
    }
}

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text).expect("symbols have no NUL")
}
