//! Rules for the ops that make, inspect or release views of buffers.

use itertools::{Itertools, izip};

use super::{
    Checked, Defect, Symbol, Symbols,
    site::{Site, buffer, count, same_element},
};
use crate::ir::{Extent, MemRefOp, MemRefType, ScalarType, StridedLayout, Type, spelling::Name};

pub fn check(site: Site<'_>, op: &MemRefOp, symbols: &Symbols<'_>) -> Checked {
    match op {
        MemRefOp::Alloc { alignment, .. } => {
            let result = buffer("result", site.result()?)?;
            modelled!(result.layout.is_none(), "with a layout");
            site.operands_then_indices::<0>(dynamic_extents(result))?;
            check_alignment(*alignment)
        }
        MemRefOp::Dealloc => {
            let ([released], []) = (site.operands()?, site.results()?);
            buffer("operand", released).map(|_| ())
        }
        MemRefOp::GetGlobal(name) => {
            let ([], result) = (site.operands()?, site.result()?);
            let Some(Symbol::Global(global)) = symbols.get(name) else {
                return Err(Defect::Broken(format!("names `@{}`, which is no global of its module", Name(name))));
            };
            require!(result.memref() == Some(&global.ty), "needs its result to be {}, not {result}", global.ty);
            Ok(())
        }
        MemRefOp::Dim => {
            let [source] = site.operands_then_indices(1)?;
            require!(!buffer("source", source)?.shape.is_empty(), "needs a buffer with an axis, not {source}");
            site.gives(&Type::INDEX)
        }
        MemRefOp::Cast => site.operands().and_then(|[source]| check_cast(source, site.result()?)),
        MemRefOp::Copy => {
            let ([source, target], []) = (site.operands()?, site.results()?);
            let (from, to) = (buffer("source", source)?, buffer("target", target)?);
            require!(all_may_agree(&from.shape, &to.shape), "needs one shape in {source} and {target}");
            same_element(source, target)
        }
        MemRefOp::Subview { offsets, sizes, strides, kept } => check_subview(site, [offsets, sizes, strides], kept),
        MemRefOp::View => check_view(site),
    }
}

pub fn check_alignment(alignment: Option<u64>) -> Checked {
    require!(
        alignment.is_none_or(|bytes| bytes.is_power_of_two() && i64::try_from(bytes).is_ok()),
        "needs its alignment to be a positive power of two"
    );
    Ok(())
}

fn dynamic_extents(ty: &MemRefType) -> usize {
    ty.shape.iter().filter(|extent| extent.is_none()).count()
}

fn may_agree(a: Option<i64>, b: Option<i64>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}

fn all_may_agree(a: &[Option<i64>], b: &[Option<i64>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| may_agree(a, b))
}

/// The layout as MLIR sees it: a dense stride outside an empty axis is unknown rather than zero.
fn layout(ty: &MemRefType) -> StridedLayout {
    let mut layout = ty.strided();
    if ty.layout.is_none() {
        layout.strides.iter_mut().for_each(|stride| *stride = stride.filter(|&stride| stride != 0));
    }
    layout
}

/// Checks that two views can be of one buffer, and gives their types.
fn views<'a>(source: &'a Type, result: &'a Type) -> Checked<(&'a MemRefType, &'a MemRefType)> {
    let (from, to) = (buffer("source", source)?, buffer("result", result)?);
    require!(from.space == to.space, "needs one memory space in {source} and {result}");
    Ok((from, to))
}

fn check_cast(source: &Type, result: &Type) -> Checked {
    let (from, to) = views(source, result)?;
    same_element(source, result)?;
    let (before, after) = (layout(from), layout(to));
    require!(
        all_may_agree(&from.shape, &to.shape)
            && all_may_agree(&before.strides, &after.strides)
            && may_agree(before.offset, after.offset),
        "cannot convert {source} to {result}"
    );
    Ok(())
}

fn check_view(site: Site<'_>) -> Checked {
    let result = site.result()?;
    let [source] = site.operands_then_indices(1 + dynamic_extents(buffer("result", result)?))?;
    let (from, to) = views(source, result)?;
    require!(
        from.shape.len() == 1 && from.element == ScalarType::Int(8),
        "needs a source of i8 with one axis, not {source}"
    );
    for ty in [from, to] {
        if let Some(StridedLayout { strides, offset }) = &ty.layout {
            require!(strides[..] == [Some(1)] && *offset == Some(0), "needs the dense layout, not that of {ty}");
        }
    }
    modelled!(from.layout.is_none() && to.layout.is_none(), "with a written layout");
    Ok(())
}

/// The offsets, sizes and strides of a subview.
type Slice<'a> = [&'a [Extent]; 3];

fn known(extent: Extent) -> Option<i64> {
    if let Extent::Static(number) = extent { Some(number) } else { None }
}

/// The layout of a slice before any axis is dropped. It wraps around as MLIR's does.
fn sliced_layout(source: &MemRefType, [offsets, _, steps]: Slice<'_>) -> StridedLayout {
    let times = |stride: Option<i64>, factor: Extent| match (stride, known(factor)) {
        (Some(0), _) | (_, Some(0)) => Some(0),
        (stride, factor) => Some(stride?.wrapping_mul(factor?)),
    };
    let StridedLayout { strides, offset } = layout(source);
    StridedLayout {
        offset: izip!(&strides, offsets)
            .fold(offset, |sum, (&stride, &at)| Some(sum?.wrapping_add(times(stride, at)?))),
        strides: izip!(&strides, steps).map(|(&stride, &step)| times(stride, step)).collect(),
    }
}

/// The source axes that a subview keeps, which MLIR leaves to be inferred from the sizes and strides of its result.
/// The answer for an ill-formed subview fails verification.
pub fn kept_axes(source: &MemRefType, slice: Slice<'_>, result: &MemRefType) -> Vec<usize> {
    let mut wanted = izip!(result.shape.iter().copied(), layout(result).strides).peekable();
    let offered = izip!(slice[1].iter().map(|&size| known(size)), sliced_layout(source, slice).strides);
    offered.enumerate().filter_map(|(axis, offer)| wanted.next_if_eq(&offer).map(|_| axis)).collect()
}

/// Whether leaving out entries of `list` at axes where `shape` is 1 can give `reduced`.
fn drops_unit_axes(shape: &[Option<i64>], list: &[Option<i64>], reduced: &[Option<i64>]) -> bool {
    // Bit `n` is set if the entries so far can give the first `n` of `reduced`.
    let reachable = izip!(shape, list).fold(1u64, |reachable, (&extent, entry)| {
        let matching: u64 = reduced.iter().positions(|wanted| wanted == entry).map(|n| 1 << n).sum();
        (reachable & matching) << 1 | if extent == Some(1) { reachable } else { 0 }
    });
    reachable >> reduced.len() & 1 == 1
}

fn check_subview(site: Site<'_>, slice: Slice<'_>, kept: &[usize]) -> Checked {
    let [source] = site.operands_then_indices(slice.into_iter().map(Extent::dynamic_count).sum())?;
    let result = site.result()?;
    let (from, to) = views(source, result)?;
    same_element(source, result)?;
    let ([offsets, sizes, steps], rank) = (slice, from.shape.len());
    izip!(["offset", "size", "stride"], slice).try_for_each(|(noun, list)| count(noun, rank, list.len()))?;
    for (axis, (&extent, &offset, &size, &step)) in izip!(&from.shape, offsets, sizes, steps).enumerate() {
        let (offset, size) = (known(offset), known(size));
        require!(offset.into_iter().chain(size).all(|number| number >= 0), "has a negative offset or size");
        let Some((extent, offset)) = extent.zip(offset) else { continue };
        let reach = size.zip(known(step)).map_or(0, |(size, step)| (size - 1).saturating_mul(step).max(0));
        require!(offset.saturating_add(reach) < extent, "leaves {source} along axis {axis}");
    }
    let (whole, found) = (sliced_layout(from, slice), layout(to));
    let is_kept = |axis: &usize| kept.contains(axis);
    if (0..rank).filter(is_kept).eq(kept.iter().copied())
        && (0..rank).all(|axis| is_kept(&axis) || sizes[axis] == Extent::Static(1))
        && kept.iter().map(|&axis| known(sizes[axis])).eq(to.shape.iter().copied())
        && kept.iter().map(|&axis| whole.strides[axis]).eq(found.strides.iter().copied())
        && whole.offset == found.offset
    {
        return Ok(());
    }
    let shape: Vec<_> = sizes.iter().map(|&size| known(size)).collect();
    // MLIR matches the sizes and the strides apart, so it accepts some results that misstate a stride.
    let matches_apart =
        drops_unit_axes(&shape, &shape, &to.shape) && drops_unit_axes(&shape, &whole.strides, &found.strides);
    let is_reduced = to.shape.len() < rank && whole.offset == found.offset;
    modelled!(
        !(is_reduced && matches_apart && kept_axes(from, slice, to).len() < to.shape.len()),
        "whose sizes and strides drop different axes"
    );
    let expected = MemRefType { shape, layout: Some(whole), ..*from };
    Err(Defect::Broken(format!("needs its result to be {expected}, or that without unit axes, not {result}")))
}
