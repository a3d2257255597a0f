//! Sparse memory. Only the pages that a run touches exist.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{
    concrete::{Cell, Concrete, Number},
    environment::{Environment, Source},
    fault::{FaultCause, Place, Site, Stop},
    races::RaceDetector,
};
use crate::{
    ir::{ScalarType, Span},
    semantics::{
        Domain, Element, Index, access,
        buffers::{Buffers, Contents},
        launch::{Launch, Side},
        tile::constant_element,
        view::{Cells, StorageId, View},
    },
};

/// The most cells that a run may touch.
const MAX_CELLS: usize = 1 << 24;
const PAGE_CELLS: i64 = 32;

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
    /// The position in [`Memory::pages`] of each page that was touched.
    pages: FxHashMap<i64, usize>,
    /// The allocations that lie in it: several if arguments overlap.
    members: Vec<StorageId>,
    freed: bool,
}

/// A cell that was touched.
#[derive(Clone, Copy)]
struct Slot {
    cell: Cell,
    last_write: Option<Site>,
}

type Page = [Option<Slot>; PAGE_CELLS as usize];

pub struct Memory<'a> {
    side: Side,
    buffers: &'a Buffers,
    environment: &'a Environment,
    /// By id; overlapping buffers all use the storage of the first.
    storages: Vec<Storage>,
    allocations: Vec<Allocation>,
    pages: Vec<Page>,
    /// The storage and number of the page last used, and its position.
    recent: (StorageId, i64, usize),
    /// `None` if there is only one lane.
    races: Option<RaceDetector>,
}

impl<'a> Memory<'a> {
    pub fn new(side: Side, launch: &'a Launch, environment: &'a Environment) -> Self {
        let (buffers, (storages, allocations, pages)) = (&launch.buffers, Default::default());
        let (recent, races) = ((StorageId(usize::MAX), 0, 0), (launch.lanes > 1).then(RaceDetector::default));
        let mut memory = Self { side, buffers, environment, storages, allocations, pages, recent, races };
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
        if self.allocations.len() > MAX_CELLS / 16 {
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
        self.races.iter_mut().for_each(RaceDetector::barrier);
    }

    pub fn read(&mut self, storage: StorageId, cell: i64, site: Site) -> Result<Cell, Stop> {
        if let Some(other) = self.races.as_mut().and_then(|races| races.read((storage, cell), site)) {
            return Err(self.race(storage, cell, (site, false), other));
        }
        if let Some(slot) = self.slot(storage, cell, site)? {
            return Ok(slot.cell);
        }
        let initial = self.initial(storage, cell);
        Ok(self.slot(storage, cell, site)?.insert(Slot { cell: initial, last_write: None }).cell)
    }

    pub fn write(&mut self, storage: StorageId, cell: i64, value: Cell, site: Site) -> Result<(), Stop> {
        if !self.is_writable(storage) {
            return Err(Stop::fault(site, FaultCause::Undefined("writes a constant")));
        }
        let old = self.slot(storage, cell, site)?.replace(Slot { cell: value, last_write: Some(site) });
        let changes = old.is_none_or(|old| !old.cell.agrees_with(value));
        let other = self.races.as_mut().and_then(|races| races.write((storage, cell), site, changes));
        other.map_or(Ok(()), |other| Err(self.race(storage, cell, (site, true), other)))
    }

    /// The row-major positions of the elements of a buffer that were written, in no order.
    pub fn written(&self, id: StorageId) -> impl Iterator<Item = i64> {
        let allocation = self.allocation(id);
        let pages = self.storages[allocation.view.storage.0].pages.iter();
        let slots = pages.flat_map(|(&number, &position)| (number * PAGE_CELLS..).zip(&self.pages[position]));
        slots
            .filter(|(_, slot)| slot.is_some_and(|slot| slot.last_write.is_some()))
            .filter_map(|(cell, _)| allocation.element_at(cell))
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
            let page = self.storages[storage.0].pages.get(&cell.div_euclid(PAGE_CELLS));
            let slot = page.and_then(|&page| self.pages[page][cell.rem_euclid(PAGE_CELLS) as usize]);
            writer = writer.or(slot.and_then(|slot| slot.last_write));
            slot.map_or_else(|| self.initial(storage, cell), |slot| slot.cell).into()
        });
        (element.into(), writer)
    }

    fn slot(&mut self, storage: StorageId, cell: i64, site: Site) -> Result<&mut Option<Slot>, Stop> {
        let Storage { pages, freed, .. } = &mut self.storages[storage.0];
        if *freed {
            return Err(Stop::fault(site, FaultCause::Undefined("uses a buffer that was freed")));
        }
        let number = cell.div_euclid(PAGE_CELLS);
        if (self.recent.0, self.recent.1) != (storage, number) {
            if self.pages.len() * PAGE_CELLS as usize > MAX_CELLS {
                return Err(Stop::Exhausted);
            }
            let new_page = || {
                self.pages.push([None; PAGE_CELLS as usize]);
                self.pages.len() - 1
            };
            self.recent = (storage, number, *pages.entry(number).or_insert_with(new_page));
        }
        Ok(&mut self.pages[self.recent.2][cell.rem_euclid(PAGE_CELLS) as usize])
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
