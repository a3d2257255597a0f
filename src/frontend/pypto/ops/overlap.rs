//! Where the hardware lets the result of an op lie, relative to its operands.

use crate::{
    frontend::pypto::{
        function::Lowering,
        item::{Item, Producer, Tile},
        program::Kind,
        tile::Naming,
    },
    ir::{Constraint, Target, Value},
};

/// The ops whose result may overlap no operand.
#[rustfmt::skip]
const APART: &[&str] = &[
    "transpose", "extract", "concat", "recip", "rsqrt", "row_sum", "row_max", "row_min", "row_prod", "row_argmax",
    "row_argmin", "col_argmax", "col_argmin", "fmod", "fmods", "ands", "ors", "xors", "fillpad_expand", "sort32",
    "mrgsort_format1", "mrgsort_format2", "gather", "gatherb", "gather_mask", "mgather", "prelu",
];

/// The ops that update their first operand.
#[rustfmt::skip]
const IN_PLACE: &[&str] = &[
    "matmul_acc", "gemv_acc", "batch_matmul_acc", "fillpad_inplace", "scatter", "scatter_mask", "scatter_update",
    "gather_row", "assemble",
];

/// The position of the operand that a tile op only uses as workspace, if it has one among `count`.
pub fn scratch_position(name: &str, count: usize) -> Option<usize> {
    let position = match name {
        "rsqrt" | "row_sum" | "row_max" | "row_min" | "row_prod" | "col_sum" => 1,
        "row_argmax" | "row_argmin" | "col_argmax" | "col_argmin" => 1,
        "row_expand_add" | "rem" | "rems" | "xor" | "xors" | "prelu" | "sels" | "gather" | "mgather" => 2,
        "transpose" | "sel" => 3,
        "mrgsort_format2" => count.checked_sub(1)?,
        _ => return None,
    };
    (position < count).then_some(position)
}

impl Lowering<'_, '_> {
    /// One constraint for each operand that is a tile, and a second for a scratch tile that the result must spare.
    pub(super) fn constraints(
        &self,
        name: &str,
        operands: &[Item],
        scratch: Option<usize>,
        naming: &Naming<'_, '_>,
    ) -> Vec<(Constraint, Value)> {
        let tiles = operands.iter().enumerate().filter_map(|(position, operand)| match operand {
            Item::Tile(tile) => Some((position, tile)),
            _ => None,
        });
        // On the 910B, a split vector function gets wrong results if such an op writes over what was loaded.
        let spares_loads = self.split
            && self.source.kind == Kind::Vector
            && self.program.tiling.target == Target::Ascend910B
            && tiles.clone().any(|(_, tile)| tile.home.producer == Producer::Pop);
        let result_bits = naming.declared.map_or(0, |declared| declared.dtype.ty.bits());
        let constraint = |position, tile: &Tile| match (name, position) {
            (_, 0) if IN_PLACE.contains(&name) => Constraint::InPlace,
            ("sel" | "sels", 0) | ("sel", 3) | ("row_expand_add", 2) => Constraint::Apart,
            ("cast", _) if result_bits > tile.data.dtype.ty.bits() => Constraint::Apart,
            (_, 1) if name.starts_with("row_expand") || name.starts_with("col_expand") => Constraint::Apart,
            _ if APART.contains(&name) || spares_loads && tile.home.producer == Producer::Load => Constraint::Apart,
            _ => Constraint::Reads,
        };
        let mut constraints = Vec::new();
        for (position, tile) in tiles {
            let kinds: &[Constraint] = match constraint(position, tile) {
                kind if scratch != Some(position) => &[kind],
                // The 950 does not touch this one.
                _ if name == "prelu" && self.program.tiling.target == Target::Ascend950 => &[Constraint::Reads],
                Constraint::Apart => &[Constraint::Scratch, Constraint::Apart],
                _ => &[Constraint::Scratch],
            };
            constraints.extend(kinds.iter().map(|&kind| (kind, tile.data.value)));
        }
        constraints
    }
}
