//! Executes loops: by unrolling, or once for an arbitrary iteration.
//!
//! For an arbitrary iteration, whatever the loop changes becomes unknown at its head, unless a [`Guide`] says to
//! assume something about it. The assumptions are recorded in the [`Loop`], and the guide must then prove them.

use std::rc::Rc;

use super::{
    Input, Loops, Moment, Scope, TileId, World,
    execute::{Executor, Frame, Halt, Symbolic},
    inputs::range_of,
    tile::{Instance, TileKind, Unknown},
    written::Written,
};
use crate::{
    ir::{Distribution, Op, OpKind, ScalarType, Type},
    semantics::{Domain, control::Counter, view::StorageId},
    term::{Range, Slot, Term},
};

/// The most times that unrolling may repeat an op.
const MAX_REPETITIONS: i128 = 4096;

/// Runs one iteration, given its number and the carried values, and returns the next ones.
type Body<'b, 'a> =
    dyn Fn(&mut Executor<'_, 'a>, &mut Frame<'a>, Term, Vec<Symbolic>) -> Result<Vec<Symbolic>, Halt> + 'b;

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
    /// The part of each that it may write.
    pub extents: Vec<Written>,
    pub time: usize,
}

impl LoopEntry<'_> {
    /// Whether it is a `for` whose body yields this carried value as it was given.
    pub fn is_invariant(&self, position: usize) -> bool {
        let body = &self.op.regions[0];
        self.op.kind != OpKind::While && body.yielded()[position] == body.arguments[1 + position]
    }
}

pub struct LoopPlan<'p, 'a> {
    /// A loop of the other side that runs the same iterations.
    pub partner: Option<&'p Loop<'a>>,
    pub carries: Vec<CarryPlan>,
    /// The storage that holds what it does in the partner, in the part that this loop may write.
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
            _ => {
                let (_, last) = self.induct(
                    frame,
                    instance,
                    counter.count(d),
                    &|_, iteration| counter.reaches(d, iteration),
                    &|this, frame, iteration, head| {
                        let value = this.tile(TileKind::Scalar(d.clean(counter.value(d, iteration))));
                        this.block(frame, &op.regions[0], std::iter::once(value).chain(head))
                    },
                )?;
                return Ok(last);
            }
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
            let arguments = std::iter::once(value).chain(carried.iter().cloned());
            let next = self.only_if(reached, |this| this.block(frame, &op.regions[0], arguments))?;
            carried = self.merge(reached, next, (reached != Term::TRUE).then_some(carried));
        }
        self.repetitions = outer;
        Ok(carried)
    }

    /// A `while` loop is a loop of an unknown count, whose condition holds in every iteration and fails after the last.
    /// Those are hazards: facts about the count in BEFORE, and obligations in AFTER, which takes on BEFORE's count.
    pub(super) fn while_loop(&mut self, frame: &mut Frame<'a>, instance: &Instance<'a>) -> Result<Vec<Symbolic>, Halt> {
        let (world, d, op) = (self.world, &self.world.terms, instance.op);
        let initial: Vec<_> = instance.operands.iter().copied().map(Symbolic::Tile).collect();
        if let Loops::Bounded(bound) = world.mode.loops
            && self.repetitions * i128::from(bound) <= MAX_REPETITIONS
        {
            return self.unroll_while(frame, op, initial, bound);
        }
        let symbol =
            world.input(Input::TripCount(self.side, self.loop_count), ScalarType::Index, Range::new(0, 1 << 64));
        let own_count = d.apply(symbol, &[&self.scope.iterations()[..], &[self.scope.lane]].concat());
        let (count, last) = self.induct(
            frame,
            instance,
            own_count,
            &|count, iteration| d.less(iteration, count),
            &|this, frame, _, head| {
                let (goes_on, passed) = this.test(frame, op, head)?;
                this.forbid(d.not(goes_on), &[], "ends earlier than in BEFORE", op.span);
                this.block(frame, &op.regions[1], passed)
            },
        )?;
        let last = self.merge(d.less(d.int(0), count), Some(last), Some(initial));
        let (goes_on, results) = self.test(frame, op, last)?;
        self.forbid(goes_on, &[], "runs longer than in BEFORE", op.span);
        Ok(results)
    }

    /// Runs the first region of a `while`: whether the loop goes on, and the values passed on.
    fn test(
        &mut self,
        frame: &mut Frame<'a>,
        op: &'a Op,
        carried: Vec<Symbolic>,
    ) -> Result<(Term, Vec<Symbolic>), Halt> {
        let mut passed = self.block(frame, &op.regions[0], carried)?;
        let flag = self.world.element(passed.remove(0).tile(), self.scope.lane, &[]);
        self.forbid(flag.poison, &[], "branches on poison", op.span);
        Ok((self.world.terms.is_set(flag.value), passed))
    }

    /// Runs a `while` for at most `times` more iterations.
    fn unroll_while(
        &mut self,
        frame: &mut Frame<'a>,
        op: &'a Op,
        carried: Vec<Symbolic>,
        times: i64,
    ) -> Result<Vec<Symbolic>, Halt> {
        let (goes_on, passed) = self.test(frame, op, carried)?;
        if times == 0 {
            self.execution.truncated |= self.forbid(goes_on, &[], "runs more often than the bound", op.span).is_some();
            return Ok(passed);
        }
        let later = self.only_if(goes_on, |this| {
            let outer = this.repetitions;
            this.repetitions *= i128::from(times);
            let next = this.block(frame, &op.regions[1], passed.clone())?;
            this.repetitions = outer;
            this.unroll_while(frame, op, next, times - 1)
        })?;
        Ok(self.merge(goes_on, later, Some(passed)))
    }

    /// Executes an arbitrary iteration of a loop of `count` iterations. `reaches` tells from the count whether an
    /// iteration runs. Returns the count, which is the partner's for a `while`, and the last carried values.
    fn induct(
        &mut self,
        frame: &mut Frame<'a>,
        instance: &Instance<'a>,
        count: Term,
        reaches: &dyn Fn(Term, Term) -> Term,
        body: &Body<'_, 'a>,
    ) -> Result<(Term, Vec<Symbolic>), Halt> {
        let (world, d, op) = (self.world, &self.world.terms, instance.op);
        let outer = self.scope.clone();
        let carried = op.operands.iter().zip(&instance.operands).skip(if op.kind == OpKind::While { 0 } else { 3 });
        let written = self.written_in(frame, op);
        let mut entry = LoopEntry {
            number: self.loop_count,
            op,
            scope: outer.clone(),
            count,
            initial: carried.map(|(&value, &tile)| (&instance.types[value], tile)).collect(),
            memories: written.keys().map(|&storage| world.now(self.side, storage)).collect(),
            extents: written.into_values().collect(),
            time: self.time,
        };
        self.loop_count += 1;
        let plan = self.guide.plan(world, &entry);
        entry.count = plan.partner.filter(|_| op.kind == OpKind::While).map_or(count, |partner| partner.entry.count);
        let own_iteration = || d.var(Slot::Iteration(outer.loops.len()), d.range(count).greatest.min(1 << 64));
        let iteration = plan.partner.map_or_else(own_iteration, |partner| partner.iteration);
        let mut inner = outer.narrow(world, reaches(entry.count, iteration));
        inner.loops.push((entry.number, iteration));
        let inner = Rc::new(inner);
        let mut carries = assume_carries(world, &entry, &plan, &inner);
        let mut memories: Vec<_> =
            entry.memories.iter().map(|&moment| assume_memory(world, moment, &plan, &outer, &inner)).collect();

        for (memory, extent) in memories.iter().zip(&entry.extents) {
            world.replace(memory.entry, memory.head.clone(), extent, Rc::new([]));
        }
        if inner.path != Term::FALSE {
            let head = carries.iter().map(|carry| Symbolic::Tile(carry.head)).collect();
            let yielded = self.within(inner.clone(), |this| body(this, frame, iteration, head))?;
            carries.iter_mut().zip(yielded).for_each(|(carry, next)| carry.next = next.tile());
        }
        for (memory, extent) in memories.iter_mut().zip(&entry.extents) {
            memory.end = world.now(self.side, memory.entry.storage);
            world.replace(memory.entry, memory.last.clone(), extent, outer.uniform.clone());
        }
        let results = (entry.count, carries.iter().map(|carry| Symbolic::Tile(carry.last)).collect());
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
