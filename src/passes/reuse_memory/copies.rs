//! Adds the copies without which no placement exists.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::groups::Groups;
use crate::{
    ir::{Block, Op, OpKind, Origin, Space, Stage, TileOp, Type, Unsupported, Value, Values},
    limits::Deadline,
    passes::{
        PassError,
        memory::{
            check_move,
            rewrite::Rewriter,
            tiles::{Overwrite, Tiles},
        },
    },
};

/// Code in which every view can be placed and every op may destroy the operands that it does.
pub struct Prepared {
    pub body: Block,
    pub values: Values,
    pub tiles: Tiles,
    /// With each result that is made in place tied to its operand.
    pub groups: Groups,
    /// The space of each move that was added.
    pub moves: Vec<Space>,
}

impl Prepared {
    pub fn new(body: Block, values: Values, tiles: Tiles, deadline: Deadline) -> Result<Self, PassError> {
        let mut code = Self { body, values, tiles, groups: Groups::default(), moves: Vec::new() };
        if !code.tiles.unplaceable.is_empty() {
            let views: FxHashSet<_> = code.tiles.unplaceable.iter().copied().collect();
            code.edit(deadline, |copier, op| if views.contains(&op.results[0]) { copier.view(op) } else { Ok(()) })?;
        }
        let harmful = code.tie_overwrites().into_iter().into_group_map_by(|overwrite| overwrite.result);
        if !harmful.is_empty() {
            code.edit(deadline, |copier, op| {
                harmful.get(&op.results[0]).into_iter().flatten().try_for_each(|&it| copier.overwrite(op, it))
            })?;
            if let Some(overwrite) = code.tie_overwrites().first() {
                let span = code.tiles.tiles[&overwrite.result].span;
                return Err(Unsupported::new("an op that works in place on several tiles", span).into());
            }
        }
        Ok(code)
    }

    /// Starts the groups afresh, and gives the overwrites that need a copy.
    fn tie_overwrites(&mut self) -> Vec<Overwrite> {
        self.groups = Groups::new(&self.tiles);
        self.tiles.overwrites.iter().copied().filter(|&it| !self.groups.admit(it, &self.tiles)).collect()
    }

    /// Lets `edit` change the op of each tile, and surveys the outcome.
    fn edit(
        &mut self,
        deadline: Deadline,
        edit: impl Fn(&mut Copier<'_>, &mut Op) -> Result<(), Unsupported>,
    ) -> Result<(), PassError> {
        let rewriter = Rewriter::new(std::mem::take(&mut self.values), &[]);
        let rewritten = rewriter.run(std::mem::take(&mut self.body), |rewriter, _, op| {
            if !matches!(op.kind, OpKind::Tile(TileOp::Define(_))) {
                return Ok(());
            }
            rewriter.place(op, None);
            edit(&mut Copier { rewriter, tiles: &self.tiles, moves: &mut self.moves }, op)
        })?;
        (self.body, self.values) = (rewritten.body, rewritten.values);
        self.tiles = Tiles::survey(&self.body, &self.values, Stage::Values, deadline)?;
        Ok(())
    }
}

struct Copier<'a> {
    rewriter: &'a mut Rewriter,
    tiles: &'a Tiles,
    moves: &'a mut Vec<Space>,
}

impl Copier<'_> {
    /// A rename becomes a slice of everything, which needs no placement. Any other view is taken of a dense copy.
    fn view(&mut self, op: &mut Op) -> Result<(), Unsupported> {
        let source = op.operands[0];
        if let OpKind::Tile(TileOp::Define(definition)) = &mut op.kind
            && definition.origin == Origin::Rename
        {
            Arc::make_mut(definition).origin = Origin::Slice;
            let (zero, rank) =
                (self.rewriter.builder.constant(Type::INDEX, 0), self.rewriter.builder.values[source].shape().len());
            op.operands.insert_many(1, std::iter::repeat_n(zero, rank));
        } else if let Some(space) = self.tiles.space(source) {
            op.operands[0] = self.copy(source, space, true)?;
        }
        Ok(())
    }

    fn overwrite(
        &mut self,
        op: &mut Op,
        Overwrite { result, constraint, operand, in_place, .. }: Overwrite,
    ) -> Result<(), Unsupported> {
        if let OpKind::Tile(TileOp::Define(definition)) = &op.kind
            && let Some(space) = self.tiles.space(if in_place { result } else { operand })
        {
            let position = op.operands.len() - definition.constraints.len() + constraint;
            op.operands[position] = self.copy(operand, space, in_place)?;
        }
        Ok(())
    }

    fn copy(&mut self, source: Value, space: Space, needs_contents: bool) -> Result<Value, Unsupported> {
        let tile = &self.tiles.tiles[&source];
        let origin = if needs_contents && !self.tiles.is_blank(source) { Origin::Move } else { Origin::Create };
        if origin == Origin::Move {
            check_move(self.tiles.space(source), space, self.rewriter.builder.span)?;
            self.moves.push(space);
        }
        let op = self.rewriter.copy(source, Some(tile), origin, space);
        Ok(self.rewriter.append(op))
    }
}
