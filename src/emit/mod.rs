//! Writes the IR out as text.

mod mlir;

pub use mlir::mlir;
