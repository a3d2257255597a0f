//! Seeded programs of any size, each with a correct transformation of it.

mod memory;
mod warp;

use tilecert::Pass;

const SEED: u64 = 1;

#[derive(Clone, Copy)]
pub struct Size {
    /// About how many ops BEFORE has.
    pub ops: usize,
    /// The elements of a tile.
    pub elements: usize,
}

/// Gives BEFORE and AFTER.
pub type Generate = fn(Size) -> [String; 2];

/// The families of one checker.
pub struct Suite {
    pub name: &'static str,
    /// That of its files.
    pub extension: &'static str,
    /// The compiler's pass that the pairs imitate.
    pub imitates: &'static str,
    /// What `opt` runs on BEFORE.
    pub passes: &'static [Pass],
    /// The elements of a small and of a large tile.
    pub tiles: [usize; 2],
    pub families: &'static [(&'static str, Generate)],
}

pub const ALL: [Suite; 2] = [warp::SUITE, memory::SUITE];
