//! Every verdict of `check`, with its exit status and both of its reports.

use insta::assert_snapshot;

use crate::folder::{CHECK, Folder, function, warp_pair};

/// Asserts the verdict, and compares the reports with the snapshot `name`.
fn assert_reports(name: &str, pair: [String; 2], options: &str, verdict: &str) {
    let (folder, command) = (Folder::with_pair(pair), format!("{CHECK} {options}"));
    assert_eq!(folder.verdict(&command), verdict);
    let (_, mut report) = folder.json(&command);
    // With one function, the list repeats the top level.
    for (field, value) in report.as_object_mut().unwrap().remove("functions").unwrap()[0].as_object().unwrap() {
        assert_eq!(report[field], *value, "{field}");
    }
    insta::with_settings!({ omit_expression => true }, {
        assert_snapshot!(name, format!("{}\n\n{report:#}", folder.tilecert(&command)));
    });
}

fn functions(ops: [&str; 2]) -> [String; 2] {
    ops.map(|op| function("f", op))
}

#[test]
fn proved() {
    assert_reports("proved", warp_pair("for_accumulate_rows"), "--pass=-my-pass", "0 proved");
}

#[test]
fn refuted() {
    let cases = [
        ("wrong-value", warp_pair("tile_3d")),
        ("race", warp_pair("shift_in_place")),
        ("deadlock", warp_pair("edit_shuffle_under_branch")),
        ("out-of-bounds", warp_pair("edit_write_2d_lane_not_split")),
        ("uninitialized", warp_pair("edit_scalar_never_stored")),
        ("ill-formed", warp_pair("edit_bound_stays_in_region")),
    ];
    for (kind, pair) in cases {
        assert_reports(kind, pair, "--assume no-alias", &format!("1 refuted {kind}"));
    }
}

#[test]
fn a_dead_division_is_undefined() {
    let pair = functions(["arith.addi %x, %y", "arith.addi %x, %y : i32\n  %dead = arith.divui %x, %y"]);
    assert_reports("undefined", pair, "", "1 refuted undefined");
}

#[test]
fn conditional_until_the_assumption_is_granted() {
    for (assumption, name, rest) in [("no-alias", "axpy_32_w32", "reassoc"), ("reassoc", "sum_f32_128", "no-alias")] {
        assert_reports(assumption, warp_pair(name), &format!("--assume {rest}"), "3 conditional");
        let granted = format!("{CHECK} --assume {rest},{assumption}");
        assert_eq!(Folder::with_pair(warp_pair(name)).verdict(&granted), "0 proved");
    }
}

#[test]
fn bounded() {
    // The loop that counts down gives the same sum, but none of its iterations matches one of the other's.
    let sum = |term| {
        format!(
            "func.func @f(%n: index, %A: memref<?xi32>) -> i32 {{
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %zero = arith.constant 0 : i32
              %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> i32 {{
                %position = affine.apply affine_map<(i)[n] -> ({term})>(%i)[%n]
                %element = memref.load %A[%position] : memref<?xi32>
                %next = arith.addi %sum, %element : i32
                scf.yield %next : i32
              }}
              return %r : i32
            }}"
        )
    };
    assert_reports("bounded", ["i", "n - 1 - i"].map(sum), "", "3 bounded");
}

#[test]
fn a_before_that_is_never_defined_proves_nothing() {
    let never_defined = "arith.subi %x, %x : i32\n  %quotient = arith.divui %y, %r";
    assert_reports("never-defined", functions([never_defined; 2]), "", "3 unknown");
}

#[test]
fn an_unmodelled_op_of_a_known_dialect_is_unsupported_even_on_both_sides() {
    let program = r#"func.func @f() { "gpu.subgroup_barrier"() : () -> () return }"#;
    assert_reports("unsupported", [program; 2].map(str::to_owned), "", "3 unsupported");
    let only_after = functions(["arith.addi %x, %y", "llvm.add %x, %y"]);
    assert_eq!(Folder::with_pair(only_after).json(CHECK).1["side"], "after");
}

#[test]
fn an_after_that_parses_but_is_ill_formed_is_refuted() {
    let before = function("f", "arith.addi %x, %y");
    let afters = [
        function("f", "arith.addi %x, %nowhere"),
        function("f", "arith.addf %x, %y"),
        function("renamed", "arith.addi %x, %y"),
        before.replace("i32", "i64"),
        before.replace("@f", "private @f"),
    ];
    for after in afters {
        assert_eq!(Folder::with_pair([&before, &after]).verdict(CHECK), "1 refuted ill-formed", "{after}");
    }
}
