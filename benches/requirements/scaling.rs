//! How time and memory grow with the size of a tile and with the number of ops.

use std::{fs, path::Path};

use itertools::{Itertools, iproduct};
use tilecert::Pass;

use crate::{
    families::{Generate, Size, Suite},
    measure::{Cost, Job, Work},
    table,
};

pub fn report(suite: &Suite, is_wanted: impl Fn(&str) -> bool) {
    let families = suite.families.iter().copied().filter(|(name, _)| is_wanted(name)).collect_vec();
    if families.is_empty() {
        return;
    }
    let (name, [small, large]) = (suite.name, suite.tiles);
    let tiles = suite.tiles.map(|elements| Size { ops: 100, elements });
    grow(&format!("{name}: from tiles of {small} to {large} elements, at 100 ops"), suite, &families, &tiles, 2.0);
    let programs = [100, 1_000, 10_000].map(|ops| Size { ops, elements: 128 });
    grow(&format!("{name}: from 100 to 1,000 to 10,000 ops"), suite, &families, &programs, 12.0);
}

fn grow(title: &str, suite: &Suite, families: &[(&str, Generate)], sizes: &[Size], target: f64) {
    let ratios = format!("Ratios (target {target}x)");
    table::heading(title, &["Family", "Job", "Time (ms)", &ratios, "Peak memory (MB)", &ratios]);
    for &(name, generate) in families {
        let works = sizes.iter().map(|&size| write_works(suite, name, size, generate(size))).collect_vec();
        let hosts = [("process", Job::Process as fn(Work) -> Job), ("library", Job::Library)];
        for ((which, command), (host, job)) in iproduct!(["check", "opt"].into_iter().enumerate(), hosts) {
            let costs = works.iter().map(|works| job(works[which].clone()).measure());
            let costs = costs.take_while_inclusive(|cost| cost.status == 0).collect_vec();
            let [times, time_ratios] = cells(&costs, |cost| cost.milliseconds, target);
            let [peaks, peak_ratios] = cells(&costs, |cost| cost.megabytes, target);
            table::row(&[name.to_owned(), format!("`{command}`, {host}"), times, time_ratios, peaks, peak_ratios]);
        }
    }
}

/// The `check` and the `opt` of one program. Its files stay in `target/tmp`, for whoever wants to profile a row.
fn write_works(suite: &Suite, family: &str, Size { ops, elements }: Size, texts: [String; 2]) -> [Work; 2] {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(family.replace(' ', "-"));
    fs::create_dir_all(&folder).unwrap();
    let paths = ["before", "after"].map(|side| folder.join(format!("{ops}x{elements}.{side}.{}", suite.extension)));
    paths.iter().zip(texts).for_each(|(path, text)| fs::write(path, text).unwrap());
    let [before, after] = paths;
    let passes = suite.passes.iter().map(Pass::to_string).collect();
    [Work::Check { before: before.clone(), after, pass: suite.imitates.to_owned() }, Work::Opt { file: before, passes }]
}

/// One figure at each size, and its growth from each to the next.
fn cells(costs: &[Cost], figure: fn(&Cost) -> f64, target: f64) -> [String; 2] {
    let proved = costs.iter().filter(|cost| cost.status == 0).map(figure);
    let ratios = proved.tuple_windows().map(|(small, large)| table::against(large / small, "x", target));
    let failures = costs.iter().filter(|cost| cost.status != 0).map(|_| "**not proved: MISS**".to_owned());
    [costs.iter().map(|cost| format!("{:.1}", figure(cost))).join(", "), ratios.chain(failures).join(", ")]
}
