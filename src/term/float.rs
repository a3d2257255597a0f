//! Builds applications of primitives, with the few laws that hold of floats.

use smallvec::SmallVec;

use super::{Head, Term, Terms, evaluate};
use crate::{
    ir::{FastMath, FloatFormat, FloatOp},
    semantics::{Domain, Primitive},
};

impl Primitive {
    /// Whether its arguments may be grouped and ordered at will.
    pub fn is_associative(self) -> bool {
        use FloatOp::*;
        match self {
            Self::Float(Add | Mul, _, flags) => flags.contains(FastMath::REASSOC),
            Self::Float(op, ..) => matches!(op, Minimum | Maximum | MinNum | MaxNum),
            _ => false,
        }
    }

    fn is_regrouped_sum(self) -> bool {
        matches!(self, Self::Float(FloatOp::Add, ..)) && self.is_associative()
    }

    /// How many leading arguments may be swapped.
    pub fn commuting(self, arity: usize) -> usize {
        match self {
            _ if self.is_associative() => arity,
            Self::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma, ..) | Self::Equal(_) => 2,
            _ => 0,
        }
    }
}

/// The constant that leaves the other operand of `op` as it is, when it stands on the right.
fn identity(op: FloatOp) -> Option<f64> {
    match op {
        FloatOp::Add => Some(-0.0),
        FloatOp::Sub => Some(0.0),
        FloatOp::Mul | FloatOp::Div => Some(1.0),
        FloatOp::Minimum => Some(f64::INFINITY),
        FloatOp::Maximum => Some(f64::NEG_INFINITY),
        FloatOp::MinNum | FloatOp::MaxNum => Some(f64::NAN),
        _ => None,
    }
}

impl Terms {
    pub(super) fn call(&self, primitive: Primitive, arguments: &[Term]) -> Term {
        let head = Head::Primitive(primitive);
        let mut arguments = if primitive.is_associative() { self.flatten(&head, arguments) } else { arguments.into() };
        let commuting = primitive.commuting(arguments.len());
        arguments[..commuting].sort();
        // Under other flags the op has several results, and settling on one would lose the rest.
        let is_open = matches!(primitive, Primitive::Float(.., flags) | Primitive::Convert { flags, .. }
            if !FastMath::REASSOC.contains(flags));
        if is_open {
            return self.intern(head, &arguments);
        }
        if let Some(values) =
            arguments.iter().map(|&argument| self.constant(argument)).collect::<Option<SmallVec<[_; 3]>>>()
        {
            return self.int(evaluate::primitive(primitive, &values));
        }
        let inner = self.node(arguments[0]);
        match (primitive, &inner.head) {
            (Primitive::Float(FloatOp::Neg, ..), other) if *other == head => return inner.arguments[0],
            _ if !self.laws.nans_alike && !primitive.is_regrouped_sum() => {}
            (Primitive::Convert { from, to, flags }, other)
                if from.bits() > to.bits()
                    && *other == Head::Primitive(Primitive::Convert { from: to, to: from, flags }) =>
            {
                return inner.arguments[0];
            }
            (Primitive::Float(op, format, _), _) if op.arity() == 2 => {
                self.drop_identities(primitive, op, format, &mut arguments);
                if let [only] = arguments[..] {
                    return only;
                }
            }
            _ => {}
        }
        self.intern(head, &arguments)
    }

    /// Removes the operands that change nothing but the bits of a NaN. One that is not constant remains.
    fn drop_identities(
        &self,
        primitive: Primitive,
        op: FloatOp,
        format: FloatFormat,
        operands: &mut SmallVec<[Term; 4]>,
    ) {
        let Some(neutral) = identity(op) else { return };
        let neutral = self.number(format.encode(neutral));
        if primitive.commuting(operands.len()) > 0 {
            operands
                .retain(|&mut operand| operand != neutral && !(primitive.is_regrouped_sum() && operand == self.int(0)));
        } else if operands[1] == neutral {
            operands.pop();
        }
        if matches!(op, FloatOp::Minimum | FloatOp::Maximum | FloatOp::MinNum | FloatOp::MaxNum) {
            operands.dedup();
        }
    }
}
