//! Real outputs of `mlir-opt`: each pair gets its verdict, and each counterexample stands without the checker.

pub mod common;

use std::{collections::BTreeMap, fs, path::Path, time::Duration};

use common::corpus::{Pair, pairs};
use tilecert::{
    Assume, CheckOptions, Inputs, LaunchOptions, Report, RunOptions, Verdict,
    check::{Assumption, Counterexample, Finding, Mismatch, Observable},
    interpreter::{Outcome, Scalar},
    ir::{Body, Module, OpKind},
    limits::Deadline,
    report::json,
};

const NO_ALIAS: Assume = Assume { no_alias: true, reassoc: false };

/// Pairs with two faults, of which the interpreter meets another one before the manifest's.
const OTHER_KIND: [(&str, &str); 1] = [("edit_barrier_inside_guard", "race")];

fn check(pair: &Pair, assume: Assume) -> Report {
    let options = CheckOptions { assume, deadline: Deadline::after(Duration::from_secs(120)), ..Default::default() };
    tilecert::check(&fs::read(&pair.before).unwrap(), &fs::read(&pair.after).unwrap(), &options).unwrap()
}

fn labelled(is_wanted: impl Fn(&Pair) -> bool, count: usize) -> Vec<Pair> {
    let wanted: Vec<_> = pairs("warp").into_iter().filter(is_wanted).collect();
    assert_eq!(wanted.len(), count);
    wanted
}

#[test]
fn equivalent_pairs_are_proved() {
    for pair in labelled(|pair| pair.expected == "equivalent", 51) {
        let report = check(&pair, NO_ALIAS);
        assert!(report.verdict().is_proved(), "{}: {:?}", pair.name, report.verdict());
    }
}

#[test]
fn regrouped_sums_are_proved_only_under_reassoc() {
    for pair in labelled(|pair| pair.expected == "equivalent-reassoc", 6) {
        let granted = check(&pair, Assume { reassoc: true, ..NO_ALIAS });
        assert!(granted.verdict().is_proved(), "{}: {:?}", pair.name, granted.verdict());
        assert!(granted.assumptions().contains(&Assumption::Reassoc), "{}", pair.name);
        assert_conditional(&pair, NO_ALIAS, Assume { reassoc: true, no_alias: false });
    }
}

#[test]
fn updates_in_place_are_proved_only_under_no_alias() {
    for pair in labelled(|pair| pair.name.starts_with("axpy_"), 4) {
        assert_conditional(&pair, Assume::default(), NO_ALIAS);
    }
}

#[test]
fn wrong_pairs_are_refuted_with_their_kind() {
    for pair in labelled(|pair| !pair.is_equivalent(), 53) {
        let kind = BTreeMap::from(OTHER_KIND).get(pair.name.as_str()).copied().unwrap_or(&pair.expected);
        for assume in [NO_ALIAS, Assume { reassoc: true, ..NO_ALIAS }] {
            let report = check(&pair, assume);
            let verdict = report.verdict();
            assert_eq!(
                verdict.kind().map(|kind| kind.to_string()).as_deref(),
                Some(kind),
                "{}: {verdict:?}",
                pair.name
            );
            assert_eq!(verdict.counterexample().is_none(), kind == "ill-formed", "{}", pair.name);
            replay(&pair, &report);
        }
    }
}

fn assert_conditional(pair: &Pair, granted: Assume, missing: Assume) {
    let report = check(pair, granted);
    let verdict = report.verdict();
    assert!(matches!(verdict, Verdict::Conditional { needs, .. } if *needs == missing), "{}: {verdict:?}", pair.name);
    replay(pair, &report);
}

/// Runs both sides on the inputs in the JSON report, if it has any, and looks for what it says goes wrong.
fn replay(pair: &Pair, report: &Report) {
    let Some(Counterexample { finding, .. }) = report.verdict().counterexample() else { return };
    let inputs = json::check(report, None)["counterexample"]["inputs"].to_string();
    let read = |path: &Path| common::read(&fs::read_to_string(path).unwrap());
    let modules = [read(&pair.before), read(&pair.after)];
    let inputs = Inputs::from_json(inputs.as_bytes()).unwrap();
    let options = RunOptions { inputs, launch: launch(&modules[0]), ..RunOptions::default() };
    let name = &pair.name;
    let run = |module| tilecert::run(module, &options).unwrap_or_else(|error| panic!("{name}: {error}"));
    let [before, after] = modules.each_ref().map(run);
    assert_eq!(before.fault, None, "{name}");
    match finding {
        Finding::Fault(fault) => {
            let [shown, claimed] = [after.fault.clone().map(Finding::Fault), Some(finding.clone())]
                .map(|finding| finding.map(|finding| (finding.kind(), finding.lane(), finding.spans())));
            assert_eq!(shown, claimed, "{name}: {fault}");
        }
        Finding::Mismatch(mismatch) => {
            assert_ne!(mismatch.expected, mismatch.actual, "{name}");
            let sides = [(&before, &modules[0], mismatch.expected), (&after, &modules[1], mismatch.actual)];
            let [old, new] = sides.map(|(outcome, module, claimed)| {
                let elements = observed(outcome, module, mismatch, &modules[0]);
                assert!(elements.is_empty() || elements.contains(&claimed), "{name}: {mismatch}: {elements:?}");
                elements
            });
            assert_ne!(old, new, "{name}: {mismatch}");
        }
        Finding::OtherCall { lane, position, expected, actual } => {
            for (outcome, claimed) in [(&before, expected), (&after, actual)] {
                let call = outcome.lanes[*lane as usize].calls.get(*position);
                assert_eq!(call.map(|call| &call.name), claimed.as_ref().map(|call| &call.name), "{name}");
            }
        }
    }
}

/// The lanes of BEFORE, which an AFTER without warp ops no longer states.
fn launch(before: &Module) -> LaunchOptions {
    let Body::Defined(body) = &before.functions[0].body else { panic!("the kernel has a body") };
    let mut launch = LaunchOptions::default();
    body.walk(&mut |op| {
        if let OpKind::Warp { size } = op.kind {
            let lane_argument = body.arguments.iter().position(|&argument| argument == op.operands[0]);
            launch = LaunchOptions { warp_size: Some(size), lane_argument };
        }
    });
    launch
}

/// The tile that holds the element of a mismatch; of a buffer, the element itself, if it was written.
fn observed(outcome: &Outcome, module: &Module, mismatch: &Mismatch, before: &Module) -> Vec<Scalar> {
    let lane = &outcome.lanes[mismatch.lane.unwrap_or(0) as usize];
    match &mismatch.observable {
        Observable::Result(number) => lane.results[*number].clone(),
        Observable::Operand { position, operand, .. } => lane.calls[*position].operands[*operand].clone(),
        Observable::Buffer(name) => {
            // A finding uses the names of BEFORE, and `mlir-opt` renames parameters.
            let [old, new] = [before, module].map(|module| &module.functions[0].parameters);
            let name = &new[old.iter().position(|parameter| parameter.name == *name).unwrap()].name;
            let element = outcome.buffers.iter().find(|buffer| buffer.name == *name).and_then(|buffer| {
                let axes = buffer.shape.iter().zip(&mismatch.element);
                buffer.written.get(&axes.fold(0, |position, (extent, index)| position * extent + index))
            });
            Vec::from_iter(element.copied())
        }
    }
}
