//! Calls of other functions of the program.

use itertools::izip;

use super::{
    Fault, Result, attributes, finish,
    function::{Formal, Lowering, Returned, parameters},
    item::{Item, Scalar},
    program::Entry,
};
use crate::{
    frontend::python::{Call, Keywords},
    ir::{MemRefOp, OpKind, Type, Value},
};

impl<'a> Lowering<'a, '_> {
    /// `self.name(...)`.
    pub fn call(&mut self, name: &str, call: &'a Call) -> Result<Item> {
        let mut keywords = Keywords::new(&call.keywords);
        let mut entries = attributes(&mut keywords)?;
        let blocks = entries.take("core_num");
        entries.ignore(&["sync_start"]);
        finish(&keywords, &call.callee).and(finish(&entries, &call.callee))?;
        let arguments = self.items(&call.arguments)?;
        let results = match blocks {
            Some(count) => self.launch_blocks(count, |this| this.enter(name, &arguments))?,
            None => self.enter(name, &arguments)?,
        };
        Ok(<[Item; 1]>::try_from(results).map_or_else(Item::List, |[only]| only))
    }

    fn enter(&mut self, name: &str, arguments: &[Item]) -> Result<Vec<Item>> {
        let (position, callee) = self.program.find(name)?;
        let wanted = parameters(callee.def).len();
        if arguments.len() != wanted {
            unsupported!("a call of `{name}` with {} arguments for its {wanted} parameters", arguments.len());
        }
        let mut operands = arguments.iter().map(|argument| self.argument(argument)).collect::<Result<Vec<_>>>()?;
        let starts = self.source.kind.starts(callee.kind);
        let layout = |&operand: &Value| self.builder.values[operand].memref().and_then(|ty| ty.layout.clone());
        let entry = match starts {
            true => Entry::Member,
            false => Entry::Call { layouts: operands.iter().map(layout).collect(), in_spmd: self.launch.is_some() },
        };
        let instance = self.nested(|this| this.program.instance(position, entry).map_err(Fault::Located))?;
        let signature = instance.map_err(Fault::Unsupported)?;
        for (operand, argument, formal) in izip!(&mut operands, arguments, &signature.parameters) {
            *operand = self.pass(*operand, argument, formal, starts)?;
        }
        let is_written = |memref| {
            izip!(arguments, &signature.parameters).any(|(argument, formal)| {
                formal.written && matches!(argument, Item::Tensor(tensor) if tensor.memref == memref)
            })
        };
        // A reshaped tensor is passed as a copy, which would miss those writes.
        if arguments.iter().any(|argument| matches!(argument, Item::Reshaped(tensor, _) if is_written(tensor.memref))) {
            unsupported!("passing a reshaped tensor to a function that writes its storage");
        }
        operands.extend(self.launch.iter().flat_map(|launch| [launch.index, launch.count]));

        let kind = match starts {
            true => {
                OpKind::Opaque { name: "pypto.start".into(), attributes: format!("{{callee = \"{name}\"}}").into() }
            }
            false => OpKind::Call(signature.symbol.clone()),
        };
        let call = self.builder.ops.len();
        self.effect(kind, &operands);
        let result = |this: &mut Self, ty| {
            let value = this.builder.values.add(ty);
            this.builder.ops[call].results.push(value);
            value
        };
        let item = |returned: &Returned| match returned {
            Returned::Parameter(position) => Ok(arguments[*position].clone()),
            Returned::Scalar(dtype) => Ok(Item::Scalar(Scalar::new(result(self, Type::Scalar(dtype.ty)), *dtype))),
            Returned::Contents(shape, dtype) => {
                let value = result(self, Type::vector(shape, dtype.ty));
                let data = self.full(value, *dtype);
                Ok(Item::Tile(self.temporary(data)))
            }
            Returned::Withheld => Ok(Item::Unusable("a result of a member of a group")),
        };
        signature.results.iter().map(item).collect()
    }

    fn argument(&mut self, argument: &Item) -> Result<Value> {
        match argument {
            Item::Scalar(scalar) => Ok(scalar.value),
            _ => {
                let tensor = self.readable(argument)?;
                self.window(&tensor)
            }
        }
    }

    /// Gives an operand the type of its parameter.
    fn pass(&mut self, operand: Value, argument: &Item, formal: &Formal, starts: bool) -> Result<Value> {
        let Some(wanted) = formal.ty.memref() else { return self.convert(argument.scalar()?, formal.dtype) };
        let Some(given) = self.builder.values[operand].memref() else { ill_formed!("a scalar is passed for {wanted}") };
        let agree =
            |(given, wanted): (&Option<i64>, &Option<i64>)| given.is_none() || wanted.is_none() || given == wanted;
        if given.element != wanted.element
            || given.shape.len() != wanted.shape.len()
            || !given.shape.iter().zip(&wanted.shape).all(agree)
        {
            unsupported!("passing {given} for {wanted}");
        }
        let fits = given == wanted;
        match argument {
            Item::Tensor(tensor) if formal.written => self.written.extend([tensor.memref]),
            _ if formal.written => return argument.misplaced("a tensor that the callee writes"),
            _ => {}
        }
        Ok(match fits || starts {
            true => operand,
            false => self.builder.append(OpKind::MemRef(MemRefOp::Cast), &[operand], [formal.ty.clone()]),
        })
    }
}
