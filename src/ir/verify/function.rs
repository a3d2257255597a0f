//! Walks a function: its signature, dominance, terminators, and then each op's own rules.

use super::{
    Checked, Defect, Symbols, access, affine, check_type, control, memref,
    roles::Roles,
    scalar,
    site::{Site, count, same_list},
    tile, vector,
};
use crate::{
    ir::{Block, Body, Function, Op, OpKind, Span, Type, Value, spelling::Name},
    limits::MAX_NESTING,
};

/// A defect and where it is.
pub type Located = Result<(), (Defect, Span)>;

pub fn check(function: &Function, symbols: &Symbols<'_>) -> Located {
    let own = |defect: Defect| (defect.of(format_args!("the function `@{}`", Name(&function.name))), function.span);
    let body = match &function.body {
        Body::Unsupported(_) => return Ok(()),
        Body::External => None,
        Body::Defined(body) => Some(body),
    };
    check_signature(function).map_err(own)?;
    let Some(body) = body else { return Ok(()) };
    let mut walk = Walk { function, symbols, states: vec![State::Undefined; function.values.count()] };
    walk.block(body, &OpKind::Return, 1, &own)?;
    if function.tiling.is_some() {
        Roles::check(body, &function.values)?;
    }
    let arguments = body.arguments.iter().map(|&argument| &function.values[argument]);
    same_list("block arguments", function.parameters.iter().map(|parameter| &parameter.ty), arguments).map_err(own)
}

fn check_signature(function: &Function) -> Checked {
    require!(!function.public || !matches!(function.body, Body::External), "has no body, so it must be private");
    function.results.iter().try_for_each(check_type)?;
    for parameter in &function.parameters {
        let ty = &parameter.ty;
        check_type(ty)?;
        modelled!(!parameter.no_alias || ty.memref().is_some(), "with `llvm.noalias` on {ty}");
        modelled!(!parameter.lane_id || *ty == Type::INDEX, "with `tilecert.lane_id` on {ty}");
    }
    function.warp_size.map_or(Ok(()), control::check_lanes)
}

/// Where the walk stands in relation to a value's definition.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Undefined,
    InScope,
    OutOfScope,
}

struct Walk<'a> {
    function: &'a Function,
    symbols: &'a Symbols<'a>,
    states: Vec<State>,
}

impl Walk<'_> {
    /// Checks a block. `blame` attributes a defect of the block itself to its owner.
    fn block(
        &mut self,
        block: &Block,
        terminator: &OpKind,
        depth: usize,
        blame: &dyn Fn(Defect) -> (Defect, Span),
    ) -> Located {
        if depth > MAX_NESTING {
            return Err(blame(Defect::TooLarge(format!("is nested more than {MAX_NESTING} deep"))));
        }
        self.check_fresh(&block.arguments).and_then(|()| self.define(&block.arguments)).map_err(blame)?;
        for (position, op) in block.ops.iter().enumerate() {
            self.op(op, (position + 1 == block.ops.len()).then_some(terminator), depth)?;
        }
        check_end(block, terminator).map_err(blame)?;
        for value in block.arguments.iter().chain(block.ops.iter().flat_map(|op| &op.results)) {
            self.states[value.index()] = State::OutOfScope;
        }
        Ok(())
    }

    /// Checks an op. `terminator` is the kind of terminator that may stand in its place.
    fn op(&mut self, op: &Op, terminator: Option<&OpKind>, depth: usize) -> Located {
        let values = &self.function.values;
        if op.operands.iter().chain(&op.results).any(|value| value.index() >= values.count()) {
            return Err((Defect::Broken("an op has a value of another function".to_owned()), op.span));
        }
        let blame = |defect: Defect| (defect.of(format_args!("`{}`", op.name(values))), op.span);
        self.check_place(op, terminator).map_err(blame)?;
        for (position, region) in op.regions.iter().enumerate() {
            let is_test = position == 0 && op.kind == OpKind::While;
            self.block(region, if is_test { &OpKind::Condition } else { &OpKind::Yield }, depth + 1, &blame)?;
        }
        self.check_rules(Site { op, values }).and_then(|()| self.define(&op.results)).map_err(blame)
    }

    fn check_place(&self, op: &Op, terminator: Option<&OpKind>) -> Checked {
        for (position, operand) in op.operands.iter().enumerate() {
            let state = self.states[operand.index()];
            require!(
                state == State::InScope,
                "uses a value as operand {position} whose definition does not dominate it"
            );
        }
        if matches!(op.kind, OpKind::Yield | OpKind::Condition | OpKind::Return) {
            require!(terminator.is_some(), "must be the last op of its block");
            require!(terminator == Some(&op.kind), "cannot end this region");
        }
        let regions = match op.kind {
            OpKind::If | OpKind::While => 2,
            OpKind::For { .. } | OpKind::Warp { .. } => 1,
            _ => 0,
        };
        count("region", regions, op.regions.len())?;
        self.check_fresh(&op.results)
    }

    fn check_fresh(&self, defined: &[Value]) -> Checked {
        defined.iter().try_for_each(|&value| {
            require!(value.index() < self.states.len(), "has a value of another function");
            check_type(&self.function.values[value])
        })
    }

    fn define(&mut self, defined: &[Value]) -> Checked {
        for value in defined {
            let earlier = std::mem::replace(&mut self.states[value.index()], State::InScope);
            require!(earlier == State::Undefined, "defines a value a second time");
        }
        Ok(())
    }

    fn check_rules(&self, site: Site<'_>) -> Checked {
        match &site.op.kind {
            OpKind::Constant(constant) => scalar::check_constant(site, constant),
            OpKind::Poison | OpKind::Arbitrary => scalar::check_poison(site),
            OpKind::Scalar(op) => scalar::check(site, *op),
            OpKind::Affine(op) => affine::check(site, op),
            OpKind::Vector(op) => vector::check(site, op),
            OpKind::MemRef(op) => memref::check(site, op, self.symbols),
            OpKind::Load | OpKind::Store => access::check_plain(site),
            OpKind::MaskedLoad | OpKind::MaskedStore => access::check_masked(site),
            OpKind::TransferRead(transfer) | OpKind::TransferWrite(transfer) => access::check_transfer(site, transfer),
            OpKind::For { .. } => control::check_for(site),
            OpKind::While => control::check_while(site),
            OpKind::Condition => control::check_condition(site),
            OpKind::If => control::check_if(site),
            OpKind::Yield => count("result", 0, site.op.results.len()),
            OpKind::Return => {
                site.results::<0>()?;
                same_list("operands", self.function.results.iter(), site.types(&site.op.operands))
            }
            OpKind::Call(callee) => control::check_call(site, callee, self.symbols),
            OpKind::LaneId { .. } => site.operands::<0>().and_then(|[]| site.gives(&Type::INDEX)),
            OpKind::Warp { size } => control::check_warp(site, *size),
            OpKind::Shuffle(_) => control::check_shuffle(site),
            OpKind::Barrier => site.operands::<0>().and(site.results::<0>()).map(|[]| ()),
            OpKind::Tile(op) => {
                require!(self.function.tiling.is_some(), "needs a function with `tilecert.stage`");
                tile::check(site, op)
            }
            OpKind::Opaque { .. } => Ok(()),
        }
    }
}

fn check_end(block: &Block, terminator: &OpKind) -> Checked {
    let last = block.ops.last().map(|op| &op.kind);
    if *terminator == OpKind::Return {
        // MLIR assumes that an op it does not know may be a terminator.
        modelled!(!matches!(last, Some(OpKind::Opaque { .. })), "ending in an unregistered op");
        require!(last == Some(terminator), "does not end in `func.return`");
    }
    if *terminator == OpKind::Condition {
        require!(last == Some(terminator), "has a first region that does not end in `scf.condition`");
    }
    require!(last == Some(terminator), "has a region that does not end in a yield");
    Ok(())
}
