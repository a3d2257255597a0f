//! Each shortcut of the prover, with a right pair that needs it and a wrong pair that it must not let through.
//!
//! A case in `data/shortcuts.txt` starts with `== title | assumptions | kind`, and its text stands for three
//! programs: `«a¦b¦c»` is `a` in BEFORE, `b` in the right AFTER and `c` in the wrong one.

use tilecert::{Assume, CheckOptions, Verdict, check};

const PRELUDE: &str = "%c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  %i2 = arith.constant 2 : i32
  %i4 = arith.constant 4 : i32
  %f0 = arith.constant 0.0 : f32";

fn version(template: &str, which: usize) -> String {
    let pieces = template.split(['«', '»']).enumerate();
    let text: String =
        pieces.map(|(at, piece)| piece.split('¦').nth(which * (at % 2)).expect("three choices")).collect();
    text.replace("CONSTANTS", PRELUDE)
        .replace("LANE_ID", "%lane: index {tilecert.lane_id}")
        .replace("FOUR_LANES", "attributes {tilecert.warp_size = 4}")
}

#[test]
fn right_pairs_are_proved_and_wrong_ones_are_not() {
    let mut failures = Vec::new();
    let cases: Vec<_> = include_str!("data/shortcuts.txt").split("== ").skip(1).collect();
    for case in &cases {
        let (header, template) = case.split_once('\n').expect("a case has a text");
        let [title, assumed, expected] = header.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{header}")
        };
        let assume = Assume { no_alias: assumed.contains("no-alias"), reassoc: assumed.contains("reassoc") };
        let verdict = |which| -> Verdict {
            let options = CheckOptions { assume, ..CheckOptions::default() };
            let report = check(version(template, 0).as_bytes(), version(template, which).as_bytes(), &options);
            report.unwrap_or_else(|error| panic!("{title}: {error:?}")).verdict().clone()
        };
        let (right, wrong) = (verdict(1), verdict(2));
        if !right.is_proved() {
            failures.push(format!("{title}: the right pair is {}: {}", right.name(), right.explanation()));
        }
        if wrong.kind().map_or(wrong.name().to_owned(), |kind| kind.to_string()) != expected {
            failures.push(format!(
                "{title}: the wrong pair is {} {:?}: {}",
                wrong.name(),
                wrong.kind(),
                wrong.explanation()
            ));
        }
    }
    assert!(cases.len() > 30 && failures.is_empty(), "{}", failures.join("\n"));
}
