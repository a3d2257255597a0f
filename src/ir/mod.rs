//! The one IR that every reader produces and every pass and checker consumes: SSA with regions and source spans.
//!
//! Code outside the readers may assume that a [`Module`] has passed the verifier.

mod access;
mod affine;
pub(crate) mod builder;
mod distribution;
mod name;
mod op;
mod scalar_op;
pub(crate) mod spelling;
mod tile;
mod types;
pub(crate) mod verify;

use std::fmt;

pub use access::{Access, Fill};
pub use affine::{AffineBinary, AffineExpr, AffineMap};
pub use distribution::{AxisSplit, Distribution};
pub(crate) use name::OpName;
pub use op::{AffineOp, Combiner, Constant, Extent, MemRefOp, Op, OpKind, ShuffleMode, Transfer, VectorOp};
pub use scalar_op::{Cast, FastMath, FloatOp, FloatPredicate, IntFlags, IntOp, IntPredicate, ScalarOp};
pub use tile::{
    Audit, Breach, Constraint, Definition, DefinitionOperands, Origin, Space, Stage, Target, TileOp, Tiling,
    leading_carries,
};
pub use types::{FloatFormat, MemRefType, MemorySpace, ScalarType, Shape, StridedLayout, Type, VectorType};
pub use verify::{IllFormed, verify};

/// A position in the source text, counted from 1. Ops that a pass creates inherit the position of their origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Span {
    /// The line.
    pub line: u32,
    /// The column, in characters.
    pub column: u32,
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

/// Something valid in the input that tilecert has no meaning for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{construct} is not supported")]
pub struct Unsupported {
    /// A noun phrase, such as "the op `vector.scan`".
    pub construct: String,
    /// Where it stands.
    pub span: Span,
}

impl Unsupported {
    /// Names a construct and its position.
    pub fn new(construct: impl Into<String>, span: Span) -> Self {
        Self { construct: construct.into(), span }
    }
}

/// A symbol table: a whole file, or a module nested in one. Symbols resolve in their own module only.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The symbol name, without `@`.
    pub name: Option<String>,
    /// Attributes known not to affect meaning, each as its `name` or `name = value` text.
    pub inert_attributes: Vec<String>,
    /// The global buffers.
    pub globals: Vec<Global>,
    /// The functions.
    pub functions: Vec<Function>,
    /// The nested modules.
    pub modules: Vec<Module>,
}

impl Module {
    /// This module and all that are nested in it, parents first.
    pub fn scopes(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.modules.iter().flat_map(Self::scopes)).collect()
    }

    /// The function called `name`.
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    /// The global buffer called `name`.
    pub fn global(&self, name: &str) -> Option<&Global> {
        self.globals.iter().find(|global| global.name == name)
    }
}

/// A `memref.global`.
#[derive(Clone, Debug)]
pub struct Global {
    /// The symbol name, without `@`.
    pub name: String,
    /// Whether code outside the module can name it.
    pub public: bool,
    /// Whether writing it is undefined.
    pub constant: bool,
    /// Its type, which has a static shape.
    pub ty: MemRefType,
    /// What it holds when the program is loaded.
    pub initial: Initializer,
    /// The alignment in bytes, if one was asked for.
    pub alignment: Option<u64>,
    /// Where it is declared.
    pub span: Span,
}

/// The initial contents of a [`Global`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initializer {
    /// None is given: the global is only declared.
    External,
    /// `= uninitialized`.
    Uninitialized,
    /// `= dense<...>`.
    Elements(Constant),
}

/// An SSA value: an index into its function's value table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    /// The position in the value table, for use as a dense key.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The types of a function's values.
#[derive(Clone, Debug, Default)]
pub struct Values(Vec<Type>);

impl Values {
    /// Creates a value of type `ty`.
    pub fn add(&mut self, ty: Type) -> Value {
        self.0.push(ty);
        Value(u32::try_from(self.0.len() - 1).expect("the file size limit bounds the number of values"))
    }

    /// How many values there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl std::ops::Index<Value> for Values {
    type Output = Type;

    fn index(&self, value: Value) -> &Type {
        &self.0[value.index()]
    }
}

/// A function definition or declaration.
#[derive(Clone, Debug)]
pub struct Function {
    /// The symbol name, without `@`.
    pub name: String,
    /// Whether code outside the module can call it.
    pub public: bool,
    /// The parameters. The body's entry block has one argument for each.
    pub parameters: Vec<Parameter>,
    /// The result types.
    pub results: Vec<Type>,
    /// `tilecert.warp_size`: how many lanes run the function, for code that has no warp op to say so.
    pub warp_size: Option<u32>,
    /// What its placements mean, if it is part of a tile program.
    pub tiling: Option<Tiling>,
    /// Attributes known not to affect meaning, each as its `name` or `name = value` text.
    pub inert_attributes: Vec<String>,
    /// The types of all values in the body.
    pub values: Values,
    /// The code.
    pub body: Body,
    /// Where the function starts.
    pub span: Span,
}

/// A function parameter.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// The name in the source, with its sigil (`%A`), for reports.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// `llvm.noalias`: the buffer overlaps no other.
    pub no_alias: bool,
    /// `tilecert.lane_id`: each lane receives its own number here.
    pub lane_id: bool,
}

/// The code of a [`Function`].
#[derive(Clone, Debug)]
pub enum Body {
    /// The function is only declared. A call to it is an external event.
    External,
    /// The function is defined.
    Defined(Block),
    /// The function holds something that tilecert does not model. Nothing is known of it, not even its signature,
    /// but the other functions of its module can still be checked.
    Unsupported(Unsupported),
}

/// Straight-line code, whose last op is its terminator. Every region is one block.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The block arguments.
    pub arguments: Vec<Value>,
    /// The ops, ending in a yield, a condition or a return; implicit terminators are spelled out.
    pub ops: Vec<Op>,
}

impl Block {
    /// The operands of the terminator.
    pub fn yielded(&self) -> &[Value] {
        self.ops.last().map_or(&[], |terminator| &terminator.operands)
    }

    /// The ops before the terminator.
    pub fn statements(&self) -> &[Op] {
        self.ops.split_last().map_or(&[], |(_, statements)| statements)
    }

    /// Visits every op, nested ones included, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Op)) {
        for op in &self.ops {
            visit(op);
            op.regions.iter().for_each(|region| region.walk(visit));
        }
    }
}
