//! Rules for index arithmetic.

use super::{
    Checked, Defect,
    site::{Site, count},
};
use crate::{
    ir::{AffineBinary, AffineExpr, AffineMap, AffineOp, Extent, Type},
    limits::MAX_NESTING,
};

pub fn check(site: Site<'_>, op: &AffineOp) -> Checked {
    match op {
        AffineOp::Apply(map) => count("map result", 1, map.results.len()).and_then(|()| check_map(site, map)),
        AffineOp::Min(map) | AffineOp::Max(map) => {
            require!(!map.results.is_empty(), "needs a map with a result");
            check_map(site, map)
        }
        AffineOp::Delinearize(basis) => {
            site.operands_then_indices::<0>(1 + Extent::dynamic_count(basis))?;
            site.indices(&site.op.results)?;
            require!(is_positive(basis), "needs a positive basis");
            check_digits(site.op.results.len(), basis)
        }
        AffineOp::Linearize { basis, .. } => {
            site.indices(&site.op.operands)?;
            site.gives(&Type::INDEX)?;
            let digits = site.op.operands.len().checked_sub(Extent::dynamic_count(basis));
            check_digits(digits.ok_or_else(|| Defect::Broken("has too few operands".to_owned()))?, basis)?;
            modelled!(is_positive(basis), "with a basis that is not positive");
            Ok(())
        }
    }
}

fn is_positive(basis: &[Extent]) -> bool {
    !basis.iter().any(|extent| matches!(extent, Extent::Static(..=0)))
}

fn check_digits(digits: usize, basis: &[Extent]) -> Checked {
    require!(digits == basis.len() || digits == basis.len() + 1, "has {digits} indices for a basis of {}", basis.len());
    modelled!(digits > 0, "without indices");
    Ok(())
}

fn check_map(site: Site<'_>, map: &AffineMap) -> Checked {
    site.operands_then_indices::<0>(map.dimensions.saturating_add(map.symbols))?;
    site.gives(&Type::INDEX)?;
    map.results.iter().try_for_each(|result| check_expr(result, map, 1).map(|_| ()))
}

/// Checks that an expression is affine in the map's dimensions, and tells whether it uses one.
fn check_expr(expr: &AffineExpr, map: &AffineMap, depth: usize) -> Checked<bool> {
    if depth > MAX_NESTING {
        return Err(Defect::TooLarge(format!("has an expression more than {MAX_NESTING} deep")));
    }
    match expr {
        AffineExpr::Constant(_) => Ok(false),
        AffineExpr::Operand(position) => {
            require!(*position < map.dimensions + map.symbols, "has a map that uses the missing operand {position}");
            Ok(*position < map.dimensions)
        }
        AffineExpr::Binary(op, sides) => {
            let (left, right) = (check_expr(&sides.0, map, depth + 1)?, check_expr(&sides.1, map, depth + 1)?);
            match op {
                AffineBinary::Add => {}
                AffineBinary::Mul => require!(!(left && right), "has a map that multiplies two dimensions"),
                _ => require!(!right, "has a map that divides by a dimension"),
            }
            Ok(left || right)
        }
    }
}
