//! The meaning of the ops that move values between the lanes of a warp.

use super::{Bitwise, Domain, Element, Index};
use crate::ir::{Distribution, ShuffleMode};

/// Where the element at `index` of `lane`'s piece lies in the whole tile.
pub fn whole_index<D: Domain>(d: &D, split: &Distribution, piece: &[i64], lane: D::Int, index: &[D::Int]) -> Index<D> {
    let axes = split.0.iter().zip(piece).zip(index);
    axes.map(|((split, &extent), &within)| {
        let block = d.modulo(d.floor_div(lane, d.number(split.stride)), d.number(split.blocks));
        d.add(d.mul(block, d.number(extent)), within)
    })
    .collect()
}

/// The first lane that holds the element at `index` of the whole tile, and where it lies in that lane's piece.
pub fn owner<D: Domain>(d: &D, split: &Distribution, piece: &[i64], index: &[D::Int]) -> (D::Int, Index<D>) {
    let mut lane = d.int(0);
    let axes = split.0.iter().zip(piece).zip(index);
    let within = axes.map(|((split, &extent), &along)| {
        if split.blocks == 1 {
            return along;
        }
        lane = d.add(lane, d.mul(d.floor_div(along, d.number(extent)), d.number(split.stride)));
        d.modulo(along, d.number(extent))
    });
    let within = within.collect();
    (lane, within)
}

/// The two results of a shuffle on one lane.
pub struct Shuffle<D: Domain> {
    source: D::Int,
    valid: D::Bool,
    offset_poison: D::Bool,
}

impl<D: Domain> Shuffle<D> {
    pub fn new(d: &D, mode: ShuffleMode, lane: D::Int, offset: Element<D>, width: D::Int) -> Self {
        let source = match mode {
            ShuffleMode::Xor => d.bitwise(Bitwise::Xor, lane, offset.value),
            ShuffleMode::Up => d.sub(lane, offset.value),
            ShuffleMode::Down => d.add(lane, offset.value),
            ShuffleMode::Idx => offset.value,
        };
        Self { source, valid: d.and(d.less(lane, width), d.within(source, width)), offset_poison: offset.poison }
    }

    /// The element received, given the one that each lane offers.
    pub fn received(&self, d: &D, offered: impl FnOnce(D::Int) -> Element<D>) -> Element<D> {
        let element = match d.known(self.valid) {
            Some(false) => d.clean(d.int(0)),
            _ => offered(self.source),
        };
        d.poison_if(d.or(self.offset_poison, d.not(self.valid)), element)
    }

    /// The second result.
    pub fn validity(&self, d: &D) -> Element<D> {
        Element { value: d.flag(self.valid), poison: self.offset_poison }
    }
}
