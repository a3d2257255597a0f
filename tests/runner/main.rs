//! The interpreter against `mlir-runner`, bit for bit. The prover shares the interpreter's semantics, so this vouches
//! for its reading of MLIR too.

#[path = "../common/mod.rs"]
pub mod common;

mod case;
mod comparison;
mod control;
mod indices;
mod memory;
mod native;
mod operands;
mod scalars;
mod tiles;
