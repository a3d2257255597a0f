//! Lowers the definition of one tile.

use super::{
    Location, Lowering, Placed,
    arena::{allocate, clamped, memref},
    swapped,
};
use crate::ir::{
    Cast, Constraint, Definition, DefinitionOperands, Extent, MemRefOp, Op, OpKind, Origin, ScalarOp, ScalarType,
    Stage, Type, Value, VectorOp, builder::Formula,
};

/// A definition with its operands and its type.
pub(super) struct Statement<'o> {
    pub definition: &'o Definition,
    pub operands: DefinitionOperands<'o>,
    pub result: Value,
    pub ty: Type,
}

impl Lowering {
    pub(super) fn statement<'o>(&self, op: &'o Op, definition: &'o Definition) -> Statement<'o> {
        let ty = self.builder.values[op.results[0]].clone();
        let operands = definition.operands(op, ty.shape().len()).expect("the verifier counts the operands");
        Statement { definition, operands, result: op.results[0], ty }
    }

    pub(super) fn define(&mut self, op: &Op, definition: &Definition) {
        let statement = self.statement(op, definition);
        let source = statement.operands.source;
        let Some(location) = self.is_placing().then(|| self.location(&statement)).flatten() else {
            self.require_no_place_needed(&statement);
            let source = source.map(|source| self.value(source));
            let value = self.compute(&statement, source);
            self.renamed.insert(statement.result, value);
            return;
        };
        let intended = match (definition.origin, source) {
            (Origin::Write | Origin::Move, Some(source)) => {
                let value = self.value(source);
                self.require_constraints(&statement, &location);
                self.spoil_scratch(&statement);
                let mask = self.valid_mask(&statement);
                self.store(&location, value, mask);
                self.intended(value)
            }
            (Origin::Rename, Some(source)) if self.tiling.stage == Stage::YieldsCopy => {
                let value = self.value(source);
                // A copy onto itself would make a loop around it seem to write those bytes.
                if self.tiles.get(&source).is_none_or(|tile| tile.location.view != location.view) {
                    self.store(&location, value, None);
                }
                self.intended(value)
            }
            _ => source.and_then(|source| self.intended(source)),
        };
        let intended = intended.map(|source| self.compute(&statement, Some(source)));
        self.tiles
            .insert(statement.result, Placed { location, name: definition.name.clone(), defined: op.span, intended });
    }

    /// Where a tile lies: at its placement, or else within its source if it is a view of one that is placed.
    fn location(&mut self, statement: &Statement) -> Option<Location> {
        let source =
            statement.operands.source.and_then(|source| self.tiles.get(&source)).map(|tile| tile.location.clone());
        let was_transposed = source.as_ref().is_some_and(|source| source.transposed);
        let transposed = match statement.definition.origin {
            Origin::Transpose => !was_transposed,
            Origin::Rename => was_transposed,
            _ => false,
        };
        self.own_location(statement, transposed).or_else(|| match (statement.definition.origin, source?) {
            (Origin::Rename | Origin::Transpose, source) => Some(Location { transposed, ..source }),
            (Origin::Slice, source) => Some(self.window(statement, &source)),
            (Origin::Reshape, source) => {
                Some(self.arenas.locate(&mut self.builder, source.arena, source.start, &statement.ty, false))
            }
            _ => None,
        })
    }

    /// The location that a tile's own placement gives it.
    pub(super) fn own_location(&mut self, statement: &Statement, transposed: bool) -> Option<Location> {
        let start = match (statement.definition.offset?, statement.operands.offset) {
            (Extent::Static(start), _) => Formula::Constant(clamped(start)),
            (_, offset) => Formula::Value(offset?),
        };
        self.require_fit(statement, &start);
        let arena = self.arenas.of_tile(statement.result);
        Some(self.arenas.locate(&mut self.builder, arena, start, &statement.ty, transposed))
    }

    fn window(&mut self, statement: &Statement, source: &Location) -> Location {
        let position = swapped(statement.operands.position.to_vec(), source.transposed);
        let view = self.subview(source.view, &position, &swapped(statement.ty.shape().to_vec(), source.transposed));
        let steps = position.iter().zip(&source.strides).map(|(&at, &stride)| Formula::Value(at).times(stride));
        Location { view, start: steps.fold(source.start.clone(), Formula::plus), ..source.clone() }
    }

    fn subview(&mut self, view: Value, position: &[Value], shape: &[i64]) -> Value {
        let kind = MemRefOp::Subview {
            offsets: vec![Extent::Dynamic; shape.len()],
            sizes: shape.iter().copied().map(Extent::Static).collect(),
            strides: vec![Extent::Static(1); shape.len()],
            kept: (0..shape.len()).collect(),
        };
        let ty = memref(shape, self.builder.values[view].element());
        self.builder.append(OpKind::MemRef(kind), &[&[view], position].concat(), [ty])
    }

    fn valid_mask(&mut self, statement: &Statement) -> Option<Value> {
        let ty = statement.ty.with_element(ScalarType::BOOL);
        let valid = statement.operands.valid;
        (!valid.is_empty()).then(|| self.builder.append(OpKind::Vector(VectorOp::CreateMask), valid, [ty]))
    }

    pub(super) fn arbitrary(&mut self, ty: Type) -> Value {
        self.builder.append(OpKind::Arbitrary, &[], [ty])
    }

    fn spoil_scratch(&mut self, statement: &Statement) {
        for (constraint, tile) in statement.definition.constraints.iter().zip(statement.operands.constrained) {
            if let Some(scratch) = self.tiles.get(tile).filter(|_| *constraint == Constraint::Scratch) {
                let view = scratch.location.view;
                let garbage = self.arbitrary(self.view_type(view));
                self.store_view(view, garbage, None);
            }
        }
    }

    /// The value of a tile, given that of its source.
    fn compute(&mut self, statement: &Statement, source: Option<Value>) -> Value {
        let ty = &statement.ty;
        let Some(source) = source else { return self.arbitrary(ty.clone()) };
        let from = self.builder.values[source].clone();
        match statement.definition.origin {
            Origin::Write | Origin::Move if let Some(mask) = self.valid_mask(statement) => {
                let rest = self.arbitrary(ty.clone());
                self.builder.append(OpKind::Scalar(ScalarOp::Select), &[mask, source, rest], [ty.clone()])
            }
            Origin::Transpose => self.oriented(source, true),
            Origin::Reshape if from.element().bits() == ty.element().bits() && from.tile_bytes() == ty.tile_bytes() => {
                let shaped = self.builder.append(
                    OpKind::Vector(VectorOp::ShapeCast),
                    &[source],
                    [ty.with_element(from.element())],
                );
                let bitcast = OpKind::Scalar(ScalarOp::Cast(Cast::Bitcast, Default::default(), Default::default()));
                if from.element() == ty.element() {
                    shaped
                } else {
                    self.builder.append(bitcast, &[shaped], [ty.clone()])
                }
            }
            Origin::Reshape => {
                let view = self.spill(source, ty);
                self.load_view(view)
            }
            Origin::Slice => {
                let whole = self.spill(source, &from);
                let view = self.subview(whole, statement.operands.position, ty.shape());
                self.load_view(view)
            }
            _ => source,
        }
    }

    /// Stores `tile` in new memory, and returns a view of those bytes as a tile of type `ty`.
    fn spill(&mut self, tile: Value, ty: &Type) -> Value {
        let types = [self.builder.values[tile].clone(), ty.clone()];
        let cell_bytes = i64::from(types[0].element().bytes().min(ty.element().bytes()));
        let memory = allocate(&mut self.builder, types[0].tile_bytes().max(ty.tile_bytes()) / cell_bytes, cell_bytes);
        let zero = self.builder.constant(Type::INDEX, 0);
        let view = |ty: Type| {
            self.builder.append(OpKind::MemRef(MemRefOp::View), &[memory, zero], [memref(ty.shape(), ty.element())])
        };
        let [written, read] = types.map(view);
        self.store_view(written, tile, None);
        read
    }
}
