//! Type annotations and the enumerations in them.

use std::str::FromStr;

use super::{
    Result, finish,
    item::{Data, Dtype, Level},
};
use crate::{
    frontend::python::{Call, Expr, Keywords},
    ir::{FloatFormat, ScalarType, Space},
    limits::MAX_RANK,
};

/// The order of the elements of a block, or of the blocks of a tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Order {
    #[default]
    RowMajor,
    ColMajor,
}

/// How a tile's elements lie in its bytes. The default is dense rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    outer: Order,
    /// The order within a fractal block and the bytes of one, if it has blocks.
    blocks: Option<(Order, i64)>,
    /// Whether the pitch follows the valid extents rather than the shape.
    compact: bool,
}

pub enum Annotation<'a> {
    Scalar(Dtype),
    Shaped(Shaped<'a>),
    /// A pointer or a tuple, whose parts are checked where they are used.
    Unchecked,
}

/// The type of a tile or a tensor. Its expressions are not evaluated.
pub struct Shaped<'a> {
    pub level: Level,
    pub extents: &'a [Expr],
    pub dtype: Dtype,
    /// Whether it is an `Out` or `InOut` parameter.
    pub output: bool,
    pub memref: Option<&'a Call>,
    pub space: Option<Space>,
    pub valid: Option<&'a [Expr]>,
    pub strides: Option<&'a [Expr]>,
    outer: Option<Order>,
    inner: Option<Option<Order>>,
    block_bytes: Option<i64>,
    compact: bool,
}

/// The member of an enumeration: `Vec` of `pl.Mem.Vec`.
pub fn member(expr: &Expr) -> &str {
    expr.name().and_then(|path| path.strip_prefix("pl.")?.rsplit('.').next()).unwrap_or_default()
}

/// The member of an enumeration, as one of ours.
pub fn parse_member<T: FromStr>(expr: &Expr, noun: &str) -> Result<T> {
    member(expr).parse().or_else(|_| unsupported!("the {noun} `{}`", expr.name().unwrap_or("?")))
}

pub fn dtype(expr: &Expr) -> Result<Dtype> {
    let float = |format| Dtype::signed(ScalarType::Float(format));
    Ok(match member(expr) {
        "INDEX" => Dtype::INDEX,
        "BOOL" => Dtype::BOOL,
        "FP16" => float(FloatFormat::F16),
        "BF16" => float(FloatFormat::Bf16),
        "FP32" => Dtype::FP32,
        "FP64" => float(FloatFormat::F64),
        name => match name.strip_prefix('U').unwrap_or(name).strip_prefix("INT").map(str::parse) {
            Some(Ok(bits @ (8 | 16 | 32 | 64))) => Dtype { ty: ScalarType::Int(bits), unsigned: name.starts_with('U') },
            _ => unsupported!("the element type `{name}`"),
        },
    })
}

/// An integer written as a number or as `pl.const`.
pub fn integer(expr: &Expr) -> Option<i64> {
    expr.int().or_else(|| expr.call_of("pl.const")?.arguments.first()?.int())
}

/// Whether this annotates a tile that has a `MemRef`.
pub fn is_placed_tile(expr: &Expr) -> bool {
    matches!(expr, Expr::Index(base, parts)
        if base.name() == Some("pl.Tile") && parts.iter().any(|part| part.call_of("pl.MemRef").is_some()))
}

impl<'a> Annotation<'a> {
    pub fn parse(expr: &'a Expr) -> Result<Self> {
        let (base, parts) = if let Expr::Index(base, parts) = expr { (&**base, &parts[..]) } else { (expr, &[][..]) };
        match (base.name().unwrap_or("?"), parts) {
            ("pl.Ptr", []) | ("pl.Tuple" | "tuple", _) => Ok(Self::Unchecked),
            ("pl.Scalar", [element]) => Ok(Self::Scalar(dtype(element)?)),
            ("pl.Out" | "pl.InOut", [inner]) => match Self::parse(inner)? {
                Self::Shaped(shaped) => Ok(Self::Shaped(Shaped { output: true, ..shaped })),
                _ => unsupported!("an output parameter that is no tensor"),
            },
            (kind @ ("pl.Tile" | "pl.Tensor"), [Expr::List(extents), element, details @ ..]) => {
                if !(1..=MAX_RANK).contains(&extents.len()) {
                    unsupported!("a shape with {} axes", extents.len());
                }
                let mut shaped = Shaped {
                    level: if kind == "pl.Tile" { Level::Tile } else { Level::Tensor },
                    extents,
                    dtype: dtype(element)?,
                    output: false,
                    memref: None,
                    space: None,
                    valid: None,
                    strides: None,
                    outer: None,
                    inner: None,
                    block_bytes: None,
                    compact: false,
                };
                details.iter().try_for_each(|detail| shaped.add(detail))?;
                Ok(Self::Shaped(shaped))
            }
            (name, _) => unsupported!("the type `{name}`"),
        }
    }
}

/// Fails unless a tensor's layout is the plain one.
pub fn plain_layout(layout: Option<&Expr>) -> Result {
    match layout.map(member) {
        None | Some("ND") => Ok(()),
        Some(other) => unsupported!("the tensor layout `{other}`"),
    }
}

impl<'a> Shaped<'a> {
    fn add(&mut self, detail: &'a Expr) -> Result {
        match (detail, self.level) {
            (Expr::Call(call), _) if call.callee == "pl.MemRef" => self.memref = Some(call),
            (Expr::Call(call), _) => self.add_view(call)?,
            (Expr::Name(_), Level::Tile) => self.space = Some(parse_member(detail, "memory space")?),
            (Expr::Name(_), Level::Tensor) => plain_layout(Some(detail))?,
            _ => unsupported!("this form of `pl.MemRef` or of a view"),
        }
        Ok(())
    }

    fn add_view(&mut self, view: &'a Call) -> Result {
        let mut keywords = Keywords::new(&view.keywords);
        let mut list = |keyword| keywords.take(keyword).map(Expr::elements).filter(|list| !list.is_empty());
        self.valid = list("valid_shape");
        match (view.callee.as_str(), self.level) {
            ("pl.TensorView", Level::Tensor) if view.arguments.is_empty() => {
                self.strides = list("stride");
                plain_layout(keywords.take("layout"))?;
            }
            ("pl.TileView", Level::Tile) if view.arguments.is_empty() => {
                let order = |expr| parse_member::<Order>(expr, "tile layout");
                let inner = |expr| (member(expr) != "none_box").then(|| order(expr)).transpose();
                self.outer = keywords.take("blayout").map(order).transpose()?;
                self.inner = keywords.take("slayout").map(inner).transpose()?;
                self.compact = keywords.take("compact").is_some_and(|mode| member(mode) != "null");
                self.block_bytes = keywords.take("fractal").and_then(integer);
            }
            (name, _) => unsupported!("`{name}` in this type"),
        }
        // This only records what a `fillpad` wrote.
        keywords.ignore(&["pad"]);
        finish(&keywords, &view.callee)
    }

    /// The extents that are written as numbers.
    pub fn static_extents(&self) -> Vec<Option<i64>> {
        self.extents.iter().map(integer).collect()
    }

    /// Whether it has this shape and element type.
    pub fn describes(&self, data: &Data) -> bool {
        self.dtype == data.dtype && self.static_extents().into_iter().eq(data.shape.iter().copied().map(Some))
    }

    /// The layout, with the defaults of the space for what is not written.
    pub fn layout(&self) -> Layout {
        use Order::*;
        let (outer, inner) = match self.space {
            Some(Space::Mat | Space::Left | Space::Acc) => (ColMajor, Some(RowMajor)),
            Some(Space::Right) => (RowMajor, Some(ColMajor)),
            _ => (RowMajor, None),
        };
        let bytes = self.block_bytes.unwrap_or(if self.space == Some(Space::Acc) { 1024 } else { 512 });
        let blocks = self.inner.unwrap_or(inner).map(|order| (order, bytes));
        // A single row or column lies the same in either order.
        let is_line = blocks.is_none() && self.extents.iter().filter(|extent| integer(extent) != Some(1)).count() <= 1;
        Layout { outer: if is_line { RowMajor } else { self.outer.unwrap_or(outer) }, blocks, compact: self.compact }
    }
}
