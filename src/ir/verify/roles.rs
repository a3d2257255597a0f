//! Rules of a tile program that span several ops: which values may stand for a buffer, a tile or a carry's source.

use super::{Checked, Defect, function::Located};
use crate::ir::{Block, Definition, Op, OpKind, Origin, Space, TileOp, Value, Values};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Plain,
    Buffer(Space),
    Tile,
    /// The source of an [`Origin::Carry`], which nothing else may use.
    Carried,
}

/// The role of each value of a function whose ops have passed their own rules.
pub struct Roles<'a> {
    values: &'a Values,
    roles: Vec<Role>,
}

impl<'a> Roles<'a> {
    pub fn check(body: &Block, values: &'a Values) -> Located {
        Self { values, roles: vec![Role::Plain; values.count()] }.block(body, &[])
    }

    /// `offered` are the values that a carry at the start of the block may name.
    fn block<'b>(&mut self, block: &'b Block, mut offered: &'b [Value]) -> Located {
        for op in &block.ops {
            let values = self.values;
            let blame = |defect: Defect| (defect.of(format_args!("`{}`", op.name(values))), op.span);
            match &op.kind {
                OpKind::Tile(TileOp::Define(definition)) => {
                    self.definition(op, definition, offered).map_err(blame)?;
                    if definition.origin == Origin::Carry {
                        continue;
                    }
                }
                OpKind::Tile(TileOp::Buffer { space, .. }) => self.roles[op.results[0].index()] = Role::Buffer(*space),
                _ => op.operands.iter().try_for_each(|&operand| self.check_ordinary(operand)).map_err(blame)?,
            }
            let has_carries = matches!(op.kind, OpKind::For { .. } | OpKind::While | OpKind::If);
            for region in &op.regions {
                self.block(region, if has_carries { &region.arguments } else { &[] })?;
            }
            offered = if has_carries { &op.results } else { &[] };
        }
        Ok(())
    }

    fn check_ordinary(&self, operand: Value) -> Checked {
        let role = self.roles[operand.index()];
        require!(!matches!(role, Role::Buffer(_)), "uses a `tilecert.buffer`, which only a placement may");
        require!(role != Role::Carried, "uses the source of a carry, which only that carry may");
        Ok(())
    }

    fn definition(&mut self, op: &Op, definition: &Definition, offered: &[Value]) -> Checked {
        let operands = definition.parts(op, self.values);
        let is_tile = |value: &Value| self.roles[value.index()] == Role::Tile;
        require!(operands.constrained.iter().all(is_tile), "needs a `tilecert.tile` for each constraint");
        require!(
            operands.buffer.is_none_or(|it| Some(self.roles[it.index()]) == definition.space.map(Role::Buffer)),
            "must be placed in a `tilecert.buffer` of its own space"
        );
        if let Some(source) = operands.source {
            self.check_ordinary(source)?;
            match definition.origin {
                Origin::Write => {}
                Origin::Carry => {
                    require!(offered.contains(&source), "must stand first in a loop, or follow the op that it names");
                    self.roles[source.index()] = Role::Carried;
                }
                _ => require!(is_tile(&source), "needs its source to be a `tilecert.tile`"),
            }
        }
        self.roles[op.results[0].index()] = Role::Tile;
        Ok(())
    }
}
