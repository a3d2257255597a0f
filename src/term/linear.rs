//! Sums of multiples, the normal form of all index arithmetic. A remainder has no operator of its own: it is
//! `x - c * (x / c)`, so that splitting a number into digits and joining them again cancels by itself.

use num_integer::Integer;
use smallvec::SmallVec;

use super::{Abandoned, Head, Range, Term, Terms};
use crate::semantics::floor_div;

/// `constant` plus each atom times its factor. The atoms are ascending and the factors are not zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub constant: i128,
    pub parts: SmallVec<[(Term, i128); 4]>,
}

/// Numbers stay below this, so that adding two or negating one cannot overflow.
const MAX_NUMBER: i128 = (1 << 126) + (1 << 125);

impl Linear {
    pub fn constant(constant: i128) -> Self {
        Self { constant, parts: SmallVec::new() }
    }

    /// The greatest common divisor of the factors; zero if there are none.
    pub fn content(&self) -> i128 {
        self.parts.iter().fold(0, |divisor, &(_, factor)| if divisor == 1 { 1 } else { divisor.gcd(&factor) })
    }

    /// Moves the parts that `take` accepts to a sum of their own, without a constant.
    pub fn split_off(&mut self, mut take: impl FnMut(Term, i128) -> bool) -> Self {
        let mut taken = Self::default();
        self.parts.retain(|&mut (atom, factor)| {
            let moves = take(atom, factor);
            taken.parts.extend(moves.then_some((atom, factor)));
            !moves
        });
        taken
    }

    /// Divides the factors, which must be multiples of `divisor`, and the constant, rounding it down.
    pub fn divide(&mut self, divisor: i128) {
        self.constant = floor_div(self.constant, divisor);
        self.parts.iter_mut().for_each(|(_, factor)| *factor /= divisor);
    }

    pub fn negate(&mut self) {
        self.constant = -self.constant;
        self.parts.iter_mut().for_each(|(_, factor)| *factor = -*factor);
    }

    /// Adds a multiple of `other`; `None` on overflow, which leaves `self` meaningless.
    pub fn add_multiple(&mut self, factor: i128, other: &Self) -> Option<()> {
        self.constant = multiply_add(factor, other.constant, self.constant)?;
        other.parts.iter().try_for_each(|&(atom, own)| self.add_atom(multiply_add(factor, own, 0)?, atom))
    }

    pub fn add_atom(&mut self, factor: i128, atom: Term) -> Option<()> {
        match self.parts.binary_search_by_key(&atom, |&(atom, _)| atom) {
            Ok(position) => match multiply_add(1, factor, self.parts[position].1)? {
                0 => drop(self.parts.remove(position)),
                total => self.parts[position].1 = total,
            },
            Err(position) if factor != 0 => self.parts.insert(position, (atom, factor)),
            Err(_) => {}
        }
        Some(())
    }

    pub fn factor_of(&self, atom: Term) -> i128 {
        self.parts.iter().find(|&&(other, _)| other == atom).map_or(0, |&(_, factor)| factor)
    }
}

fn multiply_add(a: i128, b: i128, c: i128) -> Option<i128> {
    let product = match (i64::try_from(a), i64::try_from(b)) {
        // A checked product of 128-bit numbers is a slow library call.
        (Ok(a), Ok(b)) => i128::from(a) * i128::from(b),
        _ => a.checked_mul(b)?,
    };
    product.checked_add(c).filter(|total| (-MAX_NUMBER..MAX_NUMBER).contains(total))
}

impl Terms {
    /// `term` as a sum, however long.
    pub fn linear(&self, term: Term) -> Linear {
        let node = self.node(term);
        match &node.head {
            Head::Int(value) => Linear::constant(*value),
            Head::Sum(constant, factors) => Linear {
                constant: *constant,
                parts: node.arguments.iter().copied().zip(factors.iter().copied()).collect(),
            },
            _ => Linear { constant: 0, parts: smallvec::smallvec![(term, 1)] },
        }
    }

    /// Adds `factor * term`; `None` on overflow. A long sum stays one atom.
    pub(super) fn try_accumulate(&self, sum: &mut Linear, factor: i128, term: Term) -> Option<()> {
        match self.head(term) {
            Head::Int(_) | Head::Sum(..) if self.arguments(term).len() < self.laws.flatten_limit => {
                sum.add_multiple(factor, &self.linear(term))
            }
            _ => sum.add_atom(factor, term),
        }
    }

    pub fn accumulate(&self, sum: &mut Linear, factor: i128, term: Term) {
        let outcome = self.try_accumulate(sum, factor, term);
        self.require_fit(outcome);
    }

    pub(super) fn require_fit(&self, outcome: Option<()>) {
        if outcome.is_none() {
            self.abandon(Abandoned::Beyond("a coefficient does not fit in 128 bits"));
        }
    }

    /// `a + factor * b`.
    pub fn combine(&self, a: Term, factor: i128, b: Term) -> Linear {
        let mut sum = Linear::default();
        self.accumulate(&mut sum, 1, a);
        self.accumulate(&mut sum, factor, b);
        sum
    }

    pub fn sum(&self, sum: Linear) -> Term {
        match sum.parts[..] {
            [] => self.intern(Head::Int(sum.constant), &[]),
            [(atom, 1)] if sum.constant == 0 => atom,
            _ => {
                let (atoms, factors): (SmallVec<[Term; 4]>, _) = sum.parts.into_iter().unzip();
                self.intern(Head::Sum(sum.constant, factors), &atoms)
            }
        }
    }

    pub fn linear_range(&self, sum: &Linear) -> Range {
        let separately = self.separate_range(sum);
        let is_quotient = |&(atom, _): &(Term, i128)| matches!(self.head(atom), Head::DivBy(_));
        if sum.parts.len() < 2 || sum.parts.len() > 16 || !sum.parts.iter().any(is_quotient) {
            return separately;
        }
        self.range_with_remainders(sum).map_or(separately, |range| range.intersection(separately))
    }

    fn separate_range(&self, sum: &Linear) -> Range {
        let part = |&(atom, factor): &(Term, i128)| self.range(atom).times(Range::point(factor));
        sum.parts.iter().map(part).fold(Range::point(sum.constant), Range::plus)
    }

    /// A range that knows how a quotient relates to its dividend. It writes `y / c` as `(y - r) / c` with `r` below
    /// `c`, so that the `y` of a remainder cancels.
    fn range_with_remainders(&self, sum: &Linear) -> Option<Range> {
        let quotient = |atom: Term| match *self.head(atom) {
            Head::DivBy(divisor) => Some((divisor, self.linear(self.arguments(atom)[0]))),
            _ => None,
        };
        let dividends: SmallVec<[Linear; 4]> =
            sum.parts.iter().filter_map(|&(atom, _)| Some(quotient(atom)?.1)).collect();
        let is_divided = |atom| dividends.iter().any(|dividend| dividend.factor_of(atom) != 0);
        let mut rest = sum.clone();
        let mut related = rest.split_off(|atom, _| is_divided(atom) || quotient(atom).is_some());
        // Rounding the bounds to whole numbers gains more with the common factor out of the way.
        let content = related.content();
        related.divide(content);
        let expanded: SmallVec<[_; 4]> =
            related.parts.iter().map(|&(atom, _)| quotient(atom).filter(|_| !is_divided(atom))).collect();
        let scale = expanded
            .iter()
            .flatten()
            .try_fold(1, |scale: i128, &(divisor, _)| multiply_add(scale / scale.gcd(&divisor), divisor, 0))?;
        let (mut scaled, mut remainders) = (Linear::default(), Range::point(0));
        for (&(atom, factor), expansion) in related.parts.iter().zip(&expanded) {
            let Some((divisor, dividend)) = expansion else {
                scaled.add_atom(multiply_add(factor, scale, 0)?, atom)?;
                continue;
            };
            let weight = multiply_add(factor, scale / divisor, 0)?;
            scaled.add_multiple(weight, dividend)?;
            remainders = remainders.plus(Range::new(0, divisor - 1).times(Range::point(-weight)));
        }
        let bounds = self.separate_range(&scaled).plus(remainders);
        let whole = Range::new(-floor_div(-bounds.lower()?, scale), floor_div(bounds.upper()?, scale));
        Some(whole.times(Range::point(content)).plus(self.separate_range(&rest)))
    }
}
