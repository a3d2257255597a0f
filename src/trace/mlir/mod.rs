//! Turns a sequence of MLIR's dumps into steps. A nested pass dumps only the op that it ran on, so the module is
//! followed from dump to dump.

pub mod banner;
mod state;

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::{
    banner::{Dump, Moment},
    state::{Piece, State},
};
use super::{
    Label,
    comparison::{Comparison, Program, text_ids},
    layout::Planned,
    scope::Scope,
    source_map::SourceMap,
};
use crate::{SourceFile, check::CheckOptions, frontend::parse_mlir, ir::Body};

/// A file of dumps.
pub struct DumpFile {
    pub file: SourceFile,
    /// The names of the modules that lead from the outermost to the op dumped, if they are known.
    pub modules: Option<Vec<Option<String>>>,
}

/// The steps in `files`, which are in the order of the passes. `None` means that no output of a pass was dumped.
pub fn steps(files: Vec<DumpFile>, input: Option<SourceFile>, options: &CheckOptions) -> Option<Vec<Planned>> {
    let (files, places): (Vec<_>, Vec<_>) = files.into_iter().map(|each| (each.file, each.modules)).unzip();
    let map = Arc::new(SourceMap::new(files.into_iter().chain(input)));
    let (files, input) = map.files().split_at(places.len());
    let (dumps, places): (Vec<_>, Vec<_>) = (files.iter().zip(&places))
        .flat_map(|((line, file), place)| banner::dumps(&file.bytes, *line).into_iter().map(move |dump| (dump, place)))
        .unzip();
    if dumps.iter().all(|dump| dump.banner.moment == Moment::Before) {
        return None;
    }

    let texts = dumps.iter().map(|dump| (dump.text, dump.line.saturating_add(1)));
    let texts: Vec<_> = texts.chain(input.iter().map(|(line, file)| (&file.bytes[..], *line))).collect();
    let parse = |(&(text, line), id)| parse_mlir(text, line, options.deadline).map(|module| Scope::new(module, id));
    let mut scopes: Vec<_> = texts.par_iter().zip(text_ids(texts.iter().map(|text| text.0))).map(parse).collect();
    let mut state = State::new(scopes.split_off(dumps.len()).pop());
    let mut previous_line = input.first().map(|&(line, _)| line);

    let (mut steps, mut number) = (Vec::new(), 0);
    let mut inputs = FxHashMap::default();
    for ((dump, scope), place) in dumps.iter().zip(scopes).zip(places) {
        let place = if dump.banner.anchor.is_some() { Some(&[][..]) } else { place.as_deref() };
        let piece = Piece::new(scope, dump.is_function(), place);
        let run = (dump.banner.pass(), dump.banner.anchor, piece.symbol().map(str::to_owned));
        if dump.banner.moment == Moment::Before {
            state.update(&piece, None);
            inputs.insert(run, (piece, dump.line));
            continue;
        }
        // A pass may run others, whose dumps then stand between its own two.
        if let Some((input, line)) = inputs.remove(&run) {
            state.update(&input, None);
            previous_line = Some(line);
        }
        number += 1;
        let lines = [previous_line.replace(dump.line).unwrap_or(dump.line), dump.line];
        let Some([before, after]) = state.update(&piece, options.entry.as_deref()) else { continue };
        let function = piece.function().or(anchor_function(dump));
        if after.as_ref().is_ok_and(|after| function.is_some_and(|name| only_declares(after, name))) {
            continue;
        }
        let [before, after] = [(before, lines[0]), (after, lines[1])].map(|(content, line)| Program::Pieced {
            content,
            map: map.clone(),
            line,
        });
        let comparison = Comparison {
            sides: [before, after],
            function: options.entry.as_deref().or(function).map(str::to_owned),
            pass_failed: dump.banner.moment == Moment::AfterFailure,
        };
        let (pass, class) = (dump.banner.pass().to_owned(), Some(dump.banner.class.to_owned()));
        let label = Label { number, pass, class, function: function.map(str::to_owned) };
        steps.push(Planned { label, comparison, bridge: None, note: None });
    }
    Some(steps)
}

/// The function that the pass ran on, where the whole module was dumped.
fn anchor_function<'a>(dump: &Dump<'a>) -> Option<&'a str> {
    dump.banner.anchor.filter(|&(op, _)| op == "func.func")?.1
}

/// Nested passes run on declarations too, where there is nothing to check.
fn only_declares(scope: &Scope, name: &str) -> bool {
    let nested = scope.nested();
    let mut functions = nested.iter().filter_map(|(_, scope)| scope.function(name)).peekable();
    functions.peek().is_some() && functions.all(|function| matches!(function.body, Body::External))
}
