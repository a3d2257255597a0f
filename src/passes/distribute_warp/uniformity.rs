//! Finds the values that may differ from lane to lane. A region that captures one means lane 0's.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    ir::{Block, Body, MemRefOp, Module, Op, OpKind, Value, Values},
    semantics::launch::{Launch, Role},
};

/// The values of one function that may differ between lanes. Inside a region, only memrefs are among them: those
/// that stand for a buffer or view of lane 0's own.
pub type Varying = FxHashSet<Value>;

/// A value of the function at this position in its module.
type Node = (usize, Value);

struct Flow<'a> {
    module: &'a Module,
    positions: FxHashMap<&'a str, usize>,
    function: usize,
    dependents: FxHashMap<Node, Vec<Node>>,
    sources: Vec<Node>,
}

/// The varying values of each function of `module`, given how those with warp ops are started.
pub fn analyse(module: &Module, launches: &[Option<Launch>]) -> Vec<Varying> {
    let positions = module.functions.iter().enumerate().map(|(at, function)| (&*function.name, at)).collect();
    let mut flow = Flow { module, positions, function: 0, dependents: FxHashMap::default(), sources: Vec::new() };
    for (position, (function, launch)) in module.functions.iter().zip(launches).enumerate() {
        let (Body::Defined(body), Some(launch)) = (&function.body, launch) else { continue };
        flow.function = position;
        let arguments = body.arguments.iter().zip(&launch.roles);
        flow.vary(arguments.filter(|(_, role)| matches!(role, Role::LaneId | Role::PerLane)).map(|(value, _)| value));
        flow.surroundings(body, &function.values);
    }
    let mut varying = vec![Varying::default(); module.functions.len()];
    while let Some(node @ (function, value)) = flow.sources.pop() {
        if varying[function].insert(value) {
            flow.sources.extend(flow.dependents.remove(&node).into_iter().flatten());
        }
    }
    varying
}

impl Flow<'_> {
    fn vary<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) {
        self.sources.extend(values.into_iter().map(|&value| (self.function, value)));
    }

    /// Each of `to` depends on the value at the same position in `from`.
    fn pairwise(&mut self, from: &[Value], function: usize, to: &[Value]) {
        for (&from, &to) in from.iter().zip(to) {
            self.dependents.entry((self.function, from)).or_default().push((function, to));
        }
    }

    /// Each of `to` depends on each of `from`.
    fn crosswise(&mut self, from: &[Value], to: &[Value]) {
        for (&from, &to) in itertools::iproduct!(from, to) {
            self.pairwise(&[from], self.function, &[to]);
        }
    }

    /// Follows the code that each lane runs for itself.
    fn surroundings(&mut self, block: &Block, types: &Values) {
        let here = self.function;
        for op in block.statements() {
            match &op.kind {
                OpKind::Warp { .. } => {
                    self.warp(op, types);
                    continue;
                }
                OpKind::For { .. } => {
                    let (bounds, initial) = op.operands.split_at(3);
                    let (counter, carried) = op.regions[0].arguments.split_at(1);
                    self.crosswise(bounds, counter);
                    self.crosswise(bounds, &op.results);
                    self.pairwise(initial, here, &op.results);
                    self.pairwise(&op.results, here, carried);
                }
                OpKind::Call(name) => {
                    let callee = self.positions[&**name];
                    if let Body::Defined(body) = &self.module.functions[callee].body {
                        self.pairwise(&op.operands, callee, &body.arguments);
                    }
                    self.vary(&op.results);
                }
                OpKind::LaneId { .. }
                | OpKind::Shuffle(_)
                | OpKind::Opaque { .. }
                | OpKind::MemRef(MemRefOp::Alloc { .. }) => self.vary(&op.results),
                _ => self.crosswise(&op.operands, &op.results),
            }
            for region in &op.regions {
                self.pairwise(region.yielded(), here, &op.results);
                self.surroundings(region, types);
            }
        }
    }

    fn warp(&mut self, op: &Op, types: &Values) {
        let region = &op.regions[0];
        let results = op.results.iter().zip(region.yielded());
        self.vary(results.filter(|&(&piece, &whole)| types[piece] != types[whole]).map(|(piece, _)| piece));
        self.vary(&op.operands[..1]);
        self.pairwise(&op.operands[1..], self.function, &region.arguments);
        region.walk(&mut |inner| match inner.kind {
            OpKind::MemRef(MemRefOp::Alloc { .. }) => self.vary(&inner.results),
            OpKind::MemRef(MemRefOp::Cast | MemRefOp::Subview { .. } | MemRefOp::View) => {
                self.crosswise(&inner.operands[..1], &inner.results);
            }
            _ => {}
        });
    }
}
