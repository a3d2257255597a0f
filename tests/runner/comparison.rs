//! Runs cases on both sides and compares the results.

use itertools::Itertools;
use serde_json::Value as Json;
use tilecert::{Inputs, RunOptions, interpreter::Scalar, ir::ScalarType};

use crate::{
    case::{Case, Floats, elements},
    native,
};

pub fn assert_agreement(cases: impl IntoIterator<Item = Case>) {
    assert_agreement_after(&[], cases);
}

/// The same, with `first_passes` ahead of the usual lowering.
pub fn assert_agreement_after(first_passes: &[&str], cases: impl IntoIterator<Item = Case>) {
    let cases = Vec::from_iter(cases);
    // The interpreter goes first, since an undefined row could crash the whole batch.
    let interpreted = cases.iter().map(|case| case.rows.iter().map(|row| interpret(case, row)).collect_vec());
    let interpreted = interpreted.collect_vec();
    let mut compiled = native::run(&cases, first_passes).into_iter();
    let mut failures = Vec::new();
    for (case, results) in cases.iter().zip(interpreted) {
        let (mut compared, mut differences) = (0, Vec::new());
        for (row, results) in case.rows.iter().zip(results) {
            for (position, ours) in results.into_iter().enumerate() {
                let theirs = compiled.next().expect("the runner prints every element");
                match ours {
                    Scalar::Poison if case.may_give_poison => {}
                    Scalar::Value { ty, pattern } if agree(case.floats, ty, pattern, theirs) => compared += 1,
                    _ => differences.push(format!("on {row:x?}, element {position} is {ours:x?}, not {theirs:x}")),
                }
            }
        }
        if compared == 0 || !differences.is_empty() {
            let summary = format!("{compared} elements agree and {} differ", differences.len());
            failures.push(format!("{}\n{summary}\n{}", case.text, differences.iter().take(3).join("\n")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert_eq!(compiled.next(), None);
}

fn interpret(case: &Case, row: &[i64]) -> Vec<Scalar> {
    let mut patterns = row.iter();
    let arguments = case.function().parameters.iter().map(|parameter| {
        let spell = |(ty, &pattern): (ScalarType, _)| format!("{:#x}", pattern as u64 & (u64::MAX >> (64 - ty.bits())));
        Json::from_iter(elements(&parameter.ty).zip(&mut patterns).map(spell))
    });
    let inputs = Inputs { arguments: arguments.collect(), ..Inputs::default() };
    let outcome = tilecert::run(&case.module, &RunOptions { inputs, ..RunOptions::default() });
    let outcome = outcome.unwrap_or_else(|error| panic!("{error} in\n{}", case.text));
    assert_eq!(outcome.fault, None, "on {row:?} in\n{}", case.text);
    outcome.lanes[0].results.concat()
}

fn agree(floats: Floats, ty: ScalarType, ours: i64, theirs: i64) -> bool {
    let (Floats::Ulps(ulps), Some(format)) = (floats, ty.float()) else { return ours == theirs };
    match [ours, theirs].map(|pattern| format.decode(pattern).is_nan()) {
        // Floats of one sign are ordered like their patterns.
        [false, false] => (ours < 0) == (theirs < 0) && ours.abs_diff(theirs) <= ulps,
        [ours, theirs] => ours && theirs,
    }
}
