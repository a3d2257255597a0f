//! Where `tilecert opt` writes its program and its report.

use std::fs;

use insta::assert_snapshot;
use serde_json::json;

use crate::folder::{Folder, function, warp_pair};

const OPT: &str = "opt before.mlir --passes distribute-warp --assume no-alias";

#[test]
fn writes_a_program_that_check_proves() {
    let folder = Folder::with_pair(warp_pair("tile_3d"));
    let printed = folder.tilecert(OPT);
    assert_eq!((printed.status, printed.stderr.lines().next()), (0, Some("proved: @kernel after distribute-warp")));
    let written = folder.tilecert(&format!("{OPT} -o after.mlir"));
    assert_eq!((written.status, written.stdout.as_str(), written.stderr), (0, "", printed.stderr));
    assert_eq!(folder.read("after.mlir"), printed.stdout);
    assert_eq!(folder.verdict("check before.mlir after.mlir --assume no-alias"), "0 proved");
}

#[test]
fn json_lists_the_steps_and_needs_an_output_file() {
    let folder = Folder::with_pair(warp_pair("tile_3d"));
    assert!(folder.error(&format!("{OPT} --format json")).contains("needs `-o FILE`"));
    let (status, report) = folder.json(&format!("{OPT} --passes distribute-warp -o out.mlir"));
    let steps: Vec<_> =
        report["steps"].as_array().unwrap().iter().map(|step| [&step["pass"], &step["verdict"]]).collect();
    assert_eq!(
        json!([status, report["version"], report.get("first_refuted").unwrap(), steps]),
        json!([0, 1, null, [["distribute-warp", "proved"], ["distribute-warp", "proved"]]])
    );
    assert!(folder.read("out.mlir").contains("func.func @kernel"));
}

#[test]
fn an_existing_output_survives_a_failure() {
    let failures = [
        (function("f", "llvm.add %x, %y"), 3),
        (function("f", "arith.subi %x, %x : i32 %never = arith.divui %y, %r"), 3),
        ("func.func @f(".to_owned(), 2),
    ];
    for (program, status) in failures {
        let folder = Folder::with_file("before.mlir", &program).and_file("out.mlir", "precious");
        for command in [OPT.to_owned(), format!("{OPT} -o out.mlir")] {
            let reply = folder.tilecert(&command);
            assert_eq!((reply.status, reply.stdout.as_str()), (status, ""), "{program}");
        }
        assert_eq!(folder.read("out.mlir"), "precious");
        assert_eq!(fs::read_dir(folder.path(".")).unwrap().count(), 2);
    }
}

#[test]
fn an_unknown_pass_or_an_unwritable_output_is_a_usage_error() {
    let folder = Folder::with_pair(warp_pair("tile_3d"));
    assert!(folder.error("opt before.mlir --passes inline").contains("distribute-warp"));
    assert_snapshot!(folder.error(&format!("{OPT} -o missing/out.mlir")));
}
