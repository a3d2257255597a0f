//! The functions that the prover leaves uninterpreted, and what they compute on numbers.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::ir::{FastMath, FloatFormat, FloatOp, ScalarType};

/// A function on bit patterns. Tests answer -1 for true and 0 for false, like an `i1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// Float arithmetic. The flags are those that leave the result open, so differently flagged ops stay apart.
    Float(FloatOp, FloatFormat, FastMath),
    Less(FloatFormat),
    Equal(FloatFormat),
    IsNan(FloatFormat),
    IsInfinite(FloatFormat),
    Convert {
        from: FloatFormat,
        to: FloatFormat,
        flags: FastMath,
    },
    /// The float nearest to an integer.
    FromInt(FloatFormat),
    /// A float rounded towards zero; [`BEYOND_INTEGERS`] if no machine integer could hold that.
    ToInt(FloatFormat),
    /// Two to a power, clamped to 0..=63.
    PowerOfTwo,
    /// The number of bits up to the highest one set, of a non-negative number.
    BitLength,
    /// The number of bits set in a non-negative number.
    CountOnes,
    /// A function that is not modelled, with a result of this type. On numbers it is a hash of its arguments.
    Unknown(u64, ScalarType),
}

const BEYOND_INTEGERS: i128 = 1 << 64;

impl Primitive {
    /// The least and the greatest result.
    pub fn range(self) -> (i128, i128) {
        match self {
            Self::Float(_, format, _) | Self::Convert { to: format, .. } | Self::FromInt(format) => {
                (-1 << (format.bits() - 1), (1 << (format.bits() - 1)) - 1)
            }
            Self::Less(_) | Self::Equal(_) | Self::IsNan(_) | Self::IsInfinite(_) => (-1, 0),
            Self::ToInt(_) => (-BEYOND_INTEGERS, BEYOND_INTEGERS),
            Self::Unknown(_, ty) => (-1 << (ty.bits() - 1), (1 << (ty.bits() - 1)) - 1),
            Self::PowerOfTwo => (1, 1 << 63),
            Self::BitLength | Self::CountOnes => (0, 64),
        }
    }

    /// The format of the arguments, if they are floats.
    pub fn argument_format(self) -> Option<FloatFormat> {
        match self {
            Self::Float(_, format, _) | Self::Convert { from: format, .. } | Self::ToInt(format) => Some(format),
            Self::Less(format) | Self::Equal(format) | Self::IsNan(format) | Self::IsInfinite(format) => Some(format),
            Self::FromInt(_) | Self::PowerOfTwo | Self::BitLength | Self::CountOnes | Self::Unknown(..) => None,
        }
    }

    /// The format of the result, if it is a float.
    pub fn result_format(self) -> Option<FloatFormat> {
        match self {
            Self::Float(_, format, _) | Self::Convert { to: format, .. } | Self::FromInt(format) => Some(format),
            _ => None,
        }
    }

    pub fn evaluate(self, arguments: &[i128]) -> i128 {
        let number = |format: FloatFormat, position: usize| format.decode(arguments[position] as i64);
        let test = |holds: bool| -i128::from(holds);
        match self {
            Self::Float(op, format, _) => float(op, format, arguments).into(),
            Self::Less(format) => test(number(format, 0) < number(format, 1)),
            Self::Equal(format) => test(number(format, 0) == number(format, 1)),
            Self::IsNan(format) => test(number(format, 0).is_nan()),
            Self::IsInfinite(format) => test(number(format, 0).is_infinite()),
            Self::Convert { from, to, .. } => to.encode(number(from, 0)).into(),
            Self::FromInt(FloatFormat::F64) => FloatFormat::F64.encode(arguments[0] as f64).into(),
            Self::FromInt(format) => format.encode(round_to_odd(arguments[0])).into(),
            Self::ToInt(format) if number(format, 0).is_nan() => BEYOND_INTEGERS,
            Self::ToInt(format) => (number(format, 0) as i128).clamp(-BEYOND_INTEGERS, BEYOND_INTEGERS),
            Self::Unknown(tag, ty) => {
                let hash = FxBuildHasher.hash_one((tag, arguments)) as i64;
                ty.float().map_or(ty.truncate(hash), |format| format.encode((hash % 1000) as f64 / 8.0)).into()
            }
            Self::PowerOfTwo => 1 << arguments[0].clamp(0, 63),
            Self::BitLength => (64 - (arguments[0] as u64).leading_zeros()).into(),
            Self::CountOnes => (arguments[0] as u64).count_ones().into(),
        }
    }
}

/// Converts so that rounding again, to a narrower format, is still correct.
fn round_to_odd(integer: i128) -> f64 {
    let magnitude = integer.unsigned_abs();
    let excess = (128 - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let sticky = u128::from(magnitude & ((1 << excess) - 1) != 0);
    ((((magnitude >> excess) | sticky) << excess) as f64).copysign(integer as f64)
}

fn float(op: FloatOp, format: FloatFormat, arguments: &[i128]) -> i64 {
    let pattern = |position: usize| arguments.get(position).map_or(0, |&bits| bits as i64);
    let sign = -1i64 << (format.bits() - 1);
    let [a, b, c] = [0, 1, 2].map(|position| format.decode(pattern(position)));
    let (lesser, greater) = if a.total_cmp(&b).is_le() { (a, b) } else { (b, a) };
    // An `f64` has over twice the precision of the narrower formats, so rounding twice is harmless.
    format.encode(match op {
        FloatOp::Neg => return pattern(0) ^ sign,
        FloatOp::Abs => return pattern(0) & !sign,
        FloatOp::CopySign => return (pattern(0) & !sign) | (pattern(1) & sign),
        FloatOp::Add => a + b,
        FloatOp::Sub => a - b,
        FloatOp::Mul => a * b,
        FloatOp::Div => a / b,
        FloatOp::Rem => a % b,
        FloatOp::Minimum | FloatOp::Maximum if a.is_nan() || b.is_nan() => f64::NAN,
        FloatOp::MinNum | FloatOp::MaxNum if a.is_nan() => b,
        FloatOp::MinNum | FloatOp::MaxNum if b.is_nan() => a,
        FloatOp::Minimum | FloatOp::MinNum => lesser,
        FloatOp::Maximum | FloatOp::MaxNum => greater,
        FloatOp::Fma if format == FloatFormat::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
        FloatOp::Fma => a.mul_add(b, c),
        FloatOp::Ceil => a.ceil(),
        FloatOp::Floor => a.floor(),
        FloatOp::Round => a.round(),
        FloatOp::RoundEven => a.round_ties_even(),
        FloatOp::Trunc => a.trunc(),
        FloatOp::Sqrt => a.sqrt(),
        FloatOp::Rsqrt => 1.0 / format.decode(format.encode(a.sqrt())),
        FloatOp::Cbrt => libm::cbrt(a),
        FloatOp::Pow => libm::pow(a, b),
        FloatOp::Exp => libm::exp(a),
        FloatOp::Exp2 => libm::exp2(a),
        FloatOp::ExpM1 => libm::expm1(a),
        FloatOp::Log => libm::log(a),
        FloatOp::Log2 => libm::log2(a),
        FloatOp::Log10 => libm::log10(a),
        FloatOp::Log1p => libm::log1p(a),
        FloatOp::Sin => libm::sin(a),
        FloatOp::Cos => libm::cos(a),
        FloatOp::Tan => libm::tan(a),
        FloatOp::Asin => libm::asin(a),
        FloatOp::Acos => libm::acos(a),
        FloatOp::Atan => libm::atan(a),
        FloatOp::Atan2 => libm::atan2(a, b),
        FloatOp::Sinh => libm::sinh(a),
        FloatOp::Cosh => libm::cosh(a),
        FloatOp::Tanh => libm::tanh(a),
        FloatOp::Asinh => libm::asinh(a),
        // `libm` gives a number for some operands far below the domain.
        FloatOp::Acosh if a < 1.0 => f64::NAN,
        FloatOp::Acosh => libm::acosh(a),
        FloatOp::Atanh => libm::atanh(a),
        FloatOp::Erf => libm::erf(a),
        FloatOp::Erfc => libm::erfc(a),
    })
}
