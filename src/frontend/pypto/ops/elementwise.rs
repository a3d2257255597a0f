//! Ops that work element by element, after broadcasting.

use super::{Invocation, Product, uninterpreted::unknown};
use crate::{
    frontend::{
        pypto::{
            Result,
            emit::{checked_shape, common_shape},
            function::Lowering,
            item::{Data, Dtype, Item},
            scalar::{Arithmetic, comparison, float_op},
        },
        python::{CmpOp, Expr},
    },
    ir::{FloatFormat, FloatOp, ScalarOp, ScalarType, Value},
};

/// What an op computes from the elements of its operands.
#[derive(Clone, Copy)]
pub enum Formula {
    Binary(Arithmetic),
    SumOfThree,
    Float(FloatOp),
    Negate,
    Absolute,
    Invert,
    Reciprocal,
    Relu,
    /// The first operand where it is positive, and else its product with the second.
    LeakyRelu,
    ExpOfDifference,
    /// The second operand, in the shape of the first.
    Second,
    /// A function of this many operands that is not modelled.
    Unknown(usize),
}

pub fn formula(name: &str) -> Option<Formula> {
    use {Arithmetic::*, Formula::*};
    let expanded = name.strip_prefix("row_expand_").or_else(|| name.strip_prefix("col_expand_"));
    Some(match (expanded.unwrap_or(name), expanded.is_some()) {
        ("add", _) | ("adds", false) => Binary(Add),
        ("sub", _) | ("subs", false) => Binary(Sub),
        ("mul", _) | ("muls", false) => Binary(Mul),
        ("div", _) | ("divs", false) => Binary(Div),
        ("max", true) | ("maximum" | "maximums", false) => Binary(Max),
        ("min", true) | ("minimum" | "minimums", false) => Binary(Min),
        ("expdif", true) => ExpOfDifference,
        (_, true) => return None,
        ("and" | "ands", _) => Binary(And),
        ("or" | "ors", _) => Binary(Or),
        ("xor" | "xors", _) => Binary(Xor),
        ("addc" | "addsc", _) => SumOfThree,
        // Whether the third operand is added or subtracted is not certain.
        ("subc" | "subsc", _) => Unknown(3),
        ("exp", _) => Float(FloatOp::Exp),
        ("log", _) => Float(FloatOp::Log),
        ("sqrt", _) => Float(FloatOp::Sqrt),
        ("rsqrt", _) => Float(FloatOp::Rsqrt),
        ("neg", _) => Negate,
        ("abs", _) => Absolute,
        ("not", _) => Invert,
        ("recip", _) => Reciprocal,
        ("relu", _) => Relu,
        ("lrelu" | "prelu", _) => LeakyRelu,
        ("row_expand" | "col_expand" | "expands", _) => Second,
        // A pass replaces these two by polynomials, so no particular rounding can be held against it.
        ("sin" | "cos", _) => Unknown(1),
        // The IR makes poison of a zero divisor and of a long shift, where the hardware gives some value.
        ("rem" | "rems" | "fmod" | "fmods" | "shl" | "shls" | "shr" | "shrs", _) => Unknown(2),
        _ => return None,
    })
}

impl Formula {
    fn arity(self) -> usize {
        match self {
            Self::Float(_) | Self::Negate | Self::Absolute | Self::Invert | Self::Reciprocal | Self::Relu => 1,
            Self::Binary(_) | Self::LeakyRelu | Self::ExpOfDifference | Self::Second => 2,
            Self::SumOfThree => 3,
            Self::Unknown(arity) => arity,
        }
    }
}

/// The rounding modes of a cast, in the order of their numbers.
const MODES: [&str; 7] = ["none", "rint", "round", "floor", "ceil", "trunc", "odd"];

impl<'a> Lowering<'a, '_> {
    pub(super) fn elementwise(&mut self, op: &mut Invocation<'a, '_>, formula: Formula) -> Result<Product> {
        let (form, operands) = self.broadcast_operands(op, formula.arity())?;
        let precise = op.flag("high_precision")? || op.name == "rsqrt" && op.has_scratch;
        let Data { dtype, ref shape, .. } = form;
        let needs_float = matches!(formula, Formula::Float(_) | Formula::Reciprocal | Formula::ExpOfDifference);
        let divides = matches!(formula, Formula::Binary(Arithmetic::Div));
        let value = match formula {
            _ if precise => self.apply(unknown(("precise", op.name)), &operands),
            _ if !dtype.is_float() && (needs_float || divides) => self.opaque_elementwise(op.name, dtype, &operands),
            Formula::Unknown(_) => self.opaque_elementwise(op.name, dtype, &operands),
            Formula::Binary(arithmetic) => self.apply(arithmetic.op(dtype)?, &operands),
            Formula::SumOfThree => {
                let partial = self.apply(Arithmetic::Add.op(dtype)?, &operands[..2]);
                self.apply(Arithmetic::Add.op(dtype)?, &[partial, operands[2]])
            }
            Formula::Float(function) => self.apply(float_op(function), &operands),
            Formula::Negate => self.negate(operands[0], dtype),
            Formula::Absolute => self.absolute(operands[0], dtype),
            Formula::Invert => self.invert(operands[0], dtype)?,
            Formula::Reciprocal => {
                let one = self.splat(shape, dtype, 1.0);
                self.apply(float_op(FloatOp::Div), &[one, operands[0]])
            }
            Formula::Relu => {
                let zero = self.splat(shape, dtype, 0.0);
                self.apply(Arithmetic::Max.op(dtype)?, &[operands[0], zero])
            }
            Formula::LeakyRelu => {
                let zero = self.splat(shape, dtype, 0.0);
                let positive = self.apply_as(comparison(CmpOp::Gt, dtype)?, &[operands[0], zero], ScalarType::BOOL);
                let scaled = self.apply(Arithmetic::Mul.op(dtype)?, &operands);
                self.apply(ScalarOp::Select, &[positive, operands[0], scaled])
            }
            Formula::ExpOfDifference => {
                let difference = self.apply(float_op(FloatOp::Sub), &operands);
                self.apply(float_op(FloatOp::Exp), &[difference])
            }
            Formula::Second => operands[1],
        };
        Ok(op.result(form.with(value)))
    }

    /// An op and its form with a scalar operand are one function.
    fn opaque_elementwise(&mut self, name: &str, dtype: Dtype, operands: &[Value]) -> Value {
        let name = if operands.len() == 2 { name.trim_end_matches('s') } else { name };
        self.apply(unknown((name, dtype.unsigned)), operands)
    }

    /// Takes a tile and further tiles or scalars. Gives the form of the result, and each operand in that form.
    pub(super) fn broadcast_operands(
        &mut self,
        op: &mut Invocation<'a, '_>,
        count: usize,
    ) -> Result<(Data, Vec<Value>)> {
        let mut form = self.tile_operand(op)?.data;
        let mut values = vec![form.value];
        for _ in 1..count {
            let other = match op.operand()? {
                Item::Scalar(scalar) => {
                    values.push(self.convert(scalar, form.dtype)?);
                    continue;
                }
                item => self.as_tile(op, &item)?.data,
            };
            let repeated_axis = ["row_expand", "col_expand"].iter().position(|prefix| op.name.starts_with(prefix));
            let repeats =
                repeated_axis.is_none_or(|from_end| other.shape.iter().rev().nth(from_end).is_none_or(|&n| n == 1));
            let shape = common_shape(&form.shape, &other.shape);
            if shape.is_none() && repeated_axis.is_none() && op.name != "prelu" {
                ill_formed!("`{}` combines {form} with {other}", op.call.callee);
            }
            let Some(shape) = shape.filter(|_| repeats && other.dtype == form.dtype) else {
                unsupported!("`{}` of {form} and {other}", op.call.callee)
            };
            let shape = checked_shape(shape.into_iter().map(Some))?;
            let valid_along = |(from_end, extent): (usize, &i64)| {
                let axes = [&form, &other].map(|data| data.shape.iter().zip(&data.valid).rev().nth(from_end));
                axes.into_iter().flatten().find(|(own, _)| *own == extent).map(|(_, &valid)| valid)
            };
            let valid = shape.iter().rev().enumerate().rev().filter_map(valid_along).collect();
            values.push(other.value);
            (form.shape, form.valid) = (shape, valid);
        }
        let values = values.into_iter().map(|value| self.broadcast(value, &form.shape)).collect();
        Ok((form, values))
    }

    /// A comparison of tensors, which gives ones and zeros.
    pub(super) fn compare(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        const RELATIONS: [CmpOp; 6] = [CmpOp::Eq, CmpOp::NotEq, CmpOp::Lt, CmpOp::LtE, CmpOp::Gt, CmpOp::GtE];
        let (form, operands) = self.broadcast_operands(op, 2)?;
        let number = op.integer("cmp_type")?.unwrap_or(0);
        let Some(&relation) = usize::try_from(number).ok().and_then(|number| RELATIONS.get(number)) else {
            unsupported!("the comparison {number}")
        };
        let holds = self.apply_as(comparison(relation, form.dtype)?, &operands, ScalarType::BOOL);
        let [one, zero] = [1.0, 0.0].map(|number| self.splat(&form.shape, form.dtype, number));
        Ok(op.result(form.with(self.apply(ScalarOp::Select, &[holds, one, zero]))))
    }

    pub(super) fn cast_tile(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let source = self.tile_operand(op)?.data;
        let (from, to) = (source.dtype, op.dtype("target_type")?);
        let mode = match op.keywords.take("mode") {
            None => Some("round"),
            Some(Expr::Text(name)) => MODES.into_iter().find(|mode| mode == name),
            Some(other) => other.int().and_then(|number| MODES.get(usize::try_from(number).ok()?).copied()),
        };
        let Some(mode) = mode else { unsupported!("this rounding mode") };
        let is_exact = from == to || from.is_float() == to.is_float() && from.ty.bits() < to.ty.bits();
        let rounding = match mode {
            "round" => Some(FloatOp::Round),
            "rint" => Some(FloatOp::RoundEven),
            "floor" => Some(FloatOp::Floor),
            "ceil" => Some(FloatOp::Ceil),
            "trunc" => Some(FloatOp::Trunc),
            _ => None,
        };
        let value = match rounding {
            _ if is_exact || to.is_float() && mode == "round" => self.cast(source.value, from, to),
            Some(rounding) if from.is_float() && !to.is_float() && to.ty.bits() <= 32 => {
                self.saturate(&source, rounding, to)
            }
            _ => self.apply_as(unknown(("cast", mode, from.unsigned, to.unsigned)), &[source.value], to.ty),
        };
        Ok(op.result(Data { value, dtype: to, ..source }))
    }

    /// Rounds floats to the nearest integers that a type of at most 32 bits has.
    fn saturate(&mut self, source: &Data, rounding: FloatOp, to: Dtype) -> Value {
        let wide = Dtype::signed(ScalarType::Float(FloatFormat::F64));
        let count = 2f64.powi(to.ty.bits() as i32);
        let least = if to.unsigned { 0.0 } else { -count / 2.0 };
        let mut value = self.cast(source.value, source.dtype, wide);
        value = self.apply(float_op(rounding), &[value]);
        for (limit, bound) in [(FloatOp::MaxNum, least), (FloatOp::MinNum, least + count - 1.0)] {
            let bound = self.splat(&source.shape, wide, bound);
            value = self.apply(float_op(limit), &[value, bound]);
        }
        self.cast(value, wide, to)
    }
}
