//! The folder of `mlir-opt --mlir-print-ir-tree-dir`: `builtin_module_NAME/func_func_NAME/2_0_cse.mlir`.
//!
//! Each op has a folder in that of its parent. A dump's name starts with one count for each op from the outermost down
//! to its own: how many times that op had been dumped. So the order of the counts is an order of the passes.

use std::path::Path;

use itertools::Itertools;

use super::{Planned, ordered_files, read};
use crate::{
    SourceFile,
    check::CheckOptions,
    limits::MAX_NESTING,
    trace::{
        Cause, TraceError,
        mlir::{self, DumpFile},
    },
};

const MODULE: &str = "builtin_module_";
const NO_NAME: &str = "no-symbol-name";

pub fn steps(
    folder: &Path,
    input: Option<&SourceFile>,
    options: &CheckOptions,
) -> Result<Option<Vec<Planned>>, TraceError> {
    let dumps = ordered_files(folder, MAX_NESTING, |path| rank(folder, path))?;
    if dumps.is_empty() {
        return Ok(None);
    }
    let files = dumps.into_iter().map(|((_, ops), path)| {
        let names = ops.iter().filter_map(|op| op.strip_prefix(MODULE));
        let modules = names.map(|name| (name != NO_NAME).then(|| name.to_owned())).collect();
        Ok(DumpFile { file: read(&path)?, modules: Some(modules) })
    });
    let steps = mlir::steps(files.try_collect()?, input.cloned(), options);
    steps.map(Some).ok_or_else(|| TraceError::new(folder, Cause::NoBanner))
}

/// The counts of a dump, and its folders below that of the outermost op, which may be `root` itself.
fn rank(root: &Path, dump: &Path) -> Option<(Vec<u32>, Vec<String>)> {
    let words = dump.file_name()?.to_str()?.strip_suffix(".mlir")?.split('_');
    let counts: Vec<u32> = words.clone().map_while(|word| word.parse().ok()).collect();
    let flag = words.skip(counts.len()).join("_");
    let folders = dump.parent()?.strip_prefix(root).ok()?.iter().map(|name| name.to_string_lossy().into_owned());
    let outer_folders = folders.clone().count().checked_sub(counts.len().checked_sub(1)?)?;
    // A copy such as `0_cse.orig.mlir` is no dump.
    (outer_folders <= 1 && !flag.contains([' ', '.'])).then(|| (counts, folders.skip(outer_folders).collect()))
}
