//! The passes on PyPTO's own inputs, beside what PyPTO makes of them.

use std::{collections::BTreeMap, fs};

use itertools::Itertools;
use rayon::prelude::*;
use tilecert::{
    Optimized, Pass,
    frontend::{self, Reading},
    ir::{Body, OpKind, Space, Stage, TileOp},
};

use crate::{
    BOTH, attempt, bytes_and_moves,
    common::{corpus::pairs, mlir_opt},
    report,
};

struct Dumps {
    name: String,
    is_right: bool,
    before: String,
    after: String,
}

fn dumps(pass: &str) -> Vec<Dumps> {
    let dumps = pairs("pypto").into_iter().filter(|pair| pair.pass == pass).map(|pair| {
        let [before, after] = [&pair.before, &pair.after].map(|path| fs::read_to_string(path).unwrap());
        Dumps { is_right: pair.is_equivalent(), name: pair.name, before, after }
    });
    dumps.collect()
}

/// The bytes that a dump allocates in each function and space.
fn allocated(dump: &str) -> BTreeMap<(String, Space), i64> {
    let reading = Reading { stage: Some(Stage::Buffers), ..Reading::default() };
    let mut bytes = BTreeMap::new();
    for function in frontend::read_as(dump.as_bytes(), reading, Default::default()).unwrap().functions {
        let Body::Defined(body) = &function.body else { continue };
        body.walk(&mut |op| {
            if let OpKind::Tile(TileOp::Buffer { space, .. }) = op.kind {
                let size = function.values[op.results[0]].memref().unwrap().shape[0].unwrap();
                *bytes.entry((function.name.clone(), space)).or_default() += size;
            }
        });
    }
    bytes
}

/// Runs `passes` on one side of each pair. All outputs must be proved, and MLIR must read them.
fn certify_all(pairs: &[Dumps], side: fn(&Dumps) -> &str, passes: &[Pass]) -> Vec<Optimized> {
    let outcomes: Vec<_> = pairs.par_iter().map(|pair| attempt(side(pair), passes)).collect();
    let failed = pairs.iter().zip(&outcomes).filter(|(_, optimized)| optimized.output().is_none());
    let failures =
        failed.map(|(pair, optimized)| format!("{}\n{}", pair.name, report(optimized, side(pair)))).join("\n");
    assert!(failures.is_empty(), "{failures}");
    for step in outcomes.iter().flat_map(|optimized| &optimized.steps) {
        mlir_opt(&step.text, &[]);
    }
    outcomes
}

#[test]
fn every_input_of_memory_reuse_is_certified_in_no_more_bytes_than_pypto_needs() {
    let pairs = dumps("MemoryReuse");
    let mut table = "| Input | Before | PyPTO | tilecert | Bound | Moves |\n|---|--:|--:|--:|--:|--:|\n".to_owned();
    for (pair, optimized) in pairs.iter().zip(certify_all(&pairs, |pair| &pair.before, &BOTH)) {
        let theirs = allocated(&pair.after);
        for ours in optimized.steps[1].memory.iter().filter(|_| pair.is_right) {
            assert!(ours.after <= theirs[&(ours.function.clone(), ours.space)], "{}: {ours:?}", pair.name);
        }
        let theirs = if pair.is_right { theirs.values().sum::<i64>().to_string() } else { "wrong".to_owned() };
        let packed = optimized.steps[0].memory.iter();
        let (before, bound): (i64, i64) =
            (packed.clone().map(|it| it.before).sum(), packed.filter_map(|it| it.bound).sum());
        let (after, moves) = bytes_and_moves(&optimized);
        table += &format!("| {} | {before} | {theirs} | {after} | {bound} | {moves} |\n", pair.name);
    }
    insta::assert_snapshot!(table);
}

#[test]
fn yields_are_fixed_up_where_each_tile_has_its_own_buffer() {
    let pairs = dumps("InitMemRef").into_iter().filter(|pair| pair.is_right).collect_vec();
    let outcomes = certify_all(&pairs, |pair| &pair.after, &[Pass::FixupYields]);
    let moves =
        pairs.iter().zip(&outcomes).map(|(pair, optimized)| format!("{}: {}", pair.name, bytes_and_moves(optimized).1));
    insta::assert_snapshot!(moves.collect_vec().join("\n"));
}
