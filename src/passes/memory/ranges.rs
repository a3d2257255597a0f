//! Sets of points in time, or of addresses.

use std::{collections::BTreeMap, ops::Range};

/// The end of each maximal range, by its start.
#[derive(Clone, Debug, Default)]
pub struct Ranges(BTreeMap<i64, i64>);

/// Whether two ranges share a number.
pub fn overlap(a: &Range<i64>, b: &Range<i64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Ranges {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Range<i64>> {
        self.0.iter().map(|(&start, &end)| start..end)
    }

    pub fn insert(&mut self, Range { mut start, mut end }: Range<i64>) {
        if start >= end {
            return;
        }
        while let Some((&first, &last)) = self.0.range(..=end).next_back().filter(|&(_, &last)| last >= start) {
            if first <= start && end <= last {
                return;
            }
            self.0.remove(&first);
            (start, end) = (start.min(first), end.max(last));
        }
        self.0.insert(start, end);
    }

    /// Adds all of `other`, in time that depends on the smaller set.
    pub fn absorb(&mut self, mut other: Self) {
        if other.0.len() > self.0.len() {
            std::mem::swap(self, &mut other);
        }
        self.extend(other.iter());
    }

    pub fn touches(&self, range: &Range<i64>) -> bool {
        self.0.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (small, large) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        small.iter().any(|range| large.touches(&range))
    }

    /// The start of the first gap of `length` from `from` on.
    pub fn first_gap(&self, from: i64, length: i64) -> i64 {
        let mut start = self.0.range(..from).next_back().map_or(from, |(_, &end)| end.max(from));
        for (&first, &last) in self.0.range(from..) {
            if start + length <= first {
                break;
            }
            start = last;
        }
        start
    }
}

impl Extend<Range<i64>> for Ranges {
    fn extend<I: IntoIterator<Item = Range<i64>>>(&mut self, ranges: I) {
        ranges.into_iter().for_each(|range| self.insert(range));
    }
}

impl From<Range<i64>> for Ranges {
    fn from(range: Range<i64>) -> Self {
        let mut ranges = Self::default();
        ranges.insert(range);
        ranges
    }
}
