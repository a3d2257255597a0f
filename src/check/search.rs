//! Looks for a counterexample by running both sides, and shrinks the one it finds.

use std::ops::Range;

use itertools::Itertools;

use super::{
    Assume, Pair,
    finding::{Counterexample, Finding},
    replay::{Trial, replay},
    trials::{integer_parameters, trial},
};
use crate::{
    interpreter::{
        Fill, Inputs, Scalar,
        concrete::Concrete,
        environment::{Environment, Source},
        machine::{Budget, Machine},
    },
    ir::Type,
    limits::Deadline,
    semantics::{
        launch::{Role, Side},
        scalar::POISON_FLAGS,
    },
};

/// Steps that cost less than starting Z3.
pub const FEW_STEPS: u64 = 400_000;
/// Steps that bound the memory of one replay.
pub const MANY_STEPS: u64 = 40_000_000;

/// The steps of a search that is meant to finish a long run. A tile program gets more: on-chip memory bounds what it
/// holds, and its loops cannot be shortened by choosing an input.
pub fn thorough_steps(pair: &Pair) -> u64 {
    if pair.before.function.tiling.is_some() { 4 * MANY_STEPS } else { MANY_STEPS }
}

/// A search among the inputs that meet some assumptions.
#[derive(Clone, Copy)]
pub struct Search<'p, 'a> {
    pub pair: &'p Pair<'a>,
    pub assume: Assume,
    pub deadline: Deadline,
}

impl Search<'_, '_> {
    fn domain(&self) -> Concrete {
        Concrete { loose: self.assume.reassoc || !(self.pair.before.float_flags - POISON_FLAGS).is_empty() }
    }

    /// Tries the numbered trials, in `steps` steps altogether.
    pub fn among_trials(&self, numbers: Range<u64>, steps: u64) -> Option<Counterexample> {
        self.among(numbers.map(|number| trial(self.pair, number, !self.assume.no_alias)), steps)
    }

    /// Tries the inputs that a solver suggested, with different values in whatever it left open.
    pub fn among_suspects(&self, suspects: &[Environment]) -> Option<Counterexample> {
        let variants =
            [Fill::Counting, Fill::Random, Fill::Positive, Fill::Ones].into_iter().cartesian_product(suspects);
        self.among(variants.map(|(fill, suspect)| Environment { fill, ..suspect.clone() }), thorough_steps(self.pair))
    }

    fn among(&self, environments: impl Iterator<Item = Environment>, steps: u64) -> Option<Counterexample> {
        let mut budget = Budget { steps, deadline: self.deadline };
        for environment in environments.take_while(|_| self.deadline.check().is_ok()) {
            let before = budget.steps;
            match replay(self.pair, &environment, self.domain(), &mut budget) {
                Trial::Differs(finding) => return Some(self.shrink(environment, finding, before - budget.steps)),
                // An input that makes a loop run for ever must not use up the turns of the others.
                Trial::OutOfBudget => budget.steps /= 2,
                Trial::Agrees | Trial::Useless => {}
            }
        }
        None
    }

    /// Whether BEFORE is defined on `candidate` or on one of the first trials.
    pub fn finds_witness(&self, candidate: Option<Environment>) -> bool {
        let mut budget = Budget { steps: MANY_STEPS, deadline: self.deadline };
        candidate.into_iter().chain((0..64).map(|number| trial(self.pair, number, false))).any(|environment| {
            let run =
                Machine::run(self.pair.before, self.pair.launch, Side::Before, &environment, self.domain(), budget);
            budget.steps = run.as_ref().map_or(budget.steps / 2, Machine::steps_left);
            run.is_ok_and(|run| run.fault.is_none() && !run.steering.unwritten)
        })
    }

    /// Makes the fill plain and the integers small for as long as the kind of finding stays. `cost` is that of one replay.
    fn shrink(&self, mut environment: Environment, mut finding: Finding, cost: u64) -> Counterexample {
        let mut budget = Budget { steps: FEW_STEPS.max(cost.min(FEW_STEPS) * 4), deadline: self.deadline };
        let mut accept = |environment: &mut Environment, change: &dyn Fn(&mut Environment)| {
            let mut changed = environment.clone();
            change(&mut changed);
            match (cost <= budget.steps).then(|| replay(self.pair, &changed, self.domain(), &mut budget)) {
                Some(Trial::Differs(other)) if other.kind() == finding.kind() => {
                    (*environment, finding) = (changed, other);
                    true
                }
                _ => false,
            }
        };
        if environment.fill != Fill::Counting {
            accept(&mut environment, &|changed| changed.fill = Fill::Counting);
        }
        for (position, ty) in integer_parameters(self.pair) {
            let source = Source::Argument { position, lane: 0 };
            let value = environment.element(source, 0, ty, true);
            let halves = (1..8).rev().map(|shift| value >> shift);
            let mut smaller =
                [0, 1, 2].into_iter().chain(halves).unique().filter(|v| v.unsigned_abs() < value.unsigned_abs());
            smaller.any(|smaller| accept(&mut environment, &|changed| changed.pin(source, 0, smaller)));
        }
        let inputs = Inputs::describe(&environment, self.pair.before, self.pair.launch);
        Counterexample { inputs, settings: self.settings(&environment), finding, overwrite: None }
    }

    fn settings(&self, environment: &Environment) -> Vec<String> {
        let mut settings = Vec::new();
        for (position, (parameter, role)) in
            self.pair.before.function.parameters.iter().zip(&self.pair.launch.roles).enumerate()
        {
            if let (Role::Uniform { .. }, Type::Scalar(ty)) = (role, &parameter.ty) {
                let pattern = environment.element(Source::Argument { position, lane: 0 }, 0, *ty, true);
                settings.push(format!("{} = {}", parameter.name, Scalar::new(*ty, pattern)));
            }
        }
        for (id, buffer) in self.pair.launch.buffers.iter() {
            if buffer.ty.shape.contains(&None) {
                settings.push(format!("{} has the shape {}", buffer.name, environment.shapes[&id].iter().format("x")));
            }
            settings.extend(
                environment.addresses.get(&id).map(|address| format!("{} starts at byte {address}", buffer.name)),
            );
        }
        settings
    }
}
