//! Writes conditions as SMT-LIB. Term number `n` is called `tn`; no text from the user's input appears.

use std::fmt::Write;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::{
    semantics::{Bitwise, Primitive},
    term::{Head, Term, Terms},
};

/// The longest constant table that is spelled out; a longer one is uninterpreted.
const MAX_TABLE: usize = 1024;
/// The width in which an uninterpreted function takes its arguments as bit-vectors.
const ARGUMENT_BITS: u32 = 128;

/// How integers are written. Floats and folds are uninterpreted in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theory {
    /// Fast for index arithmetic; operations on bits are uninterpreted.
    Integers,
    /// Each term is a bit-vector wide enough for its range, so nothing overflows.
    BitVectors,
}

/// Whether only [`Theory::BitVectors`] knows what this operator does.
pub fn needs_bits(head: &Head) -> bool {
    use Primitive::{BitLength, CountOnes, PowerOfTwo};
    matches!(head, Head::Bitwise(_) | Head::Primitive(PowerOfTwo | BitLength | CountOnes))
}

/// The terms that a script for `roots` names, arguments first.
pub fn named_terms(terms: &Terms, roots: &[Term]) -> Vec<Term> {
    terms.reachable(roots.iter().copied(), |node| !node.head.binds())
}

pub fn name(term: Term) -> String {
    format!("t{}", term.id())
}

/// Declares `named` and asserts `roots`. `None` if a term has no bound that a bit-vector could hold.
pub fn script(terms: &Terms, named: &[Term], roots: &[Term], theory: Theory) -> Option<String> {
    if theory == Theory::BitVectors && named.iter().any(|&term| terms.range(term).bits().is_none()) {
        return None;
    }
    let mut writer = Writer { terms, theory, text: String::new(), functions: FxHashMap::default() };
    named.iter().for_each(|&term| writer.define(term));
    roots.iter().for_each(|&root| writer.line(format_args!("(assert {})", name(root))));
    Some(writer.text)
}

struct Writer<'a> {
    terms: &'a Terms,
    theory: Theory,
    text: String,
    /// The number of each uninterpreted function, by operator, arity and width of its result.
    functions: FxHashMap<(&'a Head, usize, String), usize>,
}

impl<'a> Writer<'a> {
    fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.text, "{line}").expect("writing to a string cannot fail");
    }

    fn bits(&self, term: Term) -> u32 {
        self.terms.range(term).bits().unwrap_or(ARGUMENT_BITS)
    }

    /// The integer or the bit-vector spelling.
    fn either<T>(&self, integers: T, bit_vectors: T) -> T {
        if self.theory == Theory::Integers { integers } else { bit_vectors }
    }

    fn sort(&self, bits: u32) -> String {
        self.either("Int".to_owned(), format!("(_ BitVec {bits})"))
    }

    fn number(&self, value: i128, bits: u32) -> String {
        match self.theory {
            Theory::Integers if value < 0 => format!("(- {})", value.unsigned_abs()),
            Theory::Integers => value.to_string(),
            Theory::BitVectors => format!("(_ bv{} {bits})", value as u128 & (u128::MAX >> (128 - bits))),
        }
    }

    /// Cuts or sign-extends a bit-vector.
    fn resize(&self, text: String, from: u32, to: u32) -> String {
        match from.cmp(&to) {
            _ if self.theory == Theory::Integers => text,
            std::cmp::Ordering::Less => format!("((_ sign_extend {}) {text})", to - from),
            std::cmp::Ordering::Equal => text,
            std::cmp::Ordering::Greater => format!("((_ extract {} 0) {text})", to - 1),
        }
    }

    fn at(&self, term: Term, bits: u32) -> String {
        self.resize(name(term), self.bits(term), bits)
    }

    fn less_equal(&self, a: &str, b: &str) -> String {
        format!("({} {a} {b})", self.either("<=", "bvsle"))
    }

    fn define(&mut self, term: Term) {
        let (own, bits) = (name(term), self.bits(term));
        let is_truth = self.terms.head(term).is_truth();
        let sort = if is_truth { "Bool".to_owned() } else { self.sort(bits) };
        if let Some(meaning) = self.meaning(term) {
            return self.line(format_args!("(define-fun {own} () {sort} {meaning})"));
        }
        self.line(format_args!("(declare-const {own} {sort})"));
        let node = self.terms.node(term);
        if !node.arguments.is_empty() && !node.head.binds() {
            let key = (&node.head, node.arguments.len(), sort.clone());
            let count = self.functions.len();
            let number = *self.functions.entry(key).or_insert(count);
            if number == count {
                let domain = node.arguments.iter().map(|_| self.sort(ARGUMENT_BITS)).join(" ");
                self.line(format_args!("(declare-fun f{number} ({domain}) {sort})"));
            }
            let arguments = node.arguments.iter().map(|&argument| self.at(argument, ARGUMENT_BITS)).join(" ");
            self.line(format_args!("(assert (= {own} (f{number} {arguments})))"));
        }
        let lower = node.range.lower().map(|least| self.less_equal(&self.number(least, bits), &own));
        let upper = node.range.upper().map(|greatest| self.less_equal(&own, &self.number(greatest, bits)));
        for bound in lower.into_iter().chain(upper).filter(|_| !is_truth) {
            self.line(format_args!("(assert {bound})"));
        }
    }

    /// The definition of a term, unless it is uninterpreted.
    fn meaning(&self, term: Term) -> Option<String> {
        let (head, arguments) = (self.terms.head(term), self.terms.arguments(term));
        let bits = self.bits(term);
        // Sums, products and bit operations are exact in the width of their result; the rest need all their operands.
        let widest = arguments.iter().map(|&argument| self.bits(argument)).fold(bits, u32::max);
        let narrow = |position: usize| self.at(arguments[position], bits);
        let all_narrow = || (0..arguments.len()).map(narrow);
        let times = self.either("*", "bvmul");
        Some(match head {
            _ if self.theory == Theory::Integers && needs_bits(head) => return None,
            Head::Int(value) => self.number(*value, bits),
            Head::Sum(constant, factors) => {
                let products = factors.iter().zip(all_narrow()).map(|(&factor, atom)| match factor {
                    1 => atom,
                    _ => format!("({times} {} {atom})", self.number(factor, bits)),
                });
                format!("({} {} {})", self.either("+", "bvadd"), self.number(*constant, bits), products.format(" "))
            }
            Head::Mul => format!("({times} {} {})", narrow(0), narrow(1)),
            Head::DivBy(divisor) => {
                let wide = widest.max(129 - divisor.leading_zeros());
                let (dividend, by) = (self.at(arguments[0], wide), self.number(*divisor, wide));
                let quotient = match self.theory {
                    Theory::Integers => format!("(div {dividend} {by})"),
                    Theory::BitVectors if divisor.count_ones() == 1 => {
                        format!("(bvashr {dividend} {})", self.number(divisor.trailing_zeros().into(), wide))
                    }
                    Theory::BitVectors => self.floor_div(&dividend, &by, wide),
                };
                self.resize(quotient, wide, bits)
            }
            Head::Div => {
                let quotient =
                    self.floor_div(&self.at(arguments[0], widest + 1), &self.at(arguments[1], widest + 1), widest + 1);
                self.resize(quotient, widest + 1, bits)
            }
            Head::Wrap(width) => {
                let half = 1u128 << (width - 1);
                self.either(format!("(- (mod (+ {} {half}) {}) {half})", narrow(0), 2 * half), narrow(0))
            }
            Head::Min | Head::Max => {
                let (kept, other) = if *head == Head::Min { ("a", "b") } else { ("b", "a") };
                let better =
                    |a, b| format!("(let ((a {a}) (b {b})) (ite {} {kept} {other}))", self.less_equal("a", "b"));
                self.resize(
                    arguments.iter().map(|&argument| self.at(argument, widest)).tree_reduce(better)?,
                    widest,
                    bits,
                )
            }
            Head::Bitwise(op) => {
                let op = match op {
                    Bitwise::And => "bvand",
                    Bitwise::Or => "bvor",
                    Bitwise::Xor => "bvxor",
                };
                all_narrow().tree_reduce(|a, b| format!("({op} {a} {b})"))?
            }
            Head::Primitive(Primitive::PowerOfTwo) => {
                self.lookup(arguments[0], &(0..64).map(|exponent| 1 << exponent).collect_vec(), 0, bits)
            }
            Head::Primitive(count @ (Primitive::BitLength | Primitive::CountOnes)) => {
                let value = self.at(arguments[0], 64);
                let (zero, one) = (self.number(0, bits), self.number(1, bits));
                let counted = (0..64).map(|bit| {
                    let top = if *count == Primitive::BitLength { 63 } else { bit };
                    format!("(ite (= ((_ extract {top} {bit}) {value}) (_ bv0 {})) {zero} {one})", top - bit + 1)
                });
                format!("(bvadd {})", counted.format(" "))
            }
            Head::Lookup(table) => {
                let table = Some(self.terms.table(*table)).filter(|table| table.len() <= MAX_TABLE)?;
                self.lookup(arguments[0], &table.iter().map(|&entry| entry.into()).collect_vec(), 0, bits)
            }
            Head::Select => format!("(ite {} {} {})", name(arguments[0]), narrow(1), narrow(2)),
            Head::Truth(holds) => holds.to_string(),
            Head::NonNegative => self.less_equal(&self.number(0, widest), &self.at(arguments[0], widest)),
            Head::Zero => format!("(= {} {})", self.number(0, widest), self.at(arguments[0], widest)),
            Head::Not => format!("(not {})", name(arguments[0])),
            Head::And => format!("(and {})", arguments.iter().copied().map(name).format(" ")),
            Head::Var(..) | Head::Apply(_) | Head::Primitive(_) | Head::Fold(..) | Head::Exists => return None,
        })
    }

    fn floor_div(&self, a: &str, b: &str, bits: u32) -> String {
        let (zero, one) = (self.number(0, bits), self.number(1, bits));
        let quotient = self.either(
            format!("(ite (< {b} 0) (div (- {a}) (- {b})) (div {a} {b}))"),
            format!("(bvsub (bvsdiv {a} {b}) (ite (= (bvsrem {a} {b}) (bvsmod {a} {b})) {zero} {one}))"),
        );
        format!("(ite (= {b} {zero}) {zero} {quotient})")
    }

    /// A search among `entries`, of which the first has the position `first`.
    fn lookup(&self, position: Term, entries: &[i128], first: usize, bits: u32) -> String {
        if let [only] = entries {
            return self.number(*only, bits);
        }
        let (low, high) = entries.split_at(entries.len() / 2);
        let (middle, wide) = (first + low.len(), self.bits(position).max(32));
        let is_high = self.less_equal(&self.number(middle as i128, wide), &self.at(position, wide));
        format!(
            "(ite {is_high} {} {})",
            self.lookup(position, high, middle, bits),
            self.lookup(position, low, first, bits)
        )
    }
}
