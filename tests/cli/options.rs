//! The options that choose functions, describe lanes and limit time.

use std::process::Command;

use insta::assert_snapshot;
use serde_json::json;

use crate::folder::{CHECK, Folder, function, warp_pair};

fn three_functions() -> Folder {
    let file =
        |[right, wrong, odd]: [&str; 3]| function("right", right) + &function("wrong", wrong) + &function("odd", odd);
    Folder::with_pair([
        file(["arith.addi %x, %y", "arith.subi %x, %y", "arith.addi %x, %y"]),
        file(["arith.addi %y, %x", "arith.subi %y, %x", "llvm.add %x, %y"]),
    ])
}

#[test]
fn the_gravest_function_gives_the_verdict_of_a_file() {
    let folder = three_functions();
    let (status, report) = folder.json(CHECK);
    let verdicts: Vec<_> = report["functions"].as_array().unwrap().iter().map(|each| &each["verdict"]).collect();
    assert_eq!(
        json!([status, report["function"], verdicts]),
        json!([1, "wrong", ["proved", "refuted", "unsupported"]])
    );
    assert_eq!(folder.tilecert(&format!("{CHECK} --jobs 1")), folder.tilecert(&format!("{CHECK} --jobs 3")));
    assert_snapshot!(folder.tilecert(CHECK));
}

#[test]
fn entry_picks_one_function() {
    let folder = three_functions();
    let verdicts = ["right", "@wrong", "odd"].map(|entry| folder.verdict(&format!("{CHECK} --entry {entry}")));
    assert_eq!(verdicts, ["0 proved", "1 refuted wrong-value", "3 unsupported"]);
    assert_snapshot!(
        [&format!("{CHECK} --entry other"), "run before.mlir"].map(|command| folder.error(command)).join("\n")
    );
    assert_eq!(folder.json("run before.mlir --entry wrong").1["function"], "wrong");
}

#[test]
fn code_without_a_warp_op_takes_its_lanes_from_options() {
    // The two agree exactly on the lanes below 16.
    let body = |result| {
        format!(
            "func.func @f(%other: index, %lane: index) -> index {{
              gpu.barrier
              %r = affine.apply affine_map<(lane) -> ({result})>(%lane)
              return %r : index
            }}"
        )
    };
    let folder = Folder::with_pair(["lane", "lane mod 16"].map(body));
    assert_snapshot!(folder.tilecert(CHECK));
    let verdict = |size, position| folder.verdict(&format!("{CHECK} --warp-size {size} --lane-argument {position}"));
    assert_eq!(verdict(16, 1), "0 proved");
    assert_eq!([verdict(32, 1), verdict(16, 0)], ["1 refuted wrong-value"; 2]);
    assert_eq!([verdict(16, 2), verdict(0, 1), verdict(2048, 1)], ["3 unsupported"; 3]);
}

#[test]
fn the_time_limit_holds_while_waiting_for_input() {
    let folder = Folder::with_file("before.mlir", function("f", "arith.addi %x, %y"));
    assert!(Command::new("mkfifo").arg(folder.path("after.mlir")).status().unwrap().success());
    assert_snapshot!(folder.tilecert(&format!("{CHECK} --timeout 0.05")));
    assert_eq!(folder.verdict("opt after.mlir --passes distribute-warp -o out.mlir --timeout 0.05"), "3 unknown");
    assert!(!folder.path("out.mlir").exists());
}

#[test]
fn the_time_limit_holds_while_reading() {
    let folder = Folder::with_pair(warp_pair("for_accumulate_rows"));
    assert_eq!(folder.verdict(&format!("{CHECK} --timeout 1e-9")), "3 unknown");
}

#[test]
fn the_time_limit_holds_while_solving() {
    // To tell the sides apart is to invert a hash.
    let rounds = (1..=8).map(|round| {
        let last = round - 1;
        format!(
            "%high{round} = arith.shrui %h{last}, %c32 : i64
            %mixed{round} = arith.xori %high{round}, %h0 : i64
            %product{round} = arith.muli %mixed{round}, %h{last} : i64
            %h{round} = arith.addi %product{round}, %odd : i64\n"
        )
    });
    let rounds: String = rounds.collect();
    let returning = |result| {
        format!(
            "func.func @f(%h0: i64) -> i1 {{
              %c32 = arith.constant 32 : i64
              %odd = arith.constant 0x5DEECE66D1234567 : i64
              %false = arith.constant false
              {rounds}
              %found = arith.cmpi eq, %h8, %c32 : i64
              return {result} : i1
            }}"
        )
    };
    let folder = Folder::with_pair(["%found", "%false"].map(returning));
    assert_eq!(folder.verdict(&format!("{CHECK} --timeout 0.5")), "3 unknown");
}

#[test]
fn the_time_limit_holds_while_interpreting() {
    let endless = "func.func @f() {
      %c1 = arith.constant 1 : i64
      %end = arith.constant 0x7000000000000000 : i64
      scf.for %i = %c1 to %end step %c1 : i64 {}
      return
    }";
    assert_snapshot!(Folder::with_file("f.mlir", endless).tilecert("run f.mlir --timeout 0.05"));
}

#[test]
fn a_usage_error_names_the_option() {
    let folder = three_functions();
    for option in ["--timeout 0", "--timeout nan", "--jobs 0", "--assume luck", "--format xml", "--lane-argument 0"] {
        let message = folder.error(&format!("{CHECK} {option}"));
        assert!(message.contains(option.split(' ').next().unwrap()), "{message}");
    }
}

#[test]
fn the_options_for_pypto_dumps_do_no_harm_to_mlir() {
    let folder = Folder::with_pair(["arith.addi %x, %y", "arith.addi %y, %x"].map(|op| function("f", op)));
    for command in [CHECK, "opt before.mlir --passes distribute-warp", "run before.mlir"] {
        let reply = folder.tilecert(&format!("{command} --pass MemoryReuse --target ascend950"));
        assert_eq!(reply.status, 0, "{reply}");
    }
    assert!(folder.error(&format!("{CHECK} --target x86")).contains("Ascend910B, Ascend950"));
}
