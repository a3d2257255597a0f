//! Tells from its name what to do with an op.

use crate::ir::{FastMath, IntFlags, OpName, ScalarOp};

/// An op that the IR can express.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Modelled {
    Named(OpName),
    /// Arithmetic or a conversion, still without its flags.
    Scalar(ScalarOp),
}

impl Modelled {
    pub fn from_name(name: &str) -> Option<Self> {
        let (int, float) = (IntFlags::default(), FastMath::empty());
        name.parse().map(Self::Named).ok().or_else(|| {
            let op = name.parse().map(|op| ScalarOp::Int(op, int));
            let op = op.or_else(|_| name.parse().map(|op| ScalarOp::Float(op, float)));
            op.or_else(|_| name.parse().map(|op| ScalarOp::Cast(op, int, float))).map(Self::Scalar).ok()
        })
    }
}

/// The full name of an op in custom form, which may leave out `func.` or `builtin.`. `None` if it cannot be one.
pub fn qualified(name: &str) -> Option<&str> {
    match name {
        "return" => Some("func.return"),
        "call" => Some("func.call"),
        "call_indirect" => Some("func.call_indirect"),
        "constant" => Some("func.constant"),
        "module" => Some("builtin.module"),
        "unrealized_conversion_cast" => Some("builtin.unrealized_conversion_cast"),
        _ => name.contains('.').then_some(name),
    }
}

/// Whether a dialect gives its ops a meaning, so that it would be wrong to treat one as an opaque event.
///
/// These are the dialects of MLIR 22, those that it has dropped or renamed since 19, Neura's, and our own.
pub fn is_known_dialect(dialect: &str) -> bool {
    #[rustfmt::skip]
    const KNOWN: &[&str] = &[
        "acc", "affine", "amdgpu", "amx", "arith", "arm_neon", "arm_sme", "arm_sve", "async", "bufferization",
        "builtin", "cf", "complex", "dlti", "emitc", "func", "gpu", "index", "irdl", "linalg", "llvm", "math", "memref",
        "mesh", "ml_program", "mpi", "neura", "nvgpu", "nvvm", "omp", "pdl", "pdl_interp", "polynomial", "ptr", "quant",
        "rocdl", "scf", "shape", "shard", "smt", "sparse_tensor", "spirv", "tensor", "test", "test_dyn",
        "test_irdl_to_cpp", "tilecert", "tosa", "transform", "ub", "vector", "wasmssa", "x86vector", "xegpu", "xevm",
    ];
    KNOWN.contains(&dialect)
}
