//! One attempt to prove that AFTER refines BEFORE, under one [`Mode`].
//!
//! Both sides are executed symbolically. BEFORE's hazards are assumed not to happen. Then it is shown that AFTER has
//! no hazard and no race, that each lane makes the same calls, and that results and final memory are the same. The
//! first step at which the real runs could part would break one of these, so they may all be assumed of one another.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::{
    Pair,
    induction::{Follower, Guesses, Leader, Lessons},
    model::environment_of,
    prover::{Effort, Prover, Unproved},
    races::for_each_race,
    refinement::{Refinement, Use},
    witness::{self, Witness},
};
use crate::{
    interpreter::environment::Environment,
    ir::Span,
    limits::Deadline,
    semantics::{
        Domain,
        buffers::Buffer,
        launch::Side,
        view::{StorageId, View},
    },
    symbolic::{Event, Execution, Halt, Mode, World, Written, execute},
    term::{Abandoned, Term},
};

/// How many failed obligations to gather inputs from before giving up.
const MAX_FAILURES: usize = 4;
const MAX_ROUNDS: usize = 64;

pub struct Proof {
    pub mode: Mode,
    pub witness: Witness,
    /// Whether it only covers the runs in which every loop stays within the mode's bound.
    pub truncated: bool,
    /// Whether either side writes a buffer whose bytes another buffer, or another of its elements, may share.
    pub writes_shared_bytes: bool,
    /// Whether it rests on `index` inputs being near zero.
    pub uses_bounded_indices: bool,
    pub has_events: bool,
}

/// Why there is no proof.
pub enum Failure {
    Halted(Halt),
    Open {
        /// The first obligation that was not discharged, and why.
        reason: String,
        /// Inputs on which some obligation seems to fail.
        suspects: Vec<Environment>,
    },
}

impl<T: Into<Halt>> From<T> for Failure {
    fn from(halt: T) -> Self {
        Self::Halted(halt.into())
    }
}

pub fn attempt(pair: &Pair, mode: Mode, effort: Effort, deadline: Deadline) -> Result<Proof, Failure> {
    let (mut lessons, mut suspects) = (Lessons::default(), Vec::new());
    for _ in 0..MAX_ROUNDS {
        let world = World::new(pair.launch, mode, deadline);
        let mut leader = Leader { lessons: &mut lessons, guesses: Guesses::default() };
        let before = execute(&world, pair.before, Side::Before, false, &mut leader)?;
        let own_guesses = leader.guesses;
        let check = Refinement::new(Prover::new(&world, &before.hazards, effort, deadline));
        let mut follower = Follower::new(&check, &before, &mut lessons);
        let after = execute(&world, pair.after, Side::After, pair.before.has_loose_reductions(), &mut follower)?;
        let guesses = follower.guesses;
        let settled = own_guesses.confirm_own(&world, &before, &mut lessons)
            & guesses.confirm_own(&world, &after, &mut lessons)
            & guesses.confirm_relations(&check, &before, &after, &mut lessons);
        world.terms.status()?;
        let obligations =
            Obligations { pair, check: &check, before: &before, after: &after, guesses: &guesses, failed: Vec::new() };
        let outcome = settled.then(|| obligations.conclude());
        // A guess that fails in some iteration is as good a lead as an obligation that fails.
        let models = check.prover.models.take();
        let leads = || models.iter().take(2 * MAX_FAILURES).map(|model| environment_of(pair, &world, &before, model));
        match outcome {
            Some(Ok(proof)) => return world.terms.status().map(|()| proof).map_err(Failure::from),
            Some(Err(reason)) => {
                return Err(Failure::Open { reason, suspects: suspects.into_iter().chain(leads()).collect() });
            }
            None => suspects.extend(leads().take((2 * MAX_FAILURES).saturating_sub(suspects.len()))),
        }
    }
    Err(Abandoned::Beyond("the search for loop invariants did not settle").into())
}

struct Obligations<'o, 'w, 'a> {
    pair: &'o Pair<'a>,
    check: &'o Refinement<'w, 'a>,
    before: &'o Execution<'a>,
    after: &'o Execution<'a>,
    guesses: &'o Guesses,
    failed: Vec<(String, Unproved)>,
}

/// Enough obligations have failed.
struct GiveUp;

impl Obligations<'_, '_, '_> {
    /// The proof, or why there is none.
    fn conclude(mut self) -> Result<Proof, String> {
        let (pair, world) = (self.pair, self.check.prover.world);
        let _ = self.hazards().and_then(|()| self.races()).and_then(|()| self.events()).and_then(|()| self.outputs());
        let Some((claim, why)) = self.failed.first() else {
            // Overlap is only tried once there is a proof without it, whose witness serves.
            let witness = if world.mode.overlap {
                Witness::default()
            } else {
                witness::find(pair, &self.check.prover, self.before)
            };
            let mut written = [self.before, self.after]
                .into_iter()
                .flat_map(|side| &side.accesses)
                .filter(|access| access.stored.is_some());
            return Ok(Proof {
                mode: world.mode,
                witness,
                truncated: self.before.truncated || self.after.truncated,
                writes_shared_bytes: written.any(|access| pair.launch.buffers.may_share_bytes(access.storage)),
                uses_bounded_indices: world.has_bounded_input(),
                has_events: !self.before.events.is_empty(),
            });
        };
        let why = match (world.terms.status(), why) {
            (Err(abandoned), _) => abandoned.to_string(),
            (_, Unproved::Undecided(why)) => why.clone(),
            (_, Unproved::NotAsked) => "the two sides do not line up".to_owned(),
            (_, Unproved::Model) => "the solver's counterexample does not replay".to_owned(),
        };
        Err(format!("could not show that {claim}: {why}"))
    }

    fn note(&mut self, outcome: Result<(), Unproved>, claim: impl FnOnce() -> String) -> Result<(), GiveUp> {
        let Err(why) = outcome else { return Ok(()) };
        let may_find_more = matches!(why, Unproved::Model);
        self.failed.push((claim(), why));
        if may_find_more && self.failed.len() < MAX_FAILURES { Ok(()) } else { Err(GiveUp) }
    }

    fn hazards(&mut self) -> Result<(), GiveUp> {
        self.after.hazards.iter().try_for_each(|hazard| {
            let claim = || format!("the op at line {} of AFTER never {}", hazard.span.line, hazard.what);
            self.note(self.check.prover.exclude_hazard(hazard), claim)
        })
    }

    fn races(&mut self) -> Result<(), GiveUp> {
        let (prover, before) = (&self.check.prover, self.before);
        // A race that BEFORE has as well makes BEFORE undefined.
        let inherited = OnceCell::new();
        let find_inherited = || {
            let mut races = FxHashSet::default();
            let Ok(()) = for_each_race::<std::convert::Infallible>(prover.world, before, |race| {
                races.extend(race.identity());
                Ok(())
            });
            races
        };
        for_each_race(prover.world, self.after, |race| {
            if !before.has_nested_barrier
                && race.identity().is_some_and(|race| inherited.get_or_init(find_inherited).contains(&race))
            {
                return Ok(());
            }
            let [a, b] = race.spans.map(|span: Span| span.line);
            self.note(prover.exclude(race.violation), || {
                format!("the accesses at lines {a} and {b} of AFTER never race")
            })
        })
    }

    fn events(&mut self) -> Result<(), GiveUp> {
        let (before, after) = (&self.before.events, &self.after.events);
        for (old, new) in before.iter().zip(after) {
            let claim = || {
                format!(
                    "{} at line {} of AFTER is the call at line {} of BEFORE",
                    new.signature.name(),
                    new.span.line,
                    old.span.line
                )
            };
            self.note(self.same_event(old, new), claim)?;
        }
        let outcome = if before.len() == after.len() { Ok(()) } else { Err(Unproved::NotAsked) };
        self.note(outcome, || "both sides make the same calls".to_owned())
    }

    /// Events at the same place in paired loops, on the same lanes, make the same sequence on each lane.
    fn same_event(&self, old: &Event, new: &Event) -> Result<(), Unproved> {
        let (world, d) = (self.check.prover.world, &self.check.prover.world.terms);
        let partners = new.scope.loops.iter().map(|&(number, _)| self.guesses.partner(number));
        if old.signature != new.signature || !partners.eq(old.scope.loops.iter().map(|&(number, _)| Some(number))) {
            return Err(Unproved::NotAsked);
        }
        let path = new.scope.path;
        self.check.prover.exclude(d.select_truth(path, d.not(old.scope.path), old.scope.path))?;
        for (old_operand, new_operand) in old.operands.iter().zip(&new.operands) {
            if let Some((a, b)) = old_operand.view.as_deref().zip(new_operand.view.as_deref()) {
                let parts = |view: &View<Term>| {
                    view.origin
                        .iter()
                        .copied()
                        .chain(view.axes.iter().flat_map(|axis| [axis.size, axis.stride]))
                        .collect::<Vec<_>>()
                };
                let walks = |view: &View<Term>| view.axes.iter().map(|axis| axis.coordinate).collect::<Vec<_>>();
                if a.storage != b.storage || walks(a) != walks(b) {
                    return Err(Unproved::NotAsked);
                }
                self.check
                    .prover
                    .exclude(d.and(path, d.any(parts(a).into_iter().zip(parts(b)).map(|(a, b)| d.differ(a, b)))))?;
            }
            self.check.on_lanes(new.scope.lane, Use::Final, |lane| {
                let [before, after] =
                    [old_operand, new_operand].map(|operand| world.element(operand.tile, lane, &new_operand.index));
                (world.at_lane(d.and(path, new_operand.exists), lane), before, after)
            })?;
        }
        Ok(())
    }

    fn outputs(&mut self) -> Result<(), GiveUp> {
        let (check, world) = (self.check, self.check.prover.world);
        for (number, ty) in self.pair.before.function.results.iter().enumerate() {
            let index = world.axes(ty.shape());
            let outcome = check.on_lanes(world.lane, Use::Final, |lane| {
                let [before, after] =
                    [self.before, self.after].map(|side| world.element(side.results[number], lane, &index));
                (Term::TRUE, before, after)
            });
            self.note(outcome, || format!("result {number} is the same"))?;
        }
        let is_observable = |(id, buffer): &(StorageId, &Buffer)| buffer.compared || world.overlapping().contains(id);
        for (id, buffer) in self.pair.launch.buffers.iter().filter(is_observable) {
            let [before, after] = [Side::Before, Side::After].map(|side| world.now(side, id));
            let outcome = check.memory(before, after, &Written::Anywhere, &[], Use::Final);
            self.note(outcome, || format!("{} ends up the same", buffer.name))?;
        }
        Ok(())
    }
}
