//! The reader of PyPTO's dumps.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tilecert::{
    Inputs, RunOptions, emit,
    frontend::{self, ReadError, Reading},
    interpreter::Scalar,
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

/// What `o` holds after `body` has run on `x = [[1, 2, 3, 4], [5, 6, 7, 8]]`, which is also the tile `t`, and `n = 3`.
fn computed(body: &str) -> String {
    let tensor = "pl.Tensor[[2, 4], pl.FP32]";
    let text = format!(
        "{HEADER}@pl.function\ndef f(x: {tensor}, o: pl.Out[{tensor}], n: pl.Scalar[pl.INDEX]):\n \
         t = pl.tile.load(x, [0, 0], [2, 4])\n {body}\n"
    );
    let module = understood(Stage::Values, &text).unwrap_or_else(|error| panic!("{body}: {error}"));
    let inputs = Inputs::from_json(br#"{"arguments": [[[1, 2, 3, 4], [5, 6, 7, 8]], null, 3]}"#).unwrap();
    let outcome = tilecert::run(&module, &RunOptions { inputs, ..RunOptions::default() }).unwrap();
    assert!(outcome.fault.is_none(), "{body}: {:?}", outcome.fault);
    let written = &outcome.buffers.iter().find(|buffer| buffer.name == "%o").unwrap().written;
    let element = |position| match written.get(&position) {
        Some(&Scalar::Value { ty, pattern }) => ty.float().unwrap().decode(pattern).to_string(),
        Some(_) => "?".to_owned(),
        None => "_".to_owned(),
    };
    (0..8).map(element).collect::<Vec<_>>().join(" ")
}

#[test]
fn tile_ops_give_their_values() {
    // `p` has three valid columns.
    let cases = [
        ("pl.tile.adds(p, 1.0)", "2 3 4 _ 6 7 8 _"),
        ("pl.tile.add(t, p)", "2 4 6 ? 10 12 14 ?"),
        ("pl.tile.fillpad(p, pad_value=pl.PadValue.min)", "1 2 3 -inf 5 6 7 -inf"),
        ("pl.tile.row_sum(p, t)", "6 _ _ _ 18 _ _ _"),
        ("pl.tile.col_max(p)", "5 6 7 _ _ _ _ _"),
        ("pl.tile.row_expand_sub(t, pl.tile.row_max(p, t))", "-2 -1 0 1 -2 -1 0 1"),
        ("pl.tile.col_expand_mul(t, pl.tile.slice(t, [1, 4], [n - 2, 0]))", "5 12 21 32 25 36 49 64"),
        ("pl.tile.matmul(p, pl.tile.transpose_view(t))", "14 38 _ _ 38 110 _ _"),
        ("pl.tile.matmul_acc(t, pl.tile.slice(t, [2, 2], [0, 0]), t)", "12 16 20 24 40 52 64 76"),
        ("pl.tile.matmul_acc(t, pl.tile.slice(t, [2, 2], [0, 0]), t, n == 3)", "11 14 17 20 35 46 57 68"),
        ("pl.tile.transpose(pl.tile.reshape(t, [4, 2]), 0, 1)", "1 3 5 7 2 4 6 8"),
        ("pl.tile.assemble(t, pl.tile.extract(t, 1, 0, [1, 2]), [0, n - 1])", "1 2 5 6 5 6 7 8"),
        ("pl.tile.gather_row(t, x, [1, 0], [0, 0], [1, 4], valid_shape=[1, n])", "1 2 3 4 1 2 3 8"),
        ("pl.tile.concat(pl.tile.slice(t, [2, 2], [0, 2]), pl.tile.slice(p, [2, 2], [0, 2]))", "3 4 3 _ 7 8 7 _"),
        ("pl.tile.lrelu(pl.tile.subs(t, 5), 0.5)", "-2 -1.5 -1 -0.5 0 1 2 3"),
        (
            "pl.tile.cast(pl.tile.cast(pl.tile.muls(t, 20.5), target_type=pl.INT8), target_type=pl.FP32)",
            "21 41 62 82 103 123 127 127",
        ),
    ];
    for (tile, expected) in cases {
        let body = format!("p = pl.tile.load(x, [0, 0], [2, 4], [2, n])\n pl.tile.store({tile}, [0, 0], o)");
        assert_eq!(computed(&body), expected, "{tile}");
    }
}

#[test]
fn tensors_and_control_flow_give_their_values() {
    let cases = [
        ("o = pl.tensor.assemble(o, pl.tensor.matmul(x, x, b_trans=True), [0, 2])", "_ _ 30 70 _ _ 70 174"),
        (
            "pl.tensor.assemble(o, pl.tensor.transpose(pl.tensor.slice(x, [2, 2], [0, 1]), 0, 1), [0, 0])",
            "2 6 _ _ 3 7 _ _",
        ),
        ("pl.tensor.assemble(o, pl.tensor.slice(x, [2, 4], [1, 2], clamp=True), [0, 0])", "7 8 _ _ _ _ _ _"),
        ("pl.tile.store(t, [0, 0], o)\n pl.tile.store(t, [0, 0], o, atomic=pl.AtomicType.Add)", "2 4 6 8 10 12 14 16"),
        ("for i in pl.spmd(n):\n  pl.tensor.write(o, [1, i], pl.tensor.read(x, [0, n - i]))", "_ _ _ _ 4 3 2 _"),
        (
            "for i in pl.range(n, 0, -2):\n  pl.tile.write(t, [0, i], 0.0)\n pl.tile.store(t, [0, 0], o)",
            "1 0 3 0 5 6 7 8",
        ),
        (
            "a = pl.tensor.create([2, 4], dtype=pl.FP32, init_value=1.0)\n k = 0\n while k < n:\n  \
             if k != 1:\n   a = pl.tensor.add(a, x)\n  k = k + 1\n pl.tensor.assemble(o, a, [0, 0])",
            "3 5 7 9 11 13 15 17",
        ),
        (
            "for i, (a, b) in pl.range(n, init_values=(t, pl.tile.neg(t))):\n  c, d = pl.yield_(b, a)\n \
             if n < 3:\n  return\n pl.tile.store(c, [0, 0], o)",
            "-1 -2 -3 -4 -5 -6 -7 -8",
        ),
    ];
    for (body, expected) in cases {
        assert_eq!(computed(body), expected, "{body}");
    }
}

/// The verifier would blame the compiler for IR that the reader should have refused to build.
#[test]
fn odd_operands_never_reach_the_verifier() {
    let whole = text("pypto_reader/ops.py");
    let mut failures = std::collections::BTreeSet::new();
    for function in whole.split("    @pl.function").skip(1) {
        let is_edge = |at: usize, edges: &[u8]| function.as_bytes().get(at).is_some_and(|byte| edges.contains(byte));
        let starts = (1..function.len()).filter(|&at| is_edge(at - 1, b"([ ") && !is_edge(at, b"([ \n"));
        for (count, start) in starts.enumerate() {
            let end = (start..function.len()).find(|&at| is_edge(at, b",)]([ \n")).unwrap_or(start);
            let numbers = ["0", "-1", "3", "4611686018427387904", "0.5", "n", "1, 1"];
            let others = ["x", "a", "1", "[]", "pl.INDEX", "pl.BOOL", "pl.INT8"];
            let choices = if is_edge(start, b"0123456789") { numbers } else { others };
            for choice in choices.iter().cycle().skip(count).take(3).filter(|_| is_edge(end, b",)]")) {
                let (before, after) = (&function[..start], &function[end..]);
                let text = format!(
                    "{HEADER}M = pl.dynamic('M')\n@pl.program\nclass P:\n    @pl.function{before}{choice}{after}"
                );
                if let Err(ReadError::IllFormed(defect)) = read_at(None, &text)
                    && ["vector.", "arith.", "math.", "memref.", "tilecert.", "scf."]
                        .iter()
                        .any(|op| defect.cause.contains(op))
                {
                    failures.insert(format!("{choice} on line {}: {}", defect.span.line, defect.cause));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
