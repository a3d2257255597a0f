//! Rules for constants and for ops that work element by element.

use super::{
    Checked,
    site::{Site, count, same},
    types::check_elements,
};
use crate::ir::{Cast, Constant, ScalarOp, ScalarType, Type};

pub fn check_constant(site: Site<'_>, constant: &Constant) -> Checked {
    let ([], result) = (site.operands()?, site.result()?);
    require!(result.memref().is_none(), "cannot make a {result}");
    check_elements(constant, result.shape(), result.element())
}

pub fn check_poison(site: Site<'_>) -> Checked {
    let ([], result) = (site.operands()?, site.result()?);
    modelled!(result.memref().is_none(), "of a memref");
    Ok(())
}

pub fn check(site: Site<'_>, op: ScalarOp) -> Checked {
    let (int, float) = op.flags();
    require!(
        (op.takes_overflow_flags() || !(int.no_signed_wrap || int.no_unsigned_wrap))
            && (op.takes_exact_flag() || !int.exact)
            && (op.takes_fast_math() || float.is_empty()),
        "has a flag that does not apply to it"
    );
    match op {
        ScalarOp::Unknown(_) => check_unknown(site),
        ScalarOp::Int(op, _) => site.gives(uniform_operands(site, op.arity(), false)?),
        ScalarOp::Float(op, _) => site.gives(uniform_operands(site, op.arity(), true)?),
        ScalarOp::CompareInt(_) => site.gives(&uniform_operands(site, 2, false)?.with_element(ScalarType::BOOL)),
        ScalarOp::CompareFloat(..) => site.gives(&uniform_operands(site, 2, true)?.with_element(ScalarType::BOOL)),
        ScalarOp::Cast(cast, ..) => check_cast(site, cast),
        ScalarOp::Select => check_select(site),
    }
}

fn check_unknown(site: Site<'_>) -> Checked {
    site.operand(0)?;
    let result = site.result()?;
    require!(result.memref().is_none(), "cannot make a {result}");
    site.types(&site.op.operands).try_for_each(|ty| same("operand", &result.with_element(ty.element()), ty))
}

/// The one type of `arity` operands, which hold floats or else integers.
fn uniform_operands(site: Site<'_>, arity: usize, floats: bool) -> Checked<&Type> {
    count("operand", arity, site.op.operands.len())?;
    let first = site.operand(0)?;
    require!(
        first.memref().is_none() && first.element().float().is_some() == floats,
        "works on {}, not on {first}",
        if floats { "floats" } else { "integers" }
    );
    site.types(&site.op.operands[1..]).try_for_each(|other| same("other operands", first, other))?;
    Ok(first)
}

fn check_cast(site: Site<'_>, cast: Cast) -> Checked {
    use ScalarType::{Float, Index, Int};
    let ([source], result) = (site.operands()?, site.result()?);
    let (from, to) = (source.element(), result.element());
    let applies = match (cast, from, to) {
        (Cast::ExtendSigned | Cast::ExtendUnsigned, Int(_), Int(_)) | (Cast::ExtendFloat, Float(_), Float(_)) => {
            from.bits() < to.bits()
        }
        (Cast::Truncate, Int(_), Int(_)) | (Cast::TruncateFloat, Float(_), Float(_)) => from.bits() > to.bits(),
        (Cast::Bitcast, Int(_) | Float(_), Int(_) | Float(_)) => from.bits() == to.bits(),
        (Cast::IndexSigned | Cast::IndexUnsigned, Index, Int(_))
        | (Cast::IndexSigned | Cast::IndexUnsigned, Int(_), Index)
        | (Cast::SignedToFloat | Cast::UnsignedToFloat, Int(_), Float(_))
        | (Cast::FloatToSigned | Cast::FloatToUnsigned, Float(_), Int(_)) => true,
        _ => false,
    };
    if applies && matches!(cast, Cast::IndexSigned | Cast::IndexUnsigned | Cast::Bitcast) {
        modelled!(source.memref().is_none() && result.memref().is_none(), "of a memref");
    }
    require!(
        applies && source.memref().is_none() && source.with_element(to) == *result,
        "cannot convert {source} to {result}"
    );
    Ok(())
}

fn check_select(site: Site<'_>) -> Checked {
    let [condition, if_true, if_false] = site.operands()?;
    same("third operand", if_true, if_false)?;
    site.gives(if_true)?;
    if *condition != Type::BOOL {
        same("condition", &if_true.with_element(ScalarType::BOOL), condition)?;
    }
    modelled!(if_true.memref().is_none(), "between memrefs");
    Ok(())
}
