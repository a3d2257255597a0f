//! Hash-consed terms over mathematical integers: the symbolic [`Domain`](crate::semantics::Domain).
//!
//! Terms are normalized as they are built, and each knows a range that holds whatever its variables are. Two
//! computations of one element usually end in the same term, and most bounds checks end in `false`, with no solver.
//! Every rewrite here is trusted: each must keep the value that [`Terms::evaluate`] gives.

mod arithmetic;
mod display;
mod domain;
mod evaluate;
mod float;
mod linear;
mod logic;
mod range;
mod substitute;
#[cfg(test)]
pub(crate) mod tests;
mod var;

use std::{
    cell::{Cell, RefCell},
    hash::BuildHasher,
    sync::Arc,
};

use elsa::FrozenVec;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use linear::Linear;
pub use range::Range;
pub use var::{Slot, VarSet};

use crate::{
    ir::{ScalarOp, ScalarType},
    limits::Deadline,
    semantics::{Bitwise, Primitive},
};

/// The most terms that one proof attempt may build.
const MAX_TERMS: usize = 6_000_000;

/// An integer or a truth value. Equal terms of one [`Terms`] have equal ids, and arguments precede their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

impl Term {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn id(self) -> u32 {
        self.0
    }
}

/// An uninterpreted function or constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

/// The operator of a term.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Int(i128),
    /// A variable below the given extent.
    Var(Slot, i128),
    Apply(Symbol),
    /// A constant plus a multiple of each argument.
    Sum(i128, SmallVec<[i128; 2]>),
    Mul,
    /// The quotient by a constant above 1, rounded down.
    DivBy(i128),
    /// The quotient by the second argument, rounded down; zero for a zero divisor.
    Div,
    Wrap(u32),
    Min,
    Max,
    Bitwise(Bitwise),
    /// An associative primitive may have more arguments than its arity.
    Primitive(Primitive),
    /// An entry of the table with this number.
    Lookup(usize),
    Select,
    /// A left fold of the second argument over all values of the first, a variable, from the third if there is one.
    Fold(ScalarOp, ScalarType),
    Truth(bool),
    NonNegative,
    Zero,
    Not,
    And,
    /// Whether the second argument holds for some value of the first, a variable.
    Exists,
}

impl Head {
    pub fn is_truth(&self) -> bool {
        matches!(self, Self::Truth(_) | Self::NonNegative | Self::Zero | Self::Not | Self::And | Self::Exists)
    }

    /// Whether the first argument is a variable that the term binds.
    pub fn binds(&self) -> bool {
        matches!(self, Self::Fold(..) | Self::Exists)
    }
}

pub struct Node {
    pub head: Head,
    pub arguments: SmallVec<[Term; 4]>,
    pub range: Range,
    pub free: VarSet,
    /// Whether it depends on an element of some tile or on float arithmetic, rather than on scalar inputs alone.
    pub reads_data: bool,
}

/// Why the terms built from some point on mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Abandoned {
    #[error("the time limit was reached")]
    TimedOut,
    #[error("the symbolic execution outgrew its limit of {MAX_TERMS} terms")]
    TooManyTerms,
    #[error("{0}")]
    Beyond(&'static str),
}

/// The rewrites that depend on what is being proved.
#[derive(Clone, Copy, Debug)]
pub struct Laws {
    /// Nested uses of an associative operator are merged up to this many arguments. Without a limit, a long chain
    /// would take quadratic space.
    pub flatten_limit: usize,
    /// Every float sum and product is associative.
    pub reassociate: bool,
    /// Nothing can tell one NaN from another.
    pub nans_alike: bool,
}

impl Default for Laws {
    fn default() -> Self {
        Self { flatten_limit: 16, reassociate: false, nans_alike: false }
    }
}

/// The arena of one proof attempt.
pub struct Terms {
    nodes: FrozenVec<Box<Node>>,
    interned: RefCell<HashTable<(u32, Term)>>,
    symbols: RefCell<Vec<Range>>,
    tables: RefCell<arithmetic::Tables>,
    substitutions: RefCell<substitute::Cache>,
    laws: Laws,
    deadline: Deadline,
    abandoned: Cell<Option<Abandoned>>,
    ticks: Cell<u32>,
}

/// Runs one level of a recursion whose depth follows the size of the program.
pub fn recurse<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, level)
}

impl Terms {
    pub fn new(laws: Laws, deadline: Deadline) -> Self {
        let (nodes, interned, symbols, tables, substitutions, abandoned, ticks) = Default::default();
        let terms = Self { nodes, interned, symbols, tables, substitutions, laws, deadline, abandoned, ticks };
        terms.intern(Head::Truth(false), &[]);
        terms.intern(Head::Truth(true), &[]);
        terms
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize]
    }

    pub fn head(&self, term: Term) -> &Head {
        &self.node(term).head
    }

    pub fn arguments(&self, term: Term) -> &[Term] {
        &self.node(term).arguments
    }

    pub fn range(&self, term: Term) -> Range {
        self.node(term).range
    }

    pub fn constant(&self, term: Term) -> Option<i128> {
        if let Head::Int(value) = *self.head(term) { Some(value) } else { None }
    }

    /// Whether a variable of one of these kinds is free in `term`.
    pub fn mentions(&self, term: Term, vars: VarSet) -> bool {
        self.node(term).free.meets(vars)
    }

    /// The variable that takes the values from 0 to `extent - 1`. There must be at least one.
    pub fn var(&self, slot: Slot, extent: i128) -> Term {
        self.intern(Head::Var(slot, extent.max(1)), &[])
    }

    /// A new function whose results lie in `range`.
    pub fn symbol(&self, range: Range) -> Symbol {
        let mut symbols = self.symbols.borrow_mut();
        symbols.push(range);
        Symbol(symbols.len() as u32 - 1)
    }

    pub fn apply(&self, symbol: Symbol, arguments: &[Term]) -> Term {
        self.intern(Head::Apply(symbol), arguments)
    }

    pub fn table(&self, number: usize) -> Arc<[i64]> {
        self.tables.borrow().list[number].0.clone()
    }

    /// Makes [`Self::status`] fail from now on. Building terms cannot fail, so this is how it reports trouble.
    pub fn abandon(&self, why: Abandoned) {
        self.abandoned.set(self.abandoned.get().or(Some(why)));
    }

    /// Must succeed before anything is concluded from a term. Long computations poll it to stop early.
    pub fn status(&self) -> Result<(), Abandoned> {
        self.ticks.set(self.ticks.get().wrapping_add(1));
        if self.ticks.get().is_multiple_of(256) && self.deadline.check().is_err() {
            self.abandon(Abandoned::TimedOut);
        }
        self.abandoned.get().map_or(Ok(()), Err)
    }

    /// The terms reachable from `roots` without entering those that `descend` rejects, arguments first.
    pub fn reachable(&self, roots: impl IntoIterator<Item = Term>, descend: impl Fn(&Node) -> bool) -> Vec<Term> {
        let mut seen = FxHashSet::default();
        let mut pending: Vec<Term> = roots.into_iter().collect();
        while let Some(term) = pending.pop() {
            if seen.insert(term) && descend(self.node(term)) {
                pending.extend(self.arguments(term));
            }
        }
        let mut found: Vec<Term> = seen.into_iter().collect();
        found.sort_unstable();
        found
    }

    /// The term with this operator and these arguments, normalized.
    pub fn build(&self, head: &Head, arguments: &[Term]) -> Term {
        match head {
            Head::Sum(constant, coefficients) => {
                let mut sum = Linear::constant(*constant);
                coefficients.iter().zip(arguments).for_each(|(&factor, &term)| self.accumulate(&mut sum, factor, term));
                self.sum(sum)
            }
            Head::Mul => self.product(arguments[0], arguments[1]),
            Head::DivBy(divisor) => self.divide_by(arguments[0], *divisor),
            Head::Div => self.quotient(arguments[0], arguments[1]),
            Head::Wrap(bits) => self.wrapped(arguments[0], *bits),
            Head::Min | Head::Max => self.extreme(head, arguments),
            Head::Bitwise(op) => self.bits(*op, arguments),
            Head::Primitive(primitive) => self.call(*primitive, arguments),
            Head::Lookup(table) => self.entry(*table, arguments[0]),
            Head::Select => self.choose(arguments[0], arguments[1], arguments[2]),
            Head::NonNegative => self.non_negative(self.linear(arguments[0])),
            Head::Zero => self.zero(self.linear(arguments[0])),
            Head::Not => self.negation(arguments[0]),
            Head::And => self.conjunction(arguments),
            Head::Exists if !self.node(arguments[1]).free.meets(self.node(arguments[0]).free) => arguments[1],
            _ => self.intern(head.clone(), arguments),
        }
    }

    /// The term with exactly this operator and these arguments, or the constant that its range leaves.
    fn intern(&self, head: Head, arguments: &[Term]) -> Term {
        let hash = FxBuildHasher.hash_one((&head, arguments)) as u32;
        // The table takes its tag from the high bits and its bucket from the low ones.
        let spread = |hash: u32| u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let same = |&(other, term): &(u32, Term)| {
            other == hash && *self.head(term) == head && self.arguments(term) == arguments
        };
        if let Some(&(_, term)) = self.interned.borrow().find(spread(hash), same) {
            return term;
        }
        let range = self.infer_range(&head, arguments);
        if let Some(value) = range.only().filter(|_| !matches!(head, Head::Int(_))) {
            return self.intern(Head::Int(value), &[]);
        }
        let mut free = arguments.iter().fold(VarSet::NONE, |all, &argument| all | self.node(argument).free);
        match head {
            Head::Var(slot, _) => free = slot.set(),
            Head::Fold(..) | Head::Exists => {
                let start = arguments.get(2).map_or(VarSet::NONE, |&start| self.node(start).free);
                free = free.without(self.node(arguments[0]).free) | start;
            }
            _ => {}
        }
        let reads_data = matches!(head, Head::Apply(_) | Head::Primitive(_) | Head::Fold(..) if !arguments.is_empty())
            || arguments.iter().any(|&argument| self.node(argument).reads_data);
        let term = Term(self.nodes.len() as u32);
        if self.nodes.len() >= MAX_TERMS {
            self.abandon(Abandoned::TooManyTerms);
        }
        self.nodes.push(Box::new(Node { head, arguments: arguments.into(), range, free, reads_data }));
        self.interned.borrow_mut().insert_unique(spread(hash), (hash, term), |&(hash, _)| spread(hash));
        term
    }

    /// The arguments, sorted, with those that have the same operator replaced by their own.
    fn flatten(&self, head: &Head, arguments: &[Term]) -> SmallVec<[Term; 4]> {
        let mut flat = SmallVec::<[Term; 4]>::new();
        for &argument in arguments {
            let node = self.node(argument);
            if node.head == *head && node.arguments.len() < self.laws.flatten_limit {
                flat.extend_from_slice(&node.arguments);
            } else {
                flat.push(argument);
            }
        }
        flat.sort();
        flat
    }
}

/// A table from terms, for memoized walks.
pub type TermMap<V> = FxHashMap<Term, V>;
