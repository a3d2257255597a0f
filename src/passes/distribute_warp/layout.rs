//! Ways to split a tile among lanes, and how they carry over to another shape.
//!
//! Each split axis takes one digit of the lane number. No two axes of a layout share any part of a digit, and lanes
//! that differ only in unused digits hold copies of one piece.

use num_integer::Integer;

use crate::ir::{AxisSplit, Distribution, Type};

/// Where a value of the region is found in the output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Each lane has its piece. Scalars and memrefs have a layout of no axes.
    Lanes(Distribution),
    /// Lane 0 has all of it, and the others have nothing of use.
    Leader,
}

impl Form {
    /// The layout, unless only lane 0 has the value.
    pub fn layout(&self) -> Option<&Distribution> {
        if let Self::Lanes(layout) = self { Some(layout) } else { None }
    }

    /// The type in this form of a value of type `whole`.
    pub fn held(&self, whole: &Type) -> Type {
        match (self, whole) {
            (Self::Lanes(layout), Type::Vector(tile)) => Type::vector(&layout.piece(&tile.shape), tile.element),
            _ => whole.clone(),
        }
    }
}

/// The layout in which every lane has all of a value of type `ty`.
pub fn replicated(ty: &Type) -> Distribution {
    Distribution::whole(ty.shape().len())
}

/// The layout with these splits.
pub fn of(splits: impl IntoIterator<Item = AxisSplit>) -> Distribution {
    Distribution(splits.into_iter().collect())
}

/// The splits of `layout` along `axes`.
pub fn along(layout: &Distribution, axes: impl IntoIterator<Item = usize>) -> Distribution {
    of(axes.into_iter().map(|axis| layout.0[axis]))
}

/// `layout` with whole axes put in front of it, or its leading axes dropped, so that it has `rank` axes.
pub fn with_rank(layout: &Distribution, rank: usize) -> Distribution {
    let source = |axis: usize| (axis + layout.0.len()).checked_sub(rank);
    of((0..rank).map(|axis| source(axis).map_or(AxisSplit::WHOLE, |axis| layout.0[axis])))
}

/// How many different pieces there are.
pub fn piece_count(layout: &Distribution) -> i64 {
    layout.0.iter().map(|split| split.blocks).product()
}

/// The number of lanes after which the pieces repeat.
pub fn period(layout: &Distribution) -> i64 {
    layout.0.iter().map(|split| split.blocks * split.stride).max().unwrap_or(1)
}

/// Whether only axes that have the same extent in both shapes are split.
pub fn splits_only_common_axes(layout: &Distribution, first: &[i64], second: &[i64]) -> bool {
    itertools::izip!(&layout.0, first, second).all(|(split, first, second)| split.blocks == 1 || first == second)
}

/// Cuts a tile into as many pieces as it can, up to `count`, each for `stride` consecutive lanes. It cuts the
/// innermost axis that can take all the cuts, so that neighbouring lanes touch neighbouring addresses.
pub fn spread(shape: &[i64], count: i64, stride: i64) -> Distribution {
    let Some(axis) = shape.iter().rposition(|extent| count > 1 && extent % count == 0) else {
        return spread_outermost(shape, count, stride);
    };
    let mut layout = Distribution::whole(shape.len());
    layout.0[axis] = AxisSplit { blocks: count, stride };
    layout
}

/// Like [`spread`], but cuts the outer axes first, which keeps each piece together in row-major order.
pub fn spread_outermost(shape: &[i64], count: i64, mut stride: i64) -> Distribution {
    let mut left = count;
    let mut layout = of(shape.iter().map(|extent| {
        let blocks = extent.gcd(&left);
        left /= blocks;
        AxisSplit { blocks, stride: 1 }
    }));
    for split in layout.0.iter_mut().rev().filter(|split| split.blocks > 1) {
        split.stride = stride;
        stride *= split.blocks;
    }
    layout
}

/// A digit of the lane number that is also a digit of an element's row-major position.
struct SharedDigit {
    /// Its weight in the position.
    low: i64,
    /// The weight of the next digit of the position.
    high: i64,
    /// Its weight in the lane number.
    stride: i64,
}

/// The weights in a row-major position of each axis and of the one outside it, from the innermost axis.
fn weights(shape: &[i64]) -> impl Iterator<Item = (usize, i64, i64)> {
    (0..shape.len()).rev().scan(1, |outer, axis| {
        let inner = std::mem::replace(outer, *outer * shape[axis]);
        Some((axis, inner, *outer))
    })
}

/// The layout of shape `to` that gives each lane the same elements as `layout` of shape `from`, if there is one.
pub fn reshaped(layout: &Distribution, from: &[i64], to: &[i64]) -> Option<Distribution> {
    let mut digits: Vec<SharedDigit> = Vec::new();
    for (axis, _, high) in weights(from).filter(|&(axis, ..)| layout.0[axis].blocks > 1) {
        let AxisSplit { blocks, stride } = layout.0[axis];
        let low = high / blocks;
        match digits.last_mut() {
            Some(last) if last.high == low && last.stride * (last.high / last.low) == stride => last.high = high,
            _ => digits.push(SharedDigit { low, high, stride }),
        }
    }
    let mut result = Distribution::whole(to.len());
    for (axis, inner, outer) in weights(to) {
        for digit in digits.iter().filter(|digit| digit.low.max(inner) < digit.high.min(outer)) {
            // Blocks are contiguous, so the digit must reach to the top of the axis.
            let low = digit.low.max(inner);
            if digit.high % outer != 0 || outer % low != 0 || low % inner != 0 || low % digit.low != 0 {
                return None;
            }
            result.0[axis] = AxisSplit { blocks: outer / low, stride: digit.stride * (low / digit.low) };
        }
    }
    Some(result)
}
