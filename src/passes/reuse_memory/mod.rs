//! `reuse-memory`: gives every tile its bytes, in one buffer for each space.
//!
//! Storages that had best be the same, such as a loop's carry and the value that it yields, are tied into groups
//! wherever their lives allow. The groups are then packed. What the ties leave of the copies at loops and branches is
//! for `fixup-yields`, which finds room for each of them.

mod copies;
mod greedy;
mod groups;
mod problem;
mod search;

use itertools::Itertools;

use self::{copies::Prepared, problem::Problem};
use super::{
    PassError,
    memory::{
        self, MemoryUse, Packing, check_fit,
        rewrite::Rewriter,
        tiles::{Buffer, Tiles, total, total_in},
    },
};
use crate::{
    ir::{Block, Body, Function, Module, OpKind, Origin, Stage, Target, TileOp},
    limits::Deadline,
};

pub const STAGES: [Stage; 2] = [Stage::Values, Stage::YieldsCopy];

pub fn run(module: &Module, deadline: Deadline, uses: &mut Vec<MemoryUse>) -> Result<Module, PassError> {
    memory::advance(module, STAGES, &mut |function, body, target| assign(function, body, target, deadline, uses))
}

fn assign(
    function: &Function,
    body: &Block,
    target: Target,
    deadline: Deadline,
    uses: &mut Vec<MemoryUse>,
) -> Result<Function, PassError> {
    let original = Tiles::survey(body, &function.values, Stage::Values, deadline)?;
    let spaces = original.storages.iter().map(|storage| storage.space).unique().sorted();
    let before = spaces.map(|space| {
        let unshared = total(original.storages.iter().filter(|it| it.space == space).map(|it| it.bytes));
        (space, Some(total_in(space, &original.buffers)).filter(|&bytes| bytes > 0).unwrap_or(unshared))
    });
    let before = before.collect_vec();
    let Prepared { body, values, tiles, mut groups, moves } =
        Prepared::new(body.clone(), function.values.clone(), original, deadline)?;
    groups.tie_handovers(&tiles, deadline)?;
    groups.make_room_for_moves(&tiles, deadline)?;

    let (mut buffers, mut addresses) = (Vec::new(), vec![(0, 0); groups.count()]);
    for (space, before) in before {
        let (members, problem) = Problem::of(space, &groups, &tiles);
        let (bound, available) = (problem.bound(), tiles.available(target, space));
        check_fit(space, bound, available, function.span)?;
        let greedy = greedy::pack(&problem, bound, deadline)?;
        let (offsets, packing) = if problem.height(&greedy) == bound {
            (greedy, Packing::Greedy)
        } else {
            search::improve(&problem, greedy, bound, deadline)?
        };
        let after = problem.height(&offsets);
        check_fit(space, after, available, function.span)?;
        members.into_iter().zip(offsets).for_each(|(group, offset)| addresses[group] = (buffers.len(), offset));
        buffers.push(Buffer { name: space.to_string().to_lowercase().into(), space, bytes: after });
        let (bound, packing, moves) = (Some(bound), Some(packing), moves.iter().filter(|&&it| it == space).count());
        uses.push(MemoryUse { function: function.name.clone(), space, before, after, bound, packing, moves });
    }

    let rewritten = Rewriter::new(values, &buffers).run(body, |rewriter, _, op| {
        if let OpKind::Tile(TileOp::Define(definition)) = &op.kind {
            let tile = &tiles.tiles[&op.results[0]];
            let storage = tile.storage.filter(|_| definition.origin != Origin::Slice);
            let address = storage.map(|storage| addresses[groups.of(storage)]);
            rewriter.place(op, address.map(|(buffer, start)| (buffer, tile.window.address(start))));
        }
        Ok(())
    })?;
    Ok(Function { body: Body::Defined(rewritten.body), values: rewritten.values, ..function.clone() })
}
