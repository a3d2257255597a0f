//! `tilecert trace` on PyPTO's dump folders, and the options that tell the other commands how to read a dump.

use std::{fs, path::Path};

use itertools::Itertools;
use serde_json::json;

use crate::folder::Folder;

/// The dumps of `two_loops` whose numbers are wanted, in `passes_dump`. MemoryReuse, number 34, is wrong there.
fn two_loops(is_wanted: impl Fn(u32) -> bool) -> Folder {
    let dumps = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/pypto/two_loops/passes_dump"));
    let dumps = dumps.unwrap().map(|entry| entry.unwrap()).map(|entry| (entry.file_name(), entry.path()));
    dumps.fold(Folder::with_file("passes_dump/notes.txt", ""), |folder, (name, path)| {
        let name = name.to_str().unwrap();
        if is_wanted(name[..2].parse().unwrap()) {
            folder.and_file(&format!("passes_dump/{name}"), fs::read(path).unwrap())
        } else {
            folder
        }
    })
}

const ALIASES: &str = "passes_dump/33_after_MaterializeSemanticAliases.py";
const REUSE: &str = "passes_dump/34_after_MemoryReuse.py";

#[test]
fn decides_every_step_of_two_loops_and_names_memory_reuse() {
    let folder = two_loops(|_| true);
    let (status, report) = folder.json("trace . --timeout 300");
    let steps = report["steps"].as_array().unwrap();
    let not_proved = steps.iter().filter(|step| step["verdict"] != "proved");
    let not_proved = not_proved.map(|step| json!([step["number"], step["verdict"], step["note"]])).collect_vec();
    assert_eq!(
        json!([status, steps.len(), report["first_refuted"], not_proved]),
        json!([1, 49, "MemoryReuse", [[34, "refuted", null]]])
    );
}

#[test]
fn stray_files_are_no_dumps() {
    let strays = ["02_after_UnrollLoops.py~", "02_after_UnrollLoops copy.py", "02_after_UnrollLoops.orig.py"];
    let strays = strays.into_iter().chain([".ipynb_checkpoints/02_after_UnrollLoops-checkpoint.py", "2_notes.py"]);
    let folder =
        strays.fold(two_loops(|number| number <= 2), |all, name| all.and_file(&format!("passes_dump/{name}"), "("));
    assert_eq!(folder.steps("passes_dump").1, ["1 InlineFunctions proved", "2 UnrollLoops proved"]);
    assert_eq!(
        folder.and_file("passes_dump/2_after_Simplify.py", "").error("trace passes_dump"),
        "passes_dump/2_after_Simplify.py: error: passes_dump/02_after_UnrollLoops.py has the same number; remove the \
         dump that is left from another run"
    );
}

#[test]
fn a_step_across_a_gap_says_so() {
    let reply = two_loops(|number| [0, 1, 4].contains(&number)).tilecert("trace .");
    let notes = reply.stdout.lines().filter(|line| line.starts_with("note")).collect_vec();
    assert_eq!(notes, ["note: step 4, ConvertToSSA: dumps are missing, so this covers every pass since dump 1"]);
}

#[test]
fn equal_text_is_checked_when_the_readings_differ() {
    let text = two_loops(|number| number == 34).read(REUSE);
    let folder = Folder::with_file("34_after_MemoryReuse.py", &text).and_file("35_after_Custom.py", &text);
    let folder = folder.and_file("33_after_MaterializeSemanticAliases.py", text);
    assert_eq!(folder.steps(".").1, ["34 MemoryReuse refuted wrong-value", "35 Custom proved"]);
}

#[test]
fn a_step_is_no_better_than_the_bridge_between_two_readings_of_its_input() {
    // The wrong dump is right if it is read as values, so no step alone shows that the meaning changes.
    let folder = two_loops(|number| number == 33 || number == 34);
    let (right, wrong) = (folder.read(ALIASES), folder.read(REUSE));
    let folder = folder.and_file("passes_dump/35_after_Custom.py", wrong);
    let folder = folder.and_file("passes_dump/36_after_InitMemRef.py", right);
    assert_eq!(folder.steps(". --from 36"), (0, vec!["36 InitMemRef proved".to_owned()]));
    assert_eq!(folder.steps(". --from 35").1, ["35 Custom proved", "36 InitMemRef refuted wrong-value"]);
    let (_, report) = folder.json("trace . --from 35");
    assert_eq!(report["steps"][1]["note"], "the verdict is on reading its input as values, not buffers");
}

#[test]
fn opt_reads_a_dump_as_its_first_pass_needs_it() {
    let folder = two_loops(|number| number == 33);
    for passes in ["reuse-memory,fixup-yields", "fixup-yields"] {
        assert_eq!(folder.verdict(&format!("opt {ALIASES} --passes {passes} -o out.mlir")), "0 proved", "{passes}");
    }
}

#[test]
fn check_takes_the_pass_from_the_option_or_the_file_name() {
    let folder = two_loops(|number| number == 33 || number == 34);
    let (status, report) = folder.json(&format!("check {ALIASES} {REUSE} --target ASCEND910B"));
    assert_eq!(json!([status, report["pass"]]), json!([1, "MemoryReuse"]));
    let after = folder.read(REUSE);
    let folder = folder.and_file("after.py", after);
    assert_eq!(folder.json(&format!("check {ALIASES} after.py --pass MemoryReuse")).0, 1);
    assert!(folder.error(&format!("check {ALIASES} after.py")).contains("--pass"));
    assert!(folder.error("run after.py").contains("--pass"));
    assert_eq!(folder.tilecert("run after.py --pass MemoryReuse"), folder.tilecert(&format!("run {REUSE}")));
}
