//! Guesses what holds at the head of each loop, and drops guesses until the rest is inductive.
//!
//! Both sides are executed under the current guesses, each of which was checked on entry to its loop. Then every
//! guess is checked at the end of the body, all of them being assumed. If one fails, it is struck off and the round
//! is run again. A round that strikes nothing off is a proof by induction over the steps of both executions.
//!
//! BEFORE's own guesses are checked by comparing terms alone. Its facts rest on them, so they cannot help.

use std::{collections::BTreeSet, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::refinement::{Claim, Refinement, Use};
use crate::{
    ir::{Distribution, Op, OpKind, ScalarOp, ScalarType, Type},
    semantics::{Domain, view::StorageId},
    symbolic::{CarryPlan, Execution, Guide, Loop, LoopEntry, LoopPlan, Scope, TileId, World},
    term::{Term, VarSet},
};

/// How many loops of BEFORE are tried as the partner of one of AFTER.
const WINDOW: usize = 4;

/// Names a loop from round to round: its op, and how often that was executed before.
type LoopKey = (*const Op, usize);

/// The guesses about one carried value that have been struck off.
#[derive(Clone, Default)]
struct Struck {
    uniform: bool,
    clean: bool,
    /// Only values of the same class may be copies of one another.
    class: usize,
    leaders: FxHashSet<(usize, Distribution)>,
    /// A leader that looked right when another failed.
    hint: Option<(usize, Distribution)>,
}

/// What earlier rounds have learnt.
#[derive(Default)]
pub struct Lessons {
    carries: FxHashMap<LoopKey, Vec<Struck>>,
    memories: FxHashSet<(LoopKey, StorageId)>,
}

/// What one round assumed of one loop.
struct Guess {
    key: LoopKey,
    partner: Option<usize>,
    carries: Vec<CarryPlan>,
    shared: Vec<StorageId>,
}

/// The guesses of one side in one round.
#[derive(Default)]
pub struct Guesses {
    by_loop: Vec<Guess>,
    executions: FxHashMap<*const Op, usize>,
}

fn any_element(world: &World, scope: &Scope, ty: &Type, tile: TileId) -> (Term, Term) {
    let element = world.element(tile, scope.lane, &world.axes(ty.shape()));
    (element.value, element.poison)
}

fn is_uniform(world: &World, terms: &[Term]) -> bool {
    terms.iter().all(|&term| !world.terms.mentions(term, VarSet::LANE))
}

impl Guesses {
    /// Starts on a loop, guessing what can be said of it without looking at the other side.
    fn begin<'l>(
        &mut self,
        world: &World,
        entry: &LoopEntry,
        lessons: &'l mut Lessons,
        find_copies: bool,
    ) -> (Guess, &'l [Struck]) {
        let executions = self.executions.entry(entry.op).or_default();
        let key = (std::ptr::from_ref(entry.op), std::mem::replace(executions, *executions + 1));
        let struck = lessons.carries.entry(key).or_insert_with(|| vec![Struck::default(); entry.initial.len()]);
        let in_step = is_uniform(world, &[entry.scope.guard, entry.count]);
        let mut firsts = FxHashMap::default();
        let plan = |(position, (&(ty, initial), struck)): (usize, (&(&Type, TileId), &Struck))| {
            if entry.is_invariant(position) {
                return CarryPlan::Invariant;
            }
            let (value, poison) = any_element(world, &entry.scope, ty, initial);
            match find_copies.then(|| *firsts.entry((ty.clone(), struck.class, value, poison)).or_insert(position)) {
                Some(first) if first < position => CarryPlan::Copy(first),
                _ => CarryPlan::Unknown {
                    uniform: !struck.uniform && in_step && is_uniform(world, &[value, poison]),
                    clean: !struck.clean && poison == Term::FALSE,
                },
            }
        };
        let carries = entry.initial.iter().zip(&*struck).enumerate().map(plan).collect();
        (Guess { key, partner: None, carries, shared: Vec::new() }, struck)
    }

    fn commit<'p, 'a>(&mut self, guess: Guess, others: &'p [Loop<'a>]) -> LoopPlan<'p, 'a> {
        let partner = guess.partner.map(|number| &others[number]);
        let plan = LoopPlan { partner, carries: guess.carries.clone(), shared: guess.shared.clone() };
        self.by_loop.push(guess);
        plan
    }

    /// The loop of BEFORE that runs in step with this one.
    pub fn partner(&self, number: usize) -> Option<usize> {
        self.by_loop[number].partner
    }

    /// Strikes off the guesses that do not involve the other side and do not survive an iteration. Returns whether
    /// all did.
    pub fn confirm_own(&self, world: &World, execution: &Execution, lessons: &mut Lessons) -> bool {
        let mut all_hold = true;
        for (guess, executed) in self.by_loop.iter().zip(&execution.loops) {
            let struck = lessons.carries.get_mut(&guess.key).expect("it was entered when the loop was");
            let next = |position: usize| {
                any_element(world, &executed.body, executed.entry.initial[position].0, executed.carries[position].next)
            };
            let mut classes = FxHashMap::default();
            for (position, plan) in guess.carries.iter().enumerate() {
                let first = match *plan {
                    CarryPlan::Invariant | CarryPlan::Follow(..) => continue,
                    CarryPlan::Copy(first) => first,
                    CarryPlan::Unknown { uniform, clean } => {
                        let (value, poison) = next(position);
                        let (varies, spoils) =
                            (uniform && !is_uniform(world, &[value, poison]), clean && poison != Term::FALSE);
                        struck[position].uniform |= varies;
                        struck[position].clean |= spoils;
                        all_hold &= !varies && !spoils;
                        position
                    }
                };
                struck[position].class = *classes.entry((first, next(position))).or_insert(position);
                all_hold &= struck[position].class == first;
            }
        }
        all_hold
    }

    /// The same for the guesses that relate AFTER to BEFORE.
    pub fn confirm_relations(
        &self,
        check: &Refinement,
        before: &Execution,
        after: &Execution,
        lessons: &mut Lessons,
    ) -> bool {
        let world = check.prover.world;
        let mut all_hold = true;
        for (guess, follower) in self.by_loop.iter().zip(&after.loops) {
            let Some(leader) = guess.partner.map(|number| &before.loops[number]) else { continue };
            for (position, plan) in guess.carries.iter().enumerate() {
                let CarryPlan::Follow(followed, split) = plan else { continue };
                let (ty, next) = (follower.entry.initial[position].0, follower.carries[position].next);
                let claim = |followed: usize, split: &Distribution, lane| {
                    follows(world, &follower.body, leader.carries[followed].next, split, ty, next, lane)
                };
                if check.on_lanes(follower.body.lane, Use::Assumed, |lane| claim(*followed, split, lane)).is_err() {
                    let struck = &mut lessons.carries.get_mut(&guess.key).expect("it was entered")[position];
                    struck.leaders.insert((*followed, split.clone()));
                    let hint = leaders(world, &leader.entry, ty, position, struck).find(|(other, split)| {
                        let (_, before, after) = claim(*other, split, follower.body.lane);
                        before.value == after.value
                    });
                    (struck.hint, all_hold) = (hint, false);
                }
            }
            // With equal counts, the iterations that the follower does not run change nothing on either side.
            let scope = if leader.entry.count == follower.entry.count { &follower.body } else { &follower.entry.scope };
            let written = follower.memories.iter().map(|memory| memory.end).zip(&follower.entry.extents);
            for (new, extent) in written.filter(|(new, _)| guess.shared.contains(&new.storage)) {
                let old = leader.memory(new.storage).expect("both loops write it").end;
                if check.memory(old, new, extent, &scope.uniform, Use::Assumed).is_err() {
                    lessons.memories.insert((guess.key, new.storage));
                    all_hold = false;
                }
            }
        }
        all_hold
    }
}

/// The claim that `piece`, of type `ty`, is `lane`'s part of `whole`.
fn follows(
    world: &World,
    scope: &Scope,
    whole: TileId,
    split: &Distribution,
    ty: &Type,
    piece: TileId,
    lane: Term,
) -> Claim {
    let index = world.axes(ty.shape());
    (
        world.at_lane(scope.path, lane),
        world.piece(whole, split, ty.shape(), lane, &index),
        world.element(piece, lane, &index),
    )
}

/// The carried values of `leader` that one of type `ty` at `position` may still be a piece of, likeliest first.
fn leaders(
    world: &World,
    leader: &LoopEntry,
    ty: &Type,
    position: usize,
    struck: &Struck,
) -> impl Iterator<Item = (usize, Distribution)> {
    let count = leader.initial.len();
    let alike =
        (0..count).map(move |k| (position + k) % count).filter(|&k| leader.initial[k].0.element() == ty.element());
    let splits = |k: usize| Distribution::candidates(leader.initial[k].0.shape(), ty.shape(), world.launch.lanes);
    let all = alike.flat_map(move |k| splits(k).into_iter().map(move |split| (k, split)));
    all.filter(|candidate| !struck.leaders.contains(candidate))
}

/// Guides the execution of BEFORE.
pub struct Leader<'l> {
    pub lessons: &'l mut Lessons,
    pub guesses: Guesses,
}

impl<'a> Guide<'a> for Leader<'_> {
    fn plan(&mut self, world: &World<'a>, entry: &LoopEntry<'a>) -> LoopPlan<'_, 'a> {
        let (guess, _) = self.guesses.begin(world, entry, self.lessons, true);
        self.guesses.commit(guess, &[])
    }
}

/// Guides the execution of AFTER, pairing its loops with those of BEFORE.
pub struct Follower<'l, 'w, 'a> {
    check: &'l Refinement<'w, 'a>,
    before: &'l Execution<'a>,
    lessons: &'l mut Lessons,
    /// BEFORE's loops that have no follower yet, by the loop around them.
    unpaired: FxHashMap<Option<usize>, BTreeSet<usize>>,
    last_paired: usize,
    pub guesses: Guesses,
}

fn parent(entry: &LoopEntry) -> Option<usize> {
    entry.scope.loops.last().map(|&(number, _)| number)
}

impl<'l, 'w, 'a> Follower<'l, 'w, 'a> {
    pub fn new(check: &'l Refinement<'w, 'a>, before: &'l Execution<'a>, lessons: &'l mut Lessons) -> Self {
        let mut unpaired: FxHashMap<_, BTreeSet<_>> = FxHashMap::default();
        for Loop { entry, .. } in &before.loops {
            unpaired.entry(parent(entry)).or_default().insert(entry.number);
        }
        Self { check, before, lessons, unpaired, last_paired: 0, guesses: Guesses::default() }
    }

    /// A loop of BEFORE that is reached whenever this one is, and then runs as often.
    fn pair(&mut self, entry: &LoopEntry<'a>) -> Option<usize> {
        let d = &self.check.prover.world.terms;
        let around = match parent(entry) {
            Some(number) => Some(self.guesses.partner(number)?),
            None => None,
        };
        let unpaired = self.unpaired.get_mut(&around)?;
        let mut candidates: Vec<usize> =
            unpaired.iter().take(WINDOW).chain(unpaired.range(self.last_paired..).take(WINDOW)).copied().collect();
        candidates.sort_unstable();
        candidates.dedup();
        if candidates.len() > 1 {
            let own = fingerprint(self.check.prover.world, entry);
            candidates.sort_by_cached_key(|&number| {
                distance(&own, &fingerprint(self.check.prover.world, &self.before.loops[number].entry))
            });
        }
        let found = candidates.into_iter().find(|&number| {
            let other = &self.before.loops[number].entry;
            // A `while` loop takes on its partner's count, and must then show that it stops there.
            let is_while = entry.op.kind == OpKind::While;
            let count = if is_while { other.count } else { entry.count };
            let runs = |count| d.less(d.int(0), count);
            let counts_differ = d.and(d.differ(count, other.count), d.or(runs(count), runs(other.count)));
            is_while == (other.op.kind == OpKind::While)
                && self
                    .check
                    .prover
                    .exclude(d.and(entry.scope.path, d.or(d.not(other.scope.guard), counts_differ)))
                    .is_ok()
        })?;
        unpaired.remove(&found);
        self.last_paired = found;
        Some(found)
    }
}

impl<'a> Guide<'a> for Follower<'_, '_, 'a> {
    fn plan(&mut self, world: &World<'a>, entry: &LoopEntry<'a>) -> LoopPlan<'_, 'a> {
        let partner = self.pair(entry);
        let (check, scope) = (self.check, &entry.scope);
        let (mut guess, struck) = self.guesses.begin(world, entry, self.lessons, false);
        guess.partner = partner;
        let Some(leader) = partner.map(|number| &self.before.loops[number]) else {
            return self.guesses.commit(guess, &[]);
        };
        for (position, &(ty, initial)) in entry.initial.iter().enumerate() {
            let claim = |(other, split): &(usize, Distribution), lane| {
                follows(world, scope, leader.entry.initial[*other].1, split, ty, initial, lane)
            };
            let candidates = || leaders(world, &leader.entry, ty, position, &struck[position]);
            let hinted = struck[position].hint.clone().into_iter();
            let found = hinted
                .chain(candidates())
                .find(|candidate| check.holds_quickly(claim(candidate, scope.lane), Use::Assumed));
            let proved =
                |candidate: &_| check.on_lanes(scope.lane, Use::Assumed, |lane| claim(candidate, lane)).is_ok();
            if let Some((other, split)) = found.or_else(|| candidates().take(2 * WINDOW).find(proved)) {
                guess.carries[position] = CarryPlan::Follow(other, split);
            }
        }
        for (own, extent) in entry.memories.iter().zip(&entry.extents) {
            let theirs =
                leader.memory(own.storage).filter(|_| !self.lessons.memories.contains(&(guess.key, own.storage)));
            if theirs
                .is_some_and(|theirs| check.memory(theirs.entry, *own, extent, &scope.uniform, Use::Assumed).is_ok())
            {
                guess.shared.push(own.storage);
            }
        }
        // Buffers that may overlap were compared as one memory, so they stand or fall together.
        if !world.overlapping().iter().all(|id| guess.shared.contains(id)) {
            guess.shared.retain(|id| !world.overlapping().contains(id));
        }
        self.guesses.commit(guess, &self.before.loops)
    }
}

/// A trait of a loop that passes tend to leave alone, for choosing among its siblings.
#[derive(PartialEq, Eq, Hash)]
enum Feature {
    Arithmetic(ScalarOp),
    Carries(ScalarType),
    NestedLoop,
    Calls(Arc<str>),
    Writes(StorageId),
}

fn fingerprint(world: &World, entry: &LoopEntry) -> FxHashSet<Feature> {
    let outside = entry
        .memories
        .iter()
        .map(|memory| memory.storage)
        .filter(|&id| world.launch.buffers.get(id).is_some_and(|buffer| buffer.compared));
    let mut features: FxHashSet<_> = outside.map(Feature::Writes).collect();
    features.extend(entry.initial.iter().map(|(ty, _)| Feature::Carries(ty.element())));
    let mut visit = |op: &Op| {
        features.extend(match &op.kind {
            OpKind::Scalar(op @ (ScalarOp::Int(..) | ScalarOp::Float(..))) => Some(Feature::Arithmetic(*op)),
            OpKind::Opaque { name, .. } | OpKind::Call(name) => Some(Feature::Calls(name.clone())),
            OpKind::For { .. } | OpKind::While => Some(Feature::NestedLoop),
            _ => None,
        });
    };
    entry.op.regions.iter().for_each(|region| region.walk(&mut visit));
    features
}

/// How unlike two loops are: first in their effects, then in what `after` has gained, then in what it has lost.
fn distance(after: &FxHashSet<Feature>, before: &FxHashSet<Feature>) -> [usize; 3] {
    let effects =
        after.symmetric_difference(before).filter(|feature| matches!(feature, Feature::Calls(_) | Feature::Writes(_)));
    [effects.count(), after.difference(before).count(), before.difference(after).count()]
}
