//! The ops of `pl.tile`, `pl.tensor` and `pl.system`. A tensor op and its tile twin share one reading.

mod combine;
mod create;
mod elementwise;
mod memory;
mod overlap;
mod system;
mod uninterpreted;
mod view;

use super::{
    Result,
    annotation::{self, integer, parse_member},
    attributes,
    emit::checked_shape,
    finish,
    function::Lowering,
    item::{Data, Dtype, Item, Level, Tile},
    tile::{Draft, Naming},
};
use crate::{
    frontend::python::{Call, Expr, Keywords},
    ir::{Origin, Shape, Space, Value, builder::ValueList},
};

/// One use of an op. Each operand and keyword must be taken by whatever reads it.
struct Invocation<'a, 'n> {
    call: &'a Call,
    name: &'a str,
    level: Level,
    /// The operands that are yet to be taken, without the scratch tile.
    operands: std::vec::IntoIter<Item>,
    keywords: Keywords<'a>,
    has_scratch: bool,
    naming: &'n Naming<'a, 'n>,
}

/// What an op gives.
enum Product {
    Tile(Draft),
    Other(Item),
}

impl<'a> Invocation<'a, '_> {
    fn operand(&mut self) -> Result<Item> {
        match self.operands.next() {
            Some(item) => Ok(item),
            None => unsupported!("`{}` with {} operands", self.call.callee, self.call.arguments.len()),
        }
    }

    fn has_operand(&self) -> bool {
        self.operands.len() > 0
    }

    fn keyword(&mut self, keyword: &str) -> Result<&'a Expr> {
        match self.keywords.take(keyword) {
            Some(value) => Ok(value),
            None => unsupported!("`{}` without `{keyword}`", self.call.callee),
        }
    }

    fn flag(&mut self, keyword: &str) -> Result<bool> {
        match self.keywords.take(keyword) {
            None => Ok(false),
            Some(Expr::Bool(set)) => Ok(*set),
            Some(_) => unsupported!("this value of `{keyword}` on `{}`", self.call.callee),
        }
    }

    fn integer(&mut self, keyword: &str) -> Result<Option<i64>> {
        match self.keywords.take(keyword).map(integer) {
            Some(None) => unsupported!("this value of `{keyword}` on `{}`", self.call.callee),
            number => Ok(number.flatten()),
        }
    }

    fn dtype(&mut self, keyword: &str) -> Result<Dtype> {
        annotation::dtype(self.keyword(keyword)?)
    }

    /// The space that `target_memory` names, or else `Vec`.
    fn target_space(&mut self) -> Result<Space> {
        let space = self.keywords.take("target_memory").map(|space| parse_member(space, "memory space")).transpose()?;
        match (space, self.naming.declared.and_then(|declared| declared.space)) {
            (Some(asked), Some(declared)) if asked != declared => {
                unsupported!("a tile in {declared} from an op that targets {asked}")
            }
            _ => Ok(space.unwrap_or(Space::Vec)),
        }
    }

    /// The type of the result, where only the annotation tells it.
    fn declared_type(&self) -> Result<(Shape, Dtype)> {
        match self.naming.declared {
            Some(declared) => Ok((checked_shape(declared.static_extents())?, declared.dtype)),
            None => unsupported!("`{}` without an annotated result", self.call.callee),
        }
    }

    /// A result that is written to `space`, unless the annotation names another.
    fn result_in(&self, space: Space, data: Data) -> Product {
        Product::Tile(Draft::written(data, self.level, Some(space)))
    }

    fn result(&self, data: Data) -> Product {
        self.result_in(Space::Vec, data)
    }
}

impl<'a> Lowering<'a, '_> {
    /// `pl.family.name(...)`.
    pub fn op(&mut self, family: &str, name: &'a str, call: &'a Call, naming: &Naming<'a, '_>) -> Result<Item> {
        let level = match family {
            "tile" | "system" => Level::Tile,
            "tensor" => Level::Tensor,
            _ => unsupported!("the op `{}`", call.callee),
        };
        if (family, name) == ("tile", "alloc") {
            return self.buffer(call, naming.name);
        }
        // Ops whose names are Python keywords end in an underscore.
        let name = name.trim_end_matches('_');
        let mut operands = self.items(&call.arguments)?;
        let mut keywords = Keywords::new(&call.keywords);
        // These are last operands that print as keywords.
        if let Some(workspace) = keywords.take("scratch").or_else(|| keywords.take("gm_workspace")) {
            operands.push(self.item(workspace)?);
        }
        let scratch = overlap::scratch_position(name, operands.len()).filter(|_| level == Level::Tile);
        let constraints = self.constraints(name, &operands, scratch, naming);
        if let Some(other) =
            scratch.map(|position| operands.remove(position)).filter(|item| !matches!(item, Item::Tile(_)))
        {
            return other.misplaced("a scratch tile");
        }

        finish(&attributes(&mut keywords)?, &call.callee)?;
        let has_scratch = scratch.is_some();
        let mut op = Invocation { call, name, level, operands: operands.into_iter(), keywords, has_scratch, naming };
        let product = self.dispatch(&mut op)?;
        finish(&op.keywords, &call.callee)?;
        if op.has_operand() {
            unsupported!("`{}` with {} operands", call.callee, call.arguments.len());
        }
        match product {
            Product::Other(item) => Ok(item),
            Product::Tile(mut draft) => {
                if draft.origin == Origin::Write && level == Level::Tile {
                    draft.constraints = constraints;
                }
                // Only where the rule for the result's type is certain does another annotation prove a fault.
                let is_certain = draft.origin != Origin::Write
                    || elementwise::formula(name).is_some()
                    || matches!(name, "cast" | "matmul" | "matmul_acc");
                if !is_certain && naming.declared.is_some_and(|declared| !declared.describes(&draft.data)) {
                    unsupported!("`{}` with a result that is not {}", call.callee, draft.data);
                }
                self.define(draft, naming).map(Item::Tile)
            }
        }
    }

    fn dispatch(&mut self, op: &mut Invocation<'a, '_>) -> Result<Product> {
        if let Some(formula) = elementwise::formula(op.name) {
            return self.elementwise(op, formula);
        } else if let Some((combiner, from_end)) = combine::reduction(op.name) {
            return self.reduce(op, combiner, from_end);
        } else if uninterpreted::OPS.contains(&op.name) {
            return self.uninterpreted(op);
        } else if let Some(&(_, event)) = system::EVENTS.iter().find(|(name, _)| *name == op.name) {
            return self.event(op, event);
        }
        match (op.name, op.level) {
            ("load", Level::Tile) => self.load(op),
            ("store", Level::Tile) => self.store(op),
            ("assemble", _) => self.assemble(op),
            ("gather_row", _) => self.gather_row(op),
            ("read", _) => self.read_element(op),
            ("write", _) => self.write_element(op),
            ("dim", Level::Tensor) => self.dim(op),
            ("create", Level::Tensor) => self.create_tensor(op),
            ("create", Level::Tile) | ("create_l1", Level::Tensor) => self.create_tile(op),
            ("full", _) => self.filled(op),
            ("ci", _) => self.sequence(op),
            ("fillpad" | "fillpad_inplace" | "fillpad_expand", _) => self.fillpad(op),
            ("move", Level::Tile) => self.move_tile(op),
            ("slice", _) => self.slice(op),
            ("extract", Level::Tile) => self.extract(op),
            ("reshape", _) => self.reshape(op),
            ("reinterpret_view", _) => self.reinterpret(op),
            ("set_validshape", _) => self.set_valid_shape(op),
            ("transpose", _) => self.transpose(op),
            ("transpose_view", Level::Tile) => self.transpose_view(op),
            ("concat", _) => self.concat(op),
            ("cast", _) => self.cast_tile(op),
            ("cmp" | "cmps", Level::Tensor) => self.compare(op),
            ("cmp" | "cmps", Level::Tile) => self.uninterpreted(op),
            ("sel" | "sels", Level::Tile) => self.select(op),
            ("mscatter", Level::Tile) => self.scatter_to_tensor(op),
            ("matmul" | "matmul_acc" | "matmul_bias" | "batch_matmul" | "batch_matmul_acc", _)
            | ("gemv" | "gemv_acc" | "gemv_bias", Level::Tile) => self.matmul(op),
            ("get_subblock_idx", _) => Ok(Product::Other(self.subblock_index())),
            ("get_block_idx" | "get_block_num", _) => Ok(Product::Other(self.block_number(op.name))),
            ("reserve_buffer", _) => self.reserve(op),
            ("import_peer_buffer", _) => {
                op.keywords.ignore(&["name", "peer_func"]);
                Ok(Product::Other(Item::Ring))
            }
            _ => unsupported!("the op `{}`", op.call.callee),
        }
    }

    /// An operand as a tile. A tensor op reads a tensor in memory whole.
    fn as_tile(&mut self, op: &Invocation<'a, '_>, item: &Item) -> Result<Tile> {
        match item {
            Item::Tile(tile) if tile.level == op.level => Ok(tile.clone()),
            Item::Tensor(_) | Item::Reshaped(..) if op.level == Level::Tensor => self.contents(item),
            other => other.misplaced(&format!("an operand of `{}`", op.call.callee)),
        }
    }

    fn tile_operand(&mut self, op: &mut Invocation<'a, '_>) -> Result<Tile> {
        let item = op.operand()?;
        self.as_tile(op, &item)
    }

    fn index_operand(&mut self, op: &mut Invocation<'a, '_>) -> Result<Value> {
        self.as_index(&op.operand()?)
    }

    /// A list of integers, or one alone.
    fn list_operand(&mut self, op: &mut Invocation<'a, '_>) -> Result<ValueList> {
        let item = op.operand()?;
        self.index_list(item.list().unwrap_or(std::slice::from_ref(&item)))
    }

    /// A list of integers that may be left out, be empty, or be given by a keyword.
    fn optional_list(&mut self, op: &mut Invocation<'a, '_>, keyword: &str) -> Result<Option<ValueList>> {
        let list = match op.keywords.take(keyword) {
            Some(expr) => self.items(expr.elements()).and_then(|items| self.index_list(&items))?,
            None if op.has_operand() => self.list_operand(op)?,
            None => return Ok(None),
        };
        Ok(Some(list).filter(|list| !list.is_empty()))
    }

    fn shape_operand(&mut self, op: &mut Invocation<'a, '_>) -> Result<Shape> {
        let extents = self.list_operand(op)?;
        self.constant_shape(&extents)
    }

    /// An axis of something of this rank, which counts from the end if it is negative.
    fn axis_operand(&mut self, op: &mut Invocation<'a, '_>, rank: usize) -> Result<usize> {
        let (axis, rank) = (self.index_operand(op)?, rank as i64);
        match self.known(axis).filter(|axis| (-rank..rank).contains(axis)) {
            Some(axis) => Ok(axis.rem_euclid(rank) as usize),
            None => unsupported!("an axis of `{}` that is not constant or not in range", op.call.callee),
        }
    }
}
