//! Copies the code around the warp ops of a function, which each lane already runs for itself.

use rustc_hash::FxHashMap;

use super::{Context, code::Code, footprint::Footprint, guards, region, scratch::Scratch};
use crate::{
    ir::builder::ValueList,
    ir::{Block, Op, OpKind, Value, Values},
    passes::PassError,
};

struct Rewriter<'a, 'm> {
    context: &'a Context<'a>,
    scratch: &'a mut Scratch<'m>,
    code: Code,
    /// What stands for each result of a warp op. All other values keep their names.
    replacements: FxHashMap<Value, Value>,
}

/// `body` without warp ops, and the types of its values.
pub fn distribute(context: &Context, body: &Block, scratch: &mut Scratch) -> Result<(Values, Block), PassError> {
    let code = Code::new(context.types.clone());
    let mut rewriter = Rewriter { context, scratch, code, replacements: FxHashMap::default() };
    rewriter.ops(&body.ops)?;
    let Code { mut builder, guards, .. } = rewriter.code;
    let mut output = Block { arguments: body.arguments.clone(), ops: std::mem::take(&mut builder.ops) };
    guards::finish(&mut builder, &mut output, &guards);
    Ok((builder.values, output))
}

fn holds_warp_op(op: &Op) -> bool {
    matches!(op.kind, OpKind::Warp { .. }) || op.regions.iter().flat_map(|region| &region.ops).any(holds_warp_op)
}

impl Rewriter<'_, '_> {
    fn ops(&mut self, ops: &[Op]) -> Result<(), PassError> {
        for op in ops {
            self.context.deadline.check()?;
            self.code.builder.span = op.span;
            match op.kind {
                OpKind::Warp { .. } => self.warp(op)?,
                OpKind::Barrier => self.code.barrier(),
                _ if holds_warp_op(op) => self.control(op)?,
                // Lanes may part inside such an op, so a barrier can only go before or after it.
                _ => {
                    let mut footprints = Vec::new();
                    let copy = self.copy(op, &mut footprints);
                    self.code.statement(copy, footprints);
                }
            }
        }
        Ok(())
    }

    fn renamed(&self, values: &[Value]) -> ValueList {
        values.iter().map(|value| *self.replacements.get(value).unwrap_or(value)).collect()
    }

    fn without_regions(&self, op: &Op) -> Op {
        let (kind, results) = (op.kind.clone(), op.results.clone());
        Op { kind, operands: self.renamed(&op.operands), results, regions: Vec::new(), span: op.span }
    }

    fn copy(&self, op: &Op, footprints: &mut Vec<Footprint>) -> Op {
        footprints.extend(Footprint::of_op(self.context, op, &self.code.surroundings()));
        let copy_block = |block: &Block| Block {
            arguments: block.arguments.clone(),
            ops: block.ops.iter().map(|inner| self.copy(inner, footprints)).collect(),
        };
        Op { regions: op.regions.iter().map(copy_block).collect(), ..self.without_regions(op) }
    }

    fn control(&mut self, op: &Op) -> Result<(), PassError> {
        let mut regions = Vec::new();
        for region in &op.regions {
            let outer = self.code.open();
            self.ops(region.statements())?;
            let yielded = self.renamed(region.yielded());
            regions.push(self.code.close(outer, region, &self.context.indices, region.arguments.clone(), &yielded));
        }
        self.code.control(self.without_regions(op), regions);
        Ok(())
    }

    fn warp(&mut self, op: &Op) -> Result<(), PassError> {
        self.boundary(op.operands.len() > 1);
        let results = region::distribute(self.context, op, &self.replacements, &mut self.code, self.scratch)?;
        self.replacements.extend(op.results.iter().copied().zip(results));
        self.boundary(!op.results.is_empty());
        Ok(())
    }

    /// Marks the start or end of a region. The warp op has a barrier there if values pass.
    fn boundary(&mut self, values_pass: bool) {
        if self.context.is_called {
            self.code.barrier();
        } else if values_pass {
            self.code.imply_barrier();
        }
    }
}
