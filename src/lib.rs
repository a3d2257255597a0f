//! A translation validator for tile, GPU and NPU compilers.

pub mod ir;
pub mod limits;
