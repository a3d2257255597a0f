//! The meaning of the index arithmetic in the `affine` dialect.

use super::{
    Domain, Element, Index, Operands,
    tile::{poisoned, resolve, values},
};
use crate::ir::{AffineBinary, AffineExpr, AffineMap, AffineOp, Op};

/// The result number `result` of `op`.
pub fn element<D: Domain>(d: &D, kind: &AffineOp, op: &Op, result: usize, operands: &impl Operands<D>) -> Element<D> {
    let extreme = |map: &AffineMap, better: fn(&D, D::Int, D::Int) -> D::Int| {
        let results = map.results.iter().map(|expression| evaluate(d, expression, operands));
        results
            .reduce(|a, b| Element { value: better(d, a.value, b.value), poison: d.or(a.poison, b.poison) })
            .expect("the verifier requires a result")
    };
    let computed = match kind {
        AffineOp::Apply(map) | AffineOp::Min(map) => extreme(map, D::min),
        AffineOp::Max(map) => extreme(map, D::max),
        AffineOp::Delinearize(basis) => {
            let basis = values(&resolve(d, basis, &mut 1, operands));
            let (outer, inner) = basis.split_at(basis.len() + 1 - op.results.len());
            let quotient = inner[result..].iter().rev().fold(operands.scalar(0).value, |x, &b| d.floor_div(x, b));
            let digit = if result == 0 { quotient } else { d.modulo(quotient, inner[result - 1]) };
            let leading = || inner.iter().rev().fold(operands.scalar(0).value, |x, &b| d.floor_div(x, b));
            let beyond = d.any(outer.iter().map(|&bound| d.not(d.within(leading(), bound))));
            Element { value: d.wrap(digit, 64), poison: beyond }
        }
        AffineOp::Linearize { disjoint, .. } => {
            let (indices, basis) = linearize_operands(d, kind, op, operands);
            let bounded = indices.iter().rev().zip(basis.iter().rev()).filter(|_| *disjoint);
            let beyond = d.any(bounded.map(|(&index, &bound)| d.not(d.within(index, bound))));
            Element { value: linearize(d, &indices, &basis).0, poison: beyond }
        }
    };
    let all: Vec<_> = (0..op.operands.len()).map(|position| operands.scalar(position)).collect();
    match kind {
        // A map's unused operands are dropped when it is simplified, so they pass on no poison.
        AffineOp::Apply(_) | AffineOp::Min(_) | AffineOp::Max(_) => computed,
        _ => d.poison_if(poisoned(d, &all), computed),
    }
}

/// Whether a basis is not positive, or a linear index overflows.
pub fn undefined<D: Domain>(d: &D, kind: &AffineOp, op: &Op, operands: &impl Operands<D>) -> D::Bool {
    match kind {
        AffineOp::Delinearize(basis) => {
            let basis = resolve(d, basis, &mut 1, operands);
            d.any(basis.iter().map(|bound| d.or(bound.poison, d.less(bound.value, d.int(1)))))
        }
        AffineOp::Linearize { .. } => {
            let (indices, basis) = linearize_operands(d, kind, op, operands);
            linearize(d, &indices, &basis).1
        }
        _ => d.truth(false),
    }
}

fn linearize_operands<D: Domain>(d: &D, kind: &AffineOp, op: &Op, operands: &impl Operands<D>) -> (Index<D>, Index<D>) {
    let AffineOp::Linearize { basis, .. } = kind else { unreachable!("only called for this op") };
    let mut count = op.operands.len() - basis.iter().filter(|&&bound| bound == crate::ir::Extent::Dynamic).count();
    let indices = (0..count).map(|position| operands.scalar(position).value).collect();
    (indices, values(&resolve(d, basis, &mut count, operands)))
}

/// The linear index, and whether computing it overflows.
fn linearize<D: Domain>(d: &D, indices: &[D::Int], basis: &[D::Int]) -> (D::Int, D::Bool) {
    let inner = &basis[basis.len() + 1 - indices.len()..];
    indices[1..].iter().zip(inner).fold((indices[0], d.truth(false)), |(sum, overflowed), (&index, &bound)| {
        let exact = d.add(d.mul(sum, bound), index);
        let wrapped = d.wrap(exact, 64);
        (wrapped, d.or(overflowed, d.differ(exact, wrapped)))
    })
}

fn evaluate<D: Domain>(d: &D, expression: &AffineExpr, operands: &impl Operands<D>) -> Element<D> {
    let (op, sides) = match expression {
        AffineExpr::Constant(value) => return d.clean(d.number(*value)),
        AffineExpr::Operand(position) => return operands.scalar(*position),
        AffineExpr::Binary(op, sides) => (op, sides),
    };
    let (left, right) = (evaluate(d, &sides.0, operands), evaluate(d, &sides.1, operands));
    let (a, b) = (left.value, right.value);
    let divided = |value| Element { value, poison: d.less(b, d.int(1)) };
    let exact = match op {
        AffineBinary::Add => d.clean(d.add(a, b)),
        AffineBinary::Mul => d.clean(d.mul(a, b)),
        AffineBinary::FloorDiv => divided(d.floor_div(a, b)),
        AffineBinary::CeilDiv => divided(d.ceil_div(a, b)),
        AffineBinary::Mod => divided(d.modulo(a, b)),
    };
    Element { value: d.wrap(exact.value, 64), poison: poisoned(d, &[left, right, exact]) }
}
