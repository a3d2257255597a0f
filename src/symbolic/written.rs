//! Finds the memory that a loop may write, before its body is executed.

use std::{collections::BTreeMap, rc::Rc};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{
    Footprint, Point,
    execute::{Executor, Frame, Symbolic},
    footprint::any_coordinate,
};
use crate::{
    ir::{Access, MemRefOp, Op, OpKind, Value},
    semantics::{
        Domain, Index,
        view::{StorageId, View},
    },
    term::{Range, Slot, Term, Terms},
};

/// The part of one storage that may be written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    Anywhere,
    /// The cells whose last coordinate lies in one of these ranges, which ascend and do not touch.
    Within(Rc<[Range]>),
}

impl Written {
    fn new(mut ranges: Vec<Range>) -> Self {
        if ranges.contains(&Range::ANY) {
            return Self::Anywhere;
        }
        ranges.sort_by_key(|range| range.least);
        ranges.dedup_by(|next, kept| {
            let joins = next.least <= kept.greatest + 1;
            *kept = if joins { kept.union(*next) } else { *kept };
            joins
        });
        Self::Within(ranges.into())
    }

    /// Its cells, in a storage of this rank.
    pub(super) fn footprints(&self, d: &Terms, rank: usize) -> Vec<Footprint> {
        let footprint = |last: Option<&Range>| {
            let mut index: Index<Terms> = (0..rank).map(|axis| any_coordinate(d, Slot::Axis(axis))).collect();
            let mut coordinates = index.clone();
            if let Some((range, axis)) = last.zip(rank.checked_sub(1)) {
                index[axis] = d.var(Slot::Axis(axis), range.greatest - range.least + 1);
                coordinates[axis] = d.add(d.int(range.least), index[axis]);
            }
            Footprint { point: Point { lane: d.int(0), index }, coordinates, guard: Term::TRUE }
        };
        match self {
            Self::Anywhere => vec![footprint(None)],
            Self::Within(ranges) => ranges.iter().map(Some).map(footprint).collect(),
        }
    }

    /// Whether it includes the cell at `coordinates`.
    pub fn includes(&self, d: &Terms, coordinates: &[Term]) -> Term {
        let (Self::Within(ranges), Some(&last)) = (self, coordinates.last()) else { return Term::TRUE };
        let near = ranges.iter().filter(|range| range.meets(d.range(last)));
        d.any(
            near.map(|range| d.and(d.less_equal(d.int(range.least), last), d.less_equal(last, d.int(range.greatest)))),
        )
    }
}

impl<'a> Executor<'_, 'a> {
    /// The storage of a view, and the values that its last coordinate may take. Only the program's own memory is
    /// told apart so finely: that of the arguments has to look the same on both sides.
    fn reach(&self, view: &View<Term>) -> (StorageId, Range) {
        let d = &self.world.terms;
        let last = view.origin.len().saturating_sub(1);
        let along = view.axes.iter().filter(|axis| axis.coordinate == last);
        let steps =
            along.map(|axis| Range::new(0, (d.range(axis.size).greatest - 1).max(0)).times(d.range(axis.stride)));
        let is_local = self.locals.contains_key(&view.storage);
        let first = if is_local { d.range(view.origin[last]) } else { Range::ANY };
        let range = steps.fold(first, Range::plus).plus(Range::new(0, i128::from(view.cells.per_element()) - 1));
        (view.storage, if range.bits().is_some() { range } else { Range::ANY })
    }

    /// What the regions of `op` may write of the memory from outside. Any use of a memref that is not plainly a read
    /// counts, and a view lies within its source.
    pub(super) fn written_in(&self, frame: &Frame<'a>, op: &'a Op) -> BTreeMap<StorageId, Written> {
        let types = &frame.function.values;
        let global =
            |name: &str| self.reach(&self.world.buffer_view(self.world.launch.buffers.global(self.side, name)));
        // The outer memory behind each memref that the body defines; `None` if it is new, or already counted.
        let mut inner: FxHashMap<Value, Option<(StorageId, Range)>> = FxHashMap::default();
        let mut written = Vec::new();
        let mut visit = |op: &Op| {
            let reach = |value: &Value| match (inner.get(value), frame.get(*value)) {
                (Some(&known), _) => known,
                (None, Symbolic::View(view)) => Some(self.reach(view)),
                (None, Symbolic::Tile(_)) => None,
            };
            let (derived, targets) = match &op.kind {
                OpKind::MemRef(MemRefOp::GetGlobal(name)) => (Some(global(name)), &[][..]),
                OpKind::MemRef(MemRefOp::Cast | MemRefOp::Subview { .. } | MemRefOp::View) => {
                    (reach(&op.operands[0]), &[][..])
                }
                OpKind::MemRef(MemRefOp::Dim | MemRefOp::Copy) => (None, &op.operands[1..]),
                _ if Access::of(op, types).is_some_and(|access| access.stored.is_none()) => (None, &[][..]),
                _ => (None, &op.operands[..]),
            };
            written.extend(targets.iter().filter_map(reach));
            if matches!(&op.kind, OpKind::Call(name) if self.program.callee(name).is_some()) {
                written.extend(self.program.globals.iter().map(|name| global(name)));
            }
            let defined = op.results.iter().chain(op.regions.iter().flat_map(|region| &region.arguments));
            inner.extend(defined.filter(|&&value| types[value].memref().is_some()).map(|&value| (value, derived)));
        };
        op.regions.iter().for_each(|region| region.walk(&mut visit));
        let neighbours = written.iter().flat_map(|&(id, _)| self.world.neighbours(id)).unique().collect_vec();
        written.extend(neighbours.into_iter().map(|id| (id, Range::ANY)));
        written.retain(|&(id, _)| self.world.launch.buffers.get(id).is_none_or(|buffer| buffer.writable));
        let by_storage = written.into_iter().into_group_map();
        by_storage.into_iter().map(|(id, ranges)| (id, Written::new(ranges))).collect()
    }
}
