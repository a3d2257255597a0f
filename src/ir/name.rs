//! The MLIR names of ops.

use super::{AffineOp, MemRefOp, Op, OpKind, ScalarOp, TileOp, Type, Value, Values, VectorOp};

/// The MLIR ops that the IR can express, apart from those that [`super::IntOp`], [`super::FloatOp`] and
/// [`super::Cast`] name. A second spelling is MLIR 19's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr)]
#[rustfmt::skip]
pub(crate) enum OpName {
    #[strum(to_string = "arith.constant")] Constant,
    #[strum(to_string = "arith.cmpi")] CompareInt,
    #[strum(to_string = "arith.cmpf")] CompareFloat,
    #[strum(to_string = "arith.select")] Select,
    #[strum(to_string = "ub.poison")] Poison,
    #[strum(to_string = "affine.apply")] AffineApply,
    #[strum(to_string = "affine.min")] AffineMin,
    #[strum(to_string = "affine.max")] AffineMax,
    #[strum(to_string = "affine.delinearize_index")] Delinearize,
    #[strum(to_string = "affine.linearize_index")] Linearize,
    #[strum(to_string = "vector.broadcast")] Broadcast,
    #[strum(to_string = "vector.splat")] Splat,
    #[strum(to_string = "vector.extract")] Extract,
    #[strum(to_string = "vector.extractelement")] ExtractElement,
    #[strum(to_string = "vector.insert")] Insert,
    #[strum(to_string = "vector.insertelement")] InsertElement,
    #[strum(to_string = "vector.extract_strided_slice")] ExtractSlice,
    #[strum(to_string = "vector.insert_strided_slice")] InsertSlice,
    #[strum(to_string = "vector.shape_cast")] ShapeCast,
    #[strum(to_string = "vector.transpose")] Transpose,
    #[strum(to_string = "vector.shuffle")] VectorShuffle,
    #[strum(to_string = "vector.from_elements")] FromElements,
    #[strum(to_string = "vector.to_elements")] ToElements,
    #[strum(to_string = "vector.step")] Step,
    #[strum(to_string = "vector.create_mask")] CreateMask,
    #[strum(to_string = "vector.constant_mask")] ConstantMask,
    #[strum(to_string = "vector.reduction")] Reduction,
    #[strum(to_string = "vector.multi_reduction")] MultiReduction,
    #[strum(to_string = "vector.fma")] VectorFma,
    #[strum(to_string = "vector.load")] VectorLoad,
    #[strum(to_string = "vector.store")] VectorStore,
    #[strum(to_string = "vector.maskedload")] MaskedLoad,
    #[strum(to_string = "vector.maskedstore")] MaskedStore,
    #[strum(to_string = "vector.transfer_read")] TransferRead,
    #[strum(to_string = "vector.transfer_write")] TransferWrite,
    #[strum(to_string = "memref.load")] Load,
    #[strum(to_string = "memref.store")] Store,
    #[strum(to_string = "memref.alloc")] Alloc,
    #[strum(to_string = "memref.alloca")] Alloca,
    #[strum(to_string = "memref.dealloc")] Dealloc,
    #[strum(to_string = "memref.get_global")] GetGlobal,
    #[strum(to_string = "memref.dim")] Dim,
    #[strum(to_string = "memref.cast")] MemRefCast,
    #[strum(to_string = "memref.copy")] Copy,
    #[strum(to_string = "memref.subview")] Subview,
    #[strum(to_string = "memref.view")] View,
    #[strum(to_string = "scf.for")] For,
    #[strum(to_string = "scf.while")] While,
    #[strum(to_string = "scf.condition")] Condition,
    #[strum(to_string = "scf.if")] If,
    #[strum(to_string = "scf.yield")] Yield,
    #[strum(to_string = "func.return")] Return,
    #[strum(to_string = "func.call")] Call,
    #[strum(to_string = "gpu.lane_id")] LaneId,
    #[strum(to_string = "gpu.warp_execute_on_lane_0", serialize = "vector.warp_execute_on_lane_0")] Warp,
    #[strum(to_string = "gpu.yield", serialize = "vector.yield")] WarpYield,
    #[strum(to_string = "gpu.shuffle")] GpuShuffle,
    #[strum(to_string = "gpu.barrier")] Barrier,
    #[strum(to_string = "tilecert.buffer")] Buffer,
    #[strum(to_string = "tilecert.reserve")] Reserve,
    #[strum(to_string = "tilecert.tile")] Tile,
    #[strum(to_string = "tilecert.arbitrary")] Arbitrary,
    #[strum(to_string = "tilecert.matmul")] Matmul,
    #[strum(to_string = "tilecert.digest")] Digest,
    #[strum(to_string = "tilecert.unknown")] Unknown,
}

impl Op {
    /// The op's name in MLIR 22. A yield does not know its parent, and is always called `scf.yield`.
    pub fn name(&self, values: &Values) -> &str {
        let is_vector = |tile: Option<&Value>| tile.is_some_and(|&tile| matches!(values[tile], Type::Vector(_)));
        let name = match &self.kind {
            OpKind::Opaque { name, .. } => return name,
            OpKind::Scalar(ScalarOp::Int(op, _)) => return op.into(),
            OpKind::Scalar(ScalarOp::Float(op, _)) => return op.into(),
            OpKind::Scalar(ScalarOp::Cast(op, ..)) => return op.into(),
            OpKind::Scalar(ScalarOp::CompareInt(_)) => OpName::CompareInt,
            OpKind::Scalar(ScalarOp::CompareFloat(..)) => OpName::CompareFloat,
            OpKind::Scalar(ScalarOp::Select) => OpName::Select,
            OpKind::Scalar(ScalarOp::Unknown(_)) => OpName::Unknown,
            OpKind::Arbitrary => OpName::Arbitrary,
            OpKind::Tile(TileOp::Buffer { .. }) => OpName::Buffer,
            OpKind::Tile(TileOp::Reserve { .. }) => OpName::Reserve,
            OpKind::Tile(TileOp::Define(_) | TileOp::Forbid(..) | TileOp::Audit(_)) => OpName::Tile,
            OpKind::Constant(_) => OpName::Constant,
            OpKind::Poison => OpName::Poison,
            OpKind::Affine(op) => op.name(),
            OpKind::Vector(op) => op.name(),
            OpKind::MemRef(op) => op.name(),
            OpKind::Load if is_vector(self.results.first()) => OpName::VectorLoad,
            OpKind::Load => OpName::Load,
            OpKind::Store if is_vector(self.operands.first()) => OpName::VectorStore,
            OpKind::Store => OpName::Store,
            OpKind::MaskedLoad => OpName::MaskedLoad,
            OpKind::MaskedStore => OpName::MaskedStore,
            OpKind::TransferRead(_) => OpName::TransferRead,
            OpKind::TransferWrite(_) => OpName::TransferWrite,
            OpKind::For { .. } => OpName::For,
            OpKind::While => OpName::While,
            OpKind::Condition => OpName::Condition,
            OpKind::If => OpName::If,
            OpKind::Yield => OpName::Yield,
            OpKind::Return => OpName::Return,
            OpKind::Call(_) => OpName::Call,
            OpKind::LaneId { .. } => OpName::LaneId,
            OpKind::Warp { .. } => OpName::Warp,
            OpKind::Shuffle(_) => OpName::GpuShuffle,
            OpKind::Barrier => OpName::Barrier,
        };
        name.into()
    }
}

impl AffineOp {
    fn name(&self) -> OpName {
        match self {
            Self::Apply(_) => OpName::AffineApply,
            Self::Min(_) => OpName::AffineMin,
            Self::Max(_) => OpName::AffineMax,
            Self::Delinearize(_) => OpName::Delinearize,
            Self::Linearize { .. } => OpName::Linearize,
        }
    }
}

impl VectorOp {
    fn name(&self) -> OpName {
        match self {
            Self::Matmul => OpName::Matmul,
            Self::Digest => OpName::Digest,
            Self::Broadcast => OpName::Broadcast,
            Self::Extract(_) => OpName::Extract,
            Self::Insert(_) => OpName::Insert,
            Self::ExtractSlice(_) => OpName::ExtractSlice,
            Self::InsertSlice(_) => OpName::InsertSlice,
            Self::ShapeCast => OpName::ShapeCast,
            Self::Transpose(_) => OpName::Transpose,
            Self::Shuffle(_) => OpName::VectorShuffle,
            Self::FromElements => OpName::FromElements,
            Self::ToElements => OpName::ToElements,
            Self::Step => OpName::Step,
            Self::CreateMask => OpName::CreateMask,
            Self::ConstantMask(_) => OpName::ConstantMask,
            Self::Reduction(..) => OpName::Reduction,
            Self::MultiReduction(..) => OpName::MultiReduction,
        }
    }
}

impl MemRefOp {
    fn name(&self) -> OpName {
        match self {
            Self::Alloc { on_stack: false, .. } => OpName::Alloc,
            Self::Alloc { on_stack: true, .. } => OpName::Alloca,
            Self::Dealloc => OpName::Dealloc,
            Self::GetGlobal(_) => OpName::GetGlobal,
            Self::Dim => OpName::Dim,
            Self::Cast => OpName::MemRefCast,
            Self::Copy => OpName::Copy,
            Self::Subview { .. } => OpName::Subview,
            Self::View => OpName::View,
        }
    }
}
