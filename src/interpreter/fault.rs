//! The ways in which a run can go wrong.

use std::{fmt, sync::Arc};

use itertools::Itertools;

use crate::ir::{Breach, Span};

/// One lane at one op.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Site {
    /// The lane; 0 in sequential code.
    pub lane: u32,
    /// The op.
    #[serde(flatten)]
    pub span: Span,
}

/// One element of a buffer.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Place {
    /// The buffer's name.
    pub buffer: String,
    /// The element's index.
    pub element: Vec<i64>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.buffer, self.element.iter().format(", "))
    }
}

/// Undefined behaviour, met in a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Where it happened.
    pub site: Site,
    /// What happened.
    pub cause: FaultCause,
}

/// What happened at a [`Fault`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FaultCause {
    /// Two lanes access one element, at least one of them writing, with no barrier between.
    Race {
        /// The element.
        place: Place,
        /// Whether the access at the fault's site writes.
        writes: bool,
        /// The other access.
        other: Site,
        /// Whether that one writes.
        other_writes: bool,
    },
    /// A lane waits for one that never comes.
    Deadlock {
        /// The name of the op at which it waits.
        op: &'static str,
        /// The lane that does not come.
        absent: u32,
    },
    /// An access leaves its view.
    OutOfBounds {
        /// The index into the view, with the name of the buffer behind it.
        place: Place,
        /// The view's extents.
        shape: Vec<i64>,
    },
    /// A tile is placed against the rules, as the sentence says.
    Placement(Breach, Arc<str>),
    /// Anything else, as a phrase that follows "the op".
    Undefined(&'static str),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lane = self.site.lane;
        let verb = |writes: &bool| if *writes { "writes" } else { "reads" };
        match &self.cause {
            FaultCause::Race { place, writes, other, other_writes } => write!(
                f,
                "lane {lane} {} {place}, which lane {} {} at line {}, with no barrier between",
                verb(writes),
                other.lane,
                verb(other_writes),
                other.span.line
            ),
            FaultCause::Deadlock { op, absent } => {
                write!(f, "lane {lane} waits at `{op}`, and lane {absent} never joins it")
            }
            FaultCause::OutOfBounds { place, shape } => {
                write!(f, "lane {lane} accesses {place}, outside the extents {}", shape.iter().format("x"))
            }
            FaultCause::Placement(_, sentence) => f.write_str(sentence),
            FaultCause::Undefined(what) => write!(f, "on lane {lane}, the op {what}"),
        }
    }
}

/// Why a run ended early.
#[derive(Clone, Debug)]
pub enum Stop {
    Fault(Box<Fault>),
    /// It needs more steps or memory than it was given.
    Exhausted,
    TimedOut,
}

impl Stop {
    pub fn fault(site: Site, cause: FaultCause) -> Self {
        Self::Fault(Box::new(Fault { site, cause }))
    }
}
