//! Makes a finished body legal SSA: a value that is defined under one guard and used under another becomes a result
//! of its `scf.if`. Constants that nothing uses any more are dropped on the way.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    ir::builder::Builder,
    ir::{Block, Op, OpKind, Value},
};

type UseCounts = FxHashMap<Value, usize>;

fn count_uses(block: &Block) -> UseCounts {
    let mut counts = UseCounts::default();
    block.walk(&mut |op| op.operands.iter().for_each(|&operand| *counts.entry(operand).or_default() += 1));
    counts
}

/// Repairs each `scf.if` in `body` whose condition is one of `guards`.
pub fn finish(builder: &mut Builder, body: &mut Block, guards: &FxHashSet<Value>) {
    let uses = count_uses(body);
    let mut blocks = vec![body];
    while let Some(block) = blocks.pop() {
        block.ops.retain(|op| !matches!(op.kind, OpKind::Constant(_)) || uses.contains_key(&op.results[0]));
        for op in &mut block.ops {
            if op.kind == OpKind::If && guards.contains(&op.operands[0]) {
                export(builder, op, &uses);
            } else {
                blocks.extend(&mut op.regions);
            }
        }
    }
}

/// Yields the values that are used outside `guard`. The lanes that skip it get poison.
fn export(builder: &mut Builder, guard: &mut Op, uses: &UseCounts) {
    let uses_inside = count_uses(&guard.regions[0]);
    let defined = guard.regions[0].ops.iter().flat_map(|op| &op.results);
    guard.results = defined.filter(|value| uses.get(value) != uses_inside.get(value)).copied().collect();
    builder.span = guard.span;
    let (mut inner_names, mut placeholders) = (FxHashMap::default(), Vec::new());
    for &result in &guard.results {
        let ty = builder.values[result].clone();
        inner_names.insert(result, builder.values.add(ty.clone()));
        placeholders.push(builder.create(OpKind::Poison, &[], [ty]));
    }
    for op in &mut guard.regions[0].ops {
        if op.kind == OpKind::Yield {
            op.operands = guard.results.clone();
        }
        for value in op.operands.iter_mut().chain(&mut op.results) {
            *value = inner_names.get(value).copied().unwrap_or(*value);
        }
    }
    let yielded: Vec<Value> = placeholders.iter().map(|op| op.results[0]).collect();
    guard.regions[1] = builder.block(Vec::new(), placeholders, &yielded);
}
