//! Parses Python text into a small tree of bounded depth, for the readers of IRs that print as Python.

mod convert;
mod syntax;

use ruff_python_ast::{
    self as ast,
    visitor::source_order::{SourceOrderVisitor, TraversalSignal},
};
use ruff_text_size::{Ranged, TextSize};
pub use syntax::*;

use super::{ReadError, START, advance};
use crate::{
    ir::Span,
    limits::{Deadline, MAX_NESTING},
};

/// Runs one level of a recursion over a tree, on a new stack if this one is nearly used up.
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}

/// The statements of a file.
pub fn parse(text: &str, deadline: Deadline) -> Result<Vec<Stmt>, ReadError> {
    let parsed = ruff_python_parser::parse_unchecked_source(text, ast::PySourceType::Python);
    let mut positions = Positions { text, offset: 0, span: START };
    let mut nesting = Nesting::default();
    nesting.visit_body(parsed.suite());
    if let Some(offset) = nesting.excess {
        // Dropping the tree would recurse as deep as it is.
        std::mem::forget(parsed);
        let cause = format!("statements and expressions are nested more than {MAX_NESTING} deep");
        return Err(ReadError::Limit { span: positions.span(offset), cause });
    }
    if let Some(error) = parsed.errors().iter().min_by_key(|error| error.location.start()) {
        let at_end = text.get(error.location.start().to_usize()..).is_none_or(|rest| rest.trim().is_empty());
        let cause = format!("{}: {}", if at_end { "the file is cut off" } else { "invalid Python" }, error.error);
        return Err(ReadError::Syntax { span: positions.span(error.location.start()), cause });
    }
    Ok(convert::Converter { positions, deadline }.block(parsed.suite())?)
}

/// Turns byte offsets, which must not descend, into positions.
struct Positions<'a> {
    text: &'a str,
    offset: usize,
    span: Span,
}

impl Positions<'_> {
    fn span(&mut self, offset: TextSize) -> Span {
        if let Some(passed) = self.text.as_bytes().get(self.offset..offset.to_usize()) {
            (self.offset, self.span) = (offset.to_usize(), advance(self.span, passed));
        }
        self.span
    }
}

/// Finds the first node that lies too deep.
#[derive(Default)]
struct Nesting {
    depth: usize,
    excess: Option<TextSize>,
}

impl Nesting {
    /// Each `elif` becomes a level of its own.
    fn levels(node: ast::AnyNodeRef<'_>) -> usize {
        if let ast::AnyNodeRef::StmtIf(branch) = node { branch.elif_else_clauses.len().max(1) } else { 1 }
    }
}

impl<'a> SourceOrderVisitor<'a> for Nesting {
    fn enter_node(&mut self, node: ast::AnyNodeRef<'a>) -> TraversalSignal {
        self.depth += Self::levels(node);
        if self.depth > MAX_NESTING {
            self.excess.get_or_insert(node.start());
        }
        if self.excess.is_some() { TraversalSignal::Skip } else { TraversalSignal::Traverse }
    }

    fn leave_node(&mut self, node: ast::AnyNodeRef<'a>) {
        self.depth -= Self::levels(node);
    }
}
