//! Ops that move elements between tiles and tensors.

use itertools::izip;

use super::{Invocation, Product};
use crate::{
    frontend::{
        pypto::{
            Result,
            annotation::member,
            emit::element_count,
            function::Lowering,
            item::{Data, Dtype, Home, Item, Level, Producer, Scalar, Tensor},
            scalar::Arithmetic,
            tile::Draft,
        },
        python::Expr,
    },
    ir::{Constraint, Extent, OpKind, Origin, Shape, Space, Type, Value, VectorOp},
};

impl<'a> Lowering<'a, '_> {
    pub(super) fn load(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let tensor = self.readable(&op.operand()?)?;
        let (offsets, extents) = (self.list_operand(op)?, self.list_operand(op)?);
        let valid = self.optional_list(op, "valid_shape")?.unwrap_or_else(|| extents.clone());
        let valid = self.narrowed(&tensor, &offsets, valid, op.flag("clamp")?);
        let part = self.part(&tensor, &offsets, &extents, &valid)?;
        let mut data = self.read(&part)?;
        // Once tiles are flattened, they have fewer axes than their windows.
        if let Ok((shape, _)) = op.declared_type()
            && shape.len() < data.shape.len()
        {
            data = self.reshaped(&data, &shape)?;
        }
        let mut draft = Draft::written(data, Level::Tile, Some(op.target_space()?));
        draft.home.producer = Producer::Load;
        Ok(Product::Tile(draft))
    }

    pub(super) fn store(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (mut data, offsets) = (self.tile_operand(op)?.data, self.list_operand(op)?);
        let tensor = op.operand()?.tensor()?;
        if let Some(extents) = self.optional_list(op, "shapes")? {
            data = match self.constant_shape(&extents) {
                Ok(shape) if element_count(&shape) == element_count(&data.shape) => self.reshaped(&data, &shape)?,
                _ => self.with_rank(&data, extents.len())?,
            };
            if extents != data.valid && !self.covers(&extents, &data.shape) {
                unsupported!("a store whose `shapes` are not those of its tile");
            }
        }
        self.put(op, &tensor, &offsets, &data)
    }

    /// The same elements, with leading axes of extent 1 added or removed.
    fn with_rank(&mut self, data: &Data, rank: usize) -> Result<Data> {
        let mut shape: Shape = data.shape.iter().copied().rev().chain(std::iter::repeat(1)).take(rank).collect();
        shape.reverse();
        self.reshaped(data, &shape)
    }

    /// Writes or adds a vector to a tensor, which is the result.
    fn put(&mut self, op: &mut Invocation<'a, '_>, tensor: &Tensor, offsets: &[Value], data: &Data) -> Result<Product> {
        let mut data = self.with_rank(data, tensor.axes.len())?;
        if data.dtype != tensor.dtype {
            // The way out of the accumulator can narrow floats.
            if !(data.dtype == Dtype::FP32 && tensor.dtype.is_float()) {
                unsupported!("writing {data} to a tensor of {}", tensor.dtype);
            }
            (data.value, data.dtype) = (self.cast(data.value, data.dtype, tensor.dtype), tensor.dtype);
        }
        let extents = self.indices(&data.shape);
        let part = self.part(tensor, offsets, &extents, &data.valid)?;
        match op.keywords.take("atomic").map(|mode| (mode.int(), member(mode))) {
            None | Some((Some(0), _) | (_, "None_")) => {}
            Some((Some(1), _) | (_, "Add")) => {
                let old = self.read(&part)?.value;
                data.value = self.apply(Arithmetic::Add.op(data.dtype)?, &[old, data.value]);
            }
            Some(_) => unsupported!("this kind of atomic write"),
        }
        self.write(&part, &data);
        Ok(Product::Other(Item::Tensor(tensor.clone())))
    }

    pub(super) fn assemble(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (target, source, offsets) = (op.operand()?, self.tile_operand(op)?.data, self.list_operand(op)?);
        match &target {
            Item::Tensor(tensor) if op.level == Level::Tensor => self.put(op, tensor, &offsets, &source),
            _ => self.insert(op, &target, &source, &offsets),
        }
    }

    /// Copies a window of a tensor into a tile.
    pub(super) fn gather_row(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (target, source) = (op.operand()?, self.readable(&op.operand()?)?);
        let (to, from, extents) = (self.list_operand(op)?, self.list_operand(op)?, self.list_operand(op)?);
        let valid = self.optional_list(op, "valid_shape")?.unwrap_or_else(|| extents.clone());
        let part = self.part(&source, &from, &extents, &valid)?;
        let mut data = self.read(&part)?;
        if data.shape.len() == 2 && op.flag("transpose")? {
            data = self.swapped(&data, 0, 1);
        }
        self.insert(op, &target, &data, &to)
    }

    /// A tile with the valid elements of `part` in place of some of its own.
    fn insert(&mut self, op: &Invocation<'a, '_>, target: &Item, part: &Data, offsets: &[Value]) -> Result<Product> {
        let Item::Tile(target) = target else { return target.misplaced("a tile") };
        let whole = &target.data;
        let mut part = self.with_rank(part, whole.shape.len())?;
        if offsets.len() != whole.shape.len()
            || part.dtype != whole.dtype && !(part.dtype.is_float() && whole.dtype.is_float())
        {
            unsupported!("`{}` of {part} into {whole}", op.call.callee);
        }
        (part.value, part.dtype) = (self.cast(part.value, part.dtype, whole.dtype), whole.dtype);
        let inside = |(&offset, size, extent): (&Value, &i64, &i64)| {
            self.known(offset).filter(|at| (0..=extent - size).contains(at))
        };
        let value = match izip!(offsets, &part.shape, &whole.shape).map(inside).collect() {
            Some(corner) if self.is_full(&part) => {
                self.vector_op(VectorOp::InsertSlice(corner), &[part.value, whole.value], &whole.shape, whole.dtype.ty)
            }
            // No vector op inserts at a computed position or under a mask.
            _ => {
                let all = self.full(whole.value, whole.dtype);
                let (copy, extents) = (self.spill(&all)?, self.indices(&part.shape));
                let window = self.part(&copy, offsets, &extents, &part.valid)?;
                self.write(&window, &part);
                self.read(&copy)?.value
            }
        };
        Ok(op.result_in(target.home.space.unwrap_or(Space::Vec), self.full(value, whole.dtype)))
    }

    pub(super) fn move_tile(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let source = self.tile_operand(op)?.data;
        // The annotation repeats the layout, and a move keeps every element at its position.
        op.keywords.ignore(&["blayout", "slayout"]);
        Ok(Product::Tile(Draft { origin: Origin::Move, ..Draft::written(source, op.level, Some(op.target_space()?)) }))
    }

    pub(super) fn dim(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let extents = match op.operand()? {
            Item::Tile(tile) => self.indices(&tile.data.shape),
            Item::Reshaped(_, shape) => self.indices(&shape),
            other => other.tensor()?.axes.iter().map(|axis| axis.extent).collect(),
        };
        let axis = self.axis_operand(op, extents.len())?;
        Ok(Product::Other(Item::Scalar(Scalar::new(extents[axis], Dtype::INDEX))))
    }

    /// The buffer of a tensor, and the indices in it of one element.
    fn address(&mut self, tensor: &Tensor, indices: &[Value]) -> Result<Vec<Value>> {
        let ones = vec![self.index(1); indices.len()];
        Ok([&[tensor.memref], &self.part(tensor, indices, &ones, &ones)?.origin[..]].concat())
    }

    pub(super) fn read_element(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (source, indices) = (op.operand()?, self.list_operand(op)?);
        let (kind, operands, dtype) = match &source {
            Item::Tensor(tensor) => (OpKind::Load, self.address(tensor, &indices)?, tensor.dtype),
            _ => {
                let data = self.as_tile(op, &source)?.data;
                let extract = VectorOp::Extract(element_position(&data, &indices)?);
                (OpKind::Vector(extract), [&[data.value], &indices[..]].concat(), data.dtype)
            }
        };
        let value = self.builder.append(kind, &operands, [Type::Scalar(dtype.ty)]);
        Ok(Product::Other(Item::Scalar(Scalar::new(value, dtype))))
    }

    pub(super) fn write_element(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (target, indices, element) = (op.operand()?, self.list_operand(op)?, op.operand()?.scalar()?);
        if op.level == Level::Tensor {
            let tensor = target.tensor()?;
            let operands = [vec![self.convert(element, tensor.dtype)?], self.address(&tensor, &indices)?].concat();
            self.effect(OpKind::Store, &operands);
            self.written.insert(tensor.memref);
            return Ok(Product::Other(target));
        }
        // The op changes its operand, so the name is bound anew. Other names of those bytes would miss the change.
        let tile = self.as_tile(op, &target)?;
        let Some(Expr::Name(name)) = op.call.arguments.first().filter(|_| !self.aliased.contains(&tile.data.value))
        else {
            unsupported!("`pl.tile.write` to a tile that has several names or none")
        };
        let Data { value: old, dtype, ref shape, .. } = tile.data;
        let operands = [&[self.convert(element, dtype)?, old], &indices[..]].concat();
        let value =
            self.vector_op(VectorOp::Insert(element_position(&tile.data, &indices)?), &operands, shape, dtype.ty);
        let draft = Draft {
            home: Home { producer: Producer::Other, ..tile.home },
            placed: tile.home.place.is_some(),
            constraints: vec![(Constraint::InPlace, old)],
            ..Draft::written(tile.data.with(value), op.level, None)
        };
        let updated = self.emit(draft, name);
        self.scope.bind(name, Item::Tile(updated.clone()));
        Ok(match op.naming.declared {
            Some(_) => Product::Tile(Draft::view(Origin::Rename, &updated, updated.data.clone())),
            None => Product::Other(Item::Unusable("the result of `pl.tile.write`")),
        })
    }
}

fn element_position(data: &Data, indices: &[Value]) -> Result<Vec<Extent>> {
    if indices.len() != data.shape.len() {
        unsupported!("{} indices into {data}", indices.len());
    }
    Ok(vec![Extent::Dynamic; indices.len()])
}
