//! `tilecert trace` on what `mlir-opt` really prints, into which the tests put the bugs.

use std::process::Command;

use insta::assert_snapshot;
use itertools::Itertools;
use serde_json::json;

use crate::folder::{Folder, function};

const PROGRAM: &str = r#"memref.global "private" constant @table : memref<2xi32> = dense<[3, 4]>
func.func private @log(i32)
func.func private @scale(%x: i32) -> i32 {
  %seven = arith.constant 7 : i32
  %y = arith.muli %x, %seven : i32
  return %y : i32
}
func.func @main(%x: i32) -> i32 {
  %one = arith.constant 1 : index
  %table = memref.get_global @table : memref<2xi32>
  %i = affine.apply affine_map<(i) -> (i - 1)>(%one)
  %a = memref.load %table[%i] : memref<2xi32>
  %b = call @scale(%x) : (i32) -> i32
  %c = arith.subi %a, %b : i32
  call @log(%c) : (i32) -> ()
  return %c : i32
}
"#;
const NESTED: &str = "--pass-pipeline=builtin.module(func.func(cse,lower-affine),symbol-dce)";
const AFTER_ALL: &str = "--mlir-print-ir-after-all";
const SERIAL: &str = "--mlir-disable-threading";

impl Folder {
    /// Holds `program` as `in.mlir`, and as `log` all that `mlir-opt` prints for it.
    fn compiled(program: &str, options: &[&str]) -> Self {
        let folder = Self::with_file("in.mlir", program);
        let output = Command::new("mlir-opt-22").arg("in.mlir").args(options).current_dir(folder.path(".")).output();
        let output = output.expect("`make test` installs mlir-opt-22");
        folder.and_file("log", [output.stderr, output.stdout].concat())
    }

    /// Replaces `old` everywhere from the first `marker` on.
    fn with_bug(self, name: &str, marker: &str, [old, new]: [&str; 2]) -> Self {
        let text = self.read(name);
        let (head, tail) = text.split_at(text.find(marker).unwrap());
        assert!(tail.contains(old), "{tail}");
        self.and_file(name, head.to_owned() + &tail.replace(old, new))
    }
}

/// The status, and the steps without their numbers in an order that does not depend on threads.
fn unordered((status, steps): (i32, Vec<String>)) -> (i32, String) {
    (status, steps.iter().map(|step| step.split_once(' ').unwrap().1).sorted().join(", "))
}

/// The text report without its times.
fn report(folder: &Folder, arguments: &str) -> String {
    let is_time = |word: &str| word.contains('.') && word.parse::<f64>().is_ok();
    let timeless = |line: &str| line.split(' ').map(|word| if is_time(word) { "#.##" } else { word }).join(" ");
    folder.tilecert(arguments).to_string().lines().map(timeless).join("\n")
}

#[test]
fn every_way_of_printing_gives_the_same_steps() {
    let expected =
        "cse @main proved, cse @scale proved, lower-affine @main proved, lower-affine @scale proved, symbol-dce proved";
    let ways: [(&[&str], &str); 7] = [
        (&[], "log --input in.mlir"),
        (&["--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-timing"], "log --input in.mlir"),
        (&["--mlir-print-ir-before-all"], "log --input in.mlir"),
        (&["--mlir-print-ir-module-scope", SERIAL], "log --input in.mlir"),
        (&["--mlir-print-ir-module-scope", SERIAL, "--mlir-print-ir-before-all"], "log"),
        (&["--mlir-print-ir-tree-dir=tree"], "tree --input in.mlir"),
        (
            &["--mlir-print-ir-tree-dir=tree", "--mlir-print-ir-before-all"],
            "tree/builtin_module_no-symbol-name --input in.mlir",
        ),
    ];
    for (options, arguments) in ways {
        let folder = Folder::compiled(PROGRAM, &[&[NESTED, AFTER_ALL], options].concat());
        assert_eq!(unordered(folder.steps(arguments)), (0, expected.to_owned()), "{options:?}");
    }
    let folder = Folder::compiled(PROGRAM, &[NESTED, AFTER_ALL]);
    let windows = folder.read("log").replace("\n// ---", "\nin.mlir:1:1: remark: hello\n// ---").replace('\n', "\r\n");
    assert_eq!(unordered(folder.and_file("log", windows).steps("log --input in.mlir")), (0, expected.to_owned()));
    let folder = Folder::compiled(PROGRAM, &[NESTED, AFTER_ALL, "--mlir-print-ir-after-change"]);
    assert_eq!(folder.steps("log --input in.mlir"), (0, vec!["1 lower-affine @main proved".to_owned()]));
}

#[test]
fn names_the_first_wrong_pass_and_the_lines_of_the_log() {
    let folder = Folder::compiled(PROGRAM, &[NESTED, AFTER_ALL, SERIAL]);
    let folder = folder.with_bug("log", "(lower-affine) //----- //\nfunc.func @main", ["arith.subi", "arith.addi"]);
    assert_snapshot!(report(&folder, "trace log --input in.mlir"));
    let (status, json) = folder.json("trace log --input in.mlir --target ascend950");
    assert_eq!(json!([status, json["version"], json["first_refuted"]]), json!([1, 1, "lower-affine"]));
}

#[test]
fn a_position_in_a_tree_names_the_file_that_the_function_came_from() {
    let folder = Folder::compiled(PROGRAM, &[NESTED, AFTER_ALL, "--mlir-print-ir-tree-dir=tree"]);
    let dump = "tree/builtin_module_no-symbol-name/1_symbol-dce.mlir";
    let folder = folder.with_bug(dump, "module", ["arith.subi", "arith.addi"]);
    assert_snapshot!(report(&folder, "trace tree --input in.mlir --from symbol-dce"));
}

#[test]
fn without_the_input_nothing_is_guessed() {
    let folder = Folder::compiled(PROGRAM, &["--cse", "--canonicalize", AFTER_ALL]);
    assert_eq!(folder.steps("log"), (3, vec!["1 cse unknown".to_owned(), "2 canonicalize proved".to_owned()]));
    assert!(folder.json("trace log").1["steps"][0]["message"].as_str().unwrap().contains("--input"));

    // No dump before the last shows the global that @main reads.
    let folder = Folder::compiled(PROGRAM, &[NESTED, AFTER_ALL]);
    let expected = "cse @main unknown, cse @scale unknown, lower-affine @main unknown, lower-affine @scale proved, \
                    symbol-dce unknown";
    assert_eq!(unordered(folder.steps("log")), (3, expected.to_owned()));

    let folder = Folder::compiled(&function("f", "arith.addi %x, %y"), &[NESTED, AFTER_ALL]);
    assert_eq!(folder.steps("log").1, ["1 cse @f unknown", "2 lower-affine @f proved", "3 symbol-dce proved"]);
}

#[test]
fn functions_of_one_name_are_told_apart_by_a_tree_but_not_by_a_log() {
    let [add, sub] = ["arith.addi %x, %y", "arith.subi %x, %y"].map(|op| function("f", op));
    let program = format!("module @a {{\n{add}}}\nmodule @b {{\n{sub}}}\n");
    let options = ["--pass-pipeline=builtin.module(builtin.module(func.func(cse),cse))", AFTER_ALL];
    let tree = Folder::compiled(&program, &[&options[..], &["--mlir-print-ir-tree-dir=tree"]].concat());
    let expected = "cse @f proved, cse @f proved, cse proved, cse proved";
    assert_eq!(unordered(tree.steps("tree --input in.mlir")), (0, expected.to_owned()));

    // Both dumps of @f are now the same text, but only one is right.
    let dump = "tree/builtin_module_no-symbol-name/builtin_module_b/func_func_f/0_0_0_cse.mlir";
    let (_, steps) = tree.with_bug(dump, "func", ["subi", "addi"]).steps("tree --input in.mlir --to 2");
    assert_eq!(steps, ["1 cse @f proved", "2 cse @f refuted wrong-value"]);

    let (status, steps) = Folder::compiled(&program, &options).steps("log --input in.mlir");
    assert_eq!((status, steps.iter().filter(|step| step.ends_with("cse @f unknown")).count()), (3, 2));
}

#[test]
fn a_pass_that_runs_others_is_checked_against_its_own_input() {
    let folder = Folder::compiled(PROGRAM, &["--inline", AFTER_ALL, "--mlir-print-ir-before-all", SERIAL]);
    // The bug enters with the inlined code, so the nested canonicalizer finds it in its input.
    let marker = "IR Dump Before Canonicalizer (canonicalize) //----- //\nfunc.func @main";
    let folder = folder.with_bug("log", marker, ["arith.subi", "arith.addi"]);
    assert_eq!(folder.json("trace log").1["first_refuted"], "inline");
}

#[test]
fn a_failed_pass_an_ill_formed_dump_and_a_cut_off_log_differ() {
    let program = function("f", "arith.addi %x, %y");
    let folder = Folder::compiled(&program, &["--cse", "--transform-interpreter", AFTER_ALL]);
    let (status, steps) = folder.steps("log --input in.mlir");
    assert_eq!((status, steps.join(", ").as_str()), (3, "1 cse proved, 2 transform-interpreter unknown"));

    let compiled = || Folder::compiled(&program, &["--cse", "--canonicalize", AFTER_ALL, "-o", "out.mlir"]);
    let (status, steps) = compiled().with_bug("log", "cse", ["return %0", "return %9"]).steps("log --input in.mlir");
    assert_eq!((status, steps.join(", ").as_str()), (1, "1 cse refuted ill-formed, 2 canonicalize error"));

    let folder = compiled();
    let log = folder.read("log");
    let folder = folder.and_file("log", &log[..log.rfind("return").unwrap()]);
    assert_snapshot!(report(&folder, "trace log --input in.mlir"));
}

#[test]
fn options_pick_the_steps_and_allow_unsupported_ones() {
    let program = format!("{PROGRAM}{}", function("other", "llvm.add %x, %y"));
    let folder = Folder::compiled(&program, &[NESTED, AFTER_ALL, SERIAL]);
    let steps = |options: &str| {
        let (status, steps) = folder.steps(&format!("log --input in.mlir {options}"));
        format!("{status}: {}", steps.join(", "))
    };
    assert_eq!(steps("--from 8 --to SymbolDCE"), "3: 8 lower-affine @other unsupported, 9 symbol-dce unsupported");
    assert_eq!(steps("--from symbol-dce --allow unsupported"), "0: 9 symbol-dce unsupported");
    assert_eq!(steps("--to cse --entry scale"), "0: 3 cse @scale proved");
    assert_eq!(folder.error("trace log --from inline"), "log: error: no step has the number or the pass `inline`");
    assert_eq!(
        folder.error("trace log --from 5 --to 3"),
        "log: error: the step of --from comes after the step of --to"
    );
}

#[test]
fn what_holds_no_dumps_is_an_input_error() {
    let folder = Folder::compiled(PROGRAM, &["--cse", "--mlir-print-ir-before-all"]);
    let errors = ["log", "in.mlir", ".", "missing", "log --input missing"];
    assert_snapshot!(errors.map(|arguments| folder.error(&format!("trace {arguments}"))).join("\n"));
}

#[test]
fn a_hard_step_leaves_time_for_the_others() {
    let banner = |pass: &str| format!("// -----// IR Dump After Pass ({pass}) //----- //\n");
    let distributed = "arith.muli %x, %y : i32\n%q = arith.divui %x, %y : i32\n%p = arith.muli %q, %y : i32\n\
                       %m = arith.remui %x, %y : i32\n%s = arith.addi %p, %m : i32\n%t = arith.muli %s, %y";
    let hard = function("f", distributed).replace("return %r", "return %t").replace("i32", "i64");
    let easy = hard.replace("return %t", "return %r");
    let log = [banner("hard"), hard, banner("wrong"), easy.replace("return %r", "return %x")].concat();
    let folder = Folder::with_file("in.mlir", easy).and_file("log", log);
    let (status, steps) = folder.steps("log --input in.mlir --timeout 2 --jobs 1");
    assert_eq!((status, steps.join(", ").as_str()), (1, "1 hard @f unknown, 2 wrong @f refuted wrong-value"));
}
