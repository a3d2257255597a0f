//! Parses affine maps, and brings linear expressions to a normal form.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Nest, Parser, Result};
use crate::{
    ir::{AffineBinary, AffineExpr, AffineMap},
    limits::MAX_RANK,
};

/// The position of each dimension and symbol, by name.
type Operands<'a> = FxHashMap<&'a str, usize>;

/// An expression and its depth.
type Tree = (AffineExpr, usize);

impl<'a> Parser<'a> {
    /// What follows `affine_map`.
    pub fn affine_map(&mut self) -> Result<AffineMap> {
        let mut operands = Operands::default();
        self.input.expect("<")?;
        let dimensions = self.declare("()", &mut operands)?;
        let symbols = if self.input.at("[") { self.declare("[]", &mut operands)? } else { 0 };
        self.input.expect("->")?;
        let results = self.list("()", |parser| Ok(parser.sum(&operands)?.0))?;
        self.input.expect(">")?;
        Ok(AffineMap { dimensions, symbols, results })
    }

    /// Adds a list of names, and tells how many it has.
    fn declare(&mut self, brackets: &str, operands: &mut Operands<'a>) -> Result<usize> {
        let mut add = |name| operands.insert(name, operands.len()).is_none().then_some(());
        Ok(self.list(brackets, |parser| parser.input.word("a new name", &mut add))?.len())
    }

    fn sum(&mut self, operands: &Operands<'_>) -> Result<Tree> {
        let mut sum = self.product(operands)?;
        loop {
            let subtract = self.input.eat("-");
            if !subtract && !self.input.eat("+") {
                return Ok(sum);
            }
            let term = self.product(operands)?;
            sum = match (&sum.0, &term.0) {
                // This is the only way to write the least number.
                (AffineExpr::Constant(a), AffineExpr::Constant(b)) if subtract && a.checked_sub(*b).is_some() => {
                    (AffineExpr::Constant(a - b), 1)
                }
                _ if subtract => self.negate(term).and_then(|term| self.join(sum, AffineBinary::Add, term))?,
                _ => self.join(sum, AffineBinary::Add, term)?,
            };
        }
    }

    fn product(&mut self, operands: &Operands<'_>) -> Result<Tree> {
        use AffineBinary::{CeilDiv, FloorDiv, Mod, Mul};
        const OPERATORS: [(&str, AffineBinary); 4] =
            [("*", Mul), ("floordiv", FloorDiv), ("ceildiv", CeilDiv), ("mod", Mod)];
        let mut product = self.factor(operands)?;
        while let Some((_, op)) = OPERATORS.into_iter().find(|(token, _)| self.input.eat(token)) {
            let factor = self.factor(operands)?;
            product = self.join(product, op, factor)?;
        }
        Ok(product)
    }

    fn factor(&mut self, operands: &Operands<'_>) -> Result<Tree> {
        self.step()?;
        if self.input.eat("(") {
            let inner = self.nested(Nest::Expressions, |parser| parser.sum(operands))?;
            self.input.expect(")").map(|()| inner)
        } else if self.input.eat("-") {
            let inner = self.nested(Nest::Expressions, |parser| parser.factor(operands))?;
            self.negate(inner)
        } else if self.input.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            Ok((AffineExpr::Constant(self.integer()?), 1))
        } else {
            let position = self.input.word("a dimension, a symbol or a number", |name| operands.get(name))?;
            Ok((AffineExpr::Operand(*position), 1))
        }
    }

    fn negate(&mut self, tree: Tree) -> Result<Tree> {
        match tree.0 {
            AffineExpr::Constant(number) if number != i64::MIN => Ok((AffineExpr::Constant(-number), 1)),
            _ => self.join(tree, AffineBinary::Mul, (AffineExpr::Constant(-1), 1)),
        }
    }

    fn join(&mut self, left: Tree, op: AffineBinary, right: Tree) -> Result<Tree> {
        let depth = 1 + left.1.max(right.1);
        self.reach(Nest::Expressions, depth)?;
        Ok((left.0.binary(op, right.0), depth))
    }
}

/// A constant plus multiples of a map's operands. Two spellings of one such sum give equal values.
#[derive(Default)]
pub struct Linear {
    /// The factor of each operand, unless it is zero.
    pub factors: BTreeMap<usize, i64>,
    pub constant: i64,
}

impl Linear {
    /// `None` if the expression divides, multiplies operands, overflows or has more terms than a buffer has axes.
    pub fn of(expr: &AffineExpr) -> Option<Self> {
        let (op, left, right) = match expr {
            AffineExpr::Constant(constant) => return Some(Self { constant: *constant, ..Self::default() }),
            AffineExpr::Operand(position) => return Some(Self { factors: [(*position, 1)].into(), constant: 0 }),
            AffineExpr::Binary(op, sides) => (op, Self::of(&sides.0)?, Self::of(&sides.1)?),
        };
        match op {
            AffineBinary::Add => left.plus(&right, 1),
            AffineBinary::Mul if right.factors.is_empty() => Self::default().plus(&left, right.constant),
            AffineBinary::Mul if left.factors.is_empty() => Self::default().plus(&right, left.constant),
            _ => None,
        }
    }

    /// `self + other * scale`.
    fn plus(mut self, other: &Self, scale: i64) -> Option<Self> {
        self.constant = self.constant.checked_add(other.constant.checked_mul(scale)?)?;
        for (&position, factor) in &other.factors {
            let sum = self.factors.entry(position).or_default();
            *sum = sum.checked_add(factor.checked_mul(scale)?)?;
        }
        self.factors.retain(|_, factor| *factor != 0);
        (self.factors.len() <= MAX_RANK).then_some(self)
    }

    /// The shortest expression, with the operands in order and the constant last.
    pub fn expr(&self) -> AffineExpr {
        let terms = self.factors.iter().map(|(&position, &factor)| match factor {
            1 => AffineExpr::Operand(position),
            _ => AffineExpr::Operand(position).binary(AffineBinary::Mul, AffineExpr::Constant(factor)),
        });
        let constant = (self.constant != 0).then_some(AffineExpr::Constant(self.constant));
        terms.chain(constant).reduce(|sum, term| sum.binary(AffineBinary::Add, term)).unwrap_or(AffineExpr::Constant(0))
    }
}
