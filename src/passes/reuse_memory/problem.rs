//! The packing problem of one space.

use itertools::Itertools;

use super::groups::{Group, Groups};
use crate::{ir::Space, passes::memory::tiles::Tiles};

/// Items that need an offset each, such that those that live at the same time share no byte.
pub struct Problem<'a> {
    pub items: Vec<&'a Group>,
    /// For each item, those that it must start with or else lie apart from, although their lives may only touch.
    pub overlays: Vec<Vec<usize>>,
}

impl<'a> Problem<'a> {
    /// The number of the group behind each item, and the problem.
    pub fn of(space: Space, groups: &'a Groups, tiles: &Tiles) -> (Vec<usize>, Self) {
        let (members, items): (Vec<_>, Vec<_>) = groups.iter().filter(|(_, group)| group.space == space).unzip();
        let mut overlays = vec![Vec::new(); items.len()];
        for storages in &tiles.overlays {
            if let [Ok(first), Ok(second)] = storages.map(|storage| members.binary_search(&groups.of(storage)))
                && first != second
            {
                overlays[first].push(second);
                overlays[second].push(first);
            }
        }
        (members, Self { items, overlays })
    }

    /// A height that no packing stays below: the most bytes that are live at once.
    pub fn bound(&self) -> i64 {
        let changes = self
            .items
            .iter()
            .flat_map(|item| item.life.iter().flat_map(|span| [(span.start, item.bytes), (span.end, -item.bytes)]));
        let levels = changes.sorted_unstable().scan(0i64, |live, (_, change)| {
            *live = live.saturating_add(change);
            Some(*live)
        });
        levels.chain(self.items.iter().map(|item| item.bytes)).max().unwrap_or_default()
    }

    pub fn height(&self, offsets: &[i64]) -> i64 {
        self.items.iter().zip(offsets).map(|(item, offset)| offset + item.bytes).max().unwrap_or_default()
    }
}
