//! Tiles that live in on-chip memory.
//!
//! A tile program computes with ordinary vector ops. Each statement ends in a [`TileOp::Define`], which names the
//! result and may place it. What that means depends on the function's [`Stage`]: at [`Stage::Values`] nothing, and
//! later that the value is written to those bytes and that each use reads them again. All the ops of one statement
//! come before its `Define`, so operands are read before the result is written.

use std::sync::Arc;

use strum::{Display, EnumIter, EnumString, VariantNames};

use super::{Extent, Op, OpKind, Span, Value, Values};

/// How far memory has been assigned, and so what placements and yields mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, serde::Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Tiles are values. Placements are ignored.
    Values,
    /// Each buffer is an array of bytes. Entering a loop, yielding, leaving a loop and renaming are copies, and those
    /// of one op happen at once.
    YieldsCopy,
    /// The same, but those move nothing.
    Buffers,
    /// As `Buffers`, with one array for each space: offsets are addresses, and buffers only labels.
    Addresses,
}

/// An on-chip memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumIter, EnumString, serde::Serialize)]
#[expect(missing_docs, reason = "the variants are the Ascend memories of these names")]
#[rustfmt::skip]
pub enum Space { Vec, Mat, Left, Right, Acc, Bias, LeftScale, RightScale }

/// A chip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(ascii_case_insensitive)]
pub enum Target {
    /// A2 and A3.
    #[default]
    Ascend910B,
    /// A5.
    Ascend950,
}

impl Target {
    /// The bytes that every allocation is aligned to.
    pub const ALIGNMENT: i64 = 32;

    /// The usable bytes of a space, on each core.
    pub fn capacity(self, space: Space) -> i64 {
        let (older, newer) = match space {
            Space::Vec => (184, 240),
            Space::Mat => (512, 512),
            Space::Left | Space::Right => (64, 64),
            Space::Acc => (128, 256),
            Space::Bias => (1, 4),
            Space::LeftScale | Space::RightScale => (0, 4),
        };
        1024 * if self == Self::Ascend910B { older } else { newer }
    }
}

/// `tilecert.stage` and `tilecert.target`, which every function of a tile program has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    /// What its placements mean.
    pub stage: Stage,
    /// What they must fit.
    pub target: Target,
}

/// An op of the `tilecert` dialect that concerns on-chip memory. Only a function with a [`Tiling`] has any.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TileOp {
    /// `tilecert.buffer`: declares some bytes, as a `memref<Nxi8>` that only placements use. They start arbitrary.
    Buffer {
        /// Its name, for reports.
        name: Arc<str>,
        /// Where it lies.
        space: Space,
    },
    /// `tilecert.reserve`: keeps tiles out of some bytes, such as the ring of a pipe.
    Reserve {
        /// Where they lie.
        space: Space,
        /// How many there are.
        bytes: i64,
        /// Their address, once that is known.
        start: Option<i64>,
    },
    /// `tilecert.tile`: see [`Definition`] for the operands. Gives one vector.
    Define(Arc<Definition>),
    /// Only in lowered programs: it is undefined, for the reason given, if its `i1` operand is set.
    Forbid(Breach, Arc<str>),
    /// Only in lowered programs: notes whether a view holds a vector. It has no effect.
    Audit(Arc<Audit>),
}

/// A way to break the rules of placement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Breach {
    /// A tile lies outside its buffer, or outside the usable part of its space.
    Outside,
    /// A tile is not aligned, lies in another space, or has no place.
    Misplaced,
    /// An op's tiles do not meet its [`Constraint`]s.
    Overlap,
}

/// What a [`TileOp::Audit`] is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Audit {
    /// The tile's name.
    pub tile: Arc<str>,
    /// Where it is defined.
    pub defined: Span,
    /// The name of its buffer or space.
    pub memory: Arc<str>,
    /// The offset there of the storage behind the view.
    pub first_byte: i64,
}

/// One statement's tile. Its operands are, in order: the source, unless it is [`Origin::Create`]; a position for each
/// axis if it is a [`Origin::Slice`]; a valid extent for each axis if it is `partial`; the buffer, and the offset if
/// that is dynamic, if it has an `offset`; and one tile for each of `constraints`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Definition {
    /// Its name, for reports.
    pub name: Arc<str>,
    /// How it comes about.
    pub origin: Origin,
    /// The memory it belongs in. One without, such as a tile in the ring of a pipe, is never placed.
    pub space: Option<Space>,
    /// Whether only a leading part of each axis holds data. The rest is arbitrary, and is not written.
    pub partial: bool,
    /// Where its first byte lies in its buffer, if it is placed. Its elements are dense and in row-major order.
    pub offset: Option<Extent>,
    /// What the hardware op demands of where some other tiles lie. Only a write or a move has any.
    pub constraints: Vec<Constraint>,
}

/// How a tile comes about. A tile that is not placed is a value at every stage, except where this says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Origin {
    /// The source, of the same type, is written to its place.
    Write,
    /// The same for a source that is a tile. The two must lie apart or in exactly the same bytes.
    Move,
    /// It is arbitrary, and nothing is written.
    Create,
    /// Another name for the source tile: a copy at [`Stage::YieldsCopy`], and after that whatever its own place holds.
    Rename,
    /// The source tile's bytes under another shape or element type. Once placed, it is whatever its own place holds.
    Reshape,
    /// The source tile with its last two axes swapped. Once placed, it is whatever its own place holds, read with
    /// those axes swapped relative to the source.
    Transpose,
    /// A window of the source tile, of the same rank. It has no placement: it lies within the source.
    Slice,
    /// The source is an argument of a loop's region, or a result of a loop or an `if`. These ops come first in the
    /// region, or directly after the op, and are the only uses of their sources. Unless it is placed, a tile that a
    /// loop carries or gives lies where the initial value does.
    Carry,
}

/// How a tile that an op reads must lie relative to the one it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Constraint {
    /// The op reads it, and may write over it.
    Reads,
    /// The two share no byte.
    Apart,
    /// The result starts where it does: the op works in place.
    InPlace,
    /// The op leaves garbage in it. It shares no byte with the tiles that the op reads.
    Scratch,
}

/// The operands of a [`TileOp::Define`], taken apart.
#[derive(Clone, Copy, Debug)]
pub struct DefinitionOperands<'a> {
    /// The source.
    pub source: Option<Value>,
    /// The position of a slice.
    pub position: &'a [Value],
    /// The valid extents; none if all of it is valid.
    pub valid: &'a [Value],
    /// The buffer.
    pub buffer: Option<Value>,
    /// The offset, if it is dynamic.
    pub offset: Option<Value>,
    /// The tile of each constraint.
    pub constrained: &'a [Value],
}

impl Definition {
    /// Takes apart the operands of `op`, whose result has `rank` axes. `None` if their number is wrong.
    pub fn operands<'a>(&self, op: &'a Op, rank: usize) -> Option<DefinitionOperands<'a>> {
        let mut rest = &op.operands[..];
        let mut take = |present: bool, count: usize| rest.split_off(..if present { count } else { 0 });
        let operands = DefinitionOperands {
            source: take(self.origin != Origin::Create, 1)?.first().copied(),
            position: take(self.origin == Origin::Slice, rank)?,
            valid: take(self.partial, rank)?,
            buffer: take(self.offset.is_some(), 1)?.first().copied(),
            offset: take(self.offset == Some(Extent::Dynamic), 1)?.first().copied(),
            constrained: take(true, self.constraints.len())?,
        };
        rest.is_empty().then_some(operands)
    }

    /// The operands of a verified `op`.
    pub fn parts<'a>(&self, op: &'a Op, values: &Values) -> DefinitionOperands<'a> {
        self.operands(op, values[op.results[0]].shape().len()).expect("the verifier counts the operands")
    }
}

impl DefinitionOperands<'_> {
    /// The operand list again.
    pub fn join(self) -> smallvec::SmallVec<[Value; 4]> {
        let Self { source, position, valid, buffer, offset, constrained } = self;
        [source.as_slice(), position, valid, buffer.as_slice(), offset.as_slice(), constrained].concat().into()
    }
}

/// The carries at the start of `ops`.
pub fn leading_carries(ops: &[Op]) -> impl Iterator<Item = (&Op, &Definition)> {
    ops.iter().map_while(|op| match &op.kind {
        OpKind::Tile(TileOp::Define(definition)) if definition.origin == Origin::Carry => Some((op, &**definition)),
        _ => None,
    })
}
