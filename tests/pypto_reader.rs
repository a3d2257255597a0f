//! The reader of PyPTO's dumps.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tilecert::{
    emit,
    frontend::{self, ReadError, Reading},
    ir::{Body, Module, Stage, Target},
};

const HEADER: &str = "import pypto.language as pl\n";

fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(path)
}

fn text(path: &str) -> String {
    fs::read_to_string(data(path)).unwrap()
}

fn read_at(stage: Option<Stage>, text: &str) -> Result<Module, ReadError> {
    frontend::read_as(text.as_bytes(), Reading { stage, target: Target::default() }, Default::default())
}

/// The module, or the first thing that kept any of it from being read.
fn understood(stage: Stage, text: &str) -> Result<Module, ReadError> {
    let module = read_at(Some(stage), text)?;
    let mut unsupported = module.functions.iter().filter_map(|function| match &function.body {
        Body::Unsupported(cause) => Some(cause.clone()),
        _ => None,
    });
    unsupported.next().map_or(Ok(()), Err)?;
    Ok(module)
}

fn printed(text: &str) -> String {
    emit::mlir(&understood(Stage::Buffers, text).unwrap_or_else(|error| panic!("{:?}: {error}", error.span())))
}

fn dumps(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = entries.flat_map(|path| if path.is_dir() { dumps(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "py")).collect()
}

#[test]
fn reads_every_dump_and_what_it_prints() {
    let mut failures = Vec::new();
    for path in ["pypto", "pypto_reader"].into_iter().flat_map(|folder| dumps(&data(folder))) {
        for stage in [Stage::Values, Stage::Addresses] {
            match understood(stage, &fs::read_to_string(&path).unwrap()) {
                Ok(module) => {
                    let mlir = emit::mlir(&module);
                    match understood(stage, &mlir) {
                        Ok(again) => assert_eq!(emit::mlir(&again), mlir, "{}", path.display()),
                        Err(error) => failures.push(format!("{} as MLIR: {error}", path.display())),
                    }
                }
                Err(ReadError::IllFormed(defect)) if defect.cause.contains("__FREE_VAR") => {}
                Err(error) => failures.push(format!("{} at {stage}, {:?}: {error}", path.display(), error.span())),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn constructs_carries_results_and_calls() {
    insta::assert_snapshot!(printed(&text("pypto_reader/control.py")));
}

#[test]
fn records_places_and_constraints() {
    insta::assert_snapshot!(printed(&text("pypto/reuse_dyn_rows.after.py")));
}

#[test]
fn formatting_changes_nothing() {
    let plain = text("pypto/reuse_cast_ladder.after.py");
    let wrapped = plain.replace('\'', "\"").replace(", ", ",\n            ").replace("pl.Mem.Vec)", "pl.Mem.Vec,\n)");
    for variant in [plain.replace('\n', "\r\n"), format!("\u{feff}{plain}"), wrapped] {
        assert_eq!(printed(&variant), printed(&plain));
    }
}

#[test]
fn placed_tiles_need_a_stage() {
    assert!(matches!(read_at(None, &text("pypto/init_chain_gate.after.py")), Err(ReadError::Ambiguous { .. })));
    for stage in [None, Some(Stage::Addresses)] {
        let module = read_at(stage, &text("pypto/init_chain_gate.before.py")).unwrap();
        assert!(module.functions.iter().all(|function| function.tiling.unwrap().stage == Stage::Values));
    }
}

#[test]
fn a_cut_off_file_is_never_a_refutation() {
    let whole = text("pypto/reuse_while_sum.after.py");
    for end in 0..whole.len() {
        let outcome = read_at(Some(Stage::Buffers), &whole[..end]);
        assert!(!matches!(outcome, Err(ReadError::IllFormed(_))), "{end}: {outcome:?}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let depth = 100_000;
    for expression in ["(-".repeat(depth) + "1" + &")".repeat(depth), "1".to_owned() + &"+1".repeat(depth)] {
        assert!(matches!(read_at(None, &format!("{HEADER}x = {expression}\n")), Err(ReadError::Limit { .. })));
    }
}

#[test]
fn says_what_it_cannot_read() {
    let opening = "@pl.function\ndef f(x: pl.Tensor[[4, 8], pl.FP32], y: pl.Tensor[[4, 8], pl.FP32], n: pl.Scalar[pl.INDEX]):\n \
                   t = pl.tile.load(x, [0, 0], [4, 8])\n ";
    let cases = [
        "u = pl.tile.exp(t",
        "u = pl.tile.exp(t__FREE_VAR)",
        "u: pl.Tile[[4, 4], pl.FP32] = pl.tile.exp(t)",
        "u = pl.tile.add(t, pl.tile.reshape(t, [8, 4]))",
        "u = pl.tile.reshape(t, [3, 3])",
        "if n < 1:\n  u__ssa_v0 = t\n v = u__ssa_v0",
        "self.g(x)",
        "if n < 1:\n  u = t\n v = u",
        "u = pl.tile.frobnicate(t)",
        "u = pl.tile.exp(t, t)",
        "u = pl.tile.exp(t, fast=True)",
        "u = pl.tile.exp(t, attrs={'predicate': n})",
        "u: pl.Tile[[4, 8], pl.FP32, pl.TileView(stride=[16, 1])] = t",
        "u = pl.tile.cast(t, target_type=pl.FP8E4M3FN)",
        "u = pl.tile.reshape(t, [8, 4])\n pl.tile.write(t, [0, 0], 1.0)",
        "pl.func_attr({'colour': 1})",
        "for i in pl.range(n):\n  break",
        "for i in pl.range(n):\n  return",
        "for i, (a, b) in pl.range(n, init_values=(x, y)):\n  c, d = pl.yield_(b, a)",
        "with pl.manual_scope():\n  pass",
        "self.f(x, y, n)",
    ];
    let describe = |case: &&str| {
        let error = understood(Stage::Values, &format!("{HEADER}{opening}{case}\n")).map(drop).expect_err(case);
        let kind = format!("{error:?}").chars().take_while(char::is_ascii_alphabetic).collect::<String>();
        format!("{case}\n=> {kind} at {}: {error}\n", error.span().unwrap())
    };
    insta::assert_snapshot!(cases.iter().map(describe).collect::<Vec<_>>().join("\n"));
}
