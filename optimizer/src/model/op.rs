//! Types and operations on data. They mean what LLVM's do, without poison flags, and none of them traps.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    Int(u32),
    F32,
    F64,
    Pointer,
}

impl Type {
    pub const BOOL: Type = Type::Int(1);
    pub const INDEX: Type = Type::Int(64);

    pub fn bits(self) -> u32 {
        match self {
            Type::Int(bits) => bits,
            Type::F32 => 32,
            Type::F64 | Type::Pointer => 64,
        }
    }

    pub fn bytes(self) -> i128 {
        self.bits().div_ceil(8).next_power_of_two().into()
    }

    /// Whether a vector of it is laid out as an array of it is.
    pub fn is_whole_bytes(self) -> bool {
        i128::from(self.bits()) == 8 * self.bytes()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// The value of a constant of at most 64 bits, read as signed.
    pub fn signed(self, bits: u64) -> i128 {
        let unused = 128 - self.bits();
        (i128::from(bits) << unused) >> unused
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Type::Int(bits) => write!(out, "i{bits}"),
            Type::F32 => out.write_str("float"),
            Type::F64 => out.write_str("double"),
            Type::Pointer => out.write_str("ptr"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Binary(Binary),
    Cast(Cast),
    Compare(Relation, Sign),
    /// With LLVM's number for the predicate.
    CompareFloats(u8),
    Negate,
    Select,
    Freeze,
    /// A pointer plus a number of bytes.
    Offset,
    /// Whether the operation leaves the range of its type.
    Overflows(Binary, Sign),
    /// An intrinsic that also takes vectors, by its name without `llvm.` and types.
    Intrinsic {
        name: &'static str,
        any_zero: bool,
    },
    /// A function without effects, called for one lane at a time.
    Call(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div(Sign),
    Rem(Sign),
    ShiftLeft,
    ShiftRight(Sign),
    And,
    Or,
    Xor,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    FloatRem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    Truncate,
    Extend(Sign),
    NarrowFloat,
    WidenFloat,
    FloatToInt(Sign),
    IntToFloat(Sign),
    PointerToInt,
    IntToPointer,
    Bits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Op {
    pub const ADD: Op = Op::Binary(Binary::Add);
    pub const MUL: Op = Op::Binary(Binary::Mul);

    /// Whether computing it twice costs more than keeping its result.
    pub fn is_slow(&self) -> bool {
        match self {
            Op::Binary(binary) => {
                matches!(binary, Binary::Div(_) | Binary::Rem(_) | Binary::FloatDiv | Binary::FloatRem)
            }
            Op::Intrinsic { name, .. } => *name == "sqrt",
            _ => matches!(self, Op::Call(_)),
        }
    }
}
