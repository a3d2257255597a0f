//! The view of one op that its rules work on, and the checks that many rules share.

use itertools::Itertools;

use super::{Checked, Defect};
use crate::ir::{MemRefType, Op, Type, Value, Values, VectorType};

/// An op whose operands are in scope and whose types are all sound.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub op: &'a Op,
    pub values: &'a Values,
}

impl<'a> Site<'a> {
    pub fn types(self, list: &'a [Value]) -> impl ExactSizeIterator<Item = &'a Type> + Clone {
        list.iter().map(move |&value| &self.values[value])
    }

    /// The types of exactly `N` operands.
    pub fn operands<const N: usize>(self) -> Checked<[&'a Type; N]> {
        self.operands_then_indices(0)
    }

    /// The types of the first `N` operands, which exactly `indices` operands of type `index` follow.
    pub fn operands_then_indices<const N: usize>(self, indices: usize) -> Checked<[&'a Type; N]> {
        let operands = &self.op.operands;
        count("operand", N.saturating_add(indices), operands.len())?;
        self.indices(&operands[N..])?;
        Ok(std::array::from_fn(|position| &self.values[operands[position]]))
    }

    /// The type of an operand that is needed to tell how many there must be.
    pub fn operand(self, position: usize) -> Checked<&'a Type> {
        require!(position < self.op.operands.len(), "has too few operands");
        Ok(&self.values[self.op.operands[position]])
    }

    /// The types of exactly `N` results.
    pub fn results<const N: usize>(self) -> Checked<[&'a Type; N]> {
        count("result", N, self.op.results.len())?;
        Ok(std::array::from_fn(|position| &self.values[self.op.results[position]]))
    }

    /// The type of the only result.
    pub fn result(self) -> Checked<&'a Type> {
        self.results().map(|[result]| result)
    }

    /// Checks that the only result has the type `expected`.
    pub fn gives(self, expected: &Type) -> Checked {
        same("result", expected, self.result()?)
    }

    pub fn indices(self, list: &'a [Value]) -> Checked {
        self.types(list).try_for_each(|ty| same("index", &Type::INDEX, ty))
    }
}

pub fn count(noun: &str, expected: usize, found: usize) -> Checked {
    require!(found == expected, "needs {expected} {noun}{}, but has {found}", if expected == 1 { "" } else { "s" });
    Ok(())
}

pub fn same(role: &str, expected: &Type, found: &Type) -> Checked {
    require!(found == expected, "needs its {role} to be {expected}, not {found}");
    Ok(())
}

pub fn same_list<'a>(
    role: &str,
    expected: impl Iterator<Item = &'a Type> + Clone,
    found: impl Iterator<Item = &'a Type> + Clone,
) -> Checked {
    require!(
        expected.clone().eq(found.clone()),
        "needs its {role} to be ({}), not ({})",
        expected.format(", "),
        found.format(", ")
    );
    Ok(())
}

pub fn same_element(first: &Type, second: &Type) -> Checked {
    require!(first.element() == second.element(), "needs one element type in {first} and {second}");
    Ok(())
}

pub fn vector<'a>(role: &str, ty: &'a Type) -> Checked<&'a VectorType> {
    let Type::Vector(vector) = ty else {
        return Err(Defect::Broken(format!("needs its {role} to be a vector, not {ty}")));
    };
    Ok(vector)
}

/// The shape of a vector that has at least one axis.
pub fn axes<'a>(role: &str, ty: &'a Type) -> Checked<&'a [i64]> {
    require!(!ty.shape().is_empty(), "needs its {role} to be a vector with an axis, not {ty}");
    Ok(ty.shape())
}

pub fn buffer<'a>(role: &str, ty: &'a Type) -> Checked<&'a MemRefType> {
    ty.memref().ok_or_else(|| Defect::Broken(format!("needs its {role} to be a memref, not {ty}")))
}
