//! Writes the scheduled moves and the new placements into the code.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::{
    ir::{Op, OpKind, Origin, Space, TileOp, Unsupported, Value, builder::Formula},
    passes::memory::{
        check_move,
        rewrite::Rewriter,
        schedule::Step,
        tiles::{Handover, Place, Tiles, Transfer},
    },
};

/// The moves of one handover, and where its scratch lies.
pub struct Plan<'a> {
    pub handover: &'a Handover,
    pub steps: Vec<Step>,
    pub scratch: BTreeMap<Space, Place>,
}

/// Edits the ops of a function, in the order of the text.
pub struct Moves<'a> {
    tiles: &'a Tiles,
    places: &'a [Place],
    /// Those that are still to come.
    plans: &'a [Plan<'a>],
    /// For each result of a loop, the storage in which the loop leaves it.
    left_in: FxHashMap<Value, usize>,
    /// The space of each move so far.
    pub added: Vec<Space>,
}

impl<'a> Moves<'a> {
    pub fn new(tiles: &'a Tiles, places: &'a [Place], plans: &'a [Plan<'a>]) -> Self {
        let exits = tiles.handovers.iter().flat_map(|it| &it.transfers).filter(|transfer| transfer.operand.is_none());
        let left_in = exits.filter_map(|exit| Some((tiles.storages[exit.target].tile, tiles.storage(exit.source)?)));
        Self { tiles, places, plans, left_in: left_in.collect(), added: Vec::new() }
    }

    pub fn edit(&mut self, rewriter: &mut Rewriter, site: usize, op: &mut Op) -> Result<(), Unsupported> {
        while let [plan, later @ ..] = self.plans
            && plan.handover.site == site
        {
            self.plans = later;
            self.hand_over(rewriter, plan, op)?;
        }
        let OpKind::Tile(TileOp::Define(definition)) = &op.kind else { return Ok(()) };
        let tile = &self.tiles.tiles[&op.results[0]];
        let Some(storage) = self.left_in.get(&op.results[0]).copied().or(tile.storage) else { return Ok(()) };
        let place = &self.places[storage];
        let has_moved = *place != self.tiles.places[storage];
        if place.is_exact && (definition.origin == Origin::Carry || (has_moved && definition.origin != Origin::Slice)) {
            rewriter.place(op, Some((place.buffer, tile.window.address(place.bytes.start))));
        }
        Ok(())
    }

    fn hand_over(&mut self, rewriter: &mut Rewriter, plan: &Plan<'_>, op: &mut Op) -> Result<(), Unsupported> {
        let transfers = &plan.handover.transfers;
        let mut targets = transfers.iter().map(|transfer| self.tiles.storages[transfer.target].tile);
        if let Some(tile) = targets.find(|&it| self.tiles.storage(it).is_some_and(|it| !self.places[it].is_exact)) {
            let tile = &self.tiles.tiles[&tile];
            return Err(Unsupported::new(
                format!("a copy to `{}`, which has no fixed dense place,", tile.name),
                tile.span,
            ));
        }
        let (mut saved, mut written) = (FxHashMap::default(), FxHashMap::default());
        for &step in &plan.steps {
            let (Step::Move(position) | Step::Repeat(position, _) | Step::Save(position, ..)) = step;
            let transfer @ Transfer { source, operand, target } = transfers[position];
            let (storage, place) = (&self.tiles.storages[target], &self.places[target]);
            // The tile that a loop carries is out of scope after it, where its result names the same bytes.
            let named = if operand.is_some() { source } else { storage.tile };
            let from = match step {
                Step::Repeat(_, done) => written[&done],
                _ => saved.get(&source).copied().unwrap_or_else(|| rewriter.current(named)),
            };
            if let Step::Save(_, space, offset) = step {
                let scratch = &plan.scratch[&space];
                let address = (scratch.buffer, scratch.bytes.start + offset);
                saved.insert(source, self.append(rewriter, transfer, [named, from], space, address)?);
                continue;
            }
            let moved =
                self.append(rewriter, transfer, [named, from], storage.space, (place.buffer, place.bytes.start))?;
            written.insert(position, moved);
            match operand {
                Some(operand) => op.operands[operand] = moved,
                None => drop(rewriter.replaced.insert(named, moved)),
            }
        }
        Ok(())
    }

    /// Appends a move of the tile `named`, whose contents `from` holds now.
    fn append(
        &mut self,
        rewriter: &mut Rewriter,
        Transfer { source, .. }: Transfer,
        [named, from]: [Value; 2],
        space: Space,
        (buffer, start): (usize, i64),
    ) -> Result<Value, Unsupported> {
        let tile = self.tiles.tiles.get(&named);
        let origin = match tile {
            None => Origin::Write,
            Some(_) if self.tiles.is_blank(source) => Origin::Create,
            Some(tile) => check_move(self.tiles.space(source), space, tile.span).map(|()| Origin::Move)?,
        };
        self.added.extend((origin != Origin::Create).then_some(space));
        let mut op = rewriter.copy(from, tile, origin, space);
        rewriter.place(&mut op, Some((buffer, Formula::Constant(start))));
        Ok(rewriter.append(op))
    }
}
