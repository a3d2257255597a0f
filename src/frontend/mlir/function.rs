//! Parses functions.

use std::rc::Rc;

use itertools::{Itertools, izip};

use super::{
    Parser, Result,
    attribute::{Attribute, Attributes},
    convert::lanes,
    module::symbol_of,
    region::{Argument, RawOp},
    scanner::Scanner,
    types::signature_of,
};
use crate::{
    frontend::ReadError,
    ir::{
        Block, Body, Function, OpName, Parameter, Span, Unsupported, Values,
        spelling::Name,
        verify::{Checked, Defect, require},
    },
};

/// The attributes of a function that do not affect what it computes.
const INERT: &[&str] = &["llvm.emit_c_interface", "no_inline"];

/// What was read in the place of a function's body.
struct Code<'a> {
    body: Body,
    values: Values,
    /// The names of the parameters, where they are written.
    names: Vec<&'a str>,
}

impl Code<'_> {
    fn without_ops(body: Body) -> Self {
        Self { body, values: Values::default(), names: Vec::new() }
    }
}

/// A parameter or a result in the custom form.
struct Slot<'a> {
    name: Option<&'a str>,
    ty: Attribute<'a>,
    attributes: Attributes<'a>,
    span: Span,
}

impl<'a> Parser<'a> {
    /// What follows `func.func`. Gives `None` if ill-formedness was noted.
    pub fn function(&mut self, is_generic: bool, span: Span) -> Result<Option<Function>> {
        let earlier_fault = self.ill_formed.is_some();
        let mut raw = RawOp { span, ..RawOp::default() };
        let code = if is_generic { self.generic_function(&mut raw)? } else { self.custom_function(&mut raw)? };
        let symbol = symbol_of(&mut raw.attributes).map_err(|defect| defect.of("`func.func`"));
        let Some((name, visibility)) = self.settle(span, symbol)? else { return Ok(None) };
        let public = visibility.is_public();
        let built = visibility.check().and_then(|()| build(&name, public, code, &mut raw.attributes, span));
        let built = built.map_err(|defect| defect.of(format_args!("the function `@{}`", Name(&name))));
        let function = match self.settle(span, built) {
            Err(ReadError::Unsupported(cause)) => Some(Function::unsupported(name, public, span, cause)),
            other => other?,
        };
        // What looked like a fault may be none: a later block can define a value that an earlier one uses.
        if !earlier_fault && function.as_ref().is_some_and(|function| matches!(function.body, Body::Unsupported(_))) {
            self.ill_formed = None;
        }
        Ok(function)
    }

    fn generic_function(&mut self, raw: &mut RawOp<'a>) -> Result<Code<'a>> {
        let mut code = Code::without_ops(Body::External);
        self.generic_item("func.func", 1, raw, |parser| parser.code(Vec::new()).map(|read| code = read))?;
        Ok(code)
    }

    fn custom_function(&mut self, raw: &mut RawOp<'a>) -> Result<Code<'a>> {
        let visibility = ["private", "public", "nested"].into_iter().find(|word| self.input.eat(word));
        raw.attributes.add("sym_visibility", Attribute::String(visibility.unwrap_or("public").into()));
        raw.attributes.add("sym_name", Attribute::String(self.input.symbol()?));
        let start = self.input.offset();
        let (parameters, results) = (self.list("()", |parser| parser.slot(true))?, self.result_slots()?);
        if !parameters.iter().map(|parameter| parameter.name.is_some()).all_equal() {
            return Err(self.input.error("either all parameters have names or none has"));
        }
        let types = |slots: &[Slot<'a>]| slots.iter().map(|slot| slot.ty.clone()).collect();
        raw.attributes.add("function_type", signature_of(types(&parameters), types(&results), self.input.since(start)));
        for (name, slots) in [("arg_attrs", &parameters), ("res_attrs", &results)] {
            let dictionaries = slots.iter().map(|slot| Attribute::Dictionary(Rc::new(slot.attributes.clone())));
            raw.attributes.add(name, Attribute::Array(dictionaries.collect()));
        }
        if self.input.eat("attributes") {
            raw.attributes.0.append(&mut self.dictionary()?.0);
        }
        if self.input.at("{") {
            return self.custom_code(parameters, raw.span);
        }
        // A definition that is cut off before its body looks like a declaration, but not like one that MLIR prints.
        let names = parameters.iter().filter_map(|parameter| parameter.name).collect_vec();
        let is_public = matches!(visibility, None | Some("public"));
        if (is_public && self.input.peek().is_none()) || (!names.is_empty() && self.input.ends_abruptly()) {
            return Err(self.input.expected("the body of the function"));
        }
        Ok(Code { names, ..Code::without_ops(Body::External) })
    }

    fn slot(&mut self, may_have_name: bool) -> Result<Slot<'a>> {
        let (span, mut attributes) = (self.input.span(), Attributes::default());
        let name = (may_have_name && self.input.at("%")).then(|| self.value_name()).transpose()?;
        if name.is_some() {
            self.input.expect(":")?;
        }
        let ty = self.any_type()?;
        self.optional_dictionary(&mut attributes)?;
        self.skip_location().map(|()| Slot { name, ty, attributes, span })
    }

    fn result_slots(&mut self) -> Result<Vec<Slot<'a>>> {
        if !self.input.eat("->") {
            Ok(Vec::new())
        } else if self.input.at("(") {
            self.list("()", |parser| parser.slot(false))
        } else {
            let span = self.input.span();
            Ok(vec![Slot { name: None, ty: self.any_type()?, attributes: Attributes::default(), span }])
        }
    }

    fn custom_code(&mut self, parameters: Vec<Slot<'a>>, span: Span) -> Result<Code<'a>> {
        let named = parameters.into_iter().filter_map(|Slot { name, ty, span, .. }| {
            name.map(|name| ty.into_value_type(span).map(|ty| Argument { name, ty, span }))
        });
        let mut code = match named.collect() {
            Ok(arguments) => self.code(arguments)?,
            Err(cause) => self.skip_code(self.input.clone(), cause)?,
        };
        // In this form, `{}` does not declare a function.
        if matches!(code.body, Body::External) {
            self.note_ill_formed(span, |_| "the body of a function cannot be empty".to_owned());
            code.body = Body::Defined(Block::default());
        }
        Ok(code)
    }

    fn code(&mut self, mut arguments: Vec<Argument<'a>>) -> Result<Code<'a>> {
        let start = self.input.checkpoint();
        let outcome = self.region(&mut arguments, OpName::Return);
        let values = std::mem::take(&mut self.scope).values;
        let names = arguments.iter().map(|argument| argument.name).collect();
        match outcome {
            Ok(block) => Ok(Code { body: block.map_or(Body::External, Body::Defined), values, names }),
            Err(ReadError::Unsupported(cause)) => self.skip_code(start, cause),
            Err(error) => Err(error),
        }
    }

    fn skip_code(&mut self, start: Scanner<'a>, cause: Unsupported) -> Result<Code<'a>> {
        self.input = start;
        self.input.skip_group("{").map(|()| Code::without_ops(Body::Unsupported(cause)))
    }
}

fn build(name: &str, public: bool, code: Code<'_>, attributes: &mut Attributes<'_>, span: Span) -> Checked<Function> {
    let Code { body, values, names } = code;
    if let Body::Unsupported(cause) = body {
        return Ok(Function::unsupported(name.to_owned(), public, span, cause));
    }
    let signature = attributes.required("function_type", |value| match value {
        Attribute::Signature(signature, _) => Some(signature.clone()),
        _ => None,
    })?;
    let on = |place| {
        move |defect| {
            if let Defect::Unmodelled(it) = defect { Defect::Unmodelled(format!("{it} on {place}")) } else { defect }
        }
    };
    let mut parameters = Vec::new();
    let marks = slot_attributes(attributes, "arg_attrs", signature.inputs.len())?;
    for (position, ty, mut marks) in izip!(0.., &signature.inputs, marks) {
        let name = names.get(position).map_or_else(|| format!("%arg{position}"), |&name| name.to_owned());
        let (no_alias, lane_id) = (marks.flag("llvm.noalias")?, marks.flag("tilecert.lane_id")?);
        marks.finish().map_err(on("a parameter"))?;
        parameters.push(Parameter { name, ty: ty.clone(), no_alias, lane_id });
    }
    let results = signature.results.clone();
    slot_attributes(attributes, "res_attrs", results.len())?
        .iter()
        .try_for_each(Attributes::finish)
        .map_err(on("a result"))?;
    let warp_size = attributes.optional("tilecert.warp_size", Attribute::integer)?.map(lanes).transpose()?;
    let tiling = attributes.tiling()?;
    let inert_attributes = attributes.inert(INERT)?;
    attributes.finish()?;
    Ok(Function {
        tiling,
        name: name.to_owned(),
        public,
        parameters,
        results,
        warp_size,
        inert_attributes,
        values,
        body,
        span,
    })
}

/// The attributes of each of `count` parameters or results.
fn slot_attributes<'a>(attributes: &mut Attributes<'a>, name: &str, count: usize) -> Checked<Vec<Attributes<'a>>> {
    let written = attributes.optional(name, |value| value.array(Attribute::dictionary))?;
    let dictionaries = written.unwrap_or_else(|| vec![Attributes::default(); count]);
    require!(dictionaries.len() == count, "needs {count} entries in `{name}`");
    Ok(dictionaries)
}
