//! The output under construction. Statements enter it with their footprints, and it puts barriers between them.

use rustc_hash::FxHashSet;

use super::{
    barriers::Exposure,
    footprint::{Accessor, Footprint},
    indices::Indices,
};
use crate::{
    ir::builder::Builder,
    ir::{Block, Op, OpKind, Value, Values},
};

/// A block that waits while one nested in it is built.
pub struct Suspended {
    ops: Vec<Op>,
    exposure: Exposure,
    implied_barriers: usize,
}

/// A finished block of a loop or branch.
pub struct Nested {
    block: Block,
    exposure: Exposure,
}

/// The body of one function. All lanes must run each block that is built here together.
pub struct Code {
    /// Takes the ops that touch no memory.
    pub builder: Builder,
    /// The conditions of the `scf.if`s that [`Self::guarded`] made.
    pub guards: FxHashSet<Value>,
    exposure: Exposure,
    implied_barriers: usize,
}

impl Code {
    /// Starts on an empty body for a function that has these values.
    pub fn new(values: Values) -> Self {
        let (guards, exposure) = Default::default();
        Self { builder: Builder::new(values), guards, exposure, implied_barriers: 0 }
    }

    /// Appends a `gpu.barrier`.
    pub fn barrier(&mut self) {
        let barrier = self.builder.create(OpKind::Barrier, &[], []);
        self.builder.ops.push(barrier);
        self.exposure.add_barrier();
    }

    /// Notes that the input has a barrier here that is not an op. One is emitted only if some access needs it.
    pub fn imply_barrier(&mut self) {
        self.implied_barriers += 1;
    }

    /// The lanes that run the code around the regions at this point.
    pub fn surroundings(&self) -> Accessor {
        Accessor::Surroundings(self.implied_barriers)
    }

    fn order(&mut self, next: Exposure) {
        if self.exposure.needs_barrier_before(&next) {
            self.barrier();
        }
        self.exposure.append(next);
    }

    /// Appends an op that all lanes run.
    pub fn statement(&mut self, op: Op, footprints: impl IntoIterator<Item = Footprint>) {
        self.order(Exposure::of(footprints));
        self.builder.ops.push(op);
    }

    /// Appends an op that runs only where `guard` holds; neighbours share one `scf.if`. Later ops under the same
    /// guard may use its results, which [`super::guards::finish`] makes legal.
    pub fn guarded(&mut self, guard: Value, op: Op, footprints: impl IntoIterator<Item = Footprint>) {
        self.order(Exposure::of(footprints));
        if let Some(last) = self.builder.ops.last_mut().filter(|op| op.kind == OpKind::If && op.operands[0] == guard) {
            let ops = &mut last.regions[0].ops;
            return ops.insert(ops.len() - 1, op);
        }
        let regions = [vec![op], Vec::new()].map(|ops| self.builder.block(Vec::new(), ops, &[])).into();
        let branch = Op { regions, ..self.builder.create(OpKind::If, &[guard], []) };
        self.builder.ops.push(branch);
        self.guards.insert(guard);
    }

    /// Starts a block of a loop or branch.
    pub fn open(&mut self) -> Suspended {
        let (ops, exposure) = (std::mem::take(&mut self.builder.ops), std::mem::take(&mut self.exposure));
        Suspended { ops, exposure, implied_barriers: self.implied_barriers }
    }

    /// Ends the block that stands for `original`. If that is a loop body, its iterations are ordered too.
    pub fn close(
        &mut self,
        outer: Suspended,
        original: &Block,
        indices: &Indices,
        arguments: Vec<Value>,
        yielded: &[Value],
    ) -> Nested {
        if let Some(&counter) = original.arguments.first() {
            let implies_barrier = self.implied_barriers > outer.implied_barriers;
            for footprint in self.exposure.footprints_mut() {
                footprint.cover_iterations(|value| indices.is_invariant(value, counter), implies_barrier);
            }
            if self.exposure.needs_barrier_before(&self.exposure) {
                self.barrier();
            }
        }
        let ops = std::mem::replace(&mut self.builder.ops, outer.ops);
        let exposure = std::mem::replace(&mut self.exposure, outer.exposure);
        Nested { block: self.builder.block(arguments, ops, yielded), exposure }
    }

    /// Appends a loop or branch, which is given these regions.
    pub fn control(&mut self, mut op: Op, regions: Vec<Nested>) {
        let mut exposure = Exposure::default();
        for nested in regions {
            op.regions.push(nested.block);
            exposure.append(nested.exposure);
        }
        self.builder.span = op.span;
        self.order(exposure);
        self.builder.ops.push(op);
    }
}
