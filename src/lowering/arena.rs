//! Gives memory to the placed tiles of one function.
//!
//! Each stretch of bytes within which tiles overlap becomes one allocation, whose cells are as wide as its narrowest
//! tile allows. Most tiles then take one cell for each element.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use num_integer::Integer;
use rustc_hash::FxHashMap;

use super::{Location, swapped};
use crate::ir::{
    Audit, Block, Definition, Extent, MemRefOp, MemRefType, Op, OpKind, ScalarType, Space, Span, Stage, TileOp, Tiling,
    Type, Value,
    builder::{Builder, Formula},
};

/// What offsets count from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Base {
    Buffer(Value),
    Space(Space),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ArenaId(usize);

struct Arena {
    /// The buffer or space, for reports.
    name: Arc<str>,
    bytes: Range<i64>,
    cell_bytes: i64,
    memory: Value,
}

/// A `tilecert.buffer`.
#[derive(Clone)]
pub struct Buffer {
    pub name: Arc<str>,
    pub space: Space,
    pub bytes: i64,
}

#[derive(Default)]
pub struct Arenas {
    list: Vec<Arena>,
    /// The arena of each placed tile.
    by_tile: FxHashMap<Value, ArenaId>,
    /// The views at constant offsets. They are made before all else, so that a loop's writes can be told from outside.
    views: FxHashMap<(ArenaId, i64, Type), Value>,
    pub buffers: FxHashMap<Value, Buffer>,
    /// The reserved bytes: their space, their number and their address if they have one.
    pub reserved: Vec<(Space, i64, Option<i64>)>,
    /// The ops that make `views`, to be placed directly after the allocations.
    position: usize,
    view_ops: Vec<Op>,
}

pub fn memref(shape: &[i64], element: ScalarType) -> Type {
    let shape = shape.iter().copied().map(Some).collect();
    Type::MemRef(Arc::new(MemRefType { shape, element, layout: None, space: Default::default() }))
}

/// New memory of this many cells.
pub fn allocate(builder: &mut Builder, cells: i64, cell_bytes: i64) -> Value {
    let kind = OpKind::MemRef(MemRefOp::Alloc { on_stack: true, alignment: None });
    builder.append(kind, &[], [memref(&[cells], ScalarType::Int(8 * cell_bytes as u32))])
}

impl Arenas {
    pub fn new(builder: &mut Builder, body: &Block, tiling: Tiling) -> Self {
        let mut arenas = Self::default();
        let mut stretches: BTreeMap<Base, Vec<(Range<i64>, i64, Value)>> = BTreeMap::new();
        body.walk(&mut |op| match &op.kind {
            _ if tiling.stage == Stage::Values => {}
            OpKind::Tile(TileOp::Buffer { name, space }) => {
                let bytes = builder.values[op.results[0]].memref().and_then(|ty| ty.shape[0]).unwrap_or(0);
                arenas.buffers.insert(op.results[0], Buffer { name: name.clone(), space: *space, bytes });
            }
            OpKind::Tile(TileOp::Reserve { space, bytes, start }) => arenas.reserved.push((*space, *bytes, *start)),
            OpKind::Tile(TileOp::Define(definition)) => {
                let stretch = arenas.stretch(op, definition, &builder.values[op.results[0]], tiling);
                stretch.into_iter().for_each(|(base, bytes, cell)| {
                    stretches.entry(base).or_default().push((bytes, cell, op.results[0]))
                });
            }
            _ => {}
        });
        for (base, mut tiles) in stretches {
            tiles.sort_by_key(|(bytes, ..)| bytes.start);
            let mut rest = &tiles[..];
            while let Some((first, ..)) = rest.first() {
                let mut end = first.end;
                let count = count_overlapping(rest, &mut end);
                let (group, others) = rest.split_at(count);
                rest = others;
                let cell_bytes = group.iter().fold(8, |cell: i64, (bytes, own, _)| cell.gcd(own).gcd(&bytes.start));
                let name = match base {
                    Base::Buffer(buffer) => arenas.buffers[&buffer].name.clone(),
                    Base::Space(space) => space.to_string().into(),
                };
                let memory = allocate(builder, (end - first.start) / cell_bytes, cell_bytes);
                arenas.by_tile.extend(group.iter().map(|&(.., tile)| (tile, ArenaId(arenas.list.len()))));
                arenas.list.push(Arena { name, bytes: first.start..end, cell_bytes, memory });
            }
        }
        arenas.position = builder.ops.len();
        arenas
    }

    /// The bytes that a placed tile may lie in, and the width of its elements.
    fn stretch(&self, op: &Op, definition: &Definition, ty: &Type, tiling: Tiling) -> Option<(Base, Range<i64>, i64)> {
        let buffer = definition.operands(op, ty.shape().len())?.buffer?;
        let Buffer { space, bytes, .. } = self.buffers[&buffer];
        let (base, limit) = match tiling.stage {
            Stage::Addresses => (Base::Space(space), tiling.target.capacity(space)),
            _ => (Base::Buffer(buffer), bytes),
        };
        let bytes = match definition.offset? {
            Extent::Static(start) => clamped(start)..clamped(start) + ty.tile_bytes(),
            Extent::Dynamic => 0..limit.max(ty.tile_bytes()),
        };
        Some((base, bytes, ty.element().bytes().into()))
    }

    pub fn of_tile(&self, tile: Value) -> ArenaId {
        self.by_tile[&tile]
    }

    pub fn name(&self, arena: ArenaId) -> &str {
        &self.list[arena.0].name
    }

    pub fn audit(&self, arena: ArenaId, tile: Arc<str>, defined: Span) -> Audit {
        let Arena { name, bytes, .. } = &self.list[arena.0];
        Audit { tile, defined, memory: name.clone(), first_byte: bytes.start }
    }

    /// A dense tile of type `ty` at byte `start`.
    pub fn locate(
        &mut self,
        builder: &mut Builder,
        arena: ArenaId,
        start: Formula,
        ty: &Type,
        transposed: bool,
    ) -> Location {
        let shape = swapped(ty.shape().to_vec(), transposed);
        let Arena { bytes, cell_bytes, memory, .. } = &self.list[arena.0];
        let view_type = memref(&shape, ty.element());
        let shift = builder.index(start.clone().plus(Formula::Constant(-bytes.start)).floor_div(*cell_bytes));
        let mut create = |ty| builder.create(OpKind::MemRef(MemRefOp::View), &[*memory, shift], [ty]);
        let view = match start {
            Formula::Constant(start) => {
                let key = (arena, start, view_type.clone());
                *self.views.entry(key).or_insert_with(|| self.view_ops.push_mut(create(view_type)).results[0])
            }
            _ => {
                let op = create(view_type);
                builder.ops.push_mut(op).results[0]
            }
        };
        let stride = |axis: usize| shape[axis + 1..].iter().product::<i64>() * i64::from(ty.element().bytes());
        Location { view, transposed, arena, start, strides: (0..shape.len()).map(stride).collect() }
    }

    /// Places the constant views, once the function's own block is the current one again.
    pub fn finish(self, builder: &mut Builder) {
        builder.ops.splice(self.position..self.position, self.view_ops);
    }
}

/// A static offset, brought within the reach of sums. One that this changes is far outside any memory anyway.
pub fn clamped(offset: i64) -> i64 {
    offset.clamp(-crate::limits::MAX_EXTENT / 2, crate::limits::MAX_EXTENT / 2)
}

/// How many of the leading stretches are joined by overlaps. Moves `end` past them all.
fn count_overlapping(sorted: &[(Range<i64>, i64, Value)], end: &mut i64) -> usize {
    let joins = |(bytes, ..): &&(Range<i64>, i64, Value)| {
        let joins = bytes.start < *end;
        *end = if joins { bytes.end.max(*end) } else { *end };
        joins
    };
    sorted.iter().take_while(joins).count()
}
