//! Works forward through a region to find the layout in which each tile is cheapest to have.
//!
//! Writes, reductions and extractions are free to choose the layout of their operand, and follow these hints.

use rustc_hash::FxHashMap;

use super::{Context, layout};
use crate::ir::{Block, Distribution, Op, OpKind, Value, VectorOp};

/// A layout that a tile can be computed in without moving elements between lanes.
#[derive(Clone)]
pub struct Hint {
    /// The layout.
    pub layout: Distribution,
    /// Whether it comes from the pieces given to the warp op, so that any other layout needs shared memory.
    pub is_binding: bool,
}

/// The hints for the tiles that have one.
pub type Hints = FxHashMap<Value, Hint>;

/// Finds the hints in the region of `warp`.
pub fn find(context: &Context, warp: &Op) -> Hints {
    let (types, region) = (context.types, &warp.regions[0]);
    let given = warp.operands[1..].iter().zip(&region.arguments).filter_map(|(&piece, &whole)| {
        let layout = Distribution::between(types[whole].shape(), types[piece].shape(), context.lanes)?;
        (!layout.is_whole()).then_some((whole, Hint { layout, is_binding: true }))
    });
    let mut finder = Finder { context, hints: given.collect() };
    finder.block(region);
    finder.hints
}

struct Finder<'a> {
    context: &'a Context<'a>,
    hints: Hints,
}

impl Finder<'_> {
    /// Keeps the first hint for a value, unless a later one is binding and it is not.
    fn offer(&mut self, value: Value, hint: Hint) {
        if !hint.layout.is_whole() && self.hints.get(&value).is_none_or(|old| hint.is_binding && !old.is_binding) {
            self.hints.insert(value, hint);
        }
    }

    fn forward(&mut self, from: &[Value], to: &[Value]) {
        for (from, &to) in from.iter().zip(to) {
            if let Some(hint) = self.hints.get(from) {
                self.offer(to, hint.clone());
            }
        }
    }

    fn block(&mut self, block: &Block) {
        for op in block.statements() {
            if matches!(op.kind, OpKind::For { .. }) {
                self.forward(&op.operands[3..], &op.regions[0].arguments[1..]);
                self.forward(&op.operands[3..], &op.results);
            }
            for region in &op.regions {
                self.block(region);
                self.forward(region.yielded(), &op.results);
            }
            let [result] = op.results[..] else { continue };
            for (position, operand) in op.operands.iter().enumerate() {
                let Some(Hint { layout, is_binding }) = self.hints.get(operand) else { continue };
                if let Some(layout) = self.carried_over(op, position, layout) {
                    self.offer(result, Hint { layout, is_binding: *is_binding });
                }
            }
            if let Some(layout) = self.suited_to(op) {
                self.offer(result, Hint { layout, is_binding: false });
            }
        }
    }

    /// The layout of the result of `op` that needs the operand at `position` in the layout `given`.
    fn carried_over(&self, op: &Op, position: usize, given: &Distribution) -> Option<Distribution> {
        let [from, to] = [op.operands[position], op.results[0]].map(|value| self.context.types[value].shape());
        let kind = match &op.kind {
            OpKind::Scalar(_) | OpKind::MaskedLoad => return Some(given.clone()),
            OpKind::Vector(kind) => kind,
            _ => return None,
        };
        match kind {
            VectorOp::Transpose(permutation) => Some(layout::along(given, permutation.iter().copied())),
            VectorOp::ShapeCast => layout::reshaped(given, from, to),
            VectorOp::MultiReduction(_, reduced) if position == 0 => {
                Some(layout::along(given, (0..from.len()).filter(|axis| !reduced.contains(axis))))
            }
            // The other ops line up the trailing axes.
            _ => {
                let common = from.len().min(to.len());
                let (from, trailing) = (&from[from.len() - common..], &to[to.len() - common..]);
                let lines_up = layout::splits_only_common_axes(&layout::with_rank(given, common), from, trailing);
                lines_up.then(|| layout::with_rank(given, to.len()))
            }
        }
    }

    /// A layout that `op` can compute from pieces, for an op that cannot do so for every layout.
    fn suited_to(&self, op: &Op) -> Option<Distribution> {
        let OpKind::Vector(kind) = &op.kind else { return None };
        let lanes = i64::from(self.context.lanes);
        let [from, to] = [*op.operands.first()?, op.results[0]].map(|value| self.context.types[value].shape());
        match kind {
            VectorOp::ShapeCast => layout::reshaped(&layout::spread(from, lanes, 1), from, to)
                .or_else(|| Some(layout::spread_outermost(to, lanes, 1))),
            VectorOp::ExtractSlice(_) | VectorOp::InsertSlice(_) => {
                let common = from.iter().zip(&to[to.len() - from.len()..]).map(|(a, b)| if a == b { *a } else { 1 });
                Some(layout::with_rank(&layout::spread(&common.collect::<Vec<_>>(), lanes, 1), to.len()))
            }
            _ => None,
        }
    }
}
