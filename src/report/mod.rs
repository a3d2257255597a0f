//! Renders results as text for people and as JSON for scripts.

pub mod json;
pub mod table;
pub mod text;

/// A file that positions refer to.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// The name to show.
    pub name: &'a str,
    /// The contents.
    pub text: &'a [u8],
}

/// The two sides of a check.
#[derive(Clone, Copy, Debug)]
pub struct Sources<'a> {
    /// The input of the pass.
    pub before: Source<'a>,
    /// Its output.
    pub after: Source<'a>,
}

impl<'a> Sources<'a> {
    /// The file of one side.
    pub fn of(self, side: crate::Side) -> Source<'a> {
        if side == crate::Side::Before { self.before } else { self.after }
    }
}
