//! Ties storages whose lives do not overlap into groups that start at the same byte.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::{
    ir::{Origin, Space},
    limits::{Deadline, TimedOut},
    passes::{
        PassError,
        memory::{
            aligned, check_move,
            ranges::Ranges,
            schedule::{Schedule, Step},
            tiles::{Overwrite, Place, Tiles},
        },
    },
};

/// Some storages that share their bytes, or the scratch for the moves of one handover.
pub struct Group {
    pub space: Space,
    /// A multiple of the alignment.
    pub bytes: i64,
    pub life: Ranges,
    storages: Vec<usize>,
}

/// A partition of the storages. A group that has joined another leaves its number empty.
#[derive(Default)]
pub struct Groups {
    groups: Vec<Option<Group>>,
    group_of: Vec<usize>,
}

impl Groups {
    pub fn new(tiles: &Tiles) -> Self {
        let groups = tiles.storages.iter().zip(&tiles.lives).enumerate().map(|(number, (storage, life))| {
            Some(Group {
                space: storage.space,
                bytes: aligned(storage.bytes),
                life: life.clone(),
                storages: vec![number],
            })
        });
        Self { groups: groups.collect(), group_of: (0..tiles.storages.len()).collect() }
    }

    /// One more than the largest number of a group.
    pub fn count(&self) -> usize {
        self.groups.len()
    }

    pub fn of(&self, storage: usize) -> usize {
        self.group_of[storage]
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Group)> {
        self.groups.iter().enumerate().filter_map(|(number, group)| Some((number, group.as_ref()?)))
    }

    /// Puts two storages in one group if they can be, and tells whether they are.
    fn tie(&mut self, first: usize, second: usize) -> bool {
        let mut numbers = [self.of(first), self.of(second)];
        numbers.sort_by_key(|&number| self.groups[number].as_ref().map(|group| group.storages.len()));
        let Ok([slot, Some(large)]) = self.groups.get_disjoint_mut(numbers) else { return true };
        let Some(small) = slot.take_if(|small| small.space == large.space && !small.life.overlaps(&large.life)) else {
            return false;
        };
        small.storages.iter().for_each(|&storage| self.group_of[storage] = numbers[1]);
        large.storages.extend(small.storages);
        large.life.absorb(small.life);
        large.bytes = large.bytes.max(small.bytes);
        true
    }

    /// Ties a result that is made in place to its operand. Tells whether the op may destroy that operand.
    pub fn admit(&mut self, Overwrite { result, operand, in_place, moment, .. }: Overwrite, tiles: &Tiles) -> bool {
        let storage = tiles.storage(operand);
        if !in_place {
            return tiles.is_blank(operand)
                || storage.is_none_or(|it| !tiles.lives[it].touches(&moment.next().reading()));
        }
        let is_first = tiles.tiles[&operand].window.dense_offset() == Some(0);
        tiles.storage(result).is_none_or(|result| is_first && storage.is_some_and(|operand| self.tie(operand, result)))
    }

    /// Ties the two ends of as many transfers as it can, first those that would cost the most.
    pub fn tie_handovers(&mut self, tiles: &Tiles, deadline: Deadline) -> Result<(), TimedOut> {
        let ties = tiles.handovers.iter().flat_map(|handover| {
            handover.transfers.iter().filter_map(|&transfer| {
                let source = tiles.counterpart(transfer)?;
                // A tile that is only passed on would be moved out and back again.
                let is_computed = tiles.storages[source].origin != Origin::Carry;
                Some(((transfer.operand.is_some(), Reverse(handover.loop_depth), is_computed), source, transfer.target))
            })
        });
        for (_, source, target) in ties.sorted_by_key(|&(urgency, ..)| urgency) {
            deadline.check()?;
            self.tie(source, target);
        }
        Ok(())
    }

    /// Sees to it that the remaining transfers can be done one after another, however the groups are packed.
    pub fn make_room_for_moves(&mut self, tiles: &Tiles, deadline: Deadline) -> Result<(), PassError> {
        for handover in &tiles.handovers {
            deadline.check()?;
            let schedule = Schedule::of(handover, tiles, |storage| {
                Place::exact(self.of(storage), 0, tiles.storages[storage].bytes)
            });
            let moved = schedule
                .steps
                .iter()
                .map(|(Step::Move(it) | Step::Repeat(it, _) | Step::Save(it, ..))| handover.transfers[*it]);
            let targets: FxHashSet<_> = handover.transfers.iter().map(|transfer| self.of(transfer.target)).collect();
            for transfer in moved.filter(|transfer| !tiles.is_blank(transfer.source)) {
                let Some(source) = tiles.storage(transfer.source).map(|storage| self.of(storage)) else { continue };
                let (tile, space) = (&tiles.tiles[&transfer.source], tiles.storages[transfer.target].space);
                check_move(tiles.space(transfer.source), space, tile.span)?;
                // Packing it under a target could close a cycle that has no scratch.
                if let Some(group) = self.groups[source].as_mut().filter(|_| !targets.contains(&source)) {
                    group.life.insert(handover.moment.writing());
                }
            }
            for (space, bytes) in schedule.scratch {
                self.groups.push(Some(Group {
                    space,
                    bytes,
                    life: handover.moment.whole().into(),
                    storages: Vec::new(),
                }));
            }
        }
        Ok(())
    }
}
