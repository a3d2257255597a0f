//! Which storage each memref is a view of, and which of them may overlap.

use rustc_hash::FxHashMap;

use crate::{
    ir::{Block, Body, Function, MemRefOp, Op, OpKind, Value},
    semantics::{buffers::overlaps_itself, program::Symbols},
};

/// A set of buffers. Those in different pools never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pool {
    /// The mutable globals, and the arguments that may point anywhere.
    Common,
    /// The one buffer that this value names.
    Own(Value),
}

/// Where the elements of a memref are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// In memory that all lanes can write.
    Shared(Pool),
    /// In a constant global.
    Constant,
    /// In an allocation, of which each lane has its own.
    Private {
        /// Whether a warp region makes it.
        in_region: bool,
    },
}

/// What is known of one memref.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// Where its elements are.
    pub storage: Storage,
    /// The same value for all views of one global.
    pub global: Option<Value>,
    /// The same value for memrefs in which equal indices name the same element.
    pub view: Value,
    /// Whether two of its elements may have one address.
    pub may_overlap_itself: bool,
}

/// The facts about the memrefs of one function.
pub struct Buffers<'a> {
    symbols: &'a Symbols<'a>,
    by_value: FxHashMap<Value, Buffer>,
    by_global: FxHashMap<&'a str, Buffer>,
}

impl Buffer {
    fn new(view: Value, storage: Storage) -> Self {
        Self { storage, global: None, view, may_overlap_itself: false }
    }
}

impl<'a> Buffers<'a> {
    /// Surveys a function. `no_alias` says that the buffers given to a launch are apart.
    pub fn new(symbols: &'a Symbols<'a>, function: &Function, body: &'a Block, no_alias: bool) -> Self {
        let mut buffers = Self { symbols, by_value: FxHashMap::default(), by_global: FxHashMap::default() };
        // A caller in the module may pass one buffer twice, whatever is assumed of a launch.
        let is_called = symbols.is_used(&function.name);
        for (parameter, &argument) in function.parameters.iter().zip(&body.arguments) {
            let Some(ty) = parameter.ty.memref() else { continue };
            let pool = if (no_alias || parameter.no_alias) && !is_called { Pool::Own(argument) } else { Pool::Common };
            let may_overlap_itself = !no_alias && overlaps_itself(ty).is_none();
            let buffer = Buffer { may_overlap_itself, ..Buffer::new(argument, Storage::Shared(pool)) };
            buffers.by_value.insert(argument, buffer);
        }
        buffers.survey(body, false);
        buffers
    }

    fn survey(&mut self, block: &'a Block, in_region: bool) {
        for op in &block.ops {
            match &op.kind {
                OpKind::MemRef(kind) => {
                    let made = self.made_by(op, kind, in_region);
                    self.by_value.extend(op.results.first().copied().zip(made));
                }
                OpKind::Warp { .. } => {
                    self.forward(&op.operands[1..], &op.regions[0].arguments);
                    self.survey(&op.regions[0], true);
                    self.forward(op.regions[0].yielded(), &op.results);
                }
                _ => op.regions.iter().for_each(|region| self.survey(region, in_region)),
            }
        }
    }

    fn forward(&mut self, from: &[Value], to: &[Value]) {
        for (&from, &to) in from.iter().zip(to) {
            self.by_value.extend(self.get(from).map(|buffer| (to, buffer)));
        }
    }

    fn made_by(&mut self, op: &Op, kind: &'a MemRefOp, in_region: bool) -> Option<Buffer> {
        let result = *op.results.first()?;
        match kind {
            MemRefOp::Alloc { .. } => Some(Buffer::new(result, Storage::Private { in_region })),
            MemRefOp::GetGlobal(name) => {
                let is_constant = self.symbols.global(name)?.constant;
                let storage = if is_constant { Storage::Constant } else { Storage::Shared(Pool::Common) };
                let first = Buffer { global: Some(result), ..Buffer::new(result, storage) };
                Some(*self.by_global.entry(name).or_insert(first))
            }
            MemRefOp::Cast => self.get(op.operands[0]),
            MemRefOp::Subview { .. } | MemRefOp::View => Some(Buffer { view: result, ..self.get(op.operands[0])? }),
            MemRefOp::Dealloc | MemRefOp::Dim | MemRefOp::Copy => None,
        }
    }

    /// The facts about `value`, if it is a memref.
    pub fn get(&self, value: Value) -> Option<Buffer> {
        self.by_value.get(&value).copied()
    }

    /// Whether `op` calls a function whose body is known, and which may therefore name globals.
    pub fn may_touch_globals(&self, op: &Op) -> bool {
        let OpKind::Call(name) = &op.kind else { return false };
        self.symbols.function(name).is_some_and(|callee| matches!(callee.body, Body::Defined(_)))
    }
}
