//! The meaning of loads, stores and transfers, element by element.

use super::{Domain, Element, Index, Operands, view::View};
use crate::ir::{Access, Fill};

/// What an access does for one element of its tile.
pub struct Touch<D: Domain> {
    /// The element's position in the view.
    pub position: Index<D>,
    /// Whether memory is accessed; if not, the element is masked off or past the end.
    pub active: D::Bool,
    /// Whether the access leaves the view where it must not.
    pub out_of_bounds: D::Bool,
    /// Whether the mask or an index is poison, or the position overflows.
    pub undefined: D::Bool,
}

pub fn touch<D: Domain>(
    d: &D,
    access: &Access,
    view: &View<D::Int>,
    index: &[D::Int],
    operands: &impl Operands<D>,
) -> Touch<D> {
    let transfer = &access.transfer;
    let mask = access.mask.map_or(d.clean(d.int(-1)), |mask| {
        let mask_index: Index<D> = transfer.mask_axes().iter().map(|&axis| index[axis]).collect();
        operands.element(mask, &mask_index)
    });
    let enabled = d.is_set(mask.value);
    let mut position = Index::<D>::new();
    let (mut active, mut outside, mut undefined) = (enabled, d.truth(false), mask.poison);
    for (buffer_axis, (operand, axis)) in access.indices.clone().zip(&view.axes).enumerate() {
        let start = operands.scalar(operand);
        let walker = transfer.axes.iter().position(|&walked| walked == Some(buffer_axis));
        let along = walker.map_or(start.value, |tile_axis| d.add(start.value, index[tile_axis]));
        if walker.is_some_and(|tile_axis| !transfer.in_bounds[tile_axis]) {
            active = d.and(active, d.less(along, axis.size));
            outside = d.or(outside, d.is_negative(along));
        } else {
            outside = d.or(outside, d.not(d.within(along, axis.size)));
        }
        undefined = d.any([undefined, d.and(enabled, start.poison), d.less(d.number(i64::MAX), along)]);
        position.push(along);
    }
    Touch { position, active, out_of_bounds: d.and(enabled, outside), undefined }
}

/// The element at `index` of a read. `cell` gives the contents of storage at some coordinates.
pub fn read<D: Domain>(
    d: &D,
    access: &Access,
    view: &View<D::Int>,
    index: &[D::Int],
    touch: &Touch<D>,
    operands: &impl Operands<D>,
    cell: impl FnMut(&[D::Int]) -> Element<D>,
) -> Element<D> {
    let stored = || load(d, view, &touch.position, cell);
    match access.fill {
        None => stored(),
        Some(Fill::Padding(padding)) => d.branch(touch.active, stored, || operands.scalar(padding)),
        Some(Fill::PassThrough(vector)) => d.branch(touch.active, stored, || operands.element(vector, index)),
    }
}

/// The element at `position` of a view.
pub fn load<D: Domain>(
    d: &D,
    view: &View<D::Int>,
    position: &[D::Int],
    mut cell: impl FnMut(&[D::Int]) -> Element<D>,
) -> Element<D> {
    view.cells.join(d, |k| cell(&view.locate(d, position, k)))
}
