//! Turns copies that happen at once into moves that happen one after another.
//!
//! A copy may go ahead once nothing that is still to be read lies in its target. If none may, the rest form cycles,
//! and one source is saved in scratch. That is one move for each copy that changes anything, and one more for each
//! cycle none of whose tiles is also copied elsewhere, which is the fewest possible.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{
    aligned,
    tiles::{Handover, Place, Tiles},
};
use crate::ir::Space;

/// One move. Its numbers are positions among the transfers of a handover.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Does this transfer.
    Move(usize),
    /// Does the first transfer by copying what the second has written, since its own source may be gone.
    Repeat(usize, usize),
    /// Moves the source of this transfer to this offset in the scratch of its space, where it is read from then on.
    Save(usize, Space, i64),
}

/// The moves of one handover.
#[derive(Default)]
pub struct Schedule {
    pub steps: Vec<Step>,
    /// The bytes of scratch that they need.
    pub scratch: BTreeMap<Space, i64>,
}

/// The transfers of one source.
struct Fanout {
    /// Where the source lies, for as long as it is still to be read there.
    source: Option<Place>,
    waiting: Vec<usize>,
    /// A finished transfer that the others can copy.
    done: Option<usize>,
    is_saved: bool,
}

impl Schedule {
    /// `place` tells where each storage lies.
    pub fn of(handover: &Handover, tiles: &Tiles, place: impl Fn(usize) -> Place) -> Self {
        let transfers = &handover.transfers;
        let targets = transfers.iter().map(|transfer| place(transfer.target)).collect_vec();
        // Of several copies to the same bytes, the last one counts.
        let last: FxHashMap<_, _> = targets.iter().zip(0..).collect();
        let (mut fanouts, mut numbers) = (Vec::new(), FxHashMap::default());
        for (position, transfer) in transfers.iter().enumerate() {
            let source = tiles.place(transfer.source, &place);
            if last[&targets[position]] == position && !source.as_ref().is_some_and(|it| it.is(&targets[position])) {
                let number = *numbers.entry(transfer.source).or_insert_with(|| {
                    let source = source.filter(|_| !tiles.is_blank(transfer.source));
                    fanouts.push(Fanout { source, waiting: Vec::new(), done: None, is_saved: false });
                    fanouts.len() - 1
                });
                fanouts[number].waiting.push(position);
            }
        }
        let mut scheduler = Scheduler { handover, tiles, targets: &targets, fanouts, schedule: Self::default() };
        scheduler.run();
        scheduler.schedule
    }
}

struct Scheduler<'a> {
    handover: &'a Handover,
    tiles: &'a Tiles,
    targets: &'a [Place],
    fanouts: Vec<Fanout>,
    schedule: Schedule,
}

impl Scheduler<'_> {
    fn run(&mut self) {
        let waiting = self
            .fanouts
            .iter()
            .enumerate()
            .flat_map(|(number, it)| it.waiting.iter().map(move |&transfer| (number, transfer)));
        let waiting = waiting.collect_vec();
        let mut blockers = vec![0usize; self.targets.len()];
        let blocked_by = self.fanouts.iter().map(|fanout| {
            let is_blocked =
                |&&(_, transfer): &&_| fanout.source.as_ref().is_some_and(|it| it.overlaps(&self.targets[transfer]));
            waiting
                .iter()
                .filter(is_blocked)
                .copied()
                .inspect(|&(_, transfer): &(usize, usize)| blockers[transfer] += 1)
                .collect_vec()
        });
        let mut blocked_by = blocked_by.collect_vec();
        let mut ready = waiting.iter().rev().copied().filter(|&(_, transfer)| blockers[transfer] == 0).collect_vec();
        let mut scratch_in_use = BTreeMap::new();
        loop {
            let number = match ready.pop() {
                Some((number, transfer)) => self.transfer(number, transfer),
                None => {
                    let Some(number) = blocked_by.iter().position(|blocked| !blocked.is_empty()) else { return };
                    self.save(number, &mut scratch_in_use)
                }
            };
            if self.fanouts[number].source.is_none() {
                for (number, transfer) in std::mem::take(&mut blocked_by[number]) {
                    blockers[transfer] -= 1;
                    ready.extend((blockers[transfer] == 0).then_some((number, transfer)));
                }
            }
        }
    }

    fn transfer(&mut self, number: usize, transfer: usize) -> usize {
        let (fanout, copy) = (&mut self.fanouts[number], self.handover.transfers[transfer]);
        self.schedule.steps.push(fanout.done.map_or(Step::Move(transfer), |done| Step::Repeat(transfer, done)));
        fanout.waiting.retain(|&other| other != transfer);
        if fanout.source.is_some() && self.tiles.space(copy.source) == Some(self.tiles.storages[copy.target].space) {
            fanout.done = Some(transfer);
        }
        if fanout.done.is_some() || fanout.waiting.is_empty() {
            fanout.source = None;
        }
        number
    }

    fn save(&mut self, number: usize, in_use: &mut BTreeMap<Space, i64>) -> usize {
        if self.fanouts.iter().all(|fanout| !fanout.is_saved || fanout.waiting.is_empty()) {
            in_use.clear();
        }
        let fanout = &mut self.fanouts[number];
        (fanout.source, fanout.is_saved) = (None, true);
        let source = self.handover.transfers[fanout.waiting[0]].source;
        if let Some(space) = self.tiles.space(source) {
            let end = in_use.entry(space).or_default();
            self.schedule.steps.push(Step::Save(fanout.waiting[0], space, *end));
            *end += aligned(self.tiles.tiles[&source].bytes);
            let most = self.schedule.scratch.entry(space).or_default();
            *most = (*most).max(*end);
        }
        number
    }
}
