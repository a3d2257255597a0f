//! One description for all the ops that read or write elements of a buffer.

use std::ops::Range;

use super::{Op, OpKind, Transfer, Value, Values};

/// A load, store or transfer. Operands are given by their position in the op.
#[derive(Clone, Debug)]
pub struct Access {
    /// The buffer.
    pub buffer: usize,
    /// The indices of the first element.
    pub indices: Range<usize>,
    /// How the tile walks the buffer.
    pub transfer: Transfer,
    /// The mask.
    pub mask: Option<usize>,
    /// The value written; a read has none.
    pub stored: Option<usize>,
    /// What a read gives for elements that it skips, if it can skip any.
    pub fill: Option<Fill>,
    /// The tile or scalar that is read or written.
    pub tile: Value,
}

/// The source of the elements that a read skips.
#[derive(Clone, Copy, Debug)]
pub enum Fill {
    /// One scalar for all of them.
    Padding(usize),
    /// A vector with an element for each.
    PassThrough(usize),
}

impl Access {
    /// Describes `op`, if it is an access.
    pub fn of(op: &Op, values: &Values) -> Option<Self> {
        let buffer = match op.kind {
            OpKind::Load | OpKind::MaskedLoad | OpKind::MaskedStore | OpKind::TransferRead(_) => 0,
            OpKind::Store | OpKind::TransferWrite(_) => 1,
            _ => return None,
        };
        let rank = values[op.operands[buffer]].memref()?.shape.len();
        let rest = buffer + 1 + rank;
        let optional = |position| (position < op.operands.len()).then_some(position);
        let (mask, stored, fill) = match op.kind {
            OpKind::Load => (None, None, None),
            OpKind::MaskedLoad => (Some(rest), None, Some(Fill::PassThrough(rest + 1))),
            OpKind::MaskedStore => (Some(rest), Some(rest + 1), None),
            OpKind::TransferRead(_) => (optional(rest + 1), None, Some(Fill::Padding(rest))),
            _ => (optional(rest), Some(0), None),
        };
        let tile = stored.map_or_else(|| op.results[0], |position| op.operands[position]);
        let transfer = match &op.kind {
            OpKind::TransferRead(transfer) | OpKind::TransferWrite(transfer) => transfer.clone(),
            _ => Transfer::trailing(rank, values[tile].shape().len(), true),
        };
        Some(Self { buffer, indices: buffer + 1..rest, transfer, mask, stored, fill, tile })
    }
}
