//! Ops that show the same elements in another arrangement.

use itertools::izip;

use super::{Invocation, Product};
use crate::{
    frontend::pypto::{
        Result,
        annotation::{Layout, member},
        emit::{checked_shape, element_count},
        function::Lowering,
        item::{Axis, Data, Item, Place, Tensor, Tile},
        tile::{Draft, Naming},
    },
    ir::{IntOp, Origin, Shape, Value, VectorOp, builder::ValueList},
};

impl<'a> Lowering<'a, '_> {
    pub(super) fn slice(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (source, extents, offsets) = (op.operand()?, self.list_operand(op)?, self.list_operand(op)?);
        let valid = self.optional_list(op, "valid_shape")?;
        let dropped = self.optional_list(op, "drop_dims")?.unwrap_or_default();
        if op.keywords.take("pad_value").is_some_and(|padding| member(padding) != "null") {
            unsupported!("`pad_value` on `{}`", op.call.callee);
        }
        let kept: Vec<_> = (0..extents.len()).filter(|&axis| !dropped.contains(&self.index(axis as i64))).collect();
        let one = self.index(1);
        let is_unit =
            |axis: usize| extents[axis] == one && valid.as_ref().is_none_or(|valid| valid.get(axis) == Some(&one));
        if kept.is_empty()
            || kept.len() + dropped.len() != extents.len()
            || !(0..extents.len()).all(|axis| kept.contains(&axis) || is_unit(axis))
        {
            unsupported!("these `drop_dims`");
        }
        if let Item::Tensor(tensor) = &source {
            let valid = self.narrowed(tensor, &offsets, valid.unwrap_or_else(|| extents.clone()), op.flag("clamp")?);
            let mut part = self.part(tensor, &offsets, &extents, &valid)?;
            part.axes = kept.iter().map(|&axis| part.axes[axis]).collect();
            return Ok(Product::Other(Item::Tensor(part)));
        }
        let Item::Tile(tile) = &source else { return source.misplaced("a tile or a tensor in memory") };
        let draft = self.window_of(tile, self.constant_shape(&extents)?, offsets, valid)?;
        if dropped.is_empty() {
            return Ok(Product::Tile(draft));
        } else if self.is_placed() {
            unsupported!("`drop_dims` on a tile that is placed");
        }
        let window = self.define(draft, &Naming::TEMPORARY)?;
        let shape =
            op.declared_type().map_or_else(|_| kept.iter().map(|&axis| window.data.shape[axis]).collect(), |ty| ty.0);
        self.reshaped_view(op, &window, shape)
    }

    /// The valid extents of a window, cut to those of its tensor where these are partial or `clamp` is set.
    pub(super) fn narrowed(
        &mut self,
        tensor: &Tensor,
        offsets: &[Value],
        mut valid: ValueList,
        clamp: bool,
    ) -> ValueList {
        for (valid, axis, &offset) in izip!(&mut valid, &tensor.axes, offsets) {
            if clamp || axis.valid != axis.extent {
                *valid = self.remainder(axis.valid, offset, *valid);
            }
        }
        valid
    }

    /// How many of `wanted` elements from `offset` on lie below `end`.
    fn remainder(&mut self, end: Value, offset: Value, wanted: Value) -> Value {
        if let [Some(end), Some(offset), Some(wanted)] = [end, offset, wanted].map(|value| self.known(value)) {
            return self.index((end - offset).min(wanted).max(0));
        }
        let (zero, left) = (self.index(0), self.int_op(IntOp::Sub, end, offset));
        let taken = self.int_op(IntOp::MinSigned, left, wanted);
        self.int_op(IntOp::MaxSigned, taken, zero)
    }

    fn window_of(&mut self, tile: &Tile, shape: Shape, position: ValueList, valid: Option<ValueList>) -> Result<Draft> {
        let source = &tile.data;
        let rank = source.shape.len();
        if [shape.len(), position.len(), valid.as_ref().map_or(rank, ValueList::len)] != [rank; 3]
            || shape.iter().zip(&source.shape).any(|(part, whole)| part > whole)
        {
            unsupported!("a window of the shape {shape:?} in {source}");
        }
        let mut valid = valid.unwrap_or_else(|| self.indices(&shape));
        for (valid, &end, &extent, &offset) in izip!(&mut valid, &source.valid, &source.shape, &position) {
            if self.known(end) != Some(extent) {
                *valid = self.remainder(end, offset, *valid);
            }
        }
        let place = self.window_place(tile, &shape, &position);
        let mut draft = Draft::view(Origin::Slice, tile, Data { shape, valid, ..source.clone() });
        (draft.position, draft.home.place) = (position, place);
        Ok(draft)
    }

    /// Where a window starts, if that is constant and its elements follow one another.
    fn window_place(&mut self, tile: &Tile, shape: &[i64], position: &[Value]) -> Option<Place> {
        let Tile { data, home, .. } = tile;
        let place = home.place.filter(|_| !home.transposed && home.layout == Layout::default())?;
        let mut inner = shape.iter().zip(&data.shape).skip_while(|(extent, _)| **extent == 1).skip(1);
        let step = |start: i64, (&at, &extent): (&Value, &i64)| {
            Some(start * extent + self.known(at).filter(|at| (0..extent).contains(at))?)
        };
        let first =
            position.iter().zip(&data.shape).try_fold(0, step).filter(|_| inner.all(|(part, whole)| part == whole))?;
        let offset = self.known(place.offset)? + first * i64::from(data.dtype.ty.bytes());
        Some(Place { offset: self.index(offset), ..place })
    }

    /// A copy of a window.
    pub(super) fn extract(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let source = self.tile_operand(op)?;
        let position = [self.index_operand(op)?, self.index_operand(op)?];
        let shape = self.shape_operand(op)?;
        let draft = self.window_of(&source, shape, position[..].into(), None)?;
        let window = self.emit(draft, op.naming.name).data;
        let space = op.target_space()?;
        Ok(op.result_in(space, window))
    }

    pub(super) fn reshape(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (source, extents) = (op.operand()?, self.list_operand(op)?);
        let (Item::Tensor(tensor) | Item::Reshaped(tensor, _)) = &source else {
            let tile = self.as_tile(op, &source)?;
            return self.reshaped_view(op, &tile, self.constant_shape(&extents)?);
        };
        if tensor.axes.iter().map(|axis| axis.extent).eq(extents.iter().copied()) {
            return Ok(Product::Other(Item::Tensor(tensor.clone())));
        }
        // Adding and removing axes of extent 1 leaves a window.
        let one = self.index(1);
        let mut old = tensor.axes.iter().filter(|axis| [axis.extent, axis.valid] != [one; 2]).peekable();
        let added = Axis { walks: None, extent: one, valid: one };
        let mut take = |extent| old.next_if(|axis| axis.extent == extent).copied().or((extent == one).then_some(added));
        Ok(Product::Other(match extents.iter().map(|&extent| take(extent)).collect::<Option<Vec<_>>>() {
            Some(axes) if old.next().is_none() && axes.iter().any(|axis| axis.walks.is_some()) => {
                Item::Tensor(Tensor { axes, is_window: true, ..tensor.clone() })
            }
            _ => Item::Reshaped(tensor.clone(), self.constant_shape(&extents)?),
        }))
    }

    fn reshaped_view(&mut self, op: &Invocation<'a, '_>, source: &Tile, shape: Shape) -> Result<Product> {
        if element_count(&shape) != element_count(&source.data.shape) {
            ill_formed!("{} cannot take the shape {shape:?}", source.data);
        }
        let valid = match op.naming.declared {
            Some(declared) if declared.valid.is_some() => self.indices(&shape),
            _ => self.reshaped_valid(&source.data, &shape)?,
        };
        Ok(Product::Tile(Draft::view(Origin::Reshape, source, Data { shape, valid, ..source.data.clone() })))
    }

    /// The same bytes as elements of another type.
    pub(super) fn reinterpret(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (source, dtype) = (op.operand()?, op.dtype("dtype")?);
        let Item::Tile(source) = source else { return source.misplaced("a tile") };
        let (old_bytes, new_bytes) = (i64::from(source.data.dtype.ty.bytes()), i64::from(dtype.ty.bytes()));
        let last = source.data.shape.len() - 1;
        let mut shape = source.data.shape.clone();
        shape[last] = shape[last] * old_bytes / new_bytes;
        shape = match self.optional_list(op, "shape")? {
            Some(extents) => self.constant_shape(&extents)?,
            None => op.declared_type().map(|ty| ty.0).or_else(|_| checked_shape(shape.into_iter().map(Some)))?,
        };
        if element_count(&shape) * new_bytes != element_count(&source.data.shape) * old_bytes
            || source.home.transposed
            || source.home.layout != Layout::default()
            || op.naming.declared.is_none() && !self.is_full(&source.data)
        {
            unsupported!("reading {} as {shape:?} of {dtype}", source.data);
        }
        let data = Data { value: source.data.value, dtype, valid: self.indices(&shape), shape };
        Ok(Product::Tile(Draft::view(Origin::Reshape, &source, data)))
    }

    pub(super) fn set_valid_shape(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let source = op.operand()?;
        let valid = [self.index_operand(op)?, self.index_operand(op)?];
        match source {
            Item::Tensor(tensor) if tensor.axes.len() == 2 => {
                Ok(Product::Other(Item::Tensor(tensor.with_valid(&valid))))
            }
            Item::Tile(tile) if tile.data.shape.len() == 2 => Ok(Product::Tile(Draft::view(
                Origin::Rename,
                &tile,
                Data { valid: valid[..].into(), ..tile.data.clone() },
            ))),
            other => other.misplaced("a tile or a tensor with two axes"),
        }
    }

    pub(super) fn transpose(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        match op.operand()? {
            Item::Tensor(mut tensor) => {
                let rank = tensor.axes.len();
                tensor.axes.swap(self.axis_operand(op, rank)?, self.axis_operand(op, rank)?);
                Ok(Product::Other(Item::Tensor(Tensor { is_window: true, ..tensor })))
            }
            Item::Tile(Tile { data, .. }) => {
                let (a, b) = (self.axis_operand(op, data.shape.len())?, self.axis_operand(op, data.shape.len())?);
                Ok(op.result(self.swapped(&data, a, b)))
            }
            other => other.misplaced("a tile or a tensor in memory"),
        }
    }

    pub(super) fn transpose_view(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let source = self.tile_operand(op)?;
        let mut draft = Draft::view(Origin::Transpose, &source, source.data.clone());
        let Some(rows) = source.data.shape.len().checked_sub(2) else { unsupported!("transposing {}", source.data) };
        draft.data.shape.swap(rows, rows + 1);
        draft.data.valid.swap(rows, rows + 1);
        draft.home.transposed ^= true;
        Ok(Product::Tile(draft))
    }

    /// Two tiles side by side.
    pub(super) fn concat(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let (left, right) = (self.tile_operand(op)?.data, self.tile_operand(op)?.data);
        let (&[rows, split], &[right_rows, rest]) = (&left.shape[..], &right.shape[..]) else {
            unsupported!("joining {left} and {right}")
        };
        if rows != right_rows || left.dtype != right.dtype || self.known(left.valid[1]) != Some(split) {
            unsupported!("joining {left} and {right}, or a left part with invalid columns,");
        }
        let shape = checked_shape([rows, split + rest].map(Some))?;
        let mut value = self.splat(&shape, left.dtype, 0.0);
        for (part, column) in [(left.value, 0), (right.value, split)] {
            value =
                self.vector_op(VectorOp::InsertSlice([0, column][..].into()), &[part, value], &shape, left.dtype.ty);
        }
        let valid = [left.valid[0], self.sum(left.valid[1], right.valid[1])][..].into();
        Ok(op.result(Data { value, dtype: left.dtype, shape, valid }))
    }
}
