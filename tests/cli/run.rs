//! `tilecert run`.

use insta::assert_snapshot;
use serde_json::json;

use crate::folder::{CHECK, Folder, function, warp_pair};

const SCALE: &str = "func.func @scale(%factor: f32, %i: index, %A: memref<?xf32>) -> f32 {
  %old = memref.load %A[%i] : memref<?xf32>
  %new = arith.mulf %old, %factor : f32
  memref.store %new, %A[%i] : memref<?xf32>
  return %old : f32
}";
const RUN: &str = "run f.mlir --inputs inputs.json";

fn scale(inputs: &str) -> Folder {
    Folder::with_file("f.mlir", SCALE).and_file("inputs.json", inputs)
}

#[test]
fn prints_results_and_written_elements() {
    let folder = scale(r#"{"arguments": [2.5, 1, [10, 20, 30]]}"#);
    assert_snapshot!(folder.tilecert(RUN));
    assert_snapshot!(folder.json(RUN).1);
}

#[test]
fn undefined_behaviour_exits_with_1() {
    let folder = scale(r#"{"arguments": [2.5, 3, [10, 20, 30]]}"#);
    assert_snapshot!(folder.tilecert(RUN));
    assert_eq!(folder.json(RUN).1["fault"]["kind"], "out-of-bounds");
}

#[test]
fn a_seed_settles_the_inputs_and_the_report_repeats_them() {
    let folder = Folder::with_file("f.mlir", function("f", "arith.xori %x, %y"));
    let [first, again, other] = [7, 7, 8].map(|seed| folder.json(&format!("run f.mlir --seed {seed}")).1);
    assert_eq!(first, again);
    assert_ne!(first["inputs"]["arguments"], other["inputs"]["arguments"]);
    let [x, y] = [0, 1].map(|position| first["inputs"]["arguments"][position].as_i64().unwrap());
    assert_eq!(first["lanes"][0]["results"], json!([[x ^ y]]));
    assert_eq!(folder.and_file("inputs.json", first["inputs"].to_string()).json(RUN), (0, first));
}

#[test]
fn a_counterexample_runs_on_both_sides() {
    let folder = Folder::with_pair(warp_pair("tile_3d"));
    let found = folder.json(CHECK).1["counterexample"].clone();
    let folder = folder.and_file("inputs.json", found["inputs"].to_string());
    let position = [64, 16, 1].iter().zip(0..).map(|(stride, axis)| stride * found["element"][axis].as_i64().unwrap());
    let position = position.sum::<i64>().to_string();
    for (side, value) in [("before", "expected"), ("after", "actual")] {
        let (status, run) =
            folder.json(&format!("run {side}.mlir --inputs inputs.json --warp-size 32 --lane-argument 0"));
        assert_eq!((status, &run["buffers"][0]["written"][&position]), (0, &found[value]));
    }
}

#[test]
fn inputs_that_do_not_fit_are_input_errors() {
    let files = [
        "",
        "{\n  \"arguments\": [1,",
        r#"{"argument": []}"#,
        r#"{"version": 99}"#,
        r#"{"arguments": [1, 2, [3], 4]}"#,
        r#"{"arguments": [1, 0.5]}"#,
        r#"{"arguments": [1, 0, {"shape": [2], "elements": [1]}]}"#,
    ];
    assert_snapshot!(files.map(|inputs| scale(inputs).error(RUN)).join("\n"));
}

#[test]
fn an_unsupported_op_is_inconclusive() {
    assert_snapshot!(Folder::with_file("f.mlir", function("f", "llvm.add %x, %y")).tilecert("run f.mlir"));
}
