//! Runs each distinct comparison once, and shares the time among them.
//!
//! In the first round each job gets an equal part of the time that is left, so a hard one cannot starve the others.
//! Most need far less, and a second round gives what they saved to those that may have run short.

use std::{
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use rustc_hash::FxHashMap;

use super::{
    Label, Note, Step,
    comparison::{Comparison, Key},
};
use crate::{
    check::{CheckError, CheckOptions, Report, Verdict},
    limits::{Deadline, TimedOut},
};

pub struct Jobs {
    jobs: Vec<Job>,
    positions: FxHashMap<Key, usize>,
}

struct Job {
    comparison: Comparison,
    latest: Mutex<Option<Attempt>>,
}

#[derive(Clone)]
struct Attempt {
    outcome: Result<Report, CheckError>,
    time: Duration,
    /// The time that it was given.
    budget: Duration,
}

impl Attempt {
    /// Whether more time could change the outcome.
    fn may_have_run_short(&self) -> bool {
        /// The checker gives a single proof only a fraction of its budget, so it may give up well before the end.
        const FRACTION: u32 = 8;
        let mut judgements = self.outcome.iter().flat_map(Report::judgements);
        self.time >= self.budget / FRACTION
            && judgements.any(|judgement| matches!(judgement.verdict, Verdict::Unknown(_) | Verdict::Bounded(_)))
    }

    fn is_refuted(&self) -> bool {
        self.outcome.as_ref().is_ok_and(|report| report.verdict().kind().is_some())
    }
}

impl Job {
    fn latest(&self) -> Option<Attempt> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn attempt(&self, options: &CheckOptions, deadline: Deadline) {
        let (start, budget) = (Instant::now(), deadline.remaining().unwrap_or(Duration::MAX));
        let earlier = self.latest();
        if earlier.as_ref().is_some_and(|earlier| budget <= earlier.budget) {
            return;
        }
        let outcome = self.comparison.check(&CheckOptions { deadline, ..options.clone() });
        let time = start.elapsed() + earlier.map_or(Duration::ZERO, |earlier| earlier.time);
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = Some(Attempt { outcome, time, budget });
    }
}

impl Jobs {
    pub fn new<'a>(comparisons: impl Iterator<Item = &'a Comparison>) -> Self {
        let (mut jobs, mut positions) = (Vec::new(), FxHashMap::default());
        for comparison in comparisons {
            positions.entry(comparison.key()).or_insert_with(|| {
                jobs.push(Job { comparison: comparison.clone(), latest: Mutex::new(None) });
                jobs.len() - 1
            });
        }
        Self { jobs, positions }
    }

    pub fn run(&self, options: &CheckOptions) {
        run_round(&Vec::from_iter(&self.jobs), options);
        let deserves_more =
            |job: &&Job| job.latest().is_some_and(|attempt| attempt.may_have_run_short() && !attempt.is_refuted());
        run_round(&Vec::from_iter(self.jobs.iter().filter(deserves_more)), options);
    }

    pub fn progress(&self) -> (usize, usize) {
        let is_done = |job: &&Job| job.latest.lock().is_ok_and(|latest| latest.is_some());
        (self.jobs.iter().filter(is_done).count(), self.jobs.len())
    }

    /// What is known so far of one of the comparisons given to [`Self::new`].
    pub fn step(&self, label: &Label, comparison: &Comparison, note: Option<Note>) -> Step {
        let (outcome, time) = match self.jobs[self.positions[&comparison.key()]].latest() {
            Some(Attempt { outcome, time, .. }) => (outcome, time),
            None => (Ok(Report::of_file(Verdict::Unknown(TimedOut.to_string()))), Duration::ZERO),
        };
        Step { label: label.clone(), outcome: comparison.locate(outcome), note, time }
    }
}

/// Each thread takes the next job in order. With a parallel iterator, a thread that waits for the functions of its own
/// job could steal a whole other job, and the first would overrun its share.
fn run_round(jobs: &[&Job], options: &CheckOptions) {
    let next = AtomicUsize::new(0);
    rayon::broadcast(|pool| {
        loop {
            let position = next.fetch_add(1, Ordering::Relaxed);
            let Some(job) = jobs.get(position) else { break };
            let turns_left = (jobs.len() - position).div_ceil(pool.num_threads());
            job.attempt(options, options.deadline.share(turns_left.try_into().unwrap_or(u32::MAX)));
        }
    });
}
