//! One function: its attributes, parameters and results.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{
    Fault, Result,
    annotation::{Annotation, Shaped, integer, member},
    attributes, finish,
    item::{Data, Dtype, Item, Level, Scalar, Tensor},
    program::{Entry, Kind, Program, Source},
    scope::Scope,
    statement::{Exit, bare_call},
};
use crate::{
    frontend::python::{Def, Expr, Keywords},
    ir::{
        Block, Body, Function, MemRefType, MemorySpace, OpKind, Parameter, Shape, Span, Stage, StridedLayout, Type,
        Value, Values, builder::Builder,
    },
};

/// The parameter through which the 910B's cores implement their pipes. Programs do not touch it.
const PIPE_WORKSPACE: &str = "__gm_pipe_buffer";

/// What a caller needs to know of a function.
pub struct Signature {
    pub symbol: Arc<str>,
    pub parameters: Vec<Formal>,
    pub results: Vec<Returned>,
}

/// A parameter.
pub struct Formal {
    pub ty: Type,
    pub dtype: Dtype,
    /// Whether the function may write the tensor.
    pub written: bool,
}

/// One of the things that a function returns.
pub enum Returned {
    /// The tensor that it was given at this position, which is no result in the IR.
    Parameter(usize),
    Scalar(Dtype),
    Contents(Shape, Dtype),
    /// Something that a member of a group keeps to itself.
    Withheld,
}

/// The block of an SPMD launch that is running.
#[derive(Clone, Copy)]
pub struct Launch {
    pub index: Value,
    pub count: Value,
}

/// The state of reading one function.
pub struct Lowering<'a, 'p> {
    pub program: &'p mut Program<'a>,
    pub source: Source<'a>,
    pub builder: Builder,
    pub scope: Scope<'a>,
    pub launch: Option<Launch>,
    /// Whether the two vector lanes each take half of a tile.
    pub split: bool,
    /// The `split` that the latest `pl.split_aiv` gives the ops in it, which do not print their own.
    pub region_split: Option<i64>,
    /// The buffers of the `Out` and `InOut` parameters.
    pub outputs: Vec<Value>,
    /// The buffers that the code so far may write.
    pub written: FxHashSet<Value>,
    /// The tiles whose bytes have several names.
    pub aliased: FxHashSet<Value>,
    /// The carries, by loop and position, that start as a tensor in memory and go on as a computed one.
    pub computed_carries: FxHashSet<(Span, usize)>,
}

/// The parameters of a function, without `self`.
pub fn parameters(def: &Def) -> &[(String, Option<Expr>)] {
    match &def.parameters[..] {
        [(name, None), rest @ ..] if name == "self" => rest,
        all => all,
    }
}

pub fn lower<'a>(
    program: &mut Program<'a>,
    source: Source<'a>,
    symbol: &Arc<str>,
    entry: &Entry,
) -> Result<(Function, Signature), (Fault, Span)> {
    let mut lowering = Lowering {
        program,
        source,
        builder: Builder::new(Values::default()),
        scope: Scope::default(),
        launch: None,
        split: false,
        region_split: None,
        outputs: Vec::new(),
        written: FxHashSet::default(),
        aliased: FxHashSet::default(),
        computed_carries: FxHashSet::default(),
    };
    lowering.builder.span = source.span;
    lowering.function(symbol, entry).map_err(|fault| (fault, lowering.builder.span))
}

impl<'a> Lowering<'a, '_> {
    /// Whether placements have a meaning.
    pub fn is_placed(&self) -> bool {
        self.program.tiling.stage != Stage::Values
    }

    fn function(&mut self, symbol: &Arc<str>, entry: &Entry) -> Result<(Function, Signature)> {
        let def = self.source.def;
        self.builder.begin_prelude(&[]);
        let mut arguments = Vec::new();
        for (position, (name, annotation)) in parameters(def).iter().enumerate() {
            let layout = if let Entry::Call { layouts, .. } = entry { layouts.get(position).cloned() } else { None };
            let (value, dtype) = self.parameter(name, annotation.as_ref(), layout)?;
            arguments.push((name.as_str(), value, dtype));
        }
        let given: Vec<_> = arguments.iter().map(|(name, ..)| self.lookup(name)).collect::<Result<_>>()?;
        if matches!(entry, Entry::Call { in_spmd: true, .. }) {
            let [index, count] = [(); 2].map(|()| self.builder.values.add(Type::INDEX));
            self.launch = Some(Launch { index, count });
            arguments.extend([("block_idx", index, Dtype::INDEX), ("block_num", count, Dtype::INDEX)]);
        }
        let returned = self.body()?;
        let (results, values) = self.results(&returned, &given, entry)?;
        self.effect(OpKind::Return, &values);
        self.builder.end_prelude();

        let types = std::mem::take(&mut self.builder.values);
        let parameter = |&(name, value, _): &(&str, Value, Dtype)| {
            let ty = types[value].clone();
            Parameter { name: format!("%{name}"), no_alias: ty.memref().is_some(), ty, lane_id: false }
        };
        let formal = |&(_, value, dtype): &(&str, Value, Dtype)| Formal {
            ty: types[value].clone(),
            dtype,
            written: self.written.contains(&value),
        };
        let signature =
            Signature { symbol: symbol.clone(), parameters: arguments.iter().map(formal).collect(), results };
        let ops = std::mem::take(&mut self.builder.ops);
        let function = Function {
            name: symbol.to_string(),
            public: !matches!(entry, Entry::Call { .. }),
            parameters: arguments.iter().map(parameter).collect(),
            results: values.iter().map(|&value| types[value].clone()).collect(),
            warp_size: None,
            tiling: Some(self.program.tiling),
            inert_attributes: Vec::new(),
            values: types,
            body: Body::Defined(Block { arguments: arguments.iter().map(|&(_, value, _)| value).collect(), ops }),
            span: self.source.span,
        };
        Ok((function, signature))
    }

    /// Reads the attributes and the statements, and gives what is returned.
    fn body(&mut self) -> Result<Vec<Item>> {
        let def = self.source.def;
        let mut blocks = match &def.decorators[..] {
            [Expr::Name(name)] if name == "pl.function" => None,
            [Expr::Call(call)] if call.callee == "pl.function" && call.arguments.is_empty() => {
                let mut keywords = Keywords::new(&call.keywords);
                keywords.ignore(&["type", "level", "role", "auto_scope", "strict_ssa"]);
                let entries = attributes(&mut keywords)?;
                finish(&keywords, &call.callee)?;
                self.function_attributes(entries)?
            }
            _ => unsupported!("a function that is not a plain `pl.function`"),
        };
        let mut statements = &def.body[..];
        while let [first, rest @ ..] = statements
            && let Some([Expr::Dict(entries)]) = bare_call(first, "pl.func_attr")
        {
            self.builder.span = first.span;
            blocks = self.function_attributes(Keywords::new(entries))?.or(blocks);
            statements = rest;
        }
        let run = |this: &mut Self| match this.block(statements)? {
            Exit::Return(items) => Ok(items),
            Exit::End => Ok(Vec::new()),
            Exit::Yield(_) => unsupported!("`pl.yield_` outside a loop or a branch"),
        };
        match blocks {
            Some(count) => self.launch_blocks(count, run),
            None => run(self),
        }
    }

    /// Gives the number of blocks, if the function is launched on several.
    fn function_attributes(&mut self, mut entries: Keywords<'a>) -> Result<Option<&'a Expr>> {
        self.split |= entries.take("split").is_some_and(|mode| member(mode) != "NONE" && mode.int() != Some(0));
        self.split |= entries.take("split_aiv") == Some(&Expr::Bool(true));
        // A function is read for either lane, whether or not both run it.
        entries.ignore(&["dual_aiv_dispatch"]);
        // These only steer passes and scheduling.
        entries.ignore(&[
            "sync_start",
            "spmd_unwrapped",
            "split_aiv_region_validated",
            "auto_scope",
            "slot_num",
            "windowize",
        ]);
        let blocks = entries.take("core_num");
        finish(&entries, "pl.func_attr")?;
        Ok(blocks)
    }

    /// Binds a parameter. `layout` is that of the argument, if there is a caller.
    fn parameter(
        &mut self,
        name: &'a str,
        annotation: Option<&'a Expr>,
        layout: Option<Option<StridedLayout>>,
    ) -> Result<(Value, Dtype)> {
        match annotation.map(Annotation::parse).transpose()? {
            Some(Annotation::Scalar(dtype)) => {
                let value = self.builder.values.add(Type::Scalar(dtype.ty));
                self.scope.bind(name, Item::Scalar(Scalar::new(value, dtype)));
                Ok((value, dtype))
            }
            Some(Annotation::Shaped(declared)) if declared.level == Level::Tensor => {
                let written_strides =
                    declared.strides.and_then(|list| list.iter().map(integer).collect::<Option<Vec<_>>>());
                let mut ty = MemRefType {
                    shape: declared.static_extents(),
                    element: declared.dtype.ty,
                    layout: None,
                    space: MemorySpace::Default,
                };
                let written = written_strides
                    .map(|strides| StridedLayout { strides: strides.into_iter().map(Some).collect(), offset: Some(0) });
                ty.layout = layout.unwrap_or_else(|| written.filter(|written| *written != ty.strided()));
                let tensor = self.tensor_parameter(ty, &declared)?;
                if declared.output && name != PIPE_WORKSPACE {
                    self.outputs.push(tensor.memref);
                }
                let memref = tensor.memref;
                self.scope.bind(name, Item::Tensor(tensor));
                Ok((memref, declared.dtype))
            }
            _ => unsupported!("the parameter `{name}`, which is neither a tensor nor a scalar,"),
        }
    }

    fn tensor_parameter(&mut self, ty: MemRefType, declared: &Shaped<'a>) -> Result<Tensor> {
        let memref = self.new_memref(ty)?;
        let mut tensor = self.whole(memref, declared.dtype);
        for (axis, extent) in tensor.axes.iter_mut().zip(declared.extents) {
            if let Some(name) = extent.name().filter(|name| self.program.dynamic.contains(name)) {
                if self.scope.get(name).is_none() {
                    self.scope.bind(name, Item::Scalar(Scalar::new(axis.extent, Dtype::INDEX)));
                }
                axis.extent = self.lookup(name)?.scalar()?.value;
                axis.valid = axis.extent;
            }
        }
        if let Some(valid) = declared.valid {
            let valid = self.annotated_extents(valid, tensor.axes.len())?;
            tensor = tensor.with_valid(&valid);
        }
        self.check_tensor(&tensor, declared)?;
        Ok(tensor)
    }

    /// What callers see of the returned items, and the operands of the `return`.
    fn results(&mut self, returned: &[Item], given: &[Item], entry: &Entry) -> Result<(Vec<Returned>, Vec<Value>)> {
        let shows_parameters = *entry == Entry::Root && self.source.kind == Kind::Host;
        let mut values = Vec::new();
        let mut results = Vec::new();
        for item in returned {
            let parameter = given.iter().position(|parameter| parameter == item);
            results.push(match (item, parameter) {
                (Item::Tensor(tensor), Some(position)) if !shows_parameters || self.static_shape(tensor).is_err() => {
                    Returned::Parameter(position)
                }
                _ if *entry == Entry::Member => Returned::Withheld,
                (Item::Scalar(scalar), _) => {
                    values.push(scalar.value);
                    Returned::Scalar(scalar.dtype)
                }
                (Item::Tensor(view) | Item::Reshaped(view, _), None)
                    if *entry != Entry::Root
                        && given
                            .iter()
                            .any(|given| matches!(given, Item::Tensor(whole) if whole.memref == view.memref)) =>
                {
                    unsupported!("returning a view of a parameter")
                }
                _ => {
                    let data = self.contents(item)?.data;
                    if *entry != Entry::Root && !self.is_full(&data) {
                        unsupported!("returning a partly valid tensor");
                    }
                    let Data { value, shape, dtype, .. } = data;
                    values.push(value);
                    Returned::Contents(shape, dtype)
                }
            });
        }
        Ok((results, values))
    }
}
