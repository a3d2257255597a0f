//! Resolves the names of SSA values.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Parser, Result, scanner::excerpt};
use crate::ir::{Span, Type, Value, Values};

/// The values of one function, and their names.
#[derive(Default)]
pub struct Scope<'a> {
    pub values: Values,
    bindings: FxHashMap<&'a str, Binding>,
    /// The values that have a name. Those of one name are adjacent.
    named: Vec<Value>,
    /// The names in scope, oldest first.
    visible: Vec<&'a str>,
}

struct Binding {
    /// Its values in [`Scope::named`], or `None` once its region has ended.
    values: Option<Range<usize>>,
    line: u32,
}

/// An operand, and how it is written.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub value: Value,
    name: &'a str,
}

impl<'a> Parser<'a> {
    /// Runs `parse`, and then takes the names that it bound out of scope.
    pub fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.scope.visible.len();
        let parsed = parse(self)?;
        for name in self.scope.visible.drain(outer..) {
            self.scope.bindings.entry(name).and_modify(|binding| binding.values = None);
        }
        Ok(parsed)
    }

    pub fn bind(&mut self, name: &'a str, values: &[Value], span: Span) {
        let Scope { bindings, named, visible, .. } = &mut self.scope;
        let binding = Binding { values: Some(named.len()..named.len() + values.len()), line: span.line };
        named.extend(values);
        visible.push(name);
        if let Some(Binding { values: Some(_), line }) = bindings.insert(name, binding) {
            self.note_ill_formed(span, |_| format!("`{}` is already defined on line {line}", excerpt(name)));
        }
    }

    pub fn value_name(&mut self) -> Result<&'a str> {
        self.input.prefixed_name(b'%', "a value")
    }

    /// `%name` or `%name#number`, in the op at `span`.
    pub fn operand(&mut self, span: Span) -> Result<Use<'a>> {
        let start = self.input.offset();
        let base = self.value_name()?;
        let numbered = matches!(self.input.rest(), [b'#', b'0'..=b'9', ..]) && self.input.eat("#");
        let number = if numbered { self.input.digits("a result number")? } else { 0 };
        let (name, binding) = (self.input.since(start), self.scope.bindings.get(base));
        let fault = match binding {
            Some(Binding { values: Some(range), line }) => match self.scope.named[range.clone()].get(number as usize) {
                Some(&value) => return Ok(Use { value, name }),
                None => format!("is not among the {} results defined on line {line}", range.len()),
            },
            Some(Binding { line, .. }) => format!("is used outside the region that defines it on line {line}"),
            None => "is not defined before this use".to_owned(),
        };
        self.note_ill_formed(span, |_| format!("`{}` {fault}", excerpt(name)));
        Ok(Use { value: self.scope.values.add(Type::INDEX), name })
    }

    /// Checks the type that the op at `span` writes for an operand.
    pub fn check_use(&mut self, Use { value, name }: Use<'_>, written: &Type, span: Span) {
        if self.scope.values[value] != *written {
            self.note_ill_formed(span, |parser| {
                format!("`{}` is used as {written}, but is defined as {}", excerpt(name), parser.scope.values[value])
            });
        }
    }

    /// Checks the types that the op at `span` writes for a list of operands.
    pub fn check_uses(&mut self, operands: &[Use<'_>], written: &[Type], span: Span) {
        if operands.len() != written.len() {
            self.note_ill_formed(span, |_| format!("{} operands are given {} types", operands.len(), written.len()));
        }
        operands.iter().zip(written).for_each(|(&operand, ty)| self.check_use(operand, ty, span));
    }
}
