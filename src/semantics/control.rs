//! The meaning of a counted loop's bounds.

use super::{Domain, Operands, tile::poisoned};

/// The values that the counter of an `scf.for` takes. They are computed exactly: stepping past the largest integer
/// ends the loop.
pub struct Counter<D: Domain> {
    first: D::Int,
    end: D::Int,
    step: D::Int,
    /// The width of the counter, if it has to be read back from an unsigned number.
    unsigned_bits: Option<u32>,
    /// Whether a bound is poison or the step is below 1.
    pub undefined: D::Bool,
}

impl<D: Domain> Counter<D> {
    pub fn new(d: &D, unsigned: bool, bits: u32, operands: &impl Operands<D>) -> Self {
        let bounds = [0, 1, 2].map(|position| operands.scalar(position));
        let [first, end, step] = bounds.map(|bound| if unsigned { d.unsigned(bound.value, bits) } else { bound.value });
        let undefined = d.or(poisoned(d, &bounds), d.less(step, d.int(1)));
        Self { first, end, step, unsigned_bits: unsigned.then_some(bits), undefined }
    }

    /// The number of iterations, or a number that is not positive if there are none.
    pub fn count(&self, d: &D) -> D::Int {
        d.ceil_div(d.sub(self.end, self.first), self.step)
    }

    /// Whether the loop reaches iteration number `iteration`, counted from 0.
    pub fn reaches(&self, d: &D, iteration: D::Int) -> D::Bool {
        d.less(self.exact(d, iteration), self.end)
    }

    /// The counter in an iteration that the loop reaches.
    pub fn value(&self, d: &D, iteration: D::Int) -> D::Int {
        let exact = self.exact(d, iteration);
        self.unsigned_bits.map_or(exact, |bits| d.wrap(exact, bits))
    }

    fn exact(&self, d: &D, iteration: D::Int) -> D::Int {
        d.add(self.first, d.mul(iteration, self.step))
    }
}
