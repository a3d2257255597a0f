//! Replaces variables or inputs in a term, normalizing the result.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Abandoned, Head, Slot, Symbol, Term, TermMap, Terms, VarSet, recurse};

/// The results so far of each substitution. Terms along a chain of ops share most of their structure, so without it
/// one substitution into each of them would take quadratic time.
#[derive(Default)]
pub struct Cache {
    numbers: FxHashMap<Vec<(Term, Term)>, u32>,
    results: FxHashMap<(u32, Term), Term>,
}

struct Substitution<'a> {
    pairs: &'a [(Term, Term)],
    number: u32,
    replaced: VarSet,
    introduced: VarSet,
}

impl Terms {
    /// Replaces each variable by its term, all at once.
    ///
    /// Normalizing relied on the range of each variable, so the result only means something where the replacement
    /// lies in that range.
    pub fn substitute(&self, term: Term, pairs: &[(Term, Term)]) -> Term {
        let is_change = |&(var, new): &(Term, Term)| var != new && matches!(self.head(var), Head::Var(..));
        let pairs: SmallVec<[_; 6]> = pairs.iter().copied().filter(is_change).collect();
        let replaced = pairs.iter().fold(VarSet::NONE, |all, &(var, _)| all | self.node(var).free);
        if !self.mentions(term, replaced) {
            return term;
        }
        let introduced = pairs.iter().fold(VarSet::NONE, |all, &(_, new)| all | self.node(new).free);
        let number = {
            let numbers = &mut self.substitutions.borrow_mut().numbers;
            let next = numbers.len() as u32;
            numbers.get(&pairs[..]).copied().unwrap_or_else(|| *numbers.entry(pairs.to_vec()).or_insert(next))
        };
        self.apply_substitution(term, &Substitution { pairs: &pairs, number, replaced, introduced })
    }

    fn apply_substitution(&self, term: Term, substitution: &Substitution) -> Term {
        let node = self.node(term);
        if !node.free.meets(substitution.replaced) || self.status().is_err() {
            return term;
        }
        if let Head::Var(..) = node.head {
            return substitution.pairs.iter().find(|&&(var, _)| var == term).map_or(term, |&(_, new)| new);
        }
        if let Some(&result) = self.substitutions.borrow().results.get(&(substitution.number, term)) {
            return result;
        }
        let result = recurse(|| {
            let mut arguments = node.arguments.clone();
            let free_from = if node.head.binds() { 2 } else { 0 };
            if node.head.binds() {
                (arguments[0], arguments[1]) = self.substitute_under(arguments[0], arguments[1], substitution);
            }
            arguments[free_from..].iter_mut().for_each(|term| *term = self.apply_substitution(*term, substitution));
            self.build(&node.head, &arguments)
        });
        self.substitutions.borrow_mut().results.insert((substitution.number, term), result);
        result
    }

    /// Substitutes in a body that binds `binder`, which is renamed if it would capture a variable.
    fn substitute_under(&self, binder: Term, body: Term, substitution: &Substitution) -> (Term, Term) {
        let own = self.node(binder).free;
        let mut pairs: Vec<_> = substitution.pairs.iter().copied().filter(|&(var, _)| var != binder).collect();
        let mut renamed = binder;
        if substitution.introduced.meets(own) {
            renamed = self.bound_var(substitution.introduced | self.node(body).free, self.range(binder).greatest + 1);
            pairs.push((binder, renamed));
        }
        (renamed, self.substitute(body, &pairs))
    }

    /// A variable for a fold over `count` values that is none of `in_use`.
    pub fn bound_var(&self, in_use: VarSet, count: i128) -> Term {
        let level = in_use.unused_level().unwrap_or_else(|| {
            self.abandon(Abandoned::Beyond("reductions are nested too deeply"));
            0
        });
        self.var(Slot::Bound(level), count)
    }

    /// Replaces each application of a symbol for which `value` has a constant. `done` remembers results.
    pub fn specialize(&self, term: Term, value: &impl Fn(Symbol) -> Option<Term>, done: &mut TermMap<Term>) -> Term {
        let node = self.node(term);
        if let Some(&result) = done.get(&term) {
            return result;
        }
        let result = match node.head {
            Head::Apply(symbol) if let Some(constant) = value(symbol) => constant,
            _ if node.arguments.is_empty() || self.status().is_err() => term,
            _ => recurse(|| {
                let arguments = node.arguments.iter().map(|&argument| self.specialize(argument, value, done));
                self.build(&node.head, &arguments.collect::<SmallVec<[Term; 4]>>())
            }),
        };
        done.insert(term, result);
        result
    }
}
