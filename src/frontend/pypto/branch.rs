//! `if`, with the values that leave it by a yield, an assignment or a `return`.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::{
    Result,
    annotation::Annotation,
    function::Lowering,
    item::{Home, Item, Level, Scalar, Tile},
    statement::{Exit, Pending, Yielded, always_returns},
    tile::{Draft, Naming},
};
use crate::{
    frontend::python::{Expr, Stmt},
    ir::{Op, OpKind, Origin, Value},
};

/// An `if` whose results are being collected.
struct Join {
    condition: Value,
    arms: [Vec<Op>; 2],
    yielded: [Vec<Value>; 2],
    results: Vec<Value>,
}

/// What the two arms give for one result.
struct Outcome<'a, 'd> {
    naming: Naming<'a, 'd>,
    items: [Item; 2],
    /// Whether the dump yields it, so that the two must have one type.
    explicit: bool,
}

impl<'a> Lowering<'a, '_> {
    pub fn branch(&mut self, condition: &'a Expr, [first, second]: &'a [Vec<Stmt>; 2]) -> Result {
        let condition = self.condition(condition)?;
        let regions = [self.region(|this| this.block(first))?, self.region(|this| this.block(second))?];
        let [(first_ops, first_bound, first), (second_ops, second_bound, second)] = regions.map(|region| {
            let yielded = if let Exit::Yield(yielded) = region.outcome { yielded } else { Yielded::default() };
            (region.ops, region.bindings, yielded)
        });
        if first.names != second.names || [&first, &second].iter().any(|arm| arm.items.len() != arm.names.len()) {
            unsupported!("an `if` whose arms do not yield to the same names");
        }

        let mut outcomes = Vec::new();
        let assigned: Vec<_> = first_bound.iter().chain(&second_bound).map(|&(name, _)| name).unique().collect();
        let bound = [first_bound, second_bound].map(FxHashMap::from_iter);
        for name in assigned {
            let before = self.scope.get(name);
            // Once tiles are placed the code is in SSA form, and a name that is new in both arms is a coincidence.
            if let [Some(first), Some(second)] = bound.each_ref().map(|arm| arm.get(name).or(before).cloned())
                && (before.is_some() || !self.is_placed())
            {
                outcomes.push(Outcome { naming: Naming::new(name, None), items: [first, second], explicit: false });
            }
        }
        let annotation = first.annotation.map(Annotation::parse).transpose()?;
        for (name, first, second) in izip!(first.names, first.items, second.items) {
            outcomes.push(Outcome {
                naming: Naming::new(name, annotation.as_ref()),
                items: [first, second],
                explicit: true,
            });
        }
        let items = self.join(condition, [first_ops, second_ops], &outcomes)?;
        outcomes.iter().zip(items).for_each(|(outcome, item)| self.scope.bind(outcome.naming.name, item));
        Ok(())
    }

    /// An `if` with a `return` in it. The code after it moves into the arm that goes on.
    pub fn returning_branch(
        &mut self,
        condition: &'a Expr,
        arms: &'a [Vec<Stmt>; 2],
        rest: Pending<'a>,
    ) -> Result<Vec<Item>> {
        if !arms.iter().any(|arm| always_returns(arm)) && rest.iter().any(|later| !later.is_empty()) {
            unsupported!("a `return` that only some paths through an arm reach");
        }
        let condition = self.condition(condition)?;
        let mut read = |arm: &'a [Stmt]| {
            self.region(|this| match this.run([&rest[..], &[arm]].concat())? {
                Exit::Return(items) => Ok(items),
                Exit::End => Ok(Vec::new()),
                Exit::Yield(_) => unsupported!("an `if` that both yields and returns"),
            })
        };
        let (first, second) = (read(&arms[0])?, read(&arms[1])?);
        if first.outcome.len() != second.outcome.len() {
            unsupported!("an `if` whose arms return different numbers of values");
        }
        let outcome = |items: (Item, Item)| Outcome { naming: Naming::TEMPORARY, items: items.into(), explicit: false };
        let outcomes: Vec<_> = first.outcome.into_iter().zip(second.outcome).map(outcome).collect();
        self.join(condition, [first.ops, second.ops], &outcomes)
    }

    /// Emits the `if`, and gives an item for each outcome.
    fn join(&mut self, condition: Value, arms: [Vec<Op>; 2], outcomes: &[Outcome<'a, '_>]) -> Result<Vec<Item>> {
        let mut join = Join { condition, arms, yielded: Default::default(), results: Vec::new() };
        let merged = outcomes.iter().map(|outcome| self.merge(&mut join, outcome)).collect::<Result<Vec<_>>>()?;
        // What the types of the results compute goes first, so that nothing stands between the op and its carries.
        let prepare = |(item, outcome): (Item, &Outcome<'a, '_>)| match item {
            Item::Tile(tile) => {
                let draft = self.annotate(Draft::view(Origin::Carry, &tile, tile.data.clone()), &outcome.naming)?;
                if self.is_placed() && draft.home.space.is_some() && draft.home.place.is_none() {
                    unsupported!("a result of an `if` whose place is not constant");
                }
                Ok(Err(Draft { placed: draft.home.place.is_some(), ..draft }))
            }
            other => Ok(Ok(other)),
        };
        let prepared = merged.into_iter().zip(outcomes).map(prepare).collect::<Result<Vec<_>>>()?;
        let mut op = self.builder.create(OpKind::If, &[join.condition], []);
        op.results = join.results.into();
        op.regions =
            izip!(join.arms, join.yielded).map(|(ops, values)| self.builder.block(Vec::new(), ops, &values)).collect();
        self.builder.ops.push(op);
        let finish = |(prepared, outcome): (Result<Item, Draft>, &Outcome<'_, '_>)| {
            prepared.unwrap_or_else(|draft| Item::Tile(self.emit(draft, outcome.naming.name)))
        };
        Ok(prepared.into_iter().zip(outcomes).map(finish).collect())
    }

    fn join_values(&mut self, join: &mut Join, values: [Value; 2]) -> Value {
        join.yielded.iter_mut().zip(values).for_each(|(yielded, value)| yielded.push(value));
        *join.results.push_mut(self.builder.values.add(self.builder.values[values[0]].clone()))
    }

    /// Runs `emit` at the end of an arm.
    fn in_arm<T>(&mut self, arm: &mut Vec<Op>, emit: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let region = self.region(emit)?;
        arm.extend(region.ops);
        Ok(region.outcome)
    }

    fn merge(&mut self, join: &mut Join, outcome: &Outcome<'a, '_>) -> Result<Item> {
        let is_computed_tensor = |item: &Item| matches!(item, Item::Tile(Tile { level: Level::Tensor, .. }));
        Ok(match &outcome.items {
            [Item::Scalar(first), Item::Scalar(second)] if first.dtype.is_float() == second.dtype.is_float() => {
                let dtype = if first.dtype.ty.bits() < second.dtype.ty.bits() { second.dtype } else { first.dtype };
                let [first_arm, second_arm] = &mut join.arms;
                let first = self.in_arm(first_arm, |this| this.convert(*first, dtype))?;
                let second = self.in_arm(second_arm, |this| this.convert(*second, dtype))?;
                Item::Scalar(Scalar::new(self.join_values(join, [first, second]), dtype))
            }
            [Item::Tile(first), Item::Tile(second)] => self.merge_tiles(join, first, second, outcome.explicit)?,
            [first, second] if first == second => first.clone(),
            [first @ Item::Tensor(_), second] | [first, second @ Item::Tensor(_)]
                if outcome.items.iter().any(is_computed_tensor) =>
            {
                let first = self.in_arm(&mut join.arms[0], |this| this.contents(first))?;
                let second = self.in_arm(&mut join.arms[1], |this| this.contents(second))?;
                self.merge_tiles(join, &first, &second, false)?
            }
            _ => Item::Unusable("a name that stands for different tensors or kinds of value in the arms of an `if`"),
        })
    }

    fn merge_tiles(&mut self, join: &mut Join, first: &Tile, second: &Tile, explicit: bool) -> Result<Item> {
        if !explicit && !first.data.same_type(&second.data) {
            return Ok(Item::Unusable("a name that has different types in the arms of an `if`"));
        }
        self.check_flow(first, second, explicit)?;

        let mut data = first.data.with(self.join_values(join, [first.data.value, second.data.value]));
        let sources = [first.data.value, second.data.value];
        if explicit || sources.iter().any(|source| self.aliased.contains(source)) {
            self.aliased.extend(sources.into_iter().chain([data.value]));
        }
        for (valid, &other) in data.valid.iter_mut().zip(&second.data.valid) {
            if *valid != other {
                *valid = self.join_values(join, [*valid, other]);
            }
        }
        // A computed offset may belong to the arm.
        let place = first.home.place.filter(|place| self.known(place.offset).is_some());
        Ok(Item::Tile(Tile { data, home: Home { place, ..first.home }, level: first.level }))
    }
}
