//! Symbolic execution: the semantics on terms.
//!
//! All lanes advance in lockstep, as one symbolic lane; that is what any schedule gives once races and divergence
//! are excluded, which the checker does from the accesses and hazards recorded here. A tile is a function from a lane
//! and an index to a term, computed only where it is asked for, so nothing here depends on the size of a tile.

mod bounds;
mod effects;
mod execute;
mod fold;
mod footprint;
mod inputs;
mod loops;
mod memory;
mod overlap;
mod scope;
mod tile;
mod written;

use std::cell::RefCell;

use elsa::FrozenVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub use bounds::{Bounds, BoundsIndex};
pub use effects::{AccessRecord, Event};
pub use execute::{Execution, Halt, Hazard, execute};
pub use footprint::{Footprint, Point};
pub use inputs::Input;
pub use loops::{CarryPlan, Guide, Loop, LoopEntry, LoopPlan};
pub use memory::{Moment, Stored};
pub use scope::Scope;
pub use tile::TileId;
pub use written::Written;

use crate::{
    limits::Deadline,
    semantics::{Element, Index, launch::Launch},
    term::{Laws, Slot, Term, Terms},
};

/// How loops are executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loops {
    /// One symbolic iteration stands for all.
    Induct,
    /// Short loops with constant bounds are unrolled completely.
    UnrollConstant,
    /// Besides, other loops are unrolled this many times, and running longer is a hazard.
    Bounded(i64),
}

/// The reading under which both programs are executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    /// A write to a buffer that may overlap others may change those too.
    pub overlap: bool,
    /// Float sums and products may be regrouped.
    pub reassociate: bool,
    /// Reductions are written out, which costs time in the size of the tile but recognizes any order.
    pub expand: bool,
    pub loops: Loops,
}

/// What the executions of both sides share, so that AFTER's terms can be compared with and defined by BEFORE's.
pub struct World<'a> {
    pub terms: Terms,
    pub launch: &'a Launch,
    pub mode: Mode,
    /// The lane that stands for all.
    pub lane: Term,
    inputs: RefCell<inputs::Registry>,
    tiles: FrozenVec<Box<tile::Tile<'a>>>,
    elements: RefCell<FxHashMap<(TileId, Point), Element<Terms>>>,
    logs: RefCell<memory::Logs>,
}

impl<'a> World<'a> {
    pub fn new(launch: &'a Launch, mode: Mode, deadline: Deadline) -> Self {
        let mut overlapping = launch.buffers.overlapping().iter().map(|&id| launch.buffers[id].ty.element);
        let reinterprets = launch.sees_float_bits || (mode.overlap && !overlapping.all_equal());
        let laws = Laws { reassociate: mode.reassociate, nans_alike: !reinterprets, ..Laws::default() };
        let terms = Terms::new(
            if mode.expand { Laws { flatten_limit: 2 * fold::MAX_EXPANSION, ..laws } } else { laws },
            deadline,
        );
        let lane = terms.var(Slot::Lane, launch.lanes.into());
        let (inputs, tiles, elements, logs) = Default::default();
        Self { terms, launch, mode, lane, inputs, tiles, elements, logs }
    }

    /// A term about [`Self::lane`], said of another lane.
    pub fn at_lane(&self, term: Term, lane: Term) -> Term {
        self.terms.substitute(term, &[(self.lane, lane)])
    }

    /// The index that stands for all in a tile of this shape.
    pub fn axes(&self, shape: &[i64]) -> Index<Terms> {
        shape.iter().enumerate().map(|(axis, &extent)| self.terms.var(Slot::Axis(axis), extent.into())).collect()
    }
}
