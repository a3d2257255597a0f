//! Runs the ops that touch memory or call out of the program.

use std::rc::Rc;

use super::{
    concrete::{Cell, Concrete, Doubt, Number},
    environment::Source,
    fault::{FaultCause, Place, Site, Stop},
    lane::{Datum, Event},
    machine::{Machine, for_each_index, input_tile, make_tile},
    memory::Memory,
};
use crate::{
    ir::{Access, MemRefOp, Op, Shape},
    limits::MAX_EXTENT,
    semantics::{
        Domain, Element, Index, Operands, access,
        view::{self, View},
    },
};

/// One lane's way into memory during one op.
struct Port<'p, 'a> {
    memory: &'p mut Memory<'a>,
    steering: &'p mut Doubt,
    site: Site,
    /// The first fault of a read, which the semantics has no way to pass on.
    stop: Option<Stop>,
}

impl Port<'_, '_> {
    fn address(&mut self, coordinates: &[Number]) -> i64 {
        *self.steering = self.steering.taint(coordinates[0].doubt);
        coordinates[0].value as i64
    }

    fn read(&mut self, view: &View<Number>, coordinates: &[Number]) -> Element<Concrete> {
        let address = self.address(coordinates);
        self.read_cell(view, address)
    }

    fn read_cell(&mut self, view: &View<Number>, address: i64) -> Element<Concrete> {
        let cell = self.memory.read(view.storage, address, self.site);
        cell.map_err(|stop| self.stop.get_or_insert(stop)).unwrap_or_default().into()
    }

    /// Writes `stored` to the element whose first cell is at `address`, or reads that element.
    #[inline]
    fn transfer(&mut self, view: &View<Number>, address: i64, stored: Option<Cell>) -> Result<Element<Concrete>, Stop> {
        let d = Concrete::default();
        if view.cells.per_element() == 1 {
            return match stored {
                Some(cell) => self.memory.write(view.storage, address, cell, self.site).map(|()| cell.into()),
                None => {
                    self.memory.read(view.storage, address, self.site).map(|cell| view.cells.join(&d, |_| cell.into()))
                }
            };
        }
        let Some(stored) = stored.map(Element::from) else {
            let element = view.cells.join(&d, |cell| self.read_cell(view, address + i64::from(cell)));
            return self.checked(element);
        };
        for cell in 0..view.cells.per_element() {
            self.memory.write(
                view.storage,
                address + i64::from(cell),
                view.cells.split(&d, stored, cell).into(),
                self.site,
            )?;
        }
        Ok(stored)
    }

    fn checked<T>(&mut self, value: T) -> Result<T, Stop> {
        self.stop.take().map_or(Ok(value), Err)
    }

    fn store(&mut self, view: &View<Number>, position: &[Number], element: Element<Concrete>) -> Result<(), Stop> {
        let address = self.address(&view.locate(&Concrete::default(), position, 0));
        self.transfer(view, address, Some(element.into())).map(drop)
    }
}

/// The addresses of an access that skips no element and meets no doubt, which is the common case and needs no
/// check of each element.
struct Walk {
    first: i64,
    steps: Shape,
}

impl Walk {
    /// Positions only grow with the index, so it is enough that the first and the last element are in order.
    fn of(access: &Access, view: &View<Number>, shape: &[i64], operands: &impl Operands<Concrete>) -> Option<Self> {
        let d = Concrete::default();
        let address = |index: &dyn Fn(usize) -> i64| {
            let index: Index<Concrete> = (0..shape.len()).map(|axis| d.number(index(axis))).collect();
            let touch = access::touch(&d, access, view, &index, operands);
            let cell = view.locate(&d, &touch.position, 0)[0];
            let is_plain = d.and(touch.active, d.not(d.or(touch.out_of_bounds, touch.undefined)));
            (is_plain.holds && is_plain.doubt.taint(cell.doubt).is_none()).then_some(cell.value as i64)
        };
        if access.mask.is_some() || shape.iter().product::<i64>() < 8 {
            return None;
        }
        address(&|axis| shape[axis] - 1)?;
        let first = address(&|_| 0)?;
        let step = |along: usize| Some(address(&|axis| i64::from(axis == along).min(shape[axis] - 1))? - first);
        Some(Self { first, steps: (0..shape.len()).map(step).collect::<Option<_>>()? })
    }

    fn address(&self, index: &[Number]) -> i64 {
        index.iter().zip(&self.steps).fold(self.first, |sum, (i, step)| sum + i.value as i64 * step)
    }
}

fn numbers(values: &[Number]) -> Vec<i64> {
    values.iter().map(|number| number.value as i64).collect()
}

impl<'a> Machine<'a> {
    pub(super) fn access(&mut self, lane: usize, op: &Op) -> Result<Option<Datum>, Stop> {
        let (d, site) = (self.domain, self.site(lane));
        let activation = self.lanes[lane].top();
        let (types, operands) = (&activation.function.values, activation.operands(d));
        let access = Access::of(op, types).expect("every other op was handled");
        let view = activation.get(op.operands[access.buffer]).view();
        let mut port = Port { memory: &mut self.memory, steering: &mut self.steering, site, stop: None };
        let stored_cells = access.stored.map(|position| activation.get(op.operands[position]).cells());
        let walk = Walk::of(&access, view, types[access.tile].shape(), &operands);
        let mut count = 0;
        let tile = make_tile(&mut self.budget, &types[access.tile], |index| {
            count += 1;
            if let Some(walk) = &walk {
                return port.transfer(view, walk.address(index), stored_cells.map(|cells| cells[count - 1]));
            }
            let touch = access::touch(&d, &access, view, index, &operands);
            for condition in [touch.active, touch.out_of_bounds, touch.undefined] {
                *port.steering = port.steering.taint(condition.doubt);
            }
            if touch.undefined.holds {
                return Err(Stop::fault(
                    site,
                    FaultCause::Undefined("has a poison mask or index, or its index overflows"),
                ));
            }
            if touch.out_of_bounds.holds {
                let buffer = port.memory.name_at(view.storage, view.origin[0].value as i64);
                let place = Place { buffer, element: numbers(&touch.position) };
                return Err(Stop::fault(site, FaultCause::OutOfBounds { place, shape: numbers(&view.sizes()) }));
            }
            let Some(stored) = access.stored else {
                let element = access::read(&d, &access, view, index, &touch, &operands, |at| port.read(view, at));
                return port.checked(element);
            };
            let element = operands.element(stored, index);
            if touch.active.holds {
                port.store(view, &touch.position, element)?;
            }
            Ok(element)
        })?;
        if access.stored.is_some() && activation.function.tiling.is_some() {
            self.last_stores.insert(op.span, self.lanes[lane].occasion());
        }
        Ok(access.stored.is_none().then_some(tile))
    }

    pub(super) fn memref_op(&mut self, lane: usize, kind: &MemRefOp, op: &Op) -> Result<Option<Datum>, Stop> {
        let d = self.domain;
        let activation = self.lanes[lane].top();
        let operands = activation.operands(d);
        let view_at = |position: usize| activation.get(op.operands[position]).view().clone();
        let types = &activation.function.values;
        let result_type = || types[op.results[0]].memref().expect("the op gives a memref");
        let view = match kind {
            MemRefOp::GetGlobal(name) => {
                self.memory.allocation(self.launch.buffers.global(self.side, name)).view.clone()
            }
            MemRefOp::Alloc { .. } => {
                let ty = result_type();
                let (sizes, invalid) = view::new_sizes(&d, ty, 0, &operands);
                self.forbid(lane, invalid, "is given an invalid size")?;
                if sizes.iter().fold(1i128, |count, size| count.saturating_mul(size.value.max(1))) >= MAX_EXTENT.into()
                {
                    return Err(Stop::Exhausted);
                }
                self.memory.allocate(ty.element, numbers(&sizes), op.span)?
            }
            MemRefOp::Dealloc => {
                let freed = self.memory.free(view_at(0).storage);
                return self.forbid(lane, d.truth(!freed), "frees what is not a live allocation").map(|()| None);
            }
            MemRefOp::Dim => {
                let (size, undefined) = view::dimension(&d, &view_at(0), operands.scalar(1));
                return self.forbid(lane, undefined, "names no axis").map(|()| Some(Datum::Scalar(size.into())));
            }
            MemRefOp::Copy => {
                let (source, target) = (view_at(0), view_at(1));
                self.forbid(lane, source.mismatches(&d, &target.sizes()), "copies between different shapes")?;
                let contents = self.read_all(lane, &source)?;
                return self.write_all(lane, &target, |position| contents[position as usize]).map(|()| None);
            }
            MemRefOp::Cast | MemRefOp::Subview { .. } | MemRefOp::View => {
                let (view, undefined) = view::derive(&d, kind, &view_at(0), result_type(), &operands);
                self.forbid(lane, undefined, "does not fit its source")?;
                Rc::new(view)
            }
        };
        Ok(Some(Datum::View(view)))
    }

    /// Records an unknown op or external call, which reads and then overwrites every memref that it is given.
    pub(super) fn event(&mut self, lane: usize, op: &'a Op) -> Result<Vec<Datum>, Stop> {
        let (function, environment) = (self.lanes[lane].top().function, self.environment);
        let call = self.lanes[lane].events.len();
        let source = |slot| Source::Call { lane: lane as u32, call, slot };
        let mut operands = Vec::new();
        for datum in self.lanes[lane].top().get_all(&op.operands) {
            self.budget.spend(8 + datum.cells().len() as u64)?;
            let cells =
                if let Datum::View(view) = &datum { self.read_all(lane, view)? } else { datum.cells().to_vec() };
            operands.push((datum, cells));
        }
        for (slot, (datum, _)) in (op.results.len()..).zip(&operands) {
            if let Datum::View(view) = datum
                && self.memory.is_writable(view.storage)
            {
                let left =
                    |position| Cell::clean(environment.element(source(slot), position, view.cells.element, false));
                self.write_all(lane, view, left)?;
            }
        }
        self.lanes[lane].events.push(Event { function, op, operands });
        let result = |(slot, &value)| input_tile(environment, &mut self.budget, source(slot), &function.values[value]);
        op.results.iter().enumerate().map(result).collect()
    }

    fn read_all(&mut self, lane: usize, view: &View<Number>) -> Result<Vec<Cell>, Stop> {
        let (d, site) = (self.domain, self.site(lane));
        let mut port = Port { memory: &mut self.memory, steering: &mut self.steering, site, stop: None };
        view.axes.iter().for_each(|axis| *port.steering = port.steering.taint(axis.size.doubt));
        let mut contents = Vec::new();
        for_each_index(&mut self.budget, &numbers(&view.sizes()), |position| {
            contents.push(access::load(&d, view, position, |at| port.read(view, at)).into());
            port.checked(())
        })?;
        Ok(contents)
    }

    /// Stores `element(k)` at each row-major position `k`.
    fn write_all(&mut self, lane: usize, view: &View<Number>, element: impl Fn(i64) -> Cell) -> Result<(), Stop> {
        let site = self.site(lane);
        let mut port = Port { memory: &mut self.memory, steering: &mut self.steering, site, stop: None };
        let mut positions = 0..;
        for_each_index(&mut self.budget, &numbers(&view.sizes()), |position| {
            port.store(view, position, element(positions.next().unwrap_or_default()).into())
        })
    }
}
