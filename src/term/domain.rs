//! Terms as a domain of the semantics.

use std::sync::Arc;

use super::{Head, Term, Terms};
use crate::{
    ir::{FastMath, FloatOp, ScalarType},
    semantics::{Bitwise, Domain, Element, Primitive},
};

impl Domain for Terms {
    type Int = Term;
    type Bool = Term;

    fn int(&self, value: i128) -> Term {
        self.intern(Head::Int(value), &[])
    }

    fn truth(&self, holds: bool) -> Term {
        if holds { Term::TRUE } else { Term::FALSE }
    }

    fn known(&self, condition: Term) -> Option<bool> {
        (condition <= Term::TRUE).then_some(condition == Term::TRUE)
    }

    fn add(&self, a: Term, b: Term) -> Term {
        self.sum(self.combine(a, 1, b))
    }

    fn sub(&self, a: Term, b: Term) -> Term {
        self.sum(self.combine(a, -1, b))
    }

    fn mul(&self, a: Term, b: Term) -> Term {
        self.product(a, b)
    }

    fn floor_div(&self, a: Term, b: Term) -> Term {
        self.quotient(a, b)
    }

    fn wrap(&self, a: Term, bits: u32) -> Term {
        self.wrapped(a, bits)
    }

    fn min(&self, a: Term, b: Term) -> Term {
        self.extreme(&Head::Min, &[a, b])
    }

    fn max(&self, a: Term, b: Term) -> Term {
        self.extreme(&Head::Max, &[a, b])
    }

    fn bitwise(&self, op: Bitwise, a: Term, b: Term) -> Term {
        self.bits(op, &[a, b])
    }

    fn primitive(&self, primitive: Primitive, arguments: &[Term]) -> Term {
        match primitive {
            Primitive::Float(op @ (FloatOp::Add | FloatOp::Mul), format, flags) if self.laws.reassociate => {
                self.call(Primitive::Float(op, format, flags | FastMath::REASSOC), arguments)
            }
            _ => self.call(primitive, arguments),
        }
    }

    fn lookup(&self, table: &Arc<[i64]>, position: Term) -> Term {
        let number = self.tables.borrow_mut().number(table);
        self.entry(number, position)
    }

    fn select(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        self.choose(condition, then, otherwise)
    }

    // Poison has just the properties that are asked for.
    fn arbitrary(&self, _: ScalarType) -> Element<Self> {
        Element { value: self.int(0), poison: Term::TRUE }
    }

    fn less_equal(&self, a: Term, b: Term) -> Term {
        self.non_negative(self.combine(b, -1, a))
    }

    fn equal(&self, a: Term, b: Term) -> Term {
        self.zero(self.combine(a, -1, b))
    }

    fn not(&self, a: Term) -> Term {
        self.negation(a)
    }

    fn and(&self, a: Term, b: Term) -> Term {
        match (a, b) {
            (Term::TRUE, other) | (other, Term::TRUE) => other,
            _ => self.conjunction(&[a, b]),
        }
    }

    fn select_truth(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        match (then, otherwise) {
            _ if then == otherwise => then,
            (Term::TRUE, _) => self.or(condition, otherwise),
            (_, Term::TRUE) => self.or(self.not(condition), then),
            _ => self.or(self.and(condition, then), self.and(self.not(condition), otherwise)),
        }
    }
}
