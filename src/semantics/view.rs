//! Views of storage, and the meaning of the ops that make them.
//!
//! Storage is an array of equal cells with one or more coordinates. An element that is wider than a cell takes
//! several along the last coordinate, lowest bits first, so views of different types overlap as their bytes do.

use smallvec::SmallVec;

use super::{
    Domain, Element, Index, Operands,
    tile::{poisoned, resolve, values},
};
use crate::{
    ir::{Extent, MemRefOp, MemRefType, ScalarType},
    limits::MAX_EXTENT,
};

/// Names one piece of storage within a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StorageId(pub usize);

/// One axis of a [`View`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis<I> {
    pub size: I,
    /// The storage coordinate that the axis walks.
    pub coordinate: usize,
    /// How many cells apart its elements are.
    pub stride: I,
}

/// The value of a memref.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View<I> {
    pub storage: StorageId,
    pub cells: Cells,
    /// The coordinates of the first element.
    pub origin: SmallVec<[I; 4]>,
    pub axes: SmallVec<[Axis<I>; 4]>,
}

/// How the elements of a view are kept in cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cells {
    pub element: ScalarType,
    /// The bytes in one cell.
    pub bytes: u32,
}

impl Cells {
    /// One cell for each element.
    pub fn whole(element: ScalarType) -> Self {
        Self { element, bytes: element.bytes() }
    }

    pub fn per_element(self) -> u32 {
        self.element.bytes() / self.bytes
    }

    /// What cell number `cell` of a stored element holds.
    #[inline]
    pub fn split<D: Domain>(self, d: &D, element: Element<D>, cell: u32) -> Element<D> {
        if self.per_element() == 1 {
            return element;
        }
        let shifted = d.floor_div(element.value, self.weight(d, cell));
        Element { value: d.modulo(shifted, self.weight(d, 1)), poison: element.poison }
    }

    /// The element whose cell number `k` holds `cell(k)`.
    pub fn join<D: Domain>(self, d: &D, mut cell: impl FnMut(u32) -> Element<D>) -> Element<D> {
        let joined = if self.per_element() == 1 {
            cell(0)
        } else {
            (0..self.per_element()).fold(d.clean(d.int(0)), |sum, k| {
                let part = cell(k);
                let weighted = d.mul(d.modulo(part.value, self.weight(d, 1)), self.weight(d, k));
                Element { value: d.add(sum.value, weighted), poison: d.or(sum.poison, part.poison) }
            })
        };
        Element { value: d.wrap(joined.value, self.element.bits()), poison: joined.poison }
    }

    fn weight<D: Domain>(self, d: &D, cell: u32) -> D::Int {
        d.int(1 << (8 * self.bytes * cell))
    }
}

impl<I: Copy> View<I> {
    /// Elements in row-major order along the last coordinate of `origin`.
    pub fn dense<D: Domain<Int = I>>(d: &D, storage: StorageId, cells: Cells, origin: Index<D>, sizes: &[I]) -> Self {
        let mut stride = d.int(cells.per_element().into());
        let next_axis = |&size| {
            let axis = Axis { size, coordinate: origin.len() - 1, stride };
            stride = d.mul(stride, size);
            axis
        };
        let mut axes: SmallVec<[Axis<I>; 4]> = sizes.iter().rev().map(next_axis).collect();
        axes.reverse();
        Self { storage, cells, origin, axes }
    }

    pub fn sizes(&self) -> SmallVec<[I; 4]> {
        self.axes.iter().map(|axis| axis.size).collect()
    }

    /// The coordinates of cell number `cell` of the element at `position`.
    pub fn locate<D: Domain<Int = I>>(&self, d: &D, position: &[I], cell: u32) -> Index<D> {
        let mut coordinates = self.origin.clone();
        for (axis, &along) in self.axes.iter().zip(position) {
            coordinates[axis.coordinate] = d.add(coordinates[axis.coordinate], d.mul(along, axis.stride));
        }
        if let Some(last) = coordinates.last_mut().filter(|_| cell > 0) {
            *last = d.add(*last, d.int(cell.into()));
        }
        coordinates
    }

    /// Whether some size differs from the matching one of `sizes`.
    pub fn mismatches<D: Domain<Int = I>>(&self, d: &D, sizes: &[I]) -> D::Bool {
        d.any(self.axes.iter().zip(sizes).map(|(axis, &size)| d.differ(axis.size, size)))
    }
}

/// The sizes of a new buffer of type `ty`, whose dynamic ones are the operands from `first` on, and whether they
/// are invalid.
pub fn new_sizes<D: Domain>(d: &D, ty: &MemRefType, mut first: usize, from: &impl Operands<D>) -> (Index<D>, D::Bool) {
    let extents: Vec<_> = ty.shape.iter().map(|extent| extent.map_or(Extent::Dynamic, Extent::Static)).collect();
    let sizes = resolve(d, &extents, &mut first, from);
    let invalid = d.any(sizes.iter().map(|size| d.not(d.within(size.value, d.number(MAX_EXTENT)))));
    (values(&sizes), d.or(poisoned(d, &sizes), invalid))
}

/// The view of type `ty` that a cast, subview or view op makes of `source`, and whether the op is undefined.
pub fn derive<D: Domain>(
    d: &D,
    op: &MemRefOp,
    source: &View<D::Int>,
    ty: &MemRefType,
    operands: &impl Operands<D>,
) -> (View<D::Int>, D::Bool) {
    match op {
        MemRefOp::Cast => {
            let mut view = source.clone();
            for (axis, extent) in view.axes.iter_mut().zip(&ty.shape) {
                axis.size = extent.map_or(axis.size, |extent| d.number(extent));
            }
            let failed = source.mismatches(d, &view.sizes());
            (view, failed)
        }
        MemRefOp::Subview { offsets, sizes, strides, kept } => {
            let mut next = 1;
            let [offsets, sizes, strides] = [offsets, sizes, strides].map(|list| resolve(d, list, &mut next, operands));
            let fits = |(k, axis): (usize, &Axis<D::Int>)| {
                let (first, size) = (offsets[k].value, sizes[k].value);
                let last = d.add(first, d.mul(d.sub(size, d.int(1)), strides[k].value));
                let inside = d.all([d.less(d.int(0), size), d.within(first, axis.size), d.within(last, axis.size)]);
                d.or(d.equal(size, d.int(0)), inside)
            };
            let outside = d.not(d.all(source.axes.iter().enumerate().map(fits)));
            let narrowed = |&k: &usize| Axis {
                size: sizes[k].value,
                stride: d.mul(source.axes[k].stride, strides[k].value),
                ..source.axes[k]
            };
            let origin = source.locate(d, &values(&offsets), 0);
            let view = View { origin, axes: kept.iter().map(narrowed).collect(), ..*source };
            (view, d.any([outside, poisoned(d, &offsets), poisoned(d, &sizes), poisoned(d, &strides)]))
        }
        MemRefOp::View => {
            let shift = operands.scalar(1);
            let (sizes, invalid) = new_sizes(d, ty, 2, operands);
            let limit = d.number(MAX_EXTENT);
            let cells = Cells { element: ty.element, ..source.cells };
            let count =
                sizes.iter().fold(d.int(cells.per_element().into()), |count, &size| d.min(d.mul(count, size), limit));
            let beyond = d.less(source.axes[0].size, d.add(shift.value, count));
            let view = View::dense(d, source.storage, cells, source.locate(d, &[shift.value], 0), &sizes);
            (view, d.any([invalid, shift.poison, d.is_negative(shift.value), beyond]))
        }
        _ => unreachable!("this op derives no view"),
    }
}

/// The result of `memref.dim`, and whether the op is undefined.
pub fn dimension<D: Domain>(d: &D, view: &View<D::Int>, axis: Element<D>) -> (Element<D>, D::Bool) {
    let size = match view.axes.len() {
        0 => d.clean(d.int(0)),
        rank => d.pick(axis.value, 0..rank, &|k| d.clean(view.axes[k].size)),
    };
    (size, d.or(axis.poison, d.not(d.within(axis.value, d.int(view.axes.len() as i128)))))
}
