//! Shows that linear constraints on integers have no solution, by Fourier-Motzkin elimination with rounding.
//!
//! Every step derives a consequence, and a constraint that grows too large is dropped, so a contradiction that is
//! found is real. Not every one is found.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::term::{Linear, Term};

/// The most inequalities to keep at once.
const MAX_ROWS: usize = 300;

/// A constraint was false.
struct Contradiction;

/// Sums that must not be negative, with only the tightest kept of those that differ in their constant alone.
#[derive(Default)]
struct Rows(FxHashMap<SmallVec<[(Term, i128); 4]>, i128>);

impl Rows {
    fn add(&mut self, mut row: Linear) -> Result<(), Contradiction> {
        if row.parts.is_empty() {
            return if row.constant < 0 { Err(Contradiction) } else { Ok(()) };
        }
        row.divide(row.content());
        if self.0.len() < MAX_ROWS {
            self.0.entry(row.parts).and_modify(|known| *known = row.constant.min(*known)).or_insert(row.constant);
        }
        Ok(())
    }

    /// The atom whose elimination loses the least and makes the fewest rows.
    fn best_atom(&self) -> Option<Term> {
        // For lower and for upper bounds: how many there are, and whether one has a factor other than 1.
        let mut bounds: FxHashMap<Term, [(isize, bool); 2]> = FxHashMap::default();
        for &(atom, factor) in self.0.keys().flatten() {
            let (count, scaled) = &mut bounds.entry(atom).or_default()[usize::from(factor < 0)];
            *count += 1;
            *scaled |= factor.abs() != 1;
        }
        let cost = |[(lower, a), (upper, b)]: [(isize, bool); 2]| (a && b, lower * upper - lower - upper);
        bounds.into_iter().min_by_key(|&(atom, bounds)| (cost(bounds), atom)).map(|(atom, _)| atom)
    }

    fn eliminate(&mut self, atom: Term) -> Result<(), Contradiction> {
        let involved = self.0.extract_if(|parts, _| parts.iter().any(|&(other, _)| other == atom));
        let (lower, upper): (Vec<_>, Vec<_>) =
            involved.map(|(parts, constant)| Linear { constant, parts }).partition(|row| row.factor_of(atom) > 0);
        for (below, above) in itertools::iproduct!(&lower, &upper).take(2 * MAX_ROWS) {
            let mut row = Linear::default();
            let combined = row.add_multiple(-above.factor_of(atom), below);
            if combined.and_then(|()| row.add_multiple(below.factor_of(atom), above)).is_some() {
                self.add(row)?;
            }
        }
        Ok(())
    }
}

/// Whether it is certain that no integers make all of `zero` zero and all of `non_negative` non-negative.
pub fn infeasible(zero: &[Linear], non_negative: &[Linear]) -> bool {
    refute(zero.to_vec(), non_negative.to_vec()).is_err()
}

fn refute(mut equations: Vec<Linear>, mut inequalities: Vec<Linear>) -> Result<(), Contradiction> {
    while let Some(mut equation) = equations.pop() {
        let content = equation.content();
        if equation.constant.checked_rem(content).unwrap_or(equation.constant) != 0 {
            return Err(Contradiction);
        }
        let Some(&(atom, _)) = equation.parts.iter().rev().min_by_key(|(_, factor)| factor.abs()) else { continue };
        equation.divide(content * equation.factor_of(atom).signum());
        let factor = equation.factor_of(atom);
        // With a factor of 1 this step removes the atom. Otherwise it is a change of variable that leaves the
        // remainders of the other factors, as in Euclid's algorithm, and the equation gets another turn.
        let mut step = equation.clone();
        if factor != 1 {
            step.constant = step.constant.div_euclid(factor);
            step.parts.retain(|(other, own)| {
                *own = own.div_euclid(factor);
                *other != atom && *own != 0
            });
            equations.push(equation);
        }
        for rows in [&mut equations, &mut inequalities] {
            rows.retain_mut(|row| row.factor_of(atom) == 0 || row.add_multiple(-row.factor_of(atom), &step).is_some());
        }
    }
    let mut rows = Rows::default();
    inequalities.into_iter().try_for_each(|row| rows.add(row))?;
    while let Some(atom) = rows.best_atom() {
        rows.eliminate(atom)?;
    }
    Ok(())
}
