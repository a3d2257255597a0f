//! How a write to one buffer shows in another that may overlap it.
//!
//! Each buffer keeps its own coordinates, and where its cells lie in the other is an unknown function. That covers
//! every offset, shape and layout without any arithmetic on addresses.

use super::{Input, World, inputs::range_of};
use crate::{
    ir::ScalarType,
    semantics::{Domain, Element, Index, view::StorageId},
    term::{Term, Terms},
};

/// The cells `of` one buffer, seen `within` another.
#[derive(Clone, Copy)]
pub struct Overlap {
    pub of: StorageId,
    pub within: StorageId,
}

impl Overlap {
    fn elements(self, world: &World) -> [ScalarType; 2] {
        [self.of, self.within].map(|id| world.launch.buffers[id].ty.element)
    }

    /// Whether a cell of one is either a whole cell of the other or no part of it.
    pub fn is_cell_for_cell(self, world: &World) -> bool {
        let [own, other] = self.elements(world);
        own.bits() == other.bits()
    }

    /// How many cells of the other one cell may span.
    pub fn parts(self, world: &World) -> u32 {
        let [own, other] = self.elements(world);
        own.bytes().div_ceil(other.bytes())
    }

    /// Where one part of the cell at `coordinates` lies in the other buffer.
    pub fn coordinates(self, world: &World, part: u32, coordinates: &[Term]) -> Index<Terms> {
        let Self { of, within } = self;
        let along = |axis| {
            world.input(
                Input::Overlap { of, within, part, axis },
                ScalarType::Index,
                range_of(ScalarType::Int(50), false),
            )
        };
        (0..world.launch.buffers[within].ty.shape.len())
            .map(|axis| world.terms.apply(along(axis), coordinates))
            .collect()
    }

    /// The cell `old` with `written` over one part of it.
    pub fn blend(
        self,
        world: &World,
        part: u32,
        coordinates: &[Term],
        old: Element<Terms>,
        written: Element<Terms>,
    ) -> Element<Terms> {
        let (d, Self { of, within }) = (&world.terms, self);
        let function = |poison, ty, operands: [Term; 2]| {
            let symbol = world.input(Input::Blend { of, within, part, poison }, ty, range_of(ty, false));
            d.apply(symbol, &[coordinates, &operands].concat())
        };
        let spoiled = function(true, ScalarType::BOOL, [old, written].map(|cell| d.flag(cell.poison)));
        Element {
            value: function(false, self.elements(world)[0], [old.value, written.value]),
            poison: d.and(d.or(old.poison, written.poison), d.is_set(spoiled)),
        }
    }
}
