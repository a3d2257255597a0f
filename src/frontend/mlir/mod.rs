//! The MLIR reader: recursive descent straight over the text.
//!
//! The generic form ([`region`]) and the custom forms ([`custom`]) of an op both give a [`region::RawOp`], and
//! [`convert`] alone turns that into an IR op.
//!
//! Only a syntax error or a limit stops the reader. The first ill-formed construct is noted and parsing goes on, so
//! that a file that is also cut off is reported as cut off. An unsupported construct unwinds to the enclosing
//! function or module, which steps over the rest by matching brackets.

mod affine;
mod attribute;
mod attribute_syntax;
mod canonical;
mod control;
mod convert;
mod custom;
mod function;
mod literal;
mod module;
mod op_name;
mod region;
mod scanner;
mod scope;
mod tile;
mod types;

use rustc_hash::FxHashMap;

use self::{attribute_syntax::Alias, scanner::Scanner, scope::Scope};
use super::ReadError;
use crate::{
    ir::{
        IllFormed, Module, Span, Unsupported,
        verify::{Checked, Defect},
    },
    limits::{Deadline, MAX_FILE_BYTES, MAX_NESTING},
};

type Result<T = ()> = std::result::Result<T, ReadError>;

/// Parses a text that begins at `start` of its file. The module is not yet verified.
pub fn parse(text: &str, start: Span, deadline: Deadline) -> Result<Module> {
    let mut parser = Parser { input: Scanner::new(text, start), deadline, ..Parser::default() };
    let module = parser.file()?;
    match (parser.unsupported, parser.ill_formed) {
        (Some(unsupported), _) => Err(unsupported.into()),
        (None, Some(ill_formed)) => Err(ill_formed.into()),
        (None, None) => Ok(module),
    }
}

/// The constructs that nest, each up to [`MAX_NESTING`] deep.
#[derive(Clone, Copy, strum::Display, strum::EnumCount)]
#[strum(serialize_all = "lowercase")]
enum Nest {
    Modules,
    Regions,
    #[strum(serialize = "attributes and types")]
    Attributes,
    #[strum(serialize = "affine expressions")]
    Expressions,
}

#[derive(Default)]
struct Parser<'a> {
    input: Scanner<'a>,
    /// Attribute and type aliases, by their name with its sigil.
    aliases: FxHashMap<&'a str, Alias<'a>>,
    /// The values of the function being read.
    scope: Scope<'a>,
    /// The first ill-formed construct. Once there is one, what the parser builds is of no use.
    ill_formed: Option<IllFormed>,
    /// The first unsupported construct outside a function.
    unsupported: Option<Unsupported>,
    depths: [usize; <Nest as strum::EnumCount>::COUNT],
    /// The greatest depth of attributes since the current alias definition began.
    deepest_attribute: usize,
    /// The bytes that shorthands such as aliases have stood for so far.
    expanded_bytes: u64,
    deadline: Deadline,
    steps: u32,
}

impl Parser<'_> {
    fn note_ill_formed(&mut self, span: Span, cause: impl FnOnce(&Self) -> String) {
        if self.ill_formed.is_none() {
            self.ill_formed = Some(IllFormed { cause: cause(self), span });
        }
    }

    /// Acts on the outcome of a rule. `None` means that ill-formedness was noted and parsing goes on.
    fn settle<T>(&mut self, span: Span, outcome: Checked<T>) -> Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(Defect::Broken(cause)) => {
                self.note_ill_formed(span, |_| cause);
                Ok(None)
            }
            Err(Defect::Unmodelled(construct)) => Err(Unsupported { construct, span }.into()),
            Err(Defect::TooLarge(cause)) => Err(ReadError::Limit { span, cause }),
        }
    }

    fn limit(&self, cause: String) -> ReadError {
        ReadError::Limit { span: self.input.span(), cause }
    }

    /// Refuses a depth that is past the limit.
    fn reach(&mut self, nest: Nest, depth: usize) -> Result {
        if matches!(nest, Nest::Attributes) {
            self.deepest_attribute = self.deepest_attribute.max(depth);
        }
        if depth > MAX_NESTING {
            return Err(self.limit(format!("{nest} are nested more than {MAX_NESTING} deep")));
        }
        Ok(())
    }

    /// Runs `parse` one level deeper.
    fn nested<T>(&mut self, nest: Nest, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        const STACK_RESERVE: usize = 128 << 10;
        const STACK_SEGMENT: usize = 1 << 20;
        self.reach(nest, self.depths[nest as usize] + 1)?;
        self.depths[nest as usize] += 1;
        let outcome = stacker::maybe_grow(STACK_RESERVE, STACK_SEGMENT, || parse(self));
        self.depths[nest as usize] -= 1;
        outcome
    }

    /// Counts what a shorthand stands for against the limit on file size, so that a small file cannot ask for much.
    fn expand(&mut self, bytes: u64) -> Result {
        self.expanded_bytes = self.expanded_bytes.saturating_add(bytes);
        if self.expanded_bytes > MAX_FILE_BYTES {
            return Err(self.limit(format!("the file expands to more than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok(())
    }

    /// Counts one step of work, and now and then looks at the clock.
    fn step(&mut self) -> Result {
        const STEPS_PER_LOOK: u32 = 1024;
        if self.steps.is_multiple_of(STEPS_PER_LOOK) {
            self.deadline.check()?;
        }
        self.steps = self.steps.wrapping_add(1);
        Ok(())
    }

    /// One or more items with commas between them.
    fn separated(&mut self, mut item: impl FnMut(&mut Self) -> Result) -> Result {
        loop {
            self.step()?;
            item(self)?;
            if !self.input.eat(",") {
                return Ok(());
            }
        }
    }

    /// Any number of items with commas between them, in a pair of brackets such as `"[]"`.
    fn bracketed(&mut self, brackets: &str, item: impl FnMut(&mut Self) -> Result) -> Result {
        let (open, close) = brackets.split_at(1);
        self.input.expect(open)?;
        if !self.input.at(close) {
            self.separated(item)?;
        }
        self.input.expect(close)
    }

    /// Like [`Self::bracketed`], and collects the items.
    fn list<T>(&mut self, brackets: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.bracketed(brackets, |parser| item(parser).map(|parsed| items.push(parsed)))?;
        Ok(items)
    }

    /// Steps over a `loc(...)`, if one follows. Spans point into the file that is read, not to where it came from.
    fn skip_location(&mut self) -> Result {
        if self.input.eat("loc") { self.input.skip_group("(") } else { Ok(()) }
    }
}
