//! Rebuilds a function with other placements and added copies.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::tiles::{Buffer, Tile};
use crate::ir::{
    Block, Definition, DefinitionOperands, Extent, MemRefType, MemorySpace, Op, OpKind, Origin, ScalarType, Space,
    TileOp, Type, Unsupported, Value, Values,
    builder::{Builder, Formula},
};

/// Rebuilds one function. The declarations of its buffers are dropped, in favour of new ones at its start.
pub struct Rewriter {
    pub builder: Builder,
    /// What stands for some values in the ops that are still to come.
    pub replaced: FxHashMap<Value, Value>,
    /// The new declarations.
    declarations: Vec<(Op, Space)>,
    sites: usize,
}

/// A function's new code.
pub struct Rewritten {
    pub body: Block,
    pub values: Values,
    /// Whether it still uses each buffer. Only those are declared.
    pub is_used: Vec<bool>,
}

impl Rewriter {
    /// From here on, a buffer is its position in `buffers`.
    pub fn new(values: Values, buffers: &[Buffer]) -> Self {
        let mut builder = Builder::new(values);
        let declarations = buffers.iter().map(|Buffer { name, space, bytes }| {
            let ty = MemRefType {
                shape: vec![Some(*bytes)],
                element: ScalarType::Int(8),
                layout: None,
                space: MemorySpace::Default,
            };
            let kind = OpKind::Tile(TileOp::Buffer { name: name.clone(), space: *space });
            (builder.create(kind, &[], [Type::MemRef(ty.into())]), *space)
        });
        let declarations = declarations.collect();
        Self { builder, replaced: FxHashMap::default(), declarations, sites: 0 }
    }

    pub fn buffer(&self, buffer: usize) -> Value {
        self.declarations[buffer].0.results[0]
    }

    /// Gives `edit` each op and its number in the order of the text. What it appends comes before that op.
    pub fn run(
        mut self,
        mut body: Block,
        mut edit: impl FnMut(&mut Self, usize, &mut Op) -> Result<(), Unsupported>,
    ) -> Result<Rewritten, Unsupported> {
        self.builder.begin_prelude(&[]);
        self.block(&mut body, &mut edit)?;
        self.builder.ops = body.ops;
        self.builder.end_prelude();
        body.ops = std::mem::take(&mut self.builder.ops);
        let mut used = FxHashSet::default();
        body.walk(&mut |op| {
            used.extend(op.operands.iter().copied().filter(|&it| self.builder.values[it].memref().is_some()))
        });
        let is_used = |op: &Op| used.contains(&op.results[0]);
        let flags = self.declarations.iter().map(|(op, _)| is_used(op)).collect();
        body.ops.splice(0..0, self.declarations.into_iter().map(|(op, _)| op).filter(is_used));
        Ok(Rewritten { body, values: self.builder.values, is_used: flags })
    }

    fn block(
        &mut self,
        block: &mut Block,
        edit: &mut impl FnMut(&mut Self, usize, &mut Op) -> Result<(), Unsupported>,
    ) -> Result<(), Unsupported> {
        let outer = std::mem::take(&mut self.builder.ops);
        for mut op in std::mem::take(&mut block.ops) {
            self.builder.span = op.span;
            self.sites += 1;
            edit(self, self.sites - 1, &mut op)?;
            op.operands.iter_mut().for_each(|operand| *operand = self.current(*operand));
            op.regions.iter_mut().try_for_each(|region| self.block(region, edit))?;
            if !matches!(op.kind, OpKind::Tile(TileOp::Buffer { .. })) {
                self.builder.ops.push(op);
            }
        }
        block.ops = std::mem::replace(&mut self.builder.ops, outer);
        Ok(())
    }

    /// What stands for `value` now.
    pub fn current(&self, value: Value) -> Value {
        self.replaced.get(&value).copied().unwrap_or(value)
    }

    /// Puts the tile that `op` defines at an address in a buffer, or nowhere. Other ops stay as they are.
    pub fn place(&mut self, op: &mut Op, address: Option<(usize, Formula)>) {
        let OpKind::Tile(TileOp::Define(definition)) = &op.kind else { return };
        let mut placed = Definition { offset: None, ..Definition::clone(definition) };
        let mut operands =
            DefinitionOperands { buffer: None, offset: None, ..definition.parts(op, &self.builder.values) };
        if let Some((buffer, offset)) = address {
            (placed.space, operands.buffer) = (Some(self.declarations[buffer].1), Some(self.buffer(buffer)));
            (placed.offset, operands.offset) = match offset {
                Formula::Constant(bytes) => (Some(Extent::Static(bytes)), None),
                formula => (Some(Extent::Dynamic), Some(self.builder.index(formula))),
            };
        }
        op.operands = operands.join();
        op.kind = OpKind::Tile(TileOp::Define(Arc::new(placed)));
    }

    /// An op that copies `source` to `space`, not yet placed or in any block. `like` gives its name and valid extents.
    pub fn copy(&mut self, source: Value, like: Option<&Tile>, origin: Origin, space: Space) -> Op {
        let valid = like.map_or(&[][..], |tile| &tile.valid);
        let name =
            like.filter(|tile| !tile.name.is_empty()).map(|tile| format!("{}_mv", tile.name)).unwrap_or_default();
        let definition = Definition {
            name: name.into(),
            origin,
            space: Some(space),
            partial: !valid.is_empty(),
            offset: None,
            constraints: Vec::new(),
        };
        let operands = [(origin != Origin::Create).then_some(source).as_slice(), valid].concat();
        let ty = self.builder.values[source].clone();
        self.builder.create(OpKind::Tile(TileOp::Define(definition.into())), &operands, [ty])
    }

    /// Appends an op, and gives its result.
    pub fn append(&mut self, op: Op) -> Value {
        self.builder.ops.push_mut(op).results[0]
    }
}
