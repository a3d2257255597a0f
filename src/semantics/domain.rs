//! The values that the semantics computes with: mathematical integers and truth values.
//!
//! A machine integer or float is its bit pattern read as a signed number. Overflow is explicit, through
//! [`Domain::wrap`], so that the prover can drop it wherever the ranges exclude it.

use smallvec::SmallVec;

use super::Primitive;
use crate::ir::{ScalarOp, ScalarType};

/// A position in a tile or a buffer.
pub type Index<D> = SmallVec<[<D as Domain>::Int; 4]>;

/// An operation on the two's complement of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bitwise {
    And,
    Or,
    Xor,
}

impl Bitwise {
    pub fn apply(self, a: i128, b: i128) -> i128 {
        match self {
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
        }
    }
}

/// The quotient rounded down; zero for a zero divisor.
pub fn floor_div(a: i128, b: i128) -> i128 {
    match (i64::try_from(a), i64::try_from(b)) {
        (_, Ok(0)) => 0,
        // Dividing 128-bit numbers is several times slower.
        (Ok(a), Ok(b @ 1..)) => a.div_euclid(b).into(),
        _ => a.saturating_div(b) - i128::from(a.wrapping_rem(b) != 0 && (a < 0) != (b < 0)),
    }
}

/// The signed number of `bits` bits that is congruent to `a`.
pub fn wrap(a: i128, bits: u32) -> i128 {
    (a << (128 - bits)) >> (128 - bits)
}

/// One element of a tile. Its value means nothing where it is poison.
pub struct Element<D: Domain + ?Sized> {
    pub value: D::Int,
    pub poison: D::Bool,
}

impl<D: Domain + ?Sized> Clone for Element<D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Domain + ?Sized> Copy for Element<D> {}

/// Integers and truth values, concrete or symbolic. Every operation is total.
pub trait Domain {
    type Int: Copy;
    type Bool: Copy;

    fn int(&self, value: i128) -> Self::Int;
    fn truth(&self, value: bool) -> Self::Bool;
    /// The truth value, if it is settled.
    fn known(&self, condition: Self::Bool) -> Option<bool>;

    fn add(&self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn sub(&self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn mul(&self, a: Self::Int, b: Self::Int) -> Self::Int;
    /// See [`floor_div`].
    fn floor_div(&self, a: Self::Int, b: Self::Int) -> Self::Int;
    /// See [`wrap`].
    fn wrap(&self, a: Self::Int, bits: u32) -> Self::Int;
    fn min(&self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn max(&self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn bitwise(&self, op: Bitwise, a: Self::Int, b: Self::Int) -> Self::Int;
    fn primitive(&self, primitive: Primitive, arguments: &[Self::Int]) -> Self::Int;
    /// The entry of `table` at `position`, clamped to its ends.
    fn lookup(&self, table: &std::sync::Arc<[i64]>, position: Self::Int) -> Self::Int;
    fn select(&self, condition: Self::Bool, then: Self::Int, otherwise: Self::Int) -> Self::Int;

    /// Leftover bytes, read as `ty`: BEFORE's allow anything in their place, and AFTER's must not matter.
    fn arbitrary(&self, ty: ScalarType) -> Element<Self>;

    fn less_equal(&self, a: Self::Int, b: Self::Int) -> Self::Bool;
    fn equal(&self, a: Self::Int, b: Self::Int) -> Self::Bool;
    fn not(&self, a: Self::Bool) -> Self::Bool;
    fn and(&self, a: Self::Bool, b: Self::Bool) -> Self::Bool;

    fn or(&self, a: Self::Bool, b: Self::Bool) -> Self::Bool {
        self.not(self.and(self.not(a), self.not(b)))
    }

    fn select_truth(&self, condition: Self::Bool, then: Self::Bool, otherwise: Self::Bool) -> Self::Bool {
        self.or(self.and(condition, then), self.and(self.not(condition), otherwise))
    }

    fn all(&self, conditions: impl IntoIterator<Item = Self::Bool>) -> Self::Bool {
        conditions.into_iter().fold(self.truth(true), |so_far, next| self.and(so_far, next))
    }

    fn any(&self, conditions: impl IntoIterator<Item = Self::Bool>) -> Self::Bool {
        self.not(self.all(conditions.into_iter().map(|condition| self.not(condition))))
    }

    fn number(&self, value: i64) -> Self::Int {
        self.int(value.into())
    }

    fn less(&self, a: Self::Int, b: Self::Int) -> Self::Bool {
        self.not(self.less_equal(b, a))
    }

    fn differ(&self, a: Self::Int, b: Self::Int) -> Self::Bool {
        self.not(self.equal(a, b))
    }

    fn is_negative(&self, a: Self::Int) -> Self::Bool {
        self.less(a, self.int(0))
    }

    /// Whether `0 <= a < end`.
    fn within(&self, a: Self::Int, end: Self::Int) -> Self::Bool {
        self.and(self.less_equal(self.int(0), a), self.less(a, end))
    }

    fn negate(&self, a: Self::Int) -> Self::Int {
        self.sub(self.int(0), a)
    }

    fn ceil_div(&self, a: Self::Int, b: Self::Int) -> Self::Int {
        self.negate(self.floor_div(self.negate(a), b))
    }

    /// The remainder of [`Self::floor_div`].
    fn modulo(&self, a: Self::Int, b: Self::Int) -> Self::Int {
        self.sub(a, self.mul(self.floor_div(a, b), b))
    }

    /// The unsigned number of `bits` bits that is congruent to `a`.
    fn unsigned(&self, a: Self::Int, bits: u32) -> Self::Int {
        let half = self.int(1 << (bits - 1));
        self.add(self.wrap(self.sub(a, half), bits), half)
    }

    /// The `i1` that stands for `condition`.
    fn flag(&self, condition: Self::Bool) -> Self::Int {
        self.select(condition, self.int(-1), self.int(0))
    }

    /// Whether an `i1`, or the answer of a primitive test, is true.
    fn is_set(&self, flag: Self::Int) -> Self::Bool {
        self.is_negative(flag)
    }

    /// The position of `index` in row-major order.
    fn linearize(&self, index: &[Self::Int], shape: &[i64]) -> Self::Int {
        let digits = index.iter().zip(shape);
        digits.fold(self.int(0), |sum, (&digit, &extent)| self.add(self.mul(sum, self.number(extent)), digit))
    }

    /// The index at `position` in row-major order.
    fn delinearize(&self, mut position: Self::Int, shape: &[i64]) -> Index<Self> {
        let mut index = smallvec::smallvec![position; shape.len()];
        for axis in (1..shape.len()).rev() {
            let extent = self.number(shape[axis]);
            index[axis] = self.modulo(position, extent);
            position = self.floor_div(position, extent);
            index[0] = position;
        }
        index
    }

    /// An element that is not poison.
    fn clean(&self, value: Self::Int) -> Element<Self> {
        Element { value, poison: self.truth(false) }
    }

    /// `element`, but poison where `condition` holds.
    fn poison_if(&self, condition: Self::Bool, element: Element<Self>) -> Element<Self> {
        Element { value: element.value, poison: self.or(condition, element.poison) }
    }

    /// Whether two lanes that hold these elements hold different things.
    fn disagree(&self, a: Element<Self>, b: Element<Self>) -> Self::Bool {
        self.select_truth(a.poison, self.not(b.poison), self.or(b.poison, self.differ(a.value, b.value)))
    }

    /// Chooses between two elements, without computing one that cannot be chosen.
    fn branch(
        &self,
        condition: Self::Bool,
        then: impl FnOnce() -> Element<Self>,
        otherwise: impl FnOnce() -> Element<Self>,
    ) -> Element<Self> {
        let (then, otherwise) = match self.known(condition) {
            Some(holds) => {
                let chosen = if holds { then() } else { otherwise() };
                (chosen, chosen)
            }
            None => (then(), otherwise()),
        };
        Element {
            value: self.select(condition, then.value, otherwise.value),
            poison: self.select_truth(condition, then.poison, otherwise.poison),
        }
    }

    /// The choice at `position` among the non-empty range `choices`, clamped to its ends.
    fn pick(
        &self,
        position: Self::Int,
        choices: std::ops::Range<usize>,
        choice: &impl Fn(usize) -> Element<Self>,
    ) -> Element<Self> {
        if choices.len() == 1 {
            return choice(choices.start);
        }
        let middle = choices.start + choices.len() / 2;
        self.branch(
            self.less(position, self.int(middle as i128)),
            || self.pick(position, choices.start..middle, choice),
            || self.pick(position, middle..choices.end, choice),
        )
    }
}

/// The operands of the op being evaluated, as one lane sees them.
pub trait Operands<D: Domain> {
    /// The element at `index` of the operand at `position`. It means nothing if `index` is outside the tile.
    fn element(&self, position: usize, index: &[D::Int]) -> Element<D>;

    /// Combines `start`, if any, and `item(0)` to `item(count - 1)` from the left with `op`, which gives no poison
    /// of its own.
    fn fold(
        &self,
        op: ScalarOp,
        ty: ScalarType,
        start: Option<Element<D>>,
        count: i64,
        item: &dyn Fn(D::Int) -> Element<D>,
    ) -> Element<D>;

    /// The operand at `position`, which is a scalar.
    fn scalar(&self, position: usize) -> Element<D> {
        self.element(position, &[])
    }
}
