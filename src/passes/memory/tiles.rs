//! What is known about the tiles of one function.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    aligned,
    ranges::{Ranges, overlap},
    timeline::Moment,
    window::Window,
};
use crate::ir::{Origin, Space, Span, Target, Value, builder::ValueList};

/// A `tilecert.buffer`.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: Arc<str>,
    pub space: Space,
    pub bytes: i64,
}

/// Some bytes of a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub buffer: usize,
    pub bytes: Range<i64>,
    /// Whether the tile fills them in row-major order, rather than lying somewhere among them.
    pub is_exact: bool,
}

impl Place {
    pub fn exact(buffer: usize, start: i64, bytes: i64) -> Self {
        Self { buffer, bytes: start..start + bytes, is_exact: true }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.buffer == other.buffer && overlap(&self.bytes, &other.bytes)
    }

    /// Whether a copy from here to `other` changes nothing.
    pub fn is(&self, other: &Self) -> bool {
        self.is_exact && self == other
    }
}

/// The bytes of a tile that is no view, which its views share.
#[derive(Clone, Debug)]
pub struct Storage {
    /// That tile.
    pub tile: Value,
    pub origin: Origin,
    pub space: Space,
    pub bytes: i64,
}

/// The result of a `tilecert.tile`.
#[derive(Clone, Debug)]
pub struct Tile {
    pub name: Arc<str>,
    /// `None` if it is never placed.
    pub storage: Option<usize>,
    pub window: Window,
    pub bytes: i64,
    /// Its valid extents, if it is partial.
    pub valid: ValueList,
    pub span: Span,
}

impl Tile {
    /// Where it lies, if its storage lies at `whole`.
    pub fn place_in(&self, whole: &Place) -> Place {
        match self.window.dense_offset() {
            Some(offset) if whole.is_exact => Place::exact(whole.buffer, whole.bytes.start + offset, self.bytes),
            _ => Place { is_exact: false, ..whole.clone() },
        }
    }
}

/// One of the copies of a [`Handover`].
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// What is copied, which need not be a tile.
    pub source: Value,
    /// Which operand of the op that is. On leaving a loop it is none, but a tile that the loop carries.
    pub operand: Option<usize>,
    /// The storage that it is copied to.
    pub target: usize,
}

/// The copies that happen at once on entering a loop, yielding, leaving a loop or renaming.
#[derive(Clone, Debug)]
pub struct Handover {
    /// The number, in the order of the text, of the op that must find them done.
    pub site: usize,
    pub moment: Moment,
    pub loop_depth: usize,
    pub transfers: Vec<Transfer>,
}

/// An operand that its op destroys: one that it works on in place, or its scratch.
#[derive(Clone, Copy, Debug)]
pub struct Overwrite {
    pub result: Value,
    /// Its position among the op's constraints.
    pub constraint: usize,
    pub operand: Value,
    pub in_place: bool,
    pub moment: Moment,
}

/// The tiles of a function, their storages, and all that ties those together or keeps them apart.
#[derive(Default)]
pub struct Tiles {
    pub tiles: FxHashMap<Value, Tile>,
    pub storages: Vec<Storage>,
    /// When each storage needs its bytes. An operand that must be apart from a result lives until that is written.
    pub lives: Vec<Ranges>,
    /// Where each storage lies. Empty at the stage `values`.
    pub places: Vec<Place>,
    pub buffers: Vec<Buffer>,
    /// The position in `buffers` of each declaration's result.
    pub declared: FxHashMap<Value, usize>,
    pub reserved: BTreeMap<Space, i64>,
    /// In the order of the text.
    pub handovers: Vec<Handover>,
    /// In the order of the text.
    pub overwrites: Vec<Overwrite>,
    /// The storages of a result and of an operand, which must start at the same byte or lie apart.
    pub overlays: Vec<[usize; 2]>,
    /// The reshapes, transposes and renames whose source lies where no placement can name it.
    pub unplaceable: Vec<Value>,
}

impl Tiles {
    /// The storage that `value` lies in, if it is a tile that has one.
    pub fn storage(&self, value: Value) -> Option<usize> {
        self.tiles.get(&value)?.storage
    }

    pub fn space(&self, value: Value) -> Option<Space> {
        self.storage(value).map(|storage| self.storages[storage].space)
    }

    /// Where `value` lies, given the place of each storage.
    pub fn place(&self, value: Value, of_storage: impl FnOnce(usize) -> Place) -> Option<Place> {
        self.storage(value).map(|storage| self.tiles[&value].place_in(&of_storage(storage)))
    }

    /// Whether `value` was never written, so that a copy of it needs no move.
    pub fn is_blank(&self, value: Value) -> bool {
        self.storage(value).is_some_and(|storage| self.storages[storage].origin == Origin::Create)
    }

    /// The storage of a transfer's source, if the transfer vanishes once that lies where the target does.
    pub fn counterpart(&self, Transfer { source, target, .. }: Transfer) -> Option<usize> {
        let storage = self.storage(source)?;
        let [from, to] = [storage, target].map(|it| (self.storages[it].space, self.storages[it].bytes));
        (from == to && self.tiles[&source].window.dense_offset() == Some(0)).then_some(storage)
    }

    /// The bytes of a space that are left for tiles.
    pub fn available(&self, target: Target, space: Space) -> i64 {
        (target.capacity(space) - self.reserved.get(&space).unwrap_or(&0)).max(0)
    }
}

/// The room that some allocations of `sizes` take together.
pub fn total(sizes: impl Iterator<Item = i64>) -> i64 {
    sizes.map(aligned).fold(0, i64::saturating_add)
}

/// The room that the buffers of one space take together.
pub fn total_in<'a>(space: Space, buffers: impl IntoIterator<Item = &'a Buffer>) -> i64 {
    total(buffers.into_iter().filter(|buffer| buffer.space == space).map(|buffer| buffer.bytes))
}
