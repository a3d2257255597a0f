//! Walks a program once, making a tile for each value and recording what must be checked.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{
    AccessRecord, Event, Footprint, Guide, Input, Loop, Point, Scope, TileId, World,
    effects::Local,
    inputs::range_of,
    tile::{Instance, TileKind, Unknown},
};
use crate::{
    ir::{Block, Distribution, Function, Op, OpKind, ScalarType, Span, TileOp, Unsupported, Value},
    semantics::{
        Domain, Operands,
        launch::{Role, Side},
        program::Program,
        tile,
        view::{StorageId, View},
    },
    term::{Abandoned, Slot, Term, recurse},
};

/// The most ops to execute, counting each call and unrolled iteration.
const MAX_OPS: usize = 2_000_000;

/// A way in which an op may be undefined.
pub struct Hazard {
    /// Holds, for some values of `point` and of the iterations, if it is.
    pub violation: Term,
    pub point: Point,
    /// The cell that the element at `point` touches, if the op is an access.
    pub place: Option<(StorageId, Rc<Footprint>)>,
    /// What the op would do, as a phrase that follows "the op".
    pub what: &'static str,
    pub span: Span,
}

/// All that a side does. Lists are in program order.
#[derive(Default)]
pub struct Execution<'a> {
    pub results: Vec<TileId>,
    pub hazards: Vec<Hazard>,
    pub accesses: Vec<AccessRecord>,
    pub events: Vec<Event<'a>>,
    /// The loops that were executed by induction, by number.
    pub loops: Vec<Loop<'a>>,
    /// Whether some barrier stands in a branch or a loop.
    pub has_nested_barrier: bool,
    /// Whether some loop was cut short by [`super::Loops::Bounded`].
    pub truncated: bool,
}

/// Why there is no [`Execution`].
#[derive(Clone, Debug)]
pub enum Halt {
    Unsupported(Side, Unsupported),
    Abandoned(Abandoned),
}

impl From<Abandoned> for Halt {
    fn from(why: Abandoned) -> Self {
        Self::Abandoned(why)
    }
}

/// The value of an SSA name.
#[derive(Clone)]
pub(super) enum Symbolic {
    Tile(TileId),
    View(Rc<View<Term>>),
}

impl Symbolic {
    pub fn tile(&self) -> TileId {
        if let Self::Tile(tile) = self { *tile } else { TileId::NONE }
    }
}

/// The values of a function under way.
pub(super) struct Frame<'a> {
    pub function: &'a Function,
    values: Vec<Symbolic>,
}

impl<'a> Frame<'a> {
    fn new(function: &'a Function) -> Self {
        Self { function, values: vec![Symbolic::Tile(TileId::NONE); function.values.count()] }
    }

    pub fn get(&self, value: Value) -> &Symbolic {
        &self.values[value.index()]
    }

    fn bind(&mut self, names: &[Value], values: impl IntoIterator<Item = Symbolic>) {
        names.iter().zip(values).for_each(|(name, value)| self.values[name.index()] = value);
    }
}

/// The barriers that are sure to be passed around the current op.
#[derive(Clone, Copy, Default)]
pub(super) struct Fences {
    /// The time of the last one that every path to here passes.
    pub last: usize,
    /// The first access of the current block. Every path from it or a later one passes a barrier in this block.
    first_access: usize,
}

pub(super) struct Executor<'w, 'a> {
    pub world: &'w World<'a>,
    pub program: &'a Program<'a>,
    pub side: Side,
    pub guide: &'w mut dyn Guide<'a>,
    pub loosened: bool,
    pub execution: Execution<'a>,
    pub scope: Rc<Scope>,
    /// Counts the ops so far, from 1.
    pub time: usize,
    pub fences: Fences,
    /// The accesses that no barrier is yet known to follow.
    pub unfenced: Vec<usize>,
    pub locals: FxHashMap<StorageId, Local>,
    pub local_counts: FxHashMap<(ScalarType, usize), usize>,
    /// How many times the current op is repeated by unrolling.
    pub repetitions: i128,
    pub loop_count: usize,
    pub barrier_count: usize,
}

/// Executes one side. With `loosened`, its float reductions are read as free to be regrouped.
pub fn execute<'a>(
    world: &World<'a>,
    program: &'a Program<'a>,
    side: Side,
    loosened: bool,
    guide: &mut dyn Guide<'a>,
) -> Result<Execution<'a>, Halt> {
    world.create_buffers(side);
    let (execution, fences, unfenced, locals, local_counts) = Default::default();
    let scope = Rc::new(Scope::function(world));
    let mut executor = Executor {
        world,
        program,
        side,
        guide,
        loosened,
        execution,
        scope,
        time: 1,
        fences,
        unfenced,
        locals,
        local_counts,
        repetitions: 1,
        loop_count: 0,
        barrier_count: 0,
    };
    let arguments: Vec<_> = (0..world.launch.roles.len()).map(|position| executor.argument(position)).collect();
    let results = executor.block(&mut Frame::new(program.function), program.body, arguments)?;
    executor.execution.loops.sort_by_key(|finished| finished.entry.number);
    Ok(Execution { results: results.iter().map(Symbolic::tile).collect(), ..executor.execution })
}

impl<'a> Executor<'_, 'a> {
    fn argument(&self, position: usize) -> Symbolic {
        let (world, ty) = (self.world, self.program.function.parameters[position].ty.element());
        let role = world.launch.roles[position];
        match role {
            Role::Buffer(id) => Symbolic::View(world.buffer_view(id)),
            Role::LaneId => self.tile(TileKind::Scalar(world.terms.clean(world.lane))),
            Role::Uniform { .. } | Role::PerLane => {
                let range = range_of(ty, role == Role::Uniform { bounded: true });
                let value = world.input(Input::Argument(position), ty, range);
                let elements = Unknown { value, poison: None, prefix: Default::default() };
                self.tile(TileKind::Unknown { elements, per_lane: role == Role::PerLane })
            }
        }
    }

    pub(super) fn tile(&self, kind: TileKind<'a>) -> Symbolic {
        Symbolic::Tile(self.world.add_tile(kind, &self.scope))
    }

    /// Records that the current op is undefined where `undefined` holds, about the scope's lane and `index`.
    pub(super) fn forbid(
        &mut self,
        undefined: Term,
        index: &[Term],
        what: &'static str,
        span: Span,
    ) -> Option<&mut Hazard> {
        let violation = self.world.terms.and(self.scope.guard, undefined);
        let point = Point { lane: self.scope.lane, index: index.into() };
        (violation != Term::FALSE)
            .then(|| self.execution.hazards.push_mut(Hazard { violation, point, place: None, what, span }))
    }

    /// Runs `run` in a nested scope.
    pub(super) fn within<T>(&mut self, scope: Rc<Scope>, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::replace(&mut self.scope, scope), self.fences);
        self.fences.first_access = self.execution.accesses.len();
        let result = run(self);
        (self.scope, self.fences) = outer;
        result
    }

    pub(super) fn block(
        &mut self,
        frame: &mut Frame<'a>,
        block: &'a Block,
        arguments: impl IntoIterator<Item = Symbolic>,
    ) -> Result<Vec<Symbolic>, Halt> {
        frame.bind(&block.arguments, arguments);
        for op in block.statements() {
            self.time += 1;
            if self.time > MAX_OPS {
                return Err(Abandoned::Beyond("the program is too long once calls and loops are unfolded").into());
            }
            self.world.terms.status()?;
            let results = recurse(|| self.op(frame, op))?;
            frame.bind(&op.results, results);
        }
        Ok(block.yielded().iter().map(|&value| frame.get(value).clone()).collect())
    }

    /// Runs `run` on the lanes for which `condition` holds. `None` if there are plainly none.
    pub(super) fn only_if<T>(
        &mut self,
        condition: Term,
        run: impl FnOnce(&mut Self) -> Result<T, Halt>,
    ) -> Result<Option<T>, Halt> {
        if condition == Term::TRUE {
            return run(self).map(Some);
        }
        let scope = Rc::new(self.scope.narrow(self.world, condition));
        (scope.path != Term::FALSE).then(|| self.within(scope, run)).transpose()
    }

    /// The values of whichever arm ran.
    pub(super) fn merge(
        &self,
        condition: Term,
        then: Option<Vec<Symbolic>>,
        otherwise: Option<Vec<Symbolic>>,
    ) -> Vec<Symbolic> {
        match (then, otherwise) {
            (Some(then), Some(otherwise)) => {
                let choice = |(a, b): (&Symbolic, &Symbolic)| TileKind::Choice {
                    condition,
                    then: a.tile(),
                    otherwise: b.tile(),
                };
                then.iter().zip(&otherwise).map(|arms| self.tile(choice(arms))).collect()
            }
            (then, otherwise) => then.or(otherwise).expect("a scope that is entered has a path"),
        }
    }

    fn op(&mut self, frame: &mut Frame<'a>, op: &'a Op) -> Result<Vec<Symbolic>, Halt> {
        let (world, d) = (self.world, &self.world.terms);
        let types = &frame.function.values;
        let operands = op.operands.iter().map(|&value| frame.get(value).tile()).collect();
        let instance = Instance { op, types, operands, loosened: self.loosened };
        let lane = self.scope.lane;
        Ok(match &op.kind {
            kind if tile::is_computation(kind) => {
                if let Some(what) = tile::hazard(kind) {
                    let index = world.axes(types[op.results[0]].shape());
                    let undefined = tile::undefined(d, op, types, &index, &world.operands(&instance, lane, &index));
                    self.forbid(undefined, &index, what, op.span);
                }
                let computed = |result| {
                    world.as_butterfly(&instance).unwrap_or_else(|| TileKind::Computed(instance.clone(), result))
                };
                (0..op.results.len()).map(|result| self.tile(computed(result))).collect()
            }
            OpKind::LaneId { upper_bound } => {
                let exceeded = upper_bound.is_some_and(|bound| bound < world.launch.lanes.into());
                self.forbid(d.truth(exceeded), &[], "has an upper bound below the number of lanes", op.span);
                vec![self.tile(TileKind::Scalar(d.clean(world.lane)))]
            }
            OpKind::MemRef(kind) => self.memref_op(frame, kind, &instance)?.into_iter().collect(),
            OpKind::If => {
                let flag = world.operands(&instance, lane, &[]).scalar(0);
                self.forbid(flag.poison, &[], "branches on poison", op.span);
                let condition = d.is_set(flag.value);
                let then = self.only_if(condition, |this| this.block(frame, &op.regions[0], []))?;
                // If the first arm cannot run, the second always does.
                let rest = if then.is_some() { d.not(condition) } else { Term::TRUE };
                let otherwise = self.only_if(rest, |this| this.block(frame, &op.regions[1], []))?;
                self.merge(condition, then, otherwise)
            }
            OpKind::For { unsigned } => self.counted_loop(frame, *unsigned, &instance)?,
            OpKind::While => self.while_loop(frame, &instance)?,
            OpKind::Tile(TileOp::Forbid(..)) => {
                let broken = world.operands(&instance, lane, &[]).scalar(0);
                self.forbid(
                    d.or(broken.poison, d.is_set(broken.value)),
                    &[],
                    "places a tile against the rules",
                    op.span,
                );
                Vec::new()
            }
            OpKind::Barrier => {
                self.converge(d.int(world.launch.lanes.into()), op.span);
                self.fence();
                Vec::new()
            }
            OpKind::Shuffle(mode) => {
                let width = world.operands(&instance, lane, &[]).scalar(2);
                let invalid = d.or(width.poison, d.less(width.value, d.int(1)));
                self.forbid(invalid, &[], "has a width that is not positive", op.span);
                self.converge(width.value, op.span);
                (0..2).map(|result| self.tile(TileKind::Shuffled(instance.clone(), *mode, result))).collect()
            }
            OpKind::Warp { .. } => self.warp(frame, &instance)?,
            OpKind::Call(name) if let Some((callee, body)) = self.program.callee(name) => {
                self.time += callee.values.count() / 8;
                self.block(&mut Frame::new(callee), body, op.operands.iter().map(|&value| frame.get(value).clone()))?
            }
            OpKind::Call(_) | OpKind::Opaque { .. } => self.event(frame, op),
            _ => self.access(frame, instance).into_iter().collect(),
        })
    }

    /// Requires that the first `width` lanes exist and are here whenever any lane is, and that all agree on it.
    fn converge(&mut self, width: Term, span: Span) {
        let (world, d) = (self.world, &self.world.terms);
        let other = d.var(Slot::OtherLane, world.launch.lanes.into());
        let is_here = world.at_lane(self.scope.path, other);
        let absent = d.or(d.less(d.int(world.launch.lanes.into()), width), d.and(d.less(other, width), d.not(is_here)));
        let disagrees = d.and(is_here, d.differ(width, world.at_lane(width, other)));
        let uniform =
            self.scope.varying == Term::TRUE && d.constant(width).is_some_and(|w| w <= world.launch.lanes.into());
        if !uniform {
            self.forbid(d.or(absent, disagrees), &[], "is not reached by all its lanes together", span);
        }
    }

    fn fence(&mut self) {
        self.time += 1;
        self.fences.last = self.time;
        self.barrier_count += 1;
        self.execution.has_nested_barrier |= self.scope.path != Term::TRUE || !self.scope.loops.is_empty();
        while let Some(access) = self.unfenced.pop_if(|access| *access >= self.fences.first_access) {
            self.execution.accesses[access].next_barrier = self.time;
        }
    }

    fn warp(&mut self, frame: &mut Frame<'a>, instance: &Instance<'a>) -> Result<Vec<Symbolic>, Halt> {
        let (world, d) = (self.world, &self.world.terms);
        let Instance { op, types, .. } = *instance;
        let (region, lane, first) = (&op.regions[0], self.scope.lane, d.int(0));
        let split = |whole: Value, piece: Value| {
            Distribution::between(types[whole].shape(), types[piece].shape(), world.launch.lanes)
                .expect("it was verified")
        };
        self.converge(d.int(world.launch.lanes.into()), op.span);
        let id = world.operands(instance, lane, &[]).scalar(0);
        self.forbid(d.or(id.poison, d.differ(id.value, lane)), &[], "is not given the lane id", op.span);
        let mut arguments = Vec::new();
        for (&outer, &inner) in op.operands[1..].iter().zip(&region.arguments) {
            let (value, shape) = (frame.get(outer).clone(), types[outer].shape());
            if types[outer] != types[inner] {
                arguments.push(self.tile(TileKind::Joined { pieces: value.tile(), split: split(inner, outer), shape }));
                continue;
            }
            if let Symbolic::Tile(tile) = value {
                let index = world.axes(shape);
                let [own, leader] = [lane, first].map(|lane| world.element(tile, lane, &index));
                self.forbid(
                    d.disagree(own, leader),
                    &index,
                    "takes whole a value on which the lanes disagree",
                    op.span,
                );
            }
            arguments.push(value);
        }
        if !arguments.is_empty() {
            self.fence();
        }
        let Some(yielded) = self.only_if(d.equal(lane, first), |this| this.block(frame, region, arguments))? else {
            return Err(Abandoned::Beyond("a warp op stands where lane 0 never is").into());
        };
        if !yielded.is_empty() {
            self.fence();
        }
        let results =
            yielded.into_iter().zip(region.yielded()).zip(&op.results).map(|((value, &inner), &outer)| match value {
                Symbolic::Tile(whole) => self.tile(TileKind::Piece {
                    whole,
                    split: split(inner, outer),
                    shape: types[outer].shape(),
                    holder: Some(first),
                }),
                Symbolic::View(view) => {
                    self.locals.entry(view.storage).and_modify(|local| local.may_be_freed = false);
                    Symbolic::View(world.view_at_lane(&view, first))
                }
            });
        Ok(results.collect())
    }
}
