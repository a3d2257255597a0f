//! Finds the storage that a loop may write, before its body is executed.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::execute::{Executor, Frame, Symbolic};
use crate::{
    ir::{Access, Block, MemRefOp, Op, OpKind, Value},
    semantics::view::StorageId,
};

impl<'a> Executor<'_, 'a> {
    /// The storage from outside `body` that it may write. Any use of a memref that is not plainly a read counts.
    pub(super) fn written_in(&self, frame: &Frame<'a>, body: &'a Block) -> BTreeSet<StorageId> {
        let types = &frame.function.values;
        let global = |name: &str| self.world.buffer_view(self.world.launch.buffers.global(self.side, name)).storage;
        // The outer storage behind each memref that the body defines; `None` if it is new, or already counted.
        let mut inner: FxHashMap<Value, Option<StorageId>> = FxHashMap::default();
        let mut written = BTreeSet::new();
        body.walk(&mut |op: &Op| {
            let storage = |value: &Value| match (inner.get(value), frame.get(*value)) {
                (Some(&known), _) => known,
                (None, Symbolic::View(view)) => Some(view.storage),
                (None, Symbolic::Tile(_)) => None,
            };
            let (derived, targets) = match &op.kind {
                OpKind::MemRef(MemRefOp::GetGlobal(name)) => (Some(global(name)), &[][..]),
                OpKind::MemRef(MemRefOp::Cast | MemRefOp::Subview { .. } | MemRefOp::View) => {
                    (storage(&op.operands[0]), &[][..])
                }
                OpKind::MemRef(MemRefOp::Dim | MemRefOp::Copy) => (None, &op.operands[1..]),
                _ if Access::of(op, types).is_some_and(|access| access.stored.is_none()) => (None, &[][..]),
                _ => (None, &op.operands[..]),
            };
            written.extend(targets.iter().filter_map(storage));
            if matches!(&op.kind, OpKind::Call(name) if self.program.callee(name).is_some()) {
                written.extend(self.program.globals.iter().map(|name| global(name)));
            }
            let defined = op.results.iter().chain(op.regions.iter().flat_map(|region| &region.arguments));
            inner.extend(defined.filter(|&&value| types[value].memref().is_some()).map(|&value| (value, derived)));
        });
        written.retain(|&id| self.world.launch.buffers.get(id).is_none_or(|buffer| buffer.writable));
        written
    }
}
