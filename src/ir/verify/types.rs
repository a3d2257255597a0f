//! Rules for types and constants.

use itertools::Itertools;

use super::{Checked, Defect};
use crate::{
    ir::{Constant, MemorySpace, ScalarType, Type},
    limits::{MAX_EXTENT, MAX_RANK},
};

/// Checks that a type exists in MLIR and is within the limits. A cause reads on from the name of whatever has the type.
pub fn check_type(ty: &Type) -> Checked {
    modelled!((1..=64).contains(&ty.element().bits()), "with the type {ty}");
    match ty {
        Type::Scalar(_) => Ok(()),
        Type::Vector(vector) => {
            check_size(vector.shape.iter().copied(), 1, "elements")?;
            require!(
                vector.shape.iter().all(|&extent| extent > 0),
                "has the type {ty}, whose extents must be positive"
            );
            Ok(())
        }
        Type::MemRef(memref) => {
            check_size(memref.shape.iter().map(|extent| extent.unwrap_or(1)), memref.element.bytes().into(), "bytes")?;
            require!(memref.shape.iter().flatten().all(|&extent| extent >= 0), "has a negative extent in {ty}");
            require!(memref.space != MemorySpace::Numbered(0), "numbers the default memory space in {ty}");
            let strides = memref.layout.as_ref().map_or(memref.shape.len(), |layout| layout.strides.len());
            require!(strides == memref.shape.len(), "has the type {ty}, which needs one stride for each axis");
            Ok(())
        }
    }
}

/// An extent of zero counts as one, so that no partial product of the extents overflows either.
fn check_size(extents: impl ExactSizeIterator<Item = i64>, element_size: i64, unit: &str) -> Checked {
    if extents.len() > MAX_RANK {
        return Err(Defect::TooLarge(format!("has a type of more than {MAX_RANK} axes")));
    }
    if extents.fold(element_size, |size, extent| size.saturating_mul(extent.max(1))) >= MAX_EXTENT {
        return Err(Defect::TooLarge(format!("has a type of 2^{} {unit} or more", MAX_EXTENT.ilog2())));
    }
    Ok(())
}

/// The number of elements of a shape that has passed [`check_type`].
pub fn element_count(shape: &[i64]) -> usize {
    shape.iter().product::<i64>() as usize
}

/// Checks that a constant fills a shape with elements of one type.
pub fn check_elements(constant: &Constant, shape: &[i64], element: ScalarType) -> Checked {
    let patterns = match constant {
        Constant::Splat(pattern) => std::slice::from_ref(pattern),
        Constant::Dense(patterns) => {
            let count = element_count(shape);
            require!(patterns.len() == count, "has {} elements, but its type has {count}", patterns.len());
            require!(!patterns.iter().all_equal(), "lists equal elements instead of a splat");
            patterns
        }
    };
    require!(
        patterns.iter().all(|&pattern| element.truncate(pattern) == pattern),
        "has an element that is not a sign-extended {element}"
    );
    Ok(())
}
