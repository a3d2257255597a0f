//! Searches for the lowest packing with a SAT solver.
//!
//! Any packing can be pushed down until each offset is a sum of sizes, so only those sums are candidates, and the
//! formula does not grow with the tiles. Each item has one variable for each candidate: whether it lies that high or
//! higher. The budget counts clauses and learning, not time, so the outcome is the same on every machine.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::problem::Problem;
use crate::{
    limits::{Deadline, TimedOut},
    passes::memory::Packing,
    solver::sat::{Clauses, Literal, Solution},
};

const MAX_ITEMS: usize = 1024;
const MAX_CANDIDATES: usize = 4096;
const MAX_CLAUSES: usize = 250_000;
const MAX_PROBES: usize = 8;
/// How much the solver may learn in one probe, in bytes of proof.
const EFFORT: usize = 256 << 10;

/// Two items that may not simply overlap.
struct Conflict {
    items: [usize; 2],
    may_coincide: bool,
}

/// Offsets that are no worse than `best`, whose height is above `bound`.
pub fn improve(
    problem: &Problem<'_>,
    mut best: Vec<i64>,
    bound: i64,
    deadline: Deadline,
) -> Result<(Vec<i64>, Packing), TimedOut> {
    let Some(sums) = candidates(problem, problem.height(&best)) else { return Ok((best, Packing::BestFound)) };
    let conflicts = conflicts(problem);
    let rank = |height| sums.partition_point(|&sum| sum < height);
    // The heights before `possible` are ruled out, and those before `open` are not worth another probe.
    let (mut possible, mut open, mut reached) = (rank(bound), rank(bound), sums.len());
    for probe in 0..MAX_PROBES {
        if open >= reached {
            break;
        }
        // The bound can usually be met.
        let tried = if probe == 0 { open } else { open.midpoint(reached) };
        let encoding = Encoding::new(problem, &conflicts, &sums[..=tried]);
        match encoding.map_or(Ok(Solution::Undecided), |encoding| encoding.solve(deadline))? {
            Solution::Found(offsets) => (reached, best) = (rank(problem.height(&offsets)), offsets),
            Solution::Impossible => (possible, open) = (tried + 1, tried + 1),
            Solution::Undecided => open = tried + 1,
        }
    }
    Ok((best, if possible >= reached { Packing::Optimal } else { Packing::BestFound }))
}

/// The sums of sizes below `limit`, ascending. `None` if the problem is too large.
fn candidates(problem: &Problem<'_>, limit: i64) -> Option<Vec<i64>> {
    if problem.items.len() > MAX_ITEMS {
        return None;
    }
    let mut sums = BTreeSet::from([0]);
    for item in &problem.items {
        sums.extend(sums.iter().map(|sum| sum + item.bytes).take_while(|&sum| sum < limit).collect_vec());
        if sums.len() > MAX_CANDIDATES {
            return None;
        }
    }
    Some(sums.into_iter().collect())
}

fn conflicts(Problem { items, overlays }: &Problem<'_>) -> Vec<Conflict> {
    let pairs = (0..items.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
    let conflicts = pairs.filter_map(|[first, second]| {
        let may_coincide = !items[first].life.overlaps(&items[second].life);
        (!may_coincide || overlays[first].contains(&second))
            .then_some(Conflict { items: [first, second], may_coincide })
    });
    conflicts.collect()
}

struct Encoding<'a> {
    clauses: Clauses,
    sums: &'a [i64],
    /// For each item and each sum at which it fits, whether its offset is at least that.
    at_least: Vec<Vec<Literal>>,
}

impl<'a> Encoding<'a> {
    /// The packings that are no higher than the last of `sums`. `None` if that takes too many clauses.
    fn new(problem: &Problem<'_>, conflicts: &[Conflict], sums: &'a [i64]) -> Option<Self> {
        if (2 * conflicts.len() + problem.items.len()) * sums.len() > MAX_CLAUSES {
            return None;
        }
        let (height, mut clauses) = (*sums.last()?, Clauses::default());
        let at_least = problem.items.iter().map(|item| {
            let fitting = sums.iter().take_while(|&sum| sum + item.bytes <= height);
            let ladder = fitting.map(|_| clauses.variable()).collect_vec();
            clauses.add(ladder.first().copied());
            ladder.iter().tuple_windows().for_each(|(&lower, &higher)| clauses.add([!higher, lower]));
            ladder
        });
        let at_least = at_least.collect();
        let mut encoding = Self { clauses, sums, at_least };
        for &Conflict { items: [first, second], may_coincide } in conflicts {
            let mut choices = Vec::new();
            for (lower, upper) in [(first, second), (second, first)] {
                let choice = *choices.push_mut(encoding.clauses.variable());
                encoding.order(choice, lower, upper, problem.items[lower].bytes);
            }
            if may_coincide {
                let choice = *choices.push_mut(encoding.clauses.variable());
                encoding.order(choice, first, second, 0);
                encoding.order(choice, second, first, 0);
            }
            encoding.clauses.add(choices);
        }
        Some(encoding)
    }

    /// If `choice` holds, `upper` starts at least `distance` above `lower`.
    fn order(&mut self, choice: Literal, lower: usize, upper: usize, distance: i64) {
        for (&sum, &reaches) in self.sums.iter().zip(&self.at_least[lower]) {
            let pushed = self.at_least[upper].get(self.sums.partition_point(|&other| other < sum + distance));
            self.clauses.add([!choice, !reaches].into_iter().chain(pushed.copied()));
            if pushed.is_none() {
                break;
            }
        }
    }

    fn solve(&self, deadline: Deadline) -> Result<Solution<Vec<i64>>, TimedOut> {
        self.clauses.solve(EFFORT, deadline, |holds| {
            let offset = |ladder: &Vec<Literal>| self.sums[ladder.partition_point(|&literal| holds(literal)) - 1];
            self.at_least.iter().map(offset).collect()
        })
    }
}
