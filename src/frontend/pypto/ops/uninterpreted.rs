//! Ops whose arithmetic is not modelled. Each element is an unknown function of its position and of all operands.

use std::fmt::Debug;

use super::{Invocation, Product};
use crate::{
    frontend::pypto::{
        Result,
        annotation::member,
        emit::element_count,
        function::Lowering,
        item::{Data, Item, Level},
    },
    frontend::python::Expr,
    ir::{OpKind, ScalarOp, ScalarType, Type, Value, VectorOp},
};

#[rustfmt::skip]
pub const OPS: &[&str] = &[
    "sort32", "mrgsort", "mrgsort_format1", "mrgsort_format2", "gather", "gatherb", "gather_mask", "mgather", "scatter",
    "scatter_mask", "scatter_update", "row_argmax", "row_argmin", "col_argmax", "col_argmin", "part_add", "part_mul",
    "part_max", "part_min", "tri", "random",
];

/// The function that a description stands for. The tag is its FNV-1a hash, which is the same in every run.
pub fn unknown(description: impl Debug) -> ScalarOp {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    ScalarOp::Unknown(format!("{description:?}").bytes().fold(0xcbf2_9ce4_8422_2325, mix))
}

/// What an unknown function depends on.
#[derive(Default)]
struct Inputs {
    scalars: Vec<Value>,
    /// The types and the grouping of the operands.
    description: String,
}

impl<'a> Lowering<'a, '_> {
    /// The row-major position of each element.
    pub(super) fn positions(&mut self, shape: &[i64]) -> Value {
        let flat = self.vector_op(VectorOp::Step, &[], &[element_count(shape)], ScalarType::Index);
        self.builder.reshape(flat, shape)
    }

    fn absorb(&mut self, inputs: &mut Inputs, item: &Item) -> Result {
        match item {
            Item::Scalar(scalar) => {
                inputs.scalars.push(scalar.value);
                inputs.description += &format!("{};", scalar.dtype);
            }
            Item::List(items) => {
                inputs.description += &format!("{} items;", items.len());
                items.iter().try_for_each(|item| self.absorb(inputs, item))?;
            }
            _ => {
                let data = self.contents(item)?.data;
                let padded = self.padded(&data, 0.0);
                let ty = Type::Scalar(ScalarType::Int(64));
                inputs.scalars.push(self.builder.append(OpKind::Vector(VectorOp::Digest), &[padded], [ty]));
                inputs.scalars.extend(data.valid.iter().copied());
                inputs.description += &format!("{data};");
            }
        }
        Ok(())
    }

    /// Takes the name, and the operands and keywords that are left.
    fn inputs(&mut self, op: &mut Invocation<'a, '_>) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        op.operands.by_ref().try_for_each(|item| self.absorb(&mut inputs, &item))?;
        let mut settings = Vec::new();
        for (keyword, value) in op.keywords.take_all() {
            match value {
                _ if matches!(value, Expr::Int(_) | Expr::Bool(_) | Expr::Text(_) | Expr::None)
                    || !member(value).is_empty() =>
                {
                    settings.push((keyword, Some(value)))
                }
                _ => {
                    settings.push((keyword, None));
                    self.item(value).and_then(|item| self.absorb(&mut inputs, &item))?;
                }
            }
        }
        inputs.description += &format!("{}{settings:?}", op.name);
        Ok(inputs)
    }

    fn unknown_vector(&mut self, inputs: &Inputs, shape: &[i64], element: ScalarType) -> Value {
        let mut operands = vec![self.positions(shape)];
        operands.extend(inputs.scalars.iter().map(|&scalar| self.broadcast(scalar, shape)));
        self.apply_as(unknown((&inputs.description, shape, element.to_string())), &operands, element)
    }

    pub(super) fn uninterpreted(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let space = op.target_space()?;
        if !op.name.starts_with("scatter") {
            let (shape, dtype) = op.declared_type()?;
            let inputs = self.inputs(op)?;
            let value = self.unknown_vector(&inputs, &shape, dtype.ty);
            return Ok(op.result_in(space, self.full(value, dtype)));
        }
        // The tensor form of this one has its target last.
        if op.name == "scatter_mask" && op.level == Level::Tensor {
            op.operands.as_mut_slice().reverse();
        }
        match op.operand()? {
            Item::Tile(target) => self.scattered(op, &target.data).map(|data| op.result_in(space, data)),
            other => other.misplaced(&format!("the target of `{}`", op.call.callee)),
        }
    }

    fn scattered(&mut self, op: &mut Invocation<'a, '_>, target: &Data) -> Result<Data> {
        let inputs = self.inputs(op)?;
        // Whether an element is hit does not depend on what it held, so one that is hit is not arbitrary.
        let [hit, new] =
            [ScalarType::BOOL, target.dtype.ty].map(|element| self.unknown_vector(&inputs, &target.shape, element));
        Ok(target.with(self.apply(ScalarOp::Select, &[hit, new, target.value])))
    }

    /// `mscatter(source, indices, tensor)`.
    pub(super) fn scatter_to_tensor(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let tensor = op.operands.next_back().unwrap_or(Item::NOTHING).tensor()?;
        let old = self.read(&tensor)?;
        let new = self.scattered(op, &old)?;
        self.write(&tensor, &new);
        Ok(Product::Other(Item::Tensor(tensor)))
    }

    /// A choice by a tile of packed bits.
    pub(super) fn select(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let mut mask = Inputs::default();
        self.absorb(&mut mask, &op.operand()?)?;
        let (form, choices) = self.broadcast_operands(op, 2)?;
        let bits = self.unknown_vector(&mask, &form.shape, ScalarType::BOOL);
        Ok(op.result(form.with(self.apply(ScalarOp::Select, &[bits, choices[0], choices[1]]))))
    }
}
