//! Decides whether conditions can hold together. No other module calls a solver.

mod cases;
mod elimination;
pub mod sat;
mod smtlib;
#[cfg(test)]
mod tests;
mod z3;

pub use cases::contradictory;
pub use z3::{Answer, solve};
