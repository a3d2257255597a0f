//! Rules for each op that declares or places on-chip memory.

use super::{
    Checked, Defect,
    site::{Site, same, same_element, vector},
};
use crate::{
    ir::{Definition, Extent, MemorySpace, Origin, ScalarType, Shape, TileOp, Type},
    limits::MAX_EXTENT,
};

pub fn check(site: Site<'_>, op: &TileOp) -> Checked {
    match op {
        TileOp::Buffer { .. } => {
            let ([], result) = (site.operands()?, site.result()?);
            let is_bytes = result.memref().is_some_and(|memref| {
                matches!(memref.shape[..], [Some(_)])
                    && (memref.element, memref.space) == (ScalarType::Int(8), MemorySpace::Default)
                    && memref.layout.is_none()
            });
            require!(is_bytes, "needs its result to be a memref<Nxi8>, not {result}");
            Ok(())
        }
        TileOp::Reserve { bytes, start, .. } => {
            let ([], []) = (site.operands()?, site.results()?);
            check_bytes("size", *bytes).and(check_bytes("start", start.unwrap_or(0)))
        }
        TileOp::Define(definition) => check_definition(site, definition),
        TileOp::Forbid(..) | TileOp::Audit(_) => Err(Defect::Broken("belongs in lowered programs only".to_owned())),
    }
}

fn check_bytes(role: &str, bytes: i64) -> Checked {
    require!((0..MAX_EXTENT).contains(&bytes), "cannot have the {role} {bytes}");
    Ok(())
}

fn check_definition(site: Site<'_>, definition: &Definition) -> Checked {
    let (result, origin) = (site.result()?, definition.origin);
    let Some(operands) = definition.operands(site.op, vector("result", result)?.shape.len()) else {
        return Err(Defect::Broken("has the wrong number of operands for its attributes".to_owned()));
    };
    [operands.position, operands.valid].into_iter().try_for_each(|list| site.indices(list))?;
    operands.offset.map_or(Ok(()), |offset| same("offset", &Type::INDEX, &site.values[offset]))?;
    if let Some(Extent::Static(offset)) = definition.offset {
        check_bytes("offset", offset)?;
    }
    require!(definition.offset.is_none() || origin != Origin::Slice, "cannot place a slice");
    require!(
        definition.constraints.is_empty() || matches!(origin, Origin::Write | Origin::Move),
        "has constraints, so it must be a write or a move"
    );
    operands.source.map_or(Ok(()), |source| check_source(origin, &site.values[source], result))
}

fn check_source(origin: Origin, source: &Type, result: &Type) -> Checked {
    let shape = &vector("source", source)?.shape;
    match origin {
        Origin::Reshape => {
            require!(source.tile_bytes() == result.tile_bytes(), "needs as many bytes in {result} as in {source}");
            Ok(())
        }
        Origin::Transpose => {
            let [leading @ .., rows, columns] = &shape[..] else {
                return Err(Defect::Broken(format!("needs two axes to swap in {source}")));
            };
            let swapped: Shape = leading.iter().chain([columns, rows]).copied().collect();
            same("result", &Type::vector(&swapped, source.element()), result)
        }
        Origin::Slice => {
            let window = result.shape();
            let fits = window.len() == shape.len() && window.iter().zip(shape).all(|(part, whole)| part <= whole);
            require!(fits, "cannot take {result} out of {source}");
            same_element(source, result)
        }
        Origin::Write | Origin::Move | Origin::Create | Origin::Rename | Origin::Carry => {
            same("result", source, result)
        }
    }
}
