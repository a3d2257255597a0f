//! Finds the steps in what a compiler left on disk. Each layout has one file here.

mod mlir_log;
mod mlir_tree;
mod pypto;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::WalkDir;

use super::{Cause, Label, Note, TraceError, comparison::Comparison};
use crate::{SourceFile, check::CheckOptions};

/// A step that is yet to be checked.
pub struct Planned {
    pub label: Label,
    pub comparison: Comparison,
    /// Its input as the step before read it, against the same as this step reads it, if the readings differ.
    pub bridge: Option<Comparison>,
    pub note: Option<Note>,
}

/// Gives the steps in a folder, or `None` if the folder is of another layout.
type FolderLayout = fn(&Path, Option<&SourceFile>, &CheckOptions) -> Result<Option<Vec<Planned>>, TraceError>;

const FOLDER_LAYOUTS: &[FolderLayout] = &[pypto::steps, mlir_tree::steps];

pub fn find_steps(path: &Path, input: Option<&Path>, options: &CheckOptions) -> Result<Vec<Planned>, TraceError> {
    let input = input.map(read).transpose()?;
    if !path.is_dir() {
        return mlir_log::steps(path, input, options);
    }
    let found = FOLDER_LAYOUTS.iter().find_map(|layout| layout(path, input.as_ref(), options).transpose());
    found.unwrap_or_else(|| Err(TraceError::new(path, Cause::UnknownLayout)))
}

fn read(path: &Path) -> Result<SourceFile, TraceError> {
    SourceFile::read(path).map_err(|error| TraceError::io(path, error))
}

/// The files up to `depth` levels below `folder` to which `rank` gives a place, in that order.
fn ordered_files<K: Ord>(
    folder: &Path,
    depth: usize,
    rank: impl Fn(&Path) -> Option<K>,
) -> Result<Vec<(K, PathBuf)>, TraceError> {
    let entries = WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter();
    let visible = entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let paths: Vec<_> =
        visible.map_ok(|entry| entry.into_path()).try_collect().map_err(|error| TraceError::io(folder, error))?;
    let files = paths.into_iter().filter(|path| path.is_file()).filter_map(|path| Some((rank(&path)?, path)));
    let files: Vec<_> = files.sorted().collect();
    match files.iter().tuple_windows().find(|(first, second)| first.0 == second.0) {
        Some(((_, first), (_, second))) => Err(TraceError::new(second, Cause::SameNumber(first.display().to_string()))),
        None => Ok(files),
    }
}
