//! States when two lanes race: they touch one cell, one of them writes, and no barrier lies between.
//!
//! Each pair of accesses gives a condition on two lanes, two elements and two iterations. Most pairs give none,
//! because a barrier always separates them, their boxes are apart, or one lane owns each cell in both.

use std::{collections::BTreeMap, hash::Hash};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::{
    ir::Span,
    semantics::{Domain, Element, view::StorageId},
    symbolic::{AccessRecord, Bounds, BoundsIndex, Execution, World},
    term::{Slot, Term, Terms, VarSet},
};

/// A condition that holds if the two accesses race.
pub struct Race {
    pub violation: Term,
    pub spans: [Span; 2],
    cells: Cells,
}

/// What the condition of a race leaves out.
enum Cells {
    /// Nothing: it says that the two cells are one.
    Stated,
    /// The accesses are to two buffers that may overlap, at any of these coordinates.
    Across([(StorageId, Vec<Term>); 2]),
    /// The same for two writes, which are harmless if their values agree.
    AcrossWrites,
}

impl Race {
    /// Two races with one identity happen on the same inputs.
    pub fn identity(&self) -> Option<impl Hash + Eq + use<>> {
        match &self.cells {
            Cells::Stated => Some((self.violation, None)),
            Cells::Across(cells) => Some((self.violation, Some(cells.clone()))),
            Cells::AcrossWrites => None,
        }
    }
}

struct Candidate<'e> {
    access: &'e AccessRecord,
    owner: Option<Term>,
    bounds: Bounds,
    /// The coordinates of all the accesses that it stands for, one after the other.
    cells: Vec<Term>,
}

/// Calls `visit` with each way in which two accesses of `execution` may race, until it fails. A barrier that only some
/// paths between them pass is ignored, so the conditions are exact only if no barrier is nested.
pub fn for_each_race<E>(
    world: &World,
    execution: &Execution,
    mut visit: impl FnMut(Race) -> Result<(), E>,
) -> Result<(), E> {
    let mut by_storage: BTreeMap<_, Vec<&AccessRecord>> = BTreeMap::new();
    for access in execution.accesses.iter().filter(|_| world.launch.lanes > 1) {
        by_storage.entry(access.storage).or_default().push(access);
    }
    let overlapping: Vec<_> =
        execution.accesses.iter().filter(|access| world.overlapping().contains(&access.storage)).collect();
    let groups = by_storage
        .values()
        .map(|accesses| (accesses, false))
        .chain((world.launch.lanes > 1).then_some((&overlapping, true)));
    for (accesses, across) in groups.filter(|(accesses, _)| accesses.iter().any(|access| access.stored.is_some())) {
        let candidates = candidates(world, accesses, across);
        if candidates.iter().all(|candidate| candidate.owner.is_some() && candidate.owner == candidates[0].owner) {
            continue;
        }
        let mut visit_pair = |first: &Candidate, second: &Candidate, carrier: Option<usize>| {
            let applies = across == (first.access.storage != second.access.storage);
            applies.then(|| race(world, first, second, carrier)).flatten().map_or(Ok(()), &mut visit)
        };
        // Within one iteration of every loop that the two have in common.
        let mut earlier = Earlier::default();
        for second in &candidates {
            earlier.push(second);
            for first in earlier.conflicting(second, second.access.previous_barrier, world) {
                if first.access.next_barrier > second.access.time {
                    visit_pair(first, second, None)?;
                }
            }
        }
        // From the end of one iteration to the start of a later one.
        let enclosing = candidates.iter().flat_map(|candidate| {
            let loops = candidate.access.scope.loops.iter().enumerate().skip(candidate.access.storage_depth);
            loops.map(move |(depth, &(number, _))| ((number, depth), candidate))
        });
        for ((number, depth), inside) in enclosing.into_group_map().into_iter().sorted_by_key(|(key, _)| *key) {
            let carrier = &execution.loops[number];
            let mut tail = Earlier::default();
            inside
                .iter()
                .filter(|first| first.access.next_barrier > carrier.end_time)
                .for_each(|first| tail.push(first));
            for second in inside.iter().filter(|second| second.access.previous_barrier <= carrier.entry.time) {
                tail.conflicting(second, 0, world).try_for_each(|first| visit_pair(first, second, Some(depth)))?;
            }
        }
    }
    Ok(())
}

/// The accesses, without those that race exactly as an earlier one does. `across` tells that they are to be paired
/// across buffers that may overlap, where addresses say nothing.
fn candidates<'e>(world: &World, accesses: &[&'e AccessRecord], across: bool) -> Vec<Candidate<'e>> {
    let d = &world.terms;
    let (mut owners, mut seen) = (FxHashMap::default(), FxHashMap::default());
    let mut candidates = Vec::new();
    for &access in accesses {
        let footprint = &access.footprint;
        // Two accesses need not be in one iteration, so an owner that depends on it tells nothing.
        let find_owner = || footprint.owner(world).filter(|&owner| !d.mentions(owner, VarSet::ITERATIONS));
        let only_lane = Some(access.scope.lane).filter(|&lane| lane != world.lane);
        let owner = if across { only_lane } else { *owners.entry(footprint).or_insert_with(find_owner) };
        let coordinates = if across { &[] } else { &footprint.coordinates[..] };
        let barriers = (access.previous_barrier, access.next_barrier, access.barriers_before);
        let key = (
            access.storage,
            coordinates,
            footprint.guard,
            &footprint.point,
            access.stored.is_some(),
            access.scope.path,
            &access.scope.loops,
            barriers,
        );
        let next = candidates.len();
        let position = if across || owner.is_some() { *seen.entry(key).or_insert(next) } else { next };
        if position == next {
            let bounds = Bounds::around(d, coordinates, VarSet::ALL);
            candidates.push(Candidate { access, owner, bounds, cells: Vec::new() });
        }
        if across {
            candidates[position].cells.extend(&footprint.coordinates);
        }
    }
    candidates
}

/// Accesses in program order, with the reads apart from the writes.
#[derive(Default)]
struct Earlier<'c, 'e> {
    by_writing: [(Vec<&'c Candidate<'e>>, BoundsIndex); 2],
}

impl<'c, 'e> Earlier<'c, 'e> {
    fn push(&mut self, candidate: &'c Candidate<'e>) {
        let (list, index) = &mut self.by_writing[usize::from(candidate.access.stored.is_some())];
        list.push(candidate);
        index.push(candidate.bounds.clone());
    }

    /// Those since the time `since` that another lane may make to a cell that `second` touches.
    fn conflicting(&self, second: &Candidate, since: usize, world: &World) -> impl Iterator<Item = &'c Candidate<'e>> {
        let kinds = &self.by_writing[usize::from(second.access.stored.is_none())..];
        let near = kinds.iter().flat_map(move |(list, index)| {
            let start = list.partition_point(|first| first.access.time < since);
            let before = move |&end: &usize| index.last_meeting(start..end, &second.bounds);
            std::iter::successors(before(&list.len()), before).map(|position| list[position])
        });
        near.take_while(|_| world.terms.status().is_ok())
            .filter(|first| first.owner.is_none() || first.owner != second.owner)
    }
}

/// How `first` and `second` may race. They are in the same iteration of each loop they have in common,
/// or only of those outside the loop at depth `carrier`, in which `second` is later.
fn race(world: &World, first: &Candidate, second: &Candidate, carrier: Option<usize>) -> Option<Race> {
    let d = &world.terms;
    let (first_cells, second_cells) = (&first.cells, &second.cells);
    let (first, second) = (first.access, second.access);
    let common = first.scope.loops.iter().zip(&second.scope.loops).take_while(|(a, b)| a.0 == b.0).count();
    let copy = |var: Term, slot| (var, d.var(slot, d.range(var).greatest + 1));
    let own_loops = second.scope.loops.iter().enumerate().skip(carrier.unwrap_or(common));
    let mut pairs: Vec<_> =
        own_loops.map(|(depth, &(_, iteration))| copy(iteration, Slot::OtherIteration(depth))).collect();
    let later = carrier.map_or(Term::TRUE, |_| d.less(pairs[0].0, pairs[0].1));
    pairs.extend(second.footprint.point.index.iter().enumerate().map(|(axis, &var)| copy(var, Slot::OtherAxis(axis))));
    pairs.push(copy(world.lane, Slot::OtherLane));
    let other = |term| d.substitute(term, &pairs);

    let one_storage = first.storage == second.storage;
    let coordinates = first.footprint.coordinates.iter().zip(&second.footprint.coordinates).filter(|_| one_storage);
    let same_cell = d.all(coordinates.map(|(&a, &b)| d.equal(a, other(b))));
    let happens = |access: &AccessRecord| d.and(access.scope.guard, access.footprint.guard);
    let two_lanes = d.differ(first.scope.lane, other(second.scope.lane));
    let collision = d.all([same_cell, two_lanes, later, happens(first), other(happens(second))]);
    let both_stored = first.stored.zip(second.stored);
    let violation = match both_stored.filter(|_| one_storage && collision != Term::FALSE) {
        // Two writes of the same value are harmless.
        Some((a, b)) => {
            let (a, b) = (a.at(world, &first.footprint.point), b.at(world, &second.footprint.point));
            d.and(collision, d.disagree(a, Element::<Terms> { value: other(b.value), poison: other(b.poison) }))
        }
        None => collision,
    };
    (violation != Term::FALSE).then(|| {
        let cells = match both_stored {
            _ if one_storage => Cells::Stated,
            Some(_) => Cells::AcrossWrites,
            None => Cells::Across([
                (first.storage, first_cells.clone()),
                (second.storage, second_cells.iter().copied().map(other).collect()),
            ]),
        };
        Race { violation, spans: [first.span, second.span], cells }
    })
}
