//! Reduces "these two values differ" to a condition on indices.
//!
//! Two applications of one operator can only differ if their arguments do. Descending so leaves, of two long
//! computations, just the comparisons of addresses and masks at which they part. The result is implied by a
//! difference and need not imply one.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    ir::ScalarOp,
    semantics::{Domain, Primitive},
    symbolic::World,
    term::{Head, Term, TermMap, Terms, recurse},
};

pub struct Differences<'w, 'a> {
    world: &'w World<'a>,
    known: FxHashMap<(Term, Term), Term>,
    arbitrary: TermMap<Term>,
    /// How many more pairs may be taken apart before new ones are compared as they are.
    budget: usize,
}

/// Whether `after` is the same operator as `before`, or one with less freedom in its result.
fn refines(before: &Head, after: &Head) -> bool {
    match (before, after) {
        (Head::Primitive(Primitive::Float(a, format, granted)), Head::Primitive(Primitive::Float(b, same, used))) => {
            a == b && format == same && granted.contains(*used)
        }
        (Head::Fold(ScalarOp::Float(a, granted), ty), Head::Fold(ScalarOp::Float(b, used), same)) => {
            a == b && ty == same && granted.contains(*used)
        }
        _ => before == after,
    }
}

impl<'w, 'a> Differences<'w, 'a> {
    pub fn new(world: &'w World<'a>) -> Self {
        Self { world, known: FxHashMap::default(), arbitrary: TermMap::default(), budget: 1_000_000 }
    }

    fn terms(&self) -> &'w Terms {
        &self.world.terms
    }

    /// Holds if `value` is just a copy of memory that nothing has written.
    pub fn is_arbitrary(&mut self, value: Term) -> Term {
        let d = self.terms();
        match (d.head(value), d.arguments(value)) {
            _ if let Some(&known) = self.arbitrary.get(&value) => known,
            (&Head::Apply(symbol), _) => d.truth(self.world.is_fresh_memory(symbol)),
            (Head::Select, &[condition, then, otherwise]) => {
                let [then, otherwise] = recurse(|| [then, otherwise].map(|arm| self.is_arbitrary(arm)));
                *self.arbitrary.entry(value).or_insert(d.select_truth(condition, then, otherwise))
            }
            _ => Term::FALSE,
        }
    }

    /// Holds whenever `after` is not a value that `before` may have.
    pub fn between(&mut self, before: Term, after: Term) -> Term {
        if before == after {
            return Term::FALSE;
        }
        if let Some(&known) = self.known.get(&(before, after)) {
            return known;
        }
        let d = self.terms();
        let may_descend = self.budget > 0 && d.status().is_ok();
        self.budget = self.budget.saturating_sub(1);
        let difference = may_descend.then(|| recurse(|| self.descend(before, after))).flatten().unwrap_or_else(|| {
            if d.head(before).is_truth() {
                d.select_truth(before, d.not(after), after)
            } else {
                d.differ(before, after)
            }
        });
        self.known.insert((before, after), difference);
        difference
    }

    fn descend(&mut self, before: Term, after: Term) -> Option<Term> {
        let d = self.terms();
        let (old, new) = (d.node(before), d.node(after));
        if !old.reads_data && !new.reads_data {
            return None;
        }
        let condition = |term| (*d.head(term) == Head::Select).then(|| d.arguments(term)[0]);
        let is_on_data = |condition| d.node(condition).reads_data;
        match (condition(before), condition(after)) {
            (Some(a), Some(b)) if a == b || (is_on_data(a) && is_on_data(b)) => {
                let [then, otherwise] = [1, 2].map(|arm| self.between(old.arguments[arm], new.arguments[arm]));
                return Some(d.or(self.between(a, b), d.select_truth(a, then, otherwise)));
            }
            (Some(a), b) if b.is_none_or(is_on_data) || !is_on_data(a) => {
                let [then, otherwise] = [1, 2].map(|arm| self.between(old.arguments[arm], after));
                return Some(d.select_truth(a, then, otherwise));
            }
            (_, Some(b)) => {
                let [then, otherwise] = [1, 2].map(|arm| self.between(before, new.arguments[arm]));
                return Some(d.select_truth(b, then, otherwise));
            }
            _ => {}
        }
        if matches!(old.head, Head::Sum(..)) || matches!(new.head, Head::Sum(..)) {
            return self.between_sums(before, after);
        }
        if !refines(&old.head, &new.head) || old.arguments.len() != new.arguments.len() {
            return None;
        }
        let commuting = match old.head {
            Head::Fold(..) | Head::Exists => return self.between_folds(&old.arguments, &new.arguments),
            Head::Mul | Head::Min | Head::Max | Head::Bitwise(_) | Head::And => old.arguments.len(),
            Head::Primitive(primitive) => primitive.commuting(old.arguments.len()),
            _ => 0,
        };
        let unordered = self.between_bags(&old.arguments[..commuting], &new.arguments[..commuting]);
        Some(d.or(unordered, self.between_lists(&old.arguments[commuting..], &new.arguments[commuting..])))
    }

    fn between_lists(&mut self, before: &[Term], after: &[Term]) -> Term {
        self.terms().any(before.iter().zip(after).map(|(&a, &b)| self.between(a, b)))
    }

    /// Compares equally many operands whose order does not matter.
    fn between_bags(&mut self, before: &[Term], after: &[Term]) -> Term {
        let d = self.terms();
        let (mut old, mut new) = (SmallVec::<[Term; 4]>::from(before), SmallVec::<[Term; 4]>::from(after));
        // Both are sorted, so what they share can be found by bisection.
        old.retain(|term| new.binary_search(term).map(|position| new.remove(position)).is_err());
        if let ([a, b], [x, y]) = (&old[..], &new[..]) {
            let straight = self.between_lists(&[*a, *b], &[*x, *y]);
            return if straight == Term::FALSE {
                straight
            } else {
                d.and(straight, self.between_lists(&[*a, *b], &[*y, *x]))
            };
        }
        let mut paired = Vec::new();
        for &term in &old {
            let alike = new.iter().take(16).position(|&other| refines(d.head(term), d.head(other)));
            paired.push(new.remove(alike.unwrap_or(0)));
        }
        self.between_lists(&old, &paired)
    }

    fn between_sums(&mut self, before: Term, after: Term) -> Option<Term> {
        let d = self.terms();
        let (mut old, mut new) = (d.linear(before), d.linear(after));
        let [old_data, new_data] =
            [&mut old, &mut new].map(|sum| sum.split_off(|atom, _| d.node(atom).reads_data).parts);
        let by_factor = |parts: SmallVec<[(Term, i128); 4]>| {
            parts.into_iter().map(|(atom, factor)| (factor, atom)).into_group_map().into_iter().collect()
        };
        let [old_data, new_data]: [BTreeMap<i128, Vec<Term>>; 2] = [old_data, new_data].map(by_factor);
        let sizes = |groups: &BTreeMap<i128, Vec<Term>>| groups.iter().map(|(&k, v)| (k, v.len())).collect::<Vec<_>>();
        if sizes(&old_data) != sizes(&new_data) {
            return None;
        }
        let in_data = d.any(old_data.values().zip(new_data.values()).map(|(a, b)| self.between_bags(a, b)));
        Some(d.or(in_data, d.differ(d.sum(old), d.sum(new))))
    }

    /// Two folds over one range can only differ if their starts do, or their items at some position.
    fn between_folds(&mut self, before: &[Term], after: &[Term]) -> Option<Term> {
        let d = self.terms();
        let range = d.range(before[0]);
        if range != d.range(after[0]) {
            return None;
        }
        let position = d.apply(d.symbol(range), &[]);
        let [old, new] = [before, after].map(|fold| d.substitute(fold[1], &[(fold[0], position)]));
        Some(d.or(self.between(old, new), self.between_lists(&before[2..], &after[2..])))
    }
}
