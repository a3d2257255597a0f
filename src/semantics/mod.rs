//! What each op means, written once over a [`Domain`] of values.
//!
//! The interpreter instantiates the domain with numbers and the prover with terms, so a test of one vouches for the
//! other. An op on tiles is defined by one element of its result, given a way to ask for elements of its operands:
//! the interpreter asks for all of them, the prover for one at a symbolic index.

pub(crate) mod access;
mod address_uses;
mod affine;
pub(crate) mod buffers;
pub(crate) mod control;
mod domain;
pub(crate) mod event;
pub(crate) mod lanes;
pub(crate) mod launch;
pub(crate) mod primitive;
pub(crate) mod program;
pub(crate) mod scalar;
pub(crate) mod tile;
pub(crate) mod view;

pub(crate) use domain::{Bitwise, Domain, Element, Index, Operands, floor_div, wrap};
pub use launch::LaunchOptions;
pub(crate) use primitive::Primitive;
