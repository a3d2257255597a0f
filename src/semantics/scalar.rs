//! The meaning of `arith` and `math` ops on one element.

use smallvec::SmallVec;

use super::{Bitwise, Domain, Element, Primitive};
use crate::ir::{Cast, FastMath, FloatFormat, FloatPredicate, IntFlags, IntOp, IntPredicate, ScalarOp, ScalarType};

/// The flags that make a result poison. The others leave it open which result is given.
pub const POISON_FLAGS: FastMath = FastMath::NNAN.union(FastMath::NINF);

/// Applies `op` to operands of type `from`, for a result of type `to`.
pub fn apply<D: Domain>(d: &D, op: ScalarOp, from: ScalarType, to: ScalarType, operands: &[Element<D>]) -> Element<D> {
    let values: SmallVec<[D::Int; 3]> = operands.iter().map(|operand| operand.value).collect();
    let format = || from.float().expect("the verifier gives float ops float operands");
    let (result, float_flags) = match op {
        ScalarOp::Select => {
            let chosen = d.branch(d.is_set(values[0]), || operands[1], || operands[2]);
            return d.poison_if(operands[0].poison, chosen);
        }
        ScalarOp::Unknown(tag) => {
            (d.clean(d.wrap(d.primitive(Primitive::Unknown(tag, to), &values), to.bits())), FastMath::empty())
        }
        ScalarOp::Int(op, flags) => (integer(d, op, flags, from.bits(), &values), FastMath::empty()),
        ScalarOp::Float(op, flags) => {
            (d.clean(d.primitive(Primitive::Float(op, format(), flags - POISON_FLAGS), &values)), flags)
        }
        ScalarOp::CompareInt(predicate) => {
            (d.clean(d.flag(compare_integers(d, predicate, from.bits(), values[0], values[1]))), FastMath::empty())
        }
        ScalarOp::CompareFloat(predicate, flags) => {
            (d.clean(d.flag(compare_floats(d, predicate, format(), values[0], values[1]))), flags)
        }
        ScalarOp::Cast(cast, int_flags, flags) => (convert(d, cast, int_flags, flags, from, to, values[0]), flags),
    };
    if !float_flags.intersects(POISON_FLAGS) {
        return d.poison_if(d.any(operands.iter().map(|operand| operand.poison)), result);
    }
    let inherited = d.any(operands.iter().map(|operand| guard_float(d, float_flags, from, *operand).poison));
    d.poison_if(inherited, guard_float(d, float_flags, to, result))
}

/// `element`, but poison where it is a NaN or an infinity that `flags` rule out.
pub fn guard_float<D: Domain>(d: &D, flags: FastMath, ty: ScalarType, element: Element<D>) -> Element<D> {
    let Some(format) = ty.float() else { return element };
    [(FastMath::NNAN, Primitive::IsNan(format)), (FastMath::NINF, Primitive::IsInfinite(format))]
        .into_iter()
        .filter(|&(flag, _)| flags.contains(flag))
        .fold(element, |element, (_, test)| d.poison_if(d.is_set(d.primitive(test, &[element.value])), element))
}

/// Whether some operands make `op` undefined.
pub fn is_partial(op: ScalarOp) -> bool {
    use IntOp::*;
    matches!(
        op,
        ScalarOp::Int(
            DivSigned | DivUnsigned | CeilDivSigned | CeilDivUnsigned | FloorDivSigned | RemSigned | RemUnsigned,
            _
        )
    )
}

/// Whether an op that [`is_partial`] is undefined. A poison operand counts as the worst value it could be.
pub fn undefined<D: Domain>(d: &D, op: ScalarOp, bits: u32, dividend: Element<D>, divisor: Element<D>) -> D::Bool {
    let may_be = |element: Element<D>, value| d.or(element.poison, d.equal(element.value, d.int(value)));
    let by_zero = may_be(divisor, 0);
    match op {
        ScalarOp::Int(IntOp::DivSigned | IntOp::CeilDivSigned | IntOp::FloorDivSigned, _) => {
            d.or(by_zero, d.and(may_be(divisor, -1), may_be(dividend, -1 << (bits - 1))))
        }
        _ => by_zero,
    }
}

fn integer<D: Domain>(d: &D, op: IntOp, flags: IntFlags, bits: u32, operands: &[D::Int]) -> Element<D> {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    let unsigned = |value| d.unsigned(value, bits);
    let wrapped = |value| d.clean(d.wrap(value, bits));
    let checked = |on_signed: D::Int, on_unsigned: &dyn Fn() -> D::Int| narrow(d, flags, bits, on_signed, on_unsigned);
    let divided = |dividend, divisor, quotient| {
        let inexact = if flags.exact { d.differ(d.mul(quotient, divisor), dividend) } else { d.truth(false) };
        d.poison_if(inexact, wrapped(quotient))
    };
    let floor_divided = |dividend, divisor| divided(dividend, divisor, d.floor_div(dividend, divisor));
    let power = || d.primitive(Primitive::PowerOfTwo, &[b]);
    let shifted = |result| d.poison_if(d.less_equal(d.int(bits.into()), unsigned(b)), result);
    let count = |primitive, value| d.primitive(primitive, &[unsigned(value)]);
    let (set_a, set_b) = (|| d.is_set(a), || d.is_set(b));
    match op {
        IntOp::Add => checked(d.add(a, b), &|| d.add(unsigned(a), unsigned(b))),
        IntOp::Sub => checked(d.sub(a, b), &|| d.sub(unsigned(a), unsigned(b))),
        IntOp::Mul => checked(d.mul(a, b), &|| d.mul(unsigned(a), unsigned(b))),
        IntOp::DivSigned => divided(a, b, divide_towards_zero(d, a, b)),
        IntOp::DivUnsigned => floor_divided(unsigned(a), unsigned(b)),
        IntOp::CeilDivSigned => wrapped(d.ceil_div(a, b)),
        IntOp::CeilDivUnsigned => wrapped(d.ceil_div(unsigned(a), unsigned(b))),
        IntOp::FloorDivSigned => wrapped(d.floor_div(a, b)),
        IntOp::RemSigned => wrapped(d.sub(a, d.mul(divide_towards_zero(d, a, b), b))),
        IntOp::RemUnsigned => wrapped(d.modulo(unsigned(a), unsigned(b))),
        // Conditions stay logic, which the solvers handle far better than bits.
        IntOp::And if bits == 1 => d.clean(d.flag(d.and(set_a(), set_b()))),
        IntOp::Or if bits == 1 => d.clean(d.flag(d.or(set_a(), set_b()))),
        IntOp::Xor if bits == 1 => d.clean(d.flag(d.select_truth(set_a(), d.not(set_b()), set_b()))),
        IntOp::And => d.clean(d.bitwise(Bitwise::And, a, b)),
        IntOp::Or => d.clean(d.bitwise(Bitwise::Or, a, b)),
        IntOp::Xor => d.clean(d.bitwise(Bitwise::Xor, a, b)),
        IntOp::ShiftLeft => shifted(checked(d.mul(a, power()), &|| d.mul(unsigned(a), power()))),
        IntOp::ShiftRightSigned => shifted(floor_divided(a, power())),
        IntOp::ShiftRightUnsigned => shifted(floor_divided(unsigned(a), power())),
        IntOp::MinSigned => d.clean(d.min(a, b)),
        IntOp::MaxSigned => d.clean(d.max(a, b)),
        IntOp::MinUnsigned => wrapped(d.min(unsigned(a), unsigned(b))),
        IntOp::MaxUnsigned => wrapped(d.max(unsigned(a), unsigned(b))),
        IntOp::Abs => wrapped(d.max(a, d.negate(a))),
        IntOp::LeadingZeros => wrapped(d.sub(d.int(bits.into()), count(Primitive::BitLength, a))),
        IntOp::TrailingZeros => {
            let below_lowest = d.bitwise(Bitwise::And, d.sub(a, d.int(1)), d.sub(d.int(-1), a));
            wrapped(count(Primitive::CountOnes, below_lowest))
        }
        IntOp::CountOnes => wrapped(count(Primitive::CountOnes, a)),
    }
}

/// Cuts a result to `bits` bits, given its exact value on signed and on unsigned operands.
fn narrow<D: Domain>(
    d: &D,
    flags: IntFlags,
    bits: u32,
    on_signed: D::Int,
    on_unsigned: &dyn Fn() -> D::Int,
) -> Element<D> {
    let mut result = d.clean(d.wrap(on_signed, bits));
    let overflows = |from_zero| d.not(d.within(from_zero, d.int(1 << bits)));
    if flags.no_signed_wrap {
        result = d.poison_if(overflows(d.add(on_signed, d.int(1 << (bits - 1)))), result);
    }
    if flags.no_unsigned_wrap {
        result = d.poison_if(overflows(on_unsigned()), result);
    }
    result
}

fn divide_towards_zero<D: Domain>(d: &D, a: D::Int, b: D::Int) -> D::Int {
    let signs_differ = d.select_truth(d.is_negative(b), d.not(d.is_negative(a)), d.is_negative(a));
    d.select(signs_differ, d.ceil_div(a, b), d.floor_div(a, b))
}

fn compare_integers<D: Domain>(d: &D, predicate: IntPredicate, bits: u32, a: D::Int, b: D::Int) -> D::Bool {
    use IntPredicate::*;
    let (a, b) = match predicate {
        Ult | Ule | Ugt | Uge => (d.unsigned(a, bits), d.unsigned(b, bits)),
        _ => (a, b),
    };
    match predicate {
        Eq => d.equal(a, b),
        Ne => d.differ(a, b),
        Slt | Ult => d.less(a, b),
        Sle | Ule => d.less_equal(a, b),
        Sgt | Ugt => d.less(b, a),
        Sge | Uge => d.less_equal(b, a),
    }
}

fn compare_floats<D: Domain>(d: &D, predicate: FloatPredicate, format: FloatFormat, a: D::Int, b: D::Int) -> D::Bool {
    use FloatPredicate::*;
    let less = |a, b| d.is_set(d.primitive(Primitive::Less(format), &[a, b]));
    let equal = || d.is_set(d.primitive(Primitive::Equal(format), &[a, b]));
    let is_nan = |value| d.is_set(d.primitive(Primitive::IsNan(format), &[value]));
    // Each predicate is paired with its negation.
    let holds = match predicate {
        False | True => d.truth(false),
        Oeq | Une => equal(),
        Ogt | Ule => less(b, a),
        Oge | Ult => d.or(less(b, a), equal()),
        Olt | Uge => less(a, b),
        Ole | Ugt => d.or(less(a, b), equal()),
        One | Ueq => d.or(less(a, b), less(b, a)),
        Uno | Ord => d.or(is_nan(a), is_nan(b)),
    };
    if matches!(predicate, True | Une | Ule | Ult | Uge | Ugt | Ueq | Ord) { d.not(holds) } else { holds }
}

fn convert<D: Domain>(
    d: &D,
    cast: Cast,
    int_flags: IntFlags,
    float_flags: FastMath,
    from: ScalarType,
    to: ScalarType,
    value: D::Int,
) -> Element<D> {
    let format = |ty: ScalarType| ty.float().expect("the verifier checks the types of a cast");
    let unsigned = || d.unsigned(value, from.bits());
    match cast {
        Cast::Bitcast => d.clean(value),
        Cast::ExtendSigned | Cast::IndexSigned | Cast::Truncate => narrow(d, int_flags, to.bits(), value, &unsigned),
        Cast::ExtendUnsigned | Cast::IndexUnsigned => d.clean(d.wrap(unsigned(), to.bits())),
        Cast::ExtendFloat | Cast::TruncateFloat => {
            let flags = float_flags - POISON_FLAGS;
            d.clean(d.primitive(Primitive::Convert { from: format(from), to: format(to), flags }, &[value]))
        }
        Cast::SignedToFloat => d.clean(d.primitive(Primitive::FromInt(format(to)), &[value])),
        Cast::UnsignedToFloat => d.clean(d.primitive(Primitive::FromInt(format(to)), &[unsigned()])),
        Cast::FloatToSigned | Cast::FloatToUnsigned => {
            let integer = d.primitive(Primitive::ToInt(format(from)), &[value]);
            let signed = cast == Cast::FloatToSigned;
            let must_fit = IntFlags { no_signed_wrap: signed, no_unsigned_wrap: !signed, exact: false };
            narrow(d, must_fit, to.bits(), integer, &|| integer)
        }
    }
}
