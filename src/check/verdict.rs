//! The answer of a check.

use std::fmt;

use super::finding::{Counterexample, Kind};
use crate::{
    ir::{IllFormed, Span, Unsupported},
    semantics::launch::Side,
};

/// The assumptions that a user may grant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assume {
    /// `no-alias`: no two buffer arguments, and no two elements of one, share a byte.
    pub no_alias: bool,
    /// `reassoc`: float sums and products may be regrouped and commuted, and `+0.0` dropped from a sum.
    pub reassoc: bool,
}

/// As the value of `--assume`.
impl fmt::Display for Assume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [self.no_alias.then_some("no-alias"), self.reassoc.then_some("reassoc")];
        f.write_str(&names.into_iter().flatten().collect::<Vec<_>>().join(","))
    }
}

/// Something that a verdict rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, serde::Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Assumption {
    /// See [`Assume::no_alias`].
    NoAlias,
    /// See [`Assume::reassoc`].
    Reassoc,
    /// The function runs on the lanes of one warp, whose scalar arguments are equal.
    Warp,
    /// `index` inputs that serve as a size, bound or address lie within ±2^48.
    BoundedIndex,
    /// Unknown ops touch only the memrefs that they are given.
    UnknownOps,
}

impl Assumption {
    /// What it says, as a clause.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::NoAlias => "buffer arguments do not overlap",
            Self::Reassoc => "float sums and products may be regrouped",
            Self::Warp => "one warp runs the function, and its lanes share all scalar and buffer arguments",
            Self::BoundedIndex => "index inputs used as a size, bound or address lie within ±2^48",
            Self::UnknownOps => "unknown ops touch only the memrefs they are given",
        }
    }
}

/// What was established of one function.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// AFTER refines BEFORE on every input on which BEFORE is defined, and there is such an input.
    Proved {
        /// Some of what BEFORE's being defined demands of the inputs.
        restrictions: Vec<String>,
    },
    /// It is proved only under assumptions that were not granted.
    Conditional {
        /// Those assumptions.
        needs: Assume,
        /// What goes wrong without them, if that was found.
        counterexample: Option<Box<Counterexample>>,
    },
    /// It is proved only for the runs in which no loop with a symbolic bound exceeds this many iterations.
    Bounded(i64),
    /// It is neither proved nor refuted, for this reason.
    Unknown(String),
    /// A side uses something that tilecert does not model.
    Unsupported(Side, Unsupported),
    /// Refuted by an input.
    Refuted(Box<Counterexample>),
    /// Refuted because AFTER is not a valid program.
    IllFormed(IllFormed),
}

impl Verdict {
    /// Its name in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Proved { .. } => "proved",
            Self::Conditional { .. } => "conditional",
            Self::Bounded(_) => "bounded",
            Self::Unknown(_) => "unknown",
            Self::Unsupported(..) => "unsupported",
            Self::Refuted(_) | Self::IllFormed(_) => "refuted",
        }
    }

    /// What it says, in one sentence.
    pub fn explanation(&self) -> String {
        match self {
            Self::Proved { .. } => "AFTER does what BEFORE does, for all inputs, trip counts and schedules".to_owned(),
            Self::Conditional { needs, .. } => format!("it is proved if you add --assume {needs}"),
            Self::Bounded(iterations) => {
                format!(
                    "there is no counterexample with up to {iterations} iterations of each loop; more are not proved"
                )
            }
            Self::Unknown(reason) => reason.clone(),
            Self::Unsupported(_, unsupported) => unsupported.to_string(),
            Self::Refuted(counterexample) => counterexample.finding.to_string(),
            Self::IllFormed(ill_formed) => ill_formed.to_string(),
        }
    }

    /// The kind of the refutation, if it is one.
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Refuted(counterexample) => Some(counterexample.finding.kind()),
            Self::IllFormed(_) => Some(Kind::IllFormed),
            _ => None,
        }
    }

    /// The counterexample of a refuted or conditional verdict.
    pub fn counterexample(&self) -> Option<&Counterexample> {
        match self {
            Self::Refuted(counterexample) | Self::Conditional { counterexample: Some(counterexample), .. } => {
                Some(counterexample)
            }
            _ => None,
        }
    }

    /// Whether it is [`Self::Proved`].
    pub fn is_proved(&self) -> bool {
        matches!(self, Self::Proved { .. })
    }

    /// Every position that it holds.
    pub(crate) fn spans_mut(&mut self) -> Vec<(Side, &mut Span)> {
        match self {
            Self::Unsupported(side, unsupported) => vec![(*side, &mut unsupported.span)],
            Self::IllFormed(ill_formed) => vec![(Side::After, &mut ill_formed.span)],
            Self::Refuted(found) | Self::Conditional { counterexample: Some(found), .. } => found.spans_mut(),
            Self::Proved { .. } | Self::Conditional { .. } | Self::Bounded(_) | Self::Unknown(_) => Vec::new(),
        }
    }

    pub(crate) fn gravity(&self) -> u8 {
        match self {
            Self::Proved { .. } => 0,
            Self::Conditional { .. } => 1,
            Self::Bounded(_) => 2,
            Self::Unknown(_) => 3,
            Self::Unsupported(..) => 4,
            Self::Refuted(_) | Self::IllFormed(_) => 5,
        }
    }
}

/// The verdict on one function, or on a whole file that could not be taken apart into functions.
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    /// The function's name, without `@`.
    pub function: Option<String>,
    /// The verdict.
    pub verdict: Verdict,
    /// What it rests on.
    pub assumptions: Vec<Assumption>,
}

/// The result of a check: at least one judgement.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    judgements: Vec<Judgement>,
}

impl Report {
    pub(super) fn new(judgements: Vec<Judgement>) -> Option<Self> {
        (!judgements.is_empty()).then_some(Self { judgements })
    }

    /// A verdict on a whole file.
    pub fn of_file(verdict: Verdict) -> Self {
        Self { judgements: vec![Judgement { function: None, verdict, assumptions: Vec::new() }] }
    }

    /// The judgement on each function, in BEFORE's order.
    pub fn judgements(&self) -> &[Judgement] {
        &self.judgements
    }

    pub(crate) fn verdicts_mut(&mut self) -> impl Iterator<Item = &mut Verdict> {
        self.judgements.iter_mut().map(|judgement| &mut judgement.verdict)
    }

    /// The first of the gravest judgements, which stands for the whole check.
    pub fn gravest(&self) -> &Judgement {
        self.judgements.iter().rev().max_by_key(|judgement| judgement.verdict.gravity()).expect("there is one")
    }

    /// The verdict of the whole check.
    pub fn verdict(&self) -> &Verdict {
        &self.gravest().verdict
    }

    /// All that any judgement rests on.
    pub fn assumptions(&self) -> Vec<Assumption> {
        let all: std::collections::BTreeSet<_> =
            self.judgements.iter().flat_map(|judgement| &judgement.assumptions).collect();
        all.into_iter().copied().collect()
    }
}
