//! Whole processes on real pairs, against the time that `mlir-opt` takes to make them.

use crate::{
    common::corpus::{Pair, pairs},
    measure::{Cost, Job, Work},
    table,
};

struct Measured {
    pair: Pair,
    check: Cost,
    /// None unless `mlir-opt` 22 made the pair.
    pass: Option<Cost>,
}

fn measure(pair: Pair) -> Measured {
    let (before, after, pass) = (pair.before.clone(), pair.after.clone(), pair.pass.clone());
    let check = Job::Process(Work::Check { before, after, pass }).measure();
    assert_eq!(check.status, i32::from(!pair.is_equivalent()), "{} has the wrong verdict", pair.name);
    let pass = pair.mlir_opt_22_options().map(|options| Job::MlirOpt { file: pair.before.clone(), options }.measure());
    assert!(pass.is_none_or(|pass| pass.status == 0), "mlir-opt-22 fails on {}", pair.name);
    Measured { pair, check, pass }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn report() {
    let warp = Vec::from_iter(pairs("warp").into_iter().map(measure));
    let placements = pairs("pypto").into_iter().filter(|pair| pair.pass != "ExpandMixedKernel");
    compare("warp", &warp, &warp);
    compare("pypto", &Vec::from_iter(placements.map(measure)), &warp);
}

/// The yardstick of every corpus is `mlir-opt` on the warp pairs.
fn compare(corpus: &str, all: &[Measured], warp: &[Measured]) {
    table::heading(&format!("The {corpus} corpus"), &["Figure", "tilecert", "mlir-opt-22", "Result", "Target"]);
    for (figure, is_equivalent, target) in [("proof", true, 0.5), ("refutation", false, 1.0)] {
        let is_in_group = |each: &&Measured| each.pair.is_equivalent() == is_equivalent;
        let ours = Vec::from_iter(all.iter().filter(is_in_group).map(|each| each.check.milliseconds));
        let theirs = Vec::from_iter(warp.iter().filter(is_in_group).filter_map(|each| Some(each.pass?.milliseconds)));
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
