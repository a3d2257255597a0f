//! A small case-splitting prover for linear index arithmetic.
//!
//! Starting Z3 costs more than a whole check of a typical kernel, and most open obligations are a few bounds on a
//! lane and an index. This settles those. It treats what it does not understand as an unknown in a known range, and
//! gives up early; it never claims that conditions can hold.

use rustc_hash::{FxHashMap, FxHashSet};

use super::elimination::infeasible;
use crate::{
    semantics::Domain,
    term::{Head, Linear, Term, Terms, recurse},
};

/// The most cases to examine.
const MAX_CASES: usize = 150;
/// The most unknowns to keep track of; further constraints are ignored.
const MAX_ATOMS: usize = 80;
/// The most conditions to take apart in one case.
const MAX_CONDITIONS: usize = 600;

/// Whether it is certain that `goal` cannot hold together with all `facts`.
pub fn contradictory(terms: &Terms, goal: Term, facts: &[Term]) -> bool {
    let mut case = Case::default();
    // The last clause is split first, so the goal's come after those of the facts.
    let consistent = facts.iter().chain([&goal]).all(|&condition| case.assume(terms, condition));
    !consistent || case.refute(terms, &mut { MAX_CASES })
}

#[derive(Clone, Default)]
struct Case {
    /// The conditions that are taken as true or false, without their negations.
    assigned: FxHashMap<Term, bool>,
    atoms: FxHashSet<Term>,
    zero: Vec<Linear>,
    non_negative: Vec<Linear>,
    /// Lists of conditions of which at least one holds.
    clauses: Vec<Vec<Term>>,
}

/// A condition without its negation, and whether it had none.
fn literal(terms: &Terms, condition: Term) -> (Term, bool) {
    if *terms.head(condition) == Head::Not { (terms.arguments(condition)[0], false) } else { (condition, true) }
}

impl Case {
    /// Takes `condition` as true. Returns false if that is plainly contradictory.
    fn assume(&mut self, terms: &Terms, condition: Term) -> bool {
        if let Some(holds) = self.value(terms, condition) {
            return holds;
        }
        if self.assigned.len() >= MAX_CONDITIONS {
            return true;
        }
        let (atom, holds) = literal(terms, condition);
        self.assigned.insert(atom, holds);
        let arguments = terms.arguments(atom);
        match (terms.head(atom), holds) {
            (Head::And, true) => return recurse(|| arguments.iter().all(|&part| self.assume(terms, part))),
            (Head::And, false) => self.clauses.push(arguments.iter().map(|&part| terms.not(part)).collect()),
            (Head::Zero, true) => self.constrain(terms, terms.linear(arguments[0]), true),
            (Head::Zero, false) => {
                // Built raw, since normalizing may turn either side back into this very disequality.
                let sides = [1, -1]
                    .map(|sign| terms.raw_test(Head::NonNegative, terms.combine(terms.int(-1), sign, arguments[0])));
                self.clauses.push(sides.to_vec());
            }
            (Head::NonNegative, true) => self.constrain(terms, terms.linear(arguments[0]), false),
            (Head::NonNegative, false) => self.constrain(terms, terms.combine(terms.int(-1), -1, arguments[0]), false),
            _ => {}
        }
        true
    }

    fn value(&self, terms: &Terms, condition: Term) -> Option<bool> {
        let (atom, holds) = literal(terms, condition);
        terms.known(condition).or_else(|| self.assigned.get(&atom).map(|&assigned| assigned == holds))
    }

    fn constrain(&mut self, terms: &Terms, sum: Linear, is_zero: bool) {
        if self.atoms.len() + sum.parts.len() > MAX_ATOMS {
            return;
        }
        for &(atom, _) in &sum.parts {
            if self.atoms.insert(atom) {
                self.define(terms, atom);
            }
        }
        if is_zero { &mut self.zero } else { &mut self.non_negative }.push(sum);
    }

    /// Adds what is known of an unknown that has just come up.
    fn define(&mut self, terms: &Terms, atom: Term) {
        let bound = |constant, factor| Linear { constant, parts: smallvec::smallvec![(atom, factor)] };
        let range = terms.range(atom);
        self.non_negative.extend(range.lower().map(|least| bound(-least, 1)));
        self.non_negative.extend(range.upper().map(|greatest| bound(greatest, -1)));
        let arguments = terms.arguments(atom);
        let is = |value: Term| terms.raw_test(Head::Zero, terms.combine(atom, -1, value));
        match *terms.head(atom) {
            Head::DivBy(divisor) => {
                let mut remainder = terms.combine(arguments[0], -divisor, atom);
                self.constrain(terms, remainder.clone(), false);
                remainder.negate();
                remainder.constant += divisor - 1;
                self.constrain(terms, remainder, false);
            }
            Head::Wrap(bits) => {
                let half = terms.int(1 << (bits - 1));
                let exact = terms.sub(terms.modulo(terms.add(arguments[0], half), terms.int(1 << bits)), half);
                self.constrain(terms, terms.combine(atom, -1, exact), true);
            }
            Head::Select => {
                self.clauses.push(vec![terms.not(arguments[0]), is(arguments[1])]);
                self.clauses.push(vec![arguments[0], is(arguments[2])]);
            }
            Head::Min | Head::Max => {
                for &argument in arguments {
                    let (lesser, greater) =
                        if *terms.head(atom) == Head::Min { (atom, argument) } else { (argument, atom) };
                    self.constrain(terms, terms.combine(greater, -1, lesser), false);
                }
                self.clauses.push(arguments.iter().map(|&argument| is(argument)).collect());
            }
            _ => {}
        }
    }

    /// Assumes each condition that is the last hope of its clause. Returns false on a contradiction.
    fn propagate(&mut self, terms: &Terms) -> bool {
        loop {
            let mut clauses = std::mem::take(&mut self.clauses);
            clauses.retain_mut(|clause| {
                clause.retain(|&condition| self.value(terms, condition) != Some(false));
                clause.iter().all(|&condition| self.value(terms, condition).is_none())
            });
            let (forced, open): (Vec<_>, Vec<_>) = clauses.into_iter().partition(|clause| clause.len() < 2);
            self.clauses = open;
            if forced.is_empty() {
                return true;
            }
            if !forced.iter().all(|clause| clause.first().is_some_and(|&only| self.assume(terms, only))) {
                return false;
            }
        }
    }

    fn refute(mut self, terms: &Terms, budget: &mut usize) -> bool {
        if *budget == 0 || terms.status().is_err() {
            return false;
        }
        *budget -= 1;
        if !self.propagate(terms) || infeasible(&self.zero, &self.non_negative) {
            return true;
        }
        let Some(clause) = self.clauses.pop() else { return false };
        clause.into_iter().all(|condition| {
            let mut case = self.clone();
            let refuted = !case.assume(terms, condition) || recurse(|| case.refute(terms, budget));
            // Later cases know that this one failed, unless that would only add a case split.
            let (atom, holds) = literal(terms, condition);
            if refuted
                && (*terms.head(atom) == Head::NonNegative || !holds)
                && !self.assume(terms, terms.not(condition))
            {
                self.clauses.push(Vec::new());
            }
            refuted
        })
    }
}
