//! The names under which a function's values are printed.

use std::fmt;

use rustc_hash::FxHashSet;

use crate::ir::{Block, Function, Value, spelling::suffix_length};

/// What follows a value's `%`.
#[derive(Clone, Copy)]
pub enum ValueName<'a> {
    Written(&'a str),
    Numbered(usize),
}

impl fmt::Display for ValueName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Written(name) => write!(f, "%{name}"),
            Self::Numbered(number) => write!(f, "%{number}"),
        }
    }
}

/// A name for every value that a function defines.
pub struct Names<'a>(Vec<Option<ValueName<'a>>>);

impl<'a> Names<'a> {
    /// Keeps the parameter names that are valid and unique, and numbers all other values in the order of the text.
    pub fn new(function: &'a Function, body: &Block) -> Self {
        let mut names = vec![None; function.values.count()];
        let mut taken = FxHashSet::default();
        for (parameter, argument) in function.parameters.iter().zip(&body.arguments) {
            let name = parameter.name.strip_prefix('%').unwrap_or_default();
            if !name.is_empty() && suffix_length(name.as_bytes()) == name.len() && taken.insert(name) {
                names[argument.index()] = Some(ValueName::Written(name));
            }
        }
        let taken_numbers: FxHashSet<usize> = taken.iter().filter_map(|name| name.parse().ok()).collect();
        let mut free = (0..).filter(|number| !taken_numbers.contains(number)).map(ValueName::Numbered);
        let mut number = |value: &Value| names[value.index()] = names[value.index()].or_else(|| free.next());
        body.arguments.iter().for_each(&mut number);
        body.walk(&mut |op| {
            op.results.iter().chain(op.regions.iter().flat_map(|region| &region.arguments)).for_each(&mut number);
        });
        Self(names)
    }

    pub fn of(&self, value: Value) -> ValueName<'a> {
        self.0[value.index()].expect("a verified function defines every value that it uses")
    }
}
