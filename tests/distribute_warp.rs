//! The `distribute-warp` pass: its outputs are certified, `mlir-opt` reads them, and they are really distributed.

pub mod common;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use common::{
    corpus::{Pair, pairs},
    mlir_opt,
};
use itertools::Itertools;
use rayon::prelude::*;
use tilecert::{Assume, CheckOptions, Kind, Pass, Verdict, limits::Deadline};

const NOTHING: Assume = Assume { no_alias: false, reassoc: false };
const NO_ALIAS: Assume = Assume { no_alias: true, reassoc: false };
const EVERYTHING: Assume = Assume { no_alias: true, reassoc: true };

fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(path)
}

fn read(path: &str) -> String {
    fs::read_to_string(data(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn options(assume: Assume) -> CheckOptions {
    CheckOptions { assume, deadline: Deadline::after(Duration::from_secs(120)), ..CheckOptions::default() }
}

fn try_distribute(source: &str, assume: Assume) -> Result<String, Verdict> {
    let optimized = tilecert::optimize(source.as_bytes(), &[Pass::DistributeWarp], &options(assume)).unwrap();
    optimized.output().map(str::to_owned).ok_or_else(|| optimized.steps[0].report.verdict().clone())
}

/// The certified output for a file.
fn distribute(path: &str, assume: Assume) -> String {
    try_distribute(&read(path), assume)
        .unwrap_or_else(|verdict| panic!("{path} under `{assume}`: {}", verdict.explanation()))
}

/// One path for each different input.
fn inputs() -> Vec<String> {
    let files = |directory: &'static str, suffix: &'static str| {
        let names = fs::read_dir(data(directory)).unwrap().map(|entry| entry.unwrap().file_name());
        names.map(move |name| format!("{directory}/{}", name.display())).filter(move |path| path.ends_with(suffix))
    };
    let paths = files("warp", ".before.mlir").chain(files("distribute", ".mlir"));
    paths.map(|path| (read(&path), path)).collect::<BTreeMap<_, _>>().into_values().collect()
}

/// Whether `text` has a warp op, or a branch on whether some value equals the constant index 0.
fn has_lane_0_region(text: &str) -> bool {
    let definitions = || text.lines().filter_map(|line| line.trim().split_once(" = "));
    let zeros = definitions().filter(|&(_, op)| op == "arith.constant 0 : index").map(|(name, _)| name).collect_vec();
    let tests_for_zero =
        |op: &str| op.starts_with("arith.cmpi eq") && op.split([' ', ',']).any(|word| zeros.contains(&word));
    let mut conditions = definitions().filter(|(_, op)| tests_for_zero(op));
    text.contains("warp_execute_on_lane_0") || conditions.any(|(name, _)| text.contains(&format!("scf.if {name} ")))
}

#[test]
fn every_output_is_certified_and_read_by_mlir() {
    let cases = inputs().into_iter().cartesian_product([NOTHING, NO_ALIAS, EVERYTHING]).collect_vec();
    let outputs: Vec<_> = cases.par_iter().map(|(path, assume)| distribute(path, *assume)).collect();
    assert!(outputs.len() > 250);
    assert!(outputs.iter().all(|output| !output.contains("warp_execute_on_lane_0")));
    mlir_opt(&outputs.join("// -----\n"), &["--split-input-file"]);
}

#[test]
fn leaves_no_lane_0_region_where_mlir_leaves_none() {
    let right = pairs("warp").into_iter().filter(Pair::is_equivalent).map(|pair| pair.name);
    let names = right.filter(|name| !has_lane_0_region(&read(&format!("warp/{name}.after.mlir")))).collect_vec();
    assert!(names.len() > 30);
    for (name, assume) in names.into_iter().cartesian_product([NOTHING, EVERYTHING]) {
        let output = distribute(&format!("warp/{name}.before.mlir"), assume);
        assert!(!has_lane_0_region(&output) && !output.contains("memref.global"), "{name}:\n{output}");
    }
    assert!(has_lane_0_region(&distribute("warp/opaque_chain.before.mlir", EVERYTHING)));
}

#[test]
fn outputs() {
    for name in ["masked_2d", "for_row_sums", "extract_scalar_dynamic_128", "for_local_bound", "shift_in_place"] {
        insta::assert_snapshot!(name, distribute(&format!("warp/{name}.before.mlir"), EVERYTHING));
    }
}

#[test]
fn assumptions_are_used_only_when_granted() {
    let has = |name: &str, assume, op| distribute(&format!("warp/{name}.before.mlir"), assume).contains(op);
    assert!(has("axpy_32_w32", NOTHING, "gpu.barrier") && !has("axpy_32_w32", NO_ALIAS, "gpu.barrier"));
    assert!(has("sum_f32_128", EVERYTHING, "gpu.shuffle") && !has("sum_f32_128", NO_ALIAS, "gpu.shuffle"));
    assert!(has("sum_i32_w64", NOTHING, "gpu.shuffle"));
}

#[test]
fn elements_that_stay_with_their_lane_need_no_barrier_or_shared_memory() {
    for path in ["distribute/in_place_loop.mlir", "distribute/given_pieces.mlir"] {
        let output = distribute(path, NOTHING);
        assert!(!output.contains("gpu.barrier") && !output.contains("memref.global"), "{output}");
    }
}

#[test]
fn deleting_a_barrier_is_refuted() {
    let corpus = ["shift_in_place", "write_then_shifted_read", "loop_overlapping_writes", "for_local_bound"];
    let paths = corpus.map(|name| format!("warp/{name}.before.mlir"));
    for path in paths.iter().map(String::as_str).chain(["distribute/around_regions.mlir"]) {
        let output = distribute(path, EVERYTHING);
        assert!(output.contains("gpu.barrier"), "{path}");
        for (start, barrier) in output.match_indices("gpu.barrier") {
            let edited = [&output[..start], &output[start + barrier.len()..]].concat();
            let report = tilecert::check(read(path).as_bytes(), edited.as_bytes(), &options(EVERYTHING)).unwrap();
            assert_eq!(report.verdict().kind(), Some(Kind::Race), "{path}:\n{edited}");
        }
    }
}

/// A kernel that passes a tile of `elements` through `length` ops.
fn chain(length: usize, elements: usize) -> String {
    let (tile, buffer) = (format!("vector<{elements}xf32>"), format!("memref<{elements}xf32>"));
    let ops = (0..length).map(|k| format!("%v{} = arith.subf %v{k}, %v0 : {tile}", k + 1)).join("\n");
    format!(
        "func.func @kernel(%lane: index, %A: {buffer}) {{
           %c0 = arith.constant 0 : index
           gpu.warp_execute_on_lane_0(%lane)[32] {{
             %v0 = vector.load %A[%c0] : {buffer}, {tile}
             {ops}
             vector.store %v{length}, %A[%c0] : {buffer}, {tile}
           }}
           return
         }}"
    )
}

#[test]
fn output_grows_with_the_ops_and_not_with_the_tile() {
    let lines = |length, elements| try_distribute(&chain(length, elements), NOTHING).unwrap().lines().count();
    assert_eq!(lines(1, 1 << 24), lines(1, 64));
    assert_eq!(lines(10_001, 64), lines(1, 64) + 10_000);
}

#[test]
fn a_buffer_of_lane_0_cannot_leave_the_region() {
    let source = "func.func @kernel(%lane: index) {
      %r = gpu.warp_execute_on_lane_0(%lane)[32] -> (memref<4xf32>) {
        %buffer = memref.alloc() : memref<4xf32>
        gpu.yield %buffer : memref<4xf32>
      }
      return
    }";
    let verdict = try_distribute(source, EVERYTHING).unwrap_err();
    assert_eq!(verdict.explanation(), "yielding a memref that only lane 0 has is not supported");
}
