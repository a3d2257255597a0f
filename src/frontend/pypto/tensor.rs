//! Tensors in global memory: windows of buffers, and transfers to and from them.

use itertools::{Itertools, izip};

use super::{
    Result,
    annotation::{Shaped, integer},
    function::Lowering,
    item::{Axis, Data, Dtype, Item, Level, Tensor, Tile},
};
use crate::{
    ir::{
        Extent, MemRefOp, MemRefType, MemorySpace, OpKind, Shape, StridedLayout, Transfer, Type, Value,
        builder::ValueList,
    },
    limits::{MAX_EXTENT, MAX_RANK},
};

/// The operands and attributes of a transfer. Its vector has only the axes that walk the buffer.
struct Access {
    transfer: Transfer,
    shape: Shape,
    mask: Option<Value>,
}

impl<'a> Lowering<'a, '_> {
    /// A value of a buffer type.
    pub fn new_memref(&mut self, ty: MemRefType) -> Result<Value> {
        let grow = |bytes: i64, &extent: &i64| bytes.checked_mul(extent).filter(|_| extent > 0);
        let bytes = ty.shape.iter().flatten().try_fold(i64::from(ty.element.bytes()), grow);
        if !(1..=MAX_RANK).contains(&ty.shape.len())
            || bytes.is_none_or(|bytes| bytes >= MAX_EXTENT)
            || ty.layout.as_ref().is_some_and(|layout| layout.strides.len() != ty.shape.len())
        {
            unsupported!("the tensor {ty}");
        }
        Ok(self.builder.values.add(Type::MemRef(ty.into())))
    }

    /// Appends an op that gives a buffer of these extents, and takes those that are not constant after `operands`.
    fn memref_op(&mut self, op: MemRefOp, operands: &[Value], extents: &[Value], like: MemRefType) -> Result<Value> {
        let shape = extents.iter().map(|&extent| self.known(extent)).collect();
        let dynamic = extents.iter().filter(|&&extent| self.known(extent).is_none());
        let operands = operands.iter().chain(dynamic).copied().collect_vec();
        self.append_memref(OpKind::MemRef(op), &operands, MemRefType { shape, ..like })
    }

    /// Appends an op that gives a buffer.
    pub fn append_memref(&mut self, kind: OpKind, operands: &[Value], ty: MemRefType) -> Result<Value> {
        let memref = self.new_memref(ty)?;
        let op = self.builder.create(kind, operands, []);
        self.builder.ops.push_mut(op).results.push(memref);
        Ok(memref)
    }

    /// A new buffer, not yet written.
    pub fn allocate(&mut self, extents: &[Value], dtype: Dtype) -> Result<Tensor> {
        let dense = MemRefType { shape: Vec::new(), element: dtype.ty, layout: None, space: MemorySpace::Default };
        let memref = self.memref_op(MemRefOp::Alloc { on_stack: false, alignment: None }, &[], extents, dense)?;
        Ok(self.spanning(memref, dtype, extents))
    }

    /// A new buffer that holds a vector.
    pub fn spill(&mut self, data: &Data) -> Result<Tensor> {
        let extents = self.indices(&data.shape);
        let tensor = self.allocate(&extents, data.dtype)?;
        self.write(&tensor, &Data { valid: extents, ..data.clone() });
        Ok(tensor.with_valid(&data.valid))
    }

    /// All of a buffer.
    pub fn whole(&mut self, memref: Value, dtype: Dtype) -> Tensor {
        let shape = self.builder.values[memref].memref().map(|ty| ty.shape.clone()).unwrap_or_default();
        let extent = |(axis, extent): (i64, Option<i64>)| match extent {
            Some(extent) => self.index(extent),
            None => {
                let axis = self.index(axis);
                self.builder.append(OpKind::MemRef(MemRefOp::Dim), &[memref, axis], [Type::INDEX])
            }
        };
        let extents: ValueList = (0..).zip(shape).map(extent).collect();
        self.spanning(memref, dtype, &extents)
    }

    fn spanning(&mut self, memref: Value, dtype: Dtype, extents: &[Value]) -> Tensor {
        let axes = extents.iter().enumerate().map(|(axis, &extent)| Axis { walks: Some(axis), extent, valid: extent });
        Tensor {
            memref,
            dtype,
            origin: smallvec::smallvec![self.index(0); extents.len()],
            axes: axes.collect(),
            is_window: false,
        }
    }

    pub fn static_shape(&self, tensor: &Tensor) -> Result<Shape> {
        self.constant_shape(&tensor.axes.iter().map(|axis| axis.extent).collect_vec())
    }

    /// The part of a tensor that starts at `offsets`.
    pub fn part(&mut self, tensor: &Tensor, offsets: &[Value], extents: &[Value], valid: &[Value]) -> Result<Tensor> {
        let mut part = Tensor { is_window: true, ..tensor.clone() };
        if [offsets, extents, valid].iter().any(|list| list.len() != tensor.axes.len()) {
            unsupported!("a window whose number of axes is not that of its tensor");
        }
        for (axis, &offset, &extent, &valid) in izip!(&mut part.axes, offsets, extents, valid) {
            match axis.walks {
                Some(walked) => part.origin[walked] = self.sum(part.origin[walked], offset),
                None if [offset, extent, valid].map(|value| self.known(value)) == [Some(0), Some(1), Some(1)] => {}
                None => unsupported!("a window along an axis that a reshape added"),
            }
            (axis.extent, axis.valid) = (extent, valid);
        }
        Ok(part)
    }

    fn access(&mut self, tensor: &Tensor, shape: &[i64], valid: &[Value]) -> Access {
        let walking = izip!(&tensor.axes, shape, valid).filter(|(axis, ..)| axis.walks.is_some());
        let (axes, shape, valid): (smallvec::SmallVec<_>, Shape, ValueList) =
            walking.map(|(axis, &extent, &valid)| (axis.walks, extent, valid)).multiunzip();
        let transfer = Transfer { in_bounds: smallvec::smallvec![true; axes.len()], axes };
        let (bounds, extents): (ValueList, Shape) = transfer.mask_axes().iter().map(|&d| (valid[d], shape[d])).unzip();
        Access { mask: self.mask(&bounds, &extents), transfer, shape }
    }

    /// The valid elements of a tensor.
    pub fn read(&mut self, tensor: &Tensor) -> Result<Data> {
        let shape = self.static_shape(tensor)?;
        let valid: ValueList = tensor.axes.iter().map(|axis| axis.valid).collect();
        let access = self.access(tensor, &shape, &valid);
        let padding = self.builder.pure(OpKind::Arbitrary, &[], Type::Scalar(tensor.dtype.ty));
        let operands = [&[tensor.memref], &tensor.origin[..], &[padding], access.mask.as_slice()].concat();
        let ty = Type::vector(&access.shape, tensor.dtype.ty);
        let value = self.builder.append(OpKind::TransferRead(access.transfer), &operands, [ty]);
        Ok(Data { value: self.builder.reshape(value, &shape), dtype: tensor.dtype, shape, valid })
    }

    /// Writes the valid elements of a vector to a tensor of its type.
    pub fn write(&mut self, tensor: &Tensor, data: &Data) {
        let access = self.access(tensor, &data.shape, &data.valid);
        let value = self.builder.reshape(data.value, &access.shape);
        let operands = [&[value, tensor.memref], &tensor.origin[..], access.mask.as_slice()].concat();
        self.effect(OpKind::TransferWrite(access.transfer), &operands);
        self.written.insert(tensor.memref);
    }

    /// A tile, or what a tensor holds now.
    pub fn contents(&mut self, item: &Item) -> Result<Tile> {
        let data = match item {
            Item::Tile(tile) => return Ok(tile.clone()),
            Item::Tensor(tensor) => self.read(tensor)?,
            Item::Reshaped(tensor, shape) => self.read(tensor).and_then(|data| self.reshaped(&data, shape))?,
            other => return other.misplaced("a tile or a tensor"),
        };
        Ok(self.temporary(data))
    }

    /// A tensor in memory, which is a copy if the item is not one.
    pub fn readable(&mut self, item: &Item) -> Result<Tensor> {
        match item {
            Item::Tensor(tensor) => Ok(tensor.clone()),
            Item::Tile(Tile { level: Level::Tensor, .. }) | Item::Reshaped(..) => {
                let data = self.contents(item)?.data;
                self.spill(&data)
            }
            other => other.misplaced("a tensor in memory"),
        }
    }

    /// A memref of just this tensor.
    pub fn window(&mut self, tensor: &Tensor) -> Result<Value> {
        let Some(ty) = self.builder.values[tensor.memref].memref().cloned() else { unsupported!("this tensor") };
        let kept = tensor.axes.iter().map(|axis| axis.walks).collect::<Option<Vec<_>>>();
        let Some(kept) = kept.filter(|kept| kept.is_sorted()) else {
            unsupported!("passing a reshaped or transposed tensor")
        };
        if !tensor.is_window {
            return Ok(tensor.memref);
        }
        let mut sizes = vec![self.index(1); ty.shape.len()];
        izip!(&kept, &tensor.axes).for_each(|(&walked, axis)| sizes[walked] = axis.extent);
        let strides = ty.strided().strides;
        let layout = StridedLayout { strides: kept.iter().map(|&axis| strides[axis]).collect(), offset: None };
        let subview = MemRefOp::Subview {
            offsets: vec![Extent::Dynamic; sizes.len()],
            sizes: sizes.iter().map(|&size| self.known(size).map_or(Extent::Dynamic, Extent::Static)).collect(),
            strides: vec![Extent::Static(1); sizes.len()],
            kept,
        };
        let extents = tensor.axes.iter().map(|axis| axis.extent).collect_vec();
        let operands = [&[tensor.memref], &tensor.origin[..]].concat();
        self.memref_op(subview, &operands, &extents, MemRefType { layout: Some(layout), ..ty })
    }

    /// Checks a tensor against an annotation. Its `MemRef` says nothing: storage follows the data flow.
    pub fn check_tensor(&self, tensor: &Tensor, declared: &Shaped<'a>) -> Result {
        let differs =
            |(axis, extent): (&Axis, Option<i64>)| self.known(axis.extent).zip(extent).is_some_and(|(a, b)| a != b);
        if tensor.dtype != declared.dtype
            || tensor.axes.len() != declared.extents.len()
            || tensor.axes.iter().zip(declared.static_extents()).any(differs)
        {
            unsupported!("a tensor whose shape or element type is not that of its annotation");
        }
        let (Some(written), Some(ty)) = (declared.strides, self.builder.values[tensor.memref].memref()) else {
            return Ok(());
        };
        let actual = ty.strided().strides;
        let agrees = |(position, (axis, stride)): (usize, (&Axis, _))| match axis.walks.map(|walked| actual[walked]) {
            _ if self.known(axis.extent) == Some(1) => true,
            Some(None) => ty.layout.is_none() && declared.extents[position + 1..].iter().eq([stride]),
            known => known.flatten() == integer(stride),
        };
        if written.len() != tensor.axes.len() || !tensor.axes.iter().zip(written).enumerate().all(agrees) {
            unsupported!("a tensor whose annotated strides are not those of its storage");
        }
        Ok(())
    }
}

impl Tensor {
    pub fn with_valid(mut self, valid: &[Value]) -> Self {
        self.axes.iter_mut().zip(valid).for_each(|(axis, &valid)| axis.valid = valid);
        self
    }
}
