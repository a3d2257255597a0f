//! Loops, with the values that they carry by a yield or by assignment, and SPMD launches.

use itertools::Itertools;

use super::{
    Result, attributes, finish,
    function::{Launch, Lowering},
    item::{Dtype, Item, Level, Scalar, Tile},
    statement::{Exit, Yielded, bare_call, names},
    tile::Draft,
};
use crate::{
    frontend::python::{self, Call, Expr, Keywords, Stmt, StmtKind},
    ir::{Block, IntOp, OpKind, Origin, Type, Value},
};

/// What decides whether a loop goes on.
#[derive(Clone, Copy)]
enum Head<'a> {
    /// The counter runs through `bounds`. If it descends, it is the distance below `descends_from`.
    Counted {
        counter: &'a str,
        bounds: [Value; 3],
        descends_from: Option<Value>,
    },
    Conditional(&'a Expr),
}

/// A name whose meaning passes from one iteration to the next.
struct Carry<'a> {
    name: &'a str,
    initial: Item,
    /// Whether it is one of the `init_values`, rather than a name that the body assigns.
    explicit: bool,
}

/// The names that some statements may change.
fn assigned(body: &[Stmt]) -> Vec<&str> {
    let mut found = Vec::new();
    python::walk(body, &mut |statement| {
        if let StmtKind::Assign { target, value, .. } = &statement.kind {
            let updated = value.call_of("pl.tile.write").and_then(|call| call.arguments.first());
            found.extend(target.iter().flat_map(Expr::elements).chain(updated).filter_map(Expr::name));
        }
    });
    found
}

impl<'a> Lowering<'a, '_> {
    pub fn for_statement(&mut self, target: &'a Expr, iterator: &'a Expr, body: &'a [Stmt]) -> Result {
        let Expr::Call(call) = iterator else { unsupported!("a loop over something that is no range") };
        if call.callee == "pl.spmd" {
            return self.spmd(Some(target), call, body);
        }
        let mut keywords = Keywords::new(&call.keywords);
        let initial = keywords.take("init_values").map_or(Ok(Vec::new()), |values| self.items(values.elements()))?;
        keywords.ignore(&["stage"]);
        let mut entries = attributes(&mut keywords)?;
        entries.ignore_prefixed("iter_arg_");
        finish(&keywords, &call.callee).and(finish(&entries, &call.callee))?;
        let (head, carried, body) = match (call.callee.as_str(), target.elements(), body) {
            ("pl.while_", _, [first, rest @ ..]) if call.arguments.is_empty() => match bare_call(first, "pl.cond") {
                Some([condition]) => (Head::Conditional(condition), names(target)?, rest),
                _ => unsupported!("`pl.while_` that does not open with `pl.cond`"),
            },
            ("pl.range" | "pl.parallel" | "pl.pipeline" | "pl.unroll", [Expr::Name(counter), carried @ ..], _)
                if carried.len() <= 1 =>
            {
                (self.range(counter, &call.arguments)?, carried.first().map_or(Ok(Vec::new()), names)?, body)
            }
            (other, ..) => unsupported!("this loop over `{other}`"),
        };
        if carried.len() != initial.len() {
            ill_formed!("the loop has {} initial values for {} names", initial.len(), carried.len());
        }
        let carries = carried.into_iter().zip(initial).map(|(name, initial)| Carry { name, initial, explicit: true });
        self.repeat(head, carries.collect(), body)
    }

    pub fn while_statement(&mut self, condition: &'a Expr, body: &'a [Stmt]) -> Result {
        self.repeat(Head::Conditional(condition), Vec::new(), body)
    }

    fn range(&mut self, counter: &'a str, arguments: &'a [Expr]) -> Result<Head<'a>> {
        let arguments = self.items(arguments)?;
        let [start, stop, step] = match self.index_list(&arguments)?[..] {
            [stop] => [self.index(0), stop, self.index(1)],
            [start, stop] => [start, stop, self.index(1)],
            [start, stop, step] => [start, stop, step],
            _ => unsupported!("a range with {} arguments", arguments.len()),
        };
        Ok(match self.known(step) {
            Some(0) => unsupported!("a range with the step 0"),
            Some(step @ ..0) => {
                let bounds = [self.index(0), self.int_op(IntOp::Sub, start, stop), self.index(-step)];
                Head::Counted { counter, bounds, descends_from: Some(start) }
            }
            _ => Head::Counted { counter, bounds: [start, stop, step], descends_from: None },
        })
    }

    fn repeat(&mut self, head: Head<'a>, mut carries: Vec<Carry<'a>>, body: &'a [Stmt]) -> Result {
        let counter = if let Head::Counted { counter, .. } = head { Some(counter) } else { None };
        let own: Vec<_> = carries.iter().map(|carry| carry.name).chain(counter).collect();
        for name in own.iter().copied().chain(assigned(body)).unique().skip(own.iter().unique().count()) {
            carries.extend(self.scope.get(name).map(|item| Carry { name, initial: item.clone(), explicit: false }));
        }
        let span = self.builder.span;
        // Each further attempt carries at least one more tensor by value, and enclosing loops do not learn it again.
        let (block, result_names) = loop {
            for (position, carry) in carries.iter_mut().enumerate() {
                if self.computed_carries.contains(&(span, position)) {
                    carry.initial = Item::Tile(self.contents(&carry.initial)?);
                }
            }
            if let Some(iteration) = self.iteration(head, &carries, body)? {
                break iteration;
            }
        };

        let initial = carries.iter().filter_map(|carry| carry.initial.carried());
        let (kind, operands, regions) = match head {
            Head::Counted { bounds, .. } => {
                (OpKind::For { unsigned: false }, bounds.into_iter().chain(initial).collect_vec(), vec![block])
            }
            Head::Conditional(condition) => {
                (OpKind::While, initial.collect(), vec![self.test(condition, &carries)?, block])
            }
        };
        let position = self.builder.ops.len();
        self.effect(kind, &operands);
        let names =
            result_names.into_iter().chain(carries.iter().filter(|carry| !carry.explicit).map(|carry| carry.name));
        // A name that is both assigned and yielded to takes what is yielded.
        let (results, items) = self.receive(&carries, names.clone());
        names.zip(items).collect_vec().into_iter().rev().for_each(|(name, item)| self.scope.bind(name, item));
        let op = &mut self.builder.ops[position];
        (op.results, op.regions) = (results.into(), regions);
        Ok(())
    }

    /// New values for the carries that have one in the IR, and the items that stand for all of them.
    fn receive(&mut self, carries: &[Carry<'a>], names: impl Iterator<Item = &'a str>) -> (Vec<Value>, Vec<Item>) {
        let mut values = Vec::new();
        let item = |(carry, name): (&Carry<'_>, &str)| {
            let Some(initial) = carry.initial.carried() else { return carry.initial.clone() };
            let value = *values.push_mut(self.builder.values.add(self.builder.values[initial].clone()));
            match &carry.initial {
                Item::Tile(tile) => {
                    let draft = Draft::view(Origin::Carry, tile, tile.data.with(value));
                    if carry.explicit || self.aliased.contains(&initial) {
                        self.aliased.extend([initial, value]);
                    }
                    Item::Tile(self.emit(draft, name))
                }
                Item::Scalar(scalar) => Item::Scalar(Scalar::new(value, scalar.dtype)),
                other => other.clone(),
            }
        };
        let items = carries.iter().zip(names).map(item).collect();
        (values, items)
    }

    /// Starts a region of a loop. Gives its arguments, and what stands for them.
    fn open(&mut self, carries: &[Carry<'a>]) -> (Vec<Value>, Vec<Item>) {
        let (arguments, items) = self.receive(carries, carries.iter().map(|carry| carry.name));
        carries.iter().zip(&items).for_each(|(carry, item)| self.scope.bind(carry.name, item.clone()));
        (arguments, items)
    }

    /// The first region of a `while`.
    fn test(&mut self, condition: &'a Expr, carries: &[Carry<'a>]) -> Result<Block> {
        let region = self.region(|this| {
            let (arguments, items) = this.open(carries);
            let operands = [this.condition(condition)?].into_iter().chain(items.iter().filter_map(Item::carried));
            this.effect(OpKind::Condition, &operands.collect_vec());
            Ok(arguments)
        })?;
        Ok(Block { arguments: region.outcome, ops: region.ops })
    }

    /// The body and the names of the explicit results, unless it must be read again with other carries.
    fn iteration(
        &mut self,
        head: Head<'a>,
        carries: &[Carry<'a>],
        body: &'a [Stmt],
    ) -> Result<Option<(Block, Vec<&'a str>)>> {
        let span = self.builder.span;
        let region = self.region(|this| {
            let (mut arguments, _) = this.open(carries);
            if let Head::Counted { counter, descends_from, .. } = head {
                let argument = this.builder.values.add(Type::INDEX);
                arguments.insert(0, argument);
                let value = descends_from.map_or(argument, |start| this.int_op(IntOp::Sub, start, argument));
                this.scope.bind(counter, Item::Scalar(Scalar::new(value, Dtype::INDEX)));
            }
            let Yielded { names, mut items, .. } = match this.block(body)? {
                Exit::End => Yielded::default(),
                Exit::Yield(yielded) => yielded,
                Exit::Return(_) => unsupported!("`return` in a loop"),
            };
            let explicit = carries.iter().filter(|carry| carry.explicit).count();
            if items.len() != explicit || names.len() != explicit {
                unsupported!("a loop that does not yield one value to one name for each initial value");
            }
            items.extend(carries[explicit..].iter().map(|carry| this.lookup(carry.name)).collect::<Result<Vec<_>>>()?);
            let known = this.computed_carries.len();
            let mut yielded = Vec::new();
            for (position, (carry, next)) in carries.iter().zip(&items).enumerate() {
                match (&carry.initial, next) {
                    (Item::Tensor(_), Item::Tile(Tile { level: Level::Tensor, .. })) => {
                        this.computed_carries.insert((span, position));
                    }
                    _ => yielded.extend(this.next_value(carry, next)?),
                }
            }
            this.effect(OpKind::Yield, &yielded);
            Ok((this.computed_carries.len() == known).then_some((arguments, names)))
        })?;
        Ok(region.outcome.map(|(arguments, names)| (Block { arguments, ops: region.ops }, names)))
    }

    /// What the body yields for a carry, unless that is resolved statically.
    fn next_value(&mut self, carry: &Carry<'a>, next: &Item) -> Result<Option<Value>> {
        match (&carry.initial, next) {
            (Item::Scalar(initial), Item::Scalar(next))
                if next.dtype.ty.bits() <= initial.dtype.ty.bits()
                    && next.dtype.is_float() == initial.dtype.is_float()
                    || self.known(next.value).is_some() =>
            {
                self.convert(*next, initial.dtype).map(Some)
            }
            (Item::Tile(initial), Item::Tile(next)) => {
                self.check_flow(initial, next, carry.explicit)?;
                Ok(Some(next.data.value))
            }
            (initial, next) if initial == next => Ok(None),
            _ => unsupported!("a loop in which `{}` comes to stand for another tensor or kind of value", carry.name),
        }
    }

    /// `for index in pl.spmd(count)` or `with pl.spmd(count)`.
    pub fn spmd(&mut self, index: Option<&'a Expr>, call: &'a Call, body: &'a [Stmt]) -> Result {
        let mut keywords = Keywords::new(&call.keywords);
        keywords.ignore(&["sync_start", "name_hint", "optimizations"]);
        finish(&keywords, &call.callee)?;
        let [count] = &call.arguments[..] else { unsupported!("this form of `pl.spmd`") };
        // A launch is no region to PyPTO: what its body defines stays visible.
        let names: Vec<_> = assigned(body).into_iter().unique().collect();
        let before: Vec<_> = names.iter().map(|name| self.scope.get(name).cloned()).collect();
        let items = self.launch_blocks(count, |this| {
            if let (Some(Expr::Name(name)), Some(launch)) = (index, this.launch) {
                this.scope.bind(name, Item::Scalar(Scalar::new(launch.index, Dtype::INDEX)));
            }
            let Exit::End = this.block(body)? else { unsupported!("leaving `pl.spmd` early") };
            let after = |(name, before): (&&str, &Option<Item>)| match (before, this.scope.get(name)) {
                (Some(before), Some(after)) if before != after => unsupported!("changing `{name}` in `pl.spmd`"),
                (_, after) => Ok(after.cloned().unwrap_or(Item::Unusable("a value of one block of a launch"))),
            };
            names.iter().zip(&before).map(after).collect()
        })?;
        names.into_iter().zip(items).for_each(|(name, item)| self.scope.bind(name, item));
        Ok(())
    }

    /// Runs `body` for one block after the other. Of what it gives, only tensors from outside remain usable.
    pub fn launch_blocks(
        &mut self,
        count: &'a Expr,
        body: impl FnOnce(&mut Self) -> Result<Vec<Item>>,
    ) -> Result<Vec<Item>> {
        let count = self.item(count).and_then(|count| self.as_index(&count))?;
        let bounds = [self.index(0), count, self.index(1)];
        let index = self.builder.values.add(Type::INDEX);
        let outer = self.launch.replace(Launch { index, count });
        let region = self.region(body)?;
        self.launch = outer;
        let mut op = self.builder.create(OpKind::For { unsigned: false }, &bounds, []);
        op.regions.push(self.builder.block(vec![index], region.ops, &[]));
        self.builder.ops.push(op);
        Ok(region.outcome.into_iter().map(|item| self.outliving(item, index)).collect())
    }

    /// An item, if it needs no value from `first` on.
    fn outliving(&self, item: Item, first: Value) -> Item {
        let is_outer = |value: Value| value < first || self.known(value).is_some();
        match item {
            Item::List(items) => Item::List(items.into_iter().map(|item| self.outliving(item, first)).collect()),
            Item::Tensor(ref tensor)
                if is_outer(tensor.memref)
                    && tensor.origin.iter().all(|&start| is_outer(start))
                    && tensor.axes.iter().all(|axis| is_outer(axis.extent) && is_outer(axis.valid)) =>
            {
                item
            }
            _ => Item::Unusable("a value of one block of a launch"),
        }
    }
}
