//! One check of a trace: its two programs, and how its findings map back to the user's files.

use std::sync::Arc;

use super::{
    Cause, Findings, TraceError,
    scope::{Origin, Scope},
    source_map::SourceMap,
};
use crate::{
    Side, SourceFile,
    check::{CheckError, CheckOptions, Report, Verdict, check_modules, read_side, settle_reading},
    frontend::ReadError,
    ir::{Module, Span, Stage},
};

/// Stands for a text: within one trace, equal texts have equal ids.
pub type TextId = usize;

/// The id of each text.
pub fn text_ids<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> Vec<TextId> {
    let mut first = rustc_hash::FxHashMap::default();
    texts.into_iter().enumerate().map(|(position, text)| *first.entry(text).or_insert(position)).collect()
}

/// One side of a [`Comparison`].
#[derive(Clone)]
pub enum Program {
    /// A whole file.
    File { file: Arc<SourceFile>, text: TextId, stage: Option<Stage> },
    /// What MLIR's dumps say up to the one at `line` of `map`.
    Pieced { content: Result<Scope, Lack>, map: Arc<SourceMap>, line: u32 },
}

/// Why the dumps do not tell what a program is.
#[derive(Clone)]
pub enum Lack {
    /// No dump shows it, for this reason.
    Unseen(String),
    /// The one that does cannot be read.
    Unreadable(ReadError),
}

#[derive(Clone)]
pub struct Comparison {
    pub sides: [Program; 2],
    /// The one function to check, if not the one that the options name.
    pub function: Option<String>,
    /// Whether the pass gave up, so that AFTER is only what it left behind.
    pub pass_failed: bool,
}

/// Comparisons with equal keys have the same outcome.
#[derive(PartialEq, Eq, Hash)]
pub struct Key {
    sides: [Identity; 2],
    function: Option<String>,
    pass_failed: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    File(TextId, Option<Stage>),
    Pieces(Vec<Origin>),
    LackAt(u32),
}

impl Program {
    fn identity(&self) -> Identity {
        match self {
            Self::File { text, stage, .. } => Identity::File(*text, *stage),
            Self::Pieced { content: Ok(scope), .. } => Identity::Pieces(scope.origins()),
            Self::Pieced { content: Err(_), line, .. } => Identity::LackAt(*line),
        }
    }

    fn read(&self, side: Side, options: &CheckOptions) -> Result<Result<Module, Verdict>, CheckError> {
        match self {
            Self::File { file, stage, .. } => {
                read_side(side, &file.bytes, &CheckOptions { stages: stage.map(|stage| [stage; 2]), ..options.clone() })
            }
            Self::Pieced { content: Ok(scope), .. } => settle_reading(side, scope.verified()),
            Self::Pieced { content: Err(Lack::Unreadable(error)), .. } => settle_reading(side, Err(error.clone())),
            Self::Pieced { content: Err(Lack::Unseen(reason)), .. } => Ok(Err(Verdict::Unknown(reason.clone()))),
        }
    }

    /// The user's file for a position in the program, and the position there.
    fn locate(&self, span: Span) -> (Arc<SourceFile>, Span) {
        match self {
            Self::File { file, .. } => (file.clone(), span),
            // Line 1 holds no op of a dump. The checker uses it to mean the program as a whole.
            Self::Pieced { map, line, .. } if span.line <= 1 => map.locate(Span { line: *line, column: 1 }),
            Self::Pieced { map, .. } => map.locate(span),
        }
    }
}

impl Comparison {
    pub fn of(sides: [Program; 2]) -> Self {
        Self { sides, function: None, pass_failed: false }
    }

    pub fn key(&self) -> Key {
        let sides = self.sides.each_ref().map(Program::identity);
        Key { sides, function: self.function.clone(), pass_failed: self.pass_failed }
    }

    /// How the sides are read, if both have a stage.
    pub fn stages(&self) -> Option<[Stage; 2]> {
        let [Program::File { stage: before, .. }, Program::File { stage: after, .. }] = self.sides else { return None };
        Some([before?, after?])
    }

    pub fn check(&self, options: &CheckOptions) -> Result<Report, CheckError> {
        let options = &CheckOptions { entry: self.function.clone().or(options.entry.clone()), ..options.clone() };
        let [before, after] = &self.sides;
        match (before.read(Side::Before, options)?, after.read(Side::After, options)?) {
            (Err(verdict), _) | (_, Err(verdict)) => Ok(Report::of_file(verdict)),
            _ if self.pass_failed => Ok(Report::of_file(Verdict::Unknown("the pass failed and has no output".into()))),
            (Ok(before), Ok(after)) => check_modules(&before, &after, options),
        }
    }

    /// Turns the positions in the outcome of [`Self::check`] into those of the user's files.
    pub fn locate(&self, outcome: Result<Report, CheckError>) -> Result<Findings, TraceError> {
        let locate = |side: Side, span| self.sides[side as usize].locate(span);
        let mut report = outcome.map_err(|error| {
            let (side, span) =
                if let CheckError::Read(side, error) = &error { (*side, error.span()) } else { (Side::Before, None) };
            let (file, span) = locate(side, span.unwrap_or(Span { line: 1, column: 1 }));
            TraceError { file: file.name.clone(), span: Some(span), cause: Cause::Check(error) }
        })?;
        let relocate = |verdict: &mut Verdict| {
            let mut files = [Side::Before, Side::After].map(|side| locate(side, Span::default()).0);
            for (side, span) in verdict.spans_mut() {
                (files[side as usize], *span) = locate(side, *span);
            }
            files
        };
        let files = report.verdicts_mut().map(relocate).collect();
        Ok(Findings { report, files })
    }
}
