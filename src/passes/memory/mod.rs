//! What the passes over on-chip memory share: where tiles lie, when they live, and how copies are put in sequence.

pub mod occupancy;
pub mod ranges;
pub mod rewrite;
pub mod schedule;
mod survey;
pub mod tiles;
mod timeline;
pub mod window;

use super::PassError;
use crate::ir::{Block, Body, Function, Module, Space, Span, Stage, Target, Tiling, Unsupported};

/// What a pass did to one memory of one function. Sizes are in bytes, with each buffer rounded up to the alignment.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct MemoryUse {
    /// The function's name.
    pub function: String,
    /// The memory.
    pub space: Space,
    /// The size of all its buffers in the input, or of all its tiles if none was placed.
    pub before: i64,
    /// The size of all its buffers in the output.
    pub after: i64,
    /// The most bytes that are live at once, if the pass packed the memory.
    pub bound: Option<i64>,
    /// How the pass packed the memory, if it did.
    pub packing: Option<Packing>,
    /// The moves into it that the pass added.
    pub moves: usize,
}

/// How good a packing is known to be, given which tiles were made to share their bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, serde::Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Packing {
    /// A greedy order met the bound.
    Greedy,
    /// The search met the bound, or showed that nothing smaller exists.
    Optimal,
    /// The search ran out of budget.
    BestFound,
}

/// Takes each function of a tile program from the stage `from` to the stage `to`.
pub fn advance(
    module: &Module,
    [from, to]: [Stage; 2],
    pass: &mut impl FnMut(&Function, &Block, Target) -> Result<Function, PassError>,
) -> Result<Module, PassError> {
    let mut functions = Vec::new();
    for function in &module.functions {
        let Some(Tiling { stage, target }) = function.tiling else {
            functions.push(function.clone());
            continue;
        };
        if stage != from {
            let construct = format!("a program at the stage `{stage}`, where this pass takes `{from}`,");
            return Err(Unsupported::new(construct, function.span).into());
        }
        let advanced =
            if let Body::Defined(body) = &function.body { pass(function, body, target)? } else { function.clone() };
        functions.push(Function { tiling: Some(Tiling { stage: to, target }), ..advanced });
    }
    let modules = module.modules.iter().map(|inner| advance(inner, [from, to], pass)).collect::<Result<_, _>>()?;
    let Module { name, inert_attributes, globals, .. } = module;
    Ok(Module {
        name: name.clone(),
        inert_attributes: inert_attributes.clone(),
        globals: globals.clone(),
        functions,
        modules,
    })
}

/// `bytes`, rounded up to the alignment.
pub fn aligned(bytes: i64) -> i64 {
    num_integer::Integer::next_multiple_of(&bytes, &Target::ALIGNMENT)
}

/// Refuses tiles that take more than the bytes that are `available`.
pub fn check_fit(space: Space, needed: i64, available: i64, span: Span) -> Result<(), Unsupported> {
    if needed > available {
        return Err(Unsupported::new(
            format!("a function that needs {needed} bytes of {space}, where {available} are free,"),
            span,
        ));
    }
    Ok(())
}

/// Refuses a move that the hardware lacks.
pub fn check_move(from: Option<Space>, to: Space, span: Span) -> Result<(), Unsupported> {
    if (from, to) == (Some(Space::Acc), Space::Acc) {
        return Err(Unsupported::new("a tile that would have to be moved from Acc to Acc", span));
    }
    Ok(())
}
