//! Ops that work element by element. Each displays as, and parses from, its MLIR name.

use strum::{Display, EnumIter, EnumString, IntoStaticStr};

/// An op of `arith` or `math` that maps equally shaped operands to one result of that shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarOp {
    /// Integer arithmetic; operands and result have one type.
    Int(IntOp, IntFlags),
    /// Float arithmetic; operands and result have one type.
    Float(FloatOp, FastMath),
    /// `arith.cmpi`.
    CompareInt(IntPredicate),
    /// `arith.cmpf`.
    CompareFloat(FloatPredicate, FastMath),
    /// A conversion. Only `trunci` takes integer flags, and only `extf` and `truncf` take float flags.
    Cast(Cast, IntFlags, FastMath),
    /// `arith.select`: condition, value if true, value if false. The condition of a vector may be a scalar.
    Select,
    /// `tilecert.unknown`: a pure function that is not modelled, of one or more operands of any element types, with a
    /// result of any. Ops with the same tag and types compute the same function.
    Unknown(u64),
}

impl ScalarOp {
    /// Whether MLIR lets this op carry `nsw` and `nuw`.
    pub fn takes_overflow_flags(self) -> bool {
        use IntOp::*;
        matches!(self, Self::Int(Add | Sub | Mul | ShiftLeft, _) | Self::Cast(Cast::Truncate, ..))
    }

    /// Whether MLIR lets this op carry `exact`.
    pub fn takes_exact_flag(self) -> bool {
        use IntOp::*;
        matches!(self, Self::Int(DivSigned | DivUnsigned | ShiftRightSigned | ShiftRightUnsigned, _))
    }

    /// Whether MLIR lets this op carry `fastmath` flags.
    pub fn takes_fast_math(self) -> bool {
        use Cast::*;
        matches!(self, Self::Float(..) | Self::CompareFloat(..) | Self::Cast(ExtendFloat | TruncateFloat, ..))
    }

    /// The op's integer and float flags, which are empty where it has none.
    pub fn flags(self) -> (IntFlags, FastMath) {
        match self {
            Self::Int(_, flags) => (flags, FastMath::empty()),
            Self::Float(_, flags) | Self::CompareFloat(_, flags) => (IntFlags::default(), flags),
            Self::Cast(_, int, float) => (int, float),
            Self::CompareInt(_) | Self::Select | Self::Unknown(_) => Default::default(),
        }
    }
}

/// Promises that make the result poison when they are broken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct IntFlags {
    /// `nsw`: the signed result fits.
    pub no_signed_wrap: bool,
    /// `nuw`: the unsigned result fits.
    pub no_unsigned_wrap: bool,
    /// `exact`: a division or right shift discards nothing.
    pub exact: bool,
}

bitflags::bitflags! {
    /// `fastmath<...>`. The flag names are MLIR's in upper case, and `fast` is all of them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub struct FastMath: u8 {
        /// May be regrouped.
        const REASSOC = 1;
        /// A NaN operand or result gives poison.
        const NNAN = 2;
        /// An infinite operand or result gives poison.
        const NINF = 4;
        /// The sign of a zero does not matter.
        const NSZ = 8;
        /// May multiply by a reciprocal.
        const ARCP = 16;
        /// May be fused with a neighbour.
        const CONTRACT = 32;
        /// May be approximated.
        const AFN = 64;
    }
}

/// Integer arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Display, EnumIter, EnumString, IntoStaticStr)]
#[expect(missing_docs, reason = "each variant is the MLIR op named beside it")]
#[rustfmt::skip]
pub enum IntOp {
    #[strum(serialize = "arith.addi")] Add,
    #[strum(serialize = "arith.subi")] Sub,
    #[strum(serialize = "arith.muli")] Mul,
    #[strum(serialize = "arith.divsi")] DivSigned,
    #[strum(serialize = "arith.divui")] DivUnsigned,
    #[strum(serialize = "arith.ceildivsi")] CeilDivSigned,
    #[strum(serialize = "arith.ceildivui")] CeilDivUnsigned,
    #[strum(serialize = "arith.floordivsi")] FloorDivSigned,
    #[strum(serialize = "arith.remsi")] RemSigned,
    #[strum(serialize = "arith.remui")] RemUnsigned,
    #[strum(serialize = "arith.andi")] And,
    #[strum(serialize = "arith.ori")] Or,
    #[strum(serialize = "arith.xori")] Xor,
    #[strum(serialize = "arith.shli")] ShiftLeft,
    #[strum(serialize = "arith.shrsi")] ShiftRightSigned,
    #[strum(serialize = "arith.shrui")] ShiftRightUnsigned,
    #[strum(serialize = "arith.minsi")] MinSigned,
    #[strum(serialize = "arith.minui")] MinUnsigned,
    #[strum(serialize = "arith.maxsi")] MaxSigned,
    #[strum(serialize = "arith.maxui")] MaxUnsigned,
    #[strum(serialize = "math.absi")] Abs,
    #[strum(serialize = "math.ctlz")] LeadingZeros,
    #[strum(serialize = "math.cttz")] TrailingZeros,
    #[strum(serialize = "math.ctpop")] CountOnes,
}

impl IntOp {
    /// The number of operands.
    pub fn arity(self) -> usize {
        if matches!(self, Self::Abs | Self::LeadingZeros | Self::TrailingZeros | Self::CountOnes) { 1 } else { 2 }
    }
}

/// Float arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Display, EnumIter, EnumString, IntoStaticStr)]
#[expect(missing_docs, reason = "each variant is the MLIR op named beside it")]
#[rustfmt::skip]
pub enum FloatOp {
    #[strum(serialize = "arith.addf")] Add,
    #[strum(serialize = "arith.subf")] Sub,
    #[strum(serialize = "arith.mulf")] Mul,
    #[strum(serialize = "arith.divf")] Div,
    #[strum(serialize = "arith.remf")] Rem,
    #[strum(serialize = "arith.negf")] Neg,
    #[strum(serialize = "arith.minimumf")] Minimum,
    #[strum(serialize = "arith.maximumf")] Maximum,
    #[strum(serialize = "arith.minnumf")] MinNum,
    #[strum(serialize = "arith.maxnumf")] MaxNum,
    /// Also `vector.fma`.
    #[strum(serialize = "math.fma")] Fma,
    #[strum(serialize = "math.absf")] Abs,
    #[strum(serialize = "math.copysign")] CopySign,
    #[strum(serialize = "math.ceil")] Ceil,
    #[strum(serialize = "math.floor")] Floor,
    #[strum(serialize = "math.round")] Round,
    #[strum(serialize = "math.roundeven")] RoundEven,
    #[strum(serialize = "math.trunc")] Trunc,
    #[strum(serialize = "math.sqrt")] Sqrt,
    #[strum(serialize = "math.rsqrt")] Rsqrt,
    #[strum(serialize = "math.cbrt")] Cbrt,
    #[strum(serialize = "math.powf")] Pow,
    #[strum(serialize = "math.exp")] Exp,
    #[strum(serialize = "math.exp2")] Exp2,
    #[strum(serialize = "math.expm1")] ExpM1,
    #[strum(serialize = "math.log")] Log,
    #[strum(serialize = "math.log2")] Log2,
    #[strum(serialize = "math.log10")] Log10,
    #[strum(serialize = "math.log1p")] Log1p,
    #[strum(serialize = "math.sin")] Sin,
    #[strum(serialize = "math.cos")] Cos,
    #[strum(serialize = "math.tan")] Tan,
    #[strum(serialize = "math.asin")] Asin,
    #[strum(serialize = "math.acos")] Acos,
    #[strum(serialize = "math.atan")] Atan,
    #[strum(serialize = "math.atan2")] Atan2,
    #[strum(serialize = "math.sinh")] Sinh,
    #[strum(serialize = "math.cosh")] Cosh,
    #[strum(serialize = "math.tanh")] Tanh,
    #[strum(serialize = "math.asinh")] Asinh,
    #[strum(serialize = "math.acosh")] Acosh,
    #[strum(serialize = "math.atanh")] Atanh,
    #[strum(serialize = "math.erf")] Erf,
    #[strum(serialize = "math.erfc")] Erfc,
}

impl FloatOp {
    /// The number of operands.
    pub fn arity(self) -> usize {
        use FloatOp::*;
        match self {
            Fma => 3,
            Add | Sub | Mul | Div | Rem | Minimum | Maximum | MinNum | MaxNum | CopySign | Pow | Atan2 => 2,
            _ => 1,
        }
    }
}

/// A conversion between element types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Display, EnumIter, EnumString, IntoStaticStr)]
#[expect(missing_docs, reason = "each variant is the MLIR op named beside it")]
#[rustfmt::skip]
pub enum Cast {
    #[strum(serialize = "arith.extsi")] ExtendSigned,
    #[strum(serialize = "arith.extui")] ExtendUnsigned,
    #[strum(serialize = "arith.trunci")] Truncate,
    #[strum(serialize = "arith.index_cast")] IndexSigned,
    #[strum(serialize = "arith.index_castui")] IndexUnsigned,
    #[strum(serialize = "arith.extf")] ExtendFloat,
    #[strum(serialize = "arith.truncf")] TruncateFloat,
    #[strum(serialize = "arith.sitofp")] SignedToFloat,
    #[strum(serialize = "arith.uitofp")] UnsignedToFloat,
    #[strum(serialize = "arith.fptosi")] FloatToSigned,
    #[strum(serialize = "arith.fptoui")] FloatToUnsigned,
    #[strum(serialize = "arith.bitcast")] Bitcast,
}

/// The predicate of `arith.cmpi`, in the order of MLIR's numbering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are MLIR's keywords")]
#[rustfmt::skip]
pub enum IntPredicate { Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge }

/// The predicate of `arith.cmpf`, in the order of MLIR's numbering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are MLIR's keywords")]
#[rustfmt::skip]
pub enum FloatPredicate { False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Ueq, Ugt, Uge, Ult, Ule, Une, Uno, True }
