//! What `mlir-opt --mlir-print-ir-after-all` prints to standard error.

use std::path::Path;

use super::{Planned, read};
use crate::{
    SourceFile,
    check::CheckOptions,
    trace::{
        Cause, TraceError,
        mlir::{self, DumpFile},
    },
};

pub fn steps(log: &Path, input: Option<SourceFile>, options: &CheckOptions) -> Result<Vec<Planned>, TraceError> {
    let files = vec![DumpFile { file: read(log)?, modules: None }];
    mlir::steps(files, input, options).ok_or_else(|| TraceError::new(log, Cause::NoBanner))
}
