//! Types, which display in MLIR's spelling.

use std::{fmt, sync::Arc};

use smallvec::SmallVec;

/// The extents of a vector, outermost first.
pub type Shape = SmallVec<[i64; 4]>;

/// A binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum FloatFormat {
    /// IEEE half precision.
    F16,
    /// The upper half of an `f32`.
    Bf16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
}

impl FloatFormat {
    /// The width in bits.
    pub fn bits(self) -> u32 {
        match self {
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// The bits of the significand, the implicit one included.
    pub fn precision(self) -> u32 {
        match self {
            Self::F16 => 11,
            Self::Bf16 => 8,
            Self::F32 => 24,
            Self::F64 => 53,
        }
    }

    /// The number that a bit pattern stands for.
    pub fn decode(self, pattern: i64) -> f64 {
        match self {
            Self::F16 => half::f16::from_bits(pattern as u16).to_f64(),
            Self::Bf16 => half::bf16::from_bits(pattern as u16).to_f64(),
            Self::F32 => f32::from_bits(pattern as u32).into(),
            Self::F64 => f64::from_bits(pattern as u64),
        }
    }

    /// The sign-extended bit pattern of the nearest number, ties to even. Every NaN becomes the positive quiet one.
    pub fn encode(self, number: f64) -> i64 {
        let number = if number.is_nan() { f64::NAN } else { number };
        match self {
            Self::F16 => (half::f16::from_f32(round_to_odd(number)).to_bits() as i16).into(),
            Self::Bf16 => (half::bf16::from_f32(round_to_odd(number)).to_bits() as i16).into(),
            Self::F32 => ((number as f32).to_bits() as i32).into(),
            Self::F64 => number.to_bits() as i64,
        }
    }
}

/// Narrows so that a second rounding is still correct. `half`'s own `from_f64` drops the low bits instead.
fn round_to_odd(number: f64) -> f32 {
    let nearest = number as f32;
    if f64::from(nearest) == number || !nearest.is_finite() || nearest.to_bits() & 1 == 1 {
        nearest
    } else if f64::from(nearest) < number {
        nearest.next_up()
    } else {
        nearest.next_down()
    }
}

/// The type of one element. Its values are bit patterns, held sign-extended in an `i64`; so `true` is -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarType {
    /// A signless integer of 1 to 64 bits.
    Int(u32),
    /// A 64-bit size or address.
    Index,
    /// A float.
    Float(FloatFormat),
}

impl ScalarType {
    /// `i1`.
    pub const BOOL: Self = Self::Int(1);

    /// The width in bits.
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Index => 64,
            Self::Float(format) => format.bits(),
        }
    }

    /// The bytes that one element takes in a buffer.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8).next_power_of_two()
    }

    /// The format, if this is a float.
    pub fn float(self) -> Option<FloatFormat> {
        if let Self::Float(format) = self { Some(format) } else { None }
    }

    /// Keeps the low bits of `value` and extends their sign.
    pub fn truncate(self, value: i64) -> i64 {
        let unused = 64 - self.bits();
        (value << unused) >> unused
    }
}

/// The type of a tile.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VectorType {
    /// Positive extents; none for a 0-D vector.
    pub shape: Shape,
    /// The element type.
    pub element: ScalarType,
}

/// Where a buffer lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MemorySpace {
    /// No space is written, or 0.
    #[default]
    Default,
    /// A positive number.
    Numbered(u32),
    /// `#gpu.address_space<global>`.
    GpuGlobal,
    /// `#gpu.address_space<workgroup>`.
    GpuWorkgroup,
    /// `#gpu.address_space<private>`.
    GpuPrivate,
}

impl MemorySpace {
    /// Whether this is GPU shared memory, whose contents do not outlive a launch.
    pub fn is_workgroup(self) -> bool {
        matches!(self, Self::Numbered(3) | Self::GpuWorkgroup)
    }
}

/// `strided<[...], offset: ...>`, in elements; `None` is `?`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StridedLayout {
    /// One stride for each axis.
    pub strides: Vec<Option<i64>>,
    /// The position of the first element.
    pub offset: Option<i64>,
}

/// The type of a view of a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemRefType {
    /// The extents; `None` is `?`.
    pub shape: Vec<Option<i64>>,
    /// The element type.
    pub element: ScalarType,
    /// The layout, unless it is the dense row-major one.
    pub layout: Option<StridedLayout>,
    /// The memory space.
    pub space: MemorySpace,
}

impl MemRefType {
    /// The layout as strides, whether it is written or implied.
    pub fn strided(&self) -> StridedLayout {
        self.layout.clone().unwrap_or_else(|| {
            let mut strides = vec![Some(1i64); self.shape.len()];
            for axis in (1..self.shape.len()).rev() {
                strides[axis - 1] = strides[axis].zip(self.shape[axis]).and_then(|(a, b)| a.checked_mul(b));
            }
            StridedLayout { strides, offset: Some(0) }
        })
    }
}

/// The type of an SSA value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// One element.
    Scalar(ScalarType),
    /// A tile of elements.
    Vector(VectorType),
    /// A view of a buffer.
    MemRef(Arc<MemRefType>),
}

impl Type {
    /// `index`.
    pub const INDEX: Self = Self::Scalar(ScalarType::Index);
    /// `i1`.
    pub const BOOL: Self = Self::Scalar(ScalarType::BOOL);
    /// `i32`.
    pub const I32: Self = Self::Scalar(ScalarType::Int(32));

    /// A vector type.
    pub fn vector(shape: &[i64], element: ScalarType) -> Self {
        Self::Vector(VectorType { shape: shape.into(), element })
    }

    /// The scalar type itself, or the type of the elements.
    pub fn element(&self) -> ScalarType {
        match self {
            Self::Scalar(scalar) => *scalar,
            Self::Vector(vector) => vector.element,
            Self::MemRef(memref) => memref.element,
        }
    }

    /// The shape of a vector; empty for anything else.
    pub fn shape(&self) -> &[i64] {
        if let Self::Vector(vector) = self { &vector.shape } else { &[] }
    }

    /// The bytes that a vector or a scalar takes in a buffer.
    pub fn tile_bytes(&self) -> i64 {
        self.shape().iter().product::<i64>() * i64::from(self.element().bytes())
    }

    /// The buffer type, if this is one.
    pub fn memref(&self) -> Option<&MemRefType> {
        if let Self::MemRef(memref) = self { Some(memref) } else { None }
    }

    /// A vector of the same shape, or a scalar, with another element type.
    pub fn with_element(&self, element: ScalarType) -> Self {
        if let Self::Vector(vector) = self { Self::vector(&vector.shape, element) } else { Self::Scalar(element) }
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Index => f.write_str("index"),
            Self::Float(format) => format.fmt(f),
        }
    }
}

/// A number, or `?`.
struct MaybeDynamic(Option<i64>);

impl fmt::Display for MaybeDynamic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(number) => number.fmt(f),
            None => f.write_str("?"),
        }
    }
}

impl fmt::Display for StridedLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use itertools::Itertools;
        write!(f, "strided<[{}]", self.strides.iter().map(|&stride| MaybeDynamic(stride)).format(", "))?;
        if self.offset != Some(0) {
            write!(f, ", offset: {}", MaybeDynamic(self.offset))?;
        }
        f.write_str(">")
    }
}

impl fmt::Display for MemorySpace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("0"),
            Self::Numbered(number) => number.fmt(f),
            Self::GpuGlobal => f.write_str("#gpu.address_space<global>"),
            Self::GpuWorkgroup => f.write_str("#gpu.address_space<workgroup>"),
            Self::GpuPrivate => f.write_str("#gpu.address_space<private>"),
        }
    }
}

impl fmt::Display for MemRefType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("memref<")?;
        self.shape.iter().try_for_each(|&extent| write!(f, "{}x", MaybeDynamic(extent)))?;
        self.element.fmt(f)?;
        if let Some(layout) = &self.layout {
            write!(f, ", {layout}")?;
        }
        if self.space != MemorySpace::Default {
            write!(f, ", {}", self.space)?;
        }
        f.write_str(">")
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Vector(VectorType { shape, element }) => {
                f.write_str("vector<")?;
                shape.iter().try_for_each(|extent| write!(f, "{extent}x"))?;
                write!(f, "{element}>")
            }
            Self::MemRef(memref) => memref.fmt(f),
        }
    }
}
