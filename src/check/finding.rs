//! What a replay found, as data.

use std::fmt;

use itertools::Itertools;

use crate::{
    interpreter::{Fault, FaultCause, Inputs, Overwrite, Scalar},
    ir::{Breach, Span},
    semantics::launch::Side,
};

/// The kind of a refutation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, serde::Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A result, a buffer or the calls of a lane differ.
    WrongValue,
    /// Two lanes race.
    Race,
    /// A lane waits for ever.
    Deadlock,
    /// An access leaves its buffer.
    OutOfBounds,
    /// Unwritten memory is observed.
    Uninitialized,
    /// AFTER is not a valid program, or lacks part of BEFORE's interface.
    IllFormed,
    /// Any other undefined behaviour.
    Undefined,
}

/// An input on which BEFORE is defined and AFTER goes wrong. It has been replayed on the interpreter.
#[derive(Clone, Debug, PartialEq)]
pub struct Counterexample {
    /// The input, in the form that [`crate::run`] takes.
    pub inputs: Inputs,
    /// The same in words: each scalar, extent and address.
    pub settings: Vec<String>,
    /// What goes wrong.
    pub finding: Finding,
    /// The first use of a placed tile that finds other bytes, if there is one.
    pub overwrite: Option<Overwrite>,
}

/// What AFTER does that BEFORE does not allow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// It is undefined.
    Fault(Fault),
    /// An element differs.
    Mismatch(Mismatch),
    /// A lane runs another unknown op or external function, one too many or one too few.
    OtherCall {
        /// The lane.
        lane: u32,
        /// How many of its calls agree.
        position: usize,
        /// Its next call in BEFORE.
        expected: Option<CallSite>,
        /// Its next call in AFTER.
        actual: Option<CallSite>,
    },
}

/// An unknown op or external call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// `"name"` or `@name`.
    pub name: String,
    /// Where it stands.
    pub span: Span,
}

/// One element on which the sides differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// What it is an element of.
    pub observable: Observable,
    /// Its index.
    pub element: Vec<i64>,
    /// The lane that holds it, or that wrote it; none in sequential code.
    pub lane: Option<u32>,
    /// Its value in BEFORE.
    pub expected: Scalar,
    /// Its value in AFTER.
    pub actual: Scalar,
    /// The op of BEFORE that gives it; none if BEFORE leaves it unwritten.
    pub before: Option<Span>,
    /// The same for AFTER.
    pub after: Option<Span>,
}

/// Something that can be seen from outside a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observable {
    /// The final contents of the named buffer.
    Buffer(String),
    /// The result with this number.
    Result(usize),
    /// An operand of an unknown op or external call.
    Operand {
        /// The op's name.
        call: String,
        /// How many calls the lane made before.
        position: usize,
        /// The operand's number.
        operand: usize,
    },
}

impl Counterexample {
    /// Every position that it holds, those of the finding last.
    pub(super) fn spans_mut(&mut self) -> Vec<(Side, &mut Span)> {
        let overwrite = self.overwrite.iter_mut().flat_map(|Overwrite { defined, read, writer, .. }| {
            [defined, &mut read.span].into_iter().chain(writer.as_mut().map(|writer| &mut writer.span))
        });
        overwrite.map(|span| (Side::After, span)).chain(self.finding.spans_mut()).collect()
    }
}

impl Finding {
    /// Its kind.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Fault(fault) => match fault.cause {
                FaultCause::Race { .. } => Kind::Race,
                FaultCause::Deadlock { .. } => Kind::Deadlock,
                FaultCause::OutOfBounds { .. } | FaultCause::Placement(Breach::Outside, _) => Kind::OutOfBounds,
                FaultCause::Placement(Breach::Overlap, _) => Kind::WrongValue,
                FaultCause::Undefined(_) | FaultCause::Placement(Breach::Misplaced, _) => Kind::Undefined,
            },
            Self::Mismatch(Mismatch { actual: Scalar::Uninitialized, .. }) => Kind::Uninitialized,
            Self::Mismatch(_) | Self::OtherCall { .. } => Kind::WrongValue,
        }
    }

    /// The lane on which it shows.
    pub fn lane(&self) -> u32 {
        match self {
            Self::Fault(fault) => fault.site.lane,
            Self::Mismatch(mismatch) => mismatch.lane.unwrap_or(0),
            Self::OtherCall { lane, .. } => *lane,
        }
    }

    /// The ops concerned, in BEFORE and in AFTER.
    pub fn spans(&self) -> [Option<Span>; 2] {
        match self {
            Self::Fault(fault) => [None, Some(fault.site.span)],
            Self::Mismatch(mismatch) => [mismatch.before, mismatch.after],
            Self::OtherCall { expected, actual, .. } => {
                [expected, actual].map(|call| call.as_ref().map(|call| call.span))
            }
        }
    }

    /// Every position that it holds; that of [`Self::spans`] is the last of its side.
    fn spans_mut(&mut self) -> Vec<(Side, &mut Span)> {
        let (before, other, after) = match self {
            Self::Fault(Fault { site, cause: FaultCause::Race { other, .. } }) => {
                (None, Some(&mut other.span), Some(&mut site.span))
            }
            Self::Fault(fault) => (None, None, Some(&mut fault.site.span)),
            Self::Mismatch(mismatch) => (mismatch.before.as_mut(), None, mismatch.after.as_mut()),
            Self::OtherCall { expected, actual, .. } => {
                (expected.as_mut().map(|call| &mut call.span), None, actual.as_mut().map(|call| &mut call.span))
            }
        };
        let after = other.into_iter().chain(after).map(|span| (Side::After, span));
        before.map(|span| (Side::Before, span)).into_iter().chain(after).collect()
    }
}

impl fmt::Display for Observable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(name) => f.write_str(name),
            Self::Result(number) => write!(f, "result {number}"),
            Self::Operand { call, position, operand } => write!(f, "operand {operand} of {call} (call {position})"),
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { observable, lane, expected, actual, .. } = self;
        let index = self.element.iter().join(", ");
        let on_lane = lane.map(|lane| format!("on lane {lane}, ")).unwrap_or_default();
        match (observable, lane) {
            (Observable::Buffer(name), _) if self.after.is_none() => {
                write!(f, "{name}[{index}], which is never written,")?
            }
            (Observable::Buffer(name), Some(lane)) => write!(f, "{name}[{index}], written by lane {lane},")?,
            (Observable::Buffer(name), None) => write!(f, "{name}[{index}]")?,
            _ if index.is_empty() => write!(f, "{on_lane}{observable}")?,
            _ => write!(f, "{on_lane}element [{index}] of {observable}")?,
        }
        write!(f, " is {actual} but should be {expected}")
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fault(fault) => fault.fmt(f),
            Self::Mismatch(mismatch) => mismatch.fmt(f),
            Self::OtherCall { lane, position, expected, actual } => {
                let [expected, actual] =
                    [expected, actual].map(|call| call.as_ref().map_or("nothing", |call| &call.name));
                if expected == actual {
                    write!(f, "call {position} of lane {lane} gives {actual} other attributes, types or buffers")
                } else {
                    write!(f, "call {position} of lane {lane} is {actual} but should be {expected}")
                }
            }
        }
    }
}
