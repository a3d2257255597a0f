//! Decides one function, by trying proofs and counterexamples from the cheapest on.
//!
//! It first assumes all that a user could grant, since `conditional` takes precedence over `refuted`. If that gives
//! a proof, it then tries to do without whatever was not granted.

use super::{
    Assume, Assumption, Pair, Verdict,
    finding::Counterexample,
    proof::{Failure, Proof, attempt},
    prover::Effort,
    search::{FEW_STEPS, MANY_STEPS, Search, thorough_steps},
    trials::RANDOM_TRIAL,
};
use crate::{
    limits::{Deadline, TimedOut},
    semantics::buffers::overlaps_itself,
    symbolic::{Halt, Loops, Mode},
};

const PLAIN: Mode = Mode { overlap: false, reassociate: false, expand: false, loops: Loops::Induct };
/// How often loops are unrolled once induction has failed.
const BOUND: i64 = 4;

/// The function is decided without a proof.
type Decided = Verdict;

struct Strategy<'p, 'a> {
    pair: &'p Pair<'a>,
    granted: Assume,
    /// The most that a user could sensibly grant.
    generous: Assume,
    deadline: Deadline,
    /// Why the first thorough attempt failed.
    reason: Option<String>,
}

pub fn decide(pair: &Pair, granted: Assume, deadline: Deadline) -> (Verdict, Vec<Assumption>) {
    // No step of a tile program regroups sums, and allowing for it would hide what a long computation shows.
    let generous = Assume { no_alias: true, reassoc: granted.reassoc || pair.before.function.tiling.is_none() };
    let mut strategy = Strategy { pair, granted, generous, deadline, reason: None };
    let mut assumptions = Vec::from_iter((pair.launch.lanes > 1).then_some(Assumption::Warp));
    let verdict = strategy
        .find_proof()
        .and_then(|proof| strategy.conclude(proof, &mut assumptions))
        .unwrap_or_else(|verdict| verdict);
    assumptions.sort();
    (verdict, assumptions)
}

fn refuted(counterexample: Option<Counterexample>) -> Result<(), Decided> {
    counterexample.map_or(Ok(()), |counterexample| Err(Verdict::Refuted(Box::new(counterexample))))
}

impl<'p, 'a> Strategy<'p, 'a> {
    fn search(&self, assume: Assume) -> Search<'p, 'a> {
        Search { pair: self.pair, assume, deadline: self.deadline.share(2) }
    }

    /// One attempt. If it fails, the inputs that it suspects are replayed under `assume`.
    fn prove(&mut self, mode: Mode, effort: Effort, assume: Assume) -> Result<Option<Proof>, Decided> {
        let deadline = if effort == Effort::Quick { self.deadline } else { self.deadline.share(3) };
        let reason = match attempt(self.pair, mode, effort, deadline) {
            Ok(proof) => return Ok(Some(proof)),
            Err(Failure::Halted(Halt::Unsupported(side, unsupported))) => {
                return Err(Verdict::Unsupported(side, unsupported));
            }
            Err(Failure::Halted(Halt::Abandoned(why))) => why.to_string(),
            Err(Failure::Open { reason, suspects }) => {
                refuted(self.search(assume).among_suspects(&suspects))?;
                reason
            }
        };
        if effort == Effort::Full {
            self.reason.get_or_insert(reason);
        }
        Ok(None)
    }

    /// Tries `mode` with exact floats, then with regrouping.
    fn prove_either_way(&mut self, mode: Mode, effort: Effort) -> Result<Option<Proof>, Decided> {
        match self.prove(mode, effort, self.generous)? {
            None if self.generous.reassoc && self.pair.before.has_float_sums => {
                self.prove(Mode { reassociate: true, ..mode }, effort, self.generous)
            }
            proof => Ok(proof),
        }
    }

    fn find_proof(&mut self) -> Result<Proof, Decided> {
        let has_loops = self.pair.before.has_loops || self.pair.after.has_loops;
        if let Some(proof) = self.prove_either_way(PLAIN, Effort::Quick)? {
            return Ok(proof);
        }
        refuted(self.search(self.generous).among_trials(0..24, FEW_STEPS))?;
        if self.pair.before.function.tiling.is_some() {
            // Real tiles outgrow those steps, and counting through them overflows their floats.
            refuted(
                self.search(self.generous).among_trials(RANDOM_TRIAL..RANDOM_TRIAL + 1, thorough_steps(self.pair)),
            )?;
        }
        let unrolled = Mode { loops: Loops::UnrollConstant, ..PLAIN };
        let expanded = Mode { expand: true, ..PLAIN };
        let ladder = [
            (has_loops, unrolled, Effort::Quick),
            (true, expanded, Effort::Quick),
            (true, PLAIN, Effort::Full),
            (true, Mode { expand: true, ..unrolled }, Effort::Full),
        ];
        for (_, mode, effort) in ladder.into_iter().filter(|&(applies, ..)| applies) {
            if let Some(proof) = self.prove_either_way(mode, effort)? {
                return Ok(proof);
            }
            if mode == PLAIN {
                refuted(self.search(self.generous).among_trials(0..8, thorough_steps(self.pair)))?;
            }
        }
        let bounded = Mode { loops: Loops::Bounded(BOUND), reassociate: self.granted.reassoc, ..PLAIN };
        let proof = if has_loops { self.prove(bounded, Effort::Full, self.generous)? } else { None };
        refuted(self.search(self.generous).among_trials(8..600, MANY_STEPS / 2))?;
        if self.granted != self.generous && self.pair.before.function.tiling.is_none() {
            refuted(self.search(self.granted).among_trials(0..100, MANY_STEPS / 2))?;
        }
        proof.ok_or_else(|| self.unknown())
    }

    fn unknown(&mut self) -> Verdict {
        Verdict::Unknown(self.reason.take().unwrap_or_else(|| TimedOut.to_string()))
    }

    /// Turns a proof under generous assumptions into a verdict under those that were granted.
    fn conclude(&mut self, mut proof: Proof, assumptions: &mut Vec<Assumption>) -> Result<Verdict, Decided> {
        self.require_witness(&mut proof)?;
        let mut counterexample = None;
        let mut needs = Assume::default();
        if proof.mode.reassociate && !self.granted.reassoc {
            let exact = Mode { reassociate: false, ..proof.mode };
            match self.prove_without(exact, Assume { reassoc: false, ..self.generous }, &mut counterexample) {
                Some(exact) => proof.mode = exact.mode,
                None => needs.reassoc = true,
            }
        }
        let mut rests_on_no_alias = proof.writes_shared_bytes || self.after_claims_no_alias();
        if rests_on_no_alias && !self.granted.no_alias {
            let overlapping = Mode { overlap: true, ..proof.mode };
            let is_proved = self
                .prove_without(overlapping, Assume { no_alias: false, ..self.generous }, &mut counterexample)
                .is_some();
            (needs.no_alias, rests_on_no_alias) = (!is_proved, !is_proved);
        }
        let rested_on = [
            (rests_on_no_alias, Assumption::NoAlias),
            (proof.mode.reassociate, Assumption::Reassoc),
            (proof.uses_bounded_indices, Assumption::BoundedIndex),
            (proof.has_events, Assumption::UnknownOps),
        ];
        assumptions.extend(rested_on.into_iter().filter_map(|(applies, assumption)| applies.then_some(assumption)));
        Ok(match counterexample {
            Some(counterexample) if proof.truncated => Verdict::Refuted(counterexample),
            None if proof.truncated && needs != Assume::default() => self.unknown(),
            None if proof.truncated => Verdict::Bounded(BOUND),
            _ if needs != Assume::default() => Verdict::Conditional { needs, counterexample },
            _ => Verdict::Proved { restrictions: proof.witness.restrictions },
        })
    }

    fn require_witness(&mut self, proof: &mut Proof) -> Result<(), Decided> {
        let search = self.search(self.generous);
        if proof.witness.found || search.finds_witness(proof.witness.candidate.take()) {
            return Ok(());
        }
        match self.prove(proof.mode, Effort::Full, self.generous)?.map(|proof| proof.witness) {
            Some(witness) if witness.found || search.finds_witness(witness.candidate.clone()) => Ok(()),
            _ => Err(Verdict::Unknown("no input was found on which BEFORE is defined".to_owned())),
        }
    }

    /// Whether AFTER marks an argument `llvm.noalias` that BEFORE lets overlap.
    fn after_claims_no_alias(&self) -> bool {
        let buffers = &self.pair.launch.buffers;
        let mut arguments = buffers.overlapping().iter().filter_map(|&id| buffers[id].argument);
        arguments.any(|position| self.pair.after.function.parameters[position].no_alias)
    }

    /// Proves under the stricter `mode`, or else looks for a counterexample under `assume`.
    fn prove_without(
        &mut self,
        mode: Mode,
        assume: Assume,
        counterexample: &mut Option<Box<Counterexample>>,
    ) -> Option<Proof> {
        let buffers = &self.pair.launch.buffers;
        let may_fold = buffers.iter().any(|(_, buffer)| overlaps_itself(&buffer.ty).is_none());
        let provable = !(mode.overlap && (self.after_claims_no_alias() || may_fold));
        let mut attempt = || {
            if provable && let Some(proof) = self.prove(mode, Effort::Quick, assume)? {
                return Ok(Some(proof));
            }
            refuted(self.search(assume).among_trials(0..24, FEW_STEPS))?;
            if provable { self.prove(mode, Effort::Full, assume) } else { Ok(None) }
        };
        attempt().unwrap_or_else(|verdict| {
            if let Verdict::Refuted(found) = verdict {
                counterexample.get_or_insert(found);
            }
            None
        })
    }
}
