//! Where the elements of a tile lie within its storage.

use itertools::izip;

use crate::ir::{Shape, Target, Type, Value, builder::Formula};

/// An address and strides, in bytes from the start of a storage.
#[derive(Clone, Debug)]
pub struct Window {
    offset: i64,
    /// The positions that are only known at run time, each with its stride.
    terms: Vec<(Value, i64)>,
    shape: Shape,
    strides: Shape,
    element_bytes: i64,
}

impl Window {
    /// All of a storage that holds a `ty`.
    pub fn whole(ty: &Type) -> Self {
        let (shape, element_bytes) = (ty.shape(), i64::from(ty.element().bytes()));
        let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product::<i64>() * element_bytes).collect();
        Self { offset: 0, terms: Vec::new(), shape: shape.into(), strides, element_bytes }
    }

    /// A `ty` that starts at the same byte.
    pub fn reshaped(&self, ty: &Type) -> Self {
        Self { offset: self.offset, terms: self.terms.clone(), ..Self::whole(ty) }
    }

    pub fn transposed(&self) -> Self {
        let (mut window, rank) = (self.clone(), self.shape.len());
        window.shape.swap(rank - 2, rank - 1);
        window.strides.swap(rank - 2, rank - 1);
        window
    }

    /// The part of this `shape` at `position`. `constant` tells the value of a position, if that is known.
    pub fn sliced(&self, shape: &[i64], position: &[Value], constant: impl Fn(Value) -> Option<i64>) -> Self {
        let mut window = Self { shape: shape.into(), ..self.clone() };
        for (&start, &stride, whole, part) in izip!(position, &self.strides, &self.shape, shape) {
            match constant(start).filter(|start| (0..=whole - part).contains(start)) {
                Some(start) => window.offset += start * stride,
                None => window.terms.push((start, stride)),
            }
        }
        window
    }

    /// The extent and stride of each axis that has several elements, innermost first.
    fn steps(&self) -> impl Iterator<Item = (i64, i64)> {
        self.shape.iter().copied().zip(self.strides.iter().copied()).rev().filter(|&(extent, _)| extent > 1)
    }

    /// Whether the elements follow each other in row-major order, as those of a placed tile do.
    pub fn is_dense(&self) -> bool {
        self.steps()
            .try_fold(self.element_bytes, |next, (extent, stride)| (stride == next).then(|| next * extent))
            .is_some()
    }

    /// Whether a placement can name these bytes.
    pub fn is_placeable(&self) -> bool {
        let mut parts = self.terms.iter().map(|&(_, stride)| stride).chain([self.offset]);
        self.is_dense() && parts.all(|bytes| bytes % Target::ALIGNMENT == 0)
    }

    /// The offset of a dense window, if that is known.
    pub fn dense_offset(&self) -> Option<i64> {
        (self.terms.is_empty() && self.is_dense()).then_some(self.offset)
    }

    /// Whether an op that goes through these elements in order may write a `result` at the start of their storage:
    /// it then overwrites only what it has read.
    pub fn stays_ahead_of(&self, result: &Type) -> bool {
        let ascends = || self.steps().map(|(_, stride)| stride).is_sorted();
        self.element_bytes >= i64::from(result.element().bytes())
            && (self.dense_offset() == Some(0) || (self.shape[..] == *result.shape() && ascends()))
    }

    /// The address of the first byte, for a storage at `start`.
    pub fn address(&self, start: i64) -> Formula {
        let terms = self.terms.iter().map(|&(position, stride)| Formula::Value(position).times(stride));
        terms.fold(Formula::Constant(0), Formula::plus).plus(Formula::Constant(start + self.offset))
    }
}
