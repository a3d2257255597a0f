//! What identifies an unknown op or an external call, apart from the values of its operands.

use crate::ir::{Function, Op, OpKind, Type};

/// Two events can only be the same if these are equal.
#[derive(PartialEq, Eq)]
pub struct Signature<'a> {
    kind: &'a OpKind,
    operands: Vec<&'a Type>,
    results: Vec<&'a Type>,
}

impl<'a> Signature<'a> {
    pub fn of(op: &'a Op, function: &'a Function) -> Self {
        Self {
            kind: &op.kind,
            operands: op.operands.iter().map(|&value| &function.values[value]).collect(),
            results: op.results.iter().map(|&value| &function.values[value]).collect(),
        }
    }

    pub fn result(&self, number: usize) -> Option<&'a Type> {
        self.results.get(number).copied()
    }

    /// `"name"` or `@name`.
    pub fn name(&self) -> String {
        match self.kind {
            OpKind::Opaque { name, .. } => format!("\"{name}\""),
            OpKind::Call(name) => format!("@{name}"),
            _ => unreachable!("no other op is an event"),
        }
    }
}
