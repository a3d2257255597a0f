//! The attributes of the `tilecert` dialect's ops, which have only the generic form.

use itertools::Itertools;

use crate::ir::{Definition, Extent, OpKind, Origin, ScalarOp, TileOp, VectorOp, spelling::Quoted};

/// The attribute dictionary of an op of the dialect, which is empty text if it has no entries.
pub fn attributes(kind: &OpKind) -> Option<String> {
    let entries = match kind {
        OpKind::Arbitrary | OpKind::Vector(VectorOp::Matmul | VectorOp::Digest) => Vec::new(),
        OpKind::Scalar(ScalarOp::Unknown(tag)) => vec![Some(format!("tag = {}", tag.cast_signed()))],
        OpKind::Tile(TileOp::Buffer { name, space }) => vec![named(name), Some(format!("space = \"{space}\""))],
        OpKind::Tile(TileOp::Reserve { space, bytes, start }) => {
            vec![Some(format!("space = \"{space}\", bytes = {bytes}")), start.map(|start| format!("start = {start}"))]
        }
        OpKind::Tile(TileOp::Define(definition)) => definition_entries(definition),
        _ => return None,
    };
    let entries = entries.into_iter().flatten().join(", ");
    Some(if entries.is_empty() { entries } else { format!("{{{entries}}}") })
}

fn named(name: &str) -> Option<String> {
    (!name.is_empty()).then(|| format!("name = {}", Quoted(name)))
}

fn definition_entries(
    Definition { name, origin, space, partial, offset, constraints }: &Definition,
) -> Vec<Option<String>> {
    let quoted = constraints.iter().map(|constraint| format!("\"{constraint}\""));
    vec![
        named(name),
        (*origin != Origin::Write).then(|| format!("origin = \"{origin}\"")),
        space.map(|space| format!("space = \"{space}\"")),
        partial.then(|| "partial".to_owned()),
        offset.map(|offset| match offset {
            Extent::Static(bytes) => format!("offset = {bytes}"),
            Extent::Dynamic => "offset = \"dynamic\"".to_owned(),
        }),
        (!constraints.is_empty()).then(|| format!("constraints = [{}]", quoted.format(", "))),
    ]
}
