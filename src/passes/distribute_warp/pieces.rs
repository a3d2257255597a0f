//! Computes a lane's piece of the result of an op, for the ops that need more than a smaller type.

use super::{layout, warp::Warp};
use crate::{
    ir::builder::{Formula, ValueList},
    ir::{Distribution, Extent, IntOp, IntPredicate, OpKind, ScalarOp, Shape, Type, Value, VectorOp},
};

/// One op, as the lanes are to run it.
pub struct Piecewise<'a> {
    /// The pieces of its operands, in the layouts that [`super::rules`] gave.
    pub operands: &'a [Value],
    /// The layout of the first.
    pub source: Option<&'a Distribution>,
    /// The layout of the result.
    pub layout: &'a Distribution,
    /// The type of a piece of the result.
    pub ty: Type,
}

/// A position along the leading axes of a split tile.
struct Located {
    /// The first lane whose piece has it.
    owner: Formula,
    /// Where it lies in that piece.
    within: Vec<Extent>,
    /// The operands for the dynamic parts of `within`.
    dynamic: ValueList,
}

fn integer(op: IntOp) -> OpKind {
    OpKind::Scalar(ScalarOp::Int(op, Default::default()))
}

impl Piecewise<'_> {
    /// This lane's piece; `None` if the same op on the pieces of its operands gives that.
    pub fn emit(&self, warp: &mut Warp, kind: &VectorOp) -> Option<Value> {
        let splits_leading = |layout: &Distribution, count| layout.0[..count].iter().any(|split| split.blocks > 1);
        Some(match kind {
            VectorOp::Extract(position) => {
                let source = self.source.filter(|source| splits_leading(source, position.len()))?;
                self.extract(warp, position, source)
            }
            _ if self.layout.is_whole() => return None,
            VectorOp::Insert(position) if splits_leading(self.layout, position.len()) => self.insert(warp, position),
            VectorOp::InsertSlice(offsets) => {
                let leading = offsets.len() - self.source?.0.len();
                splits_leading(self.layout, leading).then(|| self.insert_slice(warp, offsets, leading))?
            }
            VectorOp::Step => self.step(warp),
            VectorOp::CreateMask => {
                let bounds: Vec<_> = self.operands.iter().map(|&bound| warp.builder().formula(bound)).collect();
                self.mask(warp, bounds)
            }
            VectorOp::ConstantMask(bounds) => self.mask(warp, bounds.iter().copied().map(Formula::Constant)),
            _ => return None,
        })
    }

    fn extract(&self, warp: &mut Warp, position: &[Extent], source: &Distribution) -> Value {
        let piece = Shape::from_slice(warp.builder().values[self.operands[0]].shape());
        let Located { owner, within, mut dynamic } = locate(warp, position, &self.operands[1..], source, &piece);
        dynamic.insert(0, self.operands[0]);
        let offered = warp.builder().append(OpKind::Vector(VectorOp::Extract(within)), &dynamic, [self.ty.clone()]);
        warp.receive(offered, owner.plus(warp.first_holder(self.layout)))
    }

    fn insert(&self, warp: &mut Warp, position: &[Extent]) -> Value {
        let (tiles, dynamic) = self.operands.split_at(2);
        let Located { owner, within, dynamic } = locate(warp, position, dynamic, self.layout, self.ty.shape());
        self.update_owner(warp, owner, position.len(), VectorOp::Insert(within), &[tiles, &dynamic].concat())
    }

    /// Inserts a slice that lacks the `leading` axes.
    fn insert_slice(&self, warp: &mut Warp, offsets: &[i64], leading: usize) -> Value {
        let position: Vec<_> = offsets[..leading].iter().copied().map(Extent::Static).collect();
        let Located { owner, .. } = locate(warp, &position, &[], self.layout, self.ty.shape());
        let within = offsets.iter().zip(self.ty.shape()).map(|(offset, extent)| offset % extent).collect();
        self.update_owner(warp, owner, leading, VectorOp::InsertSlice(within), self.operands)
    }

    /// The result of `insertion` on the lanes that agree with `owner` along the `leading` axes, and its unchanged
    /// destination on the others.
    fn update_owner(
        &self,
        warp: &mut Warp,
        owner: Formula,
        leading: usize,
        insertion: VectorOp,
        operands: &[Value],
    ) -> Value {
        let own = warp.first_holder(&layout::along(self.layout, 0..leading));
        let is_owner = warp.compare(IntPredicate::Eq, [own, owner]);
        let updated = warp.builder().append(OpKind::Vector(insertion), operands, [self.ty.clone()]);
        warp.builder().append(OpKind::Scalar(ScalarOp::Select), &[is_owner, updated, operands[1]], [self.ty.clone()])
    }

    fn step(&self, warp: &mut Warp) -> Value {
        let first = warp.block(self.layout.0[0]).times(self.ty.shape()[0]);
        let builder = warp.builder();
        let first = builder.index(first);
        let start = builder.pure(OpKind::Vector(VectorOp::Broadcast), &[first], self.ty.clone());
        if self.ty.shape() == [1] {
            return start;
        }
        let within = builder.pure(OpKind::Vector(VectorOp::Step), &[], self.ty.clone());
        builder.pure(integer(IntOp::Add), &[start, within], self.ty.clone())
    }

    /// A mask whose bounds are counted from the start of this lane's piece.
    fn mask(&self, warp: &mut Warp, bounds: impl IntoIterator<Item = Formula>) -> Value {
        let mut rebased = ValueList::new();
        for (mut bound, &split, &extent) in itertools::izip!(bounds, &self.layout.0, self.ty.shape()) {
            if let (&Formula::Value(value), 2..) = (&bound, split.blocks) {
                // A very negative bound would wrap around when the offset is taken from it.
                let zero = warp.builder().constant(Type::INDEX, 0);
                bound = Formula::Value(warp.builder().pure(integer(IntOp::MaxSigned), &[value, zero], Type::INDEX));
            }
            let bound = bound.plus(warp.block(split).times(-extent));
            rebased.push(warp.builder().index(bound));
        }
        warp.builder().pure(OpKind::Vector(VectorOp::CreateMask), &rebased, self.ty.clone())
    }
}

/// Finds `position` among pieces of the shape `piece`. One that is out of range may be found anywhere, since the
/// op that it belongs to gives poison.
fn locate(warp: &mut Warp, position: &[Extent], dynamic: &[Value], layout: &Distribution, piece: &[i64]) -> Located {
    let mut located = Located { owner: Formula::Constant(0), within: Vec::new(), dynamic: ValueList::new() };
    let mut dynamic = dynamic.iter();
    for (&along, split, &extent) in itertools::izip!(position, &layout.0, piece) {
        let mut along = match along {
            Extent::Static(number) => Formula::Constant(number),
            Extent::Dynamic => Formula::Value(*dynamic.next().expect("the verifier counts the positions")),
        };
        if split.blocks > 1 {
            located.owner = located.owner.plus(along.clone().floor_div(extent).times(split.stride));
            along = along.modulo(extent);
        }
        if let Formula::Constant(number) = along {
            located.within.push(Extent::Static(number));
        } else {
            located.within.push(Extent::Dynamic);
            located.dynamic.push(warp.builder().index(along));
        }
    }
    located
}
