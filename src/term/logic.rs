//! Builds and normalizes comparisons, connectives and choices.

use super::{Head, Linear, Range, Term, Terms};
use crate::semantics::Domain;

impl Terms {
    pub(super) fn non_negative(&self, mut sum: Linear) -> Term {
        let range = self.linear_range(&sum);
        if range.least >= 0 || range.greatest < 0 {
            return self.truth(range.least >= 0);
        }
        if let Some(decided) = self.test_choice(&sum, |value| value >= 0) {
            return decided;
        }
        sum.divide(sum.content());
        if let Some((dividend, _)) = self.clear_quotient(&sum) {
            return self.non_negative(dividend);
        }
        // So that `lane < 1` and `lane == 0` are one term.
        if sum.parts.len() == 1 && self.linear_range(&sum).greatest == 0 {
            return self.zero(sum);
        }
        if sum.parts.len() == 1 && self.linear_range(&sum).least == -1 {
            return self.not(self.zero(Linear { constant: sum.constant + 1, ..sum }));
        }
        if sum.parts[0].1 < 0 {
            sum.negate();
            sum.constant -= 1;
            return self.not(self.raw_test(Head::NonNegative, sum));
        }
        self.raw_test(Head::NonNegative, sum)
    }

    /// A [`Head::NonNegative`] or [`Head::Zero`] test as it is written.
    pub fn raw_test(&self, test: Head, sum: Linear) -> Term {
        self.intern(test, &[self.sum(sum)])
    }

    pub(super) fn zero(&self, mut sum: Linear) -> Term {
        let range = self.linear_range(&sum);
        if range.only().is_some() || !range.meets(Range::point(0)) {
            return self.truth(range.only() == Some(0));
        }
        if let Some(decided) = self.test_choice(&sum, |value| value == 0) {
            return decided;
        }
        let content = sum.content();
        if sum.constant % content != 0 {
            return Term::FALSE;
        }
        sum.divide(content * sum.parts[0].1.signum());
        // Of the two tests of a two-valued term, one is the negation of the other.
        if sum.parts.len() == 1 && self.linear_range(&sum) == Range::new(-1, 0) {
            return self.not(self.zero(Linear { constant: sum.constant + 1, ..sum }));
        }
        self.raw_test(Head::Zero, sum)
    }

    /// A test of a choice between two constants, as a statement about its condition.
    fn test_choice(&self, sum: &Linear, test: impl Fn(i128) -> bool) -> Option<Term> {
        let [(atom, factor)] = sum.parts[..] else { return None };
        let (Head::Select, &[condition, then, otherwise]) = (self.head(atom), self.arguments(atom)) else {
            return None;
        };
        let outcome = |arm| Some(self.truth(test(self.constant(arm)?.checked_mul(factor)?.checked_add(sum.constant)?)));
        Some(self.select_truth(condition, outcome(then)?, outcome(otherwise)?))
    }

    pub(super) fn negation(&self, condition: Term) -> Term {
        match *self.head(condition) {
            Head::Truth(holds) => self.truth(!holds),
            Head::Not => self.arguments(condition)[0],
            _ => self.intern(Head::Not, &[condition]),
        }
    }

    pub(super) fn conjunction(&self, conditions: &[Term]) -> Term {
        let mut parts = self.flatten(&Head::And, conditions);
        parts.dedup();
        parts.retain(|&mut part| part != Term::TRUE);
        let holds = |part: &Term| parts.binary_search(part).is_ok();
        let contradicted = |&part: &Term| match (self.head(part), self.arguments(part)) {
            (Head::Not, [denied]) if *self.head(*denied) == Head::And => self.arguments(*denied).iter().all(holds),
            (Head::Not, [denied]) => holds(denied),
            _ => part == Term::FALSE,
        };
        match parts[..] {
            _ if parts.iter().any(contradicted) => Term::FALSE,
            [] => Term::TRUE,
            [only] => only,
            _ => self.intern(Head::And, &parts),
        }
    }

    pub(super) fn choose(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        let arm = |term: Term, position: usize| match (self.head(term), self.arguments(term)) {
            (Head::Select, arguments) if arguments[0] == condition => arguments[position],
            _ => term,
        };
        match *self.head(condition) {
            Head::Truth(true) => then,
            Head::Truth(false) => otherwise,
            Head::Not => self.choose(self.arguments(condition)[0], otherwise, then),
            _ if arm(then, 1) == arm(otherwise, 2) => arm(then, 1),
            _ => self.intern(Head::Select, &[condition, arm(then, 1), arm(otherwise, 2)]),
        }
    }

    /// The parts of a conjunction, or the condition itself.
    pub fn conjuncts(&self, condition: Term) -> Vec<Term> {
        match self.head(condition) {
            Head::And => self.arguments(condition).to_vec(),
            _ => Vec::from_iter((condition != Term::TRUE).then_some(condition)),
        }
    }
}
