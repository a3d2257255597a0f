//! Affine maps.

/// An operator of an [`AffineExpr`]. `a - b` is `a + b * -1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum AffineBinary {
    /// The sum.
    #[strum(serialize = "+")]
    Add,
    /// The product.
    #[strum(serialize = "*")]
    Mul,
    /// The quotient by a positive divisor, rounded down.
    FloorDiv,
    /// The quotient by a positive divisor, rounded up.
    CeilDiv,
    /// The non-negative remainder by a positive divisor.
    Mod,
}

/// An expression over the operands of an [`AffineMap`]. Its depth is at most [`crate::limits::MAX_NESTING`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    /// A number.
    Constant(i64),
    /// An operand of the map: dimensions come first, then symbols.
    Operand(usize),
    /// An operator and its two operands.
    Binary(AffineBinary, Box<(AffineExpr, AffineExpr)>),
}

impl AffineExpr {
    /// `self op right`.
    pub fn binary(self, op: AffineBinary, right: Self) -> Self {
        Self::Binary(op, Box::new((self, right)))
    }
}

/// `affine_map<(dimensions)[symbols] -> (results)>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    /// How many operands are dimensions.
    pub dimensions: usize,
    /// How many operands are symbols.
    pub symbols: usize,
    /// The results.
    pub results: Vec<AffineExpr>,
}
