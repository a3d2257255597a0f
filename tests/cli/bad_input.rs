//! Files that cannot be read, and differences between files that must not matter.

use std::fs::File;

use insta::assert_snapshot;
use tilecert::limits::MAX_FILE_BYTES;

use crate::folder::{CHECK, Folder, function, warp_pair};

#[test]
fn an_unreadable_file_gives_its_name_line_column_and_cause() {
    let good = function("f", "arith.addi %x, %y");
    let deep = |opening: &str| opening.repeat(100_000).into_bytes();
    let files = [
        good.as_bytes()[..60].to_vec(),
        Vec::new(),
        b"\n// Only a comment.\n".to_vec(),
        b"\x7fELF\x02\x01\x01\0\0\0".to_vec(),
        b"// caf\xe9\n".to_vec(),
        b"ML\xefR\x0d".to_vec(),
        b"def kernel(x):\n    return x\n".to_vec(),
        deep("module {\n"),
        [b"func.func @f(%c: i1) {\n".to_vec(), deep("scf.if %c {\n")].concat(),
        [b"#map = affine_map<(i) -> ".to_vec(), deep("(")].concat(),
        [b"#list = ".to_vec(), deep("[")].concat(),
    ];
    let messages = files.map(|contents| {
        let folder = Folder::with_file("good.mlir", &good).and_file("bad.mlir", contents);
        let message = folder.error("check bad.mlir good.mlir");
        for command in
            ["check good.mlir bad.mlir --format json", "run bad.mlir", "opt bad.mlir --passes distribute-warp"]
        {
            assert_eq!(folder.error(command), message, "{command}");
        }
        message
    });
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_file_cut_off_anywhere_is_an_input_error() {
    let [before, after] = warp_pair("for_accumulate_rows");
    // Up to the module, a prefix can be a whole file that only lacks the function.
    for length in (after.find("module").unwrap() + 1..after.trim_end().len()).step_by(13) {
        let message = Folder::with_pair([&before, &after[..length]]).error(CHECK);
        let line = after[..length].split('\n').count();
        assert!(message.starts_with(&format!("after.mlir:{line}:")), "cut at {length}: {message}");
    }
}

#[test]
fn an_ill_formed_before_is_an_input_error() {
    let folder = Folder::with_pair([function("f", "arith.addi %x, %nowhere"), function("f", "arith.addi %x, %y")]);
    assert_snapshot!(folder.error(CHECK));
}

#[test]
fn a_missing_file_a_folder_and_a_huge_file_are_refused() {
    let folder = Folder::with_file("good.mlir", function("f", "arith.addi %x, %y"));
    File::create(folder.path("huge.mlir")).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    let messages = ["missing.mlir", ".", "huge.mlir"].map(|name| folder.error(&format!("check good.mlir {name}")));
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn line_endings_a_byte_order_mark_and_dump_banners_change_nothing() {
    for name in ["for_accumulate_rows", "tile_3d", "edit_bound_stays_in_region"] {
        let dressed = |dress: &dyn Fn(&str) -> String| {
            let folder = Folder::with_pair(warp_pair(name).map(|text| dress(&text)));
            (folder.tilecert(CHECK), folder.json(CHECK))
        };
        let plain = dressed(&str::to_owned);
        assert_eq!(dressed(&|text| text.replace('\n', "\r\n")), plain, "{name}");
        assert_eq!(dressed(&|text| format!("\u{feff}{text}")), plain, "{name}");
        let banner = "// -----// IR Dump After Canonicalizer (canonicalize) ('builtin.module' operation) //----- //";
        assert_eq!(dressed(&|text| format!("{banner}\n{text}")), dressed(&|text| format!("\n{text}")), "{name}");
    }
}
