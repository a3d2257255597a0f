//! A translation validator for tile, GPU and NPU compilers: it proves that a pass's output does what its input does,
//! for all inputs, sizes and trip counts, or finds an input on which it does not.
//!
//! ```
//! use tilecert::{CheckOptions, Kind, check};
//!
//! let double = |op: &str| format!("func.func @f(%x: i32) -> i32 {{
//!     %two = arith.constant 2 : i32
//!     %y = {op} : i32
//!     return %y : i32
//! }}");
//! let before = double("arith.muli %x, %two");
//! let verdict = |after: &str| check(before.as_bytes(), double(after).as_bytes(), &CheckOptions::default());
//!
//! assert!(verdict("arith.addi %x, %x")?.verdict().is_proved());
//! assert_eq!(verdict("arith.shli %x, %two")?.verdict().kind(), Some(Kind::WrongValue));
//! # Ok::<(), tilecert::CheckError>(())
//! ```
//!
//! [`check()`] compares two programs, [`trace`] checks each step of a compiler's dumps, [`optimize`] runs and certifies
//! tilecert's own passes, and [`run`] interprets.

pub mod check;
pub mod emit;
pub mod frontend;
pub mod interpreter;
pub mod ir;
pub mod limits;
mod lowering;
mod passes;
mod pipeline;
pub mod report;
mod semantics;
mod solver;
mod source_file;
mod symbolic;
mod term;
pub mod trace;

pub use check::{Assume, CheckError, CheckOptions, Kind, Report, Verdict, check};
pub use interpreter::{Inputs, RunOptions, run};
pub use passes::{MemoryUse, Packing, Pass};
pub use pipeline::{Optimized, Step, optimize};
pub use semantics::{LaunchOptions, launch::Side};
pub use source_file::SourceFile;
