//! Builds and normalizes the integer terms that are not sums.

use std::sync::Arc;

use num_integer::Integer;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Head, Linear, Range, Term, Terms};
use crate::semantics::{Bitwise, Domain, wrap};

/// The constant tables in use, each with the range of its entries.
#[derive(Default)]
pub struct Tables {
    pub list: Vec<(Arc<[i64]>, Range)>,
    by_contents: FxHashMap<Arc<[i64]>, usize>,
    /// Saves hashing a table again. Each entry holds its table, so that the address is not reused.
    by_address: FxHashMap<*const i64, (Arc<[i64]>, usize)>,
}

impl Tables {
    pub fn number(&mut self, table: &Arc<[i64]>) -> usize {
        let by_contents = || {
            let number = *self.by_contents.entry(table.clone()).or_insert_with(|| {
                let range = table.iter().map(|&entry| Range::point(entry.into())).reduce(Range::union);
                self.list.push((table.clone(), range.unwrap_or(Range::ANY)));
                self.list.len() - 1
            });
            (table.clone(), number)
        };
        self.by_address.entry(table.as_ptr()).or_insert_with(by_contents).1
    }
}

impl Terms {
    pub(super) fn product(&self, a: Term, b: Term) -> Term {
        let mut scaled = Linear::default();
        let by_constant = self.constant(a).map(|factor| (factor, b)).or(self.constant(b).map(|factor| (factor, a)));
        match by_constant.and_then(|(factor, other)| self.try_accumulate(&mut scaled, factor, other)) {
            Some(()) => self.sum(scaled),
            None => self.intern(Head::Mul, &[a.min(b), a.max(b)]),
        }
    }

    pub(super) fn quotient(&self, dividend: Term, divisor: Term) -> Term {
        match self.constant(divisor) {
            Some(0) => divisor,
            Some(positive @ 1..) => self.divide_by(dividend, positive),
            Some(negative) => self.divide_by(self.negate(dividend), -negative),
            None => self.intern(Head::Div, &[dividend, divisor]),
        }
    }

    /// The quotient by a positive constant, rounded down.
    pub(super) fn divide_by(&self, dividend: Term, divisor: i128) -> Term {
        if divisor == 1 {
            return dividend;
        }
        let mut rest = self.linear(dividend);
        let mut whole = rest.split_off(|_, factor| factor % divisor == 0);
        whole.constant = rest.constant;
        whole.divide(divisor);
        rest.constant = rest.constant.rem_euclid(divisor);
        let fraction = self.divide_rest(rest, divisor);
        self.accumulate(&mut whole, 1, fraction);
        self.sum(whole)
    }

    /// Divides a sum that has no multiple of `divisor` left in it.
    fn divide_rest(&self, mut rest: Linear, divisor: i128) -> Term {
        if let Some(only) = self.linear_range(&rest).divided_by(divisor).only() {
            return self.int(only);
        }
        // (g*y + s) / (g*c) is y / c if s is below g.
        let mut units: SmallVec<[i128; 4]> = rest.parts.iter().map(|(_, factor)| factor.gcd(&divisor)).collect();
        units.push(rest.content().gcd(&divisor));
        units.sort_unstable_by(|a, b| b.cmp(a));
        units.dedup();
        for unit in units.into_iter().filter(|&unit| unit > 1) {
            let mut small = rest.clone();
            let mut large = small.split_off(|_, factor| factor % unit == 0);
            if let Some(carry) = self.linear_range(&small).divided_by(unit).only() {
                large.divide(unit);
                large.constant = carry;
                return self.divide_by(self.sum(large), divisor / unit);
            }
        }
        if let Some((merged, inner)) = self.clear_quotient(&rest)
            && let Some(product) = inner.checked_mul(divisor).filter(|&product| product < 1 << 100)
        {
            return self.divide_by(self.sum(merged), product);
        }
        // Only one of `y` and `-y` is ever a dividend, so that rounding up and down are related.
        if rest.parts[0].1 < 0 {
            rest.negate();
            rest.constant += divisor - 1;
            return self.negate(self.intern(Head::DivBy(divisor), &[self.sum(rest)]));
        }
        self.intern(Head::DivBy(divisor), &[self.sum(rest)])
    }

    /// Writes `z + y / c` or `z - y / c` as one quotient by `c`, if that is the sum's only quotient. Returns its
    /// dividend and `c`.
    pub(super) fn clear_quotient(&self, sum: &Linear) -> Option<(Linear, i128)> {
        let mut others = sum.clone();
        let quotients = others.split_off(|atom, _| matches!(self.head(atom), Head::DivBy(_)));
        let [(quotient, sign @ (1 | -1))] = quotients.parts[..] else { return None };
        let Head::DivBy(divisor) = *self.head(quotient) else { return None };
        let mut dividend = Linear::constant(if sign < 0 { divisor - 1 } else { 0 });
        dividend.add_multiple(divisor, &others)?;
        dividend.add_multiple(sign, &self.linear(self.arguments(quotient)[0]))?;
        Some((dividend, divisor))
    }

    pub(super) fn wrapped(&self, term: Term, bits: u32) -> Term {
        let fitting = Range::signed(bits);
        if self.range(term).lies_in(fitting) {
            return term;
        }
        let mut congruent = self.unwrapped(term, bits);
        congruent.constant = wrap(congruent.constant, bits);
        congruent.parts.retain(|(_, factor)| {
            *factor = wrap(*factor, bits);
            *factor != 0
        });
        let periods = self.linear_range(&congruent).plus(Range::point(-fitting.least)).divided_by(1 << bits);
        match periods.only() {
            Some(period) => self.sum(Linear { constant: congruent.constant - (period << bits), ..congruent }),
            None => self.intern(Head::Wrap(bits), &[self.sum(congruent)]),
        }
    }

    /// A sum that is congruent to `term` modulo `2^bits`, without the wraps that make no difference to that.
    pub fn unwrapped(&self, term: Term, bits: u32) -> Linear {
        let mut sum = self.linear(term);
        let is_wide = |atom: Term| {
            matches!(*self.head(atom), Head::Wrap(inner) if inner >= bits)
                && self.arguments(self.arguments(atom)[0]).len() < self.laws.flatten_limit
        };
        for (atom, factor) in sum.split_off(|atom, _| is_wide(atom)).parts {
            // Reduced at each step, since the exact numbers could overflow.
            let inner = self.linear(self.arguments(atom)[0]);
            let times = |number: i128| wrap(wrap(factor, bits).wrapping_mul(number), bits);
            sum.constant = wrap(sum.constant, bits) + times(inner.constant);
            inner.parts.iter().for_each(|&(atom, own)| self.require_fit(sum.add_atom(times(own), atom)));
        }
        sum
    }

    /// The minimum or the maximum.
    pub(super) fn extreme(&self, head: &Head, arguments: &[Term]) -> Term {
        let mut candidates = self.flatten(head, arguments);
        candidates.dedup();
        let sign = if *head == Head::Max { 1 } else { -1 };
        let guaranteed = |&term: &Term| self.range(term).times(Range::point(sign)).least;
        let safest = candidates.iter().copied().max_by_key(guaranteed).expect("there is an argument");
        let beats = |a, b| self.linear_range(&self.combine(a, -1, b)).times(Range::point(sign)).least >= 0;
        candidates.retain(|&mut other| other == safest || !beats(safest, other));
        if let [only] = candidates[..] { only } else { self.intern(head.clone(), &candidates) }
    }

    pub(super) fn bits(&self, op: Bitwise, arguments: &[Term]) -> Term {
        let head = Head::Bitwise(op);
        let neutral = if op == Bitwise::And { -1 } else { 0 };
        let (mut constant, mut others) = (neutral, SmallVec::<[Term; 4]>::new());
        for argument in self.flatten(&head, arguments) {
            match self.constant(argument) {
                Some(value) => constant = op.apply(constant, value),
                None if others.last() != Some(&argument) => others.push(argument),
                None if op == Bitwise::Xor => drop(others.pop()),
                None => {}
            }
        }
        let rest = match others[..] {
            [] => return self.int(constant),
            [only] => only,
            _ => self.intern(head.clone(), &others),
        };
        let low_mask = u128::try_from(constant).is_ok_and(|mask| (mask + 1).is_power_of_two() && mask < 1 << 64);
        match op {
            _ if constant == neutral => rest,
            Bitwise::Xor if constant == -1 => self.sub(self.int(-1), rest),
            Bitwise::And | Bitwise::Or if constant == !neutral => self.int(constant),
            Bitwise::And if low_mask => self.modulo(rest, self.int(constant + 1)),
            _ => {
                others.push(self.int(constant));
                others.sort();
                self.intern(head, &others)
            }
        }
    }

    pub(super) fn entry(&self, number: usize, position: Term) -> Term {
        let table = self.table(number);
        let last = table.len() as i128 - 1;
        if let Some(position) = self.constant(position) {
            return self.number(table[position.clamp(0, last) as usize]);
        }
        let step = |pair: &[i64]| i128::from(pair[1]) - i128::from(pair[0]);
        if last > 0 && table.windows(2).all(|pair| step(pair) == step(&table)) {
            let clamped = self.min(self.max(position, self.int(0)), self.int(last));
            return self.sum(self.combine(self.number(table[0]), step(&table), clamped));
        }
        self.intern(Head::Lookup(number), &[position])
    }
}
