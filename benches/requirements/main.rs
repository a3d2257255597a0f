//! Prints each figure that tilecert promises beside its target, as a ratio of measurements from this run.
//!
//! `cargo bench --bench requirements -- WORD` prints only the rows of `corpus` or of the suites and families with WORD
//! in their name. To measure another kind of program, add it to a suite in [`families::ALL`].

#[path = "../../tests/common/mod.rs"]
pub mod common;

mod corpus;
mod families;
mod measure;
mod scaling;
mod table;

use std::env;

fn main() {
    if measure::serve() {
        return;
    }
    let filter = env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    if "corpus".contains(&filter) {
        corpus::report();
    }
    for suite in &families::ALL {
        scaling::report(suite, |family| suite.name.contains(&filter) || family.contains(&filter));
    }
}
