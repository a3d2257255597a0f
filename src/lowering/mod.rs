//! Turns a tile program into plain loads, stores and selects, according to its stage, so that neither the prover nor
//! the interpreter knows of placements.
//!
//! At [`Stage::Values`] a tile is its value. At the other stages a placed tile is a view of bytes: defining it stores,
//! and every use loads again, so whatever was written there in between is what the use sees.

mod arena;
mod carry;
mod define;
mod rules;

use std::{borrow::Cow, sync::Arc};

use rustc_hash::FxHashMap;

use crate::ir::{
    Block, Body, Function, Module, Op, OpKind, Span, Stage, TileOp, Tiling, Transfer, Type, Value, VectorOp,
    builder::{Builder, Formula, ValueList},
};

/// What the lowered program is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Check,
    /// Each use of a placed tile also compares the bytes with the value that they should hold.
    Explain,
}

/// `module` with every tile program lowered.
pub fn lower(module: &Module, purpose: Purpose) -> Cow<'_, Module> {
    if module.scopes().iter().flat_map(|scope| &scope.functions).all(|function| function.tiling.is_none()) {
        return Cow::Borrowed(module);
    }
    Cow::Owned(Module {
        name: module.name.clone(),
        inert_attributes: Vec::new(),
        globals: module.globals.clone(),
        functions: module.functions.iter().map(|function| lower_function(function, purpose)).collect(),
        modules: module.modules.iter().map(|inner| lower(inner, purpose).into_owned()).collect(),
    })
}

fn lower_function(function: &Function, purpose: Purpose) -> Function {
    let (Some(tiling), Body::Defined(body)) = (function.tiling, &function.body) else { return function.clone() };
    let mut builder = Builder::new(function.values.clone());
    builder.span = function.span;
    builder.begin_prelude(&[]);
    let arenas = arena::Arenas::new(&mut builder, body, tiling);
    let (tiles, renamed) = Default::default();
    let mut lowering = Lowering { builder, tiling, purpose, arenas, tiles, renamed };
    lowering.ops(&body.ops);
    lowering.arenas.finish(&mut lowering.builder);
    lowering.builder.end_prelude();
    let Builder { values, ops, .. } = lowering.builder;
    Function {
        name: function.name.clone(),
        parameters: function.parameters.clone(),
        results: function.results.clone(),
        inert_attributes: Vec::new(),
        values,
        body: Body::Defined(Block { arguments: body.arguments.clone(), ops }),
        ..*function
    }
}

/// Where the bytes of a tile are.
#[derive(Clone)]
struct Location {
    /// A memref of the tile's shape, with the last two axes swapped if it is `transposed`.
    view: Value,
    transposed: bool,
    arena: arena::ArenaId,
    /// The offset of its first byte in its buffer or space.
    start: Formula,
    /// The distance in bytes between neighbours along each axis of `view`.
    strides: Vec<i64>,
}

/// A tile that lies in memory.
#[derive(Clone)]
struct Placed {
    location: Location,
    name: Arc<str>,
    defined: Span,
    /// The value that it should have, when explaining.
    intended: Option<Value>,
}

struct Lowering {
    builder: Builder,
    tiling: Tiling,
    purpose: Purpose,
    arenas: arena::Arenas,
    tiles: FxHashMap<Value, Placed>,
    /// The tiles that are values.
    renamed: FxHashMap<Value, Value>,
}

impl Lowering {
    fn is_placing(&self) -> bool {
        self.tiling.stage != Stage::Values
    }

    fn ops(&mut self, mut ops: &[Op]) {
        while let Some((op, rest)) = ops.split_first() {
            self.builder.span = op.span;
            ops = rest;
            match &op.kind {
                OpKind::Tile(TileOp::Define(definition)) => self.define(op, definition),
                OpKind::Tile(_) => {}
                OpKind::For { .. } | OpKind::While | OpKind::If if self.is_placing() => {
                    let (carries, rest) = carry::split_carries(rest);
                    ops = rest;
                    stacker::maybe_grow(64 << 10, 1 << 20, || self.control(op, carries));
                }
                _ => {
                    let operands = op.operands.iter().map(|&operand| self.value(operand)).collect();
                    let regions =
                        op.regions.iter().map(|region| self.nested(region, |this| this.ops(&region.ops))).collect();
                    self.push_like(op, operands, regions);
                }
            }
        }
    }

    /// The block of the ops that `fill` emits, with the arguments of `region`.
    fn nested(&mut self, region: &Block, fill: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.builder.ops);
        stacker::maybe_grow(64 << 10, 1 << 20, || fill(self));
        Block { arguments: region.arguments.clone(), ops: std::mem::replace(&mut self.builder.ops, outer) }
    }

    /// What a use of `value` sees here.
    fn value(&mut self, value: Value) -> Value {
        let Some(tile) = self.tiles.get(&value).cloned() else {
            return self.renamed.get(&value).copied().unwrap_or(value);
        };
        if let Some(intended) = tile.intended {
            let intended = self.oriented(intended, tile.location.transposed);
            let audit = self.arenas.audit(tile.location.arena, tile.name, tile.defined);
            self.effect(OpKind::Tile(TileOp::Audit(audit.into())), &[tile.location.view, intended]);
        }
        self.load(&tile.location)
    }

    /// What `value` should be, whatever memory holds. It is only known when explaining.
    fn intended(&mut self, value: Value) -> Option<Value> {
        let is_explaining = self.purpose == Purpose::Explain;
        is_explaining
            .then(|| self.tiles.get(&value).and_then(|tile| tile.intended).unwrap_or_else(|| self.value(value)))
    }

    fn effect(&mut self, kind: OpKind, operands: &[Value]) {
        let op = self.builder.create(kind, operands, []);
        self.builder.ops.push(op);
    }

    /// `tile`, with its last two axes swapped if `transposed`.
    fn oriented(&mut self, tile: Value, transposed: bool) -> Value {
        let ty = self.builder.values[tile].clone();
        let order = swapped((0..ty.shape().len()).collect(), transposed);
        let result = Type::vector(&swapped(ty.shape().to_vec(), transposed), ty.element());
        if transposed {
            self.builder.append(OpKind::Vector(VectorOp::Transpose(order)), &[tile], [result])
        } else {
            tile
        }
    }

    /// `view` and the index of its first element.
    fn corner(&mut self, view: Value) -> ValueList {
        let rank = self.view_type(view).shape().len();
        let zero = self.builder.constant(Type::INDEX, 0);
        std::iter::once(view).chain(std::iter::repeat_n(zero, rank)).collect()
    }

    /// The type of the tile that fills `view`.
    fn view_type(&self, view: Value) -> Type {
        let ty = self.builder.values[view].memref().expect("a view is a memref");
        Type::vector(&ty.shape.iter().flatten().copied().collect::<Vec<_>>(), ty.element)
    }

    fn load_view(&mut self, view: Value) -> Value {
        let (corner, ty) = (self.corner(view), self.view_type(view));
        self.builder.append(OpKind::Load, &corner, [ty])
    }

    /// Stores the elements of `tile` for which `mask`, if there is one, is set.
    fn store_view(&mut self, view: Value, tile: Value, mask: Option<Value>) {
        let corner = self.corner(view);
        let rank = corner.len() - 1;
        let operands: ValueList = std::iter::once(tile).chain(corner).chain(mask).collect();
        self.effect(OpKind::TransferWrite(Transfer::trailing(rank, rank, true)), &operands);
    }

    fn load(&mut self, location: &Location) -> Value {
        let stored = self.load_view(location.view);
        self.oriented(stored, location.transposed)
    }

    fn store(&mut self, location: &Location, tile: Value, mask: Option<Value>) {
        let tile = self.oriented(tile, location.transposed);
        let mask = mask.map(|mask| self.oriented(mask, location.transposed));
        self.store_view(location.view, tile, mask);
    }
}

/// `axes`, with the last two swapped if `transposed`.
fn swapped<T>(mut axes: Vec<T>, transposed: bool) -> Vec<T> {
    if let (true, [.., a, b]) = (transposed, &mut axes[..]) {
        std::mem::swap(a, b);
    }
    axes
}
