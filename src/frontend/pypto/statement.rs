//! Sequences of statements, assignments, and the scopes that mean nothing.

use super::{
    Result,
    annotation::{Annotation, member},
    finish,
    function::Lowering,
    item::{Item, Level, Scalar},
    scope::Bindings,
    tile::{Draft, Naming},
};
use crate::{
    frontend::python::{self, Expr, Keywords, Stmt, StmtKind},
    ir::{Op, Origin},
    limits::MAX_NESTING,
};

/// How a sequence of statements ends.
pub enum Exit<'a> {
    End,
    Yield(Yielded<'a>),
    Return(Vec<Item>),
}

/// `names = pl.yield_(items)`.
#[derive(Default)]
pub struct Yielded<'a> {
    pub names: Vec<&'a str>,
    /// The type of the name, if there is just one.
    pub annotation: Option<&'a Expr>,
    pub items: Vec<Item>,
}

/// Nested code that has been read.
pub struct Region<'a, T> {
    pub ops: Vec<Op>,
    pub bindings: Bindings<'a>,
    pub outcome: T,
}

/// The arguments of a statement that only calls `callee`.
pub fn bare_call<'a>(statement: &'a Stmt, callee: &str) -> Option<&'a [Expr]> {
    let StmtKind::Assign { target: None, value, .. } = &statement.kind else { return None };
    value.call_of(callee).filter(|call| call.keywords.is_empty()).map(|call| &call.arguments[..])
}

pub fn always_returns(body: &[Stmt]) -> bool {
    body.iter().any(|statement| match &statement.kind {
        StmtKind::Return(_) => true,
        StmtKind::With { body, .. } => always_returns(body),
        StmtKind::If { arms, .. } => arms.iter().all(|arm| always_returns(arm)),
        _ => false,
    })
}

fn may_return(body: &[Stmt]) -> bool {
    let mut found = false;
    python::walk(body, &mut |statement| found |= matches!(statement.kind, StmtKind::Return(_)));
    found
}

/// The names in a target that is one name or a flat tuple of them.
pub fn names(target: &Expr) -> Result<Vec<&str>> {
    let plain = |expr| Expr::name(expr).filter(|name| !name.contains('.'));
    match target.elements().iter().map(plain).collect() {
        Some(names) => Ok(names),
        None => unsupported!("assigning to something that is no name"),
    }
}

/// The statements that are yet to run: the last slice first.
pub type Pending<'a> = Vec<&'a [Stmt]>;

impl<'a> Lowering<'a, '_> {
    /// Runs `read` one level deeper.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.program.depth >= MAX_NESTING {
            unsupported!("nesting regions and calls more than {MAX_NESTING} deep");
        }
        self.program.depth += 1;
        let outcome = python::with_stack(|| read(self));
        self.program.depth -= 1;
        outcome
    }

    /// Reads code into a block and a scope of its own.
    pub fn region<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Region<'a, T>> {
        let (span, mark, outer) = (self.builder.span, self.scope.mark(), std::mem::take(&mut self.builder.ops));
        let outcome = self.nested(read)?;
        self.builder.span = span;
        Ok(Region { ops: std::mem::replace(&mut self.builder.ops, outer), bindings: self.scope.rewind(mark), outcome })
    }

    pub fn block(&mut self, body: &'a [Stmt]) -> Result<Exit<'a>> {
        self.run(vec![body])
    }

    pub fn run(&mut self, mut pending: Pending<'a>) -> Result<Exit<'a>> {
        while let Some(body) = pending.pop() {
            let [statement, rest @ ..] = body else { continue };
            pending.push(rest);
            self.program.deadline.check()?;
            self.builder.span = statement.span;
            match &statement.kind {
                StmtKind::Assign { target, annotation, value } => match value.call_of("pl.yield_") {
                    Some(_) if pending.iter().any(|later| !later.is_empty()) => {
                        unsupported!("`pl.yield_` before the end of its region")
                    }
                    Some(call) => {
                        finish(&Keywords::new(&call.keywords), &call.callee)?;
                        let names = target.as_ref().map_or(Ok(Vec::new()), names)?;
                        let items = self.items(&call.arguments)?;
                        return Ok(Exit::Yield(Yielded { names, annotation: annotation.as_ref(), items }));
                    }
                    None => self.assign(target.as_ref(), annotation.as_ref(), value)?,
                },
                StmtKind::Return(value) => {
                    return Ok(Exit::Return(match value.as_ref().map(|value| self.item(value)).transpose()? {
                        Some(Item::List(items)) => items,
                        item => item.into_iter().collect(),
                    }));
                }
                StmtKind::If { condition, arms } if arms.iter().any(|arm| may_return(arm)) => {
                    return self.returning_branch(condition, arms, pending).map(Exit::Return);
                }
                StmtKind::If { condition, arms } => self.branch(condition, arms)?,
                StmtKind::For { target, iterator, body } => match iterator.call_of("pl.split_aiv") {
                    Some(call) => {
                        self.bind_lane(target, call)?;
                        pending.push(body);
                    }
                    None => self.for_statement(target, iterator, body)?,
                },
                StmtKind::While { condition, body } => self.while_statement(condition, body)?,
                StmtKind::With { context, body } => match context.call_of("pl.spmd") {
                    Some(call) => self.spmd(None, call, body)?,
                    None => {
                        check_transparent(context)?;
                        pending.push(body);
                    }
                },
                StmtKind::Function(_) | StmtKind::Class { .. } => unsupported!("a nested definition"),
                StmtKind::Other(construct) => unsupported!("{construct}"),
            }
        }
        Ok(Exit::End)
    }

    /// `for lane in pl.split_aiv(2)`, whose body each vector lane runs once.
    fn bind_lane(&mut self, target: &'a Expr, call: &python::Call) -> Result {
        let mut keywords = Keywords::new(&call.keywords);
        self.region_split = match keywords.take("mode").map_or("NONE", member) {
            "NONE" => None,
            "UP_DOWN" => Some(1),
            "LEFT_RIGHT" => Some(2),
            other => unsupported!("the split mode `{other}`"),
        };
        finish(&keywords, &call.callee)?;
        let (Expr::Name(name), [Expr::Int(2)]) = (target, &call.arguments[..]) else {
            unsupported!("this form of `pl.split_aiv`")
        };
        let lane = self.subblock_index();
        self.scope.bind(name, lane);
        Ok(())
    }

    fn assign(&mut self, target: Option<&'a Expr>, annotation: Option<&'a Expr>, value: &'a Expr) -> Result {
        let Some(target) = target else { return self.item(value).map(drop) };
        let names = names(target)?;
        let (Expr::Name(_), &[name]) = (target, &names[..]) else {
            let Item::List(items) = self.item(value)? else { unsupported!("unpacking something that is no tuple") };
            if items.len() != names.len() {
                ill_formed!("{} values are assigned to {} names", items.len(), names.len());
            }
            names.into_iter().zip(items).for_each(|(name, item)| self.scope.bind(name, item));
            return Ok(());
        };
        let annotation = annotation.map(Annotation::parse).transpose()?;
        let naming = Naming::new(name, annotation.as_ref());
        let is_op = matches!(value, Expr::Call(call) if call.callee.starts_with("pl."));
        let item = match (self.named_item(value, &naming)?, &annotation) {
            (Item::Tile(tile), Some(Annotation::Shaped(_))) if is_op => Item::Tile(tile),
            (Item::Tile(tile), Some(Annotation::Shaped(_))) => {
                Item::Tile(self.define(Draft::view(Origin::Rename, &tile, tile.data.clone()), &naming)?)
            }
            (Item::Scalar(scalar), Some(Annotation::Scalar(dtype))) if scalar.dtype != *dtype => {
                Item::Scalar(Scalar::new(self.convert(scalar, *dtype)?, *dtype))
            }
            (Item::Tensor(tensor), Some(Annotation::Shaped(declared))) if declared.level == Level::Tensor => {
                self.check_tensor(&tensor, declared)?;
                Item::Tensor(tensor)
            }
            (Item::Tensor(_) | Item::Scalar(_), Some(Annotation::Shaped(_)))
            | (Item::Tensor(_) | Item::Tile(_), Some(Annotation::Scalar(_))) => {
                unsupported!("giving `{name}` a value of another kind than its type")
            }
            (Item::Tile(tile), None) if !is_op => {
                self.aliased.insert(tile.data.value);
                Item::Tile(tile)
            }
            (item, _) => item,
        };
        self.scope.bind(name, item);
        Ok(())
    }
}

/// Fails unless a `with` only says where its body runs.
fn check_transparent(context: &Expr) -> Result {
    let Expr::Call(call) = context else { unsupported!("this kind of `with`") };
    let mut keywords = Keywords::new(&call.keywords);
    match call.callee.as_str() {
        "pl.at" if call.arguments.is_empty() => {
            keywords.ignore(&["level", "role", "name_hint", "optimizations", "windowize"])
        }
        "pl.scope" if call.arguments.is_empty() => {}
        other => unsupported!("`with {other}`"),
    }
    finish(&keywords, &call.callee)
}
