//! Whole processes on real pairs, against the time that `mlir-opt` takes to make them.

use crate::{
    common::corpus::{Pair, pairs},
    measure::{Cost, Job, Work},
    table,
};

struct Measured {
    pair: Pair,
    check: Cost,
    /// None if another version of MLIR made the pair.
    pass: Option<Cost>,
}

fn measure(pair: Pair) -> Measured {
    let check = Job::Process(Work::Check { before: pair.before.clone(), after: pair.after.clone() }).measure();
    assert_eq!(check.status, i32::from(!pair.is_equivalent()), "{} has the wrong verdict", pair.name);
    let pass = pair.mlir_opt_22_options().map(|options| Job::MlirOpt { file: pair.before.clone(), options }.measure());
    assert!(pass.is_none_or(|pass| pass.status == 0), "mlir-opt-22 fails on {}", pair.name);
    Measured { pair, check, pass }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn report(corpus: &str) {
    let all = Vec::from_iter(pairs(corpus).into_iter().map(measure));
    table::heading(&format!("The {corpus} corpus"), &["Figure", "tilecert", "mlir-opt-22", "Result", "Target"]);
    for (figure, is_equivalent, target) in [("proof", true, 0.5), ("refutation", false, 1.0)] {
        let group = all.iter().filter(|each| each.pair.is_equivalent() == is_equivalent);
        let times = group.filter_map(|each| Some((each.check.milliseconds, each.pass?.milliseconds)));
        let (ours, theirs): (Vec<_>, Vec<_>) = times.unzip();
        let (count, ours, theirs) = (ours.len(), median(ours), median(theirs));
        table::row(&[
            format!("Median {figure} ({count} pairs)"),
            format!("{ours:.1} ms"),
            format!("{theirs:.1} ms"),
            table::against(ours / theirs, "x", target),
            format!("{target}x"),
        ]);
    }
    let largest = all.iter().max_by(|a, b| a.check.megabytes.total_cmp(&b.check.megabytes)).unwrap();
    table::row(&[
        format!("Largest peak memory of {} pairs (`{}`)", all.len(), largest.pair.name),
        format!("{:.1} MB", largest.check.megabytes),
        largest.pass.map(|pass| format!("{:.1} MB", pass.megabytes)).unwrap_or_default(),
        table::against(largest.check.megabytes, " MB", 100.0),
        "100 MB".to_owned(),
    ]);
}
