//! The ops. Each variant's documentation lists its operands in order.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{AffineMap, Block, FastMath, FloatOp, IntFlags, IntOp, ScalarOp, ScalarType, Shape, Span, TileOp, Value};

/// One operation.
#[derive(Clone, Debug)]
pub struct Op {
    /// What it does, with its attributes.
    pub kind: OpKind,
    /// The values it uses.
    pub operands: SmallVec<[Value; 4]>,
    /// The values it defines.
    pub results: SmallVec<[Value; 4]>,
    /// The code nested in it.
    pub regions: Vec<Block>,
    /// Where it starts.
    pub span: Span,
}

/// What an [`Op`] does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OpKind {
    /// `arith.constant`, a scalar or a vector.
    Constant(Constant),
    /// `ub.poison`, a scalar or a vector.
    Poison,
    /// `tilecert.arbitrary`: a scalar or a vector of leftover bytes. Whatever is computed from it is arbitrary too.
    Arbitrary,
    /// An op that declares or places on-chip memory.
    Tile(TileOp),
    /// An op that works element by element.
    Scalar(ScalarOp),
    /// Index arithmetic.
    Affine(AffineOp),
    /// An op that makes or rearranges tiles.
    Vector(VectorOp),
    /// An op that makes, inspects or releases a view of a buffer.
    MemRef(MemRefOp),
    /// `memref.load`, or `vector.load` if the result is a vector: buffer, indices.
    Load,
    /// `memref.store`, or `vector.store` if the value is a vector: value, buffer, indices.
    Store,
    /// `vector.maskedload`: buffer, indices, mask, pass-through vector.
    MaskedLoad,
    /// `vector.maskedstore`: buffer, indices, mask, value.
    MaskedStore,
    /// `vector.transfer_read`: buffer, indices, padding, and a mask if it has one.
    TransferRead(Transfer),
    /// `vector.transfer_write`: value, buffer, indices, and a mask if it has one.
    TransferWrite(Transfer),
    /// `scf.for`: lower bound, upper bound, step, initial values. The body takes the counter and the carried values.
    For {
        /// Whether the bounds compare as unsigned numbers.
        unsigned: bool,
    },
    /// `scf.while`: initial values. The first region takes the carried values and ends in a [`OpKind::Condition`]; the
    /// second takes what that passes on and yields the next carried values.
    While,
    /// `scf.condition`: whether to go on, then the values for the second region or, if not, for the results.
    Condition,
    /// `scf.if`: condition. It always has two regions; a missing `else` is a block that only yields.
    If,
    /// `scf.yield`, or `gpu.yield` in a warp region: the values.
    Yield,
    /// `func.return`: the values.
    Return,
    /// `func.call` of the named function: the arguments.
    Call(Arc<str>),
    /// `gpu.lane_id`.
    LaneId {
        /// The most lanes that the warp may have.
        upper_bound: Option<i64>,
    },
    /// `gpu.warp_execute_on_lane_0`: lane id, `args`. The body takes each of `args` put together.
    Warp {
        /// The number of lanes.
        size: u32,
    },
    /// `gpu.shuffle`: value, offset, width. Gives the value received and whether it is valid.
    Shuffle(ShuffleMode),
    /// `gpu.barrier`.
    Barrier,
    /// An op of no known dialect, without regions: any operands. Running it is an observable event.
    Opaque {
        /// The op name, without quotes.
        name: Arc<str>,
        /// Its `<{properties}> {attributes}` in a spelling that is the same for equal values; empty if it has none.
        attributes: Arc<str>,
    },
}

/// The elements of a constant, as sign-extended bit patterns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A scalar, or equal elements.
    Splat(i64),
    /// Elements in row-major order, not all equal.
    Dense(Arc<[i64]>),
}

/// A position, size or stride that is either written in the op or taken from its next unclaimed operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// Written in the op.
    Static(i64),
    /// An `index` operand.
    Dynamic,
}

impl Extent {
    /// How many operands a list of extents claims.
    pub fn dynamic_count(extents: &[Self]) -> usize {
        extents.iter().filter(|&&extent| extent == Self::Dynamic).count()
    }
}

/// Index arithmetic of the `affine` dialect.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    /// `affine.apply`: the map's operands.
    Apply(Arc<AffineMap>),
    /// `affine.min`: the map's operands.
    Min(Arc<AffineMap>),
    /// `affine.max`: the map's operands.
    Max(Arc<AffineMap>),
    /// `affine.delinearize_index`: the index, dynamic basis. The basis may omit its outermost entry.
    Delinearize(Vec<Extent>),
    /// `affine.linearize_index`: the indices, dynamic basis. The basis may omit its outermost entry.
    Linearize {
        /// The extent of each index.
        basis: Vec<Extent>,
        /// Whether each index is promised to lie within its extent.
        disjoint: bool,
    },
}

/// An op of the `vector` dialect that touches no memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum VectorOp {
    /// `vector.broadcast` (and `vector.splat`): source.
    Broadcast,
    /// `vector.extract` (and `vector.extractelement`): source, dynamic positions. The static position -1 is poison.
    Extract(Vec<Extent>),
    /// `vector.insert` (and `vector.insertelement`): part, destination, dynamic positions.
    Insert(Vec<Extent>),
    /// `vector.extract_strided_slice` from these offsets of the leading axes, with unit strides: source.
    ExtractSlice(Shape),
    /// `vector.insert_strided_slice` at these offsets, one for each axis, with unit strides: part, destination.
    InsertSlice(Shape),
    /// `vector.shape_cast`: source.
    ShapeCast,
    /// `vector.transpose`, whose axis `d` is the source's axis `permutation[d]`: source.
    Transpose(Vec<usize>),
    /// `vector.shuffle`, with positions along the two sources' joined first axis, -1 for poison: two sources.
    Shuffle(Arc<[i64]>),
    /// `vector.from_elements`: the elements in row-major order.
    FromElements,
    /// `vector.to_elements`: source. Gives the elements in row-major order.
    ToElements,
    /// `vector.step`.
    Step,
    /// `vector.create_mask`: a bound for each axis, or one for a 0-D mask.
    CreateMask,
    /// `vector.constant_mask` with a bound for each axis, or one for a 0-D mask.
    ConstantMask(Shape),
    /// `vector.reduction`: a source of at most one axis, and an accumulator if it has one.
    Reduction(Combiner, FastMath),
    /// `vector.multi_reduction` over these axes, ascending: source, accumulator.
    MultiReduction(Combiner, Vec<usize>),
    /// `tilecert.matmul`: left (`...xMxK`), right (`...xKxN`), accumulator (`...xMxN`), all of one element type and
    /// with the same leading axes. Each product is rounded and added to the accumulator, in ascending order of `K`.
    Matmul,
    /// `tilecert.digest`: source. Gives an `i64` that stands for all its elements in a [`ScalarOp::Unknown`].
    Digest,
}

/// How a reduction combines two elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumIter, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are MLIR's keywords")]
#[rustfmt::skip]
pub enum Combiner { Add, Mul, MinUi, MinSi, MaxUi, MaxSi, And, Or, Xor, MinNumF, MaxNumF, MinimumF, MaximumF }

impl Combiner {
    /// The op that combines two elements of type `element`, if this kind applies to that type.
    pub fn scalar_op(self, element: ScalarType, flags: FastMath) -> Option<ScalarOp> {
        let int = |op| Some(ScalarOp::Int(op, IntFlags::default()));
        let float = |op| Some(ScalarOp::Float(op, flags));
        match (self, element.float().is_some()) {
            (Self::Add, false) => int(IntOp::Add),
            (Self::Mul, false) => int(IntOp::Mul),
            (Self::MinUi, false) => int(IntOp::MinUnsigned),
            (Self::MinSi, false) => int(IntOp::MinSigned),
            (Self::MaxUi, false) => int(IntOp::MaxUnsigned),
            (Self::MaxSi, false) => int(IntOp::MaxSigned),
            (Self::And, false) => int(IntOp::And),
            (Self::Or, false) => int(IntOp::Or),
            (Self::Xor, false) => int(IntOp::Xor),
            (Self::Add, true) => float(FloatOp::Add),
            (Self::Mul, true) => float(FloatOp::Mul),
            (Self::MinNumF, true) => float(FloatOp::MinNum),
            (Self::MaxNumF, true) => float(FloatOp::MaxNum),
            (Self::MinimumF, true) => float(FloatOp::Minimum),
            (Self::MaximumF, true) => float(FloatOp::Maximum),
            _ => None,
        }
    }
}

/// An op of the `memref` dialect other than a load or a store.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MemRefOp {
    /// `memref.alloc` or `memref.alloca` with the dense layout: the dynamic extents.
    Alloc {
        /// Whether it is `memref.alloca`.
        on_stack: bool,
        /// The alignment in bytes, if one was asked for.
        alignment: Option<u64>,
    },
    /// `memref.dealloc`: buffer.
    Dealloc,
    /// `memref.get_global` of the named global.
    GetGlobal(Arc<str>),
    /// `memref.dim`: buffer, axis.
    Dim,
    /// `memref.cast` between ranked types: buffer.
    Cast,
    /// `memref.copy`: source, target.
    Copy,
    /// `memref.subview`: buffer, dynamic offsets, dynamic sizes, dynamic strides.
    Subview {
        /// The first position along each axis of the source.
        offsets: Vec<Extent>,
        /// The extent along each axis of the source.
        sizes: Vec<Extent>,
        /// The step along each axis of the source.
        strides: Vec<Extent>,
        /// The source axis behind each axis of the result, ascending. The others have the static size 1.
        kept: Vec<usize>,
    },
    /// `memref.view` of a dense one-dimensional buffer: buffer, shift in its elements, dynamic extents. Those are `i8`
    /// except in lowered tile programs.
    View,
}

/// The attributes of a vector transfer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    /// `permutation_map`: the buffer axis that each vector axis walks, or `None` where the element repeats.
    pub axes: SmallVec<[Option<usize>; 4]>,
    /// For each vector axis, whether leaving the buffer is undefined rather than padded or skipped.
    pub in_bounds: SmallVec<[bool; 4]>,
}

impl Transfer {
    /// The transfer that walks the trailing axes of a buffer.
    pub fn trailing(buffer_rank: usize, vector_rank: usize, in_bounds: bool) -> Self {
        let axes = (0..vector_rank).map(|axis| (buffer_rank + axis).checked_sub(vector_rank)).collect();
        Self { axes, in_bounds: smallvec::smallvec![in_bounds; vector_rank] }
    }

    /// The vector axis behind each axis of the mask, which is laid out in buffer order without repeated axes.
    pub fn mask_axes(&self) -> SmallVec<[usize; 4]> {
        let mut walking: SmallVec<[usize; 4]> = (0..self.axes.len()).filter(|&d| self.axes[d].is_some()).collect();
        walking.sort_by_key(|&d| self.axes[d]);
        walking
    }
}

/// Which lane a `gpu.shuffle` reads from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumIter, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ShuffleMode {
    /// The lane whose number is this one's xor the offset.
    Xor,
    /// This lane minus the offset.
    Up,
    /// This lane plus the offset.
    Down,
    /// The lane that the offset names.
    Idx,
}
