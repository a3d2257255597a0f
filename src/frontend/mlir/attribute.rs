//! Attribute values, and the dictionary from which each op takes those that it understands.

use std::{borrow::Cow, rc::Rc, sync::Arc};

use super::scanner::excerpt;
use crate::ir::{
    AffineMap, Combiner, Constant, FastMath, IntFlags, MemorySpace, ScalarType, ShuffleMode, StridedLayout, Type,
    VectorType,
    spelling::Name,
    verify::{Checked, Defect},
};

/// The type of an integer that is written without one.
pub const I64: ScalarType = ScalarType::Int(64);

/// An attribute or a type. Aliases are resolved.
#[derive(Clone)]
pub enum Attribute<'a> {
    Unit,
    /// An integer, a boolean or a float, as a sign-extended bit pattern.
    Number(i64, ScalarType),
    String(Cow<'a, str>),
    Symbol(Cow<'a, str>),
    Array(Rc<[Attribute<'a>]>),
    /// `array<type: ...>`.
    DenseArray(Rc<[i64]>, ScalarType),
    Dictionary(Rc<Attributes<'a>>),
    /// `dense<...>` of a vector type, or of the tensor type of that shape.
    Elements {
        elements: Constant,
        ty: VectorType,
        is_tensor: bool,
    },
    Map(Arc<AffineMap>),
    Layout(StridedLayout),
    Type(Type),
    /// A tensor type with a static shape, and its text. No value may have it, but the elements of a global do.
    Tensor(VectorType, &'a str),
    /// A function type, and its text.
    Signature(Rc<Signature>, &'a str),
    FastMath(FastMath),
    Overflow(IntFlags),
    Combiner(Combiner),
    ShuffleMode(ShuffleMode),
    Space(MemorySpace),
    Poison,
    /// An attribute of an unregistered dialect: the dialect, and the text that MLIR keeps as it is.
    Foreign(&'a str, Cow<'a, str>),
    /// The text of an attribute that the reader does not take apart. It is an error only where it is used.
    Other(&'a str),
    /// The text of a type that the IR lacks.
    OtherType(&'a str),
}

/// A function type.
#[derive(Clone, Default)]
pub struct Signature {
    pub inputs: Vec<Type>,
    pub results: Vec<Type>,
}

impl<'a> Attribute<'a> {
    /// A noun phrase for an attribute or type that the reader did not take apart.
    pub fn unsupported(&self) -> Option<String> {
        match self {
            Self::Other(text) => Some(format!("the attribute `{}`", excerpt(text))),
            Self::OtherType(text) => Some(format!("the type `{}`", excerpt(text))),
            _ => None,
        }
    }

    pub fn number(&self, ty: ScalarType) -> Option<i64> {
        match *self {
            Self::Number(pattern, written) if written == ty => Some(pattern),
            _ => None,
        }
    }

    pub fn integer(&self) -> Option<i64> {
        self.number(I64)
    }

    pub fn boolean(&self) -> Option<bool> {
        self.number(ScalarType::BOOL).map(|pattern| pattern != 0)
    }

    /// `[1, 2]` or `array<i64: 1, 2>`: several attributes changed from one to the other after MLIR 19.
    pub fn integers<List: FromIterator<i64>>(&self) -> Option<List> {
        match self {
            Self::DenseArray(numbers, I64) => Some(numbers.iter().copied().collect()),
            _ => self.array(Self::integer),
        }
    }

    pub fn array<T, List: FromIterator<T>>(&self, item: impl FnMut(&Self) -> Option<T>) -> Option<List> {
        if let Self::Array(items) = self { items.iter().map(item).collect() } else { None }
    }

    pub fn string(&self) -> Option<String> {
        if let Self::String(text) = self { Some(text.to_string()) } else { None }
    }

    pub fn symbol(&self) -> Option<Arc<str>> {
        if let Self::Symbol(name) = self { Some(name[..].into()) } else { None }
    }

    pub fn map(&self) -> Option<Arc<AffineMap>> {
        if let Self::Map(map) = self { Some(map.clone()) } else { None }
    }

    /// The elements and the type of a scalar or vector constant.
    pub fn constant(&self) -> Option<(Constant, Type)> {
        match self {
            Self::Number(pattern, ty) => Some((Constant::Splat(*pattern), Type::Scalar(*ty))),
            Self::Elements { elements, ty, is_tensor: false } => Some((elements.clone(), Type::Vector(ty.clone()))),
            _ => None,
        }
    }

    pub fn dictionary(&self) -> Option<Attributes<'a>> {
        if let Self::Dictionary(entries) = self { Some(Attributes::clone(entries)) } else { None }
    }
}

/// A closure that gives the contents of one variant of [`Attribute`].
macro_rules! variant {
    ($variant:ident) => {
        |attribute| if let Attribute::$variant(contents) = attribute { Some(contents.clone()) } else { None }
    };
}
pub(super) use variant;

/// Named attributes. Its errors read on from the name of the op that has them.
#[derive(Clone, Default)]
pub struct Attributes<'a>(pub Vec<(Cow<'a, str>, Attribute<'a>)>);

impl<'a> Attributes<'a> {
    pub fn add(&mut self, name: &'static str, value: Attribute<'a>) {
        self.0.push((name.into(), value));
    }

    /// Takes an attribute out, if it is there. `read` refuses a value of the wrong kind.
    pub fn optional<T>(&mut self, name: &str, read: impl FnOnce(&Attribute<'a>) -> Option<T>) -> Checked<Option<T>> {
        let Some(position) = self.0.iter().position(|(key, _)| key == name) else { return Ok(None) };
        let (_, value) = self.0.remove(position);
        if let Some(construct) = value.unsupported() {
            return Err(Defect::Unmodelled(format!("with {construct}")));
        }
        read(&value).map(Some).ok_or_else(|| Defect::Broken(format!("has an invalid `{name}`")))
    }

    pub fn required<T>(&mut self, name: &str, read: impl FnOnce(&Attribute<'a>) -> Option<T>) -> Checked<T> {
        self.optional(name, read)?.ok_or_else(|| Defect::Broken(format!("needs the attribute `{name}`")))
    }

    /// Takes out an attribute that is set by its mere presence. MLIR prints some that are not set as `false`.
    pub fn flag(&mut self, name: &str) -> Checked<bool> {
        let read = |value: &Attribute<'_>| if matches!(value, Attribute::Unit) { Some(true) } else { value.boolean() };
        Ok(self.optional(name, read)?.unwrap_or(false))
    }

    /// Takes out flags that have no effect on meaning, and gives those that were set.
    pub fn inert(&mut self, names: &[&str]) -> Checked<Vec<String>> {
        names.iter().filter_map(|&name| self.flag(name).map(|set| set.then(|| name.to_owned())).transpose()).collect()
    }

    /// A negative alignment is left for the verifier to refuse.
    pub fn alignment(&mut self) -> Checked<Option<u64>> {
        self.optional("alignment", |value| value.integer().map(i64::cast_unsigned))
    }

    /// Refuses any attribute that was not taken out: it might change the meaning.
    pub fn finish(&self) -> Checked {
        match self.0.first() {
            Some((name, _)) => Err(Defect::Unmodelled(format!("with the attribute `{}`", Name(&excerpt(name))))),
            None => Ok(()),
        }
    }
}
