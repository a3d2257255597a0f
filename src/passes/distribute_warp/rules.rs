//! For each op, the layouts in which it needs its operands so that every lane can compute its own piece.

use smallvec::SmallVec;

use super::{Context, layout, reduction::Reduction};
use crate::ir::{Access, AxisSplit, Distribution, Extent, Fill, Op, OpKind, VectorOp};

/// A layout for each operand of an op.
pub type OperandLayouts = SmallVec<[Distribution; 4]>;

/// The layouts for a result, or a written tile, in the layout `wanted`; `None` if the op cannot give that from pieces.
/// Every op can give a replicated result. Where the first operand may have several layouts, the first of `preferred`
/// that fits is taken.
pub fn operand_layouts(
    context: &Context,
    op: &Op,
    wanted: &Distribution,
    preferred: &[Distribution],
) -> Option<OperandLayouts> {
    let types = context.types;
    let mut layouts: OperandLayouts = op.operands.iter().map(|&value| layout::replicated(&types[value])).collect();
    if let Some(access) = Access::of(op, types) {
        let pass_through = access.fill.and_then(|fill| if let Fill::PassThrough(at) = fill { Some(at) } else { None });
        access.stored.into_iter().chain(pass_through).for_each(|position| layouts[position] = wanted.clone());
        access.mask.inspect(|&position| layouts[position] = layout::along(wanted, access.transfer.mask_axes()));
    } else if let Some(reduction) = Reduction::of(op, types) {
        layouts[0] = reduction.source_layout(context, wanted, preferred);
        layouts[1..].fill(wanted.clone());
    } else if let OpKind::Vector(VectorOp::Extract(position)) = &op.kind {
        layouts[0] = extracted_from(context, op, position, wanted, preferred);
    } else if !wanted.is_whole() {
        match &op.kind {
            OpKind::Poison => {}
            OpKind::Scalar(_) => {
                layouts.iter_mut().filter(|old| !old.0.is_empty()).for_each(|old| *old = wanted.clone())
            }
            OpKind::Vector(kind) => rearranged(context, op, kind, wanted, &mut layouts)?,
            _ => return None,
        }
    }
    Some(layouts)
}

/// The layout of the source of a `vector.extract`. If its leading axes are split, the owner shuffles the part out.
fn extracted_from(
    context: &Context,
    op: &Op,
    position: &[Extent],
    wanted: &Distribution,
    preferred: &[Distribution],
) -> Distribution {
    let shape = context.types[op.operands[0]].shape();
    let local = layout::with_rank(wanted, shape.len());
    match preferred.iter().find(|source| source.0[position.len()..] == wanted.0[..]) {
        _ if position.contains(&Extent::Static(-1)) => local,
        Some(source) => source.clone(),
        None if wanted.0.is_empty() => layout::spread(shape, context.lanes.into(), 1),
        None => local,
    }
}

fn rearranged(
    context: &Context,
    op: &Op,
    kind: &VectorOp,
    wanted: &Distribution,
    layouts: &mut OperandLayouts,
) -> Option<()> {
    let to = context.types[op.results[0]].shape();
    let from = op.operands.first().map_or(&[][..], |&source| context.types[source].shape());
    let trailing = layout::with_rank(wanted, from.len());
    match kind {
        VectorOp::Step | VectorOp::CreateMask | VectorOp::ConstantMask(_) => {}
        VectorOp::Broadcast => {
            let unless_stretched = |(&split, &extent)| if extent == 1 { AxisSplit::WHOLE } else { split };
            layouts[0] = layout::of(trailing.0.iter().zip(from).map(unless_stretched));
        }
        VectorOp::Transpose(permutation) => {
            permutation.iter().zip(&wanted.0).for_each(|(&axis, &split)| layouts[0].0[axis] = split);
        }
        VectorOp::ShapeCast => layouts[0] = layout::reshaped(wanted, to, from)?,
        VectorOp::Insert(position) if !position.contains(&Extent::Static(-1)) => {
            (layouts[0], layouts[1]) = (trailing, wanted.clone());
        }
        VectorOp::ExtractSlice(_) if layout::splits_only_common_axes(wanted, from, to) => layouts[0] = trailing,
        VectorOp::InsertSlice(_) if layout::splits_only_common_axes(&trailing, from, &to[to.len() - from.len()..]) => {
            (layouts[0], layouts[1]) = (trailing, wanted.clone());
        }
        VectorOp::Shuffle(_) if wanted.0[0].blocks == 1 => layouts.fill(trailing),
        _ => return None,
    }
    Some(())
}
