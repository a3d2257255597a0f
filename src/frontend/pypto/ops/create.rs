//! Ops that make buffers, tiles and tensors, or fill their padding.

use super::{Invocation, Product};
use crate::{
    frontend::{
        pypto::{
            Result,
            annotation::{integer, member, parse_member, plain_layout},
            finish,
            function::Lowering,
            item::{Data, Dtype, Item, Level},
            tile::Draft,
        },
        python::{Call, Keywords},
    },
    ir::{IntOp, MemRefType, MemorySpace, OpKind, Origin, ScalarType, TileOp, Type, VectorOp},
};

impl<'a> Lowering<'a, '_> {
    /// `pl.tile.alloc(space, bytes)`.
    pub(super) fn buffer(&mut self, call: &'a Call, name: &str) -> Result<Item> {
        let mut keywords = Keywords::new(&call.keywords);
        // This only keeps a pass from merging the buffer with others.
        keywords.ignore(&["pinned"]);
        finish(&keywords, &call.callee)?;
        let [space, bytes] = &call.arguments[..] else { unsupported!("this form of `pl.tile.alloc`") };
        let Some(bytes) = integer(bytes) else { unsupported!("a buffer whose size is not constant") };
        let space = parse_member(space, "memory space")?;
        let ty = MemRefType {
            shape: vec![Some(bytes)],
            element: ScalarType::Int(8),
            layout: None,
            space: MemorySpace::Default,
        };
        Ok(Item::Buffer(self.append_memref(OpKind::Tile(TileOp::Buffer { name: name.into(), space }), &[], ty)?, space))
    }

    fn arbitrary(&mut self, shape: &[i64], dtype: Dtype) -> Data {
        let value = self.builder.append(OpKind::Arbitrary, &[], [Type::vector(shape, dtype.ty)]);
        self.full(value, dtype)
    }

    pub(super) fn create_tile(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (shape, dtype, space) = (self.shape_operand(op)?, op.dtype("dtype")?, op.target_space()?);
        // These choose the layout, which the annotation gives.
        op.keywords.ignore(&["transpose", "flat_layout"]);
        // A creation has no source, so nothing defines or uses this value.
        let unused = self.builder.values.add(Type::vector(&shape, dtype.ty));
        let data = self.full(unused, dtype);
        Ok(Product::Tile(Draft { origin: Origin::Create, ..Draft::written(data, op.level, Some(space)) }))
    }

    pub(super) fn create_tensor(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (extents, dtype) = (self.list_operand(op)?, op.dtype("dtype")?);
        plain_layout(op.keywords.take("layout"))?;
        // Tasks are read in program order, whoever tracks their dependencies.
        op.keywords.ignore(&["manual_dep"]);
        let tensor = self.allocate(&extents, dtype)?;
        let contents = match (op.keywords.take("init_value"), self.constant_shape(&extents)) {
            (Some(number), shape) => Some(self.item(number).and_then(|number| self.repeated(&number, &shape?, dtype))?),
            (None, shape) => shape.ok().map(|shape| self.arbitrary(&shape, dtype)),
        };
        if let Some(data) = contents {
            self.write(&tensor, &data);
        }
        Ok(Product::Other(Item::Tensor(tensor)))
    }

    fn repeated(&mut self, number: &Item, shape: &[i64], dtype: Dtype) -> Result<Data> {
        let element = self.convert(number.scalar()?, dtype)?;
        let value = self.broadcast(element, shape);
        Ok(self.full(value, dtype))
    }

    pub(super) fn filled(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (shape, dtype) = (self.shape_operand(op)?, op.dtype("dtype")?);
        let number = if op.has_operand() { op.operand()? } else { self.item(op.keyword("value")?)? };
        let data = self.repeated(&number, &shape, dtype)?;
        // A callee may write it.
        if op.level == Level::Tensor && self.source.calls {
            return Ok(Product::Other(Item::Tensor(self.spill(&data)?)));
        }
        Ok(op.result(data))
    }

    /// Consecutive integers.
    pub(super) fn sequence(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (start, shape, dtype) = (op.operand()?, self.shape_operand(op)?, op.dtype("dtype")?);
        if dtype.is_float() || shape.iter().rev().skip(1).any(|&extent| extent != 1) {
            unsupported!("`{}` of floats or of several rows", op.call.callee);
        }
        let start = self.repeated(&start, &shape, dtype)?;
        let positions = self.positions(&shape);
        let steps = self.cast(positions, Dtype::INDEX, dtype);
        let direction = if op.flag("descending")? { IntOp::Sub } else { IntOp::Add };
        Ok(op.result(start.with(self.int_op(direction, start.value, steps))))
    }

    pub(super) fn fillpad(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let source = self.tile_operand(op)?.data;
        let number = match op.keywords.take("pad_value").map_or("zero", member) {
            "zero" => 0.0,
            "min" => f64::NEG_INFINITY,
            "max" => f64::INFINITY,
            other => unsupported!("the padding `{other}`"),
        };
        let mut value = self.padded(&source, number);
        if op.name == "fillpad_expand" {
            let shape = self.shape_operand(op)?;
            if shape.len() != source.shape.len() || shape.iter().zip(&source.shape).any(|(new, old)| new < old) {
                unsupported!("expanding {source} to {shape:?}");
            }
            let padding = self.splat(&shape, source.dtype, number);
            let corner = VectorOp::InsertSlice(smallvec::smallvec![0; shape.len()]);
            value = self.vector_op(corner, &[value, padding], &shape, source.dtype.ty);
        }
        Ok(op.result(self.full(value, source.dtype)))
    }
}
