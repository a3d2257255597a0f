//! Each solver against trying every value.

use proptest::prelude::*;

use super::{
    Answer, contradictory,
    smtlib::{Theory, named_terms, needs_bits},
    z3::solve_in,
};
use crate::{
    interpreter::concrete::Concrete,
    limits::Deadline,
    semantics::Domain,
    term::tests::{Condition, EXTENTS, arena, condition, expression, seeded},
};

fn holds(conditions: &[Condition], values: [i128; 3]) -> bool {
    let numbers = Concrete::default();
    conditions.iter().all(|condition| condition.compute(&numbers, &values.map(|value| numbers.int(value))).holds)
}

fn has_solution(conditions: &[Condition]) -> bool {
    let [a, b, c] = EXTENTS.map(|extent| 0..extent);
    itertools::iproduct!(a, b, c).any(|values| holds(conditions, values.into()))
}

fn conditions() -> impl Strategy<Value = Vec<Condition>> {
    prop::collection::vec(condition(expression(), 1), 1..4)
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn the_linear_prover_only_rejects_what_has_no_solution(conditions in conditions()) {
        let (terms, vars) = arena();
        let built: Vec<_> = conditions.iter().map(|condition| condition.compute(&terms, &vars)).collect();
        prop_assert!(!contradictory(&terms, built[0], &built[1..]) || !has_solution(&conditions));
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn z3_agrees_in_both_theories(conditions in conditions()) {
        let (terms, vars) = arena();
        let built: Vec<_> = conditions.iter().map(|condition| condition.compute(&terms, &vars)).collect();
        let named = named_terms(&terms, &built);
        for theory in [Theory::Integers, Theory::BitVectors] {
            let is_exact = theory == Theory::BitVectors || !named.iter().any(|&term| needs_bits(terms.head(term)));
            match solve_in(theory, &terms, &named, &built, Deadline::default()) {
                Answer::Impossible => prop_assert!(!has_solution(&conditions)),
                Answer::Model(model) => {
                    let values = [0, 1, 2].map(|k| model.get(&vars[k]).copied().unwrap_or(0));
                    prop_assert!(!is_exact || holds(&conditions, values), "{theory:?} gave {values:?}");
                }
                Answer::Undecided(why) => prop_assert!(false, "{why}"),
            }
        }
    }
}

#[test]
fn the_linear_prover_knows_that_lanes_own_disjoint_blocks() {
    let (d, vars) = arena();
    let other = [d.var(crate::term::Slot::OtherLane, 32), d.var(crate::term::Slot::OtherAxis(0), 4)];
    let collide = |stride| {
        let address = |lane, within| d.add(d.mul(lane, d.int(stride)), within);
        d.and(d.equal(address(vars[0], vars[1]), address(other[0], other[1])), d.differ(vars[0], other[0]))
    };
    assert!(contradictory(&d, collide(4), &[]));
    assert!(!contradictory(&d, collide(3), &[]));
}
