//! Runs each lane until it needs the others, and steers it through loops, branches and calls.
//!
//! A race is found whatever the order of the lanes, and a run without one gives the same result in every order, so
//! one schedule stands for all.

use rustc_hash::FxHashMap;

use super::{
    audit::{Occasion, Overwrite},
    concrete::{Cell, Concrete, Doubt, Number, Truth},
    environment::{Environment, Source},
    fault::{Fault, FaultCause, Site, Stop},
    lane::{Activation, Datum, Lane, Status},
    matmul,
    memory::Memory,
};
use crate::{
    ir::{Op, OpKind, Span, TileOp, Type, Value, VectorOp},
    limits::Deadline,
    semantics::{
        Domain, Element, Index, Operands,
        control::Counter,
        launch::{Launch, Role, Side},
        program::Program,
        tile,
    },
};

/// The most elements of one tile that a run will hold.
const MAX_TILE_ELEMENTS: i64 = 1 << 24;

/// How much a run may do.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// One step is an op or an element that it computes.
    pub steps: u64,
    pub deadline: Deadline,
}

impl Budget {
    pub(super) fn spend(&mut self, steps: u64) -> Result<(), Stop> {
        let left = self.steps.checked_sub(steps).ok_or(Stop::Exhausted)?;
        let poll = left >> 12 != self.steps >> 12;
        self.steps = left;
        if poll { self.deadline.check().map_err(|_| Stop::TimedOut) } else { Ok(()) }
    }
}

/// A run of one program, under way or ended.
pub struct Machine<'a> {
    pub(super) program: &'a Program<'a>,
    pub(super) launch: &'a Launch,
    pub(super) side: Side,
    pub(super) environment: &'a Environment,
    pub(super) domain: Concrete,
    pub(super) budget: Budget,
    pub lanes: Vec<Lane<'a>>,
    pub memory: Memory<'a>,
    /// The doubt in everything that decided a branch, an address or definedness.
    pub steering: Doubt,
    /// The undefined behaviour that ended the run, if any did.
    pub fault: Option<Fault>,
    /// What the first audit that failed found. It ends the run.
    pub overwrite: Option<Overwrite>,
    /// The last execution of each statement that stores.
    pub(super) last_stores: FxHashMap<Span, Occasion>,
}

impl<'a> Machine<'a> {
    /// Runs to the end or to a fault. Fails only for want of budget.
    pub fn run(
        program: &'a Program<'a>,
        launch: &'a Launch,
        side: Side,
        environment: &'a Environment,
        domain: Concrete,
        budget: Budget,
    ) -> Result<Self, Stop> {
        let memory = Memory::new(side, launch, environment);
        let (lanes, steering, fault, overwrite, last_stores) = Default::default();
        let mut machine = Self {
            program,
            launch,
            side,
            environment,
            domain,
            budget,
            lanes,
            memory,
            steering,
            fault,
            overwrite,
            last_stores,
        };
        match machine.start().and_then(|()| machine.schedule()) {
            Ok(()) => Ok(machine),
            Err(Stop::Fault(fault)) => Ok(Self { fault: Some(*fault), ..machine }),
            Err(stop) => Err(stop),
        }
    }

    /// The steps of its budget that the run did not need.
    pub fn steps_left(&self) -> u64 {
        self.budget.steps
    }

    /// Whether the storage exists outside the function.
    pub fn is_outside(&self, storage: crate::semantics::view::StorageId) -> bool {
        self.launch.buffers.get(storage).is_some()
    }

    fn start(&mut self) -> Result<(), Stop> {
        let function = self.program.function;
        for lane in 0..self.launch.lanes {
            let argument = |(position, role): (usize, &Role)| match *role {
                Role::LaneId => Ok(Datum::Scalar(Cell::clean(lane.into()))),
                Role::Buffer(id) => Ok(Datum::View(self.memory.allocation(id).view.clone())),
                Role::Uniform { .. } | Role::PerLane => {
                    let source = Source::Argument { position, lane: if *role == Role::PerLane { lane } else { 0 } };
                    input_tile(self.environment, &mut self.budget, source, &function.parameters[position].ty)
                }
            };
            let arguments = self.launch.roles.iter().enumerate().map(argument).collect::<Result<_, _>>()?;
            self.budget.spend(function.values.count() as u64)?;
            let calls = vec![Activation::new(function, self.program.body, arguments)];
            self.lanes.push(Lane { calls, status: Status::Running, events: Vec::new(), returned: Default::default() });
        }
        Ok(())
    }

    fn schedule(&mut self) -> Result<(), Stop> {
        loop {
            for lane in 0..self.lanes.len() {
                while self.lanes[lane].status == Status::Running && self.overwrite.is_none() {
                    self.step(lane)?;
                }
            }
            if self.overwrite.is_some() || self.lanes.iter().all(|lane| lane.status == Status::Finished) {
                return Ok(());
            }
            if self.lanes.iter().all(|lane| lane.status != Status::Running) {
                self.rendezvous()?;
            }
        }
    }

    pub(super) fn site(&self, lane: usize) -> Site {
        Site { lane: lane as u32, span: self.lanes[lane].top().op().span }
    }

    pub(super) fn decide(&mut self, condition: Truth) -> bool {
        self.steering = self.steering.taint(condition.doubt);
        condition.holds
    }

    /// Faults if `undefined` holds.
    pub(super) fn forbid(&mut self, lane: usize, undefined: Truth, what: &'static str) -> Result<(), Stop> {
        if self.decide(undefined) { Err(Stop::fault(self.site(lane), FaultCause::Undefined(what))) } else { Ok(()) }
    }

    fn step(&mut self, lane: usize) -> Result<(), Stop> {
        self.budget.spend(1)?;
        let d = self.domain;
        let op = self.lanes[lane].top().op();
        let results = match &op.kind {
            kind if tile::is_computation(kind) => self.compute(lane, op)?,
            OpKind::LaneId { upper_bound } => {
                let exceeded = upper_bound.is_some_and(|bound| bound < self.launch.lanes.into());
                self.forbid(lane, d.truth(exceeded), "has an upper bound below the number of lanes")?;
                vec![Datum::Scalar(Cell::clean(lane as i64))]
            }
            OpKind::MemRef(kind) => self.memref_op(lane, kind, op)?.into_iter().collect(),
            OpKind::If => {
                let condition = self.lanes[lane].top().operands(d).scalar(0);
                self.forbid(lane, condition.poison, "branches on poison")?;
                let region = &op.regions[usize::from(!self.decide(d.is_set(condition.value)))];
                self.lanes[lane].top_mut().enter(region, 0, []);
                return Ok(());
            }
            OpKind::For { .. } => return self.iterate(lane, 0, self.lanes[lane].top().get_all(&op.operands[3..])),
            OpKind::While => {
                let activation = self.lanes[lane].top_mut();
                activation.enter(&op.regions[0], 0, activation.get_all(&op.operands));
                return Ok(());
            }
            OpKind::Tile(TileOp::Forbid(breach, sentence)) => {
                let broken = self.lanes[lane].top().operands(d).scalar(0);
                if self.decide(d.or(broken.poison, d.is_set(broken.value))) {
                    return Err(Stop::fault(self.site(lane), FaultCause::Placement(*breach, sentence.clone())));
                }
                Vec::new()
            }
            OpKind::Tile(TileOp::Audit(audit)) => self.audit(lane, audit, op).map(|()| Vec::new())?,
            OpKind::Yield | OpKind::Condition | OpKind::Return => return self.leave(lane, op),
            OpKind::Warp { .. } | OpKind::Shuffle(_) | OpKind::Barrier => {
                self.lanes[lane].status = Status::Waiting;
                return Ok(());
            }
            OpKind::Call(name) if let Some((callee, body)) = self.program.callee(name) => {
                self.budget.spend(callee.values.count() as u64)?;
                let arguments = self.lanes[lane].top().get_all(&op.operands);
                self.lanes[lane].calls.push(Activation::new(callee, body, arguments));
                return Ok(());
            }
            OpKind::Call(_) | OpKind::Opaque { .. } => self.event(lane, op)?,
            _ => self.access(lane, op)?.into_iter().collect(),
        };
        self.lanes[lane].top_mut().finish(results);
        Ok(())
    }

    fn compute(&mut self, lane: usize, op: &Op) -> Result<Vec<Datum>, Stop> {
        let d = self.domain;
        let activation = self.lanes[lane].top();
        let (types, operands) = (&activation.function.values, activation.operands(d));
        let size = |value: Value| activation.get(value).cells().len() as u64;
        let (plain, work) = if op.kind == OpKind::Vector(VectorOp::Matmul) {
            let plain = matmul::plain_elements(d, activation, op, &mut self.budget)?;
            let others = size(op.operands[2]) - plain.iter().flatten().count() as u64;
            (plain, others * types[op.operands[0]].shape().last().map_or(1, |&depth| depth as u64) * 2)
        } else {
            // A reduction's work lies in its operand.
            (Vec::new(), op.operands.first().copied().map_or(0, size) / 2)
        };
        self.budget.spend(work)?;
        let mut plain = plain.into_iter();
        let hazard = tile::hazard(&op.kind);
        let mut undefined = d.truth(false);
        let mut results = Vec::with_capacity(op.results.len());
        for (result, &value) in op.results.iter().enumerate() {
            results.push(make_tile(&mut self.budget, &types[value], |index| {
                if hazard.is_some() {
                    undefined = d.or(undefined, tile::undefined(&d, op, types, index, &operands));
                }
                Ok(plain
                    .next()
                    .flatten()
                    .map_or_else(|| tile::element(&d, op, types, result, index, &operands), Cell::into))
            })?);
        }
        self.forbid(lane, undefined, hazard.unwrap_or_default())?;
        Ok(results)
    }

    /// Starts an iteration of the current loop, or ends the loop.
    fn iterate(&mut self, lane: usize, iteration: i64, carried: Vec<Datum>) -> Result<(), Stop> {
        let d = self.domain;
        let activation = self.lanes[lane].top();
        let op = activation.op();
        let bits = activation.function.values[op.operands[0]].element().bits();
        let counter = Counter::new(&d, op.kind == OpKind::For { unsigned: true }, bits, &activation.operands(d));
        self.forbid(lane, counter.undefined, "has a poison bound or a step below 1")?;
        if self.decide(counter.reaches(&d, d.number(iteration))) {
            let value = Datum::Scalar(d.clean(counter.value(&d, d.number(iteration))).into());
            self.lanes[lane].top_mut().enter(&op.regions[0], iteration, std::iter::once(value).chain(carried));
        } else {
            self.lanes[lane].top_mut().finish(carried);
        }
        Ok(())
    }

    /// Goes from one region of the current `while` to the other, or ends the loop.
    fn hand_over(&mut self, lane: usize, iteration: i64, terminator: &Op, mut values: Vec<Datum>) -> Result<(), Stop> {
        let regions = &self.lanes[lane].top().op().regions;
        if terminator.kind == OpKind::Yield {
            self.lanes[lane].top_mut().enter(&regions[0], iteration + 1, values);
            return Ok(());
        }
        let condition = Element::<Concrete>::from(values.remove(0).cells()[0]);
        self.forbid(lane, condition.poison, "branches on poison")?;
        if self.decide(self.domain.is_set(condition.value)) {
            self.lanes[lane].top_mut().enter(&regions[1], iteration, values);
        } else {
            self.lanes[lane].top_mut().finish(values);
        }
        Ok(())
    }

    /// Hands the operands of a terminator to the op around it.
    fn leave(&mut self, lane: usize, terminator: &Op) -> Result<(), Stop> {
        let state = &mut self.lanes[lane];
        let values = state.top().get_all(&terminator.operands);
        let frame = state.top_mut().frames.pop().expect("the terminator is in a frame");
        if terminator.kind == OpKind::Return {
            state.calls.pop();
        }
        match state.calls.last().map(|activation| &activation.op().kind) {
            None => (state.status, state.returned) = (Status::Finished, values),
            Some(OpKind::For { .. }) => return self.iterate(lane, frame.iteration + 1, values),
            Some(OpKind::While) => return self.hand_over(lane, frame.iteration, terminator, values),
            Some(OpKind::Warp { .. }) => return self.leave_warp(&values),
            Some(_) => state.top_mut().finish(values),
        }
        Ok(())
    }
}

/// Calls `visit` with each index of a tile of this shape, in row-major order.
pub(super) fn for_each_index(
    budget: &mut Budget,
    shape: &[i64],
    mut visit: impl FnMut(&[Number]) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let count = shape.iter().fold(1i64, |count, &extent| count.saturating_mul(extent));
    if count > MAX_TILE_ELEMENTS || count as u64 > budget.steps {
        return Err(Stop::Exhausted);
    }
    let mut index: Index<Concrete> = smallvec::smallvec![Concrete::default().int(0); shape.len()];
    for _ in 0..count {
        budget.spend(1)?;
        visit(&index)?;
        for (i, &extent) in index.iter_mut().zip(shape).rev() {
            i.value += 1;
            if i.value < extent.into() {
                break;
            }
            i.value = 0;
        }
    }
    Ok(())
}

pub(super) fn make_tile(
    budget: &mut Budget,
    ty: &Type,
    mut element: impl FnMut(&[Number]) -> Result<Element<Concrete>, Stop>,
) -> Result<Datum, Stop> {
    if let Type::Scalar(_) = ty {
        return Ok(Datum::Scalar(element(&[])?.into()));
    }
    let mut cells = Vec::new();
    for_each_index(budget, ty.shape(), |index| element(index).map(|element| cells.push(Cell::from(element))))?;
    Ok(Datum::Vector(cells.into()))
}

pub(super) fn input_tile(from: &Environment, budget: &mut Budget, source: Source, ty: &Type) -> Result<Datum, Stop> {
    let mut positions = 0..;
    let is_scalar = matches!(ty, Type::Scalar(_));
    make_tile(budget, ty, |_| {
        Ok(Cell::clean(from.element(source, positions.next().unwrap_or_default(), ty.element(), is_scalar)).into())
    })
}
