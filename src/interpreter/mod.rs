//! The interpreter: the semantics on numbers. It backs `tilecert run`, and every refutation is replayed on it.

mod audit;
mod collective;
pub(crate) mod concrete;
mod effects;
pub(crate) mod environment;
pub(crate) mod fault;
pub(crate) mod inputs;
pub(crate) mod lane;
pub(crate) mod machine;
mod matmul;
mod memory;
mod outcome;
mod races;
mod value;

pub use audit::{Occasion, Overwrite};
pub use environment::Fill;
pub use fault::{Fault, FaultCause, Place, Site};
pub use inputs::{CallOutput, Inputs, InputsError};
pub use outcome::{BufferOutcome, Call, LaneOutcome, Outcome, RunError, RunOptions, run};
pub use value::Scalar;
