//! What the names and expressions of a dump stand for.

use std::fmt;

use super::{Result, annotation::Layout};
use crate::ir::{FloatFormat, ScalarType, Shape, Space, Type, Value, builder::ValueList};

/// An element type. The IR's integers have no sign, so it is kept here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dtype {
    pub ty: ScalarType,
    pub unsigned: bool,
}

impl Dtype {
    pub const INDEX: Self = Self::signed(ScalarType::Index);
    pub const BOOL: Self = Self { ty: ScalarType::BOOL, unsigned: true };
    pub const FP32: Self = Self::signed(ScalarType::Float(FloatFormat::F32));

    pub const fn signed(ty: ScalarType) -> Self {
        Self { ty, unsigned: false }
    }

    pub fn is_float(self) -> bool {
        self.ty.float().is_some()
    }

    /// The one of three alternatives that suits this type.
    pub fn pick<T>(self, float: T, signed: T, unsigned: T) -> T {
        match (self.is_float(), self.unsigned) {
            (true, _) => float,
            (false, false) => signed,
            (false, true) => unsigned,
        }
    }

    /// The bit pattern of a number. An infinity stands for an integer type's bound.
    pub fn encode(self, number: f64) -> i64 {
        let unused = 64 - self.ty.bits();
        match self.ty.float() {
            Some(format) => format.encode(number),
            None if self.unsigned => self.ty.truncate((number as u64).min(u64::MAX >> unused) as i64),
            None => (number as i64).clamp(i64::MIN >> unused, i64::MAX >> unused),
        }
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.unsigned { "u" } else { "" }, self.ty)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    pub value: Value,
    pub dtype: Dtype,
    /// The number as written, which is rounded only once to the type of its use.
    pub literal: Option<f64>,
}

impl Scalar {
    pub fn new(value: Value, dtype: Dtype) -> Self {
        Self { value, dtype, literal: None }
    }
}

/// Whether something belongs to the tensor or the tile half of the language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Tensor,
    Tile,
}

/// A vector, of which a leading part of each axis is valid.
#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub value: Value,
    pub dtype: Dtype,
    pub shape: Shape,
    pub valid: ValueList,
}

impl Data {
    pub fn ty(&self) -> Type {
        Type::vector(&self.shape, self.dtype.ty)
    }

    /// Other elements in the same form.
    pub fn with(&self, value: Value) -> Self {
        Self { value, ..self.clone() }
    }

    pub fn same_type(&self, other: &Self) -> bool {
        self.shape == other.shape && self.dtype == other.dtype
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {}", self.shape, self.dtype)
    }
}

/// The first byte of a tile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub buffer: Value,
    pub offset: Value,
}

/// What filled a tile, or the tile that it views.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Producer {
    #[default]
    Other,
    Load,
    Pop,
}

/// Where and how a tile is stored, as far as that is known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Home {
    pub space: Option<Space>,
    pub place: Option<Place>,
    pub layout: Layout,
    /// Whether it is the transposed view of what was written.
    pub transposed: bool,
    pub producer: Producer,
}

/// A tile, or a tensor that an op computed.
#[derive(Clone, Debug, PartialEq)]
pub struct Tile {
    pub data: Data,
    pub home: Home,
    pub level: Level,
}

/// A window of a buffer in global memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub memref: Value,
    pub dtype: Dtype,
    /// Its first element, along each axis of the buffer.
    pub origin: ValueList,
    pub axes: Vec<Axis>,
    /// Whether it may be less than the whole buffer, or have other axes.
    pub is_window: bool,
}

/// An axis of a [`Tensor`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    /// The axis of the buffer that it walks. One of extent 1 may have none.
    pub walks: Option<usize>,
    pub extent: Value,
    pub valid: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Scalar(Scalar),
    Tile(Tile),
    Tensor(Tensor),
    /// A tensor under a shape that is no window of its buffer. It can only be read, and only whole.
    Reshaped(Tensor, Shape),
    /// An on-chip buffer.
    Buffer(Value, Space),
    /// The address of a pipe's ring.
    Ring,
    List(Vec<Item>),
    /// Something that may be named but not used, for this reason.
    Unusable(&'static str),
}

impl Item {
    /// What an op without a result gives.
    pub const NOTHING: Self = Self::List(Vec::new());

    pub fn scalar(&self) -> Result<Scalar> {
        if let Self::Scalar(scalar) = self { Ok(*scalar) } else { self.misplaced("a scalar") }
    }

    pub fn tensor(&self) -> Result<Tensor> {
        if let Self::Tensor(tensor) = self { Ok(tensor.clone()) } else { self.misplaced("a tensor in memory") }
    }

    pub fn list(&self) -> Result<&[Self]> {
        if let Self::List(items) = self { Ok(items) } else { self.misplaced("a list") }
    }

    /// The IR value that a loop or a branch passes on for it, unless it is resolved statically.
    pub fn carried(&self) -> Option<Value> {
        match self {
            Self::Scalar(scalar) => Some(scalar.value),
            Self::Tile(tile) => Some(tile.data.value),
            _ => None,
        }
    }

    /// Fails because this stands where `wanted` should.
    pub fn misplaced<T>(&self, wanted: &str) -> Result<T> {
        let found = match self {
            Self::Scalar(_) => "a scalar",
            Self::Tile(Tile { level: Level::Tile, .. }) => "a tile",
            Self::Tile(_) => "a computed tensor",
            Self::Tensor(_) => "a tensor",
            Self::Reshaped(..) => "a reshaped tensor",
            Self::Buffer(..) => "a buffer",
            Self::Ring => "the address of a ring",
            Self::List(_) => "a list",
            Self::Unusable(reason) => reason,
        };
        unsupported!("{found} in place of {wanted}")
    }
}
