//! Intervals, and the one that each operator gives.

use super::{Head, Term, Terms};
use crate::semantics::{Bitwise, floor_div};

/// A bound this large means that there is none.
const INFINITE: i128 = 1 << 125;

/// The integers from `least` to `greatest`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub least: i128,
    pub greatest: i128,
}

impl Range {
    pub const ANY: Self = Self { least: -INFINITE, greatest: INFINITE };

    pub fn new(least: i128, greatest: i128) -> Self {
        Self { least: least.clamp(-INFINITE, INFINITE - 1), greatest: greatest.clamp(1 - INFINITE, INFINITE) }
    }

    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    /// The signed numbers of this width.
    pub fn signed(bits: u32) -> Self {
        Self::new(-1 << (bits - 1), (1 << (bits - 1)) - 1)
    }

    pub fn only(self) -> Option<i128> {
        (self.least == self.greatest).then_some(self.least)
    }

    /// The least value, unless there is no lower bound.
    pub fn lower(self) -> Option<i128> {
        (self.least > -INFINITE).then_some(self.least)
    }

    pub fn upper(self) -> Option<i128> {
        (self.greatest < INFINITE).then_some(self.greatest)
    }

    pub fn lies_in(self, other: Self) -> bool {
        other.least <= self.least && self.greatest <= other.greatest
    }

    pub fn meets(self, other: Self) -> bool {
        self.least <= other.greatest && other.least <= self.greatest
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.greatest.max(other.greatest))
    }

    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.least.max(other.least), self.greatest.min(other.greatest))
    }

    pub fn plus(self, other: Self) -> Self {
        let least = self.lower().zip(other.lower()).map_or(-INFINITE, |(a, b)| a + b);
        Self::new(least, self.upper().zip(other.upper()).map_or(INFINITE, |(a, b)| a + b))
    }

    pub fn times(self, other: Self) -> Self {
        let [a, b] = [self.least, self.greatest];
        let corners = [(a, other.least), (a, other.greatest), (b, other.least), (b, other.greatest)];
        let [p, q, r, s] = corners.map(|(x, y)| x.saturating_mul(y));
        Self::new(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
    }

    /// The quotients by a positive number, rounded down.
    pub fn divided_by(self, divisor: i128) -> Self {
        let least = self.lower().map_or(-INFINITE, |least| floor_div(least, divisor));
        Self::new(least, self.upper().map_or(INFINITE, |greatest| floor_div(greatest, divisor)))
    }

    /// The width of the signed numbers that it needs; `None` if it is unbounded.
    pub fn bits(self) -> Option<u32> {
        let width = |bound: i128| 129 - (if bound < 0 { !bound } else { bound }).leading_zeros();
        Some(width(self.lower()?).max(width(self.upper()?)))
    }

    fn bitwise(self, op: Bitwise, other: Self) -> Self {
        let Some(bits) = self.union(other).bits() else { return Self::ANY };
        let natural = [self, other].into_iter().filter(|range| range.least >= 0);
        match (op, natural.clone().map(|range| range.greatest).min()) {
            (Bitwise::And, Some(mask)) => Self::new(0, mask),
            _ if natural.count() == 2 => Self::new(0, Self::signed(bits).greatest),
            _ => Self::signed(bits),
        }
    }
}

impl Terms {
    pub(super) fn infer_range(&self, head: &Head, arguments: &[Term]) -> Range {
        let range = |position: usize| self.range(arguments[position]);
        let fold = |combine: &dyn Fn(Range, Range) -> Range| (1..arguments.len()).map(range).fold(range(0), combine);
        match head {
            Head::Int(value) => Range::point(*value),
            Head::Var(_, extent) => Range::new(0, extent - 1),
            Head::Apply(symbol) => self.symbols.borrow()[symbol.0 as usize],
            Head::Sum(constant, coefficients) => {
                let parts = arguments.iter().copied().zip(coefficients.iter().copied()).collect();
                self.linear_range(&super::Linear { constant: *constant, parts })
            }
            Head::Mul => range(0).times(range(1)),
            Head::DivBy(divisor) => range(0).divided_by(*divisor),
            Head::Div if range(1).least >= 0 => range(0).union(Range::point(0)),
            Head::Div => range(0).times(Range::new(-1, 1)),
            Head::Wrap(bits) => Range::signed(*bits),
            Head::Min => fold(&|a, b| Range::new(a.least.min(b.least), a.greatest.min(b.greatest))),
            Head::Max => fold(&|a, b| Range::new(a.least.max(b.least), a.greatest.max(b.greatest))),
            Head::Bitwise(op) => fold(&|a, b| a.bitwise(*op, b)),
            Head::Primitive(primitive) => {
                let (least, greatest) = primitive.range();
                Range::new(least, greatest)
            }
            Head::Lookup(table) => self.tables.borrow().list[*table].1,
            Head::Select => range(1).union(range(2)),
            Head::Fold(_, ty) => Range::signed(ty.bits()),
            Head::Truth(_) | Head::NonNegative | Head::Zero | Head::Not | Head::And | Head::Exists => Range::new(0, 1),
        }
    }
}
