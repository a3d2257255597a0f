//! Ops that combine the elements along an axis: reductions and matrix products.

use super::{Invocation, Product};
use crate::{
    frontend::{
        pypto::{
            Result, annotation,
            emit::{checked_shape, common_shape},
            function::Lowering,
            item::{Data, Dtype, Level},
            scalar::Arithmetic,
        },
        python::Expr,
    },
    ir::{Combiner, IntOp, ScalarOp, ScalarType, Space, Value, VectorOp},
};

/// How a reduction combines, and which axis it removes, counted from the last.
pub fn reduction(name: &str) -> Option<(Arithmetic, usize)> {
    let (direction, combiner) = name.split_once('_')?;
    let combiner = match combiner {
        "sum" => Arithmetic::Add,
        "prod" => Arithmetic::Mul,
        "max" => Arithmetic::Max,
        "min" => Arithmetic::Min,
        _ => return None,
    };
    Some((combiner, ["row", "col"].iter().position(|known| *known == direction)?))
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn reduce(&mut self, op: &mut Invocation<'a, '_>, by: Arithmetic, from_end: usize) -> Result<Product> {
        let mut data = self.tile_operand(op)?.data;
        let dtype = data.dtype;
        let Some(axis) = data.shape.len().checked_sub(from_end + 1).filter(|_| data.shape.len() > 1) else {
            unsupported!("`{}` of {data}", op.call.callee)
        };
        let (combiner, neutral) = match by {
            Arithmetic::Max => (dtype.pick(Combiner::MaximumF, Combiner::MaxSi, Combiner::MaxUi), f64::NEG_INFINITY),
            Arithmetic::Min => (dtype.pick(Combiner::MinimumF, Combiner::MinSi, Combiner::MinUi), f64::INFINITY),
            Arithmetic::Mul => (Combiner::Mul, 1.0),
            _ => (Combiner::Add, 0.0),
        };
        let source = self.padded(&data, neutral);
        let mut remaining = data.shape.clone();
        remaining.remove(axis);
        let start = self.splat(&remaining, dtype, neutral);
        let reduced =
            self.vector_op(VectorOp::MultiReduction(combiner, vec![axis]), &[source, start], &remaining, dtype.ty);
        (data.shape[axis], data.valid[axis]) = (1, self.index(1));
        data.value = self.builder.reshape(reduced, &data.shape);
        Ok(op.result(data))
    }

    pub(super) fn matmul(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        let given = op.name.ends_with("_acc").then(|| self.tile_operand(op)).transpose()?.map(|tile| tile.data);
        let (mut left, mut right) = (self.factor(op, "a_trans")?, self.factor(op, "b_trans")?);
        let (&[ref left_batch @ .., rows, depth], &[ref right_batch @ .., right_depth, columns]) =
            (&left.shape.clone()[..], &right.shape.clone()[..])
        else {
            unsupported!("`{}` of {left} and {right}", op.call.callee)
        };
        let batch = common_shape(left_batch, right_batch).filter(|_| left.dtype.is_float() == right.dtype.is_float());
        let Some(batch) = batch.filter(|_| depth == right_depth) else {
            unsupported!("`{}` of {left} and {right}", op.call.callee)
        };
        let phase = op.keywords.take("acc_phase");
        if op.flag("c_matrix_nz")? || phase.is_some_and(|phase| *phase != Expr::Text("unspecified".into())) {
            unsupported!("`c_matrix_nz` or `acc_phase` on `{}`", op.call.callee);
        }
        // The accumulator of a vector product is a whole fractal high, and one row of it is valid.
        let rows = if op.name.starts_with("gemv") && rows == 1 { 16 } else { rows };
        let batched = |rows, columns| checked_shape(batch.iter().copied().chain([rows, columns]).map(Some));
        let shape = batched(rows, columns)?;
        let dtype = if left.dtype.is_float() { Dtype::FP32 } else { Dtype::signed(ScalarType::Int(32)) };

        let (left_depth, right_depth) = (left_batch.len() + 1, right_batch.len());
        let depths = [left.valid[left_depth], right.valid[right_depth]];
        let shared = match depths.map(|valid| self.known(valid)) {
            [Some(a), Some(b)] => self.index(a.min(b)),
            _ => self.int_op(IntOp::MinSigned, depths[0], depths[1]),
        };
        (left.valid[left_depth], right.valid[right_depth]) = (shared, shared);
        let mut valid = self.indices(&batch);
        valid.extend([left.valid[left_depth - 1], right.valid[right_depth + 1]]);
        let factors = [(&left, batched(rows, depth)?), (&right, batched(depth, columns)?)].map(|(factor, shape)| {
            let padded = self.padded(factor, 0.0);
            let widened = self.cast(padded, factor.dtype, dtype);
            self.broadcast(widened, &shape)
        });
        let start = self.accumulator(op, given.as_ref(), &shape, dtype)?;
        let value = self.vector_op(VectorOp::Matmul, &[factors[0], factors[1], start], &shape, dtype.ty);

        let asked = op.keywords.take("out_dtype").map(annotation::dtype).transpose()?;
        let declared = op.naming.declared.map(|declared| declared.dtype);
        let result = match op.level {
            Level::Tile => dtype,
            Level::Tensor => asked.or(given.map(|given| given.dtype)).or(declared).unwrap_or(left.dtype),
        };
        Ok(op.result_in(Space::Acc, Data { value: self.cast(value, dtype, result), dtype: result, shape, valid }))
    }

    fn factor(&mut self, op: &mut Invocation<'a, '_>, transposed: &str) -> Result<Data> {
        let data = self.tile_operand(op)?.data;
        Ok(match data.shape.len() {
            rank @ 2.. if op.flag(transposed)? => self.swapped(&data, rank - 2, rank - 1),
            _ => data,
        })
    }

    /// What the products are added to: zero, a bias, or the given tile unless a condition says to start afresh.
    fn accumulator(
        &mut self,
        op: &mut Invocation<'a, '_>,
        given: Option<&Data>,
        shape: &[i64],
        dtype: Dtype,
    ) -> Result<Value> {
        let zero = self.splat(shape, dtype, 0.0);
        let bias = op.name.ends_with("_bias").then(|| self.tile_operand(op)).transpose()?.map(|tile| tile.data);
        let Some(start) = given.or(bias.as_ref()) else { return Ok(zero) };
        let fits = match given {
            Some(_) => start.shape[..] == *shape,
            None => common_shape(&start.shape, shape).is_some_and(|common| common[..] == *shape),
        };
        if !fits || start.dtype.is_float() != dtype.is_float() {
            unsupported!("`{}` that adds {start} to a product of the shape {shape:?}", op.call.callee);
        }
        let widened = self.cast(start.value, start.dtype, dtype);
        let start = self.broadcast(widened, shape);
        let afresh = match op.keywords.take("init_cond") {
            Some(condition) => self.condition(condition)?,
            None if op.has_operand() => self.truth(op.operand()?.scalar()?)?,
            None => return Ok(start),
        };
        Ok(self.apply(ScalarOp::Select, &[afresh, zero, start]))
    }
}
