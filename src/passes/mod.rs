//! tilecert's own passes. Nothing here is trusted: [`crate::optimize`] certifies each output.

mod distribute_warp;
mod fixup_yields;
mod memory;
mod reuse_memory;

pub use memory::{MemoryUse, Packing};

use crate::{
    check::Assume,
    ir::{Module, Stage, Unsupported},
    limits::{Deadline, TimedOut},
};

/// A pass, which displays as and parses from its name on the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Pass {
    /// Replaces each `gpu.warp_execute_on_lane_0` by code that all lanes share.
    DistributeWarp,
    /// Gives each tile its bytes, shared with tiles that do not live at the same time.
    ReuseMemory,
    /// Turns the copies that loops, branches and renames make into moves.
    FixupYields,
}

/// What a pass gave.
pub(crate) struct Output {
    pub module: Module,
    pub memory: Vec<MemoryUse>,
}

/// Why a pass gave no output.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum PassError {
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    #[error(transparent)]
    TimedOut(#[from] TimedOut),
}

impl Pass {
    /// The stages of the tile programs that it takes and gives, if it is a pass over on-chip memory.
    pub(crate) fn stages(self) -> Option<[Stage; 2]> {
        match self {
            Self::DistributeWarp => None,
            Self::ReuseMemory => Some(reuse_memory::STAGES),
            Self::FixupYields => Some(fixup_yields::STAGES),
        }
    }

    /// Transforms a verified module whose functions are all supported. The output is right under `assume`.
    pub(crate) fn run(self, module: &Module, assume: Assume, deadline: Deadline) -> Result<Output, PassError> {
        let mut memory = Vec::new();
        let module = match self {
            Self::DistributeWarp => distribute_warp::run(module, assume, deadline),
            Self::ReuseMemory => reuse_memory::run(module, deadline, &mut memory),
            Self::FixupYields => fixup_yields::run(module, deadline, &mut memory),
        }?;
        Ok(Output { module, memory })
    }
}
