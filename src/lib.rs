//! A translation validator for tile, GPU and NPU compilers.

pub mod emit;
pub mod frontend;
pub mod ir;
pub mod limits;
