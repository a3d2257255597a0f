//! `fixup-yields`: spells out the copies that loops, branches and renames make, so that they need move nothing.
//!
//! A tile that can simply lie where it is copied to, or a loop's result where it is copied from, is put there. All
//! other copies become moves, which leave the same bytes behind as the copies did.

mod layout;
mod moves;

use itertools::Itertools;

use self::{layout::Layout, moves::Moves};
use super::{
    PassError,
    memory::{
        self, MemoryUse, check_fit,
        rewrite::Rewriter,
        schedule::Schedule,
        tiles::{Tiles, total_in},
    },
};
use crate::{
    ir::{Block, Body, Function, Module, Stage, Target},
    limits::Deadline,
};

pub const STAGES: [Stage; 2] = [Stage::YieldsCopy, Stage::Buffers];

pub fn run(module: &Module, deadline: Deadline, uses: &mut Vec<MemoryUse>) -> Result<Module, PassError> {
    memory::advance(module, STAGES, &mut |function, body, target| reconcile(function, body, target, deadline, uses))
}

fn reconcile(
    function: &Function,
    body: &Block,
    target: Target,
    deadline: Deadline,
    uses: &mut Vec<MemoryUse>,
) -> Result<Function, PassError> {
    let tiles = Tiles::survey(body, &function.values, Stage::YieldsCopy, deadline)?;
    let mut layout = Layout::new(&tiles, deadline)?;
    layout.relocate(deadline)?;
    let mut plans = Vec::new();
    for handover in &tiles.handovers {
        deadline.check()?;
        let Schedule { steps, scratch } = Schedule::of(handover, &tiles, |storage| layout.places[storage].clone());
        let scratch = scratch.into_iter().map(|(space, bytes)| (space, layout.scratch(handover, space, bytes)));
        plans.push(moves::Plan { handover, steps, scratch: scratch.collect() });
    }

    let mut rewriter = Rewriter::new(function.values.clone(), &layout.buffers);
    rewriter.replaced = tiles.declared.iter().map(|(&value, &buffer)| (value, rewriter.buffer(buffer))).collect();
    let mut moves = Moves::new(&tiles, &layout.places, &plans);
    let rewritten = rewriter.run(body.clone(), |rewriter, site, op| moves.edit(rewriter, site, op))?;

    let kept = layout.buffers.iter().zip(&rewritten.is_used).filter_map(|(buffer, &is_used)| is_used.then_some(buffer));
    for space in tiles.buffers.iter().map(|buffer| buffer.space).unique().sorted() {
        let (before, after) = (total_in(space, &tiles.buffers), total_in(space, kept.clone()));
        // Buffers that did not fit together before may still be overlaid when they are given addresses.
        if after > before {
            check_fit(space, after, tiles.available(target, space), function.span)?;
        }
        let moves = moves.added.iter().filter(|&&it| it == space).count();
        uses.push(MemoryUse {
            function: function.name.clone(),
            space,
            before,
            after,
            bound: None,
            packing: None,
            moves,
        });
    }
    Ok(Function { body: Body::Defined(rewritten.body), values: rewritten.values, ..function.clone() })
}
