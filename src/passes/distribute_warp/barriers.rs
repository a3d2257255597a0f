//! Decides where barriers are needed, from a summary of the accesses that no barrier yet shields.
//!
//! Summaries are built from the inside out, so a barrier lands in the outermost block that separates its two accesses.

use rustc_hash::FxHashMap;

use super::{buffers::Pool, footprint::Footprint};

/// The most footprints kept apart among the reads, or the writes, of one pool. It keeps the analysis linear.
const MAX_FOOTPRINTS: usize = 16;

/// Footprints, by pool and by whether they write.
#[derive(Default)]
struct Accesses(FxHashMap<(Pool, bool), Vec<Footprint>>);

impl Accesses {
    fn insert(&mut self, footprint: Footprint) {
        let list = self.0.entry((footprint.pool, footprint.writes)).or_default();
        if list.contains(&footprint) {
            return;
        }
        if list.len() < MAX_FOOTPRINTS {
            return list.push(footprint);
        }
        let nearest = list.iter().rposition(|other| other.is_like(&footprint)).unwrap_or(MAX_FOOTPRINTS - 1);
        list[nearest].widen(&footprint);
    }

    fn extend(&mut self, other: Self) {
        other.0.into_values().flatten().for_each(|footprint| self.insert(footprint));
    }

    fn may_race(&self, later: &Self) -> bool {
        later.0.values().flatten().any(|second| {
            let conflicting = [true, false].into_iter().filter(|&writes| writes || second.writes);
            let mut firsts = conflicting.filter_map(|writes| self.0.get(&(second.pool, writes))).flatten();
            firsts.any(|first| first.may_collide(second))
        })
    }
}

/// The accesses of a stretch of code that can race with the code around it.
#[derive(Default)]
pub struct Exposure {
    /// Those that may come before its first barrier.
    head: Accesses,
    /// Those that may come after its last.
    tail: Accesses,
    /// Whether every path through it passes one.
    has_barrier: bool,
}

impl Exposure {
    /// Code without a barrier.
    pub fn of(footprints: impl IntoIterator<Item = Footprint>) -> Self {
        let mut exposure = Self::default();
        for footprint in footprints {
            exposure.head.insert(footprint.clone());
            exposure.tail.insert(footprint);
        }
        exposure
    }

    /// Whether `next` needs a barrier to follow this code. A loop body may be its own `next`.
    pub fn needs_barrier_before(&self, next: &Self) -> bool {
        self.tail.may_race(&next.head)
    }

    /// Appends a barrier.
    pub fn add_barrier(&mut self) {
        (self.tail, self.has_barrier) = (Accesses::default(), true);
    }

    /// Appends code that may be skipped.
    pub fn append(&mut self, next: Self) {
        if !self.has_barrier {
            self.head.extend(next.head);
        }
        self.tail.extend(next.tail);
    }

    /// All its footprints, to be widened.
    pub fn footprints_mut(&mut self) -> impl Iterator<Item = &mut Footprint> {
        self.head.0.values_mut().chain(self.tail.0.values_mut()).flatten()
    }
}
