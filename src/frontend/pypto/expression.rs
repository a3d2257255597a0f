//! Expressions.

use super::{
    Fault, Result,
    annotation::dtype,
    finish,
    function::Lowering,
    item::{Dtype, Item, Scalar},
    scalar::{Arithmetic, comparison},
    tile::Naming,
};
use crate::{
    frontend::python::{BoolOp, Call, Expr, Keywords, Operator, UnaryOp, with_stack},
    ir::{ScalarType, Value, builder::ValueList},
};

impl<'a> Lowering<'a, '_> {
    pub fn lookup(&self, name: &str) -> Result<Item> {
        match self.scope.get(name) {
            Some(item) => Ok(item.clone()),
            None if name.contains('.') => unsupported!("`{name}` as an operand"),
            None if self.program.dynamic.contains(name) => unsupported!("the extent `{name}`, which no parameter has,"),
            // Only conversion to SSA, which appends `__` and a version, confines a name to its region.
            None if self.scope.has_expired(name) && !name.contains("__") => {
                unsupported!("using `{name}` after the region that defines it")
            }
            None if self.scope.has_expired(name) => ill_formed!("`{name}` is used outside the region that defines it"),
            None => ill_formed!("`{name}` is not defined"),
        }
    }

    pub fn item(&mut self, expr: &'a Expr) -> Result<Item> {
        self.named_item(expr, &Naming::TEMPORARY)
    }

    pub fn items(&mut self, exprs: &'a [Expr]) -> Result<Vec<Item>> {
        exprs.iter().map(|expr| self.item(expr)).collect()
    }

    /// Evaluates an expression. If an op makes a tile of it, that is the one that `naming` describes.
    pub fn named_item(&mut self, expr: &'a Expr, naming: &Naming<'a, '_>) -> Result<Item> {
        self.program.deadline.check()?;
        with_stack(|| match expr {
            Expr::Name(name) if matches!(name.as_str(), "inf" | "nan") && self.scope.get(name).is_none() => {
                let number = if name == "inf" { f64::INFINITY } else { f64::NAN };
                Ok(Item::Scalar(self.float_constant(number, Dtype::FP32)))
            }
            Expr::Name(name) => self.lookup(name),
            Expr::List(elements) => match self.items(elements)? {
                items if items.iter().any(|item| matches!(item, Item::List(_))) => unsupported!("a list of lists"),
                items => Ok(Item::List(items)),
            },
            Expr::Index(base, indices) => {
                let list = self.item(base)?;
                let position = if let [Expr::Int(position)] = indices[..] { position.try_into().ok() } else { None };
                match position.and_then(|position: usize| list.list().ok()?.get(position)) {
                    Some(item) => Ok(item.clone()),
                    None => unsupported!("this subscript"),
                }
            }
            Expr::Call(call) => match call.callee.split('.').collect::<Vec<_>>()[..] {
                ["self", name] => self.call(name, call),
                ["pl", family, name] => self.op(family, name, call, naming),
                _ => self.builtin(call).map(Item::Scalar),
            },
            _ => self.arithmetic(expr).map(Item::Scalar),
        })
    }

    pub fn scalar(&mut self, expr: &'a Expr) -> Result<Scalar> {
        self.item(expr)?.scalar()
    }

    pub fn condition(&mut self, expr: &'a Expr) -> Result<Value> {
        let scalar = self.scalar(expr)?;
        self.truth(scalar)
    }

    /// Integers within a type. PyPTO leaves stale names there that it never evaluates, so those prove no fault.
    pub fn annotated_extents(&mut self, exprs: &'a [Expr], count: usize) -> Result<ValueList> {
        if exprs.len() != count {
            unsupported!("a type with {} extents for {count} axes", exprs.len());
        }
        let items = self.items(exprs).map_err(|fault| match fault {
            Fault::IllFormed(cause) => Fault::Unsupported(format!("a type in which {cause}")),
            other => other,
        })?;
        self.index_list(&items)
    }

    fn arithmetic(&mut self, expr: &'a Expr) -> Result<Scalar> {
        let boolean = |value| Scalar::new(value, Dtype::BOOL);
        Ok(match expr {
            Expr::Int(number) => self.int_constant(*number, Dtype::INDEX),
            Expr::Float(number) => self.float_constant(*number, Dtype::FP32),
            Expr::Bool(truth) => self.int_constant((*truth).into(), Dtype::BOOL),
            Expr::Unary(UnaryOp::Not, operand) => {
                let truth = self.condition(operand)?;
                boolean(self.invert(truth, Dtype::BOOL)?)
            }
            Expr::Unary(op, operand) => {
                let Scalar { value, dtype, .. } = self.scalar(operand)?;
                let value = match op {
                    UnaryOp::USub => self.negate(value, dtype),
                    UnaryOp::Invert => self.invert(value, dtype)?,
                    _ => value,
                };
                Scalar::new(value, dtype)
            }
            Expr::Binary(op, sides) => self.operator(*op, sides)?,
            Expr::Compare(op, sides) => {
                let (operands, dtype) = self.promoted(&sides[0], &sides[1])?;
                boolean(self.apply_as(comparison(*op, dtype)?, &operands, ScalarType::BOOL))
            }
            Expr::Logical(op, operands) => {
                let join = if *op == BoolOp::And { Arithmetic::And } else { Arithmetic::Or }.op(Dtype::BOOL)?;
                let truths = operands.iter().map(|operand| self.condition(operand)).collect::<Result<Vec<_>>>()?;
                match truths.into_iter().reduce(|left, right| self.apply(join, &[left, right])) {
                    Some(value) => boolean(value),
                    None => unsupported!("a logical operator without operands"),
                }
            }
            _ => unsupported!("this kind of expression"),
        })
    }

    fn promoted(&mut self, left: &'a Expr, right: &'a Expr) -> Result<([Value; 2], Dtype)> {
        let (left, right) = (self.scalar(left)?, self.scalar(right)?);
        self.promote(left, right)
    }

    fn operator(&mut self, op: Operator, [left, right]: &'a [Expr; 2]) -> Result<Scalar> {
        let (operands, dtype) = self.promoted(left, right)?;
        let arithmetic = match op {
            Operator::Add => Arithmetic::Add,
            Operator::Sub => Arithmetic::Sub,
            Operator::Mult => Arithmetic::Mul,
            Operator::Div if dtype.is_float() => Arithmetic::Div,
            Operator::FloorDiv if !dtype.is_float() => Arithmetic::Div,
            Operator::Mod => Arithmetic::Rem,
            Operator::BitAnd => Arithmetic::And,
            Operator::BitOr => Arithmetic::Or,
            Operator::BitXor => Arithmetic::Xor,
            Operator::LShift => Arithmetic::ShiftLeft,
            Operator::RShift => Arithmetic::ShiftRight,
            _ => unsupported!("the operator `{op}` on {dtype}"),
        };
        Ok(Scalar::new(self.apply(arithmetic.op(dtype)?, &operands), dtype))
    }

    fn builtin(&mut self, call: &'a Call) -> Result<Scalar> {
        finish(&Keywords::new(&call.keywords), &call.callee)?;
        let name = call.callee.strip_prefix("pl.").unwrap_or(&call.callee);
        Ok(match (name, &call.arguments[..]) {
            ("const", [Expr::Int(number), ty]) => self.int_constant(*number, dtype(ty)?),
            ("const" | "cast", [operand, ty]) => {
                let (scalar, to) = (self.scalar(operand)?, dtype(ty)?);
                match scalar.literal {
                    Some(number) if name == "const" => self.float_constant(number, to),
                    _ if to == Dtype::BOOL => Scalar::new(self.truth(scalar)?, to),
                    _ if scalar.dtype.is_float() => Scalar::new(self.cast(scalar.value, scalar.dtype, to), to),
                    _ => Scalar::new(self.convert(scalar, to)?, to),
                }
            }
            ("min" | "max", [left, right]) => {
                let (operands, dtype) = self.promoted(left, right)?;
                let op = if name == "min" { Arithmetic::Min } else { Arithmetic::Max }.op(dtype)?;
                Scalar::new(self.apply(op, &operands), dtype)
            }
            ("abs", [operand]) => {
                let Scalar { value, dtype, .. } = self.scalar(operand)?;
                Scalar::new(self.absolute(value, dtype), dtype)
            }
            _ => unsupported!("the op `{}`", call.callee),
        })
    }
}
