//! PyPTO's `passes_dump/`: `00_frontend.py`, then `NN_after_PASS.py`, whose input is the dump before.

use std::{path::Path, sync::Arc};

use itertools::Itertools;

use super::{Planned, ordered_files, read};
use crate::{
    SourceFile,
    check::CheckOptions,
    frontend::stages::{self, Run},
    trace::{
        Label, Note, TraceError,
        comparison::{Comparison, Program, text_ids},
    },
};

pub fn steps(folder: &Path, input: Option<&SourceFile>, _: &CheckOptions) -> Result<Option<Vec<Planned>>, TraceError> {
    let inner = folder.join("passes_dump");
    let mut paths = ordered_files(if inner.is_dir() { &inner } else { folder }, 1, stages::number_of)?;
    if paths.is_empty() {
        return Ok(None);
    }
    let mut dumps = Vec::new();
    if let Some(input) = input {
        paths.retain(|(_, path)| stages::pass_of(path).is_some());
        dumps.push((0, None, Arc::new(input.clone())));
    }
    for (number, path) in &paths {
        dumps.push((*number, stages::pass_of(path), Arc::new(read(path)?)));
    }

    let previous_numbers = std::iter::once(None).chain(dumps.iter().map(|&(number, ..)| Some(number)));
    let runs = dumps.iter().zip(previous_numbers).map(|(&(number, pass, _), previous)| Run {
        pass: pass.unwrap_or("frontend"),
        follows_gap: previous.is_none_or(|previous| number - previous > 1),
    });
    let runs = runs.collect_vec();
    let readings = stages::along(&runs);
    let texts = text_ids(dumps.iter().map(|(.., file)| &file.bytes[..]));
    let program = |dump: usize, stage| Program::File { file: dumps[dump].2.clone(), text: texts[dump], stage };
    let step = |(before, after): (usize, usize)| {
        let (Run { pass, follows_gap }, written, [read, output]) = (runs[after], readings[before][1], readings[after]);
        Planned {
            label: Label { number: dumps[after].0, pass: pass.to_owned(), class: None, function: None },
            comparison: Comparison::of([program(before, read), program(after, output)]),
            bridge: (written.is_some() && written != read)
                .then(|| Comparison::of([program(before, written), program(before, read)])),
            note: follows_gap.then_some(Note::GapSince(dumps[before].0)),
        }
    };
    Ok(Some((0..dumps.len()).tuple_windows().map(step).collect()))
}
