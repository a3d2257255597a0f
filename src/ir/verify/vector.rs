//! Rules for the ops that make or rearrange tiles.

use itertools::{Itertools, izip};

use super::{
    Checked,
    site::{Site, axes, count, same, same_element, vector},
    types::element_count,
};
use crate::ir::{Combiner, Extent, FastMath, ScalarType, Shape, Type, Value, VectorOp};

pub fn check(site: Site<'_>, op: &VectorOp) -> Checked {
    match op {
        VectorOp::Matmul => check_matmul(site),
        VectorOp::Digest => {
            site.operands().and_then(|[source]| vector("source", source))?;
            site.gives(&Type::Scalar(ScalarType::Int(64)))
        }
        VectorOp::Broadcast => check_broadcast(site),
        VectorOp::Extract(position) => {
            let [source] = site.operands_then_indices(Extent::dynamic_count(position))?;
            site.gives(&part_at(source, position)?)
        }
        VectorOp::Insert(position) => check_insert(site, position),
        VectorOp::ExtractSlice(offsets) => check_extract_slice(site, offsets),
        VectorOp::InsertSlice(offsets) => check_insert_slice(site, offsets),
        VectorOp::ShapeCast => {
            let ([source], result) = (site.operands()?, site.result()?);
            same_element(source, result)?;
            let (from, to) = (&vector("source", source)?.shape, &vector("result", result)?.shape);
            require!(element_count(from) == element_count(to), "needs as many elements in {result} as in {source}");
            Ok(())
        }
        VectorOp::Transpose(permutation) => {
            let [source] = site.operands()?;
            let shape = &vector("source", source)?.shape;
            require!(
                permutation.iter().copied().sorted_unstable().eq(0..shape.len()),
                "needs a permutation of the axes of {source}"
            );
            let permuted: Shape = permutation.iter().map(|&axis| shape[axis]).collect();
            site.gives(&Type::vector(&permuted, source.element()))
        }
        VectorOp::Shuffle(positions) => check_shuffle(site, positions),
        VectorOp::FromElements => check_elements(site, site.result()?, &site.op.operands),
        VectorOp::ToElements => site.operands().and_then(|[source]| check_elements(site, source, &site.op.results)),
        VectorOp::Step => {
            let ([], result) = (site.operands()?, site.result()?);
            require!(
                result.shape().len() == 1 && result.element() == ScalarType::Index,
                "needs its result to be a vector of `index` with one axis, not {result}"
            );
            Ok(())
        }
        VectorOp::CreateMask => site.operands_then_indices(mask_extents(site)?.len()).map(|[]| ()),
        VectorOp::ConstantMask(bounds) => check_constant_mask(site, bounds),
        VectorOp::Reduction(combiner, _) => check_reduction(site, *combiner),
        VectorOp::MultiReduction(combiner, reduced) => check_multi_reduction(site, *combiner, reduced),
    }
}

/// A vector of this shape, or a scalar if the shape has no axis.
fn tile(shape: &[i64], element: ScalarType) -> Type {
    if shape.is_empty() { Type::Scalar(element) } else { Type::vector(shape, element) }
}

fn check_broadcast(site: Site<'_>) -> Checked {
    let ([source], result) = (site.operands()?, site.result()?);
    let (from, to) = (source.shape(), &vector("result", result)?.shape);
    same_element(source, result)?;
    require!(
        source.memref().is_none()
            && from.len() <= to.len()
            && from.iter().rev().zip(to.iter().rev()).all(|(from, to)| from == to || *from == 1),
        "cannot stretch {source} to {result}"
    );
    Ok(())
}

/// The type of what lies at a position in `whole`.
fn part_at(whole: &Type, position: &[Extent]) -> Checked<Type> {
    let shape = &vector("indexed operand", whole)?.shape;
    require!(position.len() <= shape.len(), "has more positions than {whole} has axes");
    for (position, &extent) in position.iter().zip(shape) {
        if let Extent::Static(position) = position {
            require!((-1..extent).contains(position), "has the position {position}, which is outside {whole}");
        }
    }
    Ok(tile(&shape[position.len()..], whole.element()))
}

fn check_insert(site: Site<'_>, position: &[Extent]) -> Checked {
    let [part, whole] = site.operands_then_indices(Extent::dynamic_count(position))?;
    site.gives(whole)?;
    let expected = part_at(whole, position)?;
    // MLIR compares only the ranks and the element types.
    if !part.shape().is_empty() && part.shape().len() == expected.shape().len() && part.element() == whole.element() {
        modelled!(*part == expected, "of {part} in the place of {expected}");
    }
    same("inserted value", &expected, part)
}

/// Whether a slice of these extents at these offsets lies within `whole`.
fn fits(offsets: &[i64], slice: impl Iterator<Item = i64>, whole: &[i64]) -> bool {
    izip!(offsets, slice, whole).all(|(offset, extent, whole)| (0..=whole - extent).contains(offset))
}

fn check_extract_slice(site: Site<'_>, offsets: &[i64]) -> Checked {
    let ([source], result) = (site.operands()?, site.result()?);
    let (whole, slice) = (axes("source", source)?, axes("result", result)?);
    same_element(source, result)?;
    require!(
        offsets.len() <= whole.len()
            && slice.get(offsets.len()..) == Some(&whole[offsets.len()..])
            && fits(offsets, slice.iter().copied(), whole),
        "cannot take {result} from {source} at {offsets:?}"
    );
    Ok(())
}

fn check_insert_slice(site: Site<'_>, offsets: &[i64]) -> Checked {
    let [part, destination] = site.operands()?;
    let (slice, whole) = (axes("inserted value", part)?, axes("destination", destination)?);
    same_element(part, destination)?;
    count("offset", whole.len(), offsets.len())?;
    let padded = |missing| std::iter::repeat_n(1, missing).chain(slice.iter().copied());
    require!(
        whole.len().checked_sub(slice.len()).is_some_and(|missing| fits(offsets, padded(missing), whole)),
        "cannot put {part} into {destination} at {offsets:?}"
    );
    site.gives(destination)
}

fn check_shuffle(site: Site<'_>, positions: &[i64]) -> Checked {
    let [first, second] = site.operands()?;
    let (left, right) = (&vector("first source", first)?.shape, &vector("second source", second)?.shape);
    same_element(first, second)?;
    require!(left.get(1..) == right.get(1..), "cannot join {first} and {second}");
    require!(!positions.is_empty(), "needs a position");
    let rows = left.first().unwrap_or(&1) + right.first().unwrap_or(&1);
    for position in positions {
        require!((-1..rows).contains(position), "has the position {position}, but its sources have only {rows}");
    }
    let shape: Shape = std::iter::once(positions.len() as i64).chain(left.iter().copied().skip(1)).collect();
    site.gives(&Type::vector(&shape, first.element()))
}

fn check_elements<'a>(site: Site<'a>, whole: &Type, elements: &'a [Value]) -> Checked {
    count("element", element_count(&vector("tile", whole)?.shape), elements.len())?;
    site.types(elements).try_for_each(|element| same("elements", &Type::Scalar(whole.element()), element))
}

/// The extent that each bound of a mask applies to.
fn mask_extents(site: Site<'_>) -> Checked<&[i64]> {
    let result = site.result()?;
    let shape = &vector("result", result)?.shape;
    require!(result.element() == ScalarType::BOOL, "needs its result to be a vector of i1, not {result}");
    Ok(if shape.is_empty() { &[1] } else { shape })
}

fn check_constant_mask(site: Site<'_>, bounds: &[i64]) -> Checked {
    let ([], extents) = (site.operands()?, mask_extents(site)?);
    count("bound", extents.len(), bounds.len())?;
    for (bound, &extent) in bounds.iter().zip(extents) {
        require!((0..=extent).contains(bound), "has the bound {bound} for an extent of {extent}");
    }
    require!(bounds.iter().map(|&bound| bound == 0).all_equal(), "needs all its bounds to be zero if one is");
    Ok(())
}

fn combines(combiner: Combiner, element: ScalarType) -> bool {
    combiner.scalar_op(element, FastMath::empty()).is_some()
}

fn check_reduction(site: Site<'_>, combiner: Combiner) -> Checked {
    let source = site.operand(0)?;
    let element = Type::Scalar(source.element());
    require!(vector("source", source)?.shape.len() <= 1, "needs a source of at most one axis, not {source}");
    if site.op.operands.len() > 1 {
        let [_, accumulator] = site.operands()?;
        same("accumulator", &element, accumulator)?;
    }
    require!(combines(combiner, source.element()), "cannot combine {element} with `{combiner}`");
    site.gives(&element)
}

fn check_multi_reduction(site: Site<'_>, combiner: Combiner, reduced: &[usize]) -> Checked {
    let [source, accumulator] = site.operands()?;
    let (shape, element) = (axes("source", source)?, source.element());
    let kept: Shape = (0..shape.len()).filter(|axis| !reduced.contains(axis)).map(|axis| shape[axis]).collect();
    site.gives(&tile(&kept, element))?;
    same("accumulator", site.result()?, accumulator)?;
    require!(reduced.is_sorted_by(|a, b| a < b), "needs its axes in ascending order");
    modelled!(reduced.iter().all(|&axis| axis < shape.len()), "over an axis that {source} lacks");
    modelled!(combines(combiner, element), "of {element} with `{combiner}`");
    Ok(())
}

fn check_matmul(site: Site<'_>) -> Checked {
    let [left, right, accumulator] = site.operands()?;
    same_element(left, right).and(same_element(left, accumulator))?;
    let fits = match (left.shape(), right.shape(), accumulator.shape()) {
        ([a @ .., m, k], [b @ .., inner, n], [c @ .., rows, columns]) => {
            (a, b, k, m, n) == (c, c, inner, rows, columns)
        }
        _ => false,
    };
    require!(fits, "cannot add the product of {left} and {right} to {accumulator}");
    site.gives(accumulator)
}
