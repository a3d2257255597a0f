//! What a check of tile programs adds: it refuses to compare what is not modelled, and it explains a refutation by
//! the tile that was overwritten.

use itertools::Itertools;

use super::{Counterexample, Pair, Verdict, search::MANY_STEPS};
use crate::{
    interpreter::{
        Overwrite,
        concrete::Concrete,
        machine::{Budget, Machine},
    },
    ir::{Body, Module, OpKind, TileOp, Unsupported},
    limits::Deadline,
    lowering::{Purpose, lower},
    semantics::{
        LaunchOptions,
        launch::{Launch, Side},
        program::{Program, Symbols},
    },
};

/// The cores of a mixed kernel are checked one by one, with their pipe ops as unknown ops. That only says something
/// if both sides communicate alike.
pub fn require_same_protocol(before: &Program, after: &Program) -> Result<(), Verdict> {
    let mut pairs = before.opaque_ops.iter().zip_longest(&after.opaque_ops);
    let Some(differing) = pairs.find(|pair| pair.as_ref().both().is_none_or(|(old, new)| old.0 != new.0)) else {
        return Ok(());
    };
    let side = if differing.has_right() { Side::After } else { Side::Before };
    let construct = "a change to how cube and vector cores work together";
    Err(Verdict::Unsupported(side, Unsupported::new(construct, differing.into_right().1)))
}

/// Whether a run's differences are real. An op that is not modelled computes a stand-in, which shows nothing if only
/// one side has it.
pub fn is_replay_faithful(pair: &Pair) -> bool {
    pair.before.unknown_functions.keys().eq(pair.after.unknown_functions.keys())
}

/// The first use of a tile in AFTER, a module as it was read, that finds other bytes on the counterexample.
pub fn explain(
    before: &Program,
    after: &Module,
    found: &Counterexample,
    launch: LaunchOptions,
    deadline: Deadline,
) -> Option<Overwrite> {
    let audited = lower(after, Purpose::Explain);
    let symbols = Symbols::new(&audited);
    let program = Program::new(&symbols, symbols.function(&before.function.name)?).ok()?;
    let launch = Launch::new(before, &program, launch).ok()?;
    let environment = found.inputs.resolve(before, &launch).ok()?;
    let budget = Budget { steps: 2 * MANY_STEPS, deadline };
    let mut overwrite =
        Machine::run(&program, &launch, Side::After, &environment, Concrete::default(), budget).ok()?.overwrite?;
    for function in &after.functions {
        let Body::Defined(body) = &function.body else { continue };
        body.walk(&mut |op| match &op.kind {
            OpKind::Tile(TileOp::Define(tile))
                if overwrite.writer.as_ref().is_some_and(|writer| writer.span == op.span) =>
            {
                overwrite.written = Some(tile.name.to_string());
            }
            _ => {}
        });
    }
    Some(overwrite)
}
