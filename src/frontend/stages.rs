//! How PyPTO's dumps are read around each of its passes. A dump does not say, and equal text can mean two things.

use std::path::Path;

use crate::ir::Stage::{self, Addresses, Buffers, Values, YieldsCopy};

/// The passes that run once addresses are assigned.
const LATE_PASSES: &[&str] = &[
    "FoldNoOpReshape",
    "FuseCreateAssembleToSlice",
    "DeriveCallDirections",
    "AutoDeriveTaskDependencies",
    "ExpandManualPhaseFence",
    "SynthesizeAllReduceSignals",
    "MaterializeCommDomainScopes",
    "LowerHostTensorCollectives",
    "MaterializeDistTensorCtx",
    "Simplify",
    "MaterializeRuntimeScopes",
    "ClassifyIterArgCarry",
    "InsertCommFence",
    "MaterializeValidShapeSymbols",
];

/// How the input and the output of the named pass are read, if it is known to see placed tiles.
pub fn around(pass: &str) -> Option<[Stage; 2]> {
    match pass {
        "InitMemRef" | "MaterializeSemanticAliases" => Some([Values, YieldsCopy]),
        "MemoryReuse" => Some([Values, Buffers]),
        "AllocateMemoryAddr" => Some([Buffers, Addresses]),
        _ => LATE_PASSES.contains(&pass).then_some([Addresses; 2]),
    }
}

/// The pass that wrote the dump `NN_after_PASS.py`.
pub fn pass_of(dump: &Path) -> Option<&str> {
    let (number, pass) = dump.file_name()?.to_str()?.strip_suffix(".py")?.split_once("_after_")?;
    number.parse::<u32>().is_ok().then_some(pass)
}
