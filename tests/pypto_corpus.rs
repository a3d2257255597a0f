//! Real dumps of PyPTO around the passes that place tiles.

pub mod common;

use std::{fs, time::Duration};

use common::corpus::{Pair, pairs};
use itertools::Itertools;
use tilecert::{
    Assume, CheckOptions, Report, Verdict,
    frontend::stages,
    limits::Deadline,
    report::{Source, Sources, text},
};

/// The report, and its text.
fn check(pair: &Pair) -> (Report, String) {
    let options = CheckOptions {
        assume: Assume { no_alias: true, reassoc: false },
        stages: stages::around(&pair.pass),
        deadline: Deadline::after(Duration::from_secs(120)),
        ..CheckOptions::default()
    };
    let [before, after] = [&pair.before, &pair.after].map(|path| fs::read(path).unwrap());
    let report = tilecert::check(&before, &after, &options).unwrap();
    let [before, after] = [("before.py", &before), ("after.py", &after)].map(|(name, text)| Source { name, text });
    let text = text::check(&report, Some(&pair.pass), Sources { before, after });
    (report, text)
}

fn splits_and_placements() -> (Vec<Pair>, Vec<Pair>) {
    pairs("pypto").into_iter().partition(|pair| pair.pass == "ExpandMixedKernel")
}

#[test]
fn each_placement_gets_its_verdict() {
    let (_, placements) = splits_and_placements();
    assert_eq!(placements.len(), 55);
    for pair in placements {
        let (report, text) = check(&pair);
        let verdict = report.verdict();
        let label =
            if verdict.is_proved() { Some("equivalent".to_owned()) } else { verdict.kind().map(|it| it.to_string()) };
        assert_eq!(label, Some(pair.expected), "{}: {text}", pair.name);
    }
}

#[test]
fn a_report_names_the_statement_and_what_it_overwrote() {
    let wrong = splits_and_placements().1.into_iter().filter(|pair| !pair.is_equivalent());
    insta::assert_snapshot!(wrong.map(|pair| format!("# {}\n{}", pair.name, check(&pair).1)).join("\n"));
}

#[test]
fn a_split_between_cores_gets_no_wrong_verdict() {
    for pair in splits_and_placements().0 {
        let (report, text) = check(&pair);
        let is_refuted = report.verdict().kind().is_some() && !pair.is_equivalent();
        assert!(is_refuted || matches!(report.verdict(), Verdict::Unsupported(..)), "{}: {text}", pair.name);
    }
}
