//! Symbolic memory: for each storage, the list of writes so far. A read searches it backwards.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Bounds, BoundsIndex, Footprint, Input, Point, Scope, TileId, World, inputs::range_of, overlap::Overlap,
    tile::Unknown, written::Written,
};
use crate::{
    ir::{Constant, ScalarType},
    semantics::{
        Domain, Element,
        buffers::Contents,
        launch::Side,
        tile::constant_element,
        view::{Cells, StorageId},
    },
    term::{Term, Terms, VarSet, recurse},
};

/// One storage of one side, after the first `length` entries of its list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub side: Side,
    pub storage: StorageId,
    length: usize,
}

/// What a write puts in each cell of its footprint.
#[derive(Clone, Copy, Debug)]
pub struct Stored {
    pub tile: TileId,
    pub cells: Cells,
    pub cell: u32,
}

impl Stored {
    pub fn at(self, world: &World, point: &Point) -> Element<Terms> {
        self.cells.split(&world.terms, world.element(self.tile, point.lane, &point.index), self.cell)
    }
}

enum Entry {
    /// It happens if all of `conditions` hold.
    Write { footprint: Rc<Footprint>, conditions: Rc<[Term]>, stored: Stored },
    /// The same, of a write to another buffer that may overlap this one.
    Foreign { storage: StorageId, footprint: Rc<Footprint>, conditions: Rc<[Term]>, stored: Stored },
    /// If all of `conditions` hold, `extent` holds `contents`. All else is as it was after `older` entries.
    Replace { contents: Unknown, extent: Written, conditions: Rc<[Term]>, older: usize },
}

#[derive(PartialEq)]
enum Initial {
    Unknown(Unknown),
    Table(Constant, Vec<i64>),
    /// See [`Domain::arbitrary`].
    Arbitrary,
}

struct Log {
    initial: Initial,
    cell: ScalarType,
    rank: usize,
    entries: Vec<Entry>,
    index: BoundsIndex,
    /// The positions of the `Replace` entries, which the index leaves to be found here.
    replacements: Vec<usize>,
}

#[derive(Default)]
pub struct Logs(FxHashMap<(Side, StorageId), Log>);

/// What a list of writes is written over.
#[derive(PartialEq, Eq)]
enum Backdrop {
    Initial,
    Replaced(Unknown),
    /// It depends on conditions.
    Mixed,
}

/// Addresses are compared within one iteration, so the iteration is part of their base.
fn bounds_of(d: &Terms, coordinates: &[Term]) -> Bounds {
    Bounds::around(d, coordinates, VarSet::ALL.without(VarSet::ITERATIONS))
}

/// Whether `conditions` hold, given that those in `given` do.
fn remaining(d: &Terms, conditions: &[Term], given: &[Term]) -> Term {
    let open = d.all(conditions.iter().copied().filter(|condition| !given.contains(condition)));
    let is_denied = conditions.iter().chain([&open]).any(|&condition| given.contains(&d.not(condition)));
    if is_denied { Term::FALSE } else { open }
}

impl World<'_> {
    /// Creates the storage of every argument and global.
    pub(super) fn create_buffers(&self, side: Side) {
        for (id, buffer) in self.launch.buffers.iter() {
            let (cell, rank) = (buffer.ty.element, buffer.ty.shape.len());
            let initial = match &buffer.contents {
                Contents::Constant(table) => {
                    Initial::Table(table.clone(), buffer.ty.shape.iter().flatten().copied().collect())
                }
                Contents::Input(_) => Initial::Unknown(self.input_contents(Input::Contents(id), cell, SmallVec::new())),
                Contents::Unwritten => {
                    Initial::Unknown(self.input_contents(Input::Unwritten(id), cell, SmallVec::new()))
                }
            };
            self.create_storage(side, id, initial, cell, rank);
        }
    }

    /// Creates the storage of an allocation in `scope`; with none, that of a tile program, in which all that is computed
    /// from unwritten bytes is arbitrary.
    pub(super) fn create_local(&self, side: Side, id: StorageId, cell: ScalarType, rank: usize, scope: Option<&Scope>) {
        let unwritten =
            |scope: &Scope| Initial::Unknown(self.input_contents(Input::Unwritten(id), cell, scope.iterations()));
        self.create_storage(side, id, scope.map_or(Initial::Arbitrary, unwritten), cell, rank);
    }

    fn input_contents(&self, input: Input, cell: ScalarType, prefix: SmallVec<[Term; 4]>) -> Unknown {
        Unknown { value: self.input(input, cell, range_of(cell, false)), poison: None, prefix }
    }

    fn create_storage(&self, side: Side, id: StorageId, initial: Initial, cell: ScalarType, rank: usize) {
        let (entries, index, replacements) = Default::default();
        self.logs.borrow_mut().0.insert((side, id), Log { initial, cell, rank, entries, index, replacements });
    }

    /// The state of a storage after all the writes so far.
    pub fn now(&self, side: Side, storage: StorageId) -> Moment {
        Moment { side, storage, length: self.logs.borrow().0[&(side, storage)].entries.len() }
    }

    pub(super) fn write(
        &self,
        side: Side,
        storage: StorageId,
        footprint: Rc<Footprint>,
        stored: Stored,
        scope: &Scope,
    ) {
        for other in self.neighbours(storage) {
            let entry =
                Entry::Foreign { storage, footprint: footprint.clone(), conditions: scope.uniform.clone(), stored };
            self.append(side, other, entry, Bounds::default());
        }
        let bounds = bounds_of(&self.terms, &footprint.coordinates);
        self.append(side, storage, Entry::Write { footprint, conditions: scope.uniform.clone(), stored }, bounds);
    }

    /// Contents of which nothing is known, for a storage in the loops with these iterations.
    pub(super) fn unknown_contents(&self, of: Moment, iterations: SmallVec<[Term; 4]>) -> Unknown {
        let cell = self.logs.borrow().0[&(of.side, of.storage)].cell;
        Unknown::new(&self.terms, range_of(cell, false), true, iterations)
    }

    /// From now on `extent` holds `contents` if `conditions` hold, and all else is as it was at `older`.
    pub(super) fn replace(&self, older: Moment, contents: Unknown, extent: &Written, conditions: Rc<[Term]>) {
        let entry = Entry::Replace { contents, extent: extent.clone(), conditions, older: older.length };
        self.append(older.side, older.storage, entry, Bounds::default());
    }

    fn append(&self, side: Side, storage: StorageId, entry: Entry, bounds: Bounds) {
        let mut logs = self.logs.borrow_mut();
        let log = logs.0.get_mut(&(side, storage)).expect("storage is created before it is used");
        if matches!(entry, Entry::Replace { .. }) {
            log.replacements.push(log.entries.len());
        }
        log.entries.push(entry);
        log.index.push(bounds);
    }

    /// The cell at `coordinates`. It only means something where all of `given` hold.
    pub fn read(&self, moment: Moment, coordinates: &[Term], given: &[Term]) -> Element<Terms> {
        let d = &self.terms;
        let logs = self.logs.borrow();
        let log = &logs.0[&(moment.side, moment.storage)];
        let bounds = bounds_of(d, coordinates);
        let mut layers: Vec<(Term, Element<Terms>)> = Vec::new();
        // Holds where none of the layers so far does.
        let (mut end, mut missed) = (moment.length, Term::TRUE);
        let mut cover = |missed: &mut Term, hit: Term, element: &dyn Fn() -> Element<Terms>| {
            if d.and(*missed, hit) != Term::FALSE {
                layers.push((hit, element()));
                *missed = d.and(*missed, d.not(hit));
            }
        };
        while missed != Term::FALSE
            && d.status().is_ok()
            && let Some(position) = log.index.last_meeting(0..end, &bounds)
        {
            end = position;
            match &log.entries[position] {
                Entry::Replace { contents, extent, conditions, older } => {
                    let hit = d.and(remaining(d, conditions, given), extent.includes(d, coordinates));
                    cover(&mut missed, hit, &|| contents.at(d, coordinates));
                    end = *older;
                }
                Entry::Foreign { storage, footprint, conditions, stored } => {
                    let pair = Overlap { of: moment.storage, within: *storage };
                    let happens = remaining(d, conditions, given);
                    let hits =
                        |part| self.hits(footprint, happens, &pair.coordinates(self, part, coordinates)).collect_vec();
                    if pair.is_cell_for_cell(self) {
                        hits(0)
                            .into_iter()
                            .for_each(|(hit, point)| cover(&mut missed, hit, &|| stored.at(self, &point)));
                        continue;
                    }
                    let parts =
                        (0..pair.parts(self)).flat_map(|part| hits(part).into_iter().rev().map(move |hit| (part, hit)));
                    let older = recurse(|| self.read(Moment { length: position, ..moment }, coordinates, given));
                    let blended = parts.fold(older, |old, (part, (hit, point))| {
                        d.branch(hit, || pair.blend(self, part, coordinates, old, stored.at(self, &point)), || old)
                    });
                    cover(&mut missed, Term::TRUE, &|| blended);
                }
                Entry::Write { footprint, conditions, stored } => {
                    for (hit, point) in self.hits(footprint, remaining(d, conditions, given), coordinates) {
                        cover(&mut missed, hit, &|| stored.at(self, &point));
                    }
                }
            }
        }
        let initial = match &log.initial {
            Initial::Unknown(contents) => contents.at(d, coordinates),
            Initial::Arbitrary => d.arbitrary(log.cell),
            Initial::Table(table, shape) => d.clean(constant_element(d, table, d.linearize(coordinates, shape))),
        };
        let oldest = layers.pop_if(|_| missed == Term::FALSE).map_or(initial, |(_, element)| element);
        layers.into_iter().rev().fold(oldest, |older, (hit, newer)| d.branch(hit, || newer, || older))
    }

    /// The elements of a write that may touch `target`, each with the condition under which it does.
    fn hits(&self, footprint: &Footprint, happens: Term, target: &[Term]) -> impl Iterator<Item = (Term, Point)> {
        let d = &self.terms;
        let sources = footprint.sources(self, target).into_iter();
        sources
            .map(move |point| (d.and(happens, footprint.touches(d, &point, target)), point))
            .filter(|hit| hit.0 != Term::FALSE)
    }

    /// Footprints that cover every cell of `part` in which two states of one storage can differ, those of `after` first.
    /// The guard of each of `before`'s leaves out what one of `after`'s plainly covers. A cell that is
    /// written through an overlapping buffer is left to the footprints of that one.
    pub fn differences(&self, before: Moment, after: Moment, part: &Written, given: &[Term]) -> Vec<Footprint> {
        let d = &self.terms;
        let logs = self.logs.borrow();
        let [(old_log, old_start, old_backdrop), (new_log, new_start, new_backdrop)] = [before, after].map(|moment| {
            let log = &logs.0[&(moment.side, moment.storage)];
            let last =
                log.replacements[..log.replacements.partition_point(|&position| position < moment.length)].last();
            match last.map(|&position| (position, &log.entries[position])) {
                Some((position, Entry::Replace { contents, extent, conditions, .. })) => {
                    let certain = *extent == Written::Anywhere && remaining(d, conditions, given) == Term::TRUE;
                    (log, position + 1, if certain { Backdrop::Replaced(contents.clone()) } else { Backdrop::Mixed })
                }
                _ => (log, 0, Backdrop::Initial),
            }
        });

        if old_backdrop != new_backdrop || old_backdrop == Backdrop::Mixed || old_log.initial != new_log.initial {
            return part.footprints(d, new_log.rank);
        }
        let written = |entry: &Entry| match entry {
            Entry::Write { footprint, conditions, .. } => Some(Footprint {
                guard: d.and(footprint.guard, remaining(d, conditions, given)),
                ..Footprint::clone(footprint)
            }),
            Entry::Foreign { .. } | Entry::Replace { .. } => None,
        };
        let uncovered = |footprint: Footprint| {
            let last = new_log.index.last_meeting(new_start..after.length, &bounds_of(d, &footprint.coordinates));
            let covered = last.and_then(|position| written(&new_log.entries[position])).map_or(Term::FALSE, |other| {
                d.any(self.hits(&other, Term::TRUE, &footprint.coordinates).map(|(hit, _)| hit))
            });
            Footprint { guard: d.and(footprint.guard, d.not(covered)), ..footprint }
        };
        let new = new_log.entries[new_start..after.length].iter().filter_map(written).unique();
        let old = old_log.entries[old_start..before.length].iter().filter_map(written).unique().map(uncovered);
        new.chain(old).filter(|footprint| footprint.guard != Term::FALSE).collect()
    }
}
