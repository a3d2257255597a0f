//! Proves that an element or a memory of AFTER is what BEFORE's allows.

use std::cell::RefCell;

use super::{
    difference::Differences,
    prover::{Effort, Prover, Unproved},
};
use crate::{
    semantics::{Domain, Element},
    symbolic::{Moment, Point, Written},
    term::{Term, Terms},
};

/// Where a value goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// It is only observed, so where BEFORE's is arbitrary any will do.
    Final,
    /// BEFORE's value will stand in for AFTER's.
    Assumed,
}

pub struct Refinement<'w, 'a> {
    pub prover: Prover<'w, 'a>,
    differences: RefCell<Differences<'w, 'a>>,
}

/// Two elements, BEFORE's first, and the condition under which they must agree.
pub type Claim = (Term, Element<Terms>, Element<Terms>);

impl<'w, 'a> Refinement<'w, 'a> {
    pub fn new(prover: Prover<'w, 'a>) -> Self {
        Self { differences: RefCell::new(Differences::new(prover.world)), prover }
    }

    /// Proves `claim(lane)` for every value of `lane`, a variable or a constant.
    pub fn on_lanes(&self, lane: Term, usage: Use, claim: impl Fn(Term) -> Claim) -> Result<(), Unproved> {
        let (world, d) = (self.prover.world, &self.prover.world.terms);
        if !world.mode.expand || d.constant(lane).is_some() {
            return self.element(claim(lane), usage);
        }
        // Written out, a reduction across lanes is the same term only once the lane is a number.
        (0..world.launch.lanes).try_for_each(|lane| self.element(claim(d.int(lane.into())), usage))
    }

    /// Whether a claim can be proved without Z3.
    pub fn holds_quickly(&self, claim: Claim, usage: Use) -> bool {
        self.prover.excludes_quickly(self.violations(claim, usage)[0])
    }

    fn element(&self, claim: Claim, usage: Use) -> Result<(), Unproved> {
        let [structural, exact] = self.violations(claim, usage);
        match self.prover.exclude(structural) {
            Err(_) if self.prover.effort == Effort::Full && exact != structural => self.prover.exclude(exact),
            outcome => outcome,
        }
    }

    /// Two conditions that hold if the claim fails: one that is easier to exclude, and one that is exact.
    fn violations(&self, (premise, before, after): Claim, usage: Use) -> [Term; 2] {
        let d = &self.prover.world.terms;
        if premise == Term::FALSE || (before.value, before.poison) == (after.value, after.poison) {
            return [Term::FALSE; 2];
        }
        let differences = &mut *self.differences.borrow_mut();
        let arbitrary = if usage == Use::Final { differences.is_arbitrary(before.value) } else { Term::FALSE };
        let matters = d.all([premise, d.not(before.poison), d.not(arbitrary)]);
        let new_poison = d.and(after.poison, differences.between(before.poison, after.poison));
        let structural = d.or(new_poison, differences.between(before.value, after.value));
        [structural, d.or(after.poison, d.differ(before.value, after.value))].map(|fails| d.and(matters, fails))
    }

    /// Proves that every cell in `part` of `after` is what `before`'s allows, wherever all of `given` hold.
    pub fn memory(
        &self,
        before: Moment,
        after: Moment,
        part: &Written,
        given: &[Term],
        usage: Use,
    ) -> Result<(), Unproved> {
        let (world, d) = (self.prover.world, &self.prover.world.terms);
        world.differences(before, after, part, given).into_iter().try_for_each(|footprint| {
            self.on_lanes(footprint.point.lane, usage, |lane| {
                let cells = footprint.at(d, Point { lane, ..footprint.point.clone() });
                let [before, after] = [before, after].map(|moment| world.read(moment, &cells.coordinates, given));
                (d.all(given.iter().copied().chain([cells.guard])), before, after)
            })
        })
    }
}
