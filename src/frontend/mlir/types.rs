//! Parses types. One that the IR lacks is read to its end and kept as text.

use std::rc::Rc;

use super::{
    Nest, Parser, Result,
    affine::Linear,
    attribute::{Attribute, Signature},
    scanner::excerpt,
};
use crate::ir::{
    AffineExpr, AffineMap, MemRefType, MemorySpace, ScalarType, Span, StridedLayout, Type, Unsupported, VectorType,
    verify::check_type,
};

/// A word that names a scalar type: `Some(None)` if MLIR has that type but the IR does not.
fn scalar_type(word: &str) -> Option<Option<ScalarType>> {
    let is_width = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    if let Some(width) = word.strip_prefix('i').filter(|width| is_width(width)) {
        return Some(width.parse().ok().filter(|bits| (1..=64).contains(bits)).map(ScalarType::Int));
    }
    if word == "index" {
        return Some(Some(ScalarType::Index));
    }
    if let Ok(format) = word.parse() {
        return Some(Some(ScalarType::Float(format)));
    }
    let is_other = matches!(word, "none" | "tf32" | "f80" | "f128")
        || ["f4E", "f6E", "f8E"].iter().any(|prefix| word.starts_with(prefix))
        || ["si", "ui"].iter().any(|prefix| word.strip_prefix(prefix).is_some_and(is_width));
    is_other.then_some(None)
}

/// The layout that a map describes: `Some(None)` for the identity, and `None` if it has no constant strides.
fn layout_of(map: &AffineMap, rank: usize) -> Option<Option<StridedLayout>> {
    match &map.results[..] {
        _ if map.dimensions != rank => None,
        results if results.iter().cloned().eq((0..rank).map(AffineExpr::Operand)) => Some(None),
        [address] if map.symbols == 0 => {
            let Linear { factors, constant } = Linear::of(address)?;
            let strides = (0..rank).map(|axis| Some(factors.get(&axis).copied().unwrap_or(0))).collect();
            Some(Some(StridedLayout { strides, offset: Some(constant) }))
        }
        _ => None,
    }
}

impl Attribute<'_> {
    /// This type as the type of a value.
    pub fn into_value_type(self, span: Span) -> std::result::Result<Type, Unsupported> {
        match self {
            Self::Type(ty) => Ok(ty),
            Self::Tensor(_, text) | Self::Signature(_, text) | Self::OtherType(text) => {
                Err(Unsupported::new(format!("the type `{}`", excerpt(text)), span))
            }
            _ => unreachable!("only a type is given"),
        }
    }
}

impl<'a> Parser<'a> {
    /// A type that a value may have.
    pub fn value_type(&mut self) -> Result<Type> {
        let span = self.input.span();
        Ok(self.any_type()?.into_value_type(span)?)
    }

    /// `(types)`, or one type.
    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.input.at("(") { self.list("()", Self::value_type) } else { Ok(vec![self.value_type()?]) }
    }

    /// A function type whose inputs and results are all types of values.
    pub fn signature(&mut self) -> Result<Signature> {
        let span = self.input.span();
        if !self.input.at("(") && !self.input.at("!") {
            return Err(self.input.expected("a function type"));
        }
        match self.any_type()? {
            Attribute::Signature(signature, _) => Ok(Rc::unwrap_or_clone(signature)),
            other => {
                other.into_value_type(span)?;
                Err(self.input.error("expected a function type before this"))
            }
        }
    }

    pub fn any_type(&mut self) -> Result<Attribute<'a>> {
        self.nested(Nest::Attributes, Self::unnested_type)
    }

    /// Like [`Self::any_type`], for a caller that has counted the level of nesting.
    pub fn unnested_type(&mut self) -> Result<Attribute<'a>> {
        let start = self.input.offset();
        let known = match self.input.peek() {
            Some(b'(') => Some(self.function_type()?),
            Some(b'!') => self.extended_type()?,
            _ => match self.input.peek_word() {
                "vector" | "memref" | "tensor" => self.shaped_type()?,
                word @ ("complex" | "tuple") => {
                    self.input.take(word.len());
                    self.input.skip_group("<").map(|()| None)?
                }
                _ => self.input.word("a type", scalar_type)?.map(|scalar| Attribute::Type(Type::Scalar(scalar))),
            },
        };
        Ok(known.unwrap_or_else(|| Attribute::OtherType(self.input.since(start))))
    }

    /// An alias, or the type of a dialect.
    fn extended_type(&mut self) -> Result<Option<Attribute<'a>>> {
        let alias = self.alias_use(b'!')?;
        if alias.is_none() {
            self.input.prefixed_name(b'!', "a name")?;
            self.input.skip_optional_group("<")?;
        }
        Ok(alias)
    }

    /// A function type, or the first type in it that no value may have.
    fn function_type(&mut self) -> Result<Attribute<'a>> {
        let start = self.input.offset();
        let inputs = self.list("()", Self::any_type)?;
        self.input.expect("->")?;
        let results = if self.input.at("(") { self.list("()", Self::any_type)? } else { vec![self.any_type()?] };
        Ok(signature_of(inputs, results, self.input.since(start)))
    }

    fn shaped_type(&mut self) -> Result<Option<Attribute<'a>>> {
        let (start, span) = (self.input.offset(), self.input.span());
        let keyword = self.input.take(self.input.peek_word().len());
        let opening = self.input.clone();
        self.input.expect("<")?;
        let shape = self.extents(keyword == "vector")?;
        // What is left here is unranked or scalable.
        let element = if self.input.at("*") || self.input.at("[") { None } else { Some(self.any_type()?) };
        let memref = match element {
            Some(Attribute::Type(Type::Scalar(element))) if keyword == "memref" || self.input.at(">") => {
                self.placement(MemRefType { shape, element, layout: None, space: MemorySpace::Default })?
            }
            _ => {
                self.deadline.check()?;
                self.input = opening;
                return self.input.skip_group("<").map(|()| None);
            }
        };
        self.input.expect(">")?;
        let Some(memref) = memref else { return Ok(None) };
        let ty = match (keyword, memref.shape.iter().copied().collect()) {
            ("vector", Some(shape)) => Type::Vector(VectorType { shape, element: memref.element }),
            ("tensor", shape) => {
                let tensor = shape.map(|shape| VectorType { shape, element: memref.element });
                let within_limits = check_type(&Type::MemRef(memref.into())).is_ok();
                return Ok(tensor.filter(|_| within_limits).map(|ty| Attribute::Tensor(ty, self.input.since(start))));
            }
            _ => Type::MemRef(memref.into()),
        };
        self.settle(span, check_type(&ty).map_err(|defect| defect.of("the file")))?;
        Ok(Some(Attribute::Type(ty)))
    }

    /// `4x?x`.
    fn extents(&mut self, all_static: bool) -> Result<Vec<Option<i64>>> {
        let mut shape = Vec::new();
        loop {
            shape.push(match self.input.peek() {
                Some(b'0'..=b'9') => Some(self.input.digits("an extent")?),
                Some(b'?') if !all_static => self.input.expect("?").map(|()| None)?,
                _ => return Ok(shape),
            });
            if self.input.peek() != Some(b'x') {
                return Err(self.input.expected("`x`"));
            }
            self.input.take(1);
        }
    }

    /// Adds the layout and the memory space that follow. Gives `None` if the IR lacks either.
    fn placement(&mut self, memref: MemRefType) -> Result<Option<MemRefType>> {
        let mut next = || self.input.eat(",").then(|| self.attribute()).transpose();
        let (layout, space) = match (next()?, next()?) {
            (Some(Attribute::Layout(layout)), space) => (Some(Some(layout)), space),
            (Some(Attribute::Map(map)), space) => (layout_of(&map, memref.shape.len()), space),
            (space, None) => (Some(None), space),
            _ => return Ok(None),
        };
        let space = match space {
            None | Some(Attribute::Number(0, ScalarType::Int(_))) => Some(MemorySpace::Default),
            Some(Attribute::Number(number, ScalarType::Int(_))) => number.try_into().ok().map(MemorySpace::Numbered),
            Some(Attribute::Space(space)) => Some(space),
            Some(_) => None,
        };
        Ok(layout.zip(space).map(|(layout, space)| MemRefType { layout, space, ..memref }))
    }
}

/// The function type with these inputs and results, or the first of them that no value may have.
pub fn signature_of<'a>(inputs: Vec<Attribute<'a>>, results: Vec<Attribute<'a>>, text: &'a str) -> Attribute<'a> {
    let value_types = |types: Vec<Attribute<'a>>| {
        let value_type = |ty| match ty {
            Attribute::Type(ty) => Ok(ty),
            Attribute::Tensor(_, text) | Attribute::Signature(_, text) => Err(Attribute::OtherType(text)),
            other => Err(other),
        };
        types.into_iter().map(value_type).collect::<std::result::Result<Vec<_>, _>>()
    };
    match (value_types(inputs), value_types(results)) {
        (Ok(inputs), Ok(results)) => Attribute::Signature(Rc::new(Signature { inputs, results }), text),
        (Err(other), _) | (_, Err(other)) => other,
    }
}
