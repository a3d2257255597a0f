//! Arithmetic, comparisons and conversions, chosen by element type.

use super::{
    Result,
    function::Lowering,
    item::{Dtype, Item, Scalar},
};
use crate::{
    frontend::python::CmpOp,
    ir::{Cast, FastMath, FloatOp, FloatPredicate, IntFlags, IntOp, IntPredicate, ScalarOp, ScalarType, Type, Value},
};

/// An operation on two elements of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Arithmetic { Add, Sub, Mul, Div, Rem, Min, Max, And, Or, Xor, ShiftLeft, ShiftRight }

pub fn float_op(op: FloatOp) -> ScalarOp {
    ScalarOp::Float(op, FastMath::empty())
}

pub fn cast_op(cast: Cast) -> ScalarOp {
    ScalarOp::Cast(cast, IntFlags::default(), FastMath::empty())
}

impl Arithmetic {
    /// Integer division rounds towards zero, as in the code that PyPTO emits.
    pub fn op(self, dtype: Dtype) -> Result<ScalarOp> {
        let (float, signed, unsigned) = match self {
            Self::Add => (Some(FloatOp::Add), IntOp::Add, IntOp::Add),
            Self::Sub => (Some(FloatOp::Sub), IntOp::Sub, IntOp::Sub),
            Self::Mul => (Some(FloatOp::Mul), IntOp::Mul, IntOp::Mul),
            Self::Div => (Some(FloatOp::Div), IntOp::DivSigned, IntOp::DivUnsigned),
            Self::Rem => (Some(FloatOp::Rem), IntOp::RemSigned, IntOp::RemUnsigned),
            Self::Min => (Some(FloatOp::Minimum), IntOp::MinSigned, IntOp::MinUnsigned),
            Self::Max => (Some(FloatOp::Maximum), IntOp::MaxSigned, IntOp::MaxUnsigned),
            Self::And => (None, IntOp::And, IntOp::And),
            Self::Or => (None, IntOp::Or, IntOp::Or),
            Self::Xor => (None, IntOp::Xor, IntOp::Xor),
            Self::ShiftLeft => (None, IntOp::ShiftLeft, IntOp::ShiftLeft),
            Self::ShiftRight => (None, IntOp::ShiftRightSigned, IntOp::ShiftRightUnsigned),
        };
        let int = |op| Some(ScalarOp::Int(op, IntFlags::default()));
        match dtype.pick(float.map(float_op), int(signed), int(unsigned)) {
            Some(op) => Ok(op),
            None => unsupported!("a bitwise operation on {dtype}"),
        }
    }
}

pub fn comparison(op: CmpOp, dtype: Dtype) -> Result<ScalarOp> {
    use {FloatPredicate as F, IntPredicate as I};
    let (float, signed, unsigned) = match op {
        CmpOp::Eq => (F::Oeq, I::Eq, I::Eq),
        CmpOp::NotEq => (F::Une, I::Ne, I::Ne),
        CmpOp::Lt => (F::Olt, I::Slt, I::Ult),
        CmpOp::LtE => (F::Ole, I::Sle, I::Ule),
        CmpOp::Gt => (F::Ogt, I::Sgt, I::Ugt),
        CmpOp::GtE => (F::Oge, I::Sge, I::Uge),
        _ => unsupported!("the operator `{op}`"),
    };
    let int = ScalarOp::CompareInt;
    Ok(dtype.pick(ScalarOp::CompareFloat(float, FastMath::empty()), int(signed), int(unsigned)))
}

impl Lowering<'_, '_> {
    pub fn int_constant(&mut self, number: i64, dtype: Dtype) -> Scalar {
        if dtype.is_float() {
            return self.float_constant(number as f64, dtype);
        }
        Scalar::new(self.builder.constant(Type::Scalar(dtype.ty), dtype.ty.truncate(number)), dtype)
    }

    pub fn float_constant(&mut self, number: f64, dtype: Dtype) -> Scalar {
        let value = self.builder.constant(Type::Scalar(dtype.ty), dtype.encode(number));
        Scalar { value, dtype, literal: dtype.is_float().then_some(number) }
    }

    /// A scalar as an operand of type `to`.
    pub fn convert(&mut self, scalar: Scalar, to: Dtype) -> Result<Value> {
        let from = scalar.dtype;
        Ok(match (scalar.literal, self.known(scalar.value)) {
            _ if from == to => scalar.value,
            (Some(number), _) if to.is_float() || number.fract() == 0.0 => self.float_constant(number, to).value,
            _ if from.is_float() && !to.is_float() => unsupported!("a scalar of {from} in place of one of {to}"),
            (None, Some(number)) if !from.is_float() && (number >= 0 || !from.unsigned) => {
                self.int_constant(number, to).value
            }
            _ => self.cast(scalar.value, from, to),
        })
    }

    pub fn as_index(&mut self, item: &Item) -> Result<Value> {
        self.convert(item.scalar()?, Dtype::INDEX)
    }

    /// Converts a scalar or a vector as C does.
    pub fn cast(&mut self, value: Value, from: Dtype, to: Dtype) -> Value {
        use ScalarType::{Float, Index, Int};
        let widens = from.ty.bits() < to.ty.bits();
        let cast = match (from.ty, to.ty) {
            _ if from.ty == to.ty => return value,
            (Index, Float(_)) | (Float(_), Index) => return self.cast_through(value, from, Dtype::signed(Int(64)), to),
            (Float(_), Float(_)) if from.ty.bits() == to.ty.bits() => {
                return self.cast_through(value, from, Dtype::FP32, to);
            }
            (Float(_), Float(_)) if widens => Cast::ExtendFloat,
            (Float(_), Float(_)) => Cast::TruncateFloat,
            (Float(_), Int(_)) if to.unsigned => Cast::FloatToUnsigned,
            (Float(_), Int(_)) => Cast::FloatToSigned,
            (Int(_), Float(_)) if from.unsigned => Cast::UnsignedToFloat,
            (Int(_), Float(_)) => Cast::SignedToFloat,
            (Int(_), Index) if from.unsigned => Cast::IndexUnsigned,
            (Index, _) | (_, Index) => Cast::IndexSigned,
            (Int(_), Int(_)) if !widens => Cast::Truncate,
            (Int(_), Int(_)) if from.unsigned => Cast::ExtendUnsigned,
            (Int(_), Int(_)) => Cast::ExtendSigned,
        };
        self.apply_as(cast_op(cast), &[value], to.ty)
    }

    fn cast_through(&mut self, value: Value, from: Dtype, middle: Dtype, to: Dtype) -> Value {
        let halfway = self.cast(value, from, middle);
        self.cast(halfway, middle, to)
    }

    /// Two scalars in the wider of their types.
    pub fn promote(&mut self, left: Scalar, right: Scalar) -> Result<([Value; 2], Dtype)> {
        let width = |dtype: &Dtype| (dtype.is_float(), dtype.ty.bits(), dtype.ty == ScalarType::Index, dtype.unsigned);
        let dtype = std::cmp::max_by_key(right.dtype, left.dtype, width);
        Ok(([self.convert(left, dtype)?, self.convert(right, dtype)?], dtype))
    }

    pub fn negate(&mut self, value: Value, dtype: Dtype) -> Value {
        if dtype.is_float() {
            return self.apply(float_op(FloatOp::Neg), &[value]);
        }
        let zero = self.builder.constant(self.builder.values[value].clone(), 0);
        self.int_op(IntOp::Sub, zero, value)
    }

    pub fn absolute(&mut self, value: Value, dtype: Dtype) -> Value {
        let op = dtype.pick(Some(float_op(FloatOp::Abs)), Some(ScalarOp::Int(IntOp::Abs, IntFlags::default())), None);
        op.map_or(value, |op| self.apply(op, &[value]))
    }

    /// Flips every bit.
    pub fn invert(&mut self, value: Value, dtype: Dtype) -> Result<Value> {
        let ones = self.builder.constant(self.builder.values[value].clone(), -1);
        Ok(self.apply(Arithmetic::Xor.op(dtype)?, &[value, ones]))
    }

    /// Whether a scalar is not zero.
    pub fn truth(&mut self, scalar: Scalar) -> Result<Value> {
        if scalar.dtype == Dtype::BOOL {
            return Ok(scalar.value);
        }
        let zero = self.int_constant(0, scalar.dtype).value;
        Ok(self.apply_as(comparison(CmpOp::NotEq, scalar.dtype)?, &[scalar.value, zero], ScalarType::BOOL))
    }
}
