//! A function to run on both sides.

use itertools::Itertools;
use tilecert::ir::{Function, Module, ScalarType, Type};

use crate::{common, operands};

/// How closely float results must agree.
#[derive(Clone, Copy)]
pub enum Floats {
    /// Moves keep every bit.
    Bits,
    /// Arithmetic may give any NaN, and a number this many units in the last place away.
    Ulps(u64),
}

pub struct Case {
    /// The function `@f`, and any `@f_...` that it uses.
    pub text: String,
    pub module: Module,
    /// For each run, the bit patterns of all elements of all arguments.
    pub rows: Vec<Vec<i64>>,
    pub floats: Floats,
    pub may_give_poison: bool,
}

impl Case {
    /// The function whose `body` computes `%r` of type `result`, on boundary and random operands.
    pub fn new(parameters: &str, body: &str, result: &str) -> Self {
        Self::of_text(format!("func.func @f({parameters}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"))
    }

    pub fn of_text(text: String) -> Self {
        let module = common::read(&text);
        let case = Self { text, module, rows: Vec::new(), floats: Floats::Bits, may_give_poison: false };
        let elements = case.function().parameters.iter().flat_map(|parameter| elements(&parameter.ty)).collect_vec();
        Self { rows: operands::rows(&elements), ..case }
    }

    pub fn function(&self) -> &Function {
        self.module.function("f").unwrap()
    }

    /// Gives the leading scalar parameters each combination of these values, and the others seeded ones.
    pub fn leading<const N: usize>(self, values: [impl IntoIterator<Item = i64>; N]) -> Self {
        let combinations = values.into_iter().map(Vec::from_iter).multi_cartesian_product();
        let rows = combinations.zip(self.rows.iter().cycle()).map(|(given, seeded)| [&given, &seeded[N..]].concat());
        Self { rows: rows.collect(), ..self }
    }

    /// Keeps the rows on which MLIR defines the function.
    pub fn only(mut self, is_defined: impl Fn(&[i64]) -> bool) -> Self {
        self.rows.retain(|row| is_defined(row));
        self
    }

    pub fn within_ulps(self, ulps: u64) -> Self {
        Self { floats: Floats::Ulps(ulps), ..self }
    }

    pub fn with_any_nan(self) -> Self {
        self.within_ulps(0)
    }

    pub fn with_poison(self) -> Self {
        Self { may_give_poison: true, ..self }
    }
}

/// The type of each element of a scalar or vector.
pub fn elements(ty: &Type) -> impl ExactSizeIterator<Item = ScalarType> + use<> {
    std::iter::repeat_n(ty.element(), ty.shape().iter().product::<i64>() as usize)
}
