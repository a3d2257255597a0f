//! Lowers loops and branches whose tiles are placed.
//!
//! Where yields copy, each edge carries the values that it loads from its sources, and they are stored on arrival.
//! Where they move nothing, an edge of a loop still loads and stores, but from and to the very same bytes. That
//! changes nothing, and it shows the prover what those bytes hold as a carried value, which it can relate to BEFORE's.

use super::{Location, Lowering, Placed, Purpose};
use crate::ir::{Block, Op, OpKind, Stage, Value, builder::ValueList, leading_carries};

/// For each value that an edge leads to, where it lies if it is a placed tile.
type Targets = Vec<Option<Location>>;

/// The carries that `ops` start with, and the other ops.
pub(super) fn split_carries(ops: &[Op]) -> (&[Op], &[Op]) {
    ops.split_at(leading_carries(ops).count())
}

impl Lowering {
    /// Adds `op` again, with its lowered operands and regions.
    pub(super) fn push_like(&mut self, op: &Op, operands: ValueList, regions: Vec<Block>) {
        let (kind, results) = (op.kind.clone(), op.results.clone());
        self.builder.ops.push(Op { kind, operands, results, regions, span: op.span });
    }

    fn copies(&self) -> bool {
        self.tiling.stage == Stage::YieldsCopy
    }

    /// Lowers a `for`, `while` or `if`, and the definitions of its results.
    pub(super) fn control(&mut self, op: &Op, result_carries: &[Op]) {
        let first_carried = match op.kind {
            OpKind::For { .. } => 3,
            OpKind::While => 0,
            _ => op.operands.len(),
        };
        let (fixed, initial) = op.operands.split_at(first_carried);
        let results = self.targets(&op.results, result_carries, initial);
        let counters = usize::from(matches!(op.kind, OpKind::For { .. }));
        let heads: Vec<Targets> = (op.regions.iter())
            .map(|region| self.targets(&region.arguments[counters..], split_carries(&region.ops).0, initial))
            .collect();
        let is_loop = op.kind != OpKind::If;
        self.builder.span = op.span;
        let operands = fixed.iter().copied().chain(self.depart(initial, &heads[0], true)).collect();
        let lower_region = |(number, region): (usize, &Block)| {
            // Each region of a loop hands over to the next, and the last to the first.
            let next = if is_loop { &heads[(number + 1) % heads.len()] } else { &results };
            self.nested(region, |this| {
                let (carries, rest) = split_carries(&region.ops);
                let arguments = &region.arguments[counters..];
                this.arrive(arguments, &heads[number], true);
                this.bind(arguments, &heads[number], carries);
                let (terminator, statements) = rest.split_last().expect("a block has a terminator");
                this.ops(statements);
                this.builder.span = terminator.span;
                let (condition, passed) =
                    terminator.operands.split_at(usize::from(terminator.kind == OpKind::Condition));
                let operands: ValueList = condition.iter().copied().chain(this.depart(passed, next, is_loop)).collect();
                this.effect(terminator.kind.clone(), &operands);
            })
        };
        let regions = op.regions.iter().enumerate().map(lower_region).collect();
        self.push_like(op, operands, regions);
        self.builder.span = op.span;
        if let Some(last) = heads.last().filter(|_| is_loop) {
            self.arrive(&op.results, last, true);
        }
        self.arrive(&op.results, &results, false);
        self.bind(&op.results, &results, result_carries);
    }

    /// Where each of `values` lies, given their definitions and the initial values of the loop.
    fn targets(&mut self, values: &[Value], carries: &[Op], initial: &[Value]) -> Targets {
        let mut targets = vec![None; values.len()];
        for (position, op, definition) in carried(values, carries) {
            self.builder.span = op.span;
            let statement = self.statement(op, definition);
            let seed = initial.get(position).filter(|&&seed| self.builder.values[seed] == statement.ty);
            let inherited = seed.and_then(|seed| self.tiles.get(seed)).map(|tile| tile.location.clone());
            targets[position] = self.own_location(&statement, false).or(inherited);
        }
        targets
    }

    /// The values that an edge from `sources` to `targets` carries.
    fn depart(&mut self, sources: &[Value], targets: &Targets, is_loop: bool) -> Vec<Value> {
        let carried = |(&source, target): (&Value, &Option<Location>)| match target {
            Some(target) if !self.copies() => self.intended(source).unwrap_or_else(|| match is_loop {
                true => self.load(target),
                false => self.arbitrary(self.builder.values[source].clone()),
            }),
            Some(_) => self.value(source),
            None => {
                self.require_nothing_to_move(source);
                self.value(source)
            }
        };
        sources.iter().zip(targets).map(carried).collect()
    }

    /// Stores the values that an edge carried. `in_loop` tells that the edge would have loaded them from there.
    fn arrive(&mut self, values: &[Value], targets: &Targets, in_loop: bool) {
        if self.copies() || (in_loop && self.purpose == Purpose::Check) {
            let placed = values.iter().zip(targets).filter_map(|(&value, target)| Some((value, target.as_ref()?)));
            placed.for_each(|(value, target)| self.store(target, value, None));
        }
    }

    fn bind(&mut self, values: &[Value], targets: &Targets, carries: &[Op]) {
        for (position, op, definition) in carried(values, carries) {
            let (tile, value) = (op.results[0], values[position]);
            if let Some(location) = targets[position].clone() {
                let intended = self.intended(value);
                self.tiles.insert(tile, Placed { location, name: definition.name.clone(), defined: op.span, intended });
            } else {
                self.renamed.insert(tile, value);
            }
        }
    }
}

/// Each definition among `carries`, with the position of its source among `values`.
fn carried<'o>(
    values: &[Value],
    carries: &'o [Op],
) -> impl Iterator<Item = (usize, &'o Op, &'o crate::ir::Definition)> {
    let positions: rustc_hash::FxHashMap<Value, usize> = values.iter().copied().zip(0..).collect();
    leading_carries(carries)
        .filter_map(move |(op, definition)| Some((*positions.get(&op.operands[0])?, op, definition)))
}
