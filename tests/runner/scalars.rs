//! Every op of `arith` and `math`, at every width.

use itertools::{Itertools, iproduct};
use strum::IntoEnumIterator;
use tilecert::ir::{Cast, FloatOp, FloatPredicate, IntFlags, IntOp, IntPredicate, ScalarOp, ScalarType};

use crate::{
    case::Case,
    comparison::{assert_agreement, assert_agreement_after},
    operands::{FLOATS, INTEGERS, lowest},
};

/// Neither the C library nor the interpreter's rounds transcendental functions correctly.
const TRANSCENDENTAL_ULPS: u64 = 4;

fn apply(op: &str, arity: usize, flags: &str, ty: ScalarType, result: ScalarType) -> Case {
    let names = &["%a", "%b", "%c"][..arity];
    let parameters = names.iter().map(|name| format!("{name}: {ty}")).join(", ");
    Case::new(&parameters, &format!("%r = {op} {} {flags} : {ty}", names.join(", ")), &result.to_string())
}

fn integer_case(op: IntOp, flags: &str, ty: ScalarType) -> Case {
    use IntOp::*;
    let case = apply(op.into(), op.arity(), flags, ty, ty);
    let case = if flags.is_empty() { case } else { case.with_poison() };
    match op {
        DivSigned | CeilDivSigned | FloorDivSigned | RemSigned => {
            case.only(|row| row[1] != 0 && row != [lowest(ty), -1])
        }
        DivUnsigned | CeilDivUnsigned | RemUnsigned => case.only(|row| row[1] != 0),
        ShiftLeft | ShiftRightSigned | ShiftRightUnsigned => case.only(|row| (0..ty.bits().into()).contains(&row[1])),
        _ => case,
    }
}

#[test]
fn integer_arithmetic() {
    assert_agreement(iproduct!(IntOp::iter(), INTEGERS).map(|(op, ty)| integer_case(op, "", ty)));
}

#[test]
fn integer_arithmetic_with_flags() {
    let flags = |op| match ScalarOp::Int(op, IntFlags::default()) {
        op if op.takes_overflow_flags() => &["overflow<nsw>", "overflow<nuw>"][..],
        op if op.takes_exact_flag() => &["exact"],
        _ => &[],
    };
    let cases = iproduct!(IntOp::iter(), [8, 64].map(ScalarType::Int))
        .flat_map(|(op, ty)| flags(op).iter().map(move |flags| integer_case(op, flags, ty)));
    assert_agreement(cases);
}

fn is_transcendental(op: FloatOp) -> bool {
    op > FloatOp::Rsqrt
}

fn has_signalling_nan(ty: ScalarType, row: &[i64]) -> bool {
    let format = ty.float().unwrap();
    row.iter().any(|&pattern| format.decode(pattern).is_nan() && pattern >> (format.precision() - 2) & 1 == 0)
}

/// Whether `minnumf` and `maxnumf` have one result: it is open for zeros of both signs and for a signalling NaN.
pub fn has_one_extremum(ty: ScalarType, row: &[i64]) -> bool {
    !(has_signalling_nan(ty, row) || row.contains(&0) && row.contains(&lowest(ty)))
}

#[test]
fn float_arithmetic() {
    let cases = iproduct!(FloatOp::iter().filter(|&op| !is_transcendental(op)), FLOATS).map(|(op, ty)| {
        let case = apply(op.into(), op.arity(), "", ty, ty);
        match op {
            FloatOp::MinNum | FloatOp::MaxNum => case.only(|row| has_one_extremum(ty, row)).with_any_nan(),
            FloatOp::Neg | FloatOp::Abs | FloatOp::CopySign => case,
            _ => case.with_any_nan(),
        }
    });
    assert_agreement(cases);
}

#[test]
fn transcendental_functions() {
    let cases = iproduct!(FloatOp::iter().filter(|&op| is_transcendental(op)), FLOATS).map(|(op, ty)| {
        // C leaves it open whether `pow(1, x)` and `pow(x, 0)` are 1 for a signalling NaN.
        let is_settled = |row: &[i64]| op != FloatOp::Pow || !has_signalling_nan(ty, row);
        apply(op.into(), op.arity(), "", ty, ty).only(is_settled).within_ulps(TRANSCENDENTAL_ULPS)
    });
    // The lowering to LLVM lacks some, and takes `expm1(x)` for `exp(x) - 1`.
    assert_agreement_after(&["--convert-math-to-libm"], cases);
}

#[test]
fn comparisons_and_selections() {
    let integers = iproduct!(IntPredicate::iter().map(|predicate| format!("arith.cmpi {predicate},")), INTEGERS);
    let floats = iproduct!(FloatPredicate::iter().map(|predicate| format!("arith.cmpf {predicate},")), FLOATS);
    let comparisons = integers.chain(floats).map(|(op, ty)| apply(&op, 2, "", ty, ScalarType::BOOL));
    let selections = [ScalarType::BOOL, ScalarType::Index, FLOATS[2], FLOATS[3]].map(|ty| {
        Case::new(
            &format!("%c: i1, %a: {ty}, %b: {ty}"),
            &format!("%r = arith.select %c, %a, %b : {ty}"),
            &ty.to_string(),
        )
    });
    assert_agreement(comparisons.chain(selections));
}

fn converts(cast: Cast, from: ScalarType, to: ScalarType) -> bool {
    use {Cast::*, ScalarType::*};
    match (cast, from, to) {
        (ExtendSigned | ExtendUnsigned, Int(_), Int(_)) | (ExtendFloat, Float(_), Float(_)) => from.bits() < to.bits(),
        (Truncate, Int(_), Int(_)) | (TruncateFloat, Float(_), Float(_)) => from.bits() > to.bits(),
        (IndexSigned | IndexUnsigned, Int(_), Index) | (IndexSigned | IndexUnsigned, Index, Int(_)) => true,
        (SignedToFloat | UnsignedToFloat, Int(_), Float(_)) | (FloatToSigned | FloatToUnsigned, Float(_), Int(_)) => {
            true
        }
        (Bitcast, Int(_) | Float(_), Int(_) | Float(_)) => from.bits() == to.bits() && from != to,
        _ => false,
    }
}

/// Whether a float, rounded towards zero, is a number of the integer type `to`.
fn fits(number: f64, to: ScalarType, signed: bool) -> bool {
    let count = 2f64.powi(to.bits() as i32);
    if signed { -count / 2.0..count / 2.0 } else { 0.0..count }.contains(&number.trunc())
}

#[test]
fn casts() {
    let types = [&INTEGERS[..], &[ScalarType::Int(16)], &FLOATS].concat();
    let cases = iproduct!(Cast::iter(), types.clone(), types).filter(|&(cast, from, to)| converts(cast, from, to));
    assert_agreement(cases.map(|(cast, from, to)| {
        let case = Case::new(&format!("%a: {from}"), &format!("%r = {cast} %a : {from} to {to}"), &to.to_string());
        match cast {
            Cast::FloatToSigned | Cast::FloatToUnsigned => {
                case.only(|row| fits(from.float().unwrap().decode(row[0]), to, cast == Cast::FloatToSigned))
            }
            Cast::Bitcast => case,
            _ => case.with_any_nan(),
        }
    }));
}
