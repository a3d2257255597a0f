//! Rules for loads, stores and transfers.

use itertools::Itertools;

use super::{
    Checked,
    site::{Site, axes, buffer, count, same, same_element, vector},
};
use crate::ir::{Access, Fill, MemRefType, OpKind, ScalarType, Shape, Transfer, Type};

/// The types of the parts of an access.
struct Parts<'a> {
    view: &'a Type,
    buffer: &'a MemRefType,
    tile: &'a Type,
    mask: Option<&'a Type>,
}

/// Checks what all accesses share: the number of operands and results, the indices and the fill.
fn parts(site: Site<'_>) -> Checked<Parts<'_>> {
    let op = site.op;
    let (position, others, optional_mask, results) = match op.kind {
        OpKind::Load => (0, 1, false, 1),
        OpKind::Store => (1, 2, false, 0),
        OpKind::MaskedLoad => (0, 3, false, 1),
        OpKind::MaskedStore => (0, 3, false, 0),
        OpKind::TransferRead(_) => (0, 2, true, 1),
        _ => (1, 2, true, 0),
    };
    let view = site.operand(position)?;
    let buffer = buffer("buffer", view)?;
    let required = others + buffer.shape.len();
    require!(
        op.operands.len() == required || (optional_mask && op.operands.len() == required + 1),
        "needs one index for each axis of {view}"
    );
    count("result", results, op.results.len())?;
    let access = Access::of(op, site.values).expect("an access to a memref");
    site.indices(&op.operands[access.indices])?;
    let tile = &site.values[access.tile];
    match access.fill {
        Some(Fill::Padding(position)) => same("padding", &Type::Scalar(buffer.element), site.operand(position)?)?,
        Some(Fill::PassThrough(position)) => same("pass-through value", tile, site.operand(position)?)?,
        None => {}
    }
    Ok(Parts { view, buffer, tile, mask: access.mask.map(|position| site.operand(position)).transpose()? })
}

impl Parts<'_> {
    fn tile_has_more_axes(&self) -> bool {
        self.tile.shape().len() > self.buffer.shape.len()
    }

    /// Whether the tile is one element, or the buffer's last axis is known to be contiguous.
    fn is_contiguous(&self) -> bool {
        let last_stride = self.buffer.layout.as_ref().and_then(|layout| layout.strides.last());
        last_stride.is_none_or(|&stride| stride == Some(1)) || self.tile.shape().iter().all(|&extent| extent == 1)
    }

    fn check_mask(&self, shape: &[i64]) -> Checked {
        self.mask.map_or(Ok(()), |mask| same("mask", &Type::vector(shape, ScalarType::BOOL), mask))
    }
}

pub fn check_plain(site: Site<'_>) -> Checked {
    let parts @ Parts { view, tile, .. } = parts(site)?;
    require!(tile.memref().is_none(), "cannot move a {tile}");
    same_element(view, tile)?;
    require!(!parts.tile_has_more_axes(), "has more axes in {tile} than in {view}");
    require!(parts.is_contiguous(), "needs a last stride of 1 in {view}");
    Ok(())
}

pub fn check_masked(site: Site<'_>) -> Checked {
    let parts @ Parts { view, tile, .. } = parts(site)?;
    parts.check_mask(axes("tile", tile)?)?;
    same_element(view, tile)?;
    modelled!(!parts.tile_has_more_axes(), "with more axes in {tile} than in {view}");
    modelled!(parts.is_contiguous(), "on a buffer whose last stride is not 1");
    Ok(())
}

pub fn check_transfer(site: Site<'_>, transfer: &Transfer) -> Checked {
    let parts @ Parts { view, buffer, tile, mask } = parts(site)?;
    let shape = &vector("tile", tile)?.shape;
    count("permutation map result", shape.len(), transfer.axes.len())?;
    count("`in_bounds` value", shape.len(), transfer.in_bounds.len())?;
    let walked = transfer.axes.iter().flatten();
    require!(walked.clone().all(|&axis| axis < buffer.shape.len()), "walks an axis that {view} lacks");
    require!(walked.array_combinations().all(|[a, b]| a != b), "walks an axis of its buffer twice");
    if matches!(site.op.kind, OpKind::TransferWrite(_)) {
        require!(transfer.axes.iter().all(Option::is_some), "cannot have a broadcast axis");
    }
    if mask.is_some() {
        let mask_shape: Shape = transfer.mask_axes().iter().map(|&axis| shape[axis]).collect();
        parts.check_mask(if mask_shape.is_empty() { &[1] } else { &mask_shape })?;
        modelled!(!mask_shape.is_empty(), "with a mask but no axis that walks the buffer");
    }
    // MLIR lets a transfer reinterpret the elements, if a row of the tile is a whole number of them.
    let row_bits = shape.last().unwrap_or(&1) * i64::from(tile.element().bits());
    if row_bits % i64::from(buffer.element.bits()) == 0 {
        modelled!(tile.element() == buffer.element, "between {view} and {tile}");
    }
    same_element(view, tile)
}
