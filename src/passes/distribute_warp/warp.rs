//! The code that depends on the lane: which piece is whose, and how values get from one lane to another.

use itertools::Itertools;

use super::{code::Code, footprint::Footprint, layout};
use crate::{
    ir::builder::{Builder, Formula, ValueList},
    ir::{
        Access, AxisSplit, Cast, Distribution, Extent, IntPredicate, Op, OpKind, ScalarOp, ScalarType, Shape,
        ShuffleMode, Type, Value, VectorOp,
    },
};

/// Emits code for the lanes of one warp op.
pub struct Warp<'a> {
    /// Where it goes.
    pub code: &'a mut Code,
    /// The lane id.
    pub lane: Value,
    /// The number of lanes.
    pub lanes: i64,
}

impl Warp<'_> {
    /// Takes the ops that touch no memory.
    pub fn builder(&mut self) -> &mut Builder {
        &mut self.code.builder
    }

    /// The number of this lane's block along an axis.
    pub fn block(&self, split: AxisSplit) -> Formula {
        let quotient = Formula::Value(self.lane).floor_div(split.stride);
        if split.blocks > 1 && split.blocks * split.stride == self.lanes {
            quotient
        } else {
            quotient.modulo(split.blocks)
        }
    }

    /// Compares two numbers.
    pub fn compare(&mut self, predicate: IntPredicate, sides: [Formula; 2]) -> Value {
        let sides = sides.map(|side| self.builder().index(side));
        self.builder().pure(OpKind::Scalar(ScalarOp::CompareInt(predicate)), &sides, Type::BOOL)
    }

    /// Appends an op that only the first `count` lanes run.
    pub fn on_first_lanes(&mut self, count: i64, op: Op, footprints: impl IntoIterator<Item = Footprint>) {
        if count == self.lanes {
            return self.code.statement(op, footprints);
        }
        let (predicate, bound) = if count == 1 { (IntPredicate::Eq, 0) } else { (IntPredicate::Slt, count) };
        let guard = self.compare(predicate, [Formula::Value(self.lane), Formula::Constant(bound)]);
        self.code.guarded(guard, op, footprints);
    }

    /// This lane's piece of a tile that it has all of.
    pub fn take_piece(&mut self, whole: Value, layout: &Distribution) -> Value {
        let ty = self.builder().values[whole].clone();
        let piece = layout.piece(ty.shape());
        // A slice cannot start at a dynamic offset, so the blocks become leading axes to extract from.
        let (mut unfolded, mut block_axes, mut piece_axes) = (Shape::new(), Vec::new(), Vec::new());
        let mut blocks = ValueList::new();
        for (&split, &extent) in layout.0.iter().zip(&piece) {
            if split.blocks > 1 {
                block_axes.push(unfolded.len());
                unfolded.push(split.blocks);
                blocks.push(self.code.builder.index(self.block(split)));
            }
            piece_axes.push(unfolded.len());
            unfolded.push(extent);
        }
        let builder = self.builder();
        let mut source = builder.reshape(whole, &unfolded);
        let order = [block_axes, piece_axes].concat();
        if !order.is_sorted() {
            let sorted = Type::vector(&order.iter().map(|&axis| unfolded[axis]).collect_vec(), ty.element());
            source = builder.pure(OpKind::Vector(VectorOp::Transpose(order)), &[source], sorted);
        }
        let extract = VectorOp::Extract(vec![Extent::Dynamic; blocks.len()]);
        blocks.insert(0, source);
        builder.pure(OpKind::Vector(extract), &blocks, Type::vector(&piece, ty.element()))
    }

    /// The first lane that holds the same piece as this one.
    pub fn first_holder(&self, layout: &Distribution) -> Formula {
        let start = Formula::Constant(0);
        layout.0.iter().fold(start, |lane, &split| lane.plus(self.block(split).times(split.stride)))
    }

    /// `value` as lane `source` has it.
    pub fn receive(&mut self, value: Value, source: Formula) -> Value {
        let offset = match source {
            Formula::Constant(lane) => self.builder().constant(Type::I32, ScalarType::Int(32).truncate(lane)),
            _ => {
                let lane = self.builder().index(source);
                self.cast_index(lane, ScalarType::Int(32))
            }
        };
        let ty = self.builder().values[value].clone();
        let packed = self.pack(value);
        let received = self.shuffle(ShuffleMode::Idx, packed, offset);
        self.unpack(received, &ty)
    }

    /// A `gpu.shuffle` among all lanes of a value from [`Self::pack`].
    pub fn shuffle(&mut self, mode: ShuffleMode, value: Value, offset: Value) -> Value {
        let builder = &mut self.code.builder;
        let (width, ty) = (builder.constant(Type::I32, self.lanes), builder.values[value].clone());
        builder.append(OpKind::Shuffle(mode), &[value, offset, width], [ty, Type::BOOL])
    }

    /// `value` in a type that `gpu.shuffle` takes: without `index`, and with one axis if it is a vector.
    pub fn pack(&mut self, mut value: Value) -> Value {
        let ty = self.builder().values[value].clone();
        if ty.element() == ScalarType::Index {
            value = self.cast_index(value, ScalarType::Int(64));
        }
        if let Type::Vector(tile) = ty { self.builder().reshape(value, &[tile.shape.iter().product()]) } else { value }
    }

    /// Undoes [`Self::pack`] for a value that had the type `ty`.
    pub fn unpack(&mut self, mut value: Value, ty: &Type) -> Value {
        if let Type::Vector(tile) = ty {
            value = self.builder().reshape(value, &tile.shape);
        }
        if ty.element() == ScalarType::Index { self.cast_index(value, ScalarType::Index) } else { value }
    }

    fn cast_index(&mut self, value: Value, element: ScalarType) -> Value {
        let cast = ScalarOp::Cast(Cast::IndexSigned, Default::default(), Default::default());
        let ty = self.builder().values[value].with_element(element);
        self.builder().pure(OpKind::Scalar(cast), &[value], ty)
    }

    /// Appends the access `op` of a whole tile, made to access this lane's piece. `op` already has the piece's type.
    pub fn access_piece(&mut self, mut op: Op, layout: &Distribution, footprint: Option<Footprint>) {
        let values = &self.code.builder.values;
        let access = Access::of(&op, values).expect("the caller passes an access");
        let piece = Shape::from_slice(values[access.tile].shape());
        for (&split, &axis, extent) in itertools::izip!(&layout.0, &access.transfer.axes, piece) {
            let Some(axis) = axis.filter(|_| split.blocks > 1) else { continue };
            let index = &mut op.operands[access.indices.start + axis];
            let start = self.code.builder.formula(*index).plus(self.block(split).times(extent));
            *index = self.builder().index(start);
        }
        let lanes = if access.stored.is_some() { layout::piece_count(layout) } else { self.lanes };
        self.on_first_lanes(lanes, op, footprint);
    }
}
