//! The state of one lane, kept explicitly so that it can wait for the others at any op.

use std::rc::Rc;

use super::concrete::{Cell, Concrete, Number};
use crate::{
    ir::{Block, Function, Op, ScalarOp, ScalarType, Value},
    semantics::{Domain, Element, Operands, scalar, view::View},
};

/// The value of an SSA name.
#[derive(Clone, Debug)]
pub enum Datum {
    Scalar(Cell),
    /// Elements in row-major order.
    Vector(Rc<[Cell]>),
    View(Rc<View<Number>>),
}

impl Datum {
    /// The elements of a scalar or vector.
    pub fn cells(&self) -> &[Cell] {
        match self {
            Self::Scalar(cell) => std::slice::from_ref(cell),
            Self::Vector(cells) => cells,
            Self::View(_) => &[],
        }
    }

    pub fn view(&self) -> &Rc<View<Number>> {
        if let Self::View(view) = self { view } else { unreachable!("the verifier checks for a memref") }
    }
}

/// A block under way. `next` stays on an op until that op, with its regions, is finished.
pub struct Frame<'a> {
    pub block: &'a Block,
    pub next: usize,
    pub iteration: i64,
}

/// A function under way.
pub struct Activation<'a> {
    pub function: &'a Function,
    pub values: Vec<Datum>,
    pub frames: Vec<Frame<'a>>,
}

impl<'a> Activation<'a> {
    pub fn new(function: &'a Function, body: &'a Block, arguments: Vec<Datum>) -> Self {
        let values = vec![Datum::Scalar(Cell::default()); function.values.count()];
        let mut activation = Self { function, values, frames: Vec::new() };
        activation.enter(body, 0, arguments);
        activation
    }

    pub fn op(&self) -> &'a Op {
        let frame = self.frames.last().expect("an activation ends with its last frame");
        &frame.block.ops[frame.next]
    }

    pub fn get(&self, value: Value) -> &Datum {
        &self.values[value.index()]
    }

    pub fn get_all(&self, values: &[Value]) -> Vec<Datum> {
        values.iter().map(|&value| self.get(value).clone()).collect()
    }

    pub fn enter(&mut self, block: &'a Block, iteration: i64, arguments: impl IntoIterator<Item = Datum>) {
        self.bind(&block.arguments, arguments);
        self.frames.push(Frame { block, next: 0, iteration });
    }

    /// Ends the current op with these results.
    pub fn finish(&mut self, results: impl IntoIterator<Item = Datum>) {
        self.bind(&self.op().results, results);
        self.frames.last_mut().expect("the op is in a frame").next += 1;
    }

    fn bind(&mut self, names: &[Value], data: impl IntoIterator<Item = Datum>) {
        names.iter().zip(data).for_each(|(name, datum)| self.values[name.index()] = datum);
    }

    /// The operands of the current op.
    pub fn operands(&self, domain: Concrete) -> OperandData<'_> {
        OperandData { domain, activation: self, op: self.op() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    /// At an op that needs other lanes.
    Waiting,
    /// At a warp op whose region lane 0 is running.
    Parked,
    Finished,
}

/// One execution of an unknown op or external call.
pub struct Event<'a> {
    pub function: &'a Function,
    pub op: &'a Op,
    /// For each operand, its value and its elements; those of a memref are its contents at the time.
    pub operands: Vec<(Datum, Vec<Cell>)>,
}

pub struct Lane<'a> {
    pub calls: Vec<Activation<'a>>,
    pub status: Status,
    pub events: Vec<Event<'a>>,
    pub returned: Vec<Datum>,
}

impl<'a> Lane<'a> {
    pub fn top(&self) -> &Activation<'a> {
        self.calls.last().expect("a finished lane is not run")
    }

    pub fn top_mut(&mut self) -> &mut Activation<'a> {
        self.calls.last_mut().expect("a finished lane is not run")
    }

    /// Whether both lanes wait at one op, in the same iteration of every loop around it.
    pub fn waits_with(&self, other: &Self) -> bool {
        fn position(lane: &Lane) -> impl Iterator<Item = (*const Block, usize, i64)> {
            let frames = lane.calls.iter().flat_map(|activation| &activation.frames);
            frames.map(|frame| (std::ptr::from_ref(frame.block), frame.next, frame.iteration))
        }
        self.status == Status::Waiting && other.status == Status::Waiting && position(self).eq(position(other))
    }
}

pub struct OperandData<'a> {
    domain: Concrete,
    activation: &'a Activation<'a>,
    op: &'a Op,
}

/// The element at `index` of a tile of this shape; anything if the index is outside.
#[inline]
pub fn element_of(datum: &Datum, shape: &[i64], index: &[Number]) -> Element<Concrete> {
    let step = |sum: i64, (i, &extent): (&Number, &i64)| sum.wrapping_mul(extent).wrapping_add(i.value as i64);
    let position = index.iter().zip(shape).fold(0, step);
    let element: Element<Concrete> = datum.cells().get(position as usize).copied().unwrap_or_default().into();
    if index.iter().all(|i| i.doubt.is_none()) { element } else { doubted_by(index, element) }
}

#[cold]
fn doubted_by(index: &[Number], element: Element<Concrete>) -> Element<Concrete> {
    let d = Concrete::default();
    index.iter().fold(element, |element, &i| d.branch(d.equal(i, i), || element, || element))
}

impl Operands<Concrete> for OperandData<'_> {
    fn element(&self, position: usize, index: &[Number]) -> Element<Concrete> {
        let value = self.op.operands[position];
        element_of(self.activation.get(value), self.activation.function.values[value].shape(), index)
    }

    fn fold(
        &self,
        op: ScalarOp,
        ty: ScalarType,
        start: Option<Element<Concrete>>,
        count: i64,
        item: &dyn Fn(Number) -> Element<Concrete>,
    ) -> Element<Concrete> {
        let d = &self.domain;
        let items = start.into_iter().chain((0..count).map(|position| item(d.number(position))));
        items.reduce(|so_far, next| scalar::apply(d, op, ty, ty, &[so_far, next])).expect("no vector is empty")
    }
}
