//! What keeps a trace, or one of its steps, from having a verdict.

use std::{io, path::Path, sync::Arc};

use crate::{check::CheckError, ir::Span};

/// An input that cannot be used. It displays without its file and position.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct TraceError {
    /// The file or folder.
    pub file: String,
    /// The position in that file.
    pub span: Option<Span>,
    /// What is wrong with it.
    pub cause: Cause,
}

/// What is wrong in a [`TraceError`].
#[derive(Clone, Debug, thiserror::Error)]
pub enum Cause {
    /// The system cannot read it.
    #[error(transparent)]
    Io(Arc<io::Error>),
    /// A step cannot read it.
    #[error(transparent)]
    Check(CheckError),
    /// The folder is of no known layout.
    #[error(
        "the folder holds neither PyPTO's `NN_after_PASS.py` dumps nor a tree from `mlir-opt --mlir-print-ir-tree-dir`"
    )]
    UnknownLayout,
    /// MLIR printed no output of a pass there.
    #[error("there is no `IR Dump After` banner; `mlir-opt --mlir-print-ir-after-all` prints them to standard error")]
    NoBanner,
    /// This file and the named one claim one place in the order.
    #[error("{0} has the same number; remove the dump that is left from another run")]
    SameNumber(String),
    /// The dumps show no pass at work on a wanted function.
    #[error("there is no step to check")]
    NoSteps,
    /// The first or the last step asked for does not exist.
    #[error("no step has the number or the pass `{0}`")]
    NoSuchStep(String),
    /// The first step asked for follows the last.
    #[error("the step of --from comes after the step of --to")]
    EmptyRange,
}

impl TraceError {
    pub(super) fn new(path: &Path, cause: Cause) -> Self {
        Self { file: path.display().to_string(), span: None, cause }
    }

    pub(super) fn io(path: &Path, error: impl Into<io::Error>) -> Self {
        Self::new(path, Cause::Io(Arc::new(error.into())))
    }
}
