//! What is known of each `index` value, as far as it tells which lane touches which element.

use num_integer::Integer;
use rustc_hash::FxHashMap;

use crate::ir::{
    AffineBinary, AffineExpr, AffineOp, Block, Constant, IntOp, Op, OpKind, ScalarOp, Type, Value, Values,
};

/// A number as a distance from an unknown one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offset {
    /// The unknown; without one, the distance is from zero.
    pub base: Option<Value>,
    /// The distance.
    pub distance: i64,
}

/// The numbers that differ from `offset` by a multiple of `modulus`; only `offset` itself if that is zero.
#[derive(Clone, Copy)]
struct Class {
    offset: Offset,
    modulus: i64,
}

impl Class {
    fn exactly(base: Option<Value>, distance: i64) -> Self {
        Self { offset: Offset { base, distance }, modulus: 0 }
    }

    fn constant(self) -> Option<i64> {
        (self.offset.base.is_none() && self.modulus == 0).then_some(self.offset.distance)
    }

    /// A number that divides every member.
    fn divisor(self) -> Option<i64> {
        Some(if self.offset.base.is_some() { 1 } else { self.modulus.gcd(&self.offset.distance.checked_abs()?) })
    }

    fn plus(self, other: Self) -> Option<Self> {
        let (a, b) = (self.offset, other.offset);
        let offset = Offset { base: a.base.or(b.base), distance: a.distance.checked_add(b.distance)? };
        a.base.and(b.base).is_none().then(|| Self { offset, modulus: self.modulus.gcd(&other.modulus) })
    }

    fn times(self, other: Self) -> Option<Self> {
        match self.constant().zip(other.constant()) {
            Some((a, b)) => Some(Self::exactly(None, a.checked_mul(b)?)),
            None => Some(Self { modulus: self.divisor()?.checked_mul(other.divisor()?)?, ..Self::exactly(None, 0) }),
        }
    }
}

/// The facts about the values of one function.
pub struct Indices {
    /// How many loops are around the definition of each value.
    depths: Vec<usize>,
    splats: FxHashMap<Value, i64>,
    /// Classes of one member, which is a constant away from another value.
    exact: FxHashMap<Value, Class>,
    /// Classes that look through products and loop counters.
    periodic: FxHashMap<Value, Class>,
}

fn class_in(classes: &FxHashMap<Value, Class>, value: Value) -> Class {
    classes.get(&value).copied().unwrap_or(Class::exactly(Some(value), 0))
}

fn evaluate(expression: &AffineExpr, operand: &impl Fn(usize) -> Class) -> Option<Class> {
    match expression {
        AffineExpr::Constant(number) => Some(Class::exactly(None, *number)),
        AffineExpr::Operand(position) => Some(operand(*position)),
        AffineExpr::Binary(AffineBinary::Add, sides) => evaluate(&sides.0, operand)?.plus(evaluate(&sides.1, operand)?),
        AffineExpr::Binary(AffineBinary::Mul, sides) => {
            evaluate(&sides.0, operand)?.times(evaluate(&sides.1, operand)?)
        }
        AffineExpr::Binary(..) => None,
    }
}

/// The class of the result of `op`, given those of its operands.
fn derive(op: &Op, classes: &FxHashMap<Value, Class>) -> Option<Class> {
    let operand = |position: usize| class_in(classes, op.operands[position]);
    match &op.kind {
        OpKind::Constant(Constant::Splat(number)) => Some(Class::exactly(None, *number)),
        OpKind::Scalar(ScalarOp::Int(IntOp::Add, _)) => operand(0).plus(operand(1)),
        OpKind::Scalar(ScalarOp::Int(IntOp::Mul, _)) => operand(0).times(operand(1)),
        OpKind::Affine(AffineOp::Apply(map)) => evaluate(&map.results[0], &operand),
        _ => None,
    }
}

impl Indices {
    /// Surveys the body of a function.
    pub fn new(types: &Values, body: &Block) -> Self {
        let (splats, exact, periodic) = Default::default();
        let mut indices = Self { depths: vec![0; types.count()], splats, exact, periodic };
        indices.survey(types, body, 0);
        indices
    }

    fn survey(&mut self, types: &Values, block: &Block, depth: usize) {
        let defined = block.arguments.iter().chain(block.ops.iter().flat_map(|op| &op.results));
        defined.for_each(|value| self.depths[value.index()] = depth);
        for op in &block.ops {
            if let OpKind::Constant(Constant::Splat(pattern)) = op.kind {
                self.splats.insert(op.results[0], pattern);
            }
            if let Some(&result) = op.results.first().filter(|&&result| types[result] == Type::INDEX) {
                self.exact.extend(derive(op, &self.exact).filter(|c| c.modulus == 0).map(|class| (result, class)));
                self.periodic.extend(derive(op, &self.periodic).map(|class| (result, class)));
            }
            let is_loop = matches!(op.kind, OpKind::For { .. });
            if is_loop {
                let counter = op.regions[0].arguments[0];
                let [start, step] = [0, 2].map(|position| class_in(&self.periodic, op.operands[position]));
                let class = step.times(Class::exactly(Some(counter), 0)).and_then(|steps| start.plus(steps));
                self.periodic.extend(class.map(|class| (counter, class)));
            }
            op.regions.iter().for_each(|region| self.survey(types, region, depth + usize::from(is_loop)));
        }
    }

    /// The bit pattern of every element of `value`, if it is such a constant.
    pub fn splat(&self, value: Value) -> Option<i64> {
        self.splats.get(&value).copied()
    }

    /// `value` itself.
    pub fn offset(&self, value: Value) -> Offset {
        class_in(&self.exact, value).offset
    }

    /// A number that is congruent to `value` modulo `period`, in a form that is the same for many congruent values.
    pub fn phase(&self, value: Value, period: i64) -> Offset {
        let class = class_in(&self.periodic, value);
        let Offset { base, distance } = if class.modulus % period == 0 { class.offset } else { self.offset(value) };
        Offset { base, distance: distance.rem_euclid(period) }
    }

    /// Whether `value` is the same in all iterations of the loop with this counter.
    pub fn is_invariant(&self, value: Value, counter: Value) -> bool {
        self.depths[value.index()] < self.depths[counter.index()]
    }
}
