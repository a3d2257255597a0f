//! Builds the ops of a function, one block at a time.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{
    ir::{
        AffineBinary, AffineExpr, AffineMap, AffineOp, Block, Constant, Op, OpKind, Span, Type, Value, Values, VectorOp,
    },
    limits::MAX_EXTENT,
};

/// The operands or the results of one op.
pub type ValueList = SmallVec<[Value; 4]>;

/// Index arithmetic that is yet to be emitted. Its constructors fold constants and identities.
#[derive(Clone, Debug)]
pub enum Formula {
    /// A number within [`MAX_EXTENT`] of zero.
    Constant(i64),
    /// An `index` value.
    Value(Value),
    /// An operator and its two operands.
    Binary(AffineBinary, Box<(Formula, Formula)>),
}

impl Formula {
    /// `self + other`.
    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(a + b),
            (Self::Constant(0), only) | (only, Self::Constant(0)) => only,
            (constant @ Self::Constant(_), other) => Self::Binary(AffineBinary::Add, Box::new((other, constant))),
            sides => Self::Binary(AffineBinary::Add, Box::new(sides)),
        }
    }

    /// `self * factor`.
    pub fn times(self, factor: i64) -> Self {
        match (self, factor) {
            (Self::Constant(number), _) => Self::Constant(number.wrapping_mul(factor)),
            (only, 1) => only,
            (left, _) => left.with_constant(AffineBinary::Mul, factor),
        }
    }

    /// The quotient by a positive number, rounded down.
    pub fn floor_div(self, divisor: i64) -> Self {
        match (self, divisor) {
            (Self::Constant(number), _) => Self::Constant(number.div_euclid(divisor)),
            (only, 1) => only,
            (left, _) => left.with_constant(AffineBinary::FloorDiv, divisor),
        }
    }

    /// The non-negative remainder by a positive number.
    pub fn modulo(self, divisor: i64) -> Self {
        match (self, divisor) {
            (Self::Constant(number), _) => Self::Constant(number.rem_euclid(divisor)),
            (_, 1) => Self::Constant(0),
            (left, _) => left.with_constant(AffineBinary::Mod, divisor),
        }
    }

    fn with_constant(self, op: AffineBinary, right: i64) -> Self {
        Self::Binary(op, Box::new((self, Self::Constant(right))))
    }

    /// The formula over positions in `operands`, to which it adds its values.
    fn into_expression(self, operands: &mut ValueList) -> AffineExpr {
        match self {
            Self::Constant(number) => AffineExpr::Constant(number),
            Self::Value(value) => {
                let known = operands.iter().position(|&operand| operand == value);
                AffineExpr::Operand(known.unwrap_or_else(|| {
                    operands.push(value);
                    operands.len() - 1
                }))
            }
            Self::Binary(op, sides) => sides.0.into_expression(operands).binary(op, sides.1.into_expression(operands)),
        }
    }
}

/// Ops that are computed once, ahead of the code that asks for them.
#[derive(Default)]
struct Prelude {
    /// Where it goes in its block.
    position: usize,
    ops: Vec<Op>,
    /// The values that its ops may use.
    visible: FxHashSet<Value>,
    known: FxHashMap<(OpKind, ValueList, Type), Value>,
    constants: FxHashMap<Value, i64>,
}

/// Appends ops to the current block.
pub struct Builder {
    /// The types of all values, old and new.
    pub values: Values,
    /// The position that new ops are given.
    pub span: Span,
    /// The ops of the current block so far.
    pub ops: Vec<Op>,
    prelude: Prelude,
}

impl Builder {
    /// Starts on an empty block of a function that already has these values.
    pub fn new(values: Values) -> Self {
        Self { values, span: Span::default(), ops: Vec::new(), prelude: Prelude::default() }
    }

    /// An op without regions that defines new values of these types. It is not yet in any block.
    pub fn create(&mut self, kind: OpKind, operands: &[Value], results: impl IntoIterator<Item = Type>) -> Op {
        let results = results.into_iter().map(|ty| self.values.add(ty)).collect();
        Op { kind, operands: operands.into(), results, regions: Vec::new(), span: self.span }
    }

    /// Appends an op that has results, and returns the first.
    pub fn append(&mut self, kind: OpKind, operands: &[Value], results: impl IntoIterator<Item = Type>) -> Value {
        let op = self.create(kind, operands, results);
        self.ops.push_mut(op).results[0]
    }

    /// A block of `ops` and an `scf.yield`.
    pub fn block(&mut self, arguments: Vec<Value>, mut ops: Vec<Op>, yielded: &[Value]) -> Block {
        ops.push(self.create(OpKind::Yield, yielded, []));
        Block { arguments, ops }
    }

    /// From here to [`Self::end_prelude`], what [`Self::pure`] computes from `inputs` alone is placed here, once.
    pub fn begin_prelude(&mut self, inputs: &[Value]) {
        let visible = inputs.iter().copied().collect();
        self.prelude = Prelude { position: self.ops.len(), visible, ..Prelude::default() };
    }

    /// Places the prelude. The current block must be the one in which it began.
    pub fn end_prelude(&mut self) {
        let Prelude { position, ops, .. } = std::mem::take(&mut self.prelude);
        self.ops.splice(position..position, ops);
    }

    /// The result of an op that has no effect and is always defined. A prelude must have begun.
    pub fn pure(&mut self, kind: OpKind, operands: &[Value], ty: Type) -> Value {
        if !operands.iter().all(|operand| self.prelude.visible.contains(operand)) {
            return self.append(kind, operands, [ty]);
        }
        let key = (kind, ValueList::from_slice(operands), ty);
        if let Some(&value) = self.prelude.known.get(&key) {
            return value;
        }
        let op = self.create(key.0.clone(), operands, [key.2.clone()]);
        let value = self.prelude.ops.push_mut(op).results[0];
        self.prelude.visible.insert(value);
        self.prelude.known.insert(key, value);
        value
    }

    /// A scalar, or a vector of equal elements, with this bit pattern.
    pub fn constant(&mut self, ty: Type, pattern: i64) -> Value {
        let value = self.pure(OpKind::Constant(Constant::Splat(pattern)), &[], ty);
        self.prelude.constants.insert(value, pattern);
        value
    }

    /// `tile` in another shape.
    pub fn reshape(&mut self, tile: Value, shape: &[i64]) -> Value {
        let ty = Type::vector(shape, self.values[tile].element());
        if ty == self.values[tile] { tile } else { self.pure(OpKind::Vector(VectorOp::ShapeCast), &[tile], ty) }
    }

    /// An `index` value as a formula.
    pub fn formula(&self, value: Value) -> Formula {
        let small = self.prelude.constants.get(&value).filter(|number| (-MAX_EXTENT..=MAX_EXTENT).contains(number));
        small.map_or(Formula::Value(value), |&number| Formula::Constant(number))
    }

    /// The value of a formula.
    pub fn index(&mut self, formula: Formula) -> Value {
        match formula {
            Formula::Constant(number) => self.constant(Type::INDEX, number),
            Formula::Value(value) => value,
            Formula::Binary(..) => {
                let mut operands = ValueList::new();
                let results = vec![formula.into_expression(&mut operands)];
                // Any value may be a dimension, but MLIR restricts what may be a symbol.
                let map = AffineMap { dimensions: operands.len(), symbols: 0, results };
                self.pure(OpKind::Affine(AffineOp::Apply(map.into())), &operands, Type::INDEX)
            }
        }
    }
}
