//! Finds the values that a function uses as a size, bound or address.

use crate::ir::{Access, Block, Function, Op, OpKind, Value, VectorOp};

/// For each value, whether it flows into a size, bound or address.
pub fn address_uses(function: &Function, body: &Block) -> Vec<bool> {
    let mut sources = vec![Vec::new(); function.values.count()];
    let mut pending: Vec<Value> = Vec::new();
    body.walk(&mut |op| {
        pending.extend(used_as_address(op, function));
        let mut flow = |to: &[Value], from: &[Value]| {
            to.iter().zip(from).for_each(|(to, &from)| sources[to.index()].push(from));
        };
        for region in op.regions.iter().filter(|_| op.kind != OpKind::While) {
            flow(&op.results, region.yielded());
        }
        match op.kind {
            OpKind::For { .. } => {
                let carried = &op.regions[0].arguments[1..];
                flow(carried, &op.operands[3..]);
                flow(carried, &op.results);
                flow(&op.results, &op.operands[3..]);
            }
            OpKind::While => {
                let [test, body] = [0, 1].map(|number| &op.regions[number]);
                flow(&test.arguments, &op.operands);
                flow(&test.arguments, body.yielded());
                flow(&body.arguments, &test.yielded()[1..]);
                flow(&op.results, &test.yielded()[1..]);
            }
            OpKind::Warp { .. } => flow(&op.regions[0].arguments, &op.operands[1..]),
            OpKind::Scalar(_) | OpKind::Affine(_) | OpKind::Vector(_) | OpKind::Shuffle(_) => {
                op.results.iter().for_each(|result| sources[result.index()].extend(&op.operands));
            }
            _ => {}
        }
    });
    let mut used = vec![false; function.values.count()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut used[value.index()], true) {
            pending.append(&mut sources[value.index()]);
        }
    }
    used
}

fn used_as_address(op: &Op, function: &Function) -> Vec<Value> {
    if let Some(access) = Access::of(op, &function.values) {
        return access.indices.chain(access.mask).map(|position| op.operands[position]).collect();
    }
    let operands = match op.kind {
        OpKind::For { .. } => &op.operands[..3],
        OpKind::Condition => &op.operands[..1],
        OpKind::MemRef(_) | OpKind::Vector(VectorOp::CreateMask) => &op.operands[..],
        OpKind::Vector(VectorOp::Extract(_)) => &op.operands[1..],
        OpKind::Vector(VectorOp::Insert(_)) => &op.operands[2..],
        _ => &[],
    };
    operands.to_vec()
}
