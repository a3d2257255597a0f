//! The custom forms of the ops that have regions or end them.

use super::{
    Parser, Result,
    attribute::{Attribute, I64},
    region::{Argument, RawOp},
};
use crate::ir::{Block, Op, OpKind, OpName, Span, Type};

/// Adds the yield that the custom form may leave out.
pub fn terminated(mut block: Block, span: Span) -> Block {
    if !block.ops.last().is_some_and(|op| matches!(op.kind, OpKind::Yield | OpKind::Return)) {
        block.ops.push(Op {
            kind: OpKind::Yield,
            operands: [][..].into(),
            results: [][..].into(),
            regions: vec![],
            span,
        });
    }
    block
}

impl<'a> Parser<'a> {
    fn add_region(&mut self, mut arguments: Vec<Argument<'a>>, terminator: OpName, raw: &mut RawOp<'a>) -> Result {
        let block = self.region(&mut arguments, terminator)?.unwrap_or_default();
        raw.regions.push(Some(terminated(block, raw.span)));
        Ok(())
    }

    /// `-> types`, if it comes next.
    fn result_arrow(&mut self, raw: &mut RawOp<'a>) -> Result {
        if self.input.eat("->") {
            raw.results = self.result_types()?.into();
        }
        Ok(())
    }

    /// `%a, %b : type, type`, if it comes next.
    pub fn typed_operands(&mut self, raw: &mut RawOp<'a>) -> Result {
        if self.input.at("%") {
            let (first, mut types) = (raw.operands.len(), Vec::new());
            self.separated(|parser| parser.add_operand(raw))?;
            self.input.expect(":")?;
            self.separated(|parser| parser.value_type().map(|ty| types.push(ty)))?;
            self.check_uses(&raw.operands[first..], &types, raw.span);
        }
        Ok(())
    }

    /// `%name = %operand`. Gives the name.
    fn assignment(&mut self, raw: &mut RawOp<'a>) -> Result<&'a str> {
        let name = self.value_name()?;
        self.skip_location()?;
        self.input.expect("=")?;
        self.add_operand(raw).map(|()| name)
    }

    pub fn for_loop(&mut self, raw: &mut RawOp<'a>) -> Result {
        if self.input.eat("unsigned") {
            raw.attributes.add("unsignedCmp", Attribute::Unit);
        }
        let mut names = vec![self.assignment(raw)?];
        for keyword in ["to", "step"] {
            self.input.expect(keyword)?;
            self.add_operand(raw)?;
        }
        if self.input.eat("iter_args") {
            names.extend(self.list("()", |parser| parser.assignment(raw))?);
            self.input.expect("->")?;
            raw.results = self.result_types()?.into();
        }
        let counter = if self.input.eat(":") { self.value_type()? } else { Type::INDEX };
        raw.operands[..3].iter().for_each(|&bound| self.check_use(bound, &counter, raw.span));
        self.check_uses(&raw.operands[3..], &raw.results, raw.span);
        let types = std::iter::once(counter).chain(raw.results.iter().cloned());
        let arguments = names.into_iter().zip(types).map(|(name, ty)| Argument { name, ty, span: raw.span }).collect();
        self.add_region(arguments, OpName::Yield, raw)
    }

    pub fn while_loop(&mut self, raw: &mut RawOp<'a>) -> Result {
        let names = if self.input.at("(") { self.list("()", |parser| parser.assignment(raw))? } else { Vec::new() };
        self.input.expect(":")?;
        self.functional_type(raw)?;
        let types = raw.operands.iter().map(|initial| self.scope.values[initial.value].clone());
        let mut arguments =
            names.into_iter().zip(types).map(|(name, ty)| Argument { name, ty, span: raw.span }).collect();
        raw.regions.push(self.region(&mut arguments, OpName::Yield)?);
        self.input.expect("do")?;
        raw.regions.push(self.region(&mut Vec::new(), OpName::Yield)?);
        if self.input.eat("attributes") {
            raw.attributes.0.append(&mut self.dictionary()?.0);
        }
        Ok(())
    }

    /// What follows the condition of `scf.if`.
    pub fn branches(&mut self, raw: &mut RawOp<'a>) -> Result {
        self.result_arrow(raw)?;
        self.add_region(Vec::new(), OpName::Yield, raw)?;
        if self.input.eat("else") {
            return self.add_region(Vec::new(), OpName::Yield, raw);
        }
        raw.regions.push(None);
        Ok(())
    }

    /// What follows the lane id of the warp op.
    pub fn warp(&mut self, raw: &mut RawOp<'a>) -> Result {
        self.input.expect("[")?;
        raw.attributes.add("warp_size", Attribute::Number(self.integer()?, I64));
        self.input.expect("]")?;
        if self.input.eat("args") {
            self.input.expect("(")?;
            self.typed_operands(raw)?;
            self.input.expect(")")?;
        }
        self.result_arrow(raw)?;
        self.add_region(Vec::new(), OpName::WarpYield, raw)
    }
}
