//! The meaning of the ops that compute tiles from tiles and touch no memory.

use smallvec::SmallVec;

use super::{
    Domain, Element, Index, Operands, affine,
    scalar::{self, POISON_FLAGS},
};
use crate::ir::{
    AffineOp, Combiner, Constant, Extent, FastMath, FloatOp, Op, OpKind, ScalarOp, ScalarType, Shape, Values, VectorOp,
};

type Elements<D> = SmallVec<[Element<D>; 4]>;

/// Whether [`element`] defines ops of this kind.
pub fn is_computation(kind: &OpKind) -> bool {
    matches!(
        kind,
        OpKind::Constant(_)
            | OpKind::Poison
            | OpKind::Arbitrary
            | OpKind::Scalar(_)
            | OpKind::Affine(_)
            | OpKind::Vector(_)
    )
}

/// The element at `index` of result number `result`, for an op that [`is_computation`].
pub fn element<D: Domain>(
    d: &D,
    op: &Op,
    types: &Values,
    result: usize,
    index: &[D::Int],
    operands: &impl Operands<D>,
) -> Element<D> {
    let ty = &types[op.results[result]];
    match &op.kind {
        OpKind::Constant(constant) => d.clean(constant_element(d, constant, d.linearize(index, ty.shape()))),
        OpKind::Poison => Element { value: d.int(0), poison: d.truth(true) },
        OpKind::Arbitrary => d.arbitrary(ty.element()),
        OpKind::Scalar(scalar_op) => {
            // Slicing the index lets the scalar condition of a `select` stand for a whole mask.
            let operand = |(position, &value)| operands.element(position, &index[..types[value].shape().len()]);
            let elements: Elements<D> = op.operands.iter().enumerate().map(operand).collect();
            scalar::apply(d, *scalar_op, types[op.operands[0]].element(), ty.element(), &elements)
        }
        OpKind::Affine(kind) => affine::element(d, kind, op, result, operands),
        OpKind::Vector(kind) => vector(d, kind, op, types, result, index, operands),
        _ => unreachable!("not a computation"),
    }
}

/// The element of a constant at a row-major position.
pub fn constant_element<D: Domain>(d: &D, constant: &Constant, position: D::Int) -> D::Int {
    match constant {
        Constant::Splat(pattern) => d.number(*pattern),
        Constant::Dense(table) => d.lookup(table, position),
    }
}

/// Why a computation of this kind may be undefined, if it may.
pub fn hazard(kind: &OpKind) -> Option<&'static str> {
    match kind {
        OpKind::Scalar(op) if scalar::is_partial(*op) => Some("divides by zero or overflows"),
        OpKind::Affine(AffineOp::Delinearize(_)) => Some("has a basis that is not positive"),
        OpKind::Affine(AffineOp::Linearize { .. }) => Some("overflows"),
        _ => None,
    }
}

/// Whether computing the element at `index` is undefined, for an op that has a [`hazard`].
pub fn undefined<D: Domain>(d: &D, op: &Op, types: &Values, index: &[D::Int], operands: &impl Operands<D>) -> D::Bool {
    match &op.kind {
        OpKind::Scalar(scalar_op) => {
            let bits = types[op.operands[0]].element().bits();
            scalar::undefined(d, *scalar_op, bits, operands.element(0, index), operands.element(1, index))
        }
        OpKind::Affine(kind) => affine::undefined(d, kind, op, operands),
        _ => unreachable!("no other op has a hazard"),
    }
}

/// The numbers behind `extents`, whose dynamic ones are the operands from `next` on. Moves `next` past them.
pub fn resolve<D: Domain>(d: &D, extents: &[Extent], next: &mut usize, operands: &impl Operands<D>) -> Elements<D> {
    let resolve_one = |extent: &Extent| match *extent {
        Extent::Static(value) => d.clean(d.number(value)),
        Extent::Dynamic => {
            *next += 1;
            operands.scalar(*next - 1)
        }
    };
    extents.iter().map(resolve_one).collect()
}

pub fn values<D: Domain>(elements: &[Element<D>]) -> Index<D> {
    elements.iter().map(|element| element.value).collect()
}

/// Whether any of the elements is poison.
pub fn poisoned<D: Domain>(d: &D, elements: &[Element<D>]) -> D::Bool {
    d.any(elements.iter().map(|element| element.poison))
}

fn vector<D: Domain>(
    d: &D,
    kind: &VectorOp,
    op: &Op,
    types: &Values,
    result: usize,
    index: &[D::Int],
    operands: &impl Operands<D>,
) -> Element<D> {
    let ty = &types[op.results[result]];
    let shape_of = |position: usize| types[op.operands[position]].shape();
    match kind {
        VectorOp::Broadcast => {
            let trailing = index[index.len() - shape_of(0).len()..].iter().zip(shape_of(0));
            let source: Index<D> = trailing.map(|(&i, &extent)| if extent == 1 { d.int(0) } else { i }).collect();
            operands.element(0, &source)
        }
        VectorOp::Extract(position) => {
            let (mut source, invalid) = checked_position(d, position, 1, shape_of(0), operands);
            source.extend_from_slice(index);
            d.poison_if(invalid, operands.element(0, &source))
        }
        VectorOp::Insert(position) => {
            let (position, invalid) = checked_position(d, position, 2, ty.shape(), operands);
            let (leading, trailing) = index.split_at(position.len());
            let inside = d.all(leading.iter().zip(&position).map(|(&i, &at)| d.equal(i, at)));
            d.poison_if(invalid, d.branch(inside, || operands.element(0, trailing), || operands.element(1, index)))
        }
        VectorOp::ExtractSlice(offsets) => {
            let offset = |axis| d.number(offsets.get(axis).copied().unwrap_or(0));
            let source: Index<D> = index.iter().enumerate().map(|(axis, &i)| d.add(i, offset(axis))).collect();
            operands.element(0, &source)
        }
        VectorOp::InsertSlice(offsets) => {
            let relative: Index<D> = index.iter().zip(offsets).map(|(&i, &at)| d.sub(i, d.number(at))).collect();
            let leading = index.len() - shape_of(0).len();
            let extents = std::iter::repeat_n(&1, leading).chain(shape_of(0));
            let inside = d.all(relative.iter().zip(extents).map(|(&i, &extent)| d.within(i, d.number(extent))));
            d.branch(inside, || operands.element(0, &relative[leading..]), || operands.element(1, index))
        }
        VectorOp::ShapeCast => operands.element(0, &d.delinearize(d.linearize(index, ty.shape()), shape_of(0))),
        VectorOp::Transpose(permutation) => {
            let mut source = Index::<D>::from_slice(index);
            permutation.iter().zip(index).for_each(|(&axis, &i)| source[axis] = i);
            operands.element(0, &source)
        }
        VectorOp::Shuffle(picks) => {
            let pick = d.lookup(picks, index[0]);
            let first_length = d.number(shape_of(0).first().copied().unwrap_or(1));
            let row = |position: usize, row: D::Int| {
                let source: Index<D> = std::iter::once(row).chain(index[1..].iter().copied()).collect();
                operands.element(position, &source[..shape_of(position).len()])
            };
            let picked = d.branch(d.less(pick, first_length), || row(0, pick), || row(1, d.sub(pick, first_length)));
            d.poison_if(d.is_negative(pick), picked)
        }
        VectorOp::FromElements => {
            d.pick(d.linearize(index, ty.shape()), 0..op.operands.len(), &|position| operands.scalar(position))
        }
        VectorOp::ToElements => operands.element(0, &d.delinearize(d.int(result as i128), shape_of(0))),
        VectorOp::Step => d.clean(index[0]),
        VectorOp::CreateMask => mask(d, index, (0..op.operands.len()).map(|position| operands.scalar(position))),
        VectorOp::ConstantMask(bounds) => mask(d, index, bounds.iter().map(|&bound| d.clean(d.number(bound)))),
        VectorOp::Reduction(combiner, flags) => {
            let start = (op.operands.len() == 2).then(|| operands.scalar(1));
            let item = |position| operands.element(0, &[position][..shape_of(0).len()]);
            reduce(d, *combiner, *flags, ty.element(), start, shape_of(0).iter().product(), &item, operands)
        }
        VectorOp::Matmul => {
            let (element, last) = (ty.element(), index.len() - 1);
            let [sum, product] = [Combiner::Add, Combiner::Mul]
                .map(|combiner| combiner.scalar_op(element, FastMath::empty()).expect("both apply to any type"));
            let item = |k| {
                let factors = [(0, last), (1, last - 1)].map(|(position, contracted)| {
                    let mut source = Index::<D>::from_slice(index);
                    source[contracted] = k;
                    operands.element(position, &source)
                });
                scalar::apply(d, product, element, element, &factors)
            };
            operands.fold(sum, element, Some(operands.element(2, index)), shape_of(0)[last], &item)
        }
        VectorOp::Digest => {
            let item = |position| operands.element(0, &d.delinearize(position, shape_of(0)));
            operands.fold(
                ScalarOp::Unknown(0),
                ty.element(),
                Some(d.clean(d.int(0))),
                shape_of(0).iter().product(),
                &item,
            )
        }
        VectorOp::MultiReduction(combiner, axes) => {
            let reduced: Shape = axes.iter().map(|&axis| shape_of(0)[axis]).collect();
            let item = |position| {
                let mut source = Index::<D>::from_slice(index);
                axes.iter().zip(d.delinearize(position, &reduced)).for_each(|(&axis, i)| source.insert(axis, i));
                operands.element(0, &source)
            };
            let start = Some(operands.element(1, index));
            reduce(d, *combiner, FastMath::empty(), ty.element(), start, reduced.iter().product(), &item, operands)
        }
    }
}

/// The position of an `extract` or `insert`, and whether it is poison or outside `shape`.
fn checked_position<D: Domain>(
    d: &D,
    position: &[Extent],
    mut first_dynamic: usize,
    shape: &[i64],
    operands: &impl Operands<D>,
) -> (Index<D>, D::Bool) {
    let position = resolve(d, position, &mut first_dynamic, operands);
    let inside = d.all(position.iter().zip(shape).map(|(at, &extent)| d.within(at.value, d.number(extent))));
    (values(&position), d.or(poisoned(d, &position), d.not(inside)))
}

fn mask<D: Domain>(d: &D, index: &[D::Int], bounds: impl Iterator<Item = Element<D>>) -> Element<D> {
    let bounds: Elements<D> = bounds.collect();
    let below = |(axis, bound): (usize, &Element<D>)| d.less(index.get(axis).copied().unwrap_or(d.int(0)), bound.value);
    Element { value: d.flag(d.all(bounds.iter().enumerate().map(below))), poison: poisoned(d, &bounds) }
}

/// A left fold from the accumulator. Without one, a float sum starts from `+0.0` as MLIR's lowering does, except
/// that a single element is itself, as MLIR's folder has it.
#[expect(clippy::too_many_arguments, reason = "a reduction has this many parts")]
fn reduce<D: Domain>(
    d: &D,
    combiner: Combiner,
    flags: FastMath,
    ty: ScalarType,
    start: Option<Element<D>>,
    count: i64,
    item: &dyn Fn(D::Int) -> Element<D>,
    operands: &impl Operands<D>,
) -> Element<D> {
    let op = combiner.scalar_op(ty, flags - POISON_FLAGS).expect("the verifier checks the combining kind");
    let is_float_sum = matches!(op, ScalarOp::Float(FloatOp::Add, _));
    let guard = |element| scalar::guard_float(d, flags, ty, element);
    let start = start.map(guard).or_else(|| (is_float_sum && count > 1).then(|| d.clean(d.int(0))));
    guard(operands.fold(op, ty, start, count, &|position| guard(item(position))))
}
