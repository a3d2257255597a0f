//! Discharges one obligation with the cheapest means that works: the term itself, then the small linear prover, then Z3.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use super::facts::Facts;
use crate::{
    limits::Deadline,
    semantics::Domain,
    solver::{self, Answer},
    symbolic::{Hazard, World},
    term::{Head, Term, TermMap},
};

/// How hard to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Without Z3.
    Quick,
    Full,
}

/// Why an obligation was not discharged.
#[derive(Debug)]
pub enum Unproved {
    /// Z3 was not asked.
    NotAsked,
    /// It fails, at least under some reading of what the terms leave uninterpreted.
    Model,
    Undecided(String),
}

pub struct Prover<'w, 'a> {
    pub world: &'w World<'a>,
    pub facts: Facts<'w, 'a>,
    pub effort: Effort,
    deadline: Deadline,
    discharged: RefCell<FxHashSet<Term>>,
    /// The inputs on which obligations failed.
    pub models: RefCell<Vec<TermMap<i128>>>,
}

impl<'w, 'a> Prover<'w, 'a> {
    /// A prover that may assume that none of `hazards` happens.
    pub fn new(world: &'w World<'a>, hazards: &'w [Hazard], effort: Effort, deadline: Deadline) -> Self {
        let (discharged, models) = Default::default();
        Self { world, facts: Facts::new(world, hazards), effort, deadline, discharged, models }
    }

    /// Shows that `violation` never holds.
    pub fn exclude(&self, violation: Term) -> Result<(), Unproved> {
        self.exclude_with(violation, Vec::new, self.effort)
    }

    /// Whether `violation` can be excluded without Z3.
    pub fn excludes_quickly(&self, violation: Term) -> bool {
        self.exclude_with(violation, Vec::new, Effort::Quick).is_ok()
    }

    pub fn exclude_hazard(&self, hazard: &Hazard) -> Result<(), Unproved> {
        self.exclude_with(hazard.violation, || self.facts.matching(hazard), self.effort)
    }

    fn exclude_with(
        &self,
        violation: Term,
        matching: impl FnOnce() -> Vec<Term>,
        effort: Effort,
    ) -> Result<(), Unproved> {
        let d = &self.world.terms;
        if violation == Term::FALSE || self.facts.exclude(violation) || self.discharged.borrow().contains(&violation) {
            return Ok(());
        }
        let mut facts = matching();
        if !facts.contains(&d.not(violation)) && !solver::contradictory(d, violation, &facts) {
            let near = self.facts.near(violation);
            let is_news = !near.is_empty();
            facts.splice(0..0, near);
            if !(is_news && solver::contradictory(d, violation, &facts)) {
                facts.push(violation);
                self.ask_z3(facts, effort)?;
            }
        }
        self.discharged.borrow_mut().insert(violation);
        Ok(())
    }

    fn ask_z3(&self, conditions: Vec<Term>, effort: Effort) -> Result<(), Unproved> {
        let d = &self.world.terms;
        if effort == Effort::Quick {
            return Err(Unproved::NotAsked);
        }
        d.status().map_err(|why| Unproved::Undecided(why.to_string()))?;
        match solver::solve(d, &conditions, self.deadline) {
            Answer::Impossible => Ok(()),
            Answer::Undecided(why) => Err(Unproved::Undecided(why)),
            Answer::Model(model) => {
                // A model is only worth replaying if BEFORE is defined on it as a whole, and if the run is short.
                let defined = conditions.into_iter().chain(self.facts.at_corners().into_iter().take(256)).collect();
                self.models.borrow_mut().push(match self.small_model(defined) {
                    Answer::Impossible => return Ok(()),
                    Answer::Model(better) => better,
                    Answer::Undecided(_) => model,
                });
                Err(Unproved::Model)
            }
        }
    }

    /// Solves `conditions`, with inputs near zero if that can be done.
    pub fn small_model(&self, conditions: Vec<Term>) -> Answer {
        let d = &self.world.terms;
        let named = d.reachable(conditions.iter().copied(), |node| !node.head.binds());
        let inputs: Vec<Term> = named.into_iter().filter(|&term| matches!(d.head(term), Head::Apply(_))).collect();
        for limit in [8, 4096] {
            let is_small = |&input: &Term| d.within(d.add(input, d.int(limit)), d.int(2 * limit + 1));
            let bounded: Vec<Term> = conditions.iter().copied().chain(inputs.iter().map(is_small)).collect();
            if let answer @ Answer::Model(_) = solver::solve(d, &bounded, self.deadline.share(4)) {
                return answer;
            }
        }
        solver::solve(d, &conditions, self.deadline.share(2))
    }
}
