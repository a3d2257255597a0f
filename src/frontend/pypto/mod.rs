//! Reads the IR dumps of PyPTO, which are Python text.
//!
//! A tile is a vector that a [`TileOp::Define`](crate::ir::TileOp::Define) names. A tensor is a window of a memref,
//! followed by data flow, unless an op computed it: then it is a tile without a space.

/// Gives up on the function because of a construct, named by a noun phrase.
macro_rules! unsupported {
    ($($construct:tt)*) => {
        return Err($crate::frontend::pypto::Fault::Unsupported(format!($($construct)*)))
    };
}

/// Rejects the file, for a cause that no valid dump can have.
macro_rules! ill_formed {
    ($($cause:tt)*) => {
        return Err($crate::frontend::pypto::Fault::IllFormed(format!($($cause)*)))
    };
}

mod annotation;
mod branch;
mod call;
mod emit;
mod expression;
mod function;
mod item;
mod loops;
mod ops;
mod program;
mod scalar;
mod scope;
mod statement;
mod tensor;
mod tile;

use super::{
    ReadError, Reading, START, advance,
    python::{self, Keywords},
};
use crate::{
    ir::Module,
    limits::{Deadline, TimedOut},
};

/// Why a statement could not be read. Its position is that of the statement.
#[derive(Debug)]
enum Fault {
    Unsupported(String),
    IllFormed(String),
    /// An error that has its own position, or none.
    Located(ReadError),
}

impl From<TimedOut> for Fault {
    fn from(timed_out: TimedOut) -> Self {
        Self::Located(timed_out.into())
    }
}

type Result<T = (), E = Fault> = std::result::Result<T, E>;

/// Whether the text is a dump rather than MLIR.
pub fn is_dump(text: &str) -> bool {
    text.lines().any(|line| ["import pypto", "from pypto", "# pypto.program"].iter().any(|mark| line.starts_with(mark)))
}

/// The module of a dump, not yet verified.
pub fn parse(text: &str, reading: Reading, deadline: Deadline) -> Result<Module, ReadError> {
    let statements = python::parse(text, deadline)?;
    let end = advance(START, text.as_bytes());
    let cut_off = |cause| ReadError::Syntax { span: end, cause: format!("the file is cut off: {cause}") };
    let program = program::Program::new(&statements, reading, deadline)?;
    if let Some(cause) = program.missing_end() {
        return Err(cut_off(cause));
    }
    program.lower().map_err(|error| match error {
        // Half a name on an unfinished line is no fault of the compiler.
        ReadError::IllFormed(defect) if defect.span.line == end.line => cut_off(defect.cause),
        error => error,
    })
}

/// Fails if a keyword argument or an attribute of `owner` has not been understood.
fn finish(keywords: &Keywords<'_>, owner: &str) -> Result {
    match keywords.leftover() {
        Some(keyword) => unsupported!("`{keyword}` on `{owner}`"),
        None => Ok(()),
    }
}

/// Takes the entries of `attrs={...}`, without those that only guide scheduling and later passes.
fn attributes<'a>(keywords: &mut Keywords<'a>) -> Result<Keywords<'a>> {
    const HINTS: &[&str] = &[
        "pipeline_membership",
        "pipeline_stages",
        "pipeline_overlap_stores",
        "pipeline_double_buffer_c",
        "arg_directions",
        "dump_vars",
        "core_placement",
        "__auto_no_dep_candidate_indices",
        "__auto_output_existing_candidate_indices",
        "__compiler_auto_manual_scope_candidate",
        "__compiler_auto_manual_layer_candidate",
        "__compiler_tensor_to_tile_mat_bridge",
    ];
    let mut entries = match keywords.take("attrs") {
        None => Keywords::new(&[]),
        Some(python::Expr::Dict(entries)) => Keywords::new(entries),
        Some(_) => unsupported!("`attrs` that is no dictionary"),
    };
    entries.ignore(HINTS);
    Ok(entries)
}
