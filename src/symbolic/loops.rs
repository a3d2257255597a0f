//! Executes loops: by unrolling, or once for an arbitrary iteration.
//!
//! For an arbitrary iteration, whatever the loop changes becomes unknown at its head, unless a [`Guide`] says to
//! assume something about it. The assumptions are recorded in the [`Loop`], and the guide must then prove them.

use std::rc::Rc;

use super::{
    Loops, Moment, Scope, TileId, World,
    execute::{Executor, Frame, Halt, Symbolic},
    inputs::range_of,
    tile::{Instance, TileKind, Unknown},
};
use crate::{
    ir::{Distribution, Op, Type},
    semantics::{Domain, control::Counter, view::StorageId},
    term::{Slot, Term, Terms},
};

/// The most times that unrolling may repeat an op.
const MAX_REPETITIONS: i128 = 4096;

/// Chooses what to assume at the head of each loop.
pub trait Guide<'a> {
    fn plan(&mut self, world: &World<'a>, entry: &LoopEntry<'a>) -> LoopPlan<'_, 'a>;
}

/// A loop as it is reached.
pub struct LoopEntry<'a> {
    /// Its number in the execution.
    pub number: usize,
    pub op: &'a Op,
    pub scope: Rc<Scope>,
    /// The number of iterations, or a number that is not positive.
    pub count: Term,
    /// The type and initial value of each carried value.
    pub initial: Vec<(&'a Type, TileId)>,
    /// The storage that it may write.
    pub memories: Vec<Moment>,
    pub time: usize,
}

pub struct LoopPlan<'p, 'a> {
    /// A loop of the other side that runs the same iterations.
    pub partner: Option<&'p Loop<'a>>,
    pub carries: Vec<CarryPlan>,
    /// The storage that holds what it does in the partner.
    pub shared: Vec<StorageId>,
}

/// What is assumed of a carried value in every iteration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CarryPlan {
    Unknown {
        /// It is the same on all lanes.
        uniform: bool,
        /// It holds no poison.
        clean: bool,
    },
    /// The body yields it as it was given, so it keeps its initial value.
    Invariant,
    /// It equals an earlier carried value of this loop.
    Copy(usize),
    /// It is this lane's piece of a carried value of the partner.
    Follow(usize, Distribution),
}

#[derive(Clone, Copy)]
pub struct Carry {
    head: TileId,
    /// The value that the body yields.
    pub next: TileId,
    last: TileId,
}

pub struct LoopMemory {
    pub entry: Moment,
    /// The state at the end of the body.
    pub end: Moment,
    head: Unknown,
    last: Unknown,
}

/// A loop that was executed for an arbitrary iteration.
pub struct Loop<'a> {
    pub entry: LoopEntry<'a>,
    pub body: Rc<Scope>,
    pub iteration: Term,
    pub carries: Vec<Carry>,
    pub memories: Vec<LoopMemory>,
    pub end_time: usize,
}

impl Loop<'_> {
    pub fn memory(&self, storage: StorageId) -> Option<&LoopMemory> {
        self.memories.iter().find(|memory| memory.entry.storage == storage)
    }
}

impl<'a> Executor<'_, 'a> {
    pub(super) fn counted_loop(
        &mut self,
        frame: &mut Frame<'a>,
        unsigned: bool,
        instance: &Instance<'a>,
    ) -> Result<Vec<Symbolic>, Halt> {
        let (world, d, op) = (self.world, &self.world.terms, instance.op);
        let bits = instance.types[op.operands[0]].element().bits();
        let counter = Counter::new(d, unsigned, bits, &world.operands(instance, self.scope.lane, &[]));
        self.forbid(counter.undefined, &[], "has a poison bound or a step below 1", op.span);
        let count = d.range(counter.count(d));
        let affordable = |times: i128| times.saturating_mul(self.repetitions) <= MAX_REPETITIONS;
        let times = match world.mode.loops {
            _ if count.greatest <= 0 || count.only() == Some(1) => count.greatest,
            Loops::UnrollConstant | Loops::Bounded(_) if affordable(count.greatest) => count.greatest,
            Loops::Bounded(bound) if count.least <= bound.into() && affordable(bound.into()) => bound.into(),
            _ => return self.induct(frame, instance, &counter),
        };
        if times < count.greatest {
            self.execution.truncated = true;
            self.forbid(counter.reaches(d, d.int(times)), &[], "runs more often than the bound", op.span);
        }
        let outer = self.repetitions;
        self.repetitions *= times.max(1);
        let mut carried: Vec<_> = instance.operands[3..].iter().copied().map(Symbolic::Tile).collect();
        for iteration in (0..times).map(|iteration| d.int(iteration)) {
            let value = self.tile(TileKind::Scalar(d.clean(counter.value(d, iteration))));
            let reached = counter.reaches(d, iteration);
            let arguments = std::iter::once(value).chain(carried.iter().cloned()).collect();
            let next = self.block_if(reached, frame, &op.regions[0], arguments)?;
            carried = self.merge(reached, next, (reached != Term::TRUE).then_some(carried));
        }
        self.repetitions = outer;
        Ok(carried)
    }

    fn induct(
        &mut self,
        frame: &mut Frame<'a>,
        instance: &Instance<'a>,
        counter: &Counter<Terms>,
    ) -> Result<Vec<Symbolic>, Halt> {
        let (world, d, op) = (self.world, &self.world.terms, instance.op);
        let (body, outer) = (&op.regions[0], self.scope.clone());
        let entry = LoopEntry {
            number: self.loop_count,
            op,
            scope: outer.clone(),
            count: counter.count(d),
            initial: op
                .results
                .iter()
                .map(|&result| &instance.types[result])
                .zip(instance.operands[3..].iter().copied())
                .collect(),
            memories: self.written_in(frame, body).into_iter().map(|storage| world.now(self.side, storage)).collect(),
            time: self.time,
        };
        self.loop_count += 1;
        let plan = self.guide.plan(world, &entry);
        let own_iteration = || d.var(Slot::Iteration(outer.loops.len()), d.range(entry.count).greatest.min(1 << 64));
        let iteration = plan.partner.map_or_else(own_iteration, |partner| partner.iteration);
        let mut inner = outer.narrow(world, counter.reaches(d, iteration));
        inner.loops.push((entry.number, iteration));
        let inner = Rc::new(inner);
        let mut carries = assume_carries(world, &entry, &plan, &inner);
        let mut memories: Vec<_> =
            entry.memories.iter().map(|&moment| assume_memory(world, moment, &plan, &outer, &inner)).collect();

        memories.iter().for_each(|memory| world.replace(memory.entry, memory.head.clone(), Rc::new([])));
        if inner.path != Term::FALSE {
            let yielded = self.within(inner.clone(), |this| {
                let value = this.tile(TileKind::Scalar(d.clean(counter.value(d, iteration))));
                this.block(
                    frame,
                    body,
                    std::iter::once(value).chain(carries.iter().map(|carry| Symbolic::Tile(carry.head))),
                )
            })?;
            carries.iter_mut().zip(yielded).for_each(|(carry, next)| carry.next = next.tile());
        }
        for memory in &mut memories {
            memory.end = world.now(self.side, memory.entry.storage);
            world.replace(memory.entry, memory.last.clone(), outer.uniform.clone());
        }
        let results = carries.iter().map(|carry| Symbolic::Tile(carry.last)).collect();
        self.time += 1;
        self.execution.loops.push(Loop { entry, body: inner, iteration, carries, memories, end_time: self.time });
        Ok(results)
    }
}

fn assume_carries<'a>(world: &World<'a>, entry: &LoopEntry<'a>, plan: &LoopPlan, inner: &Scope) -> Vec<Carry> {
    let outer = &*entry.scope;
    let mut carries: Vec<Carry> = Vec::new();
    for (&(ty, initial), assumed) in entry.initial.iter().zip(&plan.carries) {
        let [head, last] = match assumed {
            CarryPlan::Invariant => [initial; 2],
            CarryPlan::Copy(earlier) => [carries[*earlier].head, carries[*earlier].last],
            CarryPlan::Follow(leader, split) => {
                let leader = plan.partner.expect("a leader is in the partner").carries[*leader];
                let piece = |whole| TileKind::Piece { whole, split: split.clone(), shape: ty.shape(), holder: None };
                [leader.head, leader.last].map(|whole| world.add_tile(piece(whole), outer))
            }
            CarryPlan::Unknown { uniform, clean } => [inner, outer].map(|scope| {
                let elements = Unknown::new(&world.terms, range_of(ty.element(), false), !clean, scope.iterations());
                world.add_tile(TileKind::Unknown { elements, per_lane: !uniform }, outer)
            }),
        };
        carries.push(Carry { head, next: head, last });
    }
    carries
}

fn assume_memory(world: &World, entry: Moment, plan: &LoopPlan, outer: &Scope, inner: &Scope) -> LoopMemory {
    let leader =
        plan.partner.filter(|_| plan.shared.contains(&entry.storage)).and_then(|other| other.memory(entry.storage));
    let [head, last] = match leader {
        Some(leader) => [leader.head.clone(), leader.last.clone()],
        None => [inner, outer].map(|scope| world.unknown_contents(entry, scope.iterations())),
    };
    LoopMemory { entry, end: entry, head, last }
}
