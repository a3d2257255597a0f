//! Asks Z3. Its context is made on a thread's first question, so a check that needs none does not pay for it.

use std::time::Duration;

use z3::{
    Params, SatResult, Solver, Tactic,
    ast::{BV, Int},
};

use super::smtlib::{self, Theory};
use crate::{
    limits::Deadline,
    semantics::wrap,
    term::{Head, Term, TermMap, Terms},
};

/// What Z3 says of some conditions.
#[derive(Debug)]
pub enum Answer {
    /// They cannot hold together.
    Impossible,
    /// They can, with these values of the variables and applications, for some meaning of what is uninterpreted.
    Model(TermMap<i128>),
    /// It gave up, for this reason.
    Undecided(String),
}

pub fn solve(terms: &Terms, conditions: &[Term], deadline: Deadline) -> Answer {
    let named = smtlib::named_terms(terms, conditions);
    let has = |test: &dyn Fn(&Head) -> bool| named.iter().any(|&term| test(terms.head(term)));
    let needs_bits = has(&smtlib::needs_bits);
    let has_second_try = needs_bits || has(&|head| matches!(head, Head::Mul | Head::Div | Head::Wrap(_)));
    let first_deadline = if has_second_try { deadline.share(3).at_most(Duration::from_secs(2)) } else { deadline };
    match solve_in(Theory::Integers, terms, &named, conditions, first_deadline) {
        answer @ Answer::Model(_) if !needs_bits => answer,
        Answer::Model(_) | Answer::Undecided(_) if has_second_try => {
            solve_in(Theory::BitVectors, terms, &named, conditions, deadline)
        }
        answer => answer,
    }
}

pub(super) fn solve_in(
    theory: Theory,
    terms: &Terms,
    named: &[Term],
    conditions: &[Term],
    deadline: Deadline,
) -> Answer {
    let Some(script) = smtlib::script(terms, named, conditions, theory) else {
        return Answer::Undecided("a number is too large for a bit-vector".to_owned());
    };
    // A plain `Solver::new()` spends milliseconds on setting up tactics that these questions never use.
    let solver: Solver = Tactic::new("simplify").and_then(&Tactic::new("smt")).solver();
    if let Some(left) = deadline.remaining() {
        let mut parameters = Params::new();
        parameters.set_u32("timeout", u32::try_from(left.as_millis()).unwrap_or(u32::MAX - 1).max(1));
        solver.set_params(&parameters);
    }
    // Were part of the script not read, fewer conditions would be asserted, which cannot make them impossible.
    solver.from_string(script);
    let undecided = || Answer::Undecided(format!("Z3 gave up ({})", solver.get_reason_unknown().unwrap_or_default()));
    match solver.check() {
        SatResult::Unsat => Answer::Impossible,
        SatResult::Unknown => undecided(),
        SatResult::Sat => solver.get_model().map_or_else(undecided, |model| {
            let value = |term: Term| match theory {
                Theory::Integers => model.eval(&Int::new_const(smtlib::name(term)), true)?.as_i64().map(i128::from),
                Theory::BitVectors => {
                    let bits = terms.range(term).bits()?;
                    Some(wrap(model.eval(&BV::new_const(smtlib::name(term), bits), true)?.as_u64()?.into(), bits))
                }
            };
            let leaves = named.iter().filter(|&&term| matches!(terms.head(term), Head::Var(..) | Head::Apply(_)));
            Answer::Model(leaves.filter_map(|&term| Some((term, value(term)?))).collect())
        }),
    }
}
