//! Finds free bytes in a placed function: for a storage that is better off elsewhere, and for scratch.

use std::ops::Range;

use itertools::{Itertools, izip};

use crate::{
    ir::{Origin, Space, Target},
    limits::{Deadline, TimedOut},
    passes::memory::{
        aligned,
        occupancy::Occupancy,
        ranges::Ranges,
        tiles::{Buffer, Handover, Place, Tiles},
    },
};

/// Where the storages lie now.
pub struct Layout<'a> {
    tiles: &'a Tiles,
    pub places: Vec<Place>,
    /// The function's buffers, and then one for each space that lacked room for scratch.
    pub buffers: Vec<Buffer>,
    /// Where each of the function's buffers starts among the addresses of `occupancy`.
    bases: Vec<i64>,
    occupancy: Occupancy,
    /// The buffers in which a tile reads what an unrelated one has left there, so that nothing in them may move.
    is_entangled: Vec<bool>,
}

impl<'a> Layout<'a> {
    pub fn new(tiles: &'a Tiles, deadline: Deadline) -> Result<Self, TimedOut> {
        // Saturating at half the range leaves room for any offset.
        let bases = tiles
            .buffers
            .iter()
            .scan(0, |end: &mut i64, buffer| Some(std::mem::replace(end, (*end + aligned(buffer.bytes)).min(1 << 62))));
        let moments = tiles.handovers.iter().map(|handover| Ranges::from(handover.moment.whole())).collect_vec();
        let mut layout = Self {
            tiles,
            places: tiles.places.clone(),
            buffers: tiles.buffers.clone(),
            bases: bases.collect(),
            occupancy: Occupancy::new(tiles.lives.iter().chain(&moments)),
            is_entangled: vec![false; tiles.buffers.len()],
        };
        for (storage, place, life) in izip!(&tiles.storages, &tiles.places, &tiles.lives) {
            deadline.check()?;
            let addresses = layout.addresses(place);
            layout.is_entangled[place.buffer] |= matches!(storage.origin, Origin::Reshape | Origin::Transpose)
                || !layout.occupancy.is_free(life, &addresses);
            layout.occupancy.take(life, &addresses);
        }
        Ok(layout)
    }

    /// The aligned addresses around a place.
    fn addresses(&self, Place { buffer, bytes, .. }: &Place) -> Range<i64> {
        let base = self.bases[*buffer];
        base + bytes.start - bytes.start % Target::ALIGNMENT..base + aligned(bytes.end)
    }

    /// Moves storages so that transfers vanish. One that already saves a copy where it lies stays there.
    pub fn relocate(&mut self, deadline: Deadline) -> Result<(), TimedOut> {
        let tiles = self.tiles;
        let transfers = tiles.handovers.iter().rev().flat_map(|handover| &handover.transfers);
        let mut is_settled = vec![false; tiles.storages.len()];
        for transfer in transfers.clone() {
            let source = tiles.place(transfer.source, |storage| self.places[storage].clone());
            if source.is_some_and(|source| source.is(&self.places[transfer.target])) {
                tiles
                    .storage(transfer.source)
                    .into_iter()
                    .chain([transfer.target])
                    .for_each(|it| is_settled[it] = true);
            }
        }
        let in_place = tiles.overwrites.iter().filter(|it| it.in_place).flat_map(|it| [it.result, it.operand]);
        in_place.filter_map(|tile| tiles.storage(tile)).for_each(|storage| is_settled[storage] = true);
        let overlays = tiles.overlays.iter().flat_map(|&[a, b]| [(a, b), (b, a)]).into_group_map();

        let (exits, others): (Vec<_>, Vec<_>) = transfers.partition(|transfer| transfer.operand.is_none());
        for &transfer in exits.into_iter().chain(others) {
            deadline.check()?;
            let Some(source) = tiles.counterpart(transfer) else { continue };
            let (guest, host) =
                if transfer.operand.is_some() { (source, transfer.target) } else { (transfer.target, source) };
            if !is_settled[guest] && self.may_join(guest, host, overlays.get(&guest).map_or(&[], Vec::as_slice)) {
                self.places[guest] = self.places[host].clone();
                let addresses = self.addresses(&self.places[guest]);
                self.occupancy.take(&tiles.lives[guest], &addresses);
                (is_settled[guest], is_settled[host]) = (true, true);
            }
        }
        Ok(())
    }

    /// Whether `guest` can lie where `host` does, given the storages that it must start with or lie apart from.
    fn may_join(&self, guest: usize, host: usize, overlays: &[usize]) -> bool {
        let place = &self.places[host];
        let mut neighbours = overlays.iter().map(|&other| &self.places[other]);
        [&self.places[guest], place].iter().all(|it| it.is_exact && !self.is_entangled[it.buffer])
            && self.occupancy.is_free(&self.tiles.lives[guest], &self.addresses(place))
            && neighbours
                .all(|other| !other.overlaps(place) || (other.is_exact && other.bytes.start == place.bytes.start))
    }

    /// Bytes of `space` that hold nothing during `handover`.
    pub fn scratch(&mut self, handover: &Handover, space: Space, bytes: i64) -> Place {
        let taken = self.occupancy.taken(&handover.moment.whole().into());
        let own = self.tiles.buffers.iter().zip(&self.bases).enumerate();
        let found = own.filter(|(_, (buffer, _))| buffer.space == space).find_map(|(number, (buffer, &base))| {
            let start = taken.first_gap(base, bytes) - base;
            (start + bytes <= buffer.bytes).then(|| Place::exact(number, start, bytes))
        });
        found.unwrap_or_else(|| {
            let added = (self.bases.len()..self.buffers.len()).find(|&number| self.buffers[number].space == space);
            let number = added.unwrap_or_else(|| {
                self.buffers.push(Buffer { name: "scratch".into(), space, bytes });
                self.buffers.len() - 1
            });
            self.buffers[number].bytes = self.buffers[number].bytes.max(bytes);
            Place::exact(number, 0, bytes)
        })
    }
}
