//! Walks a function and gathers its [`Tiles`].

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::{
    tiles::{Buffer, Handover, Overwrite, Place, Storage, Tile, Tiles, Transfer},
    timeline::{Moment, Timeline},
    window::Window,
};
use crate::{
    ir::{
        Block, Constant, Constraint, Definition, Extent, Op, OpKind, Origin, Space, Stage, TileOp, Unsupported, Value,
        Values, leading_carries,
    },
    limits::Deadline,
    passes::PassError,
};

impl Tiles {
    /// At [`Stage::Values`] every tile that can be placed has a storage, and later every tile that is.
    pub fn survey(body: &Block, values: &Values, stage: Stage, deadline: Deadline) -> Result<Self, PassError> {
        let mut survey = Survey {
            values,
            is_placed: stage > Stage::Values,
            deadline,
            found: Self::default(),
            timeline: Timeline::default(),
            constants: FxHashMap::default(),
            sites: 0,
        };
        survey.block(body, &[])?;
        Ok(Self { lives: survey.timeline.lives, ..survey.found })
    }
}

/// The storage, if any, that each of a list of operands is copied to.
type Targets = [Option<usize>];

struct Survey<'a> {
    values: &'a Values,
    is_placed: bool,
    deadline: Deadline,
    found: Tiles,
    timeline: Timeline,
    constants: FxHashMap<Value, i64>,
    /// How many ops have been visited.
    sites: usize,
}

impl Survey<'_> {
    /// `targets` are those of the last operands of the terminator.
    fn block(&mut self, block: &Block, targets: &Targets) -> Result<(), PassError> {
        for (position, op) in block.ops.iter().enumerate() {
            self.deadline.check()?;
            self.sites += 1;
            let following = &block.ops[position + 1..];
            match &op.kind {
                OpKind::Tile(tile_op) => self.tile_op(op, tile_op),
                OpKind::For { .. } | OpKind::While => self.repetition(op, following)?,
                OpKind::Yield | OpKind::Condition => self.hand_over(op, targets),
                OpKind::Constant(Constant::Splat(number)) => drop(self.constants.insert(op.results[0], *number)),
                _ => {
                    let moment = self.read_operands(op);
                    let results =
                        if op.regions.is_empty() { Vec::new() } else { self.carries(following, &op.results, &[]) };
                    for region in &op.regions {
                        self.timeline.enter_arm(moment);
                        self.block(region, &results)?;
                        self.timeline.leave();
                    }
                }
            }
        }
        Ok(())
    }

    fn read_operands(&mut self, op: &Op) -> Moment {
        let moment = self.timeline.step();
        for storage in op.operands.iter().filter_map(|&operand| self.found.storage(operand)) {
            self.timeline.read(storage, moment.reading());
        }
        moment
    }

    fn repetition(&mut self, op: &Op, following: &[Op]) -> Result<(), PassError> {
        let bounds = if op.kind == OpKind::While { 0 } else { 3 };
        let initial = &op.operands[bounds..];
        let carried = op.regions.iter().map(|body| self.carries(&body.ops, &body.arguments[bounds.min(1)..], initial));
        let carried = carried.collect_vec();
        self.hand_over(op, &carried[0]);
        self.timeline.enter_loop();
        for (region, next) in op.regions.iter().zip(carried.iter().cycle().skip(1)) {
            self.block(region, next)?;
        }
        self.timeline.leave();

        let (moment, mut transfers) = (self.timeline.step(), Vec::new());
        for (&last, result) in izip!(&carried[carried.len() - 1], self.carries(following, &op.results, initial)) {
            let Some(target) = result else { continue };
            let last =
                last.ok_or_else(|| Unsupported::new("a loop that gives a tile which it carries as a value", op.span))?;
            self.timeline.hold(last, moment.reading());
            transfers.push(Transfer { source: self.found.storages[last].tile, operand: None, target });
        }
        self.record(self.sites + leading_carries(following).count(), moment, transfers);
        Ok(())
    }

    /// Enters the tiles that the start of `ops` makes of `sources`.
    fn carries(&mut self, ops: &[Op], sources: &[Value], initial: &[Value]) -> Vec<Option<usize>> {
        let named: FxHashMap<_, _> = leading_carries(ops).map(|carry| (carry.0.operands[0], carry)).collect();
        let storages = sources.iter().enumerate().map(|(position, source)| {
            let &(op, definition) = named.get(source)?;
            let initial = initial.get(position);
            let space = definition.space.or_else(|| self.found.space(*initial?));
            let place = self.placement(op, definition).or_else(|| self.place_of(*initial?));
            self.add_owner(op, definition, space, place)
        });
        storages.collect()
    }

    /// The last operands of `op` are copied to `targets`.
    fn hand_over(&mut self, op: &Op, targets: &Targets) {
        let moment = self.read_operands(op);
        let transfers = (op.operands.len() - targets.len()..).zip(targets).filter_map(|(position, &target)| {
            Some(Transfer { source: op.operands[position], operand: Some(position), target: target? })
        });
        self.record(self.sites - 1, moment, transfers.collect());
    }

    fn record(&mut self, site: usize, moment: Moment, transfers: Vec<Transfer>) {
        transfers.iter().for_each(|transfer| self.timeline.hold(transfer.target, moment.writing()));
        if !transfers.is_empty() {
            self.found.handovers.push(Handover { site, moment, loop_depth: self.timeline.loop_depth(), transfers });
        }
    }

    fn tile_op(&mut self, op: &Op, tile_op: &TileOp) {
        match tile_op {
            TileOp::Buffer { name, space } => {
                let bytes = self.values[op.results[0]].memref().and_then(|memref| memref.shape[0]).unwrap_or_default();
                self.found.declared.insert(op.results[0], self.found.buffers.len());
                self.found.buffers.push(Buffer { name: name.clone(), space: *space, bytes });
            }
            TileOp::Reserve { space, bytes, .. } => {
                let reserved = self.found.reserved.entry(*space).or_default();
                *reserved = reserved.saturating_add(super::aligned(*bytes));
            }
            TileOp::Forbid(..) | TileOp::Audit(_) => {}
            TileOp::Define(definition) => match definition.origin {
                Origin::Carry => self.found.storage(op.results[0]).into_iter().for_each(|it| self.timeline.define(it)),
                Origin::Write | Origin::Move | Origin::Create => self.owner(op, definition),
                Origin::Rename | Origin::Reshape | Origin::Transpose | Origin::Slice => self.view(op, definition),
            },
        }
    }

    /// Where `op` says that its result lies.
    fn placement(&self, op: &Op, definition: &Definition) -> Option<Place> {
        let buffer = self.found.declared[&definition.parts(op, self.values).buffer.filter(|_| self.is_placed)?];
        Some(match definition.offset? {
            Extent::Static(start) => Place::exact(buffer, start, self.values[op.results[0]].tile_bytes()),
            Extent::Dynamic => Place { buffer, bytes: 0..self.found.buffers[buffer].bytes, is_exact: false },
        })
    }

    fn place_of(&self, value: Value) -> Option<Place> {
        self.is_placed.then(|| self.found.place(value, |storage| self.found.places[storage].clone()))?
    }

    fn add_tile(&mut self, op: &Op, definition: &Definition, storage: Option<usize>, window: Window) {
        let (bytes, valid) = (self.values[op.results[0]].tile_bytes(), definition.parts(op, self.values).valid.into());
        let tile = Tile { name: definition.name.clone(), storage, window, bytes, valid, span: op.span };
        self.found.tiles.insert(op.results[0], tile);
    }

    /// Enters a tile with a storage of its own, unless it lies nowhere.
    fn add_owner(
        &mut self,
        op: &Op,
        definition: &Definition,
        space: Option<Space>,
        place: Option<Place>,
    ) -> Option<usize> {
        let (tile, ty) = (op.results[0], &self.values[op.results[0]]);
        let space = if self.is_placed { place.as_ref().map(|it| self.found.buffers[it.buffer].space) } else { space };
        let storage = space.map(|space| {
            self.timeline.add_storage();
            self.found.places.extend(place);
            self.found.storages.push(Storage { tile, origin: definition.origin, space, bytes: ty.tile_bytes() });
            self.found.storages.len() - 1
        });
        self.add_tile(op, definition, storage, Window::whole(ty));
        storage
    }

    fn owner(&mut self, op: &Op, definition: &Definition) {
        let storage = self.add_owner(op, definition, definition.space, self.placement(op, definition));
        let moment = self.read_operands(op);
        self.constrain(op, definition, moment);
        let Some(target) = storage.filter(|_| definition.origin != Origin::Create) else { return };
        self.timeline.hold(target, moment.writing());
        self.timeline.define(target);
        if definition.origin == Origin::Rename {
            self.record(self.sites - 1, moment, vec![Transfer { source: op.operands[0], operand: Some(0), target }]);
        }
    }

    fn constrain(&mut self, op: &Op, definition: &Definition, moment: Moment) {
        let (result, parts) = (op.results[0], definition.parts(op, self.values));
        if definition.origin == Origin::Move {
            let source = op.operands[0];
            self.separate(result, source, self.found.tiles[&source].window.dense_offset() == Some(0), moment);
        }
        for (constraint, &kind, &operand) in izip!(0.., &definition.constraints, parts.constrained) {
            let in_place = kind == Constraint::InPlace;
            if in_place || kind == Constraint::Scratch {
                self.found.overwrites.push(Overwrite { result, constraint, operand, in_place, moment });
            }
            if !in_place {
                let window = &self.found.tiles[&operand].window;
                let may_overlay = kind == Constraint::Reads && window.stays_ahead_of(&self.values[result]);
                self.separate(result, operand, may_overlay, moment);
            }
        }
    }

    /// Keeps `result` apart from `operand`, or at its choice on top of it.
    fn separate(&mut self, result: Value, operand: Value, may_overlay: bool, moment: Moment) {
        match (self.found.storage(result), self.found.storage(operand)) {
            (Some(result), Some(operand)) if may_overlay => self.found.overlays.push([result, operand]),
            (_, Some(operand)) => self.timeline.hold(operand, moment.writing()),
            (_, None) => {}
        }
    }

    fn view(&mut self, op: &Op, definition: &Definition) {
        let (source, ty, origin) = (op.operands[0], &self.values[op.results[0]], definition.origin);
        let Tile { storage, window, .. } = self.found.tiles[&source].clone();
        if origin == Origin::Slice {
            let position = definition.parts(op, self.values).position;
            let window = window.sliced(ty.shape(), position, |value| self.constants.get(&value).copied());
            return self.add_tile(op, definition, storage, window);
        }
        if self.placement(op, definition).is_some_and(|own| !(window.is_dense() && self.is_at(source, &own))) {
            return self.owner(op, definition);
        }
        let is_unplaceable = !self.is_placed
            && storage.is_some()
            && (!window.is_placeable() || (origin == Origin::Rename && window.dense_offset().is_none()));
        self.found.unplaceable.extend(is_unplaceable.then_some(op.results[0]));
        let window = match origin {
            Origin::Rename => window,
            // It will be a view of a copy.
            Origin::Transpose if is_unplaceable => Window::whole(&self.values[source]).transposed(),
            Origin::Transpose => window.transposed(),
            _ if is_unplaceable => Window::whole(ty),
            _ => window.reshaped(ty),
        };
        if let (Origin::Rename, Some(storage)) = (origin, storage) {
            // Until yields are fixed up, it writes its bytes onto themselves.
            let moment = self.timeline.step();
            self.timeline.read(storage, moment.whole());
        }
        self.add_tile(op, definition, storage, window);
    }

    /// Whether `tile` lies at `place`. Two dynamic addresses in one buffer are taken to be the same.
    fn is_at(&self, tile: Value, place: &Place) -> bool {
        self.place_of(tile)
            .is_some_and(|own| own.is(place) || (own.buffer == place.buffer && !own.is_exact && !place.is_exact))
    }
}
