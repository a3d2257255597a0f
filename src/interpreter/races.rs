//! Notices two lanes that access one cell with no barrier between.

use rustc_hash::FxHashMap;

use super::fault::Site;
use crate::semantics::view::StorageId;

/// The other access of a race, and whether it writes.
pub type Conflict = (Site, bool);

/// The accesses to one cell. Two lanes of each kind are enough to find one that is not the lane at hand.
#[derive(Default)]
struct History {
    readers: [Option<Site>; 2],
    writers: [Option<Site>; 2],
    /// Whether different values were written.
    rewritten: bool,
}

/// The accesses since the last barrier.
#[derive(Default)]
pub struct RaceDetector(FxHashMap<(StorageId, i64), History>);

fn other_lane(sites: &[Option<Site>; 2], site: Site) -> Option<Site> {
    sites.iter().flatten().copied().find(|other| other.lane != site.lane)
}

fn record(sites: &mut [Option<Site>; 2], site: Site) {
    sites[usize::from(sites[0].is_some_and(|first| first.lane != site.lane))] = Some(site);
}

impl RaceDetector {
    pub fn barrier(&mut self) {
        *self = Self::default();
    }

    pub fn read(&mut self, cell: (StorageId, i64), site: Site) -> Option<Conflict> {
        let history = self.0.entry(cell).or_default();
        record(&mut history.readers, site);
        other_lane(&history.writers, site).map(|writer| (writer, true))
    }

    /// `changes` tells that the cell held another value. Two writes of the same value are harmless.
    pub fn write(&mut self, cell: (StorageId, i64), site: Site, changes: bool) -> Option<Conflict> {
        let history = self.0.entry(cell).or_default();
        history.rewritten |= changes && history.writers[0].is_some();
        let reader = other_lane(&history.readers, site).map(|reader| (reader, false));
        let writer = other_lane(&history.writers, site).filter(|_| history.rewritten).map(|writer| (writer, true));
        record(&mut history.writers, site);
        reader.or(writer)
    }
}
