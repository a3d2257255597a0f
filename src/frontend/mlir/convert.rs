//! Turns an op as it is written into an op of the IR.
//!
//! This takes out the attributes that it understands, and checks only what the IR does not keep. All other rules are
//! the verifier's, so nothing here may assume that they hold.

use smallvec::{SmallVec, smallvec};

use super::{
    affine::Linear,
    attribute::{Attribute, Attributes, variant},
    control::terminated,
    op_name::Modelled,
    region::RawOp,
};
use crate::{
    ir::{
        AffineExpr, AffineMap, AffineOp, Block, Cast, Extent, FastMath, FloatOp, FloatPredicate, IntFlags,
        IntPredicate, MemRefOp, Op, OpKind, OpName, ScalarOp, ScalarType, Shape, Transfer, Type, Values, VectorOp,
        verify::{Checked, Defect, kept_axes, modelled, require},
    },
    limits::MAX_LANES,
};

/// The number that stands for an operand in a list of extents.
pub const DYNAMIC: i64 = i64::MIN;

/// Converts an op. One that takes two ops to express adds the first to `block`.
pub fn convert(name: Modelled, mut raw: RawOp<'_>, values: &mut Values, block: &mut Vec<Op>) -> Checked<Op> {
    raw.merge_properties();
    let mut conversion = Conversion { raw, values, block };
    let kind = match name {
        Modelled::Named(name) => conversion.named(name)?,
        Modelled::Scalar(op) => conversion.scalar(op)?,
    };
    conversion.raw.attributes.finish()?;
    Ok(conversion.raw.into_op(kind, values))
}

/// A number of lanes.
pub fn lanes(count: i64) -> Checked<u32> {
    if count > MAX_LANES.into() {
        return Err(Defect::TooLarge(format!("has more than {MAX_LANES} lanes")));
    }
    modelled!(count > 0, "with {count} lanes");
    Ok(count as u32)
}

impl RawOp<'_> {
    /// Creates the results.
    pub fn into_op(self, kind: OpKind, values: &mut Values) -> Op {
        Op {
            kind,
            operands: self.operands.iter().map(|operand| operand.value).collect(),
            results: self.results.into_iter().map(|ty| values.add(ty)).collect(),
            regions: self.regions.into_iter().map(Option::unwrap_or_default).collect(),
            span: self.span,
        }
    }
}

impl Attributes<'_> {
    fn extents(&mut self, name: &str) -> Checked<Vec<Extent>> {
        self.required(name, Attribute::extents)
    }

    fn axes(&mut self, name: &str) -> Checked<Vec<usize>> {
        let axis = |number| usize::try_from(number).unwrap_or(usize::MAX);
        self.required(name, |value| value.integers().map(|axes: Shape| axes.into_iter().map(axis).collect()))
    }

    fn fast_math(&mut self) -> Checked<FastMath> {
        Ok(self.optional("fastmath", variant!(FastMath))?.unwrap_or_default())
    }

    fn predicate<T>(&mut self, numbered: fn(usize) -> Option<T>) -> Checked<T> {
        self.required("predicate", |value| numbered(value.integer()?.try_into().ok()?))
    }

    /// Checks that a strided slice has `count` strides, all of them 1.
    fn unit_strides(&mut self, count: usize) -> Checked {
        let strides: Shape = self.required("strides", Attribute::integers)?;
        require!(strides.len() == count, "needs {count} strides, but has {}", strides.len());
        modelled!(strides.iter().all(|&stride| stride == 1), "with a stride other than 1");
        Ok(())
    }
}

impl Attribute<'_> {
    fn extents(&self) -> Option<Vec<Extent>> {
        let extent = |number| if number == DYNAMIC { Extent::Dynamic } else { Extent::Static(number) };
        self.integers().map(|numbers: Shape| numbers.into_iter().map(extent).collect())
    }
}

struct Conversion<'c, 'a> {
    raw: RawOp<'a>,
    values: &'c mut Values,
    block: &'c mut Vec<Op>,
}

impl Conversion<'_, '_> {
    fn operand(&self, position: usize) -> Checked<&Type> {
        let operand =
            self.raw.operands.get(position).ok_or_else(|| Defect::Broken("has too few operands".to_owned()))?;
        Ok(&self.values[operand.value])
    }

    fn result(&self) -> Checked<&Type> {
        require!(self.raw.results.len() == 1, "needs 1 result, but has {}", self.raw.results.len());
        Ok(&self.raw.results[0])
    }

    /// Checks that the generic form groups the operands as the IR will.
    fn segments(&mut self, expected: &[usize]) -> Checked {
        let written = self.raw.attributes.optional("operandSegmentSizes", |value| match value {
            Attribute::DenseArray(sizes, ScalarType::Int(32)) => Some(sizes.clone()),
            _ => None,
        })?;
        require!(
            written.is_none_or(|written| written.iter().copied().eq(expected.iter().map(|&size| size as i64))),
            "needs its operands in groups of {expected:?}"
        );
        Ok(())
    }

    fn scalar(&mut self, op: ScalarOp) -> Checked<OpKind> {
        let attributes = &mut self.raw.attributes;
        let mut int = IntFlags::default();
        if op.takes_overflow_flags() {
            int = attributes.optional("overflowFlags", variant!(Overflow))?.unwrap_or_default();
        }
        int.exact = op.takes_exact_flag() && attributes.flag("isExact")?;
        let float = if op.takes_fast_math() { attributes.fast_math()? } else { FastMath::empty() };
        Ok(OpKind::Scalar(match op {
            ScalarOp::Int(op, _) => ScalarOp::Int(op, int),
            ScalarOp::Float(op, _) => ScalarOp::Float(op, float),
            ScalarOp::CompareFloat(predicate, _) => ScalarOp::CompareFloat(predicate, float),
            ScalarOp::Cast(op, ..) => ScalarOp::Cast(op, int, float),
            ScalarOp::CompareInt(_) | ScalarOp::Select | ScalarOp::Unknown(_) => op,
        }))
    }

    fn named(&mut self, name: OpName) -> Checked<OpKind> {
        use OpKind::{Affine, MemRef, Vector};
        let attributes = &mut self.raw.attributes;
        Ok(match name {
            OpName::Constant => self.constant()?,
            OpName::CompareInt => OpKind::Scalar(ScalarOp::CompareInt(attributes.predicate(IntPredicate::from_repr)?)),
            OpName::CompareFloat => {
                let predicate = attributes.predicate(FloatPredicate::from_repr)?;
                self.scalar(ScalarOp::CompareFloat(predicate, FastMath::empty()))?
            }
            OpName::Select => OpKind::Scalar(ScalarOp::Select),
            OpName::Poison => {
                attributes.optional("value", |value| matches!(value, Attribute::Poison).then_some(()))?;
                OpKind::Poison
            }
            OpName::AffineApply => Affine(AffineOp::Apply(attributes.required("map", Attribute::map)?)),
            OpName::AffineMin => Affine(AffineOp::Min(attributes.required("map", Attribute::map)?)),
            OpName::AffineMax => Affine(AffineOp::Max(attributes.required("map", Attribute::map)?)),
            OpName::Delinearize => {
                // In MLIR 19 the whole basis is operands.
                let all_dynamic = || vec![Extent::Dynamic; self.raw.operands.len().saturating_sub(1)];
                let basis = attributes.optional("static_basis", Attribute::extents)?;
                Affine(AffineOp::Delinearize(basis.unwrap_or_else(all_dynamic)))
            }
            OpName::Linearize => {
                let (basis, disjoint) = (attributes.extents("static_basis")?, attributes.flag("disjoint")?);
                let dynamic = Extent::dynamic_count(&basis);
                self.segments(&[self.raw.operands.len().saturating_sub(dynamic), dynamic])?;
                Affine(AffineOp::Linearize { basis, disjoint })
            }
            OpName::Broadcast => Vector(VectorOp::Broadcast),
            OpName::Splat => expect_vector(false, self.operand(0)?, Vector(VectorOp::Broadcast))?,
            OpName::Extract => Vector(self.extract()?),
            OpName::Insert => Vector(VectorOp::Insert(attributes.extents("static_position")?)),
            OpName::ExtractElement => Vector(VectorOp::Extract(self.element_position(0)?)),
            OpName::InsertElement => Vector(VectorOp::Insert(self.element_position(1)?)),
            OpName::ExtractSlice => Vector(self.extract_slice()?),
            OpName::InsertSlice => {
                let rank = self.operand(0)?.shape().len();
                self.raw.attributes.unit_strides(rank)?;
                Vector(VectorOp::InsertSlice(self.raw.attributes.required("offsets", Attribute::integers)?))
            }
            OpName::ShapeCast => Vector(VectorOp::ShapeCast),
            OpName::Transpose => Vector(VectorOp::Transpose(attributes.axes("permutation")?)),
            OpName::VectorShuffle => Vector(VectorOp::Shuffle(attributes.required("mask", Attribute::integers)?)),
            OpName::FromElements => Vector(VectorOp::FromElements),
            OpName::ToElements => Vector(VectorOp::ToElements),
            OpName::Step => Vector(VectorOp::Step),
            OpName::CreateMask => Vector(VectorOp::CreateMask),
            OpName::ConstantMask => {
                Vector(VectorOp::ConstantMask(attributes.required("mask_dim_sizes", Attribute::integers)?))
            }
            OpName::Reduction => {
                Vector(VectorOp::Reduction(attributes.required("kind", variant!(Combiner))?, attributes.fast_math()?))
            }
            OpName::MultiReduction => {
                let mut axes = attributes.axes("reduction_dims")?;
                axes.sort_unstable();
                axes.dedup();
                Vector(VectorOp::MultiReduction(attributes.required("kind", variant!(Combiner))?, axes))
            }
            OpName::VectorFma => {
                expect_vector(true, self.result()?, OpKind::Scalar(ScalarOp::Float(FloatOp::Fma, FastMath::empty())))?
            }
            OpName::Load | OpName::VectorLoad => {
                attributes.flag("nontemporal")?;
                expect_vector(name == OpName::VectorLoad, self.result()?, OpKind::Load)?
            }
            OpName::Store | OpName::VectorStore => {
                attributes.flag("nontemporal")?;
                expect_vector(name == OpName::VectorStore, self.operand(0)?, OpKind::Store)?
            }
            OpName::MaskedLoad => OpKind::MaskedLoad,
            OpName::MaskedStore => OpKind::MaskedStore,
            OpName::TransferRead => OpKind::TransferRead(self.transfer(false)?),
            OpName::TransferWrite => OpKind::TransferWrite(self.transfer(true)?),
            OpName::Alloc | OpName::Alloca => MemRef(self.alloc(name == OpName::Alloca)?),
            OpName::Dealloc => MemRef(MemRefOp::Dealloc),
            OpName::GetGlobal => MemRef(MemRefOp::GetGlobal(attributes.required("name", Attribute::symbol)?)),
            OpName::Dim => MemRef(MemRefOp::Dim),
            OpName::MemRefCast => MemRef(MemRefOp::Cast),
            OpName::Copy => MemRef(MemRefOp::Copy),
            OpName::Subview => MemRef(self.subview()?),
            OpName::View => MemRef(MemRefOp::View),
            OpName::For => OpKind::For { unsigned: attributes.flag("unsignedCmp")? },
            OpName::While => OpKind::While,
            OpName::Condition => OpKind::Condition,
            OpName::If => {
                if let [_, missing @ None] = &mut self.raw.regions[..] {
                    require!(self.raw.results.is_empty(), "has results, so it needs an `else`");
                    *missing = Some(terminated(Block::default(), self.raw.span));
                }
                OpKind::If
            }
            OpName::Yield | OpName::WarpYield => OpKind::Yield,
            OpName::Return => OpKind::Return,
            OpName::Call => {
                attributes.flag("no_inline")?;
                OpKind::Call(attributes.required("callee", Attribute::symbol)?)
            }
            OpName::LaneId => OpKind::LaneId {
                upper_bound: attributes.optional("upper_bound", |value| value.number(ScalarType::Index))?,
            },
            OpName::Warp => OpKind::Warp { size: lanes(attributes.required("warp_size", Attribute::integer)?)? },
            OpName::GpuShuffle => OpKind::Shuffle(attributes.required("mode", variant!(ShuffleMode))?),
            OpName::Barrier => OpKind::Barrier,
            OpName::Buffer => OpKind::Tile(attributes.buffer()?),
            OpName::Reserve => OpKind::Tile(attributes.reserve()?),
            OpName::Tile => OpKind::Tile(attributes.definition()?),
            OpName::Arbitrary => OpKind::Arbitrary,
            OpName::Matmul => Vector(VectorOp::Matmul),
            OpName::Digest => Vector(VectorOp::Digest),
            OpName::Unknown => {
                OpKind::Scalar(ScalarOp::Unknown(attributes.required("tag", Attribute::integer)?.cast_unsigned()))
            }
        })
    }

    fn constant(&mut self) -> Checked<OpKind> {
        let value = self.raw.attributes.required("value", |value| Some(value.clone()))?;
        modelled!(!matches!(value, Attribute::Elements { is_tensor: true, .. }), "of a tensor");
        let Some((constant, ty)) = value.constant() else { return Err(Defect::Broken("needs a number".to_owned())) };
        require!(ty == *self.result()?, "has a value of type {ty}, but a result of type {}", self.result()?);
        Ok(OpKind::Constant(constant))
    }

    /// Adds an op of one result to the block, and puts that in the place of the operands from `first` on.
    fn feed_through(&mut self, first: usize, kind: OpKind, result: Type) {
        let operands: SmallVec<_> = self.raw.operands.drain(first..).collect();
        let mut stand_in = operands[0];
        let earlier = RawOp { operands, results: smallvec![result], span: self.raw.span, ..RawOp::default() };
        let earlier = earlier.into_op(kind, self.values);
        stand_in.value = earlier.results[0];
        self.raw.operands.push(stand_in);
        self.block.push(earlier);
    }

    /// MLIR lets a vector of one element and a scalar stand for each other as the result. The IR does not.
    fn extract(&mut self) -> Checked<VectorOp> {
        let mut position = self.raw.attributes.extents("static_position")?;
        let (source, result) = (self.operand(0)?, self.result()?);
        match (source.shape().get(position.len()..), result) {
            (Some([1]), Type::Scalar(_)) => position.push(Extent::Static(0)),
            (Some([]), Type::Vector(vector)) if vector.shape[..] == [1] => {
                self.feed_through(0, OpKind::Vector(VectorOp::Extract(position)), Type::Scalar(vector.element));
                return Ok(VectorOp::Broadcast);
            }
            _ => {}
        }
        Ok(VectorOp::Extract(position))
    }

    /// The position of `vector.extractelement` or `vector.insertelement`, which follows the vector.
    fn element_position(&mut self, vector: usize) -> Checked<Vec<Extent>> {
        let rank = self.operand(vector)?.shape().len();
        require!(rank <= 1, "needs a vector of at most one axis");
        if self.raw.operands.len() == vector + 2
            && matches!(self.operand(vector + 1)?, Type::Scalar(ScalarType::Int(_)))
        {
            // LLVM's instructions, which these ops mirror, read the position as unsigned.
            let cast = ScalarOp::Cast(Cast::IndexUnsigned, IntFlags::default(), FastMath::empty());
            self.feed_through(vector + 1, OpKind::Scalar(cast), Type::INDEX);
        }
        Ok(vec![Extent::Dynamic; rank])
    }

    fn extract_slice(&mut self) -> Checked<VectorOp> {
        let offsets: Shape = self.raw.attributes.required("offsets", Attribute::integers)?;
        let sizes: Shape = self.raw.attributes.required("sizes", Attribute::integers)?;
        self.raw.attributes.unit_strides(offsets.len())?;
        let result = self.result()?;
        require!(sizes.len() == offsets.len(), "needs as many sizes as offsets");
        require!(result.shape().starts_with(&sizes), "has the sizes {sizes:?}, but the result {result}");
        Ok(VectorOp::ExtractSlice(offsets))
    }

    fn transfer(&mut self, is_write: bool) -> Checked<Transfer> {
        let tile = if is_write { self.operand(0)? } else { self.result()? };
        let (buffer, tile_rank, is_unit) = (self.operand(is_write.into())?, tile.shape().len(), tile.shape() == [1]);
        let Some(rank) = buffer.memref().map(|memref| memref.shape.len()) else {
            return Err(Defect::Broken(format!("needs its buffer to be a memref, not {buffer}")));
        };
        let masks = usize::from(self.raw.operands.len() > rank + 2);
        self.segments(&if is_write { [1, 1, rank, masks] } else { [1, rank, 1, masks] })?;
        let mut transfer = Transfer::trailing(rank, tile_rank, false);
        match self.raw.attributes.optional("permutation_map", Attribute::map)? {
            Some(map) => transfer.axes = walked_axes(&map, rank)?,
            // MLIR 19 reads the one element of a buffer without axes as a `vector<1x...>`.
            None => require!(
                tile_rank <= rank || is_unit,
                "needs a `permutation_map` for a tile of more axes than its buffer"
            ),
        }
        if let Some(in_bounds) = self.raw.attributes.optional("in_bounds", |value| value.array(Attribute::boolean))? {
            transfer.in_bounds = in_bounds;
        }
        Ok(transfer)
    }

    fn alloc(&mut self, on_stack: bool) -> Checked<MemRefOp> {
        modelled!(self.result()?.memref().is_none_or(|memref| memref.layout.is_none()), "with a layout");
        self.segments(&[self.raw.operands.len(), 0])?;
        Ok(MemRefOp::Alloc { on_stack, alignment: self.raw.attributes.alignment()? })
    }

    fn subview(&mut self) -> Checked<MemRefOp> {
        let attributes = &mut self.raw.attributes;
        let offsets = attributes.extents("static_offsets")?;
        let (sizes, strides) = (attributes.extents("static_sizes")?, attributes.extents("static_strides")?);
        let slice = [&offsets[..], &sizes, &strides];
        let [a, b, c] = slice.map(Extent::dynamic_count);
        self.segments(&[1, a, b, c])?;
        let views = self.operand(0)?.memref().zip(self.result()?.memref());
        let kept = views.map(|(source, result)| kept_axes(source, slice, result)).unwrap_or_default();
        Ok(MemRefOp::Subview { offsets, sizes, strides, kept })
    }
}

/// Gives `kind`, which stands for several MLIR ops, if `ty` is the scalar or the vector that this one takes.
fn expect_vector(is_vector: bool, ty: &Type, kind: OpKind) -> Checked<OpKind> {
    require!(
        matches!(ty, Type::Vector(_)) == is_vector,
        "needs a {}, not {ty}",
        if is_vector { "vector" } else { "scalar" }
    );
    Ok(kind)
}

fn walked_axes(map: &AffineMap, rank: usize) -> Checked<SmallVec<[Option<usize>; 4]>> {
    require!(
        map.dimensions == rank && map.symbols == 0,
        "needs a `permutation_map` of {rank} dimensions and no symbols"
    );
    let axis = |result| match Linear::of(result).map(|linear| linear.expr()) {
        Some(AffineExpr::Operand(axis)) => Ok(Some(axis)),
        Some(AffineExpr::Constant(0)) => Ok(None),
        Some(_) => Err(Defect::Broken("needs each result of its `permutation_map` to be a dimension or 0".to_owned())),
        // MLIR might simplify it to one that is.
        None => Err(Defect::Unmodelled("with a `permutation_map` that is not linear".to_owned())),
    };
    map.results.iter().map(axis).collect()
}
