//! `reuse-memory` and `fixup-yields`: certified, and sparing with bytes and moves.

#[path = "../common/mod.rs"]
pub mod common;
mod constructs;
mod corpus;
mod generated;
mod kernel;

use tilecert::{
    CheckOptions, MemoryUse, Optimized, Pass,
    report::{Source, text},
};

const BOTH: [Pass; 2] = [Pass::ReuseMemory, Pass::FixupYields];

fn attempt(program: &str, passes: &[Pass]) -> Optimized {
    let outcome = tilecert::optimize(program.as_bytes(), passes, &CheckOptions::default());
    outcome.unwrap_or_else(|error| panic!("{error:?} in\n{program}"))
}

fn report(optimized: &Optimized, program: &str) -> String {
    text::pipeline(optimized, Source { name: "input", text: program.as_bytes() })
}

/// Runs passes that must all be proved.
fn certified(program: &str, passes: &[Pass]) -> Optimized {
    let optimized = attempt(program, passes);
    let texts: Vec<_> = optimized.steps.iter().map(|step| step.text.as_str()).collect();
    assert!(optimized.output().is_some(), "{program}\n{}\n{}", texts.join("\n"), report(&optimized, program));
    optimized
}

/// The bytes after the last pass and the moves of all, over all functions and spaces.
fn bytes_and_moves(optimized: &Optimized) -> (i64, usize) {
    let bytes = optimized.steps.last().unwrap().memory.iter().map(|it| it.after).sum();
    (bytes, optimized.steps.iter().flat_map(|step| &step.memory).map(|it: &MemoryUse| it.moves).sum())
}
