//! Small pieces of IR that many statements need.

use super::{
    Result,
    function::Lowering,
    item::{Data, Dtype, Item},
};
use crate::{
    ir::{
        IntFlags, IntOp, OpKind, ScalarOp, ScalarType, Shape, Type, Value, VectorOp,
        builder::{Formula, ValueList},
    },
    limits::{MAX_EXTENT, MAX_RANK},
};

/// Fails unless a vector may have this shape.
pub fn checked_shape(extents: impl IntoIterator<Item = Option<i64>>) -> Result<Shape> {
    let Some(shape) = extents.into_iter().collect::<Option<Shape>>() else {
        unsupported!("computing on a shape that is not constant")
    };
    let count = shape.iter().try_fold(1i64, |count, &extent| count.checked_mul(extent).filter(|_| extent > 0));
    if !(1..=MAX_RANK).contains(&shape.len()) || count.is_none_or(|count| count >= MAX_EXTENT / 8) {
        unsupported!("the shape {shape:?}");
    }
    Ok(shape)
}

pub fn element_count(shape: &[i64]) -> i64 {
    shape.iter().product()
}

/// The shape to which both broadcast, if there is one.
pub fn common_shape(a: &[i64], b: &[i64]) -> Option<Shape> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let padded = std::iter::repeat_n(&1, long.len() - short.len()).chain(short);
    long.iter().zip(padded).map(|(&a, &b)| (a == b || a.min(b) == 1).then_some(a.max(b))).collect()
}

impl Lowering<'_, '_> {
    /// Appends an op without results.
    pub fn effect(&mut self, kind: OpKind, operands: &[Value]) {
        let op = self.builder.create(kind, operands, []);
        self.builder.ops.push(op);
    }

    pub fn index(&mut self, number: i64) -> Value {
        self.builder.constant(Type::INDEX, number)
    }

    pub fn indices(&mut self, numbers: &[i64]) -> ValueList {
        numbers.iter().map(|&number| self.index(number)).collect()
    }

    /// The number that an integer is, if it is a constant.
    pub fn known(&self, value: Value) -> Option<i64> {
        if let Formula::Constant(number) = self.builder.formula(value) { Some(number) } else { None }
    }

    /// A list of integers, as `index` values.
    pub fn index_list(&mut self, items: &[Item]) -> Result<ValueList> {
        items.iter().map(|item| self.as_index(item)).collect()
    }

    pub fn constant_shape(&self, extents: &[Value]) -> Result<Shape> {
        checked_shape(extents.iter().map(|&extent| self.known(extent)))
    }

    /// An elementwise op whose result has the type of its last operand.
    pub fn apply(&mut self, op: ScalarOp, operands: &[Value]) -> Value {
        let element = self.builder.values[operands[operands.len() - 1]].element();
        self.apply_as(op, operands, element)
    }

    /// An elementwise op whose result has the shape of its last operand.
    pub fn apply_as(&mut self, op: ScalarOp, operands: &[Value], element: ScalarType) -> Value {
        let ty = self.builder.values[operands[operands.len() - 1]].with_element(element);
        self.builder.append(OpKind::Scalar(op), operands, [ty])
    }

    pub fn int_op(&mut self, op: IntOp, left: Value, right: Value) -> Value {
        self.apply(ScalarOp::Int(op, IntFlags::default()), &[left, right])
    }

    /// The sum of two `index` values, folded if possible.
    pub fn sum(&mut self, left: Value, right: Value) -> Value {
        match (self.known(left), self.known(right)) {
            (Some(left), Some(right)) => self.index(left + right),
            (Some(0), _) => right,
            (_, Some(0)) => left,
            _ => self.int_op(IntOp::Add, left, right),
        }
    }

    pub fn vector_op(&mut self, op: VectorOp, operands: &[Value], shape: &[i64], element: ScalarType) -> Value {
        self.builder.append(OpKind::Vector(op), operands, [Type::vector(shape, element)])
    }

    /// A scalar or a vector, repeated to fill a shape.
    pub fn broadcast(&mut self, value: Value, shape: &[i64]) -> Value {
        let ty = &self.builder.values[value];
        if ty.shape() == shape { value } else { self.vector_op(VectorOp::Broadcast, &[value], shape, ty.element()) }
    }

    /// A number in every element of a shape.
    pub fn splat(&mut self, shape: &[i64], dtype: Dtype, number: f64) -> Value {
        self.builder.constant(Type::vector(shape, dtype.ty), dtype.encode(number))
    }

    /// A vector that is valid everywhere.
    pub fn full(&mut self, value: Value, dtype: Dtype) -> Data {
        let shape = Shape::from_slice(self.builder.values[value].shape());
        Data { value, dtype, valid: self.indices(&shape), shape }
    }

    pub fn covers(&self, valid: &[Value], shape: &[i64]) -> bool {
        valid.iter().zip(shape).all(|(&valid, &extent)| self.known(valid) == Some(extent))
    }

    pub fn is_full(&self, data: &Data) -> bool {
        self.covers(&data.valid, &data.shape)
    }

    /// The mask of the valid elements, unless all are.
    pub fn mask(&mut self, valid: &[Value], shape: &[i64]) -> Option<Value> {
        (!self.covers(valid, shape)).then(|| self.vector_op(VectorOp::CreateMask, valid, shape, ScalarType::BOOL))
    }

    /// The elements, with a number in place of the invalid ones.
    pub fn padded(&mut self, data: &Data, number: f64) -> Value {
        let Some(mask) = self.mask(&data.valid, &data.shape) else { return data.value };
        let padding = self.splat(&data.shape, data.dtype, number);
        self.apply(ScalarOp::Select, &[mask, data.value, padding])
    }

    /// The valid extents under another shape, where the valid elements still form a box.
    pub fn reshaped_valid(&mut self, data: &Data, shape: &[i64]) -> Result<ValueList> {
        if data.shape[..] == *shape {
            return Ok(data.valid.clone());
        } else if self.is_full(data) {
            return Ok(self.indices(shape));
        } else if data.valid.iter().any(|&valid| self.known(valid) == Some(0)) {
            return Ok(shape.iter().map(|_| self.index(0)).collect());
        }
        let one = self.index(1);
        let mut axes =
            data.shape.iter().copied().zip(data.valid.iter().copied()).filter(|&axis| axis != (1, one)).peekable();
        let mut take = |extent| axes.next_if(|&(next, _)| next == extent).map(|(_, valid)| valid);
        match shape.iter().map(|&extent| take(extent).or((extent == 1).then_some(one))).collect() {
            Some(valid) if axes.next().is_none() => Ok(valid),
            _ => unsupported!("reshaping a partly valid {data} to {shape:?}"),
        }
    }

    /// The same elements under a shape that has as many.
    pub fn reshaped(&mut self, data: &Data, shape: &[i64]) -> Result<Data> {
        if element_count(&data.shape) != element_count(shape) {
            unsupported!("{data} in place of the shape {shape:?}");
        }
        let valid = self.reshaped_valid(data, shape)?;
        Ok(Data { value: self.builder.reshape(data.value, shape), dtype: data.dtype, shape: shape.into(), valid })
    }

    /// The elements with two axes swapped.
    pub fn swapped(&mut self, data: &Data, a: usize, b: usize) -> Data {
        let mut result = data.clone();
        let mut permutation: Vec<_> = (0..data.shape.len()).collect();
        permutation.swap(a, b);
        result.shape.swap(a, b);
        result.valid.swap(a, b);
        result.value = self.vector_op(VectorOp::Transpose(permutation), &[data.value], &result.shape, data.dtype.ty);
        result
    }
}
