//! What a term means: its value, computed directly and without any rewriting. Truth values are 0 and 1.

use super::{Head, Term, TermMap, Terms, recurse};
use crate::{
    interpreter::concrete::Concrete,
    semantics::{Domain, Primitive, floor_div, scalar, wrap},
};

/// Gives the value of a variable or an application, from the term and the values of its arguments.
pub type Leaves<'a> = &'a dyn Fn(Term, &[i128]) -> i128;

pub(super) fn primitive(primitive: Primitive, arguments: &[i128]) -> i128 {
    if primitive.is_associative() {
        arguments[1..].iter().fold(arguments[0], |so_far, &next| primitive.evaluate(&[so_far, next]))
    } else {
        primitive.evaluate(arguments)
    }
}

impl Terms {
    /// The value of `term`. `known` remembers results, and may be given values to start from.
    pub fn evaluate(&self, term: Term, leaves: Leaves, known: &mut TermMap<i128>) -> i128 {
        if let Some(&value) = known.get(&term) {
            return value;
        }
        let node = self.node(term);
        let value = recurse(|| {
            if node.head.binds() {
                return self.evaluate_binder(term, leaves, known);
            }
            let values: Vec<i128> =
                node.arguments.iter().map(|&argument| self.evaluate(argument, leaves, known)).collect();
            let fold = |combine: &dyn Fn(i128, i128) -> i128| values[1..].iter().fold(values[0], |a, &b| combine(a, b));
            match &node.head {
                Head::Int(value) => *value,
                Head::Var(..) | Head::Apply(_) => leaves(term, &values),
                Head::Sum(constant, factors) => {
                    factors.iter().zip(&values).fold(*constant, |sum, (a, &b)| sum.saturating_add(a.saturating_mul(b)))
                }
                Head::Mul => values[0].saturating_mul(values[1]),
                Head::DivBy(divisor) => floor_div(values[0], *divisor),
                Head::Div => floor_div(values[0], values[1]),
                Head::Wrap(bits) => wrap(values[0], *bits),
                Head::Min => fold(&i128::min),
                Head::Max => fold(&i128::max),
                Head::Bitwise(op) => fold(&|a, b| op.apply(a, b)),
                Head::Primitive(op) => primitive(*op, &values),
                Head::Lookup(table) => {
                    let d = Concrete::default();
                    d.lookup(&self.table(*table), d.int(values[0])).value
                }
                Head::Select => values[if values[0] == 1 { 1 } else { 2 }],
                Head::Truth(holds) => (*holds).into(),
                Head::NonNegative => (values[0] >= 0).into(),
                Head::Zero => (values[0] == 0).into(),
                Head::Not => 1 - values[0],
                Head::And => fold(&i128::min),
                Head::Fold(..) | Head::Exists => unreachable!("handled above"),
            }
        });
        known.insert(term, value);
        value
    }

    fn evaluate_binder(&self, term: Term, leaves: Leaves, known: &mut TermMap<i128>) -> i128 {
        let (binder, body) = (self.arguments(term)[0], self.arguments(term)[1]);
        let start = self.arguments(term).get(2).map(|&start| self.evaluate(start, leaves, known));
        let positions = (0..=self.range(binder).greatest).take_while(|_| self.status().is_ok());
        let items = positions.map(|position| {
            let bound = |leaf, arguments: &[i128]| if leaf == binder { position } else { leaves(leaf, arguments) };
            self.evaluate(body, &bound, &mut TermMap::default())
        });
        let Head::Fold(op, ty) = *self.head(term) else { return items.max().unwrap_or(0) };
        let d = Concrete::default();
        let combine = |a, b| scalar::apply(&d, op, ty, ty, &[a, b].map(|value| d.clean(d.int(value)))).value.value;
        start.into_iter().chain(items).reduce(combine).unwrap_or(0)
    }
}
