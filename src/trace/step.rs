//! What is known of one step.

use std::{fmt, sync::Arc, time::Duration};

use super::TraceError;
use crate::{
    SourceFile,
    check::{Report, Verdict},
    ir::Stage,
};

/// One run of one pass, and its check.
#[derive(Clone, Debug)]
pub struct Step {
    /// Which it is.
    pub label: Label,
    /// What the check found, unless a dump is unreadable.
    pub outcome: Result<Findings, TraceError>,
    /// Why the outcome may not be about this pass alone.
    pub note: Option<Note>,
    /// How long the check took. Equal steps share one check, and each shows its time.
    pub time: Duration,
}

/// The name of a [`Step`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The number in the name of its dump, or else its rank among the outputs dumped, from 1.
    pub number: u32,
    /// The pass; for MLIR, as on the command line.
    pub pass: String,
    /// The name of an MLIR pass's class.
    pub class: Option<String>,
    /// The function that a nested pass ran on.
    pub function: Option<String>,
}

/// A report and the files that it is about.
#[derive(Clone, Debug)]
pub struct Findings {
    /// The report.
    pub report: Report,
    /// For each judgement, the files of its positions in BEFORE and in AFTER. They differ where a module is pieced
    /// together from several dumps.
    pub files: Vec<[Arc<SourceFile>; 2]>,
}

/// Something to know before blaming a step's pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// The dumps between this number and the step's are missing, so the step stands for their passes too.
    GapSince(u32),
    /// The outcome is not that of the pass, but of its input as the step before read it against the same dump as this
    /// step reads it.
    Bridge([Stage; 2]),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GapSince(number) => write!(f, "dumps are missing, so this covers every pass since dump {number}"),
            Self::Bridge([written, read]) => write!(f, "the verdict is on reading its input as {read}, not {written}"),
        }
    }
}

impl Label {
    /// Whether a user who says `name` may mean this step.
    pub(super) fn answers_to(&self, name: &str) -> bool {
        let mut names = self.class.iter().chain([&self.pass]);
        name.parse() == Ok(self.number) || names.any(|own| own.eq_ignore_ascii_case(name.trim_start_matches('-')))
    }
}

impl Step {
    /// Its verdict, unless a dump is unreadable.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.outcome.as_ref().ok().map(|findings| findings.report.verdict())
    }

    /// The name of its verdict, or `error`.
    pub fn verdict_name(&self) -> &'static str {
        self.verdict().map_or("error", Verdict::name)
    }

    /// Whether it is proved.
    pub fn is_proved(&self) -> bool {
        self.verdict().is_some_and(Verdict::is_proved)
    }

    /// Whether it is refuted.
    pub fn is_refuted(&self) -> bool {
        self.verdict().is_some_and(|verdict| verdict.kind().is_some())
    }

    /// Ranks steps as the exit status does: refuted, then unreadable, then by verdict.
    pub fn gravity(&self) -> impl Ord + use<> {
        (self.is_refuted(), self.outcome.is_err(), self.verdict().map(Verdict::gravity))
    }

    /// Makes this step no better than `other`, on which it rests.
    pub(super) fn cap(&mut self, other: Self) {
        let time = self.time + other.time;
        if other.gravity() > self.gravity() {
            *self = other;
        }
        self.time = time;
    }
}

/// The position of the first wrong step.
pub fn first_refuted(steps: &[Step]) -> Option<usize> {
    steps.iter().position(Step::is_refuted)
}
