//! Rules for loops, branches, calls and the ops that lanes run together.

use std::iter;

use super::{
    Checked, Defect, Symbol, Symbols,
    site::{Site, count, same, same_list},
};
use crate::{
    ir::{Body, Distribution, ScalarType, Type, spelling::Name},
    limits::MAX_LANES,
};

pub fn check_for(site: Site<'_>) -> Checked {
    let (op, body) = (site.op, &site.op.regions[0]);
    let (step, upper, counter) = (site.operand(2)?, site.operand(1)?, site.operand(0)?);
    require!(
        matches!(counter, Type::Scalar(ScalarType::Int(_) | ScalarType::Index)),
        "needs its bounds to be integers, not {counter}"
    );
    same("upper bound", counter, upper)?;
    same("step", counter, step)?;
    let carried = site.types(&op.operands[3..]);
    same_list("results", carried.clone(), site.types(&op.results))?;
    same_list("block arguments", iter::once(counter).chain(carried.clone()), site.types(&body.arguments))?;
    same_list("yielded values", carried, site.types(body.yielded()))
}

pub fn check_while(site: Site<'_>) -> Checked {
    let (op, before, after) = (site.op, &site.op.regions[0], &site.op.regions[1]);
    let (carried, passed) = (site.types(&op.operands), site.types(&op.results));
    same_list("first block's arguments", carried.clone(), site.types(&before.arguments))?;
    same_list("passed values", passed.clone(), site.types(&before.yielded()[1..]))?;
    same_list("second block's arguments", passed.clone(), site.types(&after.arguments))?;
    same_list("yielded values", carried.clone(), site.types(after.yielded()))?;
    modelled!(carried.chain(passed).all(|ty| ty.memref().is_none()), "that carries a memref");
    Ok(())
}

pub fn check_condition(site: Site<'_>) -> Checked {
    site.results::<0>()?;
    same("condition", &Type::BOOL, site.operand(0)?)
}

pub fn check_if(site: Site<'_>) -> Checked {
    let [condition] = site.operands()?;
    same("condition", &Type::BOOL, condition)?;
    site.op.regions.iter().try_for_each(|branch| {
        count("block argument", 0, branch.arguments.len())?;
        same_list("yielded values", site.types(&site.op.results), site.types(branch.yielded()))
    })
}

pub fn check_call(site: Site<'_>, callee: &str, symbols: &Symbols<'_>) -> Checked {
    let Some(Symbol::Function(function)) = symbols.get(callee) else {
        return Err(Defect::Broken(format!("names `@{}`, which is no function of its module", Name(callee))));
    };
    if matches!(function.body, Body::Unsupported(_)) {
        return Ok(());
    }
    same_list("arguments", function.parameters.iter().map(|parameter| &parameter.ty), site.types(&site.op.operands))?;
    same_list("results", function.results.iter(), site.types(&site.op.results))
}

pub fn check_lanes(lanes: u32) -> Checked {
    modelled!((1..=MAX_LANES).contains(&lanes), "with {lanes} lanes");
    Ok(())
}

pub fn check_warp(site: Site<'_>, lanes: u32) -> Checked {
    let (op, body) = (site.op, &site.op.regions[0]);
    check_lanes(lanes)?;
    same("lane id", &Type::INDEX, site.operand(0)?)?;
    count("block argument", op.operands.len() - 1, body.arguments.len())?;
    count("yielded value", op.results.len(), body.yielded().len())?;
    let arguments = site.types(&body.arguments).zip(site.types(&op.operands[1..]));
    let results = site.types(body.yielded()).zip(site.types(&op.results));
    for (whole, piece) in arguments.chain(results).filter(|(whole, piece)| whole != piece) {
        require!(
            matches!((whole, piece), (Type::Vector(_), Type::Vector(_)))
                && whole.element() == piece.element()
                && Distribution::between(whole.shape(), piece.shape(), lanes).is_some(),
            "cannot split {whole} into a {piece} for each of {lanes} lanes"
        );
    }
    Ok(())
}

pub fn check_shuffle(site: Site<'_>) -> Checked {
    let ([value, offset, width], [received, valid]) = (site.operands()?, site.results()?);
    require!(
        value.element() != ScalarType::Index && (matches!(value, Type::Scalar(_)) || value.shape().len() == 1),
        "needs an integer, a float or a vector of them with one axis, not {value}"
    );
    same("offset", &Type::I32, offset)?;
    same("width", &Type::I32, width)?;
    same("first result", value, received)?;
    same("second result", &Type::BOOL, valid)
}
