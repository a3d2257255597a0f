//! How time and memory grow with the size of a tile and with the number of ops.

use std::{fs, path::Path};

use itertools::{Itertools, iproduct};

use crate::{
    families::{Family, Size},
    measure::{Cost, Job, Work},
    table,
};

pub fn report(families: &[&Family]) {
    let tiles = [64, 65536].map(|elements| Size { ops: 100, elements });
    grow("From `vector<64xf32>` to `vector<65536xf32>`, at 100 ops", families, &tiles, 2.0);
    let programs = [100, 1_000, 10_000].map(|ops| Size { ops, elements: 128 });
    grow("From 100 to 1,000 to 10,000 ops", families, &programs, 12.0);
}

fn grow(title: &str, families: &[&Family], sizes: &[Size], target: f64) {
    let ratios = format!("Ratios (target {target}x)");
    table::heading(title, &["Family", "Job", "Time (ms)", &ratios, "Peak memory (MB)", &ratios]);
    for family in families {
        let works = sizes.iter().map(|&size| write_works(family, size)).collect_vec();
        let hosts = [("process", Job::Process as fn(Work) -> Job), ("library", Job::Library)];
        for ((which, command), (host, job)) in iproduct!(["check", "opt"].into_iter().enumerate(), hosts) {
            let costs = works.iter().map(|works| job(works[which].clone()).measure());
            let costs = costs.take_while_inclusive(|cost| cost.status == 0).collect_vec();
            let [times, time_ratios] = cells(&costs, |cost| cost.milliseconds, target);
            let [peaks, peak_ratios] = cells(&costs, |cost| cost.megabytes, target);
            table::row(&[
                family.name.to_owned(),
                format!("`{command}`, {host}"),
                times,
                time_ratios,
                peaks,
                peak_ratios,
            ]);
        }
    }
}

/// The `check` and the `opt` of one program. Its files stay in `target/tmp`, for whoever wants to profile a row.
fn write_works(family: &Family, size: Size) -> [Work; 2] {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(family.name.replace(' ', "-"));
    fs::create_dir_all(&folder).unwrap();
    let paths = ["before", "after"].map(|side| folder.join(format!("{}x{}.{side}.mlir", size.ops, size.elements)));
    paths.iter().zip((family.generate)(size)).for_each(|(path, text)| fs::write(path, text).unwrap());
    let [before, after] = paths;
    [Work::Check { before: before.clone(), after }, Work::Opt { file: before, pass: family.pass.to_string() }]
}

/// One figure at each size, and its growth from each to the next.
fn cells(costs: &[Cost], figure: fn(&Cost) -> f64, target: f64) -> [String; 2] {
    let proved = costs.iter().filter(|cost| cost.status == 0).map(figure);
    let ratios = proved.tuple_windows().map(|(small, large)| table::against(large / small, "x", target));
    let failures = costs.iter().filter(|cost| cost.status != 0).map(|_| "**not proved: MISS**".to_owned());
    [costs.iter().map(|cost| format!("{:.1}", figure(cost))).join(", "), ratios.chain(failures).join(", ")]
}
