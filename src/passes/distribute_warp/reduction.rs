//! Reductions: each lane reduces its own piece, and a butterfly of shuffles combines what the lanes found.

use super::{Context, layout, warp::Warp};
use crate::ir::{
    AxisSplit, Combiner, Distribution, FastMath, Op, OpKind, Shape, ShuffleMode, Type, Value, Values, VectorOp,
};

/// A `vector.reduction` or `vector.multi_reduction`.
pub struct Reduction<'a> {
    combiner: Combiner,
    /// Only `reassoc`: the flags that give poison speak of the whole sum, not of its parts.
    flags: FastMath,
    source: &'a Type,
    reduced: Vec<usize>,
}

impl<'a> Reduction<'a> {
    /// Describes `op`, if it is a reduction.
    pub fn of(op: &Op, types: &'a Values) -> Option<Self> {
        let source = &types[*op.operands.first()?];
        let (combiner, flags, reduced) = match &op.kind {
            OpKind::Vector(VectorOp::Reduction(combiner, flags)) => {
                (*combiner, *flags & FastMath::REASSOC, (0..source.shape().len()).collect())
            }
            OpKind::Vector(VectorOp::MultiReduction(combiner, axes)) => (*combiner, FastMath::empty(), axes.clone()),
            _ => return None,
        };
        Some(Self { combiner, flags, source, reduced })
    }

    /// The layout of the source for a result in the layout `wanted`.
    pub fn source_layout(&self, context: &Context, wanted: &Distribution, preferred: &[Distribution]) -> Distribution {
        let shape = self.source.shape();
        let rounds = self.source.element().float().is_some() && matches!(self.combiner, Combiner::Add | Combiner::Mul);
        let may_regroup = !rounds || context.reassoc || self.flags.contains(FastMath::REASSOC);
        // A butterfly can only combine lanes whose numbers differ in whole bits.
        let reach: i64 = if may_regroup { 1 << context.lanes.trailing_zeros() } else { 1 };
        let fits = |source: &Distribution| {
            let kept = layout::along(source, (0..shape.len()).filter(|axis| !self.reduced.contains(axis)));
            let is_within_reach = self.splits(source).all(|split| reach % (split.blocks * split.stride) == 0);
            let can_start = !self.needs_start(&source.piece(shape)) || self.neutral().is_some();
            !source.is_whole() && kept == *wanted && is_within_reach && (can_start || !self.crosses_lanes(source))
        };
        let with_reduced_axes = |across: Distribution| {
            let mut source = wanted.clone();
            self.reduced.iter().zip(across.0).for_each(|(&axis, split)| source.0.insert(axis, split));
            source
        };
        let taken = layout::period(wanted);
        let extents: Shape = self.reduced.iter().map(|&axis| shape[axis]).collect();
        let widest = with_reduced_axes(layout::spread(&extents, (reach / taken).max(1), taken));
        let shared = preferred.iter().cloned().chain([widest]).find(fits);
        shared.unwrap_or_else(|| with_reduced_axes(Distribution::whole(extents.len())))
    }

    /// Whether reducing a piece of this shape takes a `vector.multi_reduction`, which must start from something.
    fn needs_start(&self, piece: &[i64]) -> bool {
        self.reduced.len() < piece.len() && self.reduced.iter().any(|&axis| piece[axis] > 1)
    }

    /// The bit pattern that changes no result. Other floats than a sum's zero may change the bits of a NaN.
    fn neutral(&self) -> Option<i64> {
        let element = self.source.element();
        let least = i64::MIN >> (64 - element.bits());
        match self.combiner {
            Combiner::Add | Combiner::Or | Combiner::Xor | Combiner::MaxUi => Some(0),
            Combiner::Mul => element.float().is_none().then(|| element.truncate(1)),
            Combiner::And | Combiner::MinUi => Some(-1),
            Combiner::MaxSi => Some(least),
            Combiner::MinSi => Some(!least),
            Combiner::MinNumF | Combiner::MaxNumF | Combiner::MinimumF | Combiner::MaximumF => None,
        }
    }

    fn splits(&self, source: &Distribution) -> impl Iterator<Item = AxisSplit> {
        self.reduced.iter().map(|&axis| source.0[axis])
    }

    /// Whether the lanes must combine their results, if the source has this layout.
    pub fn crosses_lanes(&self, source: &Distribution) -> bool {
        self.splits(source).any(|split| split.blocks > 1)
    }

    /// Reduces the pieces in `operands`, of which the first has the layout `source`, to a piece of type `ty`.
    pub fn emit(&self, warp: &mut Warp, operands: &[Value], source: &Distribution, ty: &Type) -> Value {
        let own = self.reduce_piece(warp, operands[0], ty);
        let mut partial = warp.pack(own);
        let mask: i64 = self.splits(source).map(|split| (split.blocks - 1) * split.stride).sum();
        for bit in (0..=mask.ilog2()).map(|position| 1 << position).filter(|bit| mask & bit != 0) {
            let offset = warp.builder().constant(Type::I32, bit);
            let other = warp.shuffle(ShuffleMode::Xor, partial, offset);
            partial = self.combine(warp, partial, other);
        }
        let total = warp.unpack(partial, ty);
        operands.get(1).map_or(total, |&accumulator| self.combine(warp, accumulator, total))
    }

    /// A lane's own result, without the accumulator, which must be counted only once.
    fn reduce_piece(&self, warp: &mut Warp, piece: Value, ty: &Type) -> Value {
        let builder = warp.builder();
        let shape = Shape::from_slice(builder.values[piece].shape());
        if ty.shape().is_empty() {
            let flat = builder.reshape(piece, &[shape.iter().product()]);
            builder.append(OpKind::Vector(VectorOp::Reduction(self.combiner, self.flags)), &[flat], [ty.clone()])
        } else if let Some(neutral) = self.neutral().filter(|_| self.needs_start(&shape)) {
            let start = builder.constant(ty.clone(), neutral);
            let kind = VectorOp::MultiReduction(self.combiner, self.reduced.clone());
            builder.append(OpKind::Vector(kind), &[piece, start], [ty.clone()])
        } else {
            builder.reshape(piece, ty.shape())
        }
    }

    fn combine(&self, warp: &mut Warp, left: Value, right: Value) -> Value {
        let ty = warp.builder().values[left].clone();
        let op = self.combiner.scalar_op(ty.element(), self.flags).expect("the verifier checks the combining kind");
        warp.builder().append(OpKind::Scalar(op), &[left, right], [ty])
    }
}
