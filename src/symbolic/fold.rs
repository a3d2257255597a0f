//! Reductions as single terms, so that a sum of 4,096 elements costs what a sum of 4 does.
//!
//! Where the order does not matter, a lane's own fold followed by a butterfly of shuffles becomes one fold over all
//! the elements, in the order of the whole tile: the very term that the undistributed reduction gives.

use itertools::Itertools;

use super::{
    TileId, World,
    tile::{Instance, TileKind},
};
use crate::{
    ir::{FastMath, FloatOp, IntFlags, IntOp, OpKind, ScalarOp, ScalarType, ShuffleMode},
    semantics::{
        Domain, Element, Primitive,
        scalar::{self, POISON_FLAGS},
    },
    term::{Head, Term, Terms, VarSet},
};

/// The longest reduction that [`super::Mode::expand`] writes out.
pub const MAX_EXPANSION: usize = 4096;

/// Whether `op` gives no poison of its own and may be applied in any grouping and order.
fn is_associative(op: ScalarOp, ty: ScalarType) -> bool {
    use IntOp::*;
    match (op, ty.float()) {
        (ScalarOp::Int(op, flags), _) => {
            flags == IntFlags::default()
                && matches!(op, Add | Mul | And | Or | Xor | MinSigned | MaxSigned | MinUnsigned | MaxUnsigned)
        }
        (ScalarOp::Float(op, flags), Some(format)) => {
            !flags.intersects(POISON_FLAGS) && Primitive::Float(op, format, flags).is_associative()
        }
        _ => false,
    }
}

impl<'a> World<'a> {
    /// `op`, free to be regrouped if it is a float sum or product and either `loosened` or the mode says so.
    pub(super) fn loosen(&self, op: ScalarOp, loosened: bool) -> ScalarOp {
        match op {
            ScalarOp::Float(op @ (FloatOp::Add | FloatOp::Mul), flags) if loosened || self.mode.reassociate => {
                ScalarOp::Float(op, flags | FastMath::REASSOC)
            }
            _ => op,
        }
    }

    /// See [`crate::semantics::Operands::fold`].
    pub(super) fn fold(
        &self,
        op: ScalarOp,
        ty: ScalarType,
        start: Option<Element<Terms>>,
        count: i128,
        in_use: VarSet,
        item: &dyn Fn(Term) -> Element<Terms>,
    ) -> Element<Terms> {
        let d = &self.terms;
        let combine = |a, b| scalar::apply(d, op, ty, ty, &[a, b]);
        if count == 1 || (self.mode.expand && count <= MAX_EXPANSION as i128) {
            let items = start.into_iter().chain((0..count).map(|position| item(d.int(position))));
            let combined = if is_associative(op, ty) { items.tree_reduce(combine) } else { items.reduce(combine) };
            return combined.expect("no vector is empty");
        }
        let position = d.bound_var(in_use, count);
        let body = item(position);
        let poison = d.build(&Head::Exists, &[position, body.poison]);
        let head = Head::Fold(op, ty);
        if !is_associative(op, ty) {
            let arguments: Vec<_> = [position, body.value].into_iter().chain(start.map(|start| start.value)).collect();
            let folded = Element { value: d.build(&head, &arguments), poison };
            return d.poison_if(start.map_or(Term::FALSE, |start| start.poison), folded);
        }
        let value = match *d.arguments(body.value) {
            [inner, inner_body] if *d.head(body.value) == head && d.range(inner).greatest < (1 << 62) / count => {
                let inner_count = d.int(d.range(inner).greatest + 1);
                let both = d.bound_var(in_use, count * (d.range(inner).greatest + 1));
                // An inner fold that does not depend on the outer variable may have taken the same one.
                let pairs = [(inner, d.modulo(both, inner_count)), (position, d.floor_div(both, inner_count))];
                let shadows = d.mentions(inner, d.node(position).free);
                d.build(&head, &[both, d.substitute(inner_body, &pairs[..if shadows { 1 } else { 2 }])])
            }
            _ => d.build(&head, &[position, body.value]),
        };
        start.into_iter().fold(Element { value, poison }, combine)
    }

    /// Recognizes `x op shuffle_xor(x, bit)` as one stage of a butterfly.
    pub(super) fn as_butterfly(&self, instance: &Instance<'a>) -> Option<TileKind<'a>> {
        let (OpKind::Scalar(op), &[a, b], false) = (&instance.op.kind, &instance.operands[..], self.mode.expand) else {
            return None;
        };
        let (op, ty) = (self.loosen(*op, instance.loosened), instance.types[instance.op.results[0]].element());
        let lanes = i128::from(self.launch.lanes);
        let constant = |tile| {
            let element = self.element(tile, self.lane, &[]);
            self.terms.constant(element.value).filter(|_| element.poison == Term::FALSE)
        };
        let (own, bit) = [(a, b), (b, a)].into_iter().find_map(|(own, other)| match &self.tile(other).kind {
            TileKind::Shuffled(shuffle, ShuffleMode::Xor, 0)
                if shuffle.operands[0] == own && is_associative(op, ty) =>
            {
                let bit = constant(shuffle.operands[1]).filter(|&bit| bit > 0 && bit.count_ones() == 1)?;
                (constant(shuffle.operands[2]) == Some(lanes) && lanes % (2 * bit) == 0).then_some((own, bit))
            }
            _ => None,
        })?;
        Some(match self.tile(own).kind {
            TileKind::Butterfly { op: earlier, source, mask, .. } if earlier == op && mask & bit == 0 => {
                TileKind::Butterfly { op, ty, source, mask: mask | bit }
            }
            _ => TileKind::Butterfly { op, ty, source: own, mask: bit },
        })
    }

    pub(super) fn butterfly(
        &self,
        op: ScalarOp,
        ty: ScalarType,
        source: TileId,
        mask: i128,
        lane: Term,
        index: &[Term],
    ) -> Element<Terms> {
        let d = &self.terms;
        let bit_of = |number, bit: u32| d.modulo(d.floor_div(number, d.int(1 << bit)), d.int(2));
        let bits = || (0..u32::BITS).filter(|bit| mask >> bit & 1 == 1);
        let first = match mask + 1 == self.launch.lanes.into() {
            true => d.int(0),
            false => bits().fold(lane, |rest, bit| d.sum(d.combine(rest, -1 << bit, bit_of(lane, bit)))),
        };
        let partner = |position| {
            (0..).zip(bits()).fold(first, |lane, (k, bit)| d.sum(d.combine(lane, 1 << bit, bit_of(position, k))))
        };
        let in_use = index.iter().fold(d.node(first).free, |all, &i| all | d.node(i).free);
        self.fold(op, ty, None, 1 << mask.count_ones(), in_use, &|position| {
            self.element(source, partner(position), index)
        })
    }
}
