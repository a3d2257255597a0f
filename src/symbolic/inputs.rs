//! The symbols that stand for what comes from outside a program. Both sides use the same ones.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::World;
use crate::{
    ir::ScalarType,
    limits::MAX_EXTENT,
    semantics::{
        Domain, Index,
        launch::Side,
        view::{Axis, Cells, StorageId, View},
    },
    term::{Range, Symbol, Term, Terms},
};

/// What an input symbol stands for, and what it is applied to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// A parameter: the lane if it differs between lanes, then the index.
    Argument(usize),
    /// The extent of a dynamic axis of a buffer.
    Size(StorageId, usize),
    /// Where part number `part` of a cell of one buffer lies along an axis of another, which may be outside it: the
    /// cell's coordinates. Any overlap of the two is some choice of these functions.
    Overlap { of: StorageId, within: StorageId, part: u32, axis: usize },
    /// The cell of one buffer, or whether it is poison, once a cell of another width is written over that part: the
    /// coordinates, then the old and the written value.
    Blend { of: StorageId, within: StorageId, part: u32, poison: bool },
    /// The initial contents of storage: the coordinates.
    Contents(StorageId),
    /// What storage holds before it is written: the iterations around its allocation, then the coordinates.
    /// BEFORE may hold anything there, so it may as well hold what AFTER does.
    Unwritten(StorageId),
    /// How often the `while` loop with this number runs: the iterations around it, then the lane.
    TripCount(Side, usize),
    /// An output of the event with this number in program order: the iterations, the lane, then the index.
    Output { event: usize, slot: usize },
}

#[derive(Default)]
pub struct Registry {
    symbols: FxHashMap<Input, Symbol>,
    meanings: FxHashMap<Symbol, (Input, ScalarType)>,
    has_bounded: bool,
    /// The storage of the n-th allocation with some element type and rank, on either side.
    locals: FxHashMap<(ScalarType, usize, usize), StorageId>,
}

/// The values of a type, or only those near zero.
pub(super) fn range_of(ty: ScalarType, bounded: bool) -> Range {
    if bounded { Range::new(-i128::from(MAX_EXTENT), MAX_EXTENT.into()) } else { Range::signed(ty.bits()) }
}

impl World<'_> {
    /// The symbol for `input`. The first request settles its type and range.
    pub(super) fn input(&self, input: Input, ty: ScalarType, range: Range) -> Symbol {
        let Registry { symbols, meanings, has_bounded, .. } = &mut *self.inputs.borrow_mut();
        *has_bounded |= range == range_of(ty, true);
        *symbols.entry(input).or_insert_with(|| {
            let symbol = self.terms.symbol(range);
            meanings.insert(symbol, (input, ty));
            symbol
        })
    }

    /// What `symbol` stands for and its type, if it is an input.
    pub fn meaning(&self, symbol: Symbol) -> Option<(Input, ScalarType)> {
        self.inputs.borrow().meanings.get(&symbol).copied()
    }

    pub(super) fn local_storage(&self, element: ScalarType, rank: usize, ordinal: usize) -> StorageId {
        let locals = &mut self.inputs.borrow_mut().locals;
        let next = StorageId(self.launch.buffers.count() + locals.len());
        *locals.entry((element, rank, ordinal)).or_insert(next)
    }

    /// Whether some input is only assumed to be near zero.
    pub fn has_bounded_input(&self) -> bool {
        self.inputs.borrow().has_bounded
    }

    /// Whether `symbol` stands for the unwritten contents of a buffer that the program allocates.
    pub fn is_fresh_memory(&self, symbol: Symbol) -> bool {
        matches!(self.meaning(symbol), Some((Input::Unwritten(id), _)) if self.launch.buffers.get(id).is_none())
    }

    /// The buffers that may share bytes, in this mode.
    pub fn overlapping(&self) -> &[StorageId] {
        if self.mode.overlap { self.launch.buffers.overlapping() } else { &[] }
    }

    /// The other buffers that a write to `storage` may change.
    pub(super) fn neighbours(&self, storage: StorageId) -> impl Iterator<Item = StorageId> {
        let group = if self.overlapping().contains(&storage) { self.overlapping() } else { &[] };
        group.iter().copied().filter(move |&other| other != storage)
    }

    /// The view of a whole argument or global.
    pub(super) fn buffer_view(&self, id: StorageId) -> Rc<View<Term>> {
        let (d, buffers) = (&self.terms, &self.launch.buffers);
        let ty = &buffers[id].ty;
        let extent =
            |input| d.apply(self.input(input, ScalarType::Index, Range::new(0, i128::from(MAX_EXTENT) - 1)), &[]);
        let size =
            |(axis, fixed): (usize, &Option<i64>)| fixed.map_or_else(|| extent(Input::Size(id, axis)), |n| d.number(n));
        let sizes: Index<Terms> = ty.shape.iter().enumerate().map(size).collect();
        Rc::new(self.grid_view(id, ty.element, &[], &sizes))
    }

    /// A view that has a coordinate for each axis, after the fixed ones in `prefix`. That keeps addresses linear
    /// even where extents are dynamic.
    pub(super) fn grid_view(
        &self,
        storage: StorageId,
        element: ScalarType,
        prefix: &[Term],
        sizes: &[Term],
    ) -> View<Term> {
        let d = &self.terms;
        let axis = |(k, &size)| Axis { size, coordinate: prefix.len() + k, stride: d.int(1) };
        View {
            storage,
            cells: Cells::whole(element),
            origin: prefix.iter().copied().chain(sizes.iter().map(|_| d.int(0))).collect(),
            axes: sizes.iter().enumerate().map(axis).collect(),
        }
    }

    /// `view` as `lane` has it.
    pub(super) fn view_at_lane(&self, view: &Rc<View<Term>>, lane: Term) -> Rc<View<Term>> {
        if lane == self.lane {
            return view.clone();
        }
        let mut view = View::clone(view);
        let sizes_and_strides = view.axes.iter_mut().flat_map(|axis| [&mut axis.size, &mut axis.stride]);
        view.origin.iter_mut().chain(sizes_and_strides).for_each(|term| *term = self.at_lane(*term, lane));
        Rc::new(view)
    }
}
