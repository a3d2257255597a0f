//! The part of Python's syntax that IR printers use.

pub use ruff_python_ast::{BoolOp, CmpOp, Operator, UnaryOp};

use crate::ir::Span;

/// An expression. Equal trees mean the same, however they were formatted.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// A name, with any attributes that follow it: `pl.Mem.Vec`.
    Name(String),
    Int(i64),
    Float(f64),
    Bool(bool),
    Text(String),
    None,
    /// A list or a tuple.
    List(Vec<Expr>),
    /// A dictionary whose keys are strings.
    Dict(Vec<(String, Expr)>),
    Call(Call),
    /// `base[a, b]`.
    Index(Box<Expr>, Vec<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    Compare(CmpOp, Box<[Expr; 2]>),
    Logical(BoolOp, Vec<Expr>),
    /// Anything else.
    Other,
}

/// A call of a name.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub callee: String,
    pub arguments: Vec<Expr>,
    pub keywords: Vec<(String, Expr)>,
}

impl Expr {
    pub fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }

    pub fn int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    /// The call, if this is one of `callee`.
    pub fn call_of(&self, callee: &str) -> Option<&Call> {
        match self {
            Self::Call(call) if call.callee == callee => Some(call),
            _ => None,
        }
    }

    /// The elements of a list, or else the expression alone.
    pub fn elements(&self) -> &[Self] {
        if let Self::List(elements) = self { elements } else { std::slice::from_ref(self) }
    }

    /// Visits every call, outer ones first.
    pub fn walk_calls<'a>(&'a self, visit: &mut impl FnMut(&'a Call)) {
        let mut pending = vec![self];
        while let Some(expr) = pending.pop() {
            match expr {
                Self::Call(call) => {
                    visit(call);
                    pending.extend(call.arguments.iter().chain(call.keywords.iter().map(|(_, value)| value)));
                }
                Self::List(parts) | Self::Logical(_, parts) => pending.extend(parts),
                Self::Dict(entries) => pending.extend(entries.iter().map(|(_, value)| value)),
                Self::Index(base, indices) => pending.extend(indices.iter().chain([&**base])),
                Self::Unary(_, operand) => pending.push(operand),
                Self::Binary(_, sides) | Self::Compare(_, sides) => pending.extend(&**sides),
                _ => {}
            }
        }
    }
}

/// A statement. Imports, `pass` and documentation strings are left out.
#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StmtKind {
    /// An assignment, or an expression alone.
    Assign {
        target: Option<Expr>,
        annotation: Option<Expr>,
        value: Expr,
    },
    For {
        target: Expr,
        iterator: Expr,
        body: Vec<Stmt>,
    },
    While {
        condition: Expr,
        body: Vec<Stmt>,
    },
    /// An `elif` is an `if` in the second arm.
    If {
        condition: Expr,
        arms: [Vec<Stmt>; 2],
    },
    With {
        context: Expr,
        body: Vec<Stmt>,
    },
    Return(Option<Expr>),
    Function(Def),
    Class {
        decorators: Vec<Expr>,
        body: Vec<Stmt>,
    },
    /// Anything else, as a noun phrase.
    Other(&'static str),
}

/// A function whose parameters are all plain.
#[derive(Debug)]
pub struct Def {
    pub name: String,
    pub decorators: Vec<Expr>,
    /// Each name with its annotation.
    pub parameters: Vec<(String, Option<Expr>)>,
    pub returns: Option<Expr>,
    pub body: Vec<Stmt>,
}

/// Visits every statement of a function's body, outer ones first.
pub fn walk<'a>(body: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for statement in body {
        visit(statement);
        match &statement.kind {
            StmtKind::For { body, .. } | StmtKind::While { body, .. } | StmtKind::With { body, .. } => {
                walk(body, visit)
            }
            StmtKind::If { arms, .. } => arms.iter().for_each(|arm| walk(arm, visit)),
            _ => {}
        }
    }
}

/// The keyword arguments of a call, or the entries of a dictionary, that have not been understood yet.
pub struct Keywords<'a>(Vec<&'a (String, Expr)>);

impl<'a> Keywords<'a> {
    pub fn new(entries: &'a [(String, Expr)]) -> Self {
        Self(entries.iter().collect())
    }

    /// Removes one and gives its value, unless that is `None`.
    pub fn take(&mut self, keyword: &str) -> Option<&'a Expr> {
        let position = self.0.iter().position(|(name, _)| name == keyword)?;
        Some(&self.0.remove(position).1).filter(|value| **value != Expr::None)
    }

    /// Removes those that are known to have no meaning.
    pub fn ignore(&mut self, keywords: &[&str]) {
        self.0.retain(|(name, _)| !keywords.contains(&name.as_str()));
    }

    /// Removes a family of those that are known to have no meaning.
    pub fn ignore_prefixed(&mut self, prefix: &str) {
        self.0.retain(|(name, _)| !name.starts_with(prefix));
    }

    /// Removes all, in alphabetical order.
    pub fn take_all(&mut self) -> Vec<&'a (String, Expr)> {
        self.0.sort_by_key(|(name, _)| name);
        std::mem::take(&mut self.0)
    }

    /// The name of one that is left.
    pub fn leftover(&self) -> Option<&'a str> {
        self.0.first().map(|(name, _)| name.as_str())
    }
}
