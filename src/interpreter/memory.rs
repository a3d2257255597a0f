//! Sparse memory that notices races. Only the cells that a run touches exist.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{
    concrete::{Cell, Concrete, Number},
    environment::{Environment, Source},
    fault::{FaultCause, Place, Site, Stop},
};
use crate::{
    ir::{ScalarType, Span},
    semantics::{
        Domain, Element, Index, access,
        buffers::{Buffers, Contents},
        launch::Side,
        tile::constant_element,
        view::{Cells, StorageId, View},
    },
};

/// The most cells that a run may touch.
const MAX_CELLS: usize = 1 << 23;

/// A dense buffer within some storage.
#[derive(Clone)]
pub struct Allocation {
    pub name: String,
    pub view: Rc<View<Number>>,
    pub shape: Vec<i64>,
}

impl Allocation {
    /// The row-major position of the element that holds `cell`, if this buffer has one.
    pub fn element_at(&self, cell: i64) -> Option<i64> {
        let position = (cell - self.view.origin[0].value as i64).div_euclid(self.view.cells.per_element().into());
        (0..self.shape.iter().product()).contains(&position).then_some(position)
    }

    pub fn index(&self, position: i64) -> Index<Concrete> {
        let d = Concrete::default();
        d.delinearize(d.number(position), &self.shape)
    }

    pub fn place(&self, position: i64) -> Place {
        Place { buffer: self.name.clone(), element: self.index(position).iter().map(|i| i.value as i64).collect() }
    }
}

#[derive(Default)]
struct Storage {
    slots: FxHashMap<i64, Slot>,
    /// The allocations that lie in it: several if arguments overlap.
    members: Vec<StorageId>,
    freed: bool,
}

/// A cell, with the accesses to it since the last barrier. Two lanes of each kind are enough to find one that is not
/// the lane at hand.
struct Slot {
    cell: Cell,
    last_write: Option<Site>,
    epoch: u64,
    readers: [Option<Site>; 2],
    writers: [Option<Site>; 2],
    /// Whether different values were written since the last barrier.
    rewritten: bool,
}

fn other_lane(sites: &[Option<Site>; 2], site: Site) -> Option<Site> {
    sites.iter().flatten().copied().find(|other| other.lane != site.lane)
}

fn record(sites: &mut [Option<Site>; 2], site: Site) {
    sites[usize::from(sites[0].is_some_and(|first| first.lane != site.lane))] = Some(site);
}

pub struct Memory<'a> {
    side: Side,
    buffers: &'a Buffers,
    environment: &'a Environment,
    /// By id; overlapping buffers all use the storage of the first.
    storages: Vec<Storage>,
    allocations: Vec<Allocation>,
    epoch: u64,
    cell_count: usize,
}

impl<'a> Memory<'a> {
    pub fn new(side: Side, buffers: &'a Buffers, environment: &'a Environment) -> Self {
        let (storages, allocations) = (Vec::new(), Vec::new());
        let mut memory = Self { side, buffers, environment, storages, allocations, epoch: 0, cell_count: 0 };
        let heap = environment.addresses.keys();
        let heap_cell = heap.clone().map(|&id| buffers[id].ty.element.bytes()).min().unwrap_or(1);
        for (id, buffer) in buffers.iter() {
            let element = buffer.ty.element;
            let (storage, cells, origin) = match environment.addresses.get(&id).zip(heap.clone().next()) {
                Some((address, &first)) => (first, Cells { element, bytes: heap_cell }, address / i64::from(heap_cell)),
                None => (id, Cells::whole(element), 0),
            };
            memory.place(buffer.name.clone(), storage, cells, origin, environment.shapes[&id].clone());
        }
        memory
    }

    fn place(&mut self, name: String, storage: StorageId, cells: Cells, origin: i64, shape: Vec<i64>) {
        let d = Concrete::default();
        let sizes: Index<Concrete> = shape.iter().map(|&extent| d.number(extent)).collect();
        let view = View::dense(&d, storage, cells, smallvec::smallvec![d.number(origin)], &sizes);
        self.storages.push(Storage::default());
        self.storages[storage.0].members.push(StorageId(self.allocations.len()));
        self.allocations.push(Allocation { name, view: Rc::new(view), shape });
    }

    pub fn allocate(&mut self, element: ScalarType, shape: Vec<i64>, span: Span) -> Result<Rc<View<Number>>, Stop> {
        self.cell_count += 4;
        if self.cell_count > MAX_CELLS {
            return Err(Stop::Exhausted);
        }
        let id = StorageId(self.allocations.len());
        self.place(format!("<allocation at line {}>", span.line), id, Cells::whole(element), 0, shape);
        Ok(self.allocation(id).view.clone())
    }

    pub fn allocation(&self, id: StorageId) -> &Allocation {
        &self.allocations[id.0]
    }

    /// The name of the buffer that holds `cell`, or of the first one in the storage.
    pub fn name_at(&self, storage: StorageId, cell: i64) -> String {
        self.allocation(self.holder(storage, cell).map_or(storage, |(id, _)| id)).name.clone()
    }

    /// Releases a local buffer. Returns whether it was one, and still live.
    pub fn free(&mut self, id: StorageId) -> bool {
        self.buffers.get(id).is_none() && !std::mem::replace(&mut self.storages[id.0].freed, true)
    }

    pub fn is_writable(&self, id: StorageId) -> bool {
        self.buffers.get(id).is_none_or(|buffer| buffer.writable)
    }

    /// Orders all accesses so far before all later ones.
    pub fn barrier(&mut self) {
        self.epoch += 1;
    }

    pub fn read(&mut self, storage: StorageId, cell: i64, site: Site) -> Result<Cell, Stop> {
        let slot = self.slot(storage, cell, site)?;
        record(&mut slot.readers, site);
        match other_lane(&slot.writers, site) {
            None => Ok(slot.cell),
            Some(writer) => Err(self.race(storage, cell, (site, false), (writer, true))),
        }
    }

    pub fn write(&mut self, storage: StorageId, cell: i64, value: Cell, site: Site) -> Result<(), Stop> {
        if !self.is_writable(storage) {
            return Err(Stop::fault(site, FaultCause::Undefined("writes a constant")));
        }
        let slot = self.slot(storage, cell, site)?;
        slot.rewritten |= slot.writers[0].is_some() && !slot.cell.agrees_with(value);
        let reader = other_lane(&slot.readers, site).map(|reader| (reader, false));
        let writer = other_lane(&slot.writers, site).filter(|_| slot.rewritten).map(|writer| (writer, true));
        record(&mut slot.writers, site);
        (slot.cell, slot.last_write) = (value, Some(site));
        reader.or(writer).map_or(Ok(()), |other| Err(self.race(storage, cell, (site, true), other)))
    }

    /// The row-major positions of the elements of a buffer that were written, in no order.
    pub fn written(&self, id: StorageId) -> impl Iterator<Item = i64> {
        let allocation = self.allocation(id);
        let slots = self.storages[allocation.view.storage.0].slots.iter();
        slots.filter(|(_, slot)| slot.last_write.is_some()).filter_map(|(&cell, _)| allocation.element_at(cell))
    }

    /// An element of a buffer and who wrote it last, without counting as an access.
    pub fn inspect(&self, id: StorageId, position: i64) -> (Cell, Option<Site>) {
        let allocation = self.allocation(id);
        self.peek(&allocation.view, &allocation.index(position))
    }

    /// The same for the element at `position` of a view.
    pub fn peek(&self, view: &View<Number>, position: &[Number]) -> (Cell, Option<Site>) {
        let (storage, mut writer) = (view.storage, None);
        let element = access::load(&Concrete::default(), view, position, |at| {
            let cell = at[0].value as i64;
            let slot = self.storages[storage.0].slots.get(&cell);
            writer = writer.or(slot.and_then(|slot| slot.last_write));
            slot.map_or_else(|| self.initial(storage, cell), |slot| slot.cell).into()
        });
        (element.into(), writer)
    }

    fn slot(&mut self, storage: StorageId, cell: i64, site: Site) -> Result<&mut Slot, Stop> {
        if self.storages[storage.0].freed {
            return Err(Stop::fault(site, FaultCause::Undefined("uses a buffer that was freed")));
        }
        let epoch = self.epoch;
        if !self.storages[storage.0].slots.contains_key(&cell) {
            self.cell_count += 1;
            if self.cell_count > MAX_CELLS {
                return Err(Stop::Exhausted);
            }
            let (readers, writers) = Default::default();
            let slot =
                Slot { cell: self.initial(storage, cell), last_write: None, epoch, readers, writers, rewritten: false };
            self.storages[storage.0].slots.insert(cell, slot);
        }
        let slot = self.storages[storage.0].slots.get_mut(&cell).expect("it was just inserted");
        if slot.epoch != epoch {
            (slot.epoch, slot.readers, slot.writers, slot.rewritten) = (epoch, [None; 2], [None; 2], false);
        }
        Ok(slot)
    }

    /// The first buffer that holds `cell`, and the position of the element there.
    fn holder(&self, storage: StorageId, cell: i64) -> Option<(StorageId, i64)> {
        self.storages[storage.0].members.iter().find_map(|&id| Some((id, self.allocation(id).element_at(cell)?)))
    }

    fn initial(&self, storage: StorageId, cell: i64) -> Cell {
        let d = Concrete::default();
        let (id, position) = self.holder(storage, cell).expect("views stay inside their buffers");
        let view = &self.allocation(id).view;
        let ty = view.cells.element;
        let input = Source::Buffer(id);
        let listed = |elements| constant_element(&d, elements, d.number(position)).value as i64;
        let pattern = match self.buffers.get(id).map(|buffer| &buffer.contents) {
            Some(Contents::Constant(elements)) => listed(elements),
            Some(Contents::Input(Some(elements))) => {
                self.environment.pinned(input, position).unwrap_or(listed(elements))
            }
            Some(Contents::Input(None)) => self.environment.element(input, position, ty, false),
            Some(Contents::Unwritten) | None => {
                return Cell::unwritten(ty.truncate(self.environment.garbage(self.side, id, cell)));
            }
        };
        let part = (cell - view.origin[0].value as i64) % i64::from(view.cells.per_element());
        view.cells.split(&d, Element::from(Cell::clean(pattern)), part as u32).into()
    }

    fn race(&self, storage: StorageId, cell: i64, this: (Site, bool), other: (Site, bool)) -> Stop {
        let (id, position) = self.holder(storage, cell).expect("views stay inside their buffers");
        let place = self.allocation(id).place(position);
        Stop::fault(this.0, FaultCause::Race { place, writes: this.1, other: other.0, other_writes: other.1 })
    }
}
