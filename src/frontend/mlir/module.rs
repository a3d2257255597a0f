//! Parses what stands outside functions: the file, modules and globals.

use super::{
    Nest, Parser, Result,
    attribute::{Attribute, Attributes},
    region::{RawOp, unsupported_op},
};
use crate::{
    frontend::ReadError,
    ir::{
        Global, Initializer, MemRefType, Module, Span, Type, Unsupported, VectorType,
        spelling::Name,
        verify::{Checked, Defect, modelled, require},
    },
};

/// The attributes of a module that do not affect what its functions compute.
const INERT: &[&str] = &["gpu.container_module"];

/// Who may name a symbol.
#[derive(Clone, Copy, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Visibility {
    #[default]
    Public,
    Private,
    /// The enclosing modules, which the IR cannot say.
    Nested,
}

impl Visibility {
    pub fn is_public(self) -> bool {
        self != Self::Private
    }

    pub fn check(self) -> Checked {
        modelled!(self != Self::Nested, "with `nested` visibility");
        Ok(())
    }
}

/// Takes out the name and the visibility of a symbol.
pub fn symbol_of(attributes: &mut Attributes<'_>) -> Checked<(String, Visibility)> {
    let visibility = attributes.optional("sym_visibility", |value| value.string()?.parse().ok())?;
    Ok((attributes.required("sym_name", Attribute::string)?, visibility.unwrap_or_default()))
}

impl<'a> Parser<'a> {
    /// The whole text. Unless it is one module, its ops make up one.
    pub fn file(&mut self) -> Result<Module> {
        let (mut top, mut items) = (Module::default(), 0);
        while let Some(first) = self.input.peek() {
            self.step()?;
            if matches!(first, b'#' | b'!') {
                self.alias_definition(first)?;
            } else if self.input.at("{-#") {
                self.input.skip_group("{")?;
            } else {
                self.item(&mut top)?;
                items += 1;
            }
        }
        match items {
            0 => Err(self.input.error("the file holds no MLIR operation")),
            1 => Ok(top.modules.pop().unwrap_or(top)),
            _ => Ok(top),
        }
    }

    /// An op of a module. One that is unsupported is noted and stepped over.
    fn item(&mut self, module: &mut Module) -> Result {
        let span = self.input.span();
        let named_results = !self.result_names()?.is_empty();
        let (name, is_generic) = self.op_name()?;
        if self.input.peek().is_none() {
            return Err(self.input.expected("the rest of the op"));
        }
        let after_name = self.input.checkpoint();
        let outcome = match &name[..] {
            "func.func" => self.function(is_generic, span).map(|function| module.functions.extend(function)),
            "memref.global" => self.global(is_generic, span).map(|global| module.globals.extend(global)),
            "builtin.module" => self.module(is_generic, span).map(|inner| module.modules.push(inner)),
            _ => Err(unsupported_op(&name, " outside a function", span)),
        };
        match outcome {
            Err(ReadError::Unsupported(cause)) => {
                self.unsupported.get_or_insert(cause);
                self.deadline.check()?;
                self.input = after_name;
                // Nothing tells where a custom form ends, so the rest of the module goes with it.
                if is_generic { self.skip_generic() } else { self.input.skip_to_close() }?;
            }
            Ok(()) if named_results => self.note_ill_formed(span, |_| format!("`{name}` has no results to name")),
            other => other?,
        }
        self.skip_location()
    }

    fn skip_generic(&mut self) -> Result {
        self.input.skip_group("(")?;
        ["[", "<", "(", "{"].into_iter().try_for_each(|open| self.input.skip_optional_group(open))?;
        self.input.expect(":")?;
        self.any_type().map(|_| ())
    }

    /// The generic form of an op of a module, which has no operands and no results.
    pub fn generic_item(
        &mut self,
        name: &str,
        regions: usize,
        raw: &mut RawOp<'a>,
        mut region: impl FnMut(&mut Self) -> Result,
    ) -> Result {
        self.generic(raw, |parser| region(parser).map(|()| None))?;
        if !raw.results.is_empty() || raw.regions.len() != regions {
            self.note_ill_formed(raw.span, |_| format!("`{name}` needs {regions} regions and no results"));
        }
        raw.merge_properties();
        Ok(())
    }

    fn module(&mut self, is_generic: bool, span: Span) -> Result<Module> {
        let (mut module, mut raw) = (Module::default(), RawOp { span, ..RawOp::default() });
        if is_generic {
            self.generic_item("builtin.module", 1, &mut raw, |parser| parser.module_body(&mut module))?;
        } else {
            if self.input.at("@") {
                raw.attributes.add("sym_name", Attribute::String(self.input.symbol()?));
            }
            if self.input.eat("attributes") {
                raw.attributes.0.append(&mut self.dictionary()?.0);
            }
            self.module_body(&mut module)?;
        }
        let mut take_attributes = |attributes: &mut Attributes<'_>| {
            module.name = attributes.optional("sym_name", Attribute::string)?;
            module.inert_attributes = attributes.inert(INERT)?;
            attributes.finish()
        };
        self.settle(span, take_attributes(&mut raw.attributes).map_err(|defect| defect.of("a module")))?;
        Ok(module)
    }

    fn module_body(&mut self, module: &mut Module) -> Result {
        self.input.expect("{")?;
        let span = self.input.span();
        if !self.block_label()?.is_empty() {
            self.note_ill_formed(span, |_| "a module cannot have arguments".to_owned());
        }
        self.nested(Nest::Modules, |parser| {
            while !parser.input.eat("}") {
                parser.step()?;
                parser.item(module)?;
            }
            Ok(())
        })
    }

    /// What follows `memref.global`. Gives `None` if ill-formedness was noted.
    fn global(&mut self, is_generic: bool, span: Span) -> Result<Option<Global>> {
        let mut raw = RawOp { span, ..RawOp::default() };
        if is_generic {
            self.generic_item("memref.global", 0, &mut raw, |parser| parser.input.skip_group("{"))?;
        } else {
            self.custom_global(&mut raw)?;
        }
        let global = symbol_of(&mut raw.attributes).map_err(|defect| defect.of("`memref.global`"));
        let global = global.and_then(|(name, visibility)| {
            build_global(name.clone(), visibility, &mut raw.attributes, span)
                .map_err(|defect| defect.of(format_args!("the global `@{}`", Name(&name))))
        });
        self.settle(span, global)
    }

    fn custom_global(&mut self, raw: &mut RawOp<'a>) -> Result {
        let attributes = &mut raw.attributes;
        if self.input.at("\"") {
            attributes.add("sym_visibility", Attribute::String(self.input.name("a visibility")?));
        }
        if self.input.eat("constant") {
            attributes.add("constant", Attribute::Unit);
        }
        attributes.add("sym_name", Attribute::String(self.input.symbol()?));
        self.input.expect(":")?;
        let ty = self.value_type()?;
        if self.input.eat("=") {
            attributes.add("initial_value", self.initial_value(ty.memref().and_then(tensor_of), raw.span)?);
        }
        attributes.add("type", Attribute::Type(ty));
        self.optional_dictionary(attributes)
    }

    /// What follows the `=` of a global whose elements have the type `ty`, if it is static.
    fn initial_value(&mut self, ty: Option<VectorType>, span: Span) -> Result<Attribute<'a>> {
        match (self.input.peek_word(), ty) {
            ("uninitialized", _) => self.input.expect("uninitialized").map(|()| Attribute::Unit),
            ("dense", ty) => {
                self.input.expect("dense")?;
                match ty {
                    Some(ty) => Ok(Attribute::Elements { elements: self.dense_elements(&ty)?, ty, is_tensor: true }),
                    // The verifier refuses the type.
                    None => self.input.skip_group("<").map(|()| Attribute::Unit),
                }
            }
            (word @ ("dense_resource" | "sparse"), _) => {
                Err(Unsupported::new(format!("a `{word}` constant"), span).into())
            }
            _ if self.input.at("#") => self.attribute(),
            _ => Err(self.input.expected("`uninitialized` or `dense`")),
        }
    }
}

/// The shape and the element type of a buffer whose shape is static.
fn tensor_of(memref: &MemRefType) -> Option<VectorType> {
    Some(VectorType { shape: memref.shape.iter().copied().collect::<Option<_>>()?, element: memref.element })
}

fn build_global(name: String, visibility: Visibility, attributes: &mut Attributes<'_>, span: Span) -> Checked<Global> {
    visibility.check()?;
    let ty = attributes.required("type", |value| match value {
        Attribute::Type(Type::MemRef(memref)) => Some(MemRefType::clone(memref)),
        _ => None,
    })?;
    modelled!(ty.layout.is_none(), "with a layout");
    let initial = match attributes.optional("initial_value", |value| Some(value.clone()))? {
        None => Initializer::External,
        Some(Attribute::Unit) => Initializer::Uninitialized,
        Some(Attribute::Elements { elements, ty: written, .. }) => {
            require!(Some(written) == tensor_of(&ty), "has initial elements that do not fit {ty}");
            Initializer::Elements(elements)
        }
        Some(_) => return Err(Defect::Broken("has an invalid `initial_value`".to_owned())),
    };
    let (constant, alignment) = (attributes.flag("constant")?, attributes.alignment()?);
    attributes.finish()?;
    Ok(Global { name, public: visibility.is_public(), constant, ty, initial, alignment, span })
}
