//! Which elements an access may touch, and from which lanes.

use smallvec::SmallVec;

use super::{
    Context,
    buffers::{Buffer, Pool, Storage},
    indices::Offset,
    layout,
};
use crate::ir::{Access, AxisSplit, Distribution, MemRefOp, Op, OpKind, Value};

/// How the positions along one axis of a buffer are dealt to the lanes: in turn, `width` at a time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stripes {
    axis: usize,
    split: AxisSplit,
    width: i64,
    /// Where a round begins.
    phase: Offset,
}

/// The lanes that make an access.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Accessor {
    /// Lane 0.
    Leader,
    /// For each element, the one lane that its position in the view selects.
    Striped(SmallVec<[Stripes; 2]>),
    /// Any lanes, in the code around the regions, after this many of the barriers that warp ops imply. Two such
    /// accesses with no such barrier between them are as well ordered in the output as they are in the input.
    Surroundings(usize),
    /// Any lanes.
    Unknown,
}

/// The positions from `start` on, before `end`, both counted from `base`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Interval {
    base: Option<Value>,
    start: i64,
    end: i64,
}

/// A bound on what some accesses to one pool touch. `None` stands for anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// The buffers among which it lies.
    pub pool: Pool,
    /// Whether it may be written.
    pub writes: bool,
    accessor: Accessor,
    global: Option<Value>,
    view: Option<Value>,
    /// A box in the view. Missing axes are unbounded.
    bounds: SmallVec<[Option<Interval>; 4]>,
}

impl Footprint {
    /// Any element of `pool`.
    pub fn anywhere(pool: Pool, writes: bool, accessor: Accessor) -> Self {
        Self { pool, writes, accessor, global: None, view: None, bounds: SmallVec::new() }
    }

    /// Any element of `buffer`, unless no two lanes can race on it.
    fn within(buffer: Buffer, writes: bool, accessor: Accessor) -> Option<Self> {
        let Storage::Shared(pool) = buffer.storage else { return None };
        let view = (!buffer.may_overlap_itself).then_some(buffer.view);
        Some(Self { global: buffer.global, view, ..Self::anywhere(pool, writes, accessor) })
    }

    /// What `op`, but not the code in it, touches if `accessor` runs it as it stands.
    pub fn of_op(context: &Context, op: &Op, accessor: &Accessor) -> Vec<Self> {
        if let Some(access) = Access::of(op, context.types) {
            return Vec::from_iter(Self::of_access(context, op, &access, accessor.clone()));
        }
        let first_written = match op.kind {
            OpKind::MemRef(MemRefOp::Copy) => 1,
            OpKind::Call(_) | OpKind::Opaque { .. } => 0,
            _ => return Vec::new(),
        };
        let operands = op.operands.iter().enumerate().filter_map(|(position, &operand)| {
            Self::within(context.buffers.get(operand)?, position >= first_written, accessor.clone())
        });
        let globals = context.buffers.may_touch_globals(op);
        operands.chain(globals.then(|| Self::anywhere(Pool::Common, true, accessor.clone()))).collect()
    }

    /// What an access touches once its tile is split. Of the lanes that hold one piece, only the first writes it.
    pub fn of_pieces(context: &Context, op: &Op, access: &Access, layout: &Distribution) -> Option<Self> {
        let shape = context.types[access.tile].shape();
        let stripes = |(tile_axis, &split): (usize, &AxisSplit)| {
            let (axis, extent) = (access.transfer.axes[tile_axis]?, shape[tile_axis]);
            let phase = context.indices.phase(op.operands[access.indices.start + axis], extent);
            Some(Stripes { axis, split, width: extent / split.blocks, phase })
        };
        let is_exclusive = access.stored.is_some() || layout::piece_count(layout) == i64::from(context.lanes);
        let all = layout.0.iter().enumerate().filter(|(_, split)| split.blocks > 1).map(stripes);
        let accessor = match all.collect::<Option<SmallVec<[Stripes; 2]>>>() {
            Some(mut stripes) if is_exclusive => {
                stripes.sort_by_key(|stripes| stripes.axis);
                if stripes.is_empty() { Accessor::Leader } else { Accessor::Striped(stripes) }
            }
            _ => Accessor::Unknown,
        };
        Self::of_access(context, op, access, accessor)
    }

    fn of_access(context: &Context, op: &Op, access: &Access, accessor: Accessor) -> Option<Self> {
        let shape = context.types[access.tile].shape();
        // Around the regions each lane has indices of its own, so only constants compare.
        let is_per_lane = matches!(accessor, Accessor::Surroundings(_));
        let interval = |(axis, &index): (usize, &Value)| {
            let walker = access.transfer.axes.iter().position(|&walked| walked == Some(axis));
            let Offset { base, distance } = context.indices.offset(index);
            let end = distance.checked_add(walker.map_or(1, |tile_axis| shape[tile_axis]))?;
            (!is_per_lane || base.is_none()).then_some(Interval { base, start: distance, end })
        };
        let memref = op.operands[access.buffer];
        let mut footprint = Self::within(context.buffers.get(memref)?, access.stored.is_some(), accessor)?;
        footprint.view.take_if(|_| context.varying.contains(&memref));
        footprint.bounds = op.operands[access.indices.clone()].iter().enumerate().map(interval).collect();
        Some(footprint)
    }

    /// Whether different lanes may touch one element, one in each of two footprints of the same pool.
    pub fn may_collide(&self, other: &Self) -> bool {
        let same_view = self.view.is_some() && self.view == other.view;
        let same_lane = match self.accessor {
            Accessor::Leader | Accessor::Surroundings(_) => self.accessor == other.accessor,
            Accessor::Striped(_) => same_view && self.accessor == other.accessor,
            Accessor::Unknown => false,
        };
        let axis_apart = |(a, b): (Interval, Interval)| a.base == b.base && (a.end <= b.start || b.end <= a.start);
        let boxes_apart = self.bounds.iter().zip(&other.bounds).filter_map(|(a, b)| a.zip(*b)).any(axis_apart);
        let globals_apart = self.global.zip(other.global).is_some_and(|(a, b)| a != b);
        !(same_lane || globals_apart || (same_view && boxes_apart))
    }

    /// Whether the two differ at most in their boxes.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.accessor, self.global, self.view) == (&other.accessor, other.global, other.view)
    }

    /// Grows to cover `other` as well.
    pub fn widen(&mut self, other: &Self) {
        if self.accessor != other.accessor {
            self.accessor = Accessor::Unknown;
        }
        self.global.take_if(|global| Some(*global) != other.global);
        self.view.take_if(|view| Some(*view) != other.view);
        let hull = |(a, b): (&Option<Interval>, &Option<Interval>)| {
            let (a, b) = a.zip(*b).filter(|(a, b)| a.base == b.base)?;
            Some(Interval { base: a.base, start: a.start.min(b.start), end: a.end.max(b.end) })
        };
        self.bounds = self.bounds.iter().zip(&other.bounds).map(hull).collect();
    }

    /// Grows to cover every iteration of a loop. `implies_barrier` says whether a warp op in the loop does.
    pub fn cover_iterations(&mut self, is_invariant: impl Fn(Value) -> bool, implies_barrier: bool) {
        let accessor_changes = match &self.accessor {
            Accessor::Striped(all) => !all.iter().filter_map(|stripes| stripes.phase.base).all(&is_invariant),
            Accessor::Surroundings(_) => implies_barrier,
            Accessor::Leader | Accessor::Unknown => false,
        };
        if accessor_changes {
            self.accessor = Accessor::Unknown;
        }
        self.view.take_if(|&mut view| Some(view) != self.global && !is_invariant(view));
        for bounds in &mut self.bounds {
            bounds.take_if(|interval| !interval.base.is_none_or(&is_invariant));
        }
    }
}
