//! Executes the ops that touch memory or call out of the program.

use std::rc::Rc;

use super::{
    Footprint, Input, Point, Scope, Stored, TileId,
    execute::{Executor, Frame, Halt, Symbolic},
    inputs::range_of,
    tile::{Instance, Snapshot, TileKind, Unknown},
};
use crate::{
    ir::{Access, MemRefOp, Op, ScalarType, Span, Unsupported, Value},
    semantics::{
        Domain, Index, Operands, access,
        event::Signature,
        view::{self, StorageId, View},
    },
    term::{Slot, Term, Terms},
};

/// One cell of each element of one access, as the search for races needs it.
pub struct AccessRecord {
    pub storage: StorageId,
    /// How many loops around the access are also around the allocation, so that each iteration has its own storage.
    pub storage_depth: usize,
    pub footprint: Rc<Footprint>,
    /// What it writes; nothing if it reads.
    pub stored: Option<Stored>,
    pub scope: Rc<Scope>,
    pub time: usize,
    /// The time of the last barrier that every path to it passes; 0 if there is none.
    pub previous_barrier: usize,
    /// The time of the first barrier that every path from it passes; `usize::MAX` if there is none.
    pub next_barrier: usize,
    /// How many barriers stand before it in the program, on any path.
    pub barriers_before: usize,
    pub span: Span,
}

/// An unknown op or external call.
pub struct Event<'a> {
    pub signature: Signature<'a>,
    pub operands: Vec<EventOperand>,
    pub scope: Rc<Scope>,
    pub span: Span,
}

/// The elements that an event is given: those of `tile` at each `index` for which `exists` holds.
pub struct EventOperand {
    pub tile: TileId,
    pub index: Index<Terms>,
    pub exists: Term,
    /// The view that they are the contents of, if the operand is a memref.
    pub view: Option<Rc<View<Term>>>,
}

/// A buffer that the program allocates. Its first coordinate is the lane that did.
pub(super) struct Local {
    depth: usize,
    /// Whether [`super::World::lane`] has freed its buffer.
    freed: Term,
    /// False if it is on the stack or other lanes can see it.
    pub may_be_freed: bool,
}

impl<'a> Executor<'_, 'a> {
    fn view(&self, frame: &Frame, value: Value) -> Rc<View<Term>> {
        let Symbolic::View(view) = frame.get(value) else { unreachable!("the verifier checks for a memref") };
        self.world.view_at_lane(view, self.scope.lane)
    }

    fn snapshot(&self, view: Rc<View<Term>>) -> Snapshot {
        Snapshot { moment: self.world.now(self.side, view.storage), view, given: self.scope.uniform.clone() }
    }

    fn is_writable(&self, view: &View<Term>) -> bool {
        self.world.launch.buffers.get(view.storage).is_none_or(|buffer| buffer.writable)
    }

    fn is_freed(&self, view: &View<Term>) -> Term {
        self.locals.get(&view.storage).map_or(Term::FALSE, |local| self.world.at_lane(local.freed, view.origin[0]))
    }

    pub(super) fn access(&mut self, frame: &Frame, instance: Instance<'a>) -> Option<Symbolic> {
        let (world, d) = (self.world, &self.world.terms);
        let Instance { op, types, .. } = instance;
        let access = Access::of(op, types).expect("every other op was handled");
        let (view, index) = (self.view(frame, op.operands[access.buffer]), world.axes(types[access.tile].shape()));
        let touch = access::touch(d, &access, &view, &index, &world.operands(&instance, self.scope.lane, &index));
        let stored = access.stored.map(|position| instance.operands[position]);
        let read = stored.is_none().then(|| Box::new((access, self.snapshot(view.clone()))));
        let footprint = self.record(&view, &index, &touch.position, touch.active, stored, op.span);
        for (undefined, what) in
            [(touch.out_of_bounds, "is out of bounds"), (touch.undefined, "has an invalid mask or index")]
        {
            if let Some(hazard) = self.forbid(undefined, &index, what, op.span) {
                hazard.place = Some((view.storage, footprint.clone()));
            }
        }
        read.map(|read| self.tile(TileKind::Read(instance, read)))
    }

    /// Reads, or writes from `stored`, the element at `position` of `view` for each `index` where `active` holds.
    /// Returns the footprint of the first cell of each.
    fn record(
        &mut self,
        view: &View<Term>,
        index: &[Term],
        position: &[Term],
        active: Term,
        stored: Option<TileId>,
        span: Span,
    ) -> Rc<Footprint> {
        let (world, d) = (self.world, &self.world.terms);
        self.forbid(d.and(active, self.is_freed(view)), index, "uses a buffer that was freed", span);
        if stored.is_some() && !self.is_writable(view) {
            self.forbid(active, index, "writes a constant", span);
        }
        let guard = d.and(active, world.at_lane(self.scope.varying, self.scope.lane));
        let first = self.execution.accesses.len();
        for cell in 0..view.cells.per_element() {
            let point = Point { lane: self.scope.lane, index: index.into() };
            let footprint = Rc::new(Footprint { point, coordinates: view.locate(d, position, cell), guard });
            let stored = stored.map(|tile| Stored { tile, cells: view.cells, cell });
            stored.inspect(|&stored| world.write(self.side, view.storage, footprint.clone(), stored, &self.scope));
            self.unfenced.push(self.execution.accesses.len());
            self.execution.accesses.push(AccessRecord {
                storage: view.storage,
                storage_depth: self.locals.get(&view.storage).map_or(0, |local| local.depth),
                footprint,
                stored,
                scope: self.scope.clone(),
                time: self.time,
                previous_barrier: self.fences.last,
                next_barrier: usize::MAX,
                barriers_before: self.barrier_count,
                span,
            });
        }
        self.execution.accesses[first].footprint.clone()
    }

    /// An index that stands for every element of `view`, and whether that element exists.
    fn any_element(&self, view: &View<Term>) -> (Index<Terms>, Term) {
        let d = &self.world.terms;
        let extent = |size| d.range(size).greatest.min(crate::limits::MAX_EXTENT.into());
        let index: Index<Terms> =
            view.axes.iter().enumerate().map(|(k, axis)| d.var(Slot::Axis(k), extent(axis.size))).collect();
        let exists = d.all(index.iter().zip(&view.axes).map(|(&i, axis)| d.less(i, axis.size)));
        (index, exists)
    }

    fn read_all(&mut self, view: Rc<View<Term>>, span: Span) -> EventOperand {
        let (index, exists) = self.any_element(&view);
        self.record(&view, &index, &index, exists, None, span);
        let tile = self.tile(TileKind::Contents(self.snapshot(view.clone()))).tile();
        EventOperand { tile, index, exists, view: Some(view) }
    }

    fn write_all(&mut self, view: &View<Term>, tile: TileId, span: Span) {
        let (index, exists) = self.any_element(view);
        self.record(view, &index, &index, exists, Some(tile), span);
    }

    pub(super) fn memref_op(
        &mut self,
        frame: &Frame,
        kind: &MemRefOp,
        instance: &Instance<'a>,
    ) -> Result<Option<Symbolic>, Halt> {
        let (world, d) = (self.world, &self.world.terms);
        let Instance { op, types, .. } = *instance;
        let operands = world.operands(instance, self.scope.lane, &[]);
        let result_type = || types[op.results[0]].memref().expect("the op gives a memref");
        let view = match kind {
            MemRefOp::GetGlobal(name) => world.buffer_view(world.launch.buffers.global(self.side, name)),
            MemRefOp::Alloc { on_stack, .. } => {
                let (sizes, invalid) = view::new_sizes(d, result_type(), 0, &operands);
                self.forbid(invalid, &[], "is given an invalid size", op.span);
                self.allocate(result_type().element, &sizes, *on_stack)
            }
            MemRefOp::Dealloc => return self.free(&self.view(frame, op.operands[0]), op.span).map(|()| None),
            MemRefOp::Dim => {
                let (size, undefined) = view::dimension(d, &self.view(frame, op.operands[0]), operands.scalar(1));
                self.forbid(undefined, &[], "names no axis", op.span);
                return Ok(Some(self.tile(TileKind::Scalar(size))));
            }
            MemRefOp::Copy => {
                let [source, target] = [0, 1].map(|position| self.view(frame, op.operands[position]));
                self.forbid(source.mismatches(d, &target.sizes()), &[], "copies between different shapes", op.span);
                let contents = self.read_all(source, op.span);
                self.write_all(&target, contents.tile, op.span);
                return Ok(None);
            }
            MemRefOp::Cast | MemRefOp::Subview { .. } | MemRefOp::View => {
                let (view, undefined) =
                    view::derive(d, kind, &self.view(frame, op.operands[0]), result_type(), &operands);
                self.forbid(undefined, &[], "does not fit its source", op.span);
                Rc::new(view)
            }
        };
        Ok(Some(Symbolic::View(view)))
    }

    fn allocate(&mut self, element: ScalarType, sizes: &[Term], on_stack: bool) -> Rc<View<Term>> {
        let count = self.local_counts.entry((element, sizes.len())).or_default();
        let storage = self.world.local_storage(element, sizes.len(), *count);
        *count += 1;
        let scope = Some(&*self.scope).filter(|_| self.program.function.tiling.is_none());
        self.world.create_local(self.side, storage, element, 1 + sizes.len(), scope);
        self.locals
            .insert(storage, Local { depth: self.scope.loops.len(), freed: Term::FALSE, may_be_freed: !on_stack });
        Rc::new(self.world.grid_view(storage, element, &[self.scope.lane], sizes))
    }

    fn free(&mut self, view: &View<Term>, span: Span) -> Result<(), Halt> {
        let d = &self.world.terms;
        let is_interior = d.any(view.origin.iter().skip(1).map(|&coordinate| d.differ(coordinate, d.int(0))));
        self.forbid(d.or(self.is_freed(view), is_interior), &[], "frees what is not a live allocation", span);
        match self.locals.get_mut(&view.storage) {
            Some(local) if local.may_be_freed && local.depth == self.scope.loops.len() => {
                local.freed = d.or(local.freed, self.scope.path);
                Ok(())
            }
            _ => {
                let construct = "freeing a buffer that this lane did not take from `memref.alloc` in the same loop";
                Err(Halt::Unsupported(self.side, Unsupported::new(construct, span)))
            }
        }
    }

    /// An event's outputs are the same symbols as those of the other side's event with the same number. That is
    /// right as long as the events so far are the same, which the checker goes on to prove.
    pub(super) fn event(&mut self, frame: &Frame<'a>, op: &'a Op) -> Vec<Symbolic> {
        let (world, function) = (self.world, frame.function);
        let (event, prefix) = (self.execution.events.len(), self.scope.iterations());
        let output = |slot, ty, bounded| {
            let value = world.input(Input::Output { event, slot }, ty, range_of(ty, bounded));
            TileKind::Unknown { elements: Unknown { value, poison: None, prefix: prefix.clone() }, per_lane: true }
        };
        let operand = |&value: &Value| match frame.get(value) {
            Symbolic::View(_) => self.read_all(self.view(frame, value), op.span),
            &Symbolic::Tile(tile) => {
                EventOperand { tile, index: world.axes(function.values[value].shape()), exists: Term::TRUE, view: None }
            }
        };
        let operands: Vec<_> = op.operands.iter().map(operand).collect();
        for (slot, operand) in (op.results.len()..).zip(&operands) {
            if let Some(view) = operand.view.as_ref().filter(|view| self.is_writable(view)) {
                self.write_all(view, self.tile(output(slot, view.cells.element, false)).tile(), op.span);
            }
        }
        let signature = Signature::of(op, function);
        self.execution.events.push(Event { signature, operands, scope: self.scope.clone(), span: op.span });
        let result = |(slot, &value): (usize, &Value)| {
            self.tile(output(slot, function.values[value].element(), self.program.is_address(function, value)))
        };
        op.results.iter().enumerate().map(result).collect()
    }
}
