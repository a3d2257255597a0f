//! tilecert's own passes. Nothing here is trusted: [`crate::optimize`] certifies each output.

mod distribute_warp;

use crate::{
    check::Assume,
    ir::{Module, Unsupported},
    limits::{Deadline, TimedOut},
};

/// A pass, which displays as and parses from its name on the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Pass {
    /// Replaces each `gpu.warp_execute_on_lane_0` by code that all lanes share.
    DistributeWarp,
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
    /// Transforms a verified module whose functions are all supported. The output is right under `assume`.
    pub(crate) fn run(self, module: &Module, assume: Assume, deadline: Deadline) -> Result<Module, PassError> {
        match self {
            Self::DistributeWarp => distribute_warp::run(module, assume, deadline),
        }
    }
}
