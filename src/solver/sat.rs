//! Propositional problems, solved by varisat under a budget.

use std::io;

use rustc_hash::FxHashSet;
pub use varisat::Lit as Literal;
use varisat::{CnfFormula, ExtendFormula, ProofFormat, Solver};

use crate::limits::{Deadline, TimedOut};

/// A formula in conjunctive normal form.
#[derive(Default)]
pub struct Clauses(CnfFormula);

/// What a search came to.
pub enum Solution<T> {
    /// The formula can hold, and this was read from an assignment under which it does.
    Found(T),
    /// It cannot.
    Impossible,
    /// The budget ran out.
    Undecided,
}

/// varisat has no limits, but it stops when its proof cannot be written. This takes a proof up to a length and a time.
struct Budget {
    bytes: usize,
    deadline: Deadline,
}

impl io::Write for Budget {
    fn write(&mut self, proof: &[u8]) -> io::Result<usize> {
        self.deadline.check().map_err(|_| io::ErrorKind::TimedOut)?;
        self.bytes = self.bytes.checked_sub(proof.len()).ok_or(io::ErrorKind::QuotaExceeded)?;
        Ok(proof.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Clauses {
    /// A new variable.
    pub fn variable(&mut self) -> Literal {
        self.0.new_lit()
    }

    /// Demands that one of `literals` holds.
    pub fn add(&mut self, literals: impl IntoIterator<Item = Literal>) {
        self.0.add_clause(&literals.into_iter().collect::<smallvec::SmallVec<[_; 4]>>());
    }

    /// Searches until it has learnt `effort` bytes of clauses. `read` is told which literals hold.
    pub fn solve<T>(
        &self,
        effort: usize,
        deadline: Deadline,
        read: impl FnOnce(&dyn Fn(Literal) -> bool) -> T,
    ) -> Result<Solution<T>, TimedOut> {
        let mut solver = Solver::new();
        // Loading the formula writes the clauses that it simplifies.
        solver.write_proof(Budget { bytes: effort + 16 * self.0.len(), deadline }, ProofFormat::BinaryDrat);
        solver.add_formula(&self.0);
        let answer = solver.solve();
        deadline.check()?;
        Ok(match (answer, solver.model()) {
            (Ok(false), _) => Solution::Impossible,
            (Ok(true), Some(model)) => {
                let model: FxHashSet<_> = model.into_iter().collect();
                Solution::Found(read(&|literal| model.contains(&literal)))
            }
            _ => Solution::Undecided,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn pigeons(count: usize, holes: usize) -> Clauses {
        let mut clauses = Clauses::default();
        let sits: Vec<Vec<_>> = (0..count).map(|_| (0..holes).map(|_| clauses.variable()).collect()).collect();
        for (pigeon, own) in sits.iter().enumerate() {
            clauses.add(own.iter().copied());
            sits[..pigeon].iter().flat_map(|other| own.iter().zip(other)).for_each(|(&a, &b)| clauses.add([!a, !b]));
        }
        clauses
    }

    #[test]
    fn a_hard_problem_ends_with_its_budget_or_its_deadline() {
        let solve = |count, holes| pigeons(count, holes).solve(1 << 14, Deadline::default(), |_| ());
        assert!(matches!(solve(4, 4), Ok(Solution::Found(()))));
        assert!(matches!(solve(4, 3), Ok(Solution::Impossible)));
        assert!(matches!(solve(20, 19), Ok(Solution::Undecided)));
        let soon = Deadline::after(Duration::from_millis(20));
        assert!(matches!(pigeons(20, 19).solve(1 << 30, soon, |_| ()), Err(TimedOut)));
    }
}
