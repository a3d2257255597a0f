//! The shared memory through which tiles pass from one layout to another.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::ir::{Global, Initializer, MemRefType, MemorySpace, Module, Span, Type};

const WORKGROUP: MemorySpace = MemorySpace::Numbered(3);

/// The globals that are added to one module.
pub struct Scratch<'m> {
    taken: FxHashSet<&'m str>,
    next_number: usize,
    globals: Vec<Global>,
}

impl<'m> Scratch<'m> {
    /// Starts with none.
    pub fn new(module: &'m Module) -> Self {
        let functions = module.functions.iter().map(|function| &*function.name);
        let globals = module.globals.iter().map(|global| &*global.name);
        let modules = module.modules.iter().filter_map(|inner| inner.name.as_deref());
        Self { taken: functions.chain(globals).chain(modules).collect(), next_number: 0, globals: Vec::new() }
    }

    /// Declares a new buffer for one vector of type `tile`. Returns its name and type.
    pub fn declare(&mut self, tile: &Type, span: Span) -> (Arc<str>, Type) {
        let name = loop {
            let name = format!("__shared_{}", self.next_number);
            self.next_number += 1;
            if !self.taken.contains(&*name) {
                break name;
            }
        };
        let shape = tile.shape().iter().copied().map(Some).collect();
        let ty = MemRefType { shape, element: tile.element(), layout: None, space: WORKGROUP };
        let declared = (name.as_str().into(), Type::MemRef(ty.clone().into()));
        let initial = Initializer::Uninitialized;
        self.globals.push(Global { name, public: false, constant: false, ty, initial, alignment: None, span });
        declared
    }

    /// All that were declared.
    pub fn into_globals(self) -> Vec<Global> {
        self.globals
    }
}
