//! Boxes around addresses, and an index that finds the few among many accesses that may touch a given one.

use smallvec::SmallVec;

use crate::term::{Range, Term, Terms, VarSet};

/// For each coordinate, a fixed term and a range that the coordinate minus that term lies in; `None` if unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bounds(SmallVec<[Option<(Term, Range)>; 2]>);

impl Bounds {
    /// Holds `coordinates` for all values of the `varying` variables.
    pub fn around(terms: &Terms, coordinates: &[Term], varying: VarSet) -> Self {
        let along = |&coordinate: &Term| {
            let mut offset = terms.linear(coordinate);
            let base = offset.split_off(|atom, _| !terms.mentions(atom, varying));
            Some((terms.sum(base), terms.linear_range(&offset)))
        };
        Self(coordinates.iter().map(along).collect())
    }

    pub fn may_meet(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a.0 != b.0 || a.1.meets(b.1)))
    }

    fn union(&self, other: &Self) -> Self {
        let pairs = self.0.iter().zip(&other.0);
        Self(pairs.map(|(a, b)| a.zip(*b).filter(|(a, b)| a.0 == b.0).map(|(a, b)| (a.0, a.1.union(b.1)))).collect())
    }
}

/// A list of bounds that can only grow. Level `k` holds the union of each aligned run of `2^k` of them.
#[derive(Default)]
pub struct BoundsIndex {
    levels: Vec<Vec<Bounds>>,
}

impl BoundsIndex {
    pub fn push(&mut self, mut bounds: Bounds) {
        for level in 0.. {
            if level == self.levels.len() {
                self.levels.push(Vec::new());
            }
            self.levels[level].push(bounds);
            match &self.levels[level][..] {
                all @ [.., a, b] if all.len().is_multiple_of(2) => bounds = a.union(b),
                _ => return,
            }
        }
    }

    /// The last position in `among` whose bounds may meet `query`.
    pub fn last_meeting(&self, among: std::ops::Range<usize>, query: &Bounds) -> Option<usize> {
        let mut end = among.end;
        while end > among.start {
            let mut levels = (0..=end.trailing_zeros() as usize).rev();
            match levels.find(|&level| !self.levels[level][(end >> level) - 1].may_meet(query)) {
                Some(level) => end -= 1 << level,
                None => return Some(end - 1),
            }
        }
        None
    }
}
