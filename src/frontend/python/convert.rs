//! Turns the library's tree into ours.

use ruff_python_ast as ast;
use ruff_text_size::Ranged;

use super::{Call, Def, Expr, Positions, Stmt, StmtKind, UnaryOp, with_stack};
use crate::limits::{Deadline, TimedOut};

pub(super) struct Converter<'a> {
    pub positions: Positions<'a>,
    pub deadline: Deadline,
}

impl Converter<'_> {
    pub fn block(&mut self, body: &[ast::Stmt]) -> Result<Vec<Stmt>, TimedOut> {
        let has_meaning = |statement: &&ast::Stmt| match statement {
            ast::Stmt::Import(_) | ast::Stmt::ImportFrom(_) | ast::Stmt::Pass(_) => false,
            ast::Stmt::Expr(alone) => !alone.value.is_string_literal_expr(),
            _ => true,
        };
        let convert = |statement: &ast::Stmt| {
            self.deadline.check()?;
            let span = self.positions.span(statement.start());
            Ok(Stmt { kind: with_stack(|| self.statement(statement))?, span })
        };
        body.iter().filter(has_meaning).map(convert).collect()
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Result<StmtKind, TimedOut> {
        let assign = |target: Option<&ast::Expr>, annotation: Option<&ast::Expr>, value| StmtKind::Assign {
            target: target.map(expression),
            annotation: annotation.map(expression),
            value: expression(value),
        };
        let decorators = |list: &[ast::Decorator]| list.iter().map(|entry| expression(&entry.expression)).collect();
        Ok(match statement {
            ast::Stmt::Expr(alone) => assign(None, None, &alone.value),
            ast::Stmt::Assign(plain) if plain.targets.len() == 1 => assign(plain.targets.first(), None, &plain.value),
            ast::Stmt::AnnAssign(ast::StmtAnnAssign { target, annotation, value: Some(value), .. }) => {
                assign(Some(target), Some(annotation), value)
            }
            ast::Stmt::For(each) if !each.is_async && each.orelse.is_empty() => StmtKind::For {
                target: expression(&each.target),
                iterator: expression(&each.iter),
                body: self.block(&each.body)?,
            },
            ast::Stmt::While(repeat) if repeat.orelse.is_empty() => {
                StmtKind::While { condition: expression(&repeat.test), body: self.block(&repeat.body)? }
            }
            ast::Stmt::If(branch) => self.branch(&branch.test, &branch.body, &branch.elif_else_clauses)?,
            ast::Stmt::With(with) => match &with.items[..] {
                [ast::WithItem { context_expr, optional_vars: None, .. }] if !with.is_async => {
                    StmtKind::With { context: expression(context_expr), body: self.block(&with.body)? }
                }
                _ => StmtKind::Other("a `with` that binds a name or has several contexts"),
            },
            ast::Stmt::Return(exit) => StmtKind::Return(exit.value.as_deref().map(expression)),
            ast::Stmt::FunctionDef(def) if !def.is_async && def.parameters.len() == def.parameters.args.len() => {
                let parameter =
                    |entry: &ast::ParameterWithDefault| (entry.name().to_string(), entry.annotation().map(expression));
                StmtKind::Function(Def {
                    name: def.name.to_string(),
                    decorators: decorators(&def.decorator_list),
                    parameters: def.parameters.args.iter().map(parameter).collect(),
                    returns: def.returns.as_deref().map(expression),
                    body: self.block(&def.body)?,
                })
            }
            ast::Stmt::ClassDef(class) => {
                StmtKind::Class { decorators: decorators(&class.decorator_list), body: self.block(&class.body)? }
            }
            ast::Stmt::Break(_) => StmtKind::Other("`break`"),
            ast::Stmt::Continue(_) => StmtKind::Other("`continue`"),
            _ => StmtKind::Other("this kind of statement"),
        })
    }

    fn branch(
        &mut self,
        condition: &ast::Expr,
        body: &[ast::Stmt],
        clauses: &[ast::ElifElseClause],
    ) -> Result<StmtKind, TimedOut> {
        let first = self.block(body)?;
        let second = match clauses {
            [] => Vec::new(),
            [ast::ElifElseClause { test: None, body, .. }, ..] => self.block(body)?,
            [clause @ ast::ElifElseClause { test: Some(test), body, .. }, later @ ..] => {
                let span = self.positions.span(clause.start());
                vec![Stmt { kind: with_stack(|| self.branch(test, body, later))?, span }]
            }
        };
        Ok(StmtKind::If { condition: expression(condition), arms: [first, second] })
    }
}

fn expression(expr: &ast::Expr) -> Expr {
    with_stack(|| known_expression(expr)).unwrap_or(Expr::Other)
}

fn known_expression(expr: &ast::Expr) -> Option<Expr> {
    let all = |parts: &[ast::Expr]| parts.iter().map(expression).collect();
    let pair = |left, right| Box::new([expression(left), expression(right)]);
    Some(match expr {
        ast::Expr::Name(name) => Expr::Name(name.id.to_string()),
        ast::Expr::Attribute(member) => Expr::Name(format!("{}.{}", expression(&member.value).name()?, member.attr)),
        ast::Expr::NumberLiteral(number) => match &number.value {
            ast::Number::Int(int) => Expr::Int(int.as_i64()?),
            ast::Number::Float(float) => Expr::Float(*float),
            ast::Number::Complex { .. } => return None,
        },
        ast::Expr::BooleanLiteral(truth) => Expr::Bool(truth.value),
        ast::Expr::StringLiteral(text) => Expr::Text(text.value.to_str().to_owned()),
        ast::Expr::NoneLiteral(_) => Expr::None,
        ast::Expr::List(ast::ExprList { elts, .. }) | ast::Expr::Tuple(ast::ExprTuple { elts, .. }) => {
            Expr::List(all(elts))
        }
        ast::Expr::Dict(dict) => {
            let entry = |item: &ast::DictItem| {
                Some((item.key.as_ref()?.as_string_literal_expr()?.value.to_str().to_owned(), expression(&item.value)))
            };
            Expr::Dict(dict.items.iter().map(entry).collect::<Option<_>>()?)
        }
        ast::Expr::Call(call) => {
            let keyword = |entry: &ast::Keyword| Some((entry.arg.as_ref()?.to_string(), expression(&entry.value)));
            let call = Call {
                callee: expression(&call.func).name()?.to_owned(),
                arguments: all(&call.arguments.args),
                keywords: call.arguments.keywords.iter().map(keyword).collect::<Option<_>>()?,
            };
            match &call.arguments[..] {
                [Expr::Text(number)] if call.callee == "float" => Expr::Float(number.parse().ok()?),
                _ => Expr::Call(call),
            }
        }
        ast::Expr::Subscript(index) => {
            let indices = index.slice.as_tuple_expr().map_or(std::slice::from_ref(&*index.slice), |tuple| &tuple.elts);
            Expr::Index(Box::new(expression(&index.value)), all(indices))
        }
        ast::Expr::UnaryOp(unary) => match (unary.op, expression(&unary.operand)) {
            (UnaryOp::USub, Expr::Int(number)) => Expr::Int(-number),
            (UnaryOp::USub, Expr::Float(number)) => Expr::Float(-number),
            (op, operand) => Expr::Unary(op, Box::new(operand)),
        },
        ast::Expr::BinOp(binary) => Expr::Binary(binary.op, pair(&binary.left, &binary.right)),
        ast::Expr::Compare(compare) => match (&*compare.ops, &*compare.comparators) {
            ([op], [right]) => Expr::Compare(*op, pair(&compare.left, right)),
            _ => return None,
        },
        ast::Expr::BoolOp(logical) => Expr::Logical(logical.op, all(&logical.values)),
        _ => return None,
    })
}
