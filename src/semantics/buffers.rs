//! The buffers that exist before a function starts: its memref arguments and the globals that either side names.

use std::ops::Index;

use rustc_hash::FxHashMap;

use super::{
    launch::{LaunchError, Side},
    program::Program,
    view::StorageId,
};
use crate::ir::{Constant, Global, IllFormed, Initializer, MemRefType, MemorySpace, Unsupported};

/// What a buffer holds at the start.
#[derive(Clone, Debug)]
pub enum Contents {
    /// An input, the same on both sides. A run takes the initializer, if there is one; a proof covers any contents,
    /// since an earlier call may have changed them.
    Input(Option<Constant>),
    /// Bytes that nothing has written.
    Unwritten,
    Constant(Constant),
}

#[derive(Clone, Debug)]
pub struct Buffer {
    /// `%A` or `@g`.
    pub name: String,
    pub ty: MemRefType,
    pub contents: Contents,
    pub writable: bool,
    /// Whether its final contents are observable.
    pub compared: bool,
    /// Its position among the parameters, unless it is a global.
    pub argument: Option<usize>,
    /// Whether it may share bytes with another buffer, unless `no-alias` is assumed.
    pub may_overlap: bool,
}

/// All such buffers. The first storage ids of a run are theirs.
pub struct Buffers {
    list: Vec<Buffer>,
    globals: FxHashMap<(Side, String), StorageId>,
    overlapping: Vec<StorageId>,
}

impl Buffers {
    pub fn new(before: &Program, after: &Program) -> Result<Self, LaunchError> {
        let mut buffers = Self { list: Vec::new(), globals: FxHashMap::default(), overlapping: Vec::new() };
        for (position, parameter) in before.function.parameters.iter().enumerate() {
            let Some(ty) = parameter.ty.memref() else { continue };
            if overlaps_itself(ty) == Some(true) {
                let construct = format!("the layout of {}, in which elements may coincide,", parameter.name);
                return Err(LaunchError::Unsupported(Side::Before, Unsupported::new(construct, before.function.span)));
            }
            buffers.list.push(Buffer {
                name: parameter.name.clone(),
                ty: ty.clone(),
                contents: Contents::Input(None),
                writable: true,
                compared: true,
                argument: Some(position),
                may_overlap: !parameter.no_alias,
            });
        }
        for name in before.globals.union(&after.globals) {
            buffers.add_global(name, before, after)?;
        }
        let group: Vec<_> = buffers.iter().filter(|(_, buffer)| buffer.may_overlap).map(|(id, _)| id).collect();
        if group.len() > 1 && group.iter().any(|&id| buffers[id].argument.is_some()) {
            buffers.overlapping = group;
        }
        Ok(buffers)
    }

    fn add_global(&mut self, name: &str, before: &Program, after: &Program) -> Result<(), LaunchError> {
        let (old, new) = (before.symbols.global(name), after.symbols.global(name));
        for (side, global) in [(Side::Before, old), (Side::After, new)] {
            let refused = |global: &&Global| global.ty.layout.is_some() || global.ty.space == MemorySpace::GpuPrivate;
            if let Some(global) = global.filter(refused) {
                let construct = "a global with a layout or in private memory";
                return Err(LaunchError::Unsupported(side, Unsupported::new(construct, global.span)));
            }
        }
        let is_table = |global: &Global| global.constant && matches!(global.initial, Initializer::Elements(_));
        // Shared memory that one private global gives to one function is scratch: nothing can see it afterwards.
        let is_scratch = |global: &Global| {
            let filled = matches!(global.initial, Initializer::Elements(_));
            global.ty.space.is_workgroup() && !global.public && !filled && before.symbols.has_at_most_users(name, 1)
        };
        match (old, new) {
            (Some(old), Some(new))
                if (&old.ty, old.constant, &old.initial) == (&new.ty, new.constant, &new.initial) =>
            {
                self.push_global(old, &[Side::Before, Side::After], is_scratch(old));
            }
            (Some(old), Some(new)) if !is_table(old) && !is_scratch(old) => {
                let construct = format!("a change to the declaration of @{name}");
                return Err(LaunchError::Unsupported(Side::After, Unsupported::new(construct, new.span)));
            }
            (Some(old), None) if old.public => {
                let cause = format!("the public global @{name} is missing");
                return Err(LaunchError::IllFormed(IllFormed { cause, span: after.function.span }));
            }
            _ => {
                old.inspect(|old| self.push_global(old, &[Side::Before], is_scratch(old)));
                new.inspect(|new| self.push_global(new, &[Side::After], true));
            }
        }
        Ok(())
    }

    fn push_global(&mut self, global: &Global, sides: &[Side], scratch: bool) {
        let contents = match &global.initial {
            Initializer::Elements(elements) if global.constant => Contents::Constant(elements.clone()),
            Initializer::Elements(elements) => Contents::Input(Some(elements.clone())),
            _ if scratch => Contents::Unwritten,
            _ => Contents::Input(None),
        };
        let id = StorageId(self.list.len());
        self.globals.extend(sides.iter().map(|&side| ((side, global.name.clone()), id)));
        self.list.push(Buffer {
            name: format!("@{}", global.name),
            ty: global.ty.clone(),
            contents,
            writable: !global.constant,
            compared: sides.len() == 2 && !scratch && !global.constant,
            argument: None,
            may_overlap: !scratch && !global.constant,
        });
    }

    pub fn iter(&self) -> impl Iterator<Item = (StorageId, &Buffer)> {
        self.list.iter().enumerate().map(|(id, buffer)| (StorageId(id), buffer))
    }

    pub fn get(&self, id: StorageId) -> Option<&Buffer> {
        self.list.get(id.0)
    }

    pub fn argument(&self, position: usize) -> StorageId {
        StorageId(self.list.partition_point(|buffer| buffer.argument.is_some_and(|other| other < position)))
    }

    pub fn global(&self, side: Side, name: &str) -> StorageId {
        self.globals[&(side, name.to_owned())]
    }

    /// The buffers that may share bytes with one another; globals are apart unless an argument may point into them.
    pub fn overlapping(&self) -> &[StorageId] {
        &self.overlapping
    }

    /// Whether, unless `no-alias` is assumed, an element of this storage may share bytes with another element.
    pub fn may_share_bytes(&self, id: StorageId) -> bool {
        self.get(id).is_some_and(|buffer| {
            (buffer.may_overlap && !self.overlapping.is_empty()) || overlaps_itself(&buffer.ty).is_none()
        })
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }
}

impl Index<StorageId> for Buffers {
    type Output = Buffer;

    fn index(&self, id: StorageId) -> &Buffer {
        &self.list[id.0]
    }
}

/// Whether two elements of a buffer of this type may have one address; `None` if that depends on dynamic values.
pub fn overlaps_itself(ty: &MemRefType) -> Option<bool> {
    let Some(layout) = &ty.layout else { return Some(false) };
    let long_axes = layout.strides.iter().zip(&ty.shape).filter(|(_, extent)| !matches!(extent, Some(0 | 1)));
    let mut axes: Vec<_> = long_axes.map(|(stride, &extent)| (stride.map(i64::unsigned_abs), extent)).collect();
    axes.sort();
    if axes.iter().any(|&(stride, _)| stride == Some(0)) {
        return Some(true);
    }
    let mut reach = Some(0u128);
    for (stride, extent) in axes {
        let stride = u128::from(stride?);
        if stride <= reach? {
            return Some(true);
        }
        reach = reach.zip(extent).map(|(reach, extent)| reach + stride * (extent as u128 - 1));
    }
    Some(false)
}
